"""Reconciliation of stored messages with Discord's history: the messages to check, and each channel's cursor."""

from collections.abc import Collection
from typing import NamedTuple

from whosaid_bot.clock import DISCORD_EPOCH, MINUTE
from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.erasure_rules import build_sparse_rules

MAX_TIMESTAMP = 2**62


class Reconciliation(NamedTuple):
    """One pass over a channel's messages in order of `sent_at`, wrapping around like a circular buffer.

    An outage moves `stop_at` and keeps `position`, so frequent restarts can't starve any message.
    """

    channel: str
    position: int
    """The cursor: the next message to check was sent after this timestamp."""
    stop_at: int
    wraps: bool
    """Whether `position` must wrap from the newest message to the oldest before it can reach `stop_at`."""
    revision: int
    """Incremented at each outage, so that progress made before the outage is not saved after it."""


class StoredVersion(NamedTuple):
    """The version of a Discord message whose text is stored as a learned message, a not-spam label or a report."""

    id: str
    thread: str
    edited_at: int


def _build_snowflake_time_sql(column: str) -> str:
    """Return a SQL expression for the Unix timestamp, in milliseconds, of the snowflake in `column`."""
    return f"((CAST({column} AS INTEGER) >> 22) + {DISCORD_EPOCH})"


def _build_is_snowflake_sql(column: str) -> str:
    return f"length({column}) BETWEEN 17 AND 19 AND {column} NOT GLOB '*[^0-9]*'"


# Rows from other import formats may never have been on Discord. The same goes for a JSON row whose snowflake disagrees
# with its `sent_at`.
_FROM_DISCORD_CONDITION = f"""(source = 'discord' OR (
    source = 'json' AND {_build_is_snowflake_sql("id")} AND abs({_build_snowflake_time_sql("id")} - sent_at) < {MINUTE}
))"""
# Spam labels and incident evidence are kept after an edit or deletion, so they need no reconciliation.
_MODERATED_SUBQUERY = f"""(SELECT * FROM (
    SELECT target AS id, channel, thread, edited_at FROM labels WHERE NOT spam
    UNION ALL
    SELECT message, channel, thread, edited_at FROM incident_posts WHERE causes = 'report' AND deleted_by = ''
) WHERE {_build_is_snowflake_sql("id")} AND {_build_is_snowflake_sql("channel")})"""


async def request_reconciliation(tx: Transaction, channel: str) -> None:
    """Schedule a full pass over `channel`, starting from its current `position`."""
    await tx.execute(
        """INSERT INTO comparisons VALUES (?, 0, 0, TRUE, 0, 0)
        ON CONFLICT DO UPDATE SET stop_at = position, wraps = TRUE, revision = revision + 1""",
        channel,
    )


async def find_next_reconciliation(tx: Transaction, excluded_channels: Collection[str]) -> Reconciliation | None:
    """Return the least recently advanced reconciliation outside `excluded_channels`, or None.

    This round-robin order keeps a large channel from delaying the others.
    """
    rows = await tx.fetch_rows(
        """SELECT channel, position, stop_at, wraps, revision FROM comparisons
        WHERE channel NOT IN (SELECT value FROM json_each(?)) ORDER BY advanced_at, channel LIMIT 1""",
        to_json(list(excluded_channels)),
    )
    return Reconciliation(*rows[0]) if rows else None


async def save_progress(tx: Transaction, reconciliation: Reconciliation, now: int) -> None:
    """Save the cursor of `reconciliation`, or delete it if finished. Does nothing if its `revision` is stale."""
    same_revision_condition = "channel = ?1 AND revision = ?2"
    key = (reconciliation.channel, reconciliation.revision)
    if not reconciliation.wraps and reconciliation.position >= reconciliation.stop_at:
        await tx.execute(f"DELETE FROM comparisons WHERE {same_revision_condition}", *key)
    else:
        sql = f"UPDATE comparisons SET position = ?3, wraps = ?4, advanced_at = ?5 WHERE {same_revision_condition}"
        await tx.execute(sql, *key, reconciliation.position, reconciliation.wraps, now)


async def get_batch_end_time(tx: Transaction, channel: str, after: int, batch_size: int) -> int:
    """Return `sent_at` of the `batch_size`-th message in `channel` after `after`, or `MAX_TIMESTAMP` if there is
    none.
    """
    sql = "SELECT sent_at FROM messages WHERE channel = ? AND sent_at > ? ORDER BY sent_at LIMIT 1 OFFSET ?"
    return await tx.fetch_value(sql, channel, after, batch_size - 1) or MAX_TIMESTAMP


async def list_stored_versions(tx: Transaction, channel: str, after: int, until: int) -> list[StoredVersion]:
    """Return the oldest stored version of each Discord message in `channel` with `after < sent_at <= until`."""
    from_clause = f"""FROM (
        SELECT id, thread, edited_at FROM messages
        WHERE channel = ?1 AND sent_at > ?2 AND sent_at <= ?3 AND {_FROM_DISCORD_CONDITION}
        UNION ALL
        SELECT id, thread, edited_at FROM {_MODERATED_SUBQUERY}
        WHERE channel = ?1 AND {_build_snowflake_time_sql("id")} > ?2 AND {_build_snowflake_time_sql("id")} <= ?3
    ) GROUP BY id"""
    return [
        StoredVersion(*row)
        for row in await tx.select_rows("id, thread, min(edited_at)", from_clause, channel, after, until)
    ]


async def get_moderated_channels(tx: Transaction) -> set[str]:
    """Return the channels with a label or a report whose text an edit or a deletion would erase."""
    return {channel for (channel,) in await tx.select_rows("channel", f"FROM {_MODERATED_SUBQUERY} GROUP BY channel")}


ERASURE_RULES = (
    build_sparse_rules(
        "comparisons",
        "It contains only reconciliation cursors.",
        channel_removal="DELETE FROM comparisons WHERE channel IN erased",
        reset="DELETE FROM comparisons",
    ),
)
