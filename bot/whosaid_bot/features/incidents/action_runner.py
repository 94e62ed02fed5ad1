"""Executes a moderator's actions on an incident, and records them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import discord

from whosaid_bot.clock import MINUTE
from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.replies import get_guild_catalogue
from whosaid_bot.features.incidents.accounts import fetch_members, get_account_statuses
from whosaid_bot.features.incidents.action_results import ActionResult
from whosaid_bot.features.incidents.deletion import delete_messages
from whosaid_bot.features.incidents.restrictions import Restrictions
from whosaid_bot.features.incidents.rules import actions
from whosaid_bot.features.incidents.rules.actions import AccountStatus, SkipReason
from whosaid_bot.features.incidents.rules.audit import AuditLog
from whosaid_bot.features.incidents.rules.records import IncidentRecord
from whosaid_bot.features.incidents.rules.tracker import IncidentTracker
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.incident_messages import IncidentMessage
from whosaid_bot.storage.incidents import IncidentAction
from whosaid_bot.storage.moderation_history import HistoryAction, HistorySource
from whosaid_classifier.spam import Strength


@dataclass(frozen=True)
class ActionExecutor:
    """Executes one moderator's action on one incident. The caller holds the incident's lock."""

    guild_context: GuildContext
    moderator: discord.Member
    record: IncidentRecord
    source: HistorySource = "button"

    @property
    def channel_ids(self) -> set[str]:
        """The ids of the channels that the incident's messages are in."""
        return {message.channel for message in self.record.messages}

    def get_channel_permissions(self, channel_id: str) -> discord.Permissions:
        """Return the moderator's permissions in `channel_id`."""
        parent_channel = access.get_parent_channel_by_id(self.moderator.guild, channel_id)
        return access.get_member_permissions(self.moderator, parent_channel)

    def can_delete_in_channel(self, channel_id: str) -> bool:
        """Return whether the moderator has Manage Messages in `channel_id`."""
        return self.get_channel_permissions(channel_id).manage_messages

    async def clean_up_messages(self, *, should_label: bool = True) -> ActionResult:
        """Label the incident's messages spam and delete them.

        Those of moderators and exempt roles are skipped unless the evidence is strong, as it is for a stolen account.
        """
        result, messages = ActionResult(), self.record.messages
        exempt_authors = {account.id for account in await self._fetch_account_statuses(messages) if account.is_exempt}
        exempt_authors -= {
            message.author for message in messages if any(item.strength >= Strength.STRONG for item in message.evidence)
        }
        permitted_channel_ids = set(filter(self.can_delete_in_channel, self.channel_ids))
        can_manage_threads = self.moderator.guild_permissions.manage_threads

        def get_skip_reason(message: IncidentMessage) -> SkipReason | None:
            if message.author in exempt_authors:
                return "exempt"
            if message.channel not in permitted_channel_ids:
                return "cannot_delete"
            return "cannot_rename" if "thread_name" in message.causes and not can_manage_threads else None

        selected_messages = [message for message in messages if not get_skip_reason(message)]
        result.skip_counts.update(
            skip_reason for message in messages if not message.deleted_by and (skip_reason := get_skip_reason(message))
        )
        if not selected_messages:
            return result
        if should_label:
            # Label first, so that further raid messages are detected during the deletion.
            await self._label_samples(selected_messages, spam=True)
        undeleted_messages = [message for message in selected_messages if not message.deleted_by]
        deletion_results = await delete_messages(
            self.moderator.guild,
            undeleted_messages,
            self._restrictions.audit_reason,
            can_manage_threads=can_manage_threads,
        )
        await self._audit_log.record_deletions(undeleted_messages, deletion_results)
        result.failure_counts.update(failure for failure in deletion_results.values() if failure)
        result.succeeded_ids += [id_ for id_, failure in deletion_results.items() if failure is None]
        remaining_count = await self.guild_context.get_state(IncidentTracker).close_if_cleaned(
            self.record.incident.id, {message.id for message in messages if message.author in exempt_authors}
        )
        skipped_count = result.skip_counts.total() - result.skip_counts["exempt"]
        result.new_message_count = max(0, remaining_count - result.failure_counts.total() - skipped_count)
        # Deletion failures are stored on the message rows, not on the action.
        await self._audit_log.record_action(self.record.incident.id, "clean_up", result.success_count)
        return result

    async def label_spam(self) -> None:
        """Label the messages spam, and delete nothing."""
        await self._label_samples(self.record.messages, spam=True)
        await self._audit_log.record_action(self.record.incident.id, "label")

    async def time_out_accounts(self) -> ActionResult:
        """Time out the incident's accounts."""
        result = await self._restrictions.time_out_authors(self.record.messages, actions.TIMEOUT_DURATION)
        await self._record_result("time_out", "time_out", result, actions.TIMEOUT_DURATION // MINUTE)
        return result

    async def get_ban_targets(self, last_seq: int, result: ActionResult) -> list[AccountStatus]:
        """Return the bannable authors of the messages up to `last_seq`, and add the skips to `result`."""
        accounts = await self._fetch_account_statuses(
            [message for message in self.record.messages if message.seq <= last_seq]
        )
        target_ids = set(result.select_targets(accounts, actions.get_ban_skip_reason))
        return [account for account in accounts if account.id in target_ids]

    async def ban_accounts(self, last_seq: int) -> ActionResult:
        """Ban the authors of the messages up to `last_seq`."""
        result = ActionResult()
        await self._restrictions.ban_accounts(await self.get_ban_targets(last_seq, result), result)
        await self._record_result("ban", "ban", result)
        return result

    async def dismiss_incident(self) -> ActionResult:
        """Label the messages not spam, close the incident, and lift the timeouts that it caused."""
        if self.record.incident.status != "dismissed":
            await self._label_samples(self.record.messages, spam=False)
            await self.guild_context.get_state(IncidentTracker).dismiss_incident(self.record.incident.id)
            await self._audit_log.record_action(self.record.incident.id, "not_spam")
        return await self.lift_timeouts(self.record.timeouts)

    async def lift_timeouts(self, account_ids: Collection[str]) -> ActionResult:
        """Lift the timeouts that the incident caused for `account_ids`."""
        result = await self._restrictions.lift_timeouts(account_ids)
        await self.guild_context.get_state(IncidentTracker).reset_behaviour(set(result.succeeded_ids))
        await self._record_result("lift", "lift_timeout", result)
        return result

    async def lift_bans(self, account_ids: Collection[str]) -> ActionResult:
        """Lift the bans that the incident caused for `account_ids`."""
        result = await self._restrictions.lift_bans(account_ids)
        await self.guild_context.get_state(IncidentTracker).reset_behaviour(set(result.succeeded_ids))
        await self._record_result("lift_ban", "lift_ban", result)
        return result

    @property
    def _restrictions(self) -> Restrictions:
        translate = get_guild_catalogue(self.guild_context, self.moderator.guild)
        explanation = translate("audit-pressed", name=self.moderator.name)
        return Restrictions(self.guild_context, self.moderator, self.record, explanation)

    @property
    def _audit_log(self) -> AuditLog:
        return AuditLog(self.guild_context, self.source, str(self.moderator.id), self.moderator.name)

    async def _label_samples(self, messages: Sequence[IncidentMessage], *, spam: bool) -> None:
        await actions.label_samples(self.guild_context, messages, spam=spam, moderator=str(self.moderator.id))

    async def _fetch_account_statuses(self, messages: Sequence[IncidentMessage]) -> list[AccountStatus]:
        members = await fetch_members(self.moderator.guild, {message.author for message in messages})
        return get_account_statuses(self.guild_context.config, self.moderator, messages, members)

    async def _record_result(
        self, action: IncidentAction, history_action: HistoryAction, result: ActionResult, amount: int = 0
    ) -> None:
        if result.success_count or result.failure_counts:
            failure_count = result.failure_counts.total()
            await self._audit_log.record_action(self.record.incident.id, action, result.success_count, failure_count)
        succeeded_ids = set(result.succeeded_ids)
        messages = [message for message in self.record.messages if message.author in succeeded_ids]
        await self._audit_log.record_history(history_action, messages, amount)
