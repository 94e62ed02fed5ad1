"""Queries for duplicate candidates between Discord messages and imported rows that have no message id."""

from collections.abc import Collection, Sequence

from whosaid_bot.clock import HOUR, MINUTE
from whosaid_bot.message import Message, MessageSource
from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.messages import StoredMessage, select_messages

MAX_UTC_OFFSET = 14 * HOUR
MAX_TIME_DIFFERENCE = MAX_UTC_OFFSET + MINUTE
"""The maximum difference between the timestamps of two duplicates."""

_NO_DISCORD_ID_CONDITION = "source NOT IN ('discord', 'json') AND messages.id GLOB '*[^0-9]*'"
# SQLite uses the index `messages_without_id` only for expressions that match its definition exactly.
_MEMBER_ROW_CONDITION = f"{_NO_DISCORD_ID_CONDITION} AND length(author) >= 17 AND source != '{MessageSource.OTHER_APP}'"
_MINUTE_OF_QUARTER_HOUR = "sent_at / 60000 % 15"

_TIME_MATCH_CONDITION = f"""{_MINUTE_OF_QUARTER_HOUR} = (value->>1) / 60000 % 15
    AND sent_at BETWEEN (value->>1) - {MAX_TIME_DIFFERENCE} AND (value->>1) + {MAX_TIME_DIFFERENCE}"""


async def has_imported_rows(tx: Transaction) -> bool:
    """Return whether any imported row without a message id is attributed to a Discord member."""
    return bool(
        await tx.fetch_value(
            f"SELECT 1 FROM messages INDEXED BY messages_without_id WHERE {_MEMBER_ROW_CONDITION} LIMIT 1"
        )
    )


async def find_rows_by_time(tx: Transaction, discord_messages: Sequence[Message]) -> list[StoredMessage]:
    """Return the imported rows whose minute matches one of `discord_messages` under any UTC offset.

    The author must match too, unless the message's author is empty.
    """
    condition = f"""seq IN (
        SELECT seq FROM jsonb_each(?) CROSS JOIN messages INDEXED BY messages_without_id
        WHERE {_MEMBER_ROW_CONDITION} AND {_TIME_MATCH_CONDITION} AND value->>0 IN (author, '')
    )"""
    return await select_messages(
        tx, condition, to_json([(message.author, message.sent_at) for message in discord_messages])
    )


async def find_discord_messages_by_time(tx: Transaction, rows: Sequence[Message]) -> list[StoredMessage]:
    """Return the messages with a Discord id that match the author and, under any UTC offset, the minute of one of
    `rows`.
    """
    condition = f"""seq IN (
        SELECT seq FROM jsonb_each(?) CROSS JOIN messages INDEXED BY messages_by_author
        WHERE author = value->>0 AND {_TIME_MATCH_CONDITION} AND NOT ({_NO_DISCORD_ID_CONDITION})
    )"""
    return await select_messages(tx, condition, to_json([(row.author, row.sent_at) for row in rows]))


async def find_undated_rows_by_text(tx: Transaction, discord_messages: Sequence[Message]) -> list[StoredMessage]:
    """Return the undated imported rows with the same author and text as one of `discord_messages`."""
    condition = f"""seq IN (
        SELECT seq FROM jsonb_each(?) CROSS JOIN messages INDEXED BY messages_without_id
        WHERE {_MEMBER_ROW_CONDITION} AND {_MINUTE_OF_QUARTER_HOUR} = 0 AND sent_at = 0 AND author = value->>0
        AND trim(text) = trim(value->>1)
    )"""
    return await select_messages(
        tx, condition, to_json([(message.author, message.text) for message in discord_messages])
    )


async def list_rows_after(tx: Transaction, seq: int, limit: int) -> list[StoredMessage]:
    """Return up to `limit` imported rows after `seq` that have no message id and are attributed to Discord members."""
    return await select_messages(tx, f"seq > ? AND {_MEMBER_ROW_CONDITION} ORDER BY seq LIMIT ?", seq, limit)


async def list_csv_rows(tx: Transaction, channel: str, after: int, until: int) -> list[StoredMessage]:
    """Return the members' rows from Discord CSV exports in `channel` with `after < sent_at <= until`, in import order.

    Rows that were reassigned from a known other channel are left out.
    """
    condition = f"""channel = ? AND sent_at > ? AND sent_at <= ? AND thread = ''
        AND source = '{MessageSource.CSV_EXPORT}' AND length(author) >= 17 AND author NOT GLOB '*[^0-9]*'
        ORDER BY seq"""
    return await select_messages(tx, condition, channel, after, until)


async def has_undated_rows(tx: Transaction, authors: Collection[str]) -> bool:
    """Return whether any of `authors` has a stored message without a timestamp."""
    sql = "SELECT 1 FROM messages WHERE author IN (SELECT value FROM json_each(?)) AND sent_at = 0 LIMIT 1"
    return bool(await tx.fetch_value(sql, to_json(list(authors))))


async def find_repeats(tx: Transaction, row_ids: Collection[str]) -> dict[str, list[StoredMessage]]:
    """Return the JSON Lines rows whose id is one of the derived `row_ids` or a repeat (`ID.N`) of it, by that id."""
    condition = f"""source = '{MessageSource.JSON_LINES}' AND seq IN (
        SELECT seq FROM json_each(?) CROSS JOIN messages WHERE messages.id >= value AND messages.id < value || '/'
    ) ORDER BY seq"""
    rows_by_id: dict[str, list[StoredMessage]] = {}
    for row in await select_messages(tx, condition, to_json(list(set(row_ids)))):
        rows_by_id.setdefault(row.message.id.partition(".")[0], []).append(row)
    return rows_by_id
