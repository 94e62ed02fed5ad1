"""Decides for each incoming message whether it is learned, replaces a stored message or is rejected."""

from collections import Counter
from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass, field
from enum import Enum, auto

from whosaid_bot.core import deduplication
from whosaid_bot.message import Message, MessageSource, is_snowflake
from whosaid_bot.names import derive_row_id, hash_name
from whosaid_bot.storage import aliases, backfills, config, duplicate_queries, members, messages, tombstones
from whosaid_bot.storage.config import Config
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.duplicate_queries import MAX_UTC_OFFSET
from whosaid_bot.storage.members import MemberRecord
from whosaid_bot.storage.messages import StoredMessage


class IngestionOutcome(Enum):
    """The result of ingesting one message."""

    LEARNED = auto()
    UPDATED = auto()
    KNOWN = auto()
    ID_TAKEN = auto()
    NO_TEXT = auto()
    OPTED_OUT = auto()
    AUTHOR_ERASED = auto()
    NOT_JOINED = auto()
    DELETED = auto()
    EXPIRED = auto()
    NOT_OPTED_IN = auto()


@dataclass(frozen=True)
class IngestionMode:
    """Options that depend on how messages arrive: live, from history or in a backfill."""

    is_history: bool = False
    """An admin requested the messages, so they may predate their channel's opt-in."""
    is_backfill: bool = False
    """Accept messages only while their channel's backfill is unfinished. A reset can cancel it at any time."""
    fallback_channel: str = ""
    """The channel assigned to imported rows whose own channel is not opted in."""


LIVE = IngestionMode()
HISTORY = IngestionMode(is_history=True)
BACKFILL = IngestionMode(is_history=True, is_backfill=True)


@dataclass
class IngestionPlan:
    """The messages to insert and replace for one batch, and the count of each outcome."""

    mode: IngestionMode
    accepted_messages: dict[str, Message] = field(default_factory=dict)
    replaced_messages: dict[str, StoredMessage] = field(default_factory=dict)
    """The stored earlier version or duplicate that each accepted message replaces, by the accepted message's id."""
    outcomes: Counter[IngestionOutcome] = field(default_factory=Counter)
    newest_names: dict[str, tuple[int, str]] = field(default_factory=dict)
    """`(sent_at, author_name)` of each author's newest accepted or already stored message that has a name."""


async def plan_ingestion(
    tx: Transaction, incoming_messages: Sequence[Message], mode: IngestionMode, now: int
) -> IngestionPlan:
    """Return the `IngestionPlan` for `incoming_messages`, without writing to the database."""
    guild_config = await config.load_config(tx)
    if mode.is_history:
        incoming_messages = await aliases.resolve_aliases(tx, incoming_messages)
    if mode.is_backfill:
        unfinished_backfills = await backfills.get_unfinished_jobs(tx)
        incoming_messages = [message for message in incoming_messages if message.channel in unfinished_backfills]
    incoming_messages = [_assign_channel(message, mode.fallback_channel, guild_config) for message in incoming_messages]
    members_by_id = await members.find_members(tx, {message.author for message in incoming_messages})
    stored_messages = await messages.find_messages(tx, [message.id for message in incoming_messages])
    rejections = await _find_tombstoned_messages(tx, incoming_messages)
    rejections |= await _find_duplicate_rows(
        tx, [message for message in incoming_messages if message.id not in stored_messages]
    )

    plan = IngestionPlan(mode)
    for message in incoming_messages:
        stored_message = stored_messages.get(message.id)
        previous_version = plan.accepted_messages.get(message.id) or (
            stored_message.message if stored_message else None
        )
        if rejection := rejections.get(message) or _get_rejection(
            message, members_by_id.get(message.author), guild_config, now
        ):
            outcome = rejection
        elif previous_version is None:
            outcome = _classify_new_message(message, guild_config, mode)
        else:
            is_reassigned = bool(mode.fallback_channel) and previous_version.channel not in guild_config.channels
            outcome = _classify_repeated_message(message, previous_version, is_reassigned=is_reassigned)
        if outcome in (IngestionOutcome.LEARNED, IngestionOutcome.UPDATED):
            if message.id in plan.accepted_messages:
                outcome = IngestionOutcome.KNOWN
            plan.accepted_messages[message.id] = message
            if stored_message:
                plan.replaced_messages[message.id] = stored_message
        plan.outcomes[outcome] += 1
        is_stored = message.id in plan.accepted_messages or (
            outcome is IngestionOutcome.KNOWN and message.author in members_by_id
        )
        if mode.is_history and message.author_name and is_stored:
            dated_name = (message.sent_at, message.author_name)
            plan.newest_names[message.author] = max(dated_name, plan.newest_names.get(message.author, dated_name))

    plan.replaced_messages |= await find_stored_duplicates(
        tx, [message for message in plan.accepted_messages.values() if message.id not in stored_messages]
    )
    await _replace_undated_rows(tx, plan, guild_config)
    return plan


