"""Sets and lifts the timeouts and bans of one incident."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import batched

import discord

from whosaid_bot.clock import to_milliseconds
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS
from whosaid_bot.discord_utils.retries import retry_server_errors
from whosaid_bot.errors import log_failure
from whosaid_bot.features.incidents.accounts import fetch_members, get_account_status, get_account_statuses
from whosaid_bot.features.incidents.action_results import ActionResult
from whosaid_bot.features.incidents.failures import classify_failure
from whosaid_bot.features.incidents.rules import actions, audit
from whosaid_bot.features.incidents.rules.actions import AccountStatus, SkipReason
from whosaid_bot.features.incidents.rules.records import IncidentRecord
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.incident_messages import IncidentMessage

_MAX_BULK_BAN_COUNT = 200
_NO_USER_BANNED = 500_000


@dataclass(frozen=True)
class Restrictions:
    """Restricts and releases the accounts of `record` for `actor`, who is a moderator or the bot itself."""

    guild_context: GuildContext
    actor: discord.Member
    record: IncidentRecord
    explanation: str
    """The localized part of the reason in Discord's audit log."""

    @property
    def audit_reason(self) -> str:
        return self._reason_prefix + self.explanation

    async def time_out_authors(self, messages: Sequence[IncidentMessage], duration: int) -> ActionResult:
        """Time out the authors of `messages` for `duration` milliseconds."""
        guild, incident_id, result = self.actor.guild, self.record.incident.id, ActionResult()
        members = await fetch_members(guild, {message.author for message in messages})
        end_time = (discord.utils.utcnow() + timedelta(milliseconds=duration)).replace(microsecond=0)
        until, recorded_timeouts = to_milliseconds(end_time), self.record.timeouts

        async def time_out_account(account_id: str) -> None:
            # Record first: an unrecorded timeout could not be lifted, whereas a spurious record is harmless.
            await audit.record_timeout(self.guild_context, incident_id, account_id, until)
            try:
                await retry_server_errors(partial(members[account_id].timeout, end_time, reason=self.audit_reason))
            except discord.HTTPException:
                previous_until = recorded_timeouts.get(account_id, 0)
                await audit.record_timeout(self.guild_context, incident_id, account_id, previous_until)
                raise

        targets = result.select_targets(
            get_account_statuses(self.guild_context.config, self.actor, messages, members),
            lambda account: actions.get_timeout_skip_reason(account, until, recorded_timeouts.get(account.id, 0)),
        )
        await result.request_for_each(
            targets, time_out_account, is_permitted=guild.me.guild_permissions.moderate_members
        )
        return result

    async def ban_accounts(self, targets: Sequence[AccountStatus], result: ActionResult) -> None:
        """Ban `targets` without deleting their other messages, and update `result`."""
        guild = self.actor.guild
        permissions, target_ids = guild.me.guild_permissions, [account.id for account in targets]
        member_ids = {account.id for account in targets if account.is_member}

        async def ban_account(account_id: str) -> SkipReason | None:
            # Banning a banned account succeeds, and Release would then lift someone else's ban.
            if account_id not in member_ids and await self._fetch_ban(account_id):
                return "already"
            await retry_server_errors(
                partial(guild.ban, discord.Object(account_id), reason=self.audit_reason, delete_message_seconds=0)
            )
            return None

        # Discord's bulk ban also needs Manage Server.
        if permissions.ban_members and permissions.manage_guild and len(targets) > 1:
            await self._ban_in_bulk(target_ids, result)
        else:
            await result.request_for_each(target_ids, ban_account, is_permitted=permissions.ban_members)
        await audit.record_bans(self.guild_context, self.record.incident.id, result.succeeded_ids)

    async def lift_timeouts(self, account_ids: Collection[str]) -> ActionResult:
        """Lift those timeouts of `account_ids` that the incident caused and nobody has changed since."""
        guild, result, recorded_timeouts = self.actor.guild, ActionResult(), self.record.timeouts
        recorded_ids = recorded_timeouts.keys() & account_ids
        members = await fetch_members(guild, recorded_ids)
        accounts = [get_account_status(self.actor, id_, members.get(id_)) for id_ in recorded_ids]
        timed_out_accounts = [account for account in accounts if account.timed_out_until]
        # A timeout applies again if a former member rejoins, so its record is kept.
        obsolete_ids = {account.id for account in accounts if account.is_member and not account.timed_out_until}

        def get_skip_reason(account: AccountStatus) -> SkipReason | None:
            skip_reason = actions.get_timeout_removal_skip_reason(account, recorded_timeouts[account.id])
            if skip_reason == "changed":
                obsolete_ids.add(account.id)
            return skip_reason or (None if self.actor.guild_permissions.moderate_members else "cannot_lift")

        async def lift_timeout(account_id: str) -> None:
            await members[account_id].timeout(None, reason=self.audit_reason)

        await result.request_for_each(
            result.select_targets(timed_out_accounts, get_skip_reason),
            lift_timeout,
            is_permitted=guild.me.guild_permissions.moderate_members,
        )
        await audit.delete_timeout_records(
            self.guild_context, self.record.incident.id, [*obsolete_ids, *result.succeeded_ids]
        )
        return result

    async def lift_bans(self, account_ids: Collection[str]) -> ActionResult:
        """Lift those bans of `account_ids` that the incident caused and nobody has replaced since."""
        guild, result = self.actor.guild, ActionResult()
        obsolete_ids: list[str] = []

        async def lift_ban(account_id: str) -> SkipReason | None:
            ban = await self._fetch_ban(account_id)
            is_own_ban = ban is not None and (ban.reason or "").startswith(self._reason_prefix)
            if is_own_ban:
                await retry_server_errors(partial(guild.unban, discord.Object(account_id), reason=self.audit_reason))
            obsolete_ids.append(account_id)
            return None if is_own_ban else "changed"

        targets = result.select_targets(
            [AccountStatus(id_) for id_ in self.record.bans if id_ in account_ids],
            lambda _: None if self.actor.guild_permissions.ban_members else "cannot_unban",
        )
        await result.request_for_each(targets, lift_ban, is_permitted=guild.me.guild_permissions.ban_members)
        await audit.delete_ban_records(self.guild_context, self.record.incident.id, obsolete_ids)
        return result

    @property
    def _reason_prefix(self) -> str:
        """Identifies the incident's bans, whatever the guild's language."""
        return f"whosaid #{self.record.incident.id}: "

    async def _fetch_ban(self, account_id: str) -> discord.BanEntry | None:
        try:
            return await retry_server_errors(partial(self.actor.guild.fetch_ban, discord.Object(account_id)))
        except discord.NotFound:
            return None

    async def _ban_in_bulk(self, target_ids: Sequence[str], result: ActionResult) -> None:
        for index, batch in enumerate(batched(target_ids, _MAX_BULK_BAN_COUNT, strict=False)):
            try:
                response = await retry_server_errors(
                    partial(
                        self.actor.guild.bulk_ban,
                        [*map(discord.Object, batch)],
                        reason=self.audit_reason,
                        delete_message_seconds=0,
                    )
                )
                banned_ids = [str(user.id) for user in response.banned]
            except REQUEST_ERRORS as error:
                if not isinstance(error, discord.HTTPException) or error.code != _NO_USER_BANNED:
                    log_failure(f"A bulk ban in server {self.actor.guild.id}", error)
                    result.failure_counts[classify_failure(error)] += len(target_ids) - index * _MAX_BULK_BAN_COUNT
                    return
                banned_ids = []
            result.succeeded_ids += banned_ids
            # The role hierarchy was checked, so the remaining failures are accounts that were already banned.
            result.skip_counts["already"] += len(batch) - len(banned_ids)
