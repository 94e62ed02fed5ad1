"""Tombstones: records of erased data, which keep a late event, import, backfill or restore from reinserting it.

They contain no message text and no author name or id.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from whosaid_bot.names import hash_name
from whosaid_bot.storage import meta
from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.erasure_rules import build_sparse_rules

EntityType = Literal["message", "thread", "channel"]
"""The type is part of the key, because a thread has the same id as its starter message."""
RowsByTable = dict[str, set[tuple[Any, ...]]]

MAX_TIMESTAMP = 2**62
WILDCARD_DIGEST = 0
"""The digest of a tombstone that records only the timestamp of a deleted message."""

_IN_JSON_ARRAY = "IN (SELECT value FROM json_each(?))"
_COLUMNS_BY_TABLE = {
    "deleted": "id, kind",
    "edits": "edited_id, latest_at",
    "erased_posts": "mark, sent_at",
    "erased_authors": "digest, erased_until",
    "erasure_log": "cause, subject, at",
}


class MessageDigest(NamedTuple):
    """A 32-bit digest and the timestamp of an erased message, for recognizing an imported duplicate that has no id."""

    digest: int
    sent_at: int


async def record_deletions(tx: Transaction, entity_type: EntityType, ids: Collection[str]) -> None:
    """Record that the messages, threads or channels `ids` were deleted on Discord."""
    await tx.execute("INSERT OR IGNORE INTO deleted SELECT value, ? FROM json_each(?)", entity_type, to_json(list(ids)))


async def find_deletions(tx: Transaction, ids: Collection[str]) -> set[tuple[EntityType, str]]:
    """Return `(entity_type, id)` for each of `ids` that was deleted."""
    rows = await tx.select_rows("kind, id", f"FROM deleted WHERE id {_IN_JSON_ARRAY}", to_json(list(ids)))
    return {(entity_type, deleted_id) for entity_type, deleted_id in rows}


async def record_edits(tx: Transaction, edited_at_by_id: Mapping[str, int]) -> None:
    """Record each message's edit timestamp, unless a later one is stored."""
    await tx.execute(
        """INSERT INTO edits SELECT key, value FROM json_each(?) WHERE true
        ON CONFLICT DO UPDATE SET latest_at = max(latest_at, excluded.latest_at)""",
        to_json(edited_at_by_id),
    )


async def get_latest_edit_times(tx: Transaction, ids: Collection[str]) -> dict[str, int]:
    """Return the latest edit timestamp of each edited message in `ids`."""
    return dict(
        await tx.select_rows("edited_id, latest_at", f"FROM edits WHERE edited_id {_IN_JSON_ARRAY}", to_json(list(ids)))
    )


async def record_digests(tx: Transaction, digests: Sequence[MessageDigest]) -> None:
    """Record the `digests` of erased messages."""
    await tx.execute(
        "INSERT OR IGNORE INTO erased_posts SELECT value->>0, value->>1 FROM json_each(?)", to_json(digests)
    )


async def has_digests(tx: Transaction) -> bool:
    """Return whether any digest of an erased message is stored."""
    return bool(await tx.fetch_value("SELECT 1 FROM erased_posts LIMIT 1"))


async def has_unapplied_digests(tx: Transaction) -> bool:
    """Return whether imported rows still need checking against the digests that the format 2 migration created."""
    return bool(await meta.get_value(tx, "has_unapplied_marks"))


async def mark_digests_applied(tx: Transaction) -> None:
    """Record that every imported duplicate of an erased message has been erased."""
    await meta.set_value(tx, "has_unapplied_marks", 0)


async def find_digests_in_ranges(tx: Transaction, ranges: Sequence[tuple[int, int, int]]) -> list[tuple[int, int]]:
    """Return `(range_index, sent_at)` for each stored digest that matches a `(digest, start, end)` in `ranges`."""
    from_clause = (
        "FROM jsonb_each(?) CROSS JOIN erased_posts WHERE mark = value->>0 AND sent_at BETWEEN value->>1 AND value->>2"
    )
    return [(index, sent_at) for index, sent_at in await tx.select_rows("key, sent_at", from_clause, to_json(ranges))]


