"""The change log that keeps an author model in sync with the database: additions, removals and the checkpoint.

A removal stores the message's hashed features, never its text, and only until a checkpoint includes the removal.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from whosaid_bot.storage import meta
from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.messages import StoredMessage


class JournalCursor(NamedTuple):
    """A position in the journal: the last message `seq` and the last `removal_id` that were applied."""

    seq: int = 0
    removal_id: int = 0

    def count_changes_since(self, earlier: JournalCursor) -> int:
        """Return the number of additions and removals between `earlier` and this cursor."""
        return self.seq - earlier.seq + self.removal_id - earlier.removal_id


class Checkpoint(NamedTuple):
    """The saved index: the `token` that names its file, and the journal position that it includes."""

    token: str = ""
    seq: int = 0
    removal_id: int = 0
    """Removals up to this id have been deleted from the journal, so a model with an older cursor must be reloaded."""

    @property
    def cursor(self) -> JournalCursor:
        return JournalCursor(self.seq, self.removal_id)


class Removal(NamedTuple):
    """An unlearned message. `trace` contains the hashed features that a model subtracts."""

    id: int
    message_seq: int
    author: str
    channel: str
    trace: bytes


async def get_cursor_and_checkpoint(tx: Transaction) -> tuple[JournalCursor, Checkpoint]:
    """Return the cursor at the end of the journal, and the current checkpoint."""
    [(seq, removal_id, checkpoint_json)] = await tx.fetch_rows(
        """SELECT (SELECT seq FROM sqlite_sequence WHERE name = 'messages'),
        (SELECT seq FROM sqlite_sequence WHERE name = 'removals'), (SELECT value FROM meta WHERE key = 'index')"""
    )
    return JournalCursor(seq or 0, removal_id or 0), Checkpoint(*json.loads(checkpoint_json or "[]"))


async def append_removals(tx: Transaction, removed_messages: Sequence[StoredMessage], traces: Sequence[bytes]) -> None:
    """Append a removal for each of `removed_messages`, with the corresponding item of `traces`."""
    rows = [
        (stored_message.seq, stored_message.message.author, stored_message.message.channel, trace.hex())
        for stored_message, trace in zip(removed_messages, traces, strict=True)
    ]
    await tx.execute(
        """INSERT INTO removals (message_seq, author, channel, trace)
        SELECT value->>0, value->>1, value->>2, unhex(value->>3) FROM jsonb_each(?)""",
        to_json(rows),
    )


async def list_removals_after(tx: Transaction, removal_id: int, limit: int) -> list[Removal]:
    """Return up to `limit` removals with an id above `removal_id`, oldest first."""
    from_clause = "FROM removals WHERE id > ? ORDER BY id LIMIT ?"
    rows = await tx.select_rows("id, message_seq, author, channel, hex(trace)", from_clause, removal_id, limit)
    return [Removal(id_, seq, author, channel, bytes.fromhex(trace)) for id_, seq, author, channel, trace in rows]


async def list_counted_messages(
    tx: Transaction, after_seq: int, last_seq: int
) -> list[tuple[str, str, str, list[str]]]:
    """Return `(author, own_text, channel, words)` of each counted message with `after_seq < seq <= last_seq`."""
    from_clause = "FROM messages WHERE seq > ? AND seq <= ? AND counted"
    return await tx.select_rows(
        "author, coalesce(own_text, text), channel, json(words)", from_clause, after_seq, last_seq
    )


async def includes_removed_message(tx: Transaction, checkpoint: Checkpoint) -> bool:
    """Return whether `checkpoint` includes a message that has since been removed."""
    return bool(await tx.fetch_value("SELECT 1 FROM removals WHERE message_seq <= ? LIMIT 1", checkpoint.seq))


async def set_checkpoint(tx: Transaction, checkpoint: Checkpoint) -> None:
    """Save `checkpoint`, and delete the removals that it includes."""
    await meta.set_value(tx, "index", to_json(checkpoint))
    await tx.execute("DELETE FROM removals WHERE id <= ?", checkpoint.removal_id)


async def invalidate_models(tx: Transaction) -> None:
    """Reset the checkpoint so that every model rebuilds, which is faster than unlearning a very large removal."""
    removal_id = await tx.fetch_value("INSERT INTO removals VALUES (NULL, 0, '', '', x'') RETURNING id")
    await set_checkpoint(tx, Checkpoint(removal_id=removal_id))


async def load_weights(tx: Transaction) -> tuple[JournalCursor, str]:
    """Return the cursor at which the weights were fitted, and the serialized weights."""
    seq, removal_id, serialized_weights = json.loads(await meta.get_value(tx, "weights") or '[0, 0, ""]')
    return JournalCursor(seq, removal_id), serialized_weights


async def save_weights(tx: Transaction, cursor: JournalCursor, serialized_weights: str) -> None:
    """Save `serialized_weights`, which were fitted at `cursor`."""
    await meta.set_value(tx, "weights", to_json([*cursor, serialized_weights]))
