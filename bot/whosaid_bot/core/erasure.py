"""Erases a member, channel, thread, expired data or everything from the tables, the models and the database file."""

from collections.abc import Awaitable, Callable, Collection
from copy import replace
from functools import partial

from whosaid_bot.clock import DAY, HOUR
from whosaid_bot.core.tokenization import schedule_retokenize
from whosaid_bot.core.unlearning import erase_stored_messages
from whosaid_bot.core.unseen_deletions import erase_tombstoned_rows
from whosaid_bot.errors import StorageError, log
from whosaid_bot.message import is_snowflake
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import (
    config,
    erasure_requests,
    journal,
    members,
    message_queries,
    messages,
    tombstones,
    vacuum_state,
)
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.erasure_requests import ErasureRequest
from whosaid_bot.storage.erasure_rules import ErasureCause
from whosaid_bot.storage.messages import StoredMessage

GRACE_DAYS = 7
"""Days that data is kept after a member leaves or the bot is removed from the guild."""
LARGE_DATABASE_BYTES = 100 * 10**6
"""VACUUM blocks writes, so a database above this size is vacuumed at most once a day."""

_BATCH_SIZE = 250
_MIN_BULK_MESSAGE_COUNT = 4000
_MIN_BULK_FRACTION = 0.1
"""Above both thresholds, rebuilding the author model is faster than replaying the removals."""
_MIN_REFIT_FRACTION = 0.01


async def request_opt_out(guild_context: GuildContext, tx: Transaction, member_id: str) -> None:
    """Opt `member_id` out of guesses immediately, and queue their messages for `execute_pending_erasures`."""
    await members.record_opt_out(tx, member_id)
    await erasure_requests.insert_request(tx, "author", member_id)
    await guild_context.erase(tx, ErasureCause.OPT_OUT, [member_id])


async def request_departure(guild_context: GuildContext, tx: Transaction, author: str, until: int) -> None:
    """Erase the identity of `author`, tombstone their messages up to `until`, and queue those for erasure."""
    await tombstones.record_erased_author(tx, author, until)
    await erasure_requests.insert_request(tx, "author", author)
    await guild_context.erase(tx, ErasureCause.DEPARTURE, [author])


async def erase_author(guild_context: GuildContext, author: str) -> None:
    """Erase `author` at the operator's request and block future ingestion.

    A member can opt in again. An imported name is blocked permanently, without being stored.
    """
    async with guild_context.database.begin_write() as tx:
        if is_snowflake(author):
            await request_opt_out(guild_context, tx, author)
        else:
            await request_departure(guild_context, tx, author, tombstones.MAX_TIMESTAMP)
    await execute_pending_erasures(guild_context)
    # Refit now: the CLI exits after this call, which would cancel a background refit.
    await guild_context.author_sync.flush(refit=True)


async def remove_channel(guild_context: GuildContext, channel: str, *, is_deleted: bool) -> None:
    """Erase one channel: see `remove_channels`."""
    await remove_channels(guild_context, [channel], is_deleted=is_deleted)


async def remove_channels(
    guild_context: GuildContext, channels: Collection[str], *, is_deleted: bool = False, timestamp: int = 0
) -> None:
    """Erase `channels`. Their spam labels are kept if `is_deleted` (on Discord), and erased on an admin's removal."""
    cause = ErasureCause.CHANNEL_DELETION if is_deleted else ErasureCause.CHANNEL_REMOVAL
    async with guild_context.begin_config_write() as tx:
        guild_config = await config.load_config(tx)
        watch_overrides = {
            channel_id: is_watched
            for channel_id, is_watched in guild_config.watch.items()
            if channel_id not in channels
        }
        await config.save_settings(tx, replace(guild_config, watch=watch_overrides))
        nonempty_channels = [
            channel for channel in channels if await erasure_requests.insert_request(tx, "channel", channel)
        ]
        if is_deleted:
            await tombstones.record_deletions(tx, "channel", nonempty_channels)
        for channel in channels:
            await tombstones.log_erasure(tx, cause, channel, timestamp or guild_context.clock())
        await guild_context.erase(tx, cause, channels)
    guild_context.synced_channel_ids.difference_update(channels)
    # Skip the scrub for a deleted channel without messages: temporary channels are deleted frequently.
    await execute_pending_erasures(guild_context, scrub=bool(nonempty_channels) or not is_deleted)


