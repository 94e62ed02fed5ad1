"""Ingests, edits and deletes messages. All operations are idempotent and independent of event order."""

import asyncio
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from itertools import chain

from whosaid_bot.core import deduplication
from whosaid_bot.core.ingestion import (
    HISTORY,
    LIVE,
    IngestionMode,
    IngestionOutcome,
    IngestionPlan,
    find_stored_duplicates,
    plan_ingestion,
)
from whosaid_bot.core.tokenization import tokenize_texts
from whosaid_bot.core.unlearning import begin_erasure, erase_stored_messages, run_in_executor
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import duplicate_queries, incident_messages, labels, members, messages, tombstones
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.erasure_rules import Erasure, ErasureCause
from whosaid_bot.storage.messages import NewMessage, StoredMessage, Tokenization


async def enqueue_message(guild_context: GuildContext, message: Message) -> None:
    """Ingest a live `message`. Messages that arrive during one write are batched into the next."""
    async with guild_context.ingestion_queue.acquire_batch(message) as batch:
        if batch:
            await ingest_messages(guild_context, batch)
            guild_context.last_message_at = max(guild_context.last_message_at, batch[-1].sent_at)


async def ingest_messages(
    guild_context: GuildContext, incoming_messages: Sequence[Message], mode: IngestionMode = LIVE
) -> Counter[IngestionOutcome]:
    """Store and learn the acceptable `incoming_messages`, and return the count of each outcome."""
    plan = await _build_plan(guild_context, incoming_messages, mode)
    tokenized_texts = (
        await run_in_executor(guild_context, tokenize_texts, _get_accepted_texts(plan))
        if plan.accepted_messages
        else []
    )
    outcomes = await _commit_plan(guild_context, incoming_messages, plan, tokenized_texts)
    if guild_context.ingestion_queue.record_stored_count(len(plan.accepted_messages)):
        guild_context.author_sync.schedule_update()
    return outcomes


async def ingest_batches(
    guild_context: GuildContext, batches: Iterable[Sequence[Message]], mode: IngestionMode, tokenizer_executor: Executor
) -> Counter[IngestionOutcome]:
    """Pipelined `ingest_messages`: tokenize one batch while the previous is written and earlier ones are indexed."""
    outcomes: Counter[IngestionOutcome] = Counter()
    previous = None
    for incoming_messages in chain(batches, [()]):
        plan = await _build_plan(guild_context, incoming_messages, mode)
        tokenize_future = asyncio.get_running_loop().run_in_executor(
            tokenizer_executor, tokenize_texts, _get_accepted_texts(plan)
        )
        if previous:
            previous_messages, previous_plan, previous_future = previous
            outcomes += await _commit_plan(guild_context, previous_messages, previous_plan, await previous_future)
            guild_context.tasks.start(f"Indexing the import into {guild_context.name}", guild_context.author_sync.sync)
        previous = (incoming_messages, plan, tokenize_future)
    await tokenize_future
    return outcomes


async def reattribute_messages(
    guild_context: GuildContext,
    tx: Transaction,
    stored_messages: Sequence[StoredMessage],
    reattributed_messages: Sequence[Message],
) -> Counter[IngestionOutcome]:
    """Replace `stored_messages` with `reattributed_messages`, subject to the ingestion rules for their new authors."""
    await erase_stored_messages(guild_context, tx, stored_messages)
    return await _write_messages(
        guild_context,
        tx,
        reattributed_messages,
        {stored_message.message.text: stored_message.tokenization for stored_message in stored_messages},
        HISTORY,
    )