async def record_erased_author(tx: Transaction, author: str, erased_until: int) -> None:
    """Record, under a digest of `author`, that all their messages up to `erased_until` were erased."""
    sql = """INSERT INTO erased_authors VALUES (?, ?)
        ON CONFLICT DO UPDATE SET erased_until = max(erased_until, excluded.erased_until)"""
    await tx.execute(sql, hash_name(author), erased_until)


async def get_author_erasure_times(tx: Transaction, digests: Collection[str]) -> dict[str, int]:
    """Return the timestamp up to which each erased author was erased. `digests` come from `hash_name`."""
    from_clause = f"FROM erased_authors WHERE digest {_IN_JSON_ARRAY}"
    return dict(await tx.select_rows("digest, erased_until", from_clause, to_json(list(digests))))


async def get_erased_former_name_digests(tx: Transaction) -> set[str]:
    """Return the digests of the other names of each imported account that was erased under one of its names."""
    from_clause = """FROM account_names erased JOIN account_names other USING (account_key)
        WHERE other.name_key != erased.name_key
        AND erased.name_key IN (SELECT digest FROM erased_authors UNION SELECT key FROM aliases WHERE name = '')"""
    return {digest for (digest,) in await tx.select_rows("other.name_key", from_clause)}


async def log_erasure(tx: Transaction, cause: str, subject: str, erased_at: int) -> None:
    """Log an admin's erasure, so that a restore replays it.

    The entry does not block ingestion, since the admin may backfill the same history again.
    """
    await tx.execute("INSERT OR IGNORE INTO erasure_log VALUES (?, ?, ?)", cause, subject, erased_at)


async def log_erasures(tx: Transaction, cause: str, erased_at_by_subject: Mapping[str, int]) -> None:
    """Like `log_erasure`, for each item of `erased_at_by_subject`."""
    await tx.execute(
        "INSERT OR IGNORE INTO erasure_log SELECT ?, key, value FROM json_each(?)", cause, to_json(erased_at_by_subject)
    )


async def log_superseding_erasure(tx: Transaction, cause: str, erased_at: int) -> None:
    """Like `log_erasure`, and delete the earlier entries of `cause`, which this erasure supersedes."""
    await tx.execute("DELETE FROM erasure_log WHERE cause = ? AND at < ?", cause, erased_at)
    await log_erasure(tx, cause, "", erased_at)


async def dump_tombstones(tx: Transaction) -> RowsByTable:
    """Return every row of every tombstone table, by table name."""
    return {
        table: {tuple(row) for row in await tx.select_rows(columns, f"FROM {table}")}
        for table, columns in _COLUMNS_BY_TABLE.items()
    }


async def merge_tombstones(tx: Transaction, incoming_rows: RowsByTable) -> RowsByTable:
    """Merge `incoming_rows`, dumped from another copy of the database, and return the rows inserted or updated."""
    existing_rows = await dump_tombstones(tx)
    for table, rows in incoming_rows.items():
        columns = _COLUMNS_BY_TABLE[table].split(", ")
        values = ", ".join(f"value->>{index}" for index in range(len(columns)))
        last_column = columns[-1]
        await tx.execute(
            f"""INSERT INTO {table} SELECT {values} FROM json_each(?) WHERE true
            ON CONFLICT DO UPDATE SET {last_column} = excluded.{last_column}
            WHERE excluded.{last_column} > {last_column}""",
            to_json(list(rows - existing_rows[table])),
        )
    return {table: rows - existing_rows[table] for table, rows in (await dump_tombstones(tx)).items()}


ERASURE_RULES = tuple(
    build_sparse_rules(table, "It names no author, and must outlive the erased data.") for table in _COLUMNS_BY_TABLE
)
