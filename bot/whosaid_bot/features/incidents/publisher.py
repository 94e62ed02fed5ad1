"""Sends and edits a guild's alerts.

Pending updates are tracked in the database, so they survive failures and restarts.
"""

import asyncio
from collections.abc import Collection
from functools import partial
from hashlib import blake2b
from typing import Any

import discord

from whosaid_bot import metrics
from whosaid_bot.clock import SECOND
from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.alert_channel import get_alert_channel, get_writable_channel
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS, build_payload, drop_none_values, get_channel_catalogue
from whosaid_bot.discord_utils.retries import retry_server_errors
from whosaid_bot.errors import log, log_failure
from whosaid_bot.features.incidents.failures import classify_failure
from whosaid_bot.features.incidents.rules import records
from whosaid_bot.features.incidents.rules.records import IncidentRecord
from whosaid_bot.features.incidents.views.alerts import build_erased_embed, build_incident_embed
from whosaid_bot.features.incidents.views.buttons import build_alert_buttons
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.erasure_rules import Erasure, ErasureCause
from whosaid_bot.storage.incident_messages import ActionFailure
from whosaid_bot.storage.incidents import Incident, OrphanedAlert

EDIT_INTERVAL_SECONDS = 5
MAX_UNTHROTTLED_MESSAGE_COUNT = 10
"""Up to this count, each new message updates the alert.

Above it, an edit waits for the interval or for the count to double.
"""
REPUBLISH_DELAY_SECONDS = 30
MAX_RETRY_DELAY_SECONDS = 600
_FREQUENT_CAUSES = (ErasureCause.EDIT, ErasureCause.DELETION, ErasureCause.UNLEARNING)
"""Erasures with these causes reach an alert only at its next message or action, or in the hourly maintenance."""


