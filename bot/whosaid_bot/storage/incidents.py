"""Incidents, their alerts, member reports and moderator actions."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from whosaid_bot.storage.database import Transaction, to_json

INCIDENT_RETENTION_DAYS = 7
"""How long an incident is kept after its last message."""

Cohort = Literal["newcomers", "regulars", "surge", "reported", "flagged"]
"""Whose messages an incident groups. `surge` groups unrelated newcomer messages when the incident rate is high."""
IncidentStatus = Literal["open", "cleaned", "resumed", "dismissed"]
"""`resumed` lasts from the first message after a Clean up until moderators have been notified of it."""
IncidentAction = Literal[
    "clean_up", "label", "time_out", "auto_time_out", "ban", "not_spam", "lift", "lift_ban", "review", "dispute"
]
"""`review` is the author's request for one, and `dispute` a member's report after Not spam. Both are anonymous."""


class Incident(NamedTuple):
    """Related messages that share one alert. The alert is stale while `revision > shown_revision`."""

    id: int
    cohort: Cohort
    status: IncidentStatus
    opened_at: int
    last_message_at: int
    revision: int
    shown_revision: int
    shown_message_count: int
    """The `message_count` that the alert last showed. It is 0 until the alert has been sent."""
    alert_channel: str
    alert_message: str
    message_count: int


class OrphanedAlert(NamedTuple):
    """The alert of an incident that has been erased."""

    message: str
    channel: str
    status: IncidentStatus


class ActionRecord(NamedTuple):
    """One action, with the numbers of messages or accounts for which it succeeded and failed."""

    action: IncidentAction
    moderator: str
    success_count: int
    failure_count: int = 0
    moderator_name: str = ""
    failure: str = ""
    """For `auto_time_out`, which has no reply to explain it: the `ActionFailure`, or `outranks_me`."""


class IncidentTotals(NamedTuple):
    """Incident statistics over a period, for the status command."""

    incident_count: int
    false_positive_count: int
    unsent_alert_count: int
    deleted_message_count: int
    failed_action_count: int


_COLUMNS = """id, cohort, status, opened_at, last_post_at, revision, shown_revision, shown_posts,
    alert_channel, alert_message, (SELECT count(*) FROM incident_posts WHERE incident = id)"""


async def _select_incidents(tx: Transaction, condition: str, *parameters: object) -> list[Incident]:
    rows = await tx.select_rows(_COLUMNS, f"FROM incidents WHERE {condition} ORDER BY id", *parameters)
    return [Incident(*row) for row in rows]


async def insert_incident(tx: Transaction, cohort: Cohort, opened_at: int) -> int:
    """Open an incident and return its id."""
    sql = "INSERT INTO incidents (cohort, opened_at, last_post_at) VALUES (?1, ?2, ?2) RETURNING id"
    return int(await tx.fetch_value(sql, cohort, opened_at))


async def extend_incident(tx: Transaction, incident_id: int, cohort: Cohort, last_message_at: int) -> bool:
    """Update `cohort` and `last_message_at`, and resume a cleaned incident. Returns False if it has been erased."""
    sql = """UPDATE incidents SET cohort = ?, last_post_at = ?, status = iif(status = 'cleaned', 'resumed', status)
        WHERE id = ? RETURNING id"""
    return bool(await tx.fetch_value(sql, cohort, last_message_at, incident_id))


async def find_incident(tx: Transaction, incident_id: int) -> Incident | None:
    """Return the incident, or None if it has expired or been erased."""
    return next(iter(await _select_incidents(tx, "id = ?", incident_id)), None)


async def list_active_incidents(tx: Transaction, since: int) -> list[Incident]:
    """Return the undismissed incidents whose last message is at or after `since`, oldest first."""
    return await _select_incidents(tx, "status != 'dismissed' AND last_post_at >= ?", since)


async def list_incidents_with_stale_alerts(tx: Transaction) -> list[Incident]:
    """Return the incidents whose alert needs to be sent or edited, oldest first."""
    return await _select_incidents(tx, "revision > shown_revision")


async def set_status(tx: Transaction, incident_id: int, status: IncidentStatus) -> None:
    """Set the incident's `status` and increment its revision."""
    await tx.execute("UPDATE incidents SET status = ?, revision = revision + 1 WHERE id = ?", status, incident_id)


async def resolve_resumed_status(tx: Transaction, shown_incident: Incident, status: IncidentStatus) -> None:
    """Set a resumed incident to the `status` that its alert shows.

    A status other than `open` is set only if the revision still equals that of `shown_incident`.
    """
    sql = "UPDATE incidents SET status = ?1 WHERE id = ?2 AND status = 'resumed' AND (?1 = 'open' OR revision = ?3)"
    await tx.execute(sql, status, shown_incident.id, shown_incident.revision)


async def list_orphaned_alerts(tx: Transaction) -> list[OrphanedAlert]:
    """Return the alerts that still show an erased incident."""
    return [OrphanedAlert(*row) for row in await tx.select_rows("message, channel, status", "FROM orphaned_alerts")]


