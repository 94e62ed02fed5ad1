"""Loads incidents for alerts and the status report, and stores the results of publishing."""

from collections.abc import Callable, Collection, Sequence
from copy import replace
from typing import NamedTuple

from whosaid_bot.clock import DAY
from whosaid_bot.features.incidents.rules.tracker import IncidentTracker
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import incident_messages, incidents, labels, spam_model
from whosaid_bot.storage.incident_messages import ActionFailure, IncidentMessage
from whosaid_bot.storage.incidents import (
    INCIDENT_RETENTION_DAYS,
    ActionRecord,
    Incident,
    IncidentStatus,
    IncidentTotals,
    OrphanedAlert,
)
from whosaid_classifier.spam import Detector, Evidence, Reason


class IncidentRecord(NamedTuple):
    """An incident with its messages, reporters, actions, timeouts and bans."""

    incident: Incident
    messages: list[IncidentMessage]
    reporters: list[str]
    actions: list[ActionRecord]
    timeouts: dict[str, int]
    """The end timestamp of each timeout that the incident caused, by member id."""
    bans: Sequence[str] = ()
    """The ids of the accounts that the incident banned."""

    @property
    def is_only_flagged(self) -> bool:
        """Whether it contains only what a moderator flagged. The label's notice then stands in for the alert."""
        return not self.reporters and all({"flag", "copy"}.issuperset(message.causes) for message in self.messages)

    def list_restricted_accounts(self, now: int) -> list[str]:
        """Return the ids of the accounts on which the incident has a ban, or a timeout that ends after `now`."""
        return list(dict.fromkeys([*(id_ for id_, until in self.timeouts.items() if until > now), *self.bans]))

    @property
    def display_status(self) -> IncidentStatus:
        """The status that the alert shows. A resumed incident is open only if it has an undeleted message."""
        if self.incident.status != "resumed":
            return self.incident.status
        return "cleaned" if all(message.deleted_by for message in self.messages) else "open"


async def load_record(guild_context: GuildContext, incident_id: int) -> IncidentRecord | None:
    """Return an incident's record, or None if it has expired or been erased."""
    async with guild_context.database.begin_read() as tx:
        incident = await incidents.find_incident(tx, incident_id)
        if incident is None or not incident.message_count:
            return None
        return IncidentRecord(
            incident,
            await guild_context.get_state(IncidentTracker).load_messages(tx, [incident_id]),
            await incidents.list_reporters(tx, incident_id),
            await incidents.list_actions(tx, incident_id),
            await incidents.get_timeouts(tx, incident_id),
            await incidents.list_bans(tx, incident_id),
        )


async def list_incidents_with_outdated_alerts(guild_context: GuildContext) -> list[Incident]:
    """Return the incidents whose alerts are still to be sent or edited, oldest first."""
    async with guild_context.database.begin_read() as tx:
        return await incidents.list_incidents_with_stale_alerts(tx)


async def set_alert(guild_context: GuildContext, incident_id: int, channel_id: str, message_id: str) -> None:
    """Store `channel_id` and `message_id` as the location of the incident's alert."""
    async with guild_context.database.begin_write() as tx:
        await incidents.set_alert(tx, incident_id, channel_id, message_id)


async def mark_published(guild_context: GuildContext, incident: Incident, status: IncidentStatus) -> None:
    """Store the alert's location, and that it shows this revision of `incident` with `status`."""
    async with guild_context.database.begin_write() as tx:
        await incidents.set_alert(tx, incident.id, incident.alert_channel, incident.alert_message)
        await incidents.mark_shown(tx, incident)
        if incident.status == "resumed":
            await incidents.resolve_resumed_status(tx, incident, status)


async def list_orphaned_alerts(guild_context: GuildContext) -> list[OrphanedAlert]:
    """Return the alerts that still show an erased incident."""
    async with guild_context.database.begin_read() as tx:
        return await incidents.list_orphaned_alerts(tx)


async def mark_alert_redacted(guild_context: GuildContext, alert: OrphanedAlert) -> None:
    """Record that `alert` no longer shows any data of its erased incident."""
    async with guild_context.database.begin_write() as tx:
        await incidents.delete_orphaned_alert(tx, alert.message)


async def filter_readable_evidence(
    guild_context: GuildContext, evidence: Collection[Evidence], can_read: Callable[[str], bool]
) -> list[Evidence]:
    """Return `evidence` without what would reveal the messages labelled in a channel that fails `can_read`.

    A match with such a label, or with a removed one, is omitted. A text score loses its wording, which may have been
    learned from such a label.
    """
    if not evidence:
        return []
    timestamps = {item.reason.labelled_at for item in evidence}
    async with guild_context.database.begin_read(urgent=True) as tx:
        origins = await labels.list_channels_by_creation_time(tx, timestamps)
        labelled_channels = await spam_model.get_labelled_channels(tx)
    hidden_channels = {channel for channel in labelled_channels if channel and not can_read(channel)}
    hidden_timestamps = {created_at for created_at, channel in origins if channel in hidden_channels}
    readable_timestamps = ({created_at for created_at, _ in origins} - hidden_timestamps) | {0}
    return [
        replace(item, reason=Reason("filter")) if hidden_channels and item.detector == Detector.TEXT_SCORE else item
        for item in evidence
        if item.reason.labelled_at in readable_timestamps
    ]


async def filter_undeleted(guild_context: GuildContext, messages: Collection[IncidentMessage]) -> list[IncidentMessage]:
    """Return those of `messages` that are not recorded as deleted."""
    async with guild_context.database.begin_read(urgent=True) as tx:
        rows = await incident_messages.list_by_message_ids(tx, [message.id for message in messages])
    deleted_ids = {row.id for row in rows if row.deleted_by}
    return [message for message in messages if message.id not in deleted_ids]


async def get_weekly_totals(guild_context: GuildContext) -> tuple[IncidentTotals, dict[ActionFailure, int]]:
    """Return the past week's totals, and the count of undeleted messages for each type of deletion failure."""
    async with guild_context.database.begin_read() as tx:
        totals = await incidents.compute_totals(tx, guild_context.clock() - INCIDENT_RETENTION_DAYS * DAY)
        return totals, await incident_messages.count_failures(tx)
