"""The moderation history: who did what to whom, when and why. It contains no message text."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from whosaid_bot.clock import DAY
from whosaid_bot.storage import members
from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.erasure_rules import NOW_SQL, RETENTION_CUTOFF_SQL, ExportQuery, NoOp, TableRules

HISTORY_RETENTION_DAYS = 90

HistoryAction = Literal[
    "alert",
    "delete",
    "time_out",
    "ban",
    "lift_timeout",
    "lift_ban",
    "label_spam",
    "label_ham",
    "remove_label",
    "request_review",
    "block_link",
    "allow_link",
    "remove_link",
]
HistorySource = Literal["automatic", "button", "reaction", "command"]


class HistoryEntry(NamedTuple):
    """One action on one member. `moderator` and `member` are empty if there is none, or after their erasure."""

    created_at: int
    action: HistoryAction
    source: HistorySource
    moderator: str = ""
    member: str = ""
    incident: int = 0
    """The incident's id, or 0. The entry outlives the incident."""
    channel: str = ""
    """The channel of the member's messages. Show the entry only to moderators who can read it."""
    causes: tuple[str, ...] = ()
    """The `DetectionCause` values of the member's messages."""
    amount: int = 0
    """The number of messages for `delete`, and the duration in minutes for `time_out`."""


_COLUMNS = ", ".join(HistoryEntry._fields)


async def add_entries(tx: Transaction, entries: Iterable[HistoryEntry]) -> None:
    """Insert `entries`, without the ids of opted-out members.

    An entry that differs from a stored one of its incident only in time, causes and amount is merged into it if it is
    an `alert` or an automatic `delete`, so that a raid adds rows per account and not per message.
    """
    entries = list(entries)
    opted_out_ids = await members.filter_opted_out(
        tx, {member_id for entry in entries for member_id in (entry.moderator, entry.member)}
    )
    rows = [
        entry._replace(
            moderator="" if entry.moderator in opted_out_ids else entry.moderator,
            member="" if entry.member in opted_out_ids else entry.member,
        )
        for entry in entries
    ]
    # Only members with a row are checked for departure.
    await members.upsert_members(tx, {id_ for row in rows for id_ in (row.moderator, row.member) if id_})
    values = ", ".join(f"value->>{index}" for index in range(len(HistoryEntry._fields)))
    await tx.execute(
        f"""INSERT INTO moderation_history ({_COLUMNS}) SELECT {values} FROM json_each(?) WHERE true
        ON CONFLICT DO UPDATE SET amount = amount + excluded.amount, causes = (
            SELECT json_group_array(value) FROM (
                SELECT value FROM json_each(causes) UNION SELECT value FROM json_each(excluded.causes)
            )
        )""",
        to_json(rows),
    )


async def list_entries(
    tx: Transaction, channels: Iterable[str], *, member: str | None = None, limit: int = -1, offset: int = 0
) -> list[HistoryEntry]:
    """Return a page of the entries about `member`, or about anyone if it is None, newest first.

    Only entries that have no channel or one of `channels` are returned.
    """
    rows = await tx.select_rows(
        _COLUMNS.replace("causes", "json(causes)"),
        """FROM moderation_history
        WHERE (?1 IS NULL OR member = ?1) AND (channel = '' OR channel IN (SELECT value FROM json_each(?2)))
        ORDER BY id DESC LIMIT ?3 OFFSET ?4""",
        member,
        to_json(list(channels)),
        limit,
        offset,
    )
    entries = [HistoryEntry(*row) for row in rows]
    return [entry._replace(causes=tuple(entry.causes)) for entry in entries]


async def list_channels(tx: Transaction) -> list[str]:
    """Return the ids of the channels that have entries."""
    return [
        row[0]
        for row in await tx.select_rows("channel", "FROM moderation_history WHERE channel != '' GROUP BY channel")
    ]


_ANONYMISE = (
    "UPDATE moderation_history SET member = '' WHERE member IN erased",
    "UPDATE moderation_history SET moderator = '' WHERE moderator IN erased",
)
_NO_MESSAGE_DATA = NoOp("Its rows contain no message text, message id or thread id.")

ERASURE_RULES = (
    TableRules(
        table="moderation_history",
        edit=_NO_MESSAGE_DATA,
        deletion=_NO_MESSAGE_DATA,
        thread_removal=_NO_MESSAGE_DATA,
        opt_out=_ANONYMISE,
        departure=_ANONYMISE,
        retention=f"""DELETE FROM moderation_history
            WHERE created_at < max({RETENTION_CUTOFF_SQL}, {NOW_SQL} - {HISTORY_RETENTION_DAYS * DAY})""",
        channel_removal="DELETE FROM moderation_history WHERE channel IN erased",
        reset="DELETE FROM moderation_history",
        # Exclude other members' data: a member's export omits the moderator, and a moderator's omits the member.
        export=(
            ExportQuery(
                "moderation_action_on_you",
                "moderation_history WHERE member = ?1",
                "created_at action source incident channel causes amount",
            ),
            ExportQuery(
                "moderation_action_you_took",
                "moderation_history WHERE moderator = ?1",
                "created_at action source incident channel amount",
            ),
        ),
    ),
)
