"""Removes stored messages from the word counts, and journals the removals for the author model."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager

from whosaid_bot.runtime.author_snapshot import to_training_post
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import erasure_requests, journal, labels, messages, row_positions, vacuum_state
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.erasure_rules import ErasureCause
from whosaid_bot.storage.messages import NewMessage, StoredMessage
from whosaid_classifier.authors import traces

_MAX_FOREGROUND_ITEM_COUNT = 8


async def run_in_executor[Item, Result](
    guild_context: GuildContext, function: Callable[[Sequence[Item]], Result], items: Sequence[Item]
) -> Result:
    """Run `function(items)` off the event loop. Only small batches use the foreground thread, which serves guesses."""
    run = (
        guild_context.executors.run_foreground
        if len(items) <= _MAX_FOREGROUND_ITEM_COUNT
        else guild_context.executors.run_background
    )
    return await run(function, items)


@asynccontextmanager
async def begin_erasure(guild_context: GuildContext) -> AsyncIterator[Transaction]:
    """Yield a write transaction.

    If it erases data, truncate the write-ahead log and retrain the spam model after it.
    """
    async with guild_context.database.begin_write() as tx:
        initial_erasure_count = await vacuum_state.get_erasing_write_count(tx)
        yield tx
        has_erased = initial_erasure_count != await vacuum_state.get_erasing_write_count(tx)
    if has_erased:
        guild_context.spam_filter.schedule_retrain()
        # If another process's reader blocks the truncation, the next maintenance run retries it.
        await guild_context.database.truncate_wal()


async def erase_stored_messages(
    guild_context: GuildContext, tx: Transaction, stored_messages: Sequence[StoredMessage]
) -> None:
    """Permanently erase `stored_messages` and all data that quotes them."""
    if stored_messages:
        await _unlearn_messages(guild_context, tx, stored_messages)
        await guild_context.erase(
            tx, ErasureCause.UNLEARNING, [stored_message.message.id for stored_message in stored_messages]
        )


async def reinsert_messages(
    guild_context: GuildContext,
    tx: Transaction,
    old_messages: Sequence[StoredMessage],
    new_messages: Sequence[StoredMessage],
) -> None:
    """Replace `old_messages` with `new_messages`, which have the same text but contribute different counts."""
    if not old_messages:
        return
    # Skip messages that await erasure: a new sequence number would be outside the pending request's range.
    skipped_seqs = await erasure_requests.filter_pending_seqs(
        tx, [stored_message.seq for stored_message in old_messages]
    )
    replaced_messages = [stored_message for stored_message in old_messages if stored_message.seq not in skipped_seqs]
    # An undated row is ordered by its file position, or else by its old sequence number, so preserve that.
    positions = {
        stored_message.message.id: stored_message.seq
        for stored_message in replaced_messages
        if not stored_message.message.sent_at
    }
    positions.update(await row_positions.find_positions(tx, positions))
    await _unlearn_messages(guild_context, tx, replaced_messages)
    await messages.insert_messages(
        tx,
        [
            NewMessage(new_message.message, new_message.tokenization, new_message.learned_at)
            for new_message in new_messages
            if new_message.seq not in skipped_seqs
        ],
    )
    await row_positions.save_positions(tx, list(positions.items()))


async def sync_counts_with_labels(guild_context: GuildContext, tx: Transaction, ids: Collection[str]) -> None:
    """Exclude the messages `ids` from the counts, or include them again, according to their current spam labels."""
    is_spam_by_id = {label.target: label.is_spam for label in await labels.list_by_targets(tx, ids)}
    miscounted_messages = []
    for message_id, stored_message in (await messages.find_messages(tx, ids)).items():
        should_count = bool(stored_message.words) and not is_spam_by_id.get(message_id)
        if stored_message.is_counted != should_count:
            miscounted_messages.append(stored_message)
    await reinsert_messages(guild_context, tx, miscounted_messages, miscounted_messages)
    if newly_flagged_ids := [
        stored_message.message.id for stored_message in miscounted_messages if stored_message.is_counted
    ]:
        await guild_context.erase(tx, ErasureCause.UNLEARNING, newly_flagged_ids)


async def _unlearn_messages(
    guild_context: GuildContext, tx: Transaction, stored_messages: Sequence[StoredMessage]
) -> None:
    if counted_messages := [stored_message for stored_message in stored_messages if stored_message.is_counted]:
        await journal.append_removals(
            tx,
            counted_messages,
            await run_in_executor(
                guild_context, traces, [to_training_post(stored_message) for stored_message in counted_messages]
            ),
        )
    await messages.delete_messages(tx, [stored_message.seq for stored_message in stored_messages])
