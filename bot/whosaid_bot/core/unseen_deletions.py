"""Erases imported rows that duplicate a deleted message of which only the channel and timestamp are known."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence

from whosaid_bot.core import deduplication
from whosaid_bot.core.unlearning import begin_erasure, erase_stored_messages
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import duplicate_queries, messages, tombstones
from whosaid_bot.storage.messages import StoredMessage

_BATCH_SIZE = 500

FetchNeighbours = Callable[[Message], Awaitable[Sequence[Message]]]
"""Returns the existing messages around a deleted message."""


async def erase_matching_rows(
    guild_context: GuildContext,
    deleted_messages: Sequence[Message],
    fetch_neighbours: FetchNeighbours,
    *,
    record_tombstones: bool,
) -> None:
    """Erase the rows that match `deleted_messages`, which have no author or text.

    With `record_tombstones`, also reject matching rows in later imports.
    """
    async with guild_context.database.begin_write() as tx:
        if record_tombstones:
            await tombstones.record_digests(
                tx,
                [
                    digest
                    for deleted_message in deleted_messages
                    for digest in deduplication.compute_channel_digests(deleted_message)
                ],
            )
        if not await duplicate_queries.has_imported_rows(tx):
            return
    for deleted_message in deleted_messages:
        await erase_rows(guild_context, await _find_matching_rows(guild_context, deleted_message, fetch_neighbours))


async def erase_rows(guild_context: GuildContext, rows: Sequence[StoredMessage]) -> None:
    """Erase the imported `rows` of deleted messages, and reject them in later imports."""
    async with begin_erasure(guild_context) as tx:
        remaining_seqs = await messages.filter_stored_seqs(tx, [row.seq for row in rows])
        await tombstones.record_digests(
            tx, [digest for row in rows for digest in deduplication.compute_digests(row.message)]
        )
        await erase_stored_messages(guild_context, tx, [row for row in rows if row.seq in remaining_seqs])


async def erase_tombstoned_rows(guild_context: GuildContext) -> None:
    """Erase stored rows that match a tombstone digest. Such rows exist after a restore or an upgrade from format 1."""
    checked_seq = 0
    while True:
        async with guild_context.database.begin_write() as tx:
            if not (rows := await duplicate_queries.list_rows_after(tx, checked_seq, _BATCH_SIZE)):
                await tombstones.mark_digests_applied(tx)
                return
            erased_row_ids = await deduplication.find_erased_row_ids(tx, [row.message for row in rows])
            await erase_stored_messages(guild_context, tx, [row for row in rows if row.message.id in erased_row_ids])
        checked_seq = rows[-1].seq


async def _find_matching_rows(
    guild_context: GuildContext, deleted_message: Message, fetch_neighbours: FetchNeighbours
) -> list[StoredMessage]:
    """Return the rows with the timestamp of `deleted_message` that do not duplicate an existing message."""
    async with guild_context.database.begin_read() as tx:
        candidates = [
            row
            for row in await duplicate_queries.find_rows_by_time(tx, [deleted_message])
            if _matches_channel_and_time(row.message, deleted_message)
        ]
    if not candidates:
        return []
    neighbours = await fetch_neighbours(deleted_message)
    async with guild_context.database.begin_read() as tx:
        nearby_rows = {row.message.id: row.message for row in await duplicate_queries.find_rows_by_time(tx, neighbours)}
    live_duplicates = deduplication.match_duplicates(nearby_rows.values(), neighbours)
    # Infer the file's time zone offset from the rows that duplicate the neighbours.
    offset_counts = Counter(
        deduplication.get_zone_offset(nearby_rows[row_id].sent_at, neighbour.sent_at)
        for row_id, neighbour in live_duplicates.items()
    )
    file_offset = offset_counts.most_common(1)[0][0] if offset_counts else 0
    if not offset_counts:
        # Without a matched neighbour, a minute-precision row could be any other message sent in that minute.
        candidates = [row for row in candidates if deduplication.has_seconds(row.message.sent_at)]
    return [
        row
        for row in candidates
        if row.message.id not in live_duplicates
        and deduplication.get_zone_offset(row.message.sent_at, deleted_message.sent_at) == file_offset
    ]


def _matches_channel_and_time(row: Message, deleted_message: Message) -> bool:
    """Return whether `row` matches the channel and time of `deleted_message`: to the millisecond if it has no
    channel.
    """
    if not row.channel:
        return row.sent_at == deleted_message.sent_at
    return (
        deduplication.may_share_channel(row, deleted_message)
        and deduplication.get_zone_offset(row.sent_at, deleted_message.sent_at) is not None
    )
