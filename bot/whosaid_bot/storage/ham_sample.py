"""Queries for the sample of ordinary chat that the spam model uses as negative examples."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from whosaid_bot.storage.database import Transaction, to_json

_NOT_IN_INCIDENT = """NOT EXISTS (
    SELECT 1 FROM incident_posts JOIN incidents ON incidents.id = incident
    WHERE message = {table}.id AND status != 'dismissed'
)"""


class SampledMessage(NamedTuple):
    """The columns of a learned message that the sample needs."""

    id: str
    author: str
    channel: str
    text: str


class LinkMessage(NamedTuple):
    """A learned message whose text contains `domain`."""

    domain: str
    author: str
    channel: str
    sent_at: int
    text: str


async def _select_messages(tx: Transaction, condition: str, *parameters: object) -> list[SampledMessage]:
    rows = await tx.select_rows(
        "id, author, channel, text", f"FROM messages WHERE {condition} ORDER BY seq", *parameters
    )
    return [SampledMessage(*row) for row in rows]


async def get_seq_range(tx: Transaction) -> tuple[int, int]:
    """Return the first and the last sequence number of the learned messages, or zeros."""
    [(first_seq, last_seq)] = await tx.fetch_rows(
        "SELECT (SELECT min(seq) FROM messages), (SELECT max(seq) FROM messages)"
    )
    return first_seq or 0, last_seq or 0


async def list_unlabelled_messages(
    tx: Transaction, seqs: Sequence[int], *, sent_before: int, max_length: int
) -> list[SampledMessage]:
    """Return the counted, unlabelled messages among `seqs` whose authors have no effective spam label.

    Messages sent after `sent_before`, longer than `max_length` or in an undismissed incident are omitted.
    """
    condition = f"""seq IN (SELECT value FROM json_each(?)) AND sent_at <= ? AND length(text) <= ? AND counted
        AND id NOT IN (SELECT target FROM labels) AND author NOT IN (SELECT author FROM rulings WHERE spam)
        AND {_NOT_IN_INCIDENT.format(table="messages")}"""
    return await _select_messages(tx, condition, to_json(seqs), sent_before, max_length)


async def list_link_messages(
    tx: Transaction,
    domains: Collection[str],
    *,
    sent_before: int,
    searched_count: int,
    min_author_message_count: int,
    limit: int,
) -> list[LinkMessage]:
    """Return, among the newest `searched_count` messages, the oldest for each of `domains`, author and channel.

    Messages in an undismissed incident are omitted, as are authors with a spam label or too few messages.
    """
    rows = await tx.fetch_rows(
        f"""WITH linking AS MATERIALIZED (
            SELECT id, author, channel, sent_at, text FROM messages
            WHERE seq > (SELECT max(seq) FROM messages) - ?2 AND instr(text, '://') AND sent_at <= ?3 AND counted
        )
        SELECT domain.value, author, channel, min(sent_at), text FROM linking CROSS JOIN json_each(?1) domain
        WHERE instr(text, domain.value) AND author NOT IN (SELECT author FROM rulings WHERE spam)
        AND {_NOT_IN_INCIDENT.format(table="linking")}
        GROUP BY domain.value, author, channel
        HAVING EXISTS (SELECT 1 FROM messages WHERE author = linking.author AND counted LIMIT 1 OFFSET ?4 - 1)
        LIMIT ?5""",
        to_json(list(domains)),
        searched_count,
        sent_before,
        min_author_message_count,
        limit,
    )
    return [LinkMessage(*row) for row in rows]


async def list_by_ids(tx: Transaction, ids_json: str) -> list[SampledMessage]:
    """Return the stored messages whose ids are in the JSON array `ids_json`, ordered by `seq`."""
    return await _select_messages(tx, "id IN (SELECT value FROM json_each(?))", ids_json)
