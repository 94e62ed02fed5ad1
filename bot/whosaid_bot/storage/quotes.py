"""Candidate quotes for the game, and the record of those already shown."""

from collections.abc import Collection, Iterable

from whosaid_bot.message import Message
from whosaid_bot.storage import messages
from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.erasure_rules import ExportQuery, build_sparse_rules
from whosaid_bot.storage.messages import StoredMessage

_MIN_TEXT_LENGTH = 6
"""Filters out the many one-word messages in SQL, since none is usable as a quote."""


async def list_unshown_messages(
    tx: Transaction, author: str, channels: Collection[str], *, after: int, until: int, limit: int
) -> list[StoredMessage]:
    """Return up to `limit` unshown messages by `author` in `channels` with `after < sent_at <= until`, oldest first.

    Only messages with a Discord id qualify, since the game links to them.
    """
    condition = f"""author = ? AND sent_at > ? AND sent_at <= ? AND +channel IN (SELECT value FROM json_each(?))
        AND counted AND source IN ('discord', 'json') AND length(text) >= {_MIN_TEXT_LENGTH}
        AND id NOT IN (SELECT message FROM shown_quotes) ORDER BY sent_at LIMIT ?"""
    return await messages.select_messages(tx, condition, author, after, until, to_json(list(channels)), limit)


async def get_time_range(tx: Transaction, author: str) -> tuple[int, int]:
    """Return the timestamps of the first and last dated messages by `author`, or zeros."""
    [(first_sent_at, last_sent_at)] = await tx.fetch_rows(
        """SELECT (SELECT min(sent_at) FROM messages WHERE author = ?1 AND sent_at > 0),
        (SELECT max(sent_at) FROM messages WHERE author = ?1)""",
        author,
    )
    return first_sent_at or 0, last_sent_at or 0


async def mark_shown(tx: Transaction, shown_messages: Iterable[Message], shown_at: int) -> None:
    """Record that `shown_messages` were quoted at `shown_at`, skipping any that are no longer stored."""
    await tx.execute(
        """INSERT OR REPLACE INTO shown_quotes SELECT id, author, channel, ? FROM messages
        WHERE id IN (SELECT value FROM json_each(?))""",
        shown_at,
        to_json([message.id for message in shown_messages]),
    )


async def get_last_quoted_times(tx: Transaction, authors: Collection[str]) -> dict[str, int]:
    """Return the timestamp at which each of `authors` was last quoted, or 0."""
    columns = "value, coalesce((SELECT max(shown_at) FROM shown_quotes WHERE author = value), 0)"
    return dict(await tx.select_rows(columns, "FROM json_each(?)", to_json(list(authors))))


async def release_older_half(tx: Transaction, channels: Collection[str]) -> bool:
    """Make the older half of the shown quotes in `channels` available again. Returns False if there were none."""
    sql = """WITH used AS (
            SELECT message, shown_at FROM shown_quotes WHERE channel IN (SELECT value FROM json_each(?))
            AND message NOT IN (SELECT quoted FROM rounds UNION SELECT hint FROM rounds)
        ) DELETE FROM shown_quotes WHERE shown_at <= (
            SELECT shown_at FROM used ORDER BY shown_at LIMIT 1 OFFSET (SELECT (count(*) - 1) / 2 FROM used)
        ) AND message IN (SELECT message FROM used)"""
    await tx.execute(sql, to_json(list(channels)))
    return bool(await tx.fetch_value("SELECT changes()"))


ERASURE_RULES = (
    build_sparse_rules(
        "shown_quotes",
        "Every cause that erases a quoted message triggers the unlearning rule.",
        unlearning="DELETE FROM shown_quotes WHERE message IN erased",
        export=ExportQuery("game_quote", "shown_quotes WHERE author = ?1", "message channel shown_at"),
    ),
)
