"""The notices that tell members of an automatic deletion, until the bot has deleted them again."""

from typing import NamedTuple

from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.erasure_rules import build_sparse_rules


class DeletionNotice(NamedTuple):
    """A notice that the bot sent. `channel` is the id of the channel or thread that contains `message`."""

    message: str
    channel: str
    incident: int
    sent_at: int


async def reserve_notice(tx: Transaction, incident_id: int) -> bool:
    """Record that the incident gets its one notice. Returns False if it has had it, or has been erased."""
    sql = "UPDATE incidents SET has_deletion_notice = 1 WHERE id = ? AND NOT has_deletion_notice RETURNING id"
    return bool(await tx.fetch_value(sql, incident_id))


async def insert_notice(tx: Transaction, notice: DeletionNotice) -> None:
    await tx.execute("INSERT INTO deletion_notices VALUES (?, ?, ?, ?)", *notice)


async def list_notices(tx: Transaction) -> list[DeletionNotice]:
    rows = await tx.select_rows(", ".join(DeletionNotice._fields), "FROM deletion_notices")
    return [DeletionNotice(*row) for row in rows]


async def delete_notice(tx: Transaction, notice: DeletionNotice) -> None:
    await tx.execute("DELETE FROM deletion_notices WHERE message = ?", notice.message)


ERASURE_RULES = (
    build_sparse_rules("deletion_notices", "It contains only the ids of the bot's notices, until those are deleted."),
)