async def remove_thread(guild_context: GuildContext, thread: str) -> None:
    """Erase a deleted thread. As for deleted messages, scrubbing is left to the next maintenance run."""
    async with guild_context.database.begin_write() as tx:
        await tombstones.record_deletions(tx, "thread", [thread])
        await erasure_requests.insert_request(tx, "thread", thread)
        await guild_context.erase(tx, ErasureCause.THREAD_REMOVAL, [thread])
    await execute_pending_erasures(guild_context, scrub=False)


async def reset_guild(guild_context: GuildContext, timestamp: int) -> None:
    """Erase everything that was learned. Settings, channels and members' choices stay."""
    async with guild_context.begin_config_write() as tx:
        await erasure_requests.insert_request(tx, "everything")
        await tombstones.log_erasure(tx, ErasureCause.RESET, "", timestamp)
        await guild_context.erase(tx, ErasureCause.RESET)
        await config.reset_opt_in_times(tx, timestamp)
    await execute_pending_erasures(guild_context)


async def apply_retention(guild_context: GuildContext, retention_cutoff: int) -> None:
    """Apply every table's retention period, and erase messages sent before `retention_cutoff` unless it is 0."""
    async with guild_context.database.begin_write() as tx:
        await guild_context.save_confirmed_time(tx)
        await guild_context.erase(tx, ErasureCause.RETENTION, retention_cutoff=retention_cutoff)
        if not retention_cutoff:
            return
        await tombstones.log_superseding_erasure(tx, ErasureCause.RETENTION, retention_cutoff)
        channels = await message_queries.list_channels_with_messages(tx)
    erased_count = 0
    for channel in channels:
        erased_count += await _remove_in_batches(
            guild_context,
            partial(message_queries.list_expired_messages, channel=channel, cutoff=retention_cutoff, limit=_BATCH_SIZE),
        )
    if erased_count:
        log.info("Erased %d expired messages in store %s.", erased_count, guild_context.name)


async def run_maintenance(guild_context: GuildContext) -> None:
    """Run hourly maintenance: apply retention, resume interrupted erasures and scrub deleted data."""
    await apply_retention(guild_context, guild_context.config.get_retention_cutoff(guild_context.get_confirmed_time()))
    async with guild_context.database.begin_read() as tx:
        has_unapplied_digests = await tombstones.has_unapplied_digests(tx)
    if has_unapplied_digests:
        await erase_tombstoned_rows(guild_context)
    await execute_pending_erasures(guild_context)
    await guild_context.author_sync.flush()
    await _truncate_wal(guild_context)
    schedule_retokenize(guild_context)


async def execute_pending_erasures(guild_context: GuildContext, *, scrub: bool = True) -> None:
    """Execute the pending erasure requests. With `scrub`, also purge the models and the database's free pages.

    Calls are serialized, and each executes every request queued by then.
    """
    try:
        async with guild_context.erasure_lock:
            async with guild_context.database.begin_read() as tx:
                pending_requests = await erasure_requests.list_pending_requests(tx)
            erased_fractions = [
                await _execute_request(guild_context, request, scrub=scrub) for request in pending_requests
            ]
            if scrub:
                await _scrub_erased_data(guild_context)
            else:
                guild_context.spam_filter.schedule_retrain()
            await _truncate_wal(guild_context)
    except StorageError as error:
        advice = "The erasure is unfinished: the next command on this store, or the bot, continues it."
        raise StorageError(error.error_type, f"{error} {advice}") from error
    # The weights contain no text or member id, so the refit can run in the background.
    if scrub and sum(erased_fractions) >= _MIN_REFIT_FRACTION:
        guild_context.tasks.start(
            f"Refitting {guild_context.name} after an erasure", partial(guild_context.author_sync.flush, refit=True)
        )