class AlertPublisher:
    """Keeps one guild's alert messages in sync with its incidents. Each `GuildContext` has one instance."""

    def __init__(self, guild_context: GuildContext) -> None:
        self.last_failure: ActionFailure | None = None
        """The failure of the last publish attempt, or None if it succeeded."""
        self.is_deletion_in_progress = False
        """Set by `AutoModerator`, so that moderators are not notified of messages that are about to be deleted."""
        self._guild_context = guild_context
        self._guild: discord.Guild
        self._has_guild = False
        self._lock = asyncio.Lock()
        self._task_name = f"Publishing the alerts of server {guild_context.name}"
        self._published_at: dict[int, float] = {}
        self._acted_incident_ids: set[int] = set()
        self._rejected_incident_ids: set[int] = set()
        self._failed_channel_ids: set[str] = set()
        self._retry_delay_seconds = 0
        self._is_backing_off = False

    def erase(self, erasure: Erasure) -> None:
        """Schedule the removal of erased data from the alerts.

        The task's first read waits for the erasure's transaction.
        """
        if self._has_guild and erasure.cause not in _FREQUENT_CAUSES:
            self.schedule_publish(self._guild)

    def schedule_publish(
        self, guild: discord.Guild, *, retry_rejected: bool = False, acted_incident_ids: Collection[int] = ()
    ) -> None:
        """Update outdated alerts in the background.

        Pass `retry_rejected` when the cause of a rejection may have been fixed. The alerts of `acted_incident_ids`
        show the outcome of an automatic action, so they are not throttled while they are small.
        """
        self._guild, self._has_guild = guild, True
        self._acted_incident_ids.update(acted_incident_ids)
        if retry_rejected:
            self._rejected_incident_ids.clear()
            self._failed_channel_ids.clear()
        self._guild_context.tasks.schedule(self._task_name, self._publish_outdated_alerts)

    async def publish_now(self, guild: discord.Guild, incident_id: int) -> None:
        """Update the alert of `incident_id` without throttling, since a moderator is viewing it."""
        self._guild = guild
        await self._publish_alert(incident_id)

    async def send_notice(self, guild: discord.Guild, incident_id: int, key: str) -> None:
        """Update the incident's alert, and link to it with the catalogue message `key`, since an edit notifies nobody.

        The alert has the same information, so a failure is only logged.
        """
        await self.publish_now(guild, incident_id)
        record = await records.load_record(self._guild_context, incident_id)
        if record and (channel := get_writable_channel(guild, int(record.incident.alert_channel or 0))):
            try:
                await retry_server_errors(partial(self._send_alert_link, channel, record.incident, key))
            except REQUEST_ERRORS as error:
                log_failure(f"Sending a notice for incident {incident_id} of server {guild.id}", error)

    async def _publish_outdated_alerts(self) -> None:
        if self._is_backing_off:
            return
        acted_ids, self._acted_incident_ids = self._acted_incident_ids, set()
        outdated_incidents = await records.list_incidents_with_outdated_alerts(self._guild_context)
        # Unsent alerts first, since moderators have not been notified of those incidents.
        for incident in sorted(outdated_incidents, key=lambda incident: incident.shown_message_count > 0):
            if incident.id in self._rejected_incident_ids or self._is_backing_off:
                continue
            has_outcome = incident.id in acted_ids
            if not self._is_throttled(incident, has_outcome=has_outcome):
                await self._publish_alert(incident.id)
            elif has_outcome:
                # Otherwise the alert would show deleted messages as still up for the whole republish delay.
                self._guild_context.tasks.schedule(
                    f"Waiting to publish the outcomes in server {self._guild.id}", self._publish_after_edit_interval
                )
            else:
                self._schedule_delayed_publish(REPUBLISH_DELAY_SECONDS)
        await self._redact_orphaned_alerts()

    async def _redact_orphaned_alerts(self) -> None:
        """Remove the text, names and buttons from the alerts of erased incidents. Failures are retried hourly."""
        for alert in await records.list_orphaned_alerts(self._guild_context):
            # New alerts have priority; `_publish_outdated_alerts` calls this again afterwards.
            if self._guild_context.tasks.is_pending(self._task_name):
                return
            if alert.channel in self._failed_channel_ids:
                continue
            if await self._redact_alert(alert):
                await records.mark_alert_redacted(self._guild_context, alert)
            else:
                self._failed_channel_ids.add(alert.channel)

    async def _redact_alert(self, alert: OrphanedAlert) -> bool:
        """Replace the content of `alert` with the erasure notice.

        Returns True if that succeeded or it no longer exists.
        """
        channel = get_writable_channel(self._guild, int(alert.channel))
        if channel is None:
            return not self._guild.unavailable and self._guild.get_channel(int(alert.channel)) is None
        embed = build_erased_embed(get_channel_catalogue(self._guild_context, self._guild, channel), alert.status)
        try:
            await _edit_alert(channel, alert.message, build_payload(embed=embed))
        except REQUEST_ERRORS:
            return False
        return True

    def _is_throttled(self, incident: Incident, *, has_outcome: bool) -> bool:
        now = asyncio.get_running_loop().time()
        self._published_at = {
            id_: published_at
            for id_, published_at in self._published_at.items()
            if now - published_at < EDIT_INTERVAL_SECONDS
        }
        has_news = has_outcome or incident.shown_message_count < incident.message_count
        is_small = has_news and incident.message_count <= MAX_UNTHROTTLED_MESSAGE_COUNT
        has_doubled = incident.message_count >= 2 * incident.shown_message_count
        return incident.id in self._published_at and not (is_small or has_doubled)

    async def _publish_after_edit_interval(self) -> None:
        await asyncio.sleep(EDIT_INTERVAL_SECONDS)
        self.schedule_publish(self._guild)

    def _schedule_delayed_publish(self, delay_seconds: int) -> None:
        async def wait_and_publish() -> None:
            await asyncio.sleep(delay_seconds)
            self._is_backing_off = False
            self.schedule_publish(self._guild)

        self._guild_context.tasks.start(f"Waiting to publish the alerts of server {self._guild.id}", wait_and_publish)

    async def _publish_alert(self, incident_id: int) -> None:
        """Send or edit one alert.

        A transient failure is retried once immediately, and then with exponential backoff.
        """
        async with self._lock:
            failure = await self._try_publish(incident_id)
            if failure == "unavailable" and not self._retry_delay_seconds:
                failure = await self._try_publish(incident_id)
            self.last_failure = failure
            if failure == "unavailable":
                self._retry_delay_seconds = min(
                    2 * self._retry_delay_seconds or REPUBLISH_DELAY_SECONDS, MAX_RETRY_DELAY_SECONDS
                )
                self._is_backing_off = True
                self._schedule_delayed_publish(self._retry_delay_seconds)
                return
            self._retry_delay_seconds = 0
            if failure is None:
                self._published_at[incident_id] = asyncio.get_running_loop().time()
            else:
                self._rejected_incident_ids.add(incident_id)

    async def _try_publish(self, incident_id: int) -> ActionFailure | None:
        record = await records.load_record(self._guild_context, incident_id)
        if record is None or (record.incident.status == "resumed" and self.is_deletion_in_progress):
            return None
        incident = record.incident
        try:
            has_new_messages = incident.message_count > incident.shown_message_count
            # A deleted alert is sent again only if the incident has new messages.
            should_send = has_new_messages or bool(record.reporters and not incident.alert_message)
            if not await self._update_alert(record) and should_send and not record.is_only_flagged:
                channel = get_alert_channel(self._guild_context, self._guild)
                if channel is None:
                    return "permission"
                alert = await self._send_alert(channel, record)
                incident = incident._replace(alert_channel=str(channel.id), alert_message=str(alert.id))
        except REQUEST_ERRORS as error:
            log_failure(f"Publishing incident {incident_id} of server {self._guild.id}", error)
            return classify_failure(error)
        await records.mark_published(self._guild_context, incident, record.display_status)
        return None

    async def _update_alert(self, record: IncidentRecord) -> bool:
        """Edit the incident's alert. Returns False if it has no alert that the bot can access."""
        incident = record.incident
        channel = get_writable_channel(self._guild, int(incident.alert_channel or 0))
        if channel is None or not await _edit_alert(
            channel, incident.alert_message, await self._build_payload(channel, record)
        ):
            return False
        if incident.status == "resumed" and record.display_status == "open":
            # Send a separate notice: an edit does not mark the channel unread, so moderators would miss the reopening.
            await self._send_alert_link(channel, incident, "alert-resumed")
        return True

    async def _send_alert_link(self, channel: discord.TextChannel, incident: Incident, key: str) -> None:
        link = channel.get_partial_message(int(incident.alert_message)).jump_url
        notice = get_channel_catalogue(self._guild_context, self._guild, channel)(key, link=link)
        await channel.send(
            **build_payload(notice), nonce=_make_nonce(incident.alert_message, incident.shown_revision, key)
        )

    async def _send_alert(self, channel: discord.TextChannel, record: IncidentRecord) -> discord.Message:
        incident = record.incident
        message_kwargs = await self._build_payload(channel, record)
        role = self._guild.get_role(self._guild_context.config.alert_role)
        if role is not None and not role.is_default() and not incident.alert_message:
            allowed_mentions = discord.AllowedMentions(everyone=False, users=False, roles=[role], replied_user=False)
            message_kwargs |= {"content": role.mention, "allowed_mentions": allowed_mentions}
        nonce = _make_nonce(channel.id, incident.id, incident.alert_message)
        alert = await retry_server_errors(partial(channel.send, **message_kwargs, nonce=nonce))
        log.info("Sent the alert for incident %d of server %d.", incident.id, self._guild.id)
        if not incident.shown_message_count:
            metrics.ALERT_LATENCY.observe(max(0, self._guild_context.clock() - incident.opened_at) / SECOND)
        return alert

    async def _build_payload(self, channel: discord.TextChannel, record: IncidentRecord) -> dict[str, Any]:
        guild = self._guild
        translate = get_channel_catalogue(self._guild_context, guild, channel)
        can_read = partial(_can_audience_read, channel)
        embed = await build_incident_embed(self._guild_context, guild.id, translate, record, can_read)
        buttons = build_alert_buttons(
            translate, record, self._guild_context.clock(), bot_can_ban=guild.me.guild_permissions.ban_members
        )
        return build_payload(embed=embed, buttons=buttons)


async def _edit_alert(channel: discord.TextChannel, message_id: str, message_kwargs: dict[str, Any]) -> bool:
    """Edit an alert, preserving its role mention. Returns False if it has been deleted."""
    alert = channel.get_partial_message(int(message_id))
    try:
        await retry_server_errors(partial(alert.edit, **drop_none_values(message_kwargs)))
    except discord.NotFound:
        return False
    return True


def _make_nonce(*parts: object) -> str:
    """Return a nonce derived from `parts`, so that Discord deduplicates a send that is retried after a connection
    failure.
    """
    return blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def _can_audience_read(destination_channel: discord.TextChannel, channel_id: str) -> bool:
    return access.can_audience_read(
        destination_channel, access.get_channel_by_id(destination_channel.guild, channel_id)
    )