async def delete_orphaned_alert(tx: Transaction, message: str) -> None:
    """Delete the row of an orphaned alert that has been redacted."""
    await tx.execute("DELETE FROM orphaned_alerts WHERE message = ?", message)


async def set_alert(tx: Transaction, incident_id: int, channel: str, message: str) -> None:
    """Record which message is the incident's alert."""
    await tx.execute(
        "UPDATE incidents SET alert_channel = ?, alert_message = ? WHERE id = ?", channel, message, incident_id
    )


async def mark_shown(tx: Transaction, shown_incident: Incident) -> None:
    """Record that the alert shows the revision and message count of `shown_incident`."""
    sql = "UPDATE incidents SET shown_revision = ?, shown_posts = ? WHERE id = ?"
    await tx.execute(sql, shown_incident.revision, shown_incident.message_count, shown_incident.id)


async def add_report(tx: Transaction, incident_id: int, reporter: str) -> None:
    """Record at most one report per member. `reporter` is empty for a member who opted out."""
    await tx.execute("INSERT OR IGNORE INTO incident_reports VALUES (?, ?)", incident_id, reporter)


async def list_reporters(tx: Transaction, incident_id: int) -> list[str]:
    """Return the ids of the members who reported the incident's messages, oldest first."""
    rows = await tx.select_rows("reporter", "FROM incident_reports WHERE incident = ? ORDER BY rowid", incident_id)
    return [reporter for (reporter,) in rows]


async def add_action(tx: Transaction, incident_id: int, action_record: ActionRecord) -> None:
    """Insert `action_record`, unless the incident has been erased."""
    await tx.execute(
        "INSERT INTO incident_actions SELECT id, ?, ?, ?, ?, ?, ? FROM incidents WHERE id = ?",
        *action_record,
        incident_id,
    )


async def list_actions(tx: Transaction, incident_id: int) -> list[ActionRecord]:
    """Return the moderator actions on the incident, oldest first."""
    from_clause = "FROM incident_actions WHERE incident = ? ORDER BY rowid"
    return [
        ActionRecord(*row)
        for row in await tx.select_rows(
            "action, moderator, done, failed, moderator_name, failure", from_clause, incident_id
        )
    ]


async def add_timeout(tx: Transaction, incident_id: int, member: str, until: int) -> None:
    """Record that the incident timed out `member` until timestamp `until`, so that the timeout can be lifted."""
    sql = "INSERT OR REPLACE INTO incident_time_outs SELECT id, ?, ? FROM incidents WHERE id = ?"
    await tx.execute(sql, member, until, incident_id)


async def get_timeouts(tx: Transaction, incident_id: int) -> dict[str, int]:
    """Return the end timestamp of each timeout that the incident caused, by member id."""
    return dict(await tx.select_rows("member, until", "FROM incident_time_outs WHERE incident = ?", incident_id))


async def delete_timeouts(tx: Transaction, incident_id: int, members: Collection[str]) -> None:
    """Delete the incident's timeout records for `members`."""
    sql = "DELETE FROM incident_time_outs WHERE incident = ? AND member IN (SELECT value FROM json_each(?))"
    await tx.execute(sql, incident_id, to_json(list(members)))


async def add_bans(tx: Transaction, incident_id: int, members: Collection[str]) -> None:
    """Record that the incident banned `members`, so that the bans can be lifted."""
    sql = """INSERT OR IGNORE INTO incident_bans
        SELECT incidents.id, value FROM incidents, json_each(?) WHERE incidents.id = ?"""
    await tx.execute(sql, to_json(list(members)), incident_id)


async def list_bans(tx: Transaction, incident_id: int) -> list[str]:
    """Return the ids of the accounts that the incident banned."""
    return [row[0] for row in await tx.select_rows("member", "FROM incident_bans WHERE incident = ?", incident_id)]


async def delete_bans(tx: Transaction, incident_id: int, members: Collection[str]) -> None:
    """Delete the incident's ban records for `members`."""
    sql = "DELETE FROM incident_bans WHERE incident = ? AND member IN (SELECT value FROM json_each(?))"
    await tx.execute(sql, incident_id, to_json(list(members)))


async def compute_totals(tx: Transaction, since: int) -> IncidentTotals:
    """Return the totals of the incidents whose last message is at or after `since`."""
    [row] = await tx.fetch_rows(
        """WITH recent AS (SELECT * FROM incidents WHERE last_post_at >= ?)
        SELECT count(*), total(status = 'dismissed'), total(shown_posts = 0),
            (SELECT count(*) FROM incident_posts JOIN recent ON id = incident WHERE deleted_by IN ('rule', 'button')),
            (SELECT total(failed) FROM incident_actions JOIN recent ON id = incident)
        FROM recent""",
        since,
    )
    return IncidentTotals(*map(int, row))
