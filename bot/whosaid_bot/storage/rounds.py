"""The game's unrevealed rounds, with their answers and hint usage. No message text is stored."""

from collections.abc import Collection
from typing import NamedTuple

from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.erasure_rules import ExportQuery, build_sparse_rules


class Round(NamedTuple):
    """One question of the game. It is stored until its message shows the answer or the cancellation."""

    id: str
    channel: str
    """The id of the channel or thread that the round is played in."""
    message_id: str
    ends_at: int
    quoted_message_id: str
    author: str
    bot_guess: str
    choices: list[str]
    """The candidate authors. Empty once an erasure has cancelled the round."""
    hint_message_id: str = ""
    """The id of a second message by `author`, set when a player first requests a hint."""
    match_id: str = ""
    number: int = 1
    match_length: int = 1
    is_daily: bool = False
    is_scored: bool = False


class PlayerAnswer(NamedTuple):
    """A member's choice, as an index into the round's choices."""

    member: str
    choice: int
    took_hint: bool


_STORED_COLUMNS = """id, place, post, ends_at, quoted, author, bot_pick, choices, hint,
    match_id, number, match_length, is_daily, is_scored"""
_COLUMNS = _STORED_COLUMNS.replace("choices", "json(choices)")


async def insert_round(tx: Transaction, round_: Round) -> None:
    """Store a new round."""
    values = [to_json(value) if isinstance(value, list) else value for value in round_]
    await tx.execute(f"INSERT INTO rounds ({_STORED_COLUMNS}) VALUES ({', '.join('?' * len(values))})", *values)


async def list_unrevealed_rounds(tx: Transaction) -> list[Round]:
    """Return every stored round, ordered by `ends_at`."""
    return [Round(*row) for row in await tx.select_rows(_COLUMNS, "FROM rounds ORDER BY ends_at")]


async def find_round(tx: Transaction, round_id: str) -> Round | None:
    """Return the round, or None if it is over and revealed."""
    rows = await tx.select_rows(_COLUMNS, "FROM rounds WHERE id = ?", round_id)
    return Round(*rows[0]) if rows else None


async def is_any_message_shown(tx: Transaction, message_ids: Collection[str]) -> bool:
    """Return whether any of `message_ids` is a round's quote or hint."""
    sql = "SELECT 1 FROM rounds, json_each(?) WHERE value IN (quoted, hint) LIMIT 1"
    return bool(await tx.fetch_value(sql, to_json(list(message_ids))))


async def set_message_id(tx: Transaction, round_id: str, message_id: str) -> None:
    """Record the message that shows the round."""
    await tx.execute("UPDATE rounds SET post = ? WHERE id = ?", message_id, round_id)


async def set_hint(tx: Transaction, round_id: str, hint_message_id: str) -> None:
    """Record the message that is the round's hint."""
    await tx.execute("UPDATE rounds SET hint = ? WHERE id = ?", hint_message_id, round_id)


async def end_round(tx: Transaction, round_id: str, now: int) -> None:
    """Move the round's end forward to `now`, unless it has passed."""
    await tx.execute("UPDATE rounds SET ends_at = min(ends_at, ?) WHERE id = ?", now, round_id)


async def count_answers(tx: Transaction, round_id: str) -> int:
    """Return the number of members who have answered in the round."""
    return int(await tx.fetch_value("SELECT count(*) FROM answers WHERE round = ?", round_id))


async def mark_scored(tx: Transaction, round_id: str) -> bool:
    """Set the round's `is_scored`. Returns False if it was already set or the round does not exist."""
    return bool(
        await tx.fetch_value("UPDATE rounds SET is_scored = 1 WHERE id = ? AND NOT is_scored RETURNING 1", round_id)
    )


async def delete_round(tx: Transaction, round_id: str) -> None:
    """Delete a round with its answers."""
    await tx.execute("DELETE FROM rounds WHERE id = ?", round_id)


async def add_answer(tx: Transaction, round_id: str, member: str, choice: int) -> None:
    """Insert the answer of `member`, who must not have answered in this round."""
    await tx.execute("INSERT INTO answers VALUES (?, ?, ?)", round_id, member, choice)


async def has_answered(tx: Transaction, round_id: str, member: str) -> bool:
    """Return whether the member has answered in this round."""
    return bool(await tx.fetch_value("SELECT 1 FROM answers WHERE round = ? AND member = ?", round_id, member))


async def add_hint_taken(tx: Transaction, round_id: str, member: str) -> None:
    """Record that a member has seen the hint."""
    await tx.execute("INSERT OR IGNORE INTO hints_taken VALUES (?, ?)", round_id, member)


async def list_answers(tx: Transaction, round_id: str) -> list[PlayerAnswer]:
    """Return the round's answers."""
    from_clause = "FROM answers LEFT JOIN hints_taken USING (round, member) WHERE round = ?"
    rows = await tx.select_rows("answers.member, choice, hints_taken.member NOTNULL", from_clause, round_id)
    return [PlayerAnswer(member, choice, bool(took_hint)) for member, choice, took_hint in rows]


_CANCEL_ROUNDS = "UPDATE rounds SET quoted = '', hint = '', author = '', bot_pick = '', choices = '[]'"
_CANCEL_ROUNDS_WITH_ERASED_CHOICE = (
    f"{_CANCEL_ROUNDS} WHERE EXISTS (SELECT 1 FROM json_each(choices) WHERE value IN erased)"
)

ERASURE_RULES = (
    build_sparse_rules(
        "rounds",
        "Every cause that erases a quote or hint triggers the unlearning rule.",
        unlearning=(f"{_CANCEL_ROUNDS} WHERE quoted IN erased", "UPDATE rounds SET hint = '' WHERE hint IN erased"),
        opt_out=_CANCEL_ROUNDS_WITH_ERASED_CHOICE,
        departure=_CANCEL_ROUNDS_WITH_ERASED_CHOICE,
        reset=_CANCEL_ROUNDS,
        export=ExportQuery("game_round_quoting_you", "rounds WHERE author = ?1", "id place ends_at quoted hint"),
    ),
    *(
        build_sparse_rules(
            table,
            "Its rows are deleted when their round is revealed.",
            opt_out=f"DELETE FROM {table} WHERE member IN erased",
            departure=f"DELETE FROM {table} WHERE member IN erased",
            reset=f"DELETE FROM {table}",
            export=ExportQuery(record, f"{table} WHERE member = ?1", columns),
        )
        for table, record, columns in (
            ("answers", "game_answer", "round choice"),
            ("hints_taken", "game_hint", "round"),
        )
    ),
)