async def _replace_undated_rows(tx: Transaction, plan: IngestionPlan, guild_config: Config) -> None:
    """Let each new dated JSON Lines row in `plan` replace one stored copy of it that was imported without a date."""
    new_rows = [
        row
        for row in plan.accepted_messages.values()
        if row.source == MessageSource.JSON_LINES
        and row.sent_at
        and row.id.startswith("r")
        and row.id not in plan.replaced_messages
    ]
    if not new_rows or not await duplicate_queries.has_undated_rows(tx, {row.author for row in new_rows}):
        return
    # For a mapped row, `author_name` is the name in the file.
    undated_ids = [derive_row_id(row.author_name or row.author, row.text, 0) for row in new_rows]
    copies_by_id = await duplicate_queries.find_repeats(tx, undated_ids)
    for row, undated_id in zip(new_rows, undated_ids, strict=True):
        if copies := copies_by_id.get(undated_id):
            plan.replaced_messages[row.id] = undated_copy = copies.pop()
            if row.channel not in guild_config.channels and undated_copy.message.channel:
                plan.accepted_messages[row.id] = replace(
                    row, channel=undated_copy.message.channel, thread=undated_copy.message.thread
                )
            plan.outcomes -= Counter([IngestionOutcome.LEARNED])
            plan.outcomes[IngestionOutcome.UPDATED] += 1


async def find_stored_duplicates(tx: Transaction, incoming_messages: Sequence[Message]) -> dict[str, StoredMessage]:
    """Return the stored id-less row that duplicates each Discord message, by the Discord message's id."""
    if not await duplicate_queries.has_imported_rows(tx):
        return {}
    discord_messages = [
        message for message in incoming_messages if message.sent_at and deduplication.has_discord_id(message)
    ]
    rows_by_id = {row.message.id: row for row in await duplicate_queries.find_rows_by_time(tx, discord_messages)}
    pairs = deduplication.match_duplicates((row.message for row in rows_by_id.values()), discord_messages)
    return {discord_message.id: rows_by_id[row_id] for row_id, discord_message in pairs.items()}


async def find_ids_erased_with_author(tx: Transaction, candidate_messages: Sequence[Message]) -> set[str]:
    """Return the ids of `candidate_messages` that an opt-out or departure erased, even if the author has returned."""
    authors = {message.author for message in candidate_messages}
    members_by_id = await members.find_members(tx, authors)
    erased_until = await tombstones.get_author_erasure_times(tx, {hash_name(author) for author in authors})
    erased_ids = set()
    for message in candidate_messages:
        author = members_by_id.get(message.author, MemberRecord(message.author))
        cutoff = max(author.learn_from, erased_until.get(hash_name(author.id), 0))
        if author.consent == "out" or 0 < message.sent_at < cutoff:
            erased_ids.add(message.id)
    return erased_ids


async def _find_tombstoned_messages(
    tx: Transaction, incoming_messages: Sequence[Message]
) -> dict[Message, IngestionOutcome]:
    """Return the outcome of each message that matches a tombstone by id, channel, thread, edit time or author."""
    discord_ids = {message.id for message in incoming_messages if deduplication.has_discord_id(message)}
    channel_ids = {message.channel for message in incoming_messages} | {message.thread for message in incoming_messages}
    deletions = await tombstones.find_deletions(tx, discord_ids | channel_ids)
    deleted_channel_ids = {target_id for target_type, target_id in deletions if target_type != "message"}
    latest_edits = await tombstones.get_latest_edit_times(tx, discord_ids)
    author_keys = {author: hash_name(author) for author in {message.author for message in incoming_messages}}
    erased_until = await tombstones.get_author_erasure_times(
        tx, {*author_keys.values(), *(message.alias for message in incoming_messages)}
    )

    rejections = {}
    for message in incoming_messages:
        author_erased_until = erased_until.get(message.alias) or erased_until.get(author_keys[message.author], 0)
        if ("message", message.id) in deletions or not deleted_channel_ids.isdisjoint(
            (message.channel, message.thread)
        ):
            rejections[message] = IngestionOutcome.DELETED
        elif message.edited_at < latest_edits.get(message.id, 0):
            rejections[message] = IngestionOutcome.KNOWN
        elif author_erased_until and _may_precede(message, author_erased_until):
            rejections[message] = IngestionOutcome.AUTHOR_ERASED
    return rejections


