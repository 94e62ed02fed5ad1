"""Adds and removes spam labels. When moderators disagree, the newest label on a message is the effective one."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence
from copy import replace
from typing import NamedTuple

from whosaid_bot.core.ingestion import find_ids_erased_with_author
from whosaid_bot.core.unlearning import begin_erasure, sync_counts_with_labels
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import cleared_texts, labels, members, messages, moderation_history, tombstones, vacuum_state
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.labels import REACTION_SOURCES, Label, LabelSource
from whosaid_bot.storage.moderation_history import HistoryEntry, HistorySource
from whosaid_classifier.spam import Example

LABEL_REMOVAL = "label_removal"
"""The tombstone cause for a removed label. The entry holds the label's id and creation time."""

_MAX_IMMEDIATE_EXAMPLE_COUNT = 20
_REMOVED_PREFIX = "removed:"
"""Target prefix for a not-spam label on a message that the bot deleted, so that the deletion does not erase the label.
"""


class MessageToLabel(NamedTuple):
    """A message to label, and whether the bot deleted it."""

    message: Message
    removed_by_bot: bool = False


def make_text_target(text: str) -> str:
    """Return the label target for `text` that belongs to no message: a prefixed SHA-256 digest."""
    return "text:" + hashlib.sha256(text.encode()).hexdigest()[:32]


async def label_message(
    guild_context: GuildContext,
    message: Message,
    *,
    spam: bool,
    moderator: str,
    via: LabelSource,
    removed_by_bot: bool = False,
) -> Label | None:
    """Label `message` as `label_messages` does. Returns the label if it was newly stored, else None."""
    item = MessageToLabel(message, removed_by_bot)
    return next(iter(await label_messages(guild_context, [item], spam=spam, moderator=moderator, via=via)), None)


async def label_messages(
    guild_context: GuildContext,
    items: Sequence[MessageToLabel],
    *,
    spam: bool,
    moderator: str,
    via: LabelSource,
    incident_id: int = 0,
) -> list[Label]:
    """Label `items` in one transaction, and return the newly stored labels.

    A not-spam label is not stored if the message's text must not be retained. It still removes the message's spam
    labels, and the filter clears the text by its digest.
    """
    if spam:
        items = await _drop_ordinary_captions(guild_context, items)
    now = guild_context.clock()
    message_ids = [item.message.id for item in items]
    async with guild_context.database.begin_write() as tx:
        opted_out = await members.filter_opted_out(tx, {item.message.author for item in items})
        unstorable_ids = set() if spam else await _find_unstorable_ids(tx, items)
        new_labels = [_build_label(item, spam, moderator, via, opted_out, now) for item in items]
        storable_labels = [
            label for item, label in zip(items, new_labels, strict=True) if item.message.id not in unstorable_ids
        ]

        # No not-spam label is stored under these message ids to override their spam labels, so those are deleted.
        unflagged_ids = set(message_ids) - {label.target for label in storable_labels}
        existing_labels = await labels.list_by_targets(
            tx, [*message_ids, *(_REMOVED_PREFIX + message_id for message_id in message_ids)]
        )
        removed_labels = [
            old_label
            for old_label in existing_labels
            if old_label.target in unflagged_ids or _is_replaced(old_label, moderator, via)
        ]
        await labels.delete_labels(tx, removed_labels)
        await _log_removal(tx, [old_label for old_label in removed_labels if old_label.is_spam != spam])
        await labels.mark_undone(
            tx, [label for label in (*removed_labels, *new_labels) if label.target in unflagged_ids], now
        )

        added_labels = await labels.insert_labels(tx, storable_labels)
        added_targets = {label.target for label in added_labels}
        await moderation_history.add_entries(
            tx,
            (
                _build_history_entry(label)._replace(incident=incident_id)
                for item, label in zip(items, new_labels, strict=True)
                if label.target in added_targets or item.message.id in unstorable_ids
            ),
        )
        await cleared_texts.delete_digests(tx, [item.message.text for item in items])
        await cleared_texts.insert_digests(
            tx, [item.message for item in items if item.message.id in unstorable_ids], now
        )
        await members.upsert_members(
            tx, dict.fromkeys({moderator, *(label.author for label in storable_labels)} - {""}, "")
        )
        effective_labels = await _recount_and_get_effective_labels(
            guild_context, tx, {*message_ids, *(label.target for label in storable_labels)}
        )
    if added_labels or removed_labels:
        await _apply_to_model(guild_context, removed_labels, effective_labels)
    return added_labels


