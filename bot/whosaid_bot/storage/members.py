"""The members known to a database: their consent, and whether they are still in the guild."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.erasure_rules import ExportQuery, build_sparse_rules


class MemberRecord(NamedTuple):
    """A member who wrote a stored message, set a label, or opted in or out."""

    id: str
    name: str = ""
    """The name from an imported file, for CLI output. Discord replies use the current display name."""
    consent: Literal["", "in", "out"] = ""
    learn_from: int = 0
    """The timestamp of an opt-in that followed an opt-out. Earlier messages are not learned."""
    left_at: int = 0
    joined_at: int = 0
    """The timestamp of the opt-in."""


_COLUMNS = "id, name, consent, learn_from, left_at, joined_at"
PRESENCE_SQL = "SELECT id, left_at, checked_at FROM members WHERE checked_at"


async def find_members(tx: Transaction, member_ids: Collection[str]) -> dict[str, MemberRecord]:
    """Return the stored records among `member_ids`, by id."""
    rows = await tx.select_rows(
        _COLUMNS, "FROM members WHERE id IN (SELECT value FROM json_each(?))", to_json(list(member_ids))
    )
    return {row[0]: MemberRecord(*row) for row in rows}


async def get_member(tx: Transaction, member: str) -> MemberRecord:
    """Return the record of `member`, or a default record with no consent choice if none is stored."""
    return (await find_members(tx, [member])).get(member, MemberRecord(member))


async def filter_opted_out(tx: Transaction, member_ids: Collection[str]) -> set[str]:
    """Return the subset of `member_ids` that has opted out."""
    return {member.id for member in (await find_members(tx, member_ids)).values() if member.consent == "out"}


async def upsert_members(tx: Transaction, member_ids: Iterable[str]) -> None:
    """Insert a row for each of `member_ids` that has none."""
    await tx.execute("INSERT OR IGNORE INTO members (id) SELECT value FROM json_each(?)", to_json(list(member_ids)))


async def record_names(tx: Transaction, dated_names: Mapping[str, tuple[int, str]]) -> None:
    """Store each member's `(named_at, name)` in `dated_names`, unless a newer name is stored."""
    await tx.execute(
        """UPDATE members SET named_at = value->>0, name = value->>1 FROM json_each(?)
        WHERE members.id = key AND consent != 'out' AND (name = '' OR (value->>0, value->>1) > (named_at, name))""",
        to_json(dated_names),
    )


async def record_opt_out(tx: Transaction, member: str) -> None:
    """Record the opt-out of `member`, and reset every other column of the row."""
    await tx.execute("INSERT OR REPLACE INTO members (id, consent) VALUES (?, 'out')", member)


async def record_opt_in(tx: Transaction, member: str, joined_at: int) -> None:
    """Record the opt-in of `member` at `joined_at`. After an opt-out, this also sets `learn_from`."""
    await tx.execute(
        """INSERT INTO members (id, consent, joined_at) VALUES (?1, 'in', ?2)
        ON CONFLICT DO UPDATE SET learn_from = iif(consent = 'out', ?2, learn_from),
            joined_at = iif(consent = 'in', joined_at, ?2), consent = 'in', left_at = 0""",
        member,
        joined_at,
    )


async def restore_opt_in(tx: Transaction, member: MemberRecord) -> None:
    """Opt `member` in, with the `joined_at` and `learn_from` read from another copy of the database."""
    await record_opt_in(tx, member.id, member.joined_at)
    await tx.execute("UPDATE members SET learn_from = ? WHERE id = ?", member.learn_from, member.id)


async def list_members_with_consent_choice(tx: Transaction) -> list[MemberRecord]:
    """Return the members who have opted in or out."""
    return [MemberRecord(*row) for row in await tx.select_rows(_COLUMNS, "FROM members WHERE consent != ''")]


