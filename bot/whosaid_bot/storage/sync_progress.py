"""The timestamp up to which each watched channel that is not opted in was checked for spam."""

from collections.abc import Collection

from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.erasure_rules import NOW_SQL, build_sparse_rules


async def find_watched_until(tx: Transaction, channel: str) -> int | None:
    """Return the timestamp up to which `channel` was checked for spam, or None if none is recorded."""
    synced_at: int | None = await tx.fetch_value("SELECT synced_at FROM watch_progress WHERE channel = ?", channel)
    return synced_at


async def mark_watched(tx: Transaction, channels: Collection[str], synced_at: int) -> None:
    """Record that every message in `channels` up to `synced_at` was checked for spam."""
    await tx.execute(
        """INSERT INTO watch_progress SELECT value, ? FROM json_each(?) WHERE true
        ON CONFLICT DO UPDATE SET synced_at = excluded.synced_at WHERE excluded.synced_at > synced_at""",
        synced_at,
        to_json(list(channels)),
    )


async def discard_invalid_progress(tx: Transaction, watched_channels: Collection[str], max_timestamp: int) -> None:
    """Discard the progress of channels outside `watched_channels`, and any after `max_timestamp`.

    Earlier releases saved the system time, so a fast clock left timestamps that would skip missed messages.
    """
    sql = "DELETE FROM watch_progress WHERE channel NOT IN (SELECT value FROM json_each(?))"
    await tx.execute(sql, to_json(list(watched_channels)))
    await tx.execute("UPDATE channels SET synced_at = since WHERE synced_at > max(since, ?)", max_timestamp)


ERASURE_RULES = (
    build_sparse_rules(
        "watch_progress",
        "It contains only one timestamp per channel.",
        channel_removal="DELETE FROM watch_progress WHERE channel IN erased",
        reset=f"UPDATE watch_progress SET synced_at = {NOW_SQL}",
    ),
)
