"""Detects missed edits and deletions by reconciling the database with Discord's history.

A message counts as deleted only if Discord returns Unknown Message, or if it is absent from a history page that extends
past its id. An empty or short page proves nothing, since Discord also returns one for a missing permission.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Sequence

from whosaid_bot.core import erasure, messages
from whosaid_bot.core.history_source import HistorySource, UnknownChannelError
from whosaid_bot.features.history.rules.imported_rows import reconcile_imported_rows
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import messages as stored_messages
from whosaid_bot.storage import reconciliations
from whosaid_bot.storage.reconciliations import MAX_TIMESTAMP, Reconciliation, StoredVersion

BATCH_SIZE = 2000
"""Number of messages reconciled between two saves of progress."""


async def request_reconciliation(guild_context: GuildContext, channel: str) -> None:
    """Queue a reconciliation of `channel`, in which events may have been missed."""
    async with guild_context.database.begin_write() as tx:
        await reconciliations.request_reconciliation(tx, channel)


async def get_next_reconciliation(
    guild_context: GuildContext, excluded_channels: Collection[str] = ()
) -> Reconciliation | None:
    """Return the longest-waiting unfinished reconciliation outside `excluded_channels`, or None."""
    async with guild_context.database.begin_read() as tx:
        return await reconciliations.find_next_reconciliation(tx, excluded_channels)


async def reconcile_next_batch(
    guild_context: GuildContext, history: HistorySource, reconciliation: Reconciliation
) -> None:
    """Reconcile the channel's next batch, then save the position, so that a crash only repeats the batch."""
    async with guild_context.database.begin_read() as tx:
        batch_end = await reconciliations.get_batch_end_time(
            tx, reconciliation.channel, reconciliation.position, BATCH_SIZE
        )
        if not reconciliation.wraps:
            batch_end = min(batch_end, reconciliation.stop_at)
        versions = await reconciliations.list_stored_versions(
            tx, reconciliation.channel, reconciliation.position, batch_end
        )
    await reconcile_messages(guild_context, history, reconciliation.channel, versions)
    if guild_context.config.is_monitored(reconciliation.channel):
        await reconcile_imported_rows(
            guild_context, history, reconciliation.channel, reconciliation.position, batch_end
        )
    if batch_end == MAX_TIMESTAMP:
        updated_reconciliation = reconciliation._replace(position=0, wraps=False)
    else:
        updated_reconciliation = reconciliation._replace(position=batch_end)
    async with guild_context.database.begin_write() as tx:
        await reconciliations.save_progress(tx, updated_reconciliation, guild_context.clock())


async def reconcile_messages(
    guild_context: GuildContext, history: HistorySource, channel: str, versions: Iterable[StoredVersion]
) -> None:
    """Erase the `versions` that were deleted on Discord and replace those edited. New messages are not learned."""
    versions_by_thread: defaultdict[str, deque[StoredVersion]] = defaultdict(deque)
    for version in sorted(versions, key=lambda version: int(version.id), reverse=True):
        versions_by_thread[version.thread].append(version)
    for thread, pending_versions in versions_by_thread.items():
        try:
            # In an unmonitored channel the bot may fetch only the individual messages that were submitted to it.
            if guild_context.config.is_monitored(channel):
                await _reconcile_by_page(guild_context, history, thread, pending_versions)
            for version in pending_versions:
                live_message = await history.fetch_message(thread, version.id)
                await _apply_differences(guild_context, [version], [live_message] if live_message else [])
        except UnknownChannelError:
            if not thread:
                await erasure.remove_channel(guild_context, channel, is_deleted=True)
                return
            await erasure.remove_thread(guild_context, thread)


async def _reconcile_by_page(
    guild_context: GuildContext, history: HistorySource, thread: str, pending_versions: deque[StoredVersion]
) -> None:
    """Reconcile and pop the `pending_versions` that history pages cover. Each page starts at a stored message."""
    while len(pending_versions) > 1 and (page := await history.fetch_page(thread, pending_versions[0].id)):
        page_versions = []
        while pending_versions and int(pending_versions[0].id) >= int(page[-1].id):
            page_versions.append(pending_versions.popleft())
        await _apply_differences(guild_context, page_versions, page)


async def _apply_differences(
    guild_context: GuildContext, versions: Sequence[StoredVersion], live_messages: Sequence[Message]
) -> None:
    """Erase the `versions` that are missing from `live_messages`, and replace those with a later edit."""
    live_messages_by_id = {message.id: message for message in live_messages}
    if deleted_ids := [version.id for version in versions if version.id not in live_messages_by_id]:
        await messages.erase_deleted_messages(guild_context, deleted_ids)
    version_pairs = [
        (version, live_messages_by_id[version.id]) for version in versions if version.id in live_messages_by_id
    ]
    if edited_messages := [message for version, message in version_pairs if message.edited_at > version.edited_at]:
        await _replace_edited_messages(guild_context, edited_messages)


async def _replace_edited_messages(guild_context: GuildContext, edited_messages: Sequence[Message]) -> None:
    """Relearn the `edited_messages` that were learned.

    One that was only labelled loses its label and stays unlearned.
    """
    async with guild_context.database.begin_read() as tx:
        learned_by_id = await stored_messages.find_messages(tx, [message.id for message in edited_messages])
    await messages.record_edits(
        guild_context, [message for message in edited_messages if message.id not in learned_by_id]
    )
    await messages.ingest_messages(
        guild_context, [message for message in edited_messages if message.id in learned_by_id]
    )