async def record_edits(guild_context: GuildContext, observed_messages: Sequence[Message]) -> None:
    """Erase all data from earlier versions of `observed_messages`, whether or not the new version is learned."""
    edited_messages = [
        message for message in observed_messages if message.edited_at and deduplication.has_discord_id(message)
    ]
    if not edited_messages:
        return
    async with guild_context.database.begin_read() as tx:
        latest_edit_times = await tombstones.get_latest_edit_times(tx, [message.id for message in edited_messages])
    edited_messages.sort(key=lambda message: message.edited_at)
    if new_edits := {
        message.id: message for message in edited_messages if message.edited_at > latest_edit_times.get(message.id, 0)
    }:
        async with begin_erasure(guild_context) as tx:
            await apply_edits(guild_context, tx, {message.id: message.edited_at for message in new_edits.values()})
            unlearned_messages = [
                new_edits[message_id] for message_id in new_edits.keys() - await messages.find_messages(tx, new_edits)
            ]
            await _erase_earlier_versions(
                guild_context, tx, await find_stored_duplicates(tx, unlearned_messages), new_edits
            )
            # Channels that are not opted in have no stored version to derive digests from, so tombstone by author and
            # time.
            outside_opted_in = [
                message for message in unlearned_messages if message.channel not in guild_context.config.channels
            ]
            messages_to_tombstone = await _exclude_opted_out_authors(tx, outside_opted_in)
            await tombstones.record_digests(
                tx,
                [
                    deduplication.compute_author_digest(message_to_tombstone)
                    for message_to_tombstone in messages_to_tombstone
                ],
            )


async def record_edit_if_referenced(guild_context: GuildContext, message: Message) -> None:
    """Call `record_edits` for an unmonitored `message` only if it is referenced. Otherwise just invalidate caches."""
    async with guild_context.database.begin_read() as tx:
        is_referenced = await _find_referenced_ids(guild_context, tx, [message.id]) or await find_stored_duplicates(
            tx, [message]
        )
    if is_referenced:
        await record_edits(guild_context, [message])
    else:
        guild_context.erase_from_memory(Erasure(ErasureCause.EDIT, {message.id}, guild_context.clock()))


async def apply_edits(guild_context: GuildContext, tx: Transaction, edit_times: Mapping[str, int]) -> None:
    """Record `edit_times` (by message id), and erase the versions older than them."""
    await tombstones.record_edits(tx, edit_times)
    stored_by_id = await messages.find_messages(tx, edit_times)
    outdated_messages = [
        stored_message
        for message_id, stored_message in stored_by_id.items()
        if stored_message.message.edited_at < edit_times[message_id]
    ]
    await _erase_with_duplicates(guild_context, tx, outdated_messages)
    await guild_context.erase(tx, ErasureCause.EDIT, edit_times)


async def erase_deleted_messages(
    guild_context: GuildContext,
    ids: Collection[str],
    *,
    always_tombstone: bool = True,
    cached_messages: Sequence[Message] = (),
) -> set[str]:
    """Erase the deleted messages `ids`, and return the ids whose text is neither stored nor in `cached_messages`.

    Unless `always_tombstone` is set, ids that the database never referenced get no tombstone.
    """
    async with begin_erasure(guild_context) as tx:
        stored_by_id = await messages.find_messages(tx, ids)
        unlearned_messages = await _exclude_opted_out_authors(
            tx, [message for message in cached_messages if message.id not in stored_by_id]
        )
        duplicate_rows = await find_stored_duplicates(tx, unlearned_messages)
        tombstone_ids = (
            ids if always_tombstone else {*duplicate_rows, *await _find_referenced_ids(guild_context, tx, ids)}
        )
        await tombstones.record_deletions(tx, "message", tombstone_ids)
        await _erase_with_duplicates(
            guild_context,
            tx,
            [*stored_by_id.values(), *duplicate_rows.values()],
            unlearned_messages if always_tombstone else (),
        )
        await guild_context.erase(tx, ErasureCause.DELETION, ids)
    return {*ids} - {*stored_by_id} - {message.id for message in cached_messages}


async def _find_referenced_ids(guild_context: GuildContext, tx: Transaction, ids: Collection[str]) -> set[str]:
    """Return the `ids` that are stored, labelled, part of an incident or in `checked_messages`."""
    return {
        *await messages.find_messages(tx, ids),
        *(label.target for label in await labels.list_by_targets(tx, ids)),
        *(incident_message.id for incident_message in await incident_messages.list_by_message_ids(tx, ids)),
        *(
            checked_message.id
            for _, checked_message in guild_context.checked_messages.items()
            if checked_message.id in ids
        ),
    }


async def _exclude_opted_out_authors(tx: Transaction, candidate_messages: Sequence[Message]) -> list[Message]:
    """Return `candidate_messages` without those of opted-out members, whose rows need no digest to be rejected."""
    opted_out_ids = await members.filter_opted_out(tx, {message.author for message in candidate_messages})
    return [message for message in candidate_messages if message.author not in opted_out_ids]


