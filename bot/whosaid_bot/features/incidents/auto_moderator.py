"""Carries out the policy's deletions and timeouts, within the guild's settings and rate limits."""

from collections import defaultdict
from collections.abc import Sequence

import discord
from discord.app_commands import Cooldown

from whosaid_bot.clock import MINUTE, SECOND
from whosaid_bot.discord_utils.alert_channel import get_alert_channel
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS, get_guild_catalogue
from whosaid_bot.errors import log_failure
from whosaid_bot.features.incidents.action_results import ActionResult
from whosaid_bot.features.incidents.deletion import DeletionResults, delete_messages
from whosaid_bot.features.incidents.deletion_notices import DeletionNotifier
from whosaid_bot.features.incidents.failures import classify_failure
from whosaid_bot.features.incidents.publisher import AlertPublisher
from whosaid_bot.features.incidents.restrictions import Restrictions
from whosaid_bot.features.incidents.rules import records
from whosaid_bot.features.incidents.rules.actions import IncidentLocks
from whosaid_bot.features.incidents.rules.audit import AuditLog
from whosaid_bot.features.incidents.rules.triage import Assignment
from whosaid_bot.features.incidents.views.evidence import list_cause_descriptions
from whosaid_bot.runtime.caches import ExpiringCache
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.incident_messages import ActionFailure, IncidentMessage

MAX_DELETIONS_PER_MINUTE = 1000
MAX_TIMEOUTS_PER_MINUTE = 60
DELETION_FAILURE_TTL = 10 * MINUTE
_TIMEOUT_ATTEMPT_TTL = 15 * SECOND
"""Each further copy of a burst asks for the timeout again. Within this period it causes no request."""
_MAX_EXPLANATION_LENGTH = 400
"""Discord limits a reason in the audit log to 512 characters."""