async def remove_reaction_labels(guild_context: GuildContext, target: str, predicate: Callable[[Label], bool]) -> None:
    """Remove the reaction labels on `target` that satisfy `predicate`, after their reactions were removed."""
    reaction_labels, _ = await get_reaction_labels(guild_context, target)
    await remove_labels(guild_context, [label for label in reaction_labels if predicate(label)], is_manual=False)


async def get_reaction_labels(guild_context: GuildContext, target: str) -> tuple[list[Label], set[str]]:
    """Return the reaction labels on `target`, and the ids of moderators whose reaction label was manually undone."""
    async with guild_context.database.begin_read() as tx:
        stored_labels = await labels.list_by_targets(tx, [target])
        return [label for label in stored_labels if label.via in REACTION_SOURCES], await labels.get_undone_moderators(
            tx, target
        )


async def find_label(guild_context: GuildContext, label_id: int) -> Label | None:
    """Return the label with `label_id`, or None if it has been removed."""
    async with guild_context.database.begin_read(urgent=True) as tx:
        return await labels.find_label(tx, label_id)


async def list_newest_labels(
    guild_context: GuildContext, moderator: str | None, *, limit: int = -1, offset: int = 0
) -> list[Label]:
    """Return the labels by `moderator`, or all labels if it is None, newest first."""
    async with guild_context.database.begin_read() as tx:
        return await labels.list_newest_labels(tx, moderator, limit, offset)


async def list_effective_labels(guild_context: GuildContext) -> list[Label]:
    """Return each target's effective label, oldest first."""
    async with guild_context.database.begin_read() as tx:
        return await labels.list_effective_labels(tx)


async def find_last_known_message(guild_context: GuildContext, message_id: str) -> Message | None:
    """Return the cached or stored copy of a message that can no longer be fetched, or None."""
    # Read the database first, since a deletion moves a flagged message from there to the cache.
    stored = await find_message(guild_context, message_id)
    return guild_context.recent_messages.get(message_id) or stored


async def find_message(guild_context: GuildContext, message_id: str) -> Message | None:
    """Return a message if it is stored."""
    async with guild_context.database.begin_read() as tx:
        stored = (await messages.find_messages(tx, [message_id])).get(message_id)
    return stored.message if stored else None


async def remove_labels(
    guild_context: GuildContext, removed_labels: Sequence[Label], *, is_manual: bool = True, moderator: str = ""
) -> None:
    """Delete `removed_labels`, and record in the moderation history that `moderator` did so.

    With `is_manual`, a reaction that is still on the message does not recreate its label.
    """
    if not removed_labels:
        return
    async with begin_erasure(guild_context) as tx:
        await labels.delete_labels(tx, removed_labels)
        await _log_removal(tx, removed_labels)
        if is_manual:
            await labels.mark_undone(tx, removed_labels, guild_context.clock())
        source: HistorySource = "button" if is_manual else "reaction"
        await moderation_history.add_entries(
            tx,
            (
                HistoryEntry(guild_context.clock(), "remove_label", source, moderator, label.author, 0, label.channel)
                for label in removed_labels
                if label.via != "file"
            ),
        )
        await vacuum_state.record_erasing_write(tx)
        effective_labels = await _recount_and_get_effective_labels(
            guild_context, tx, {label.target for label in removed_labels}
        )
    await _apply_to_model(guild_context, removed_labels, effective_labels)


async def replay_label_removals(guild_context: GuildContext, entries: Collection[tuple[str, int]]) -> int:
    """Remove the labels in `entries`, another database copy's log of `(label id, created_at)`.

    Returns the count removed.
    """
    async with guild_context.database.begin_read() as tx:
        stored_labels = await labels.list_by_ids(tx, [int(label_id) for label_id, _ in entries])
    # After a restore, two copies may assign the same id to different labels.
    removed_labels = [label for label in stored_labels if (str(label.id), label.created_at) in entries]
    await remove_labels(guild_context, removed_labels)
    return len(removed_labels)


async def import_labels(guild_context: GuildContext, examples: Iterable[tuple[str, bool]]) -> int:
    """Store `(text, is_spam)` examples from a file, and return the count of new labels.

    Importing the same file again does not override later corrections.
    """
    new_labels = await guild_context.executors.run_background(_build_file_labels, examples, guild_context.clock())
    async with guild_context.database.begin_write() as tx:
        is_spam = {label.target: label.is_spam for label in new_labels}
        existing_labels = await labels.list_by_targets(tx, is_spam)
        await labels.delete_labels(
            tx,
            [
                old_label
                for old_label in existing_labels
                if old_label.via == "file" and old_label.is_spam != is_spam[old_label.target]
            ],
        )
        return len(await labels.insert_labels(tx, new_labels))


