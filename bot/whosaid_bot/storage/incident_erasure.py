"""Erasure rules for the incident tables."""

from whosaid_bot.clock import DAY
from whosaid_bot.storage.erasure_rules import (
    NOW_SQL,
    RETENTION_CUTOFF_SQL,
    ExportQuery,
    NoOp,
    TableRules,
    build_sparse_rules,
    build_superseded_condition,
)
from whosaid_bot.storage.incident_messages import CLEAR_CONTENT_SQL
from whosaid_bot.storage.incidents import INCIDENT_RETENTION_DAYS

_EXPIRY_CUTOFF_SQL = f"max({RETENTION_CUTOFF_SQL}, {NOW_SQL} - {INCIDENT_RETENTION_DAYS * DAY})"
_CASCADE_REASON = "Its rows contain no message text, and are deleted with their incident."

# Content that the bot detected is kept as evidence. Content that was only reported is cleared, so that a report can't
# be used to retain another member's text.
_CLEAR_REPORTED_CONTENT = f"""UPDATE incident_posts SET {CLEAR_CONTENT_SQL}
    WHERE causes IN ('report', 'flag') AND NOT EXISTS (SELECT 1 FROM rulings WHERE target = message AND spam)"""
_ANONYMISE_MESSAGES = (
    f"UPDATE incident_posts SET author = '', author_name = '', {CLEAR_CONTENT_SQL} WHERE author IN erased"
)
_MARK_DELETED = "UPDATE incident_posts SET deleted_by = 'other', failure = '' WHERE deleted_by = ''"
_DELETE_EMPTY_INCIDENTS = "DELETE FROM incidents WHERE id NOT IN (SELECT incident FROM incident_posts)"
_ANONYMISE_REPORTS = "UPDATE incident_reports SET reporter = '' WHERE reporter IN erased"
_ANONYMISE_ACTIONS = "UPDATE incident_actions SET moderator = '', moderator_name = '' WHERE moderator IN erased"
_DELETE_TIMEOUTS = "DELETE FROM incident_time_outs WHERE member IN erased"

ERASURE_RULES = (
    build_sparse_rules(
        "incidents",
        "It contains only timestamps and the alert's id, and is deleted with its last message.",
        retention=f"DELETE FROM incidents WHERE last_post_at < {_EXPIRY_CUTOFF_SQL}",
        reset="DELETE FROM incidents",
    ),
    TableRules(
        table="incident_posts",
        edit=f"{_CLEAR_REPORTED_CONTENT} AND {build_superseded_condition('message', 'edited_at')}",
        deletion=(f"{_CLEAR_REPORTED_CONTENT} AND message IN erased", f"{_MARK_DELETED} AND message IN erased"),
        opt_out=_ANONYMISE_MESSAGES,
        departure=_ANONYMISE_MESSAGES,
        retention=NoOp("Its rows are deleted with their incident."),
        # The Clean up action deletes a spam forum post with its thread, and the author id must remain for a later ban.
        thread_removal=(f"{_CLEAR_REPORTED_CONTENT} AND thread IN erased", f"{_MARK_DELETED} AND thread IN erased"),
        channel_removal=("DELETE FROM incident_posts WHERE channel IN erased", _DELETE_EMPTY_INCIDENTS),
        reset=NoOp("Its rows are deleted with their incident."),
        # Not `evidence`, which would reveal a match with a label in a channel that the author can't read.
        export=ExportQuery(
            "your_post_in_an_incident",
            "incident_posts WHERE author = ?1",
            "incident message channel thread causes by_regular deleted_by author_name text pictures files",
        ),
    ),
    build_sparse_rules("orphaned_alerts", "It contains only the ids of the bot's alerts, until those are redacted."),
    build_sparse_rules(
        "incident_reports",
        _CASCADE_REASON,
        opt_out=_ANONYMISE_REPORTS,
        departure=_ANONYMISE_REPORTS,
        export=ExportQuery("report_you_made", "incident_reports WHERE reporter = ?1", "incident"),
    ),
    build_sparse_rules(
        "incident_actions",
        _CASCADE_REASON,
        opt_out=_ANONYMISE_ACTIONS,
        departure=_ANONYMISE_ACTIONS,
        export=ExportQuery(
            "incident_action_you_took", "incident_actions WHERE moderator = ?1", "incident action done moderator_name"
        ),
    ),
    build_sparse_rules(
        "incident_time_outs",
        _CASCADE_REASON,
        opt_out=NoOp("The Release action needs the row to lift the timeout. It is deleted on expiry."),
        departure=_DELETE_TIMEOUTS,
        retention=f"DELETE FROM incident_time_outs WHERE until < {NOW_SQL}",
        export=ExportQuery("time_out_from_an_incident", "incident_time_outs WHERE member = ?1", "incident until"),
    ),
    build_sparse_rules(
        "incident_bans",
        _CASCADE_REASON,
        opt_out=NoOp("The Release action needs the row to lift the ban. It is deleted with its incident."),
        departure="DELETE FROM incident_bans WHERE member IN erased",
        export=ExportQuery("ban_from_an_incident", "incident_bans WHERE member = ?1", "incident"),
    ),
)
