"""The message ids of finished rounds, kept so that an erased quote can be redacted from them. No text is stored."""

from typing import NamedTuple

from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.erasure_rules import ExportQuery, build_sparse_rules
from whosaid_bot.storage.rounds import Round


class RevealMessage(NamedTuple):
    """The id of a finished round's message, and of its channel or thread."""

    message_id: str
    channel: str


async def insert_reveal(tx: Transaction, round_: Round) -> None:
    """Record that the message of `round_` still shows its quote after the round has ended."""
    sql = "INSERT OR REPLACE INTO reveals VALUES (?, ?, ?, ?)"
    await tx.execute(sql, round_.message_id, round_.channel, round_.quoted_message_id, round_.author)


async def find_stale_reveal(tx: Transaction) -> RevealMessage | None:
    """Return a reveal whose quote has been erased, or None."""
    rows = await tx.select_rows("post, place", "FROM reveals WHERE quoted = '' LIMIT 1")
    return RevealMessage(*rows[0]) if rows else None


async def delete_reveal(tx: Transaction, message_id: str) -> None:
    """Delete the row of a reveal whose quote has been redacted."""
    await tx.execute("DELETE FROM reveals WHERE post = ?", message_id)


_MARK_STALE = "UPDATE reveals SET quoted = '', author = ''"

ERASURE_RULES = (
    build_sparse_rules(
        "reveals",
        "Every cause that erases a quoted message triggers the unlearning rule.",
        unlearning=f"{_MARK_STALE} WHERE quoted IN erased",
        opt_out=f"{_MARK_STALE} WHERE author IN erased",
        departure=f"{_MARK_STALE} WHERE author IN erased",
        reset=_MARK_STALE,
        export=ExportQuery("game_reveal_quoting_you", "reveals WHERE author = ?1", "place post quoted"),
    ),
)