async def _remove_in_batches(
    guild_context: GuildContext, fetch_batch: Callable[[Transaction], Awaitable[list[StoredMessage]]]
) -> int:
    """Erase the result of `fetch_batch` until it is empty, and return the number of erased messages.

    One transaction per batch lets other writes interleave.
    """
    erased_count = 0
    while True:
        async with guild_context.database.begin_write() as tx:
            if not (batch := await fetch_batch(tx)):
                return erased_count
            await erase_stored_messages(guild_context, tx, batch)
        erased_count += len(batch)


async def _execute_request(guild_context: GuildContext, request: ErasureRequest, *, scrub: bool) -> float:
    """Erase the messages that `request` covers, and return their approximate fraction of the database."""
    bulk_threshold = max(_MIN_BULK_MESSAGE_COUNT, int(_MIN_BULK_FRACTION * request.last_seq))
    async with guild_context.database.begin_read() as tx:
        message_count = await erasure_requests.count_matching_messages(tx, request, bulk_threshold)
    if message_count < bulk_threshold:
        await _remove_in_batches(
            guild_context, partial(erasure_requests.list_matching_messages, request=request, limit=_BATCH_SIZE)
        )
    else:
        await _remove_in_bulk(guild_context, request)
    async with guild_context.database.begin_write() as tx:
        await erasure_requests.delete_request(tx, request)
        if scrub:
            await erasure_requests.set_scrub_pending(tx, is_pending=True)
    # An imported author's key is their name, which must not be logged.
    subject = request.subject if is_snowflake(request.subject) else "-"
    log.info("Finished an erasure in store %s: scope %s, id %s.", guild_context.name, request.scope, subject)
    return 1 if request.scope == "everything" else message_count / max(1, request.last_seq)


async def _remove_in_bulk(guild_context: GuildContext, request: ErasureRequest) -> None:
    # Holding the lock keeps the author model from being rebuilt after each batch. Guesses do not need it.
    async with guild_context.author_sync.lock:
        while True:
            async with guild_context.database.begin_write() as tx:
                if not (batch := await erasure_requests.list_matching_messages(tx, request, 4 * _BATCH_SIZE)):
                    return
                await messages.delete_messages(tx, [stored_message.seq for stored_message in batch])
                await guild_context.erase(
                    tx, ErasureCause.UNLEARNING, [stored_message.message.id for stored_message in batch]
                )
                await journal.invalidate_models(tx)


async def _scrub_erased_data(guild_context: GuildContext) -> None:
    """Purge erased data from the models, the saved index and the database's free pages."""
    async with guild_context.database.begin_read() as tx:
        state = await vacuum_state.load_vacuum_state(tx)
        is_unfinished = await erasure_requests.has_unfinished_erasure(tx)
    if not state.erasing_write_count and not is_unfinished:
        return
    await guild_context.author_sync.flush()
    await guild_context.spam_filter.purge_erased_data()
    was_vacuumed_today = 0 <= guild_context.clock() - state.vacuumed_at < DAY - HOUR
    if state.database_bytes > LARGE_DATABASE_BYTES and was_vacuumed_today:
        async with guild_context.database.begin_write() as tx:
            await erasure_requests.set_scrub_pending(tx, is_pending=False)
        return
    try:
        await guild_context.database.vacuum()
    except StorageError as error:
        log.warning("The database was not rebuilt (VACUUM); the next maintenance run retries: %s", error)
        return
    async with guild_context.database.begin_write() as tx:
        await vacuum_state.mark_vacuumed(tx, state, guild_context.clock())
        await erasure_requests.set_scrub_pending(tx, is_pending=False)


async def _truncate_wal(guild_context: GuildContext) -> None:
    if not await guild_context.database.truncate_wal():
        raise StorageError(
            "locked", f"Another program is reading {guild_context.database.path}; its log is emptied later."
        )
