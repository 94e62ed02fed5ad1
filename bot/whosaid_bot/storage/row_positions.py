"""The position of each undated row in its source file, which orders such rows independently of import order."""

from collections.abc import Collection, Sequence

from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.erasure_rules import build_sparse_rules
from whosaid_bot.storage.messages import StoredMessage

_POSITION_SQL = "iif(sent_at, 0, coalesce((SELECT place FROM row_places WHERE row_seq = seq), seq))"
NEWEST_FIRST_ORDER = f"sent_at DESC, {_POSITION_SQL} DESC, id DESC"
"""ORDER BY terms for messages that do not depend on insertion order."""


async def save_positions(tx: Transaction, positions: Sequence[tuple[str, int]]) -> None:
    """Save each `(message_id, position)` whose message is stored. A row in two files keeps the higher position."""
    await tx.execute(
        """INSERT INTO row_places
        SELECT seq, value->>1 FROM jsonb_each(?) CROSS JOIN messages ON messages.id = value->>0 WHERE true
        ON CONFLICT DO UPDATE SET place = excluded.place WHERE excluded.place > place""",
        to_json(positions),
    )


async def find_positions(tx: Transaction, message_ids: Collection[str]) -> list[tuple[str, int]]:
    """Return `(message_id, position)` for those of `message_ids` that have a position."""
    from_clause = "FROM messages JOIN row_places ON row_seq = seq WHERE id IN (SELECT value FROM json_each(?))"
    return [
        (message_id, position)
        for message_id, position in await tx.select_rows("id, place", from_clause, to_json(list(message_ids)))
    ]


async def sort_oldest_first(tx: Transaction, stored_messages: Sequence[StoredMessage]) -> list[StoredMessage]:
    """Return `stored_messages` sorted in the reverse of `NEWEST_FIRST_ORDER`."""
    position_by_id = dict(
        await find_positions(
            tx, [stored_message.message.id for stored_message in stored_messages if not stored_message.message.sent_at]
        )
    )

    def get_sort_key(stored_message: StoredMessage) -> tuple[int, int, str]:
        message = stored_message.message
        return message.sent_at, 0 if message.sent_at else position_by_id.get(message.id, stored_message.seq), message.id

    return sorted(stored_messages, key=get_sort_key)


ERASURE_RULES = (build_sparse_rules("row_places", "A row contains two integers, and is deleted with its message."),)
