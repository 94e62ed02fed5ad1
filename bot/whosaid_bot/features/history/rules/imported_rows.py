"""Detects missed edits and deletions of messages that are stored only as CSV rows, which have no message id.

A row's absence from the history does not prove a deletion: `whosaid import --channel` can assign any file to any
channel. So a row counts as deleted only if the rows next to it in its file are found in the channel.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from operator import itemgetter

from whosaid_bot.clock import MAX_SNOWFLAKE, MINUTE, get_min_snowflake
from whosaid_bot.core import deduplication, messages
from whosaid_bot.core.history_source import HistorySource, UnknownChannelError
from whosaid_bot.core.unseen_deletions import erase_rows
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import duplicate_queries
from whosaid_bot.storage.duplicate_queries import MAX_TIME_DIFFERENCE
from whosaid_bot.storage.messages import StoredMessage

_MAX_EDGE_GAP = 3
"""A longer run of missing rows with a found row on only one side may be another channel's file."""


async def reconcile_imported_rows(
    guild_context: GuildContext, history: HistorySource, channel: str, after: int, until: int
) -> None:
    """Erase the CSV rows of `channel` with `after < sent_at <= until` whose messages were deleted or edited since."""
    async with guild_context.database.begin_read() as tx:
        rows = await duplicate_queries.list_csv_rows(tx, channel, after, until)
    if not rows:
        return
    try:
        live_messages = await _fetch_messages_near(history, [row.message for row in rows])
    except UnknownChannelError:
        return  # The next catch-up erases the whole channel.
    deleted_rows, edited_messages = await guild_context.executors.run_background(_find_changes, rows, live_messages)
    if deleted_rows:
        await erase_rows(guild_context, deleted_rows)
    await messages.record_edits(guild_context, edited_messages)


async def _fetch_messages_near(history: HistorySource, rows: Sequence[Message]) -> list[Message]:
    """Return the messages that `rows` may duplicate in any time zone."""
    live_messages: list[Message] = []
    cursor = MAX_SNOWFLAKE
    for sent_at in sorted({row.sent_at for row in rows}, reverse=True):
        cursor = min(cursor, get_min_snowflake(sent_at + MAX_TIME_DIFFERENCE))
        while cursor > get_min_snowflake(sent_at - MAX_TIME_DIFFERENCE):
            if not (page := await history.fetch_page("", str(cursor))):
                return live_messages
            live_messages += [message for message in page if message.text]
            cursor = int(page[-1].id) - 1
    return live_messages


def _find_changes(
    rows: Sequence[StoredMessage], live_messages: Collection[Message]
) -> tuple[list[StoredMessage], list[Message]]:
    """Return the `rows` whose messages were deleted, and the `live_messages` edited after their row was imported."""
    matches = deduplication.match_duplicates((row.message for row in rows), live_messages)
    matched_rows = [(row, matches[row.message.id]) for row in rows if row.message.id in matches]
    offsets = {
        deduplication.get_zone_offset(row.message.sent_at, message.sent_at) or 0 for row, message in matched_rows
    }
    # An export may render a text differently, so an unmatched message of the same minute may be the row's.
    unmatched_minutes = {
        ((message.sent_at + offset) // MINUTE, author)
        for message in set(live_messages).difference(matches.values())
        for offset in offsets
        for author in (message.author, "")
    }
    deleted_rows = [
        row
        for row in _iter_enclosed_gaps(rows, matches)
        # A name may be mapped to the wrong member, so an aliased row is compared with every author.
        if (row.message.sent_at // MINUTE, "" if row.message.alias else row.message.author) not in unmatched_minutes
    ]
    return deleted_rows, [message for row, message in matched_rows if message.edited_at > row.learned_at]


def _iter_enclosed_gaps(rows: Sequence[StoredMessage], found_ids: Collection[str]) -> Iterator[StoredMessage]:
    """Yield the `rows` outside `found_ids` that are next to found rows of the same file."""
    # An export is in time order, so a step back in time starts another file.
    file_numbers = accumulate((a.message.sent_at > b.message.sent_at for a, b in pairwise(rows)), initial=0)
    for _, numbered_rows in groupby(zip(file_numbers, rows, strict=False), key=itemgetter(0)):
        file_rows = (row for _, row in numbered_rows)
        runs = [(is_found, list(run)) for is_found, run in groupby(file_rows, lambda row: row.message.id in found_ids)]
        for index, (is_found, run) in enumerate(runs):
            if not is_found and len(runs) > 1 and (0 < index < len(runs) - 1 or len(run) <= _MAX_EDGE_GAP):
                yield from run