class AutoModerator:
    """Acts on one guild's assignments. Each `GuildContext` has one instance.

    Deletions and timeouts run as separate tasks, so that neither delays the other or detection. Whatever is queued
    during a run is handled together in the next, so bulk deletions grow during a raid.
    """

    def __init__(self, guild_context: GuildContext) -> None:
        self._guild_context = guild_context
        self._guild: discord.Guild
        self._audit_log = AuditLog(guild_context)
        self._publisher = guild_context.get_state(AlertPublisher)
        self._unrecorded_messages: list[IncidentMessage] = []
        self._deletion_queue: dict[str, IncidentMessage] = {}
        self._timeout_queue: defaultdict[int, list[IncidentMessage]] = defaultdict(list)
        self._deletion_limit = Cooldown(MAX_DELETIONS_PER_MINUTE, MINUTE)
        self._timeout_limit = Cooldown(MAX_TIMEOUTS_PER_MINUTE, MINUTE)
        self._failures_by_channel: ExpiringCache[str, ActionFailure] = ExpiringCache(
            guild_context.clock, DELETION_FAILURE_TTL
        )
        self._timeout_attempts: ExpiringCache[str, bool] = ExpiringCache(guild_context.clock, _TIMEOUT_ATTEMPT_TTL)

    def handle_assignments(self, guild: discord.Guild, assignments: Sequence[Assignment]) -> None:
        """Schedule the automatic actions, history entries and alerts that `assignments` call for."""
        if not assignments:
            return
        self._guild, config, tasks = guild, self._guild_context.config, self._guild_context.tasks
        # Act only if there is an alert channel in which to notify moderators.
        can_act = get_alert_channel(self._guild_context, guild) is not None
        for assignment in assignments:
            message = assignment.row.strip_content()._replace(incident=assignment.incident.id)
            if not assignment.is_escalation:
                self._unrecorded_messages.append(message)
            if can_act and config.auto_delete and assignment.should_delete:
                self._deletion_queue[message.id] = message
            if can_act and config.auto_timeout and assignment.should_time_out:
                self._timeout_queue[message.incident].append(message)
        tasks.schedule(f"Recording the incidents of server {guild.id}", self._record_alerts)
        if self._timeout_queue:
            tasks.schedule(f"Timing out accounts in server {guild.id}", self._time_out_queued_accounts)
        if self._deletion_queue:
            self._publisher.is_deletion_in_progress = True
            tasks.schedule(f"Deleting spam in server {guild.id}", self._delete_queued_messages)
        else:
            self._publisher.schedule_publish(guild)

    async def _record_alerts(self) -> None:
        messages, self._unrecorded_messages = self._unrecorded_messages, []
        await self._audit_log.record_history("alert", messages)

    async def _delete_queued_messages(self) -> None:
        queued_messages, self._deletion_queue = list(self._deletion_queue.values()), {}
        try:
            messages = await records.filter_undeleted(self._guild_context, queued_messages)
            deletion_results = await self._delete_messages(messages)
            await self._audit_log.record_deletions(messages, deletion_results)
        finally:
            self._publisher.is_deletion_in_progress = bool(self._deletion_queue)
            self._publisher.schedule_publish(
                self._guild, acted_incident_ids={message.incident for message in queued_messages}
            )
        self._guild_context.get_state(DeletionNotifier).schedule_notices(
            self._guild, [message for message in messages if message.by_regular and not deletion_results[message.id]]
        )

    async def _delete_messages(self, messages: Sequence[IncidentMessage]) -> DeletionResults:
        deletion_results: DeletionResults = {}
        for message in messages:
            if cached_failure := self._failures_by_channel.get(message.channel):
                deletion_results[message.id] = cached_failure
            elif self._deletion_limit.update_rate_limit(self._guild_context.clock()):
                deletion_results[message.id] = "rate_limit"
        messages_to_delete = [message for message in messages if message.id not in deletion_results]
        reason = f"whosaid: {self._format_explanation(messages_to_delete)}"
        deletion_results |= await delete_messages(self._guild, messages_to_delete, reason)
        for message in messages_to_delete:
            failure = deletion_results[message.id]
            # A missing permission is not cached: it is detected without a request, and may be granted at any time.
            if failure and failure != "unavailable" and self._can_delete_in_channel(message.channel):
                self._failures_by_channel.put(message.channel, failure)
        return deletion_results

    def _can_delete_in_channel(self, channel_id: str) -> bool:
        channel = self._guild.get_channel(int(channel_id))
        return channel is not None and channel.permissions_for(self._guild.me).manage_messages

    async def _time_out_queued_accounts(self) -> None:
        while self._timeout_queue:
            incident_id = next(iter(self._timeout_queue))
            queued_messages = self._timeout_queue.pop(incident_id)
            if messages := [message for message in queued_messages if not self._timeout_attempts.get(message.author)]:
                async with self._guild_context.get_state(IncidentLocks).get_lock(incident_id):
                    await self._time_out_authors(incident_id, messages)
                self._publisher.schedule_publish(self._guild, acted_incident_ids=[incident_id])

    async def _time_out_authors(self, incident_id: int, messages: Sequence[IncidentMessage]) -> None:
        record, minutes = (
            await records.load_record(self._guild_context, incident_id),
            self._guild_context.config.auto_timeout,
        )
        if record is None or record.incident.status == "dismissed" or not minutes:
            return
        now, authors = self._guild_context.clock(), dict.fromkeys(message.author for message in messages)
        for author in authors:
            self._timeout_attempts.put(author, True)
        permitted_ids = {author for author in authors if not self._timeout_limit.update_rate_limit(now)}
        # The policy has judged each author's own messages, so none of them is a regular who merely echoed another.
        permitted_messages = [
            message._replace(by_regular=False) for message in messages if message.author in permitted_ids
        ]
        restrictions = Restrictions(self._guild_context, self._guild.me, record, self._format_explanation(messages))
        try:
            result = await restrictions.time_out_authors(permitted_messages, minutes * MINUTE)
        except REQUEST_ERRORS as error:
            log_failure(f"Fetching members of server {self._guild.id}", error)
            result = ActionResult()
            result.failure_counts[classify_failure(error)] = len(permitted_ids)
        result.failure_counts["rate_limit"] = len(authors) - len(permitted_ids)
        await self._record_timeouts(incident_id, result)
        timed_out_messages = [message for message in messages if message.author in result.succeeded_ids]
        await self._audit_log.record_history("time_out", timed_out_messages, minutes)

    async def _record_timeouts(self, incident_id: int, result: ActionResult) -> None:
        if result.success_count:
            await self._audit_log.record_action(incident_id, "auto_time_out", result.success_count)
        # The bot is the actor, so `outranks_you` refers to its own role.
        for failure, count in [*result.failure_counts.items(), ("outranks_me", result.skip_counts["outranks_you"])]:
            if count:
                await self._audit_log.record_action(incident_id, "auto_time_out", 0, count, failure)

    def _format_explanation(self, messages: Sequence[IncidentMessage]) -> str:
        translate = get_guild_catalogue(self._guild_context, self._guild)
        causes = list_cause_descriptions(translate, {cause for message in messages for cause in message.causes})
        return " / ".join([translate("audit-automatic"), *causes])[:_MAX_EXPLANATION_LENGTH]