async def _build_plan(
    guild_context: GuildContext, incoming_messages: Sequence[Message], mode: IngestionMode
) -> IngestionPlan:
    async with guild_context.database.begin_read() as tx:
        return await plan_ingestion(tx, incoming_messages, mode, guild_context.get_confirmed_time())


def _get_accepted_texts(plan: IngestionPlan) -> list[str]:
    return [message.text for message in plan.accepted_messages.values()]


async def _commit_plan(
    guild_context: GuildContext,
    incoming_messages: Sequence[Message],
    plan: IngestionPlan,
    tokenized_texts: Sequence[Tokenization],
) -> Counter[IngestionOutcome]:
    """Write a planned and tokenized batch, and return the count of each outcome."""
    outcomes = plan.outcomes
    if plan.accepted_messages or plan.newest_names:
        async with (
            begin_erasure(guild_context) if plan.replaced_messages else guild_context.database.begin_write() as tx
        ):
            outcomes = await _write_messages(
                guild_context,
                tx,
                incoming_messages,
                dict(zip(_get_accepted_texts(plan), tokenized_texts, strict=True)),
                plan.mode,
            )
    await record_edits(guild_context, incoming_messages)
    return outcomes


async def _write_messages(
    guild_context: GuildContext,
    tx: Transaction,
    incoming_messages: Sequence[Message],
    tokenized_texts: dict[str, Tokenization],
    mode: IngestionMode,
) -> Counter[IngestionOutcome]:
    """Plan again under the write lock and insert, since an opt-out or deletion may have followed the first plan."""
    now = guild_context.clock()
    plan = await plan_ingestion(tx, incoming_messages, mode, guild_context.get_confirmed_time())
    if untokenized_texts := [text for text in _get_accepted_texts(plan) if text not in tokenized_texts]:
        tokenized_texts |= zip(
            untokenized_texts, await run_in_executor(guild_context, tokenize_texts, untokenized_texts), strict=True
        )
    await _erase_earlier_versions(guild_context, tx, plan.replaced_messages, plan.accepted_messages)
    await messages.insert_messages(
        tx, [NewMessage(message, tokenized_texts[message.text], now) for message in plan.accepted_messages.values()]
    )
    await members.upsert_members(tx, {message.author for message in plan.accepted_messages.values()})
    if mode.is_history:
        await members.record_names(tx, plan.newest_names)
    else:
        await members.mark_seen(tx, {message.author: message.sent_at for message in plan.accepted_messages.values()})
    return plan.outcomes


async def _erase_earlier_versions(
    guild_context: GuildContext,
    tx: Transaction,
    replaced_messages: Mapping[str, StoredMessage],
    successors: Mapping[str, Message],
) -> None:
    """Erase `replaced_messages`. Only text that an edit removed is tombstoned against future imports."""
    removed_by_edit: list[StoredMessage] = []
    superseded: list[StoredMessage] = []
    for message_id, stored_message in replaced_messages.items():
        successor = successors[message_id]
        is_removed_by_edit = (
            successor.edited_at > stored_message.message.edited_at and successor.text != stored_message.message.text
        )
        (removed_by_edit if is_removed_by_edit else superseded).append(stored_message)
    await erase_stored_messages(guild_context, tx, superseded)
    await _erase_with_duplicates(guild_context, tx, removed_by_edit)


async def _erase_with_duplicates(
    guild_context: GuildContext,
    tx: Transaction,
    stored_messages: Sequence[StoredMessage],
    unlearned_messages: Sequence[Message] = (),
) -> None:
    """Erase `stored_messages` and their undated duplicates, and record digests that block importing duplicates."""
    erased_messages = [*(stored_message.message for stored_message in stored_messages), *unlearned_messages]
    if not erased_messages:
        return
    await tombstones.record_digests(
        tx, [digest for message in erased_messages for digest in deduplication.compute_digests(message)]
    )
    similar_rows = await duplicate_queries.find_undated_rows_by_text(tx, erased_messages)
    erased_row_ids = await deduplication.find_erased_row_ids(tx, [row.message for row in similar_rows])
    undated_duplicates = [row for row in similar_rows if row.message.id in erased_row_ids]
    await erase_stored_messages(
        guild_context,
        tx,
        list(
            {stored_message.seq: stored_message for stored_message in (*stored_messages, *undated_duplicates)}.values()
        ),
    )
