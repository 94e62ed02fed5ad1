"""Rounds of the imitation game, and the players' lines.

A line's text is stored until the reveal. Its row outlives that, so that an erasure can find the message to redact.
"""

from collections.abc import Collection
from typing import Literal, NamedTuple

from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.erasure_rules import RETENTION_CUTOFF_SQL, ExportQuery, build_sparse_rules

RoundState = Literal["open", "scored", "revealed", "erased"]
"""A "scored" round has awarded its points but may not show them yet. An "erased" one awaits its redaction."""


class ImitationRound(NamedTuple):
    """One round, in which players imitate `target`."""

    id: str
    channel: str
    """The id of the channel or thread that the round is played in."""
    message_id: str
    target: str
    ends_at: int
    state: RoundState = "open"


_COLUMNS = "id, channel, message, target, ends_at, state"


async def insert_round(tx: Transaction, round_: ImitationRound) -> None:
    """Store a new round."""
    await tx.execute(f"INSERT INTO imitation_rounds ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)", *round_)


async def find_round(tx: Transaction, round_id: str) -> ImitationRound | None:
    """Return the round with `round_id`, or None."""
    rows = await tx.select_rows(_COLUMNS, "FROM imitation_rounds WHERE id = ?", round_id)
    return ImitationRound(*rows[0]) if rows else None


async def list_rounds_to_sync(tx: Transaction) -> list[ImitationRound]:
    """Return the rounds whose messages have yet to be revealed or redacted, ordered by `ends_at`."""
    rows = await tx.select_rows(_COLUMNS, "FROM imitation_rounds WHERE state != 'revealed' ORDER BY ends_at")
    return [ImitationRound(*row) for row in rows]


async def end_round(tx: Transaction, round_id: str, now: int) -> None:
    """Move the round's end forward to `now`, unless it has passed."""
    await tx.execute("UPDATE imitation_rounds SET ends_at = min(ends_at, ?) WHERE id = ?", now, round_id)


async def advance_state(tx: Transaction, round_id: str, old_state: RoundState, new_state: RoundState) -> bool:
    """Set the round's state to `new_state` if it is `old_state`, and return whether it was."""
    sql = "UPDATE imitation_rounds SET state = ? WHERE id = ? AND state = ? RETURNING 1"
    return bool(await tx.fetch_value(sql, new_state, round_id, old_state))


async def delete_round(tx: Transaction, round_id: str) -> None:
    """Delete a round with its lines."""
    await tx.execute("DELETE FROM imitation_rounds WHERE id = ?", round_id)


async def upsert_line(tx: Transaction, round_id: str, player: str, text: str) -> None:
    """Store `text` as the line of `player`, replacing an earlier one."""
    await tx.execute("INSERT OR REPLACE INTO imitation_lines VALUES (?, ?, ?)", round_id, player, text)


async def get_lines(tx: Transaction, round_id: str) -> dict[str, str]:
    """Return the text of the round's lines, by player."""
    return dict(await tx.select_rows("player, text", "FROM imitation_lines WHERE round = ?", round_id))


async def clear_line_texts(tx: Transaction, round_id: str) -> None:
    """Delete the text of the round's lines, keeping their players."""
    await tx.execute("UPDATE imitation_lines SET text = '' WHERE round = ?", round_id)


async def list_newest_texts(tx: Transaction, author: str, channels: Collection[str], limit: int) -> list[str]:
    """Return the own words of the newest `limit` learned messages by `author` in `channels`."""
    from_clause = """FROM messages WHERE author = ? AND counted AND +channel IN (SELECT value FROM json_each(?))
        ORDER BY sent_at DESC LIMIT ?"""
    rows = await tx.select_rows("coalesce(own_text, text)", from_clause, author, to_json(list(channels)), limit)
    return [text for (text,) in rows]


def _build_erasure_steps(condition: str) -> tuple[str, str]:
    """Return the statements that mark the rounds matching `condition` for redaction and delete their lines."""
    return (
        f"UPDATE imitation_rounds SET state = 'erased', target = '' WHERE {condition}",
        "DELETE FROM imitation_lines WHERE round IN (SELECT id FROM imitation_rounds WHERE state = 'erased')",
    )


# An open round shows no line yet, so it goes on without the player's.
_ERASE_MEMBER = (
    *_build_erasure_steps(
        "target IN erased OR state != 'open' AND id IN (SELECT round FROM imitation_lines WHERE player IN erased)"
    ),
    "DELETE FROM imitation_lines WHERE player IN erased",
)
_ERASE_CHANNEL = _build_erasure_steps("channel IN erased")

ERASURE_RULES = (
    build_sparse_rules(
        "imitation_rounds",
        "A round quotes no learned message.",
        opt_out=_ERASE_MEMBER,
        departure=_ERASE_MEMBER,
        retention=_build_erasure_steps(f"ends_at < {RETENTION_CUTOFF_SQL}"),
        thread_removal=_ERASE_CHANNEL,
        channel_removal=_ERASE_CHANNEL,
        reset=_build_erasure_steps("true"),
        export=ExportQuery("imitation_round", "imitation_rounds WHERE target = ?1", "id channel message ends_at"),
    ),
    build_sparse_rules(
        "imitation_lines",
        "The rules of `imitation_rounds` delete its rows.",
        export=ExportQuery("imitation_line", "imitation_lines WHERE player = ?1", "round text"),
    ),
)