async def _find_duplicate_rows(tx: Transaction, new_messages: Sequence[Message]) -> dict[Message, IngestionOutcome]:
    """Return the outcome of each id-less row that duplicates a known or erased Discord message."""
    rows = [message for message in new_messages if deduplication.is_idless_member_row(message)]
    if not rows:
        return {}
    stored_messages = await duplicate_queries.find_discord_messages_by_time(tx, [row for row in rows if row.sent_at])
    duplicates_by_row_id = deduplication.match_duplicates(
        rows,
        [
            *(stored_message.message for stored_message in stored_messages),
            *filter(deduplication.has_discord_id, new_messages),
        ],
    )
    erased_row_ids = await deduplication.find_erased_row_ids(tx, rows)
    return {row: IngestionOutcome.DELETED for row in rows if row.id in erased_row_ids} | {
        row: IngestionOutcome.KNOWN for row in rows if row.id in duplicates_by_row_id
    }


def _assign_channel(message: Message, fallback_channel: str, guild_config: Config) -> Message:
    """Return the imported `message` moved to `fallback_channel`, unless its own channel is opted in."""
    if not fallback_channel or message.channel == fallback_channel or message.channel in guild_config.channels:
        return message
    # Change the source: the message is not in that channel on Discord, so it must not be linked to or reconciled.
    source = MessageSource.JSON_LINES if message.source == MessageSource.JSON_EXPORT else message.source
    # Keep the original channel in `thread`, so that deleting that channel still erases the message.
    original_channel = message.channel if is_snowflake(message.channel) else ""
    return replace(message, channel=fallback_channel, thread=message.thread or original_channel, source=source)


def _may_precede(message: Message, timestamp: int) -> bool:
    """Return whether `message` may predate `timestamp`. An imported row may give its local time as UTC."""
    margin = 0 if deduplication.has_discord_id(message) else MAX_UTC_OFFSET
    return message.sent_at - margin < timestamp


def _get_rejection(
    message: Message, member: MemberRecord | None, guild_config: Config, now: int
) -> IngestionOutcome | None:
    """Return the outcome if the member's consent or `guild_config` rejects `message`, else None."""
    if member and (member.consent == "out" or (member.learn_from and _may_precede(message, member.learn_from))):
        return IngestionOutcome.OPTED_OUT
    if guild_config.join_first and not (member and member.consent == "in"):
        return IngestionOutcome.NOT_JOINED
    if 0 < message.sent_at < guild_config.get_retention_cutoff(now):
        return IngestionOutcome.EXPIRED
    if message.source == MessageSource.DISCORD and message.channel not in guild_config.channels:
        return IngestionOutcome.NOT_OPTED_IN
    return None


def _classify_new_message(message: Message, guild_config: Config, mode: IngestionMode) -> IngestionOutcome:
    # Pinning an old message also raises an edit event, but its text still predates the opt-in notice.
    if not mode.is_history and max(message.sent_at, message.edited_at) < guild_config.channels.get(message.channel, 0):
        return IngestionOutcome.NOT_OPTED_IN
    # An edit to empty text is stored, so that a late event for the original version is not learned.
    return IngestionOutcome.LEARNED if message.text.strip() or message.edited_at else IngestionOutcome.NO_TEXT


def _classify_repeated_message(message: Message, previous_version: Message, *, is_reassigned: bool) -> IngestionOutcome:
    if message.author != previous_version.author:
        return IngestionOutcome.ID_TAKEN
    if message.edited_at != previous_version.edited_at:
        return IngestionOutcome.UPDATED if message.edited_at > previous_version.edited_at else IngestionOutcome.KNOWN
    if message.source == MessageSource.DISCORD:
        is_same = (message.text, message.channel, message.source) == (
            previous_version.text,
            previous_version.channel,
            previous_version.source,
        )
        return IngestionOutcome.KNOWN if is_same else IngestionOutcome.UPDATED
    if (
        is_reassigned
        and message.channel != previous_version.channel
        and previous_version.source != MessageSource.DISCORD
    ):
        return IngestionOutcome.UPDATED
    return (
        IngestionOutcome.ID_TAKEN
        if message.source == previous_version.source and message.text != previous_version.text
        else IngestionOutcome.KNOWN
    )