async def list_member_ids(tx: Transaction) -> list[str]:
    """Return the id of every stored member. For an imported author without a Discord id, this is the name."""
    return [member for (member,) in await tx.select_rows("id", "FROM members")]


async def list_alias_rows(tx: Transaction) -> list[tuple[str, str, str]]:
    """Return `(digest, name, member)` for every alias, including those of erased members."""
    return [(key, name, member) for key, name, member in await tx.select_rows("key, name, member", "FROM aliases")]


async def replace_alias_rows(tx: Transaction, rows: Collection[tuple[str, str, str]]) -> None:
    """Insert or replace `rows`, which `list_alias_rows` returned for another copy of the database."""
    sql = "INSERT OR REPLACE INTO aliases SELECT value->>0, value->>1, value->>2 FROM json_each(?)"
    await tx.execute(sql, to_json(list(rows)))


async def get_hidden_member_ids(tx: Transaction, *, join_first: bool) -> set[str]:
    """Return the ids that no reply may name: members who opted out, left or, with `join_first`, have not opted in."""
    from_clause = "FROM members WHERE consent = 'out' OR left_at OR (? AND consent != 'in')"
    return {member for (member,) in await tx.select_rows("id", from_clause, join_first)}


async def mark_present(tx: Transaction, member_ids: Collection[str], checked_at: int) -> None:
    """Record that `member_ids` were in the guild at `checked_at`."""
    sql = "UPDATE members SET left_at = 0, checked_at = ? WHERE id IN (SELECT value FROM json_each(?))"
    await tx.execute(sql, checked_at, to_json(list(member_ids)))


async def mark_left(tx: Transaction, member_ids: Collection[str], checked_at: int) -> None:
    """Record that `member_ids` were absent at `checked_at`. The grace period starts at the first such check."""
    await tx.execute(
        """UPDATE members SET left_at = iif(left_at, min(left_at, ?1), ?1), checked_at = ?1
        WHERE id IN (SELECT value FROM json_each(?2))""",
        checked_at,
        to_json(list(member_ids)),
    )


async def list_least_recently_checked(tx: Transaction, checked_before: int, now: int, limit: int) -> list[MemberRecord]:
    """Return up to `limit` Discord members who are due for a check, least recently checked first, except opt-outs.

    A check is due if the last one was before `checked_before`, or a fast clock dated it after `now`.
    """
    from_clause = """FROM members WHERE consent != 'out' AND checked_at NOT BETWEEN ? AND ? AND length(id) >= 17
        AND id NOT GLOB '*[^0-9]*'
        ORDER BY checked_at LIMIT ?"""
    return [MemberRecord(*row) for row in await tx.select_rows(_COLUMNS, from_clause, checked_before, now, limit)]


async def merge_presence_rows(tx: Transaction, rows: Collection[Sequence[object]]) -> None:
    """Apply the `rows` of `PRESENCE_SQL` from another copy of the database, except those older than the stored ones."""
    await tx.execute(
        """UPDATE members SET left_at = value->>1, checked_at = value->>2 FROM json_each(?)
        WHERE members.id = value->>0 AND checked_at <= value->>2""",
        to_json(list(rows)),
    )


async def mark_seen(tx: Transaction, sent_at_by_member: Mapping[str, int]) -> None:
    """Clear `left_at` for each member whose timestamp in `sent_at_by_member` is at or after it."""
    sql = """UPDATE members SET left_at = 0 FROM json_each(?) seen
        WHERE members.id = seen.key AND left_at BETWEEN 1 AND seen.value"""
    await tx.execute(sql, to_json(sent_at_by_member))


ERASURE_RULES = (
    build_sparse_rules(
        "members",
        "Consent is kept after the member's messages are erased.",
        departure="DELETE FROM members WHERE id IN erased AND consent != 'out'",
        reset="DELETE FROM members WHERE consent = ''",
        export=ExportQuery(
            "member", "members WHERE id = ?1", "id name named_at consent learn_from joined_at left_at checked_at"
        ),
    ),
)