def _build_file_labels(examples: Iterable[tuple[str, bool]], now: int) -> list[Label]:
    # Deduplicate by last occurrence, since the order decides between obfuscated variants of one text.
    is_spam: dict[str, bool] = {}
    for text, spam in examples:
        is_spam.pop(text, None)
        is_spam[text] = spam
    return [
        Label(make_text_target(text), text, spam, "file", created_at=now)
        for text, spam in is_spam.items()
        if text.strip()
    ]


async def _drop_ordinary_captions(guild_context: GuildContext, items: Sequence[MessageToLabel]) -> list[MessageToLabel]:
    """Return `items` without the text of the messages whose images, and not whose text, are the spam.

    A caption is kept only if the filter calls it spam or it links to a site that is not well known. Otherwise any
    member who wrote the same words would match a flagged text.
    """
    captions = list({item.message.text for item in items if item.message.image_hashes and item.message.text})
    checks = await guild_context.spam_filter.check_texts(captions) if captions else []
    ordinary_captions = {
        caption
        for caption, check in zip(captions, checks, strict=True)
        if check.verdict != "spam" and all(link.is_well_known for link in check.links)
    }
    return [
        item._replace(message=replace(item.message, text=""))
        if item.message.image_hashes and item.message.text in ordinary_captions
        else item
        for item in items
    ]


def _build_history_entry(label: Label) -> HistoryEntry:
    return HistoryEntry(
        label.created_at,
        "label_spam" if label.is_spam else "label_ham",
        "reaction" if label.via in REACTION_SOURCES else "button",
        label.moderator,
        label.author,
        channel=label.channel,
    )


async def _log_removal(tx: Transaction, removed_labels: Sequence[Label]) -> None:
    await tombstones.log_erasures(tx, LABEL_REMOVAL, {str(label.id): label.created_at for label in removed_labels})


async def _find_unstorable_ids(tx: Transaction, items: Sequence[MessageToLabel]) -> set[str]:
    """Return the ids of the messages whose text must not be stored, after an opt-out, departure, deletion or edit."""
    message_ids = [item.message.id for item in items]
    deleted, latest_edits = (
        await tombstones.find_deletions(tx, message_ids),
        await tombstones.get_latest_edit_times(tx, message_ids),
    )
    unstorable_ids = await find_ids_erased_with_author(tx, [item.message for item in items])
    for item in items:
        message = item.message
        is_deleted = ("message", message.id) in deleted and not item.removed_by_bot
        if is_deleted or message.edited_at < latest_edits.get(message.id, 0):
            unstorable_ids.add(message.id)
    return unstorable_ids


def _build_label(
    item: MessageToLabel, spam: bool, moderator: str, via: LabelSource, opted_out: Collection[str], now: int
) -> Label:
    message = item.message
    return Label(
        target=_REMOVED_PREFIX + message.id if item.removed_by_bot and not spam else message.id,
        text=message.text,
        is_spam=spam,
        via=via,
        moderator=moderator,
        author="" if message.author in opted_out else message.author,
        channel=message.channel,
        thread=message.thread,
        created_at=now,
        edited_at=message.edited_at,
        image_hashes=message.image_hashes,
    )


def _is_replaced(old_label: Label, moderator: str, via: LabelSource) -> bool:
    """Return whether a new label by `moderator` replaces `old_label`.

    Each button click is a new decision, whereas a reaction event may be delivered twice.
    """
    is_repeated_click = via == "button" and old_label.via == "button" and old_label.moderator == moderator
    return is_repeated_click or old_label.target.startswith(_REMOVED_PREFIX)


async def _recount_and_get_effective_labels(
    guild_context: GuildContext, tx: Transaction, targets: Collection[str]
) -> list[Label]:
    """Update the word counts of `targets` to match their labels, and return their effective labels."""
    await sync_counts_with_labels(guild_context, tx, targets)
    return list({label.target: label for label in await labels.list_by_targets(tx, targets)}.values())


async def _apply_to_model(
    guild_context: GuildContext, removed_labels: Sequence[Label], effective_labels: Sequence[Label]
) -> None:
    labels_by_text = {
        effective_label.text: effective_label for effective_label in effective_labels if effective_label.text.strip()
    }
    latest_labels = list(labels_by_text.values())[-_MAX_IMMEDIATE_EXAMPLE_COUNT:]
    examples = [
        Example(effective_label.text, effective_label.is_spam, labelled_at=effective_label.created_at)
        for effective_label in latest_labels
    ]
    await guild_context.spam_filter.apply_label_changes([label.text for label in removed_labels], examples)
