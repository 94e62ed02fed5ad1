"""Bulk erasure requests. A request is committed before it is executed, so that it resumes after a crash."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from whosaid_bot.storage import messages, meta
from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.erasure_rules import build_sparse_rules
from whosaid_bot.storage.messages import StoredMessage

ErasureScope = Literal["author", "channel", "thread", "unjoined", "everything"]

# An imported file may give a thread id as the channel, and a row that was reassigned to a channel keeps its original
# channel id in `thread`.
_CHANNEL_OR_THREAD_CONDITION = "(channel = ?1 OR (thread = ?1 AND thread != ''))"
_CONDITION_BY_SCOPE: dict[ErasureScope, str] = {
    "author": "author = ?1",
    "channel": _CHANNEL_OR_THREAD_CONDITION,
    "thread": _CHANNEL_OR_THREAD_CONDITION,
    "unjoined": "author IN (SELECT id FROM members WHERE consent != 'in' OR (?1 != '' AND joined_at > ?1))",
    "everything": "?1 = ''",
}
UNFINISHED_ERASURE_SQL = (
    "SELECT EXISTS (SELECT 1 FROM erasures) OR EXISTS (SELECT 1 FROM meta WHERE key = 'is_scrub_pending' AND value)"
)


class ErasureRequest(NamedTuple):
    """A bulk erasure that has not finished."""

    id: int
    scope: ErasureScope
    subject: str
    """An author, channel or thread id. For scope "unjoined": the opt-in deadline as a timestamp, or empty for now."""
    last_seq: int
    """The request applies only to messages with `seq <= last_seq`, which were learned before it."""


async def insert_request(tx: Transaction, scope: ErasureScope, subject: str = "") -> bool:
    """Insert a request to erase the messages matching `scope` and `subject`. Returns False if none match."""
    if not await tx.fetch_value(f"SELECT 1 FROM messages WHERE {_CONDITION_BY_SCOPE[scope]} LIMIT 1", subject):
        return False
    await tx.execute("INSERT INTO erasures VALUES (NULL, ?, ?, ?)", scope, subject, await messages.get_last_seq(tx))
    return True


async def list_pending_requests(tx: Transaction) -> list[ErasureRequest]:
    """Return the unfinished requests, oldest first."""
    return [
        ErasureRequest(*row)
        for row in await tx.fetch_rows("SELECT id, scope, subject, last_seq FROM erasures ORDER BY id")
    ]


async def filter_pending_seqs(tx: Transaction, seqs: Collection[int]) -> set[int]:
    """Return the subset of `seqs` whose messages match a pending request."""
    pending_seqs: set[int] = set()
    for request in await list_pending_requests(tx):
        from_clause = f"""FROM messages WHERE {_CONDITION_BY_SCOPE[request.scope]} AND +seq <= ?2
            AND seq IN (SELECT value FROM json_each(?3))"""
        rows = await tx.select_rows("seq", from_clause, request.subject, request.last_seq, to_json(list(seqs)))
        pending_seqs.update(seq for (seq,) in rows)
    return pending_seqs


async def count_matching_messages(tx: Transaction, request: ErasureRequest, limit: int) -> int:
    """Return the number of messages that match `request`, capped at `limit`."""
    sql = (
        f"SELECT count(*) FROM (SELECT 1 FROM messages WHERE {_CONDITION_BY_SCOPE[request.scope]} AND +seq <= "
        "?2 LIMIT ?3)"
    )
    return int(await tx.fetch_value(sql, request.subject, request.last_seq, limit))


async def list_matching_messages(tx: Transaction, request: ErasureRequest, limit: int) -> list[StoredMessage]:
    """Return up to `limit` messages that match `request`."""
    condition = f"{_CONDITION_BY_SCOPE[request.scope]} AND +seq <= ?2 LIMIT ?3"
    return await messages.select_messages(tx, condition, request.subject, request.last_seq, limit)


async def delete_request(tx: Transaction, request: ErasureRequest) -> None:
    """Delete a completed `request`."""
    await tx.execute("DELETE FROM erasures WHERE id = ?", request.id)


async def set_scrub_pending(tx: Transaction, *, is_pending: bool) -> None:
    """Record whether the data of a completed request has yet to be purged from the models and the free pages."""
    await meta.set_value(tx, "is_scrub_pending", is_pending)


async def has_unfinished_erasure(tx: Transaction) -> bool:
    """Return whether a request or its scrub has not finished."""
    return bool(await tx.fetch_value(UNFINISHED_ERASURE_SQL))


ERASURE_RULES = (build_sparse_rules("erasures", "A request is deleted when it completes."),)
