"""Deletes messages, in bulk where Discord allows it, and stops after a rejected request."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial

import discord

from whosaid_bot.discord_utils import access, convert
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS
from whosaid_bot.discord_utils.retries import retry_server_errors
from whosaid_bot.errors import log_failure
from whosaid_bot.features.incidents.failures import classify_failure
from whosaid_bot.storage.incident_messages import ActionFailure, IncidentMessage

_MAX_CONCURRENT_CHANNEL_COUNT = 10
_REPLACEMENT_THREAD_NAME = "🧹"
_MAX_BULK_DELETE_COUNT = 100
_MAX_BULK_DELETE_AGE = timedelta(days=13)
"""A day short of Discord's limit."""

_MessageChannel = discord.TextChannel | discord.VoiceChannel | discord.StageChannel | discord.Thread

DeletionResults = dict[str, ActionFailure | None]
"""Maps each message id to its deletion failure, or to None if the message no longer exists."""


async def delete_messages(
    guild: discord.Guild, messages: Iterable[IncidentMessage], reason: str, *, can_manage_threads: bool = True
) -> DeletionResults:
    """Delete `messages` with the audit log `reason`, concurrently across channels, and return the result for each.

    Discord blocks an IP address after too many rejected requests. So permissions are checked first, a failure skips the
    rest of its channel, and a guild that requires two-factor authentication is tried with one channel first.
    """
    messages_by_channel: defaultdict[str, dict[str, IncidentMessage]] = defaultdict(dict)
    for message in messages:
        # Keyed by id: a message and its edit are two items, and Discord rejects a bulk deletion that repeats an id.
        messages_by_channel[message.thread or message.channel][message.id] = message
    deletion_results: DeletionResults = {}
    semaphore = asyncio.Semaphore(_MAX_CONCURRENT_CHANNEL_COUNT)

    async def delete_in_channel(channel_id: str) -> None:
        channel_messages = messages_by_channel[channel_id]
        deleted_ids: list[str] = []
        failure: ActionFailure | None = "two_factor"
        async with semaphore:
            if "two_factor" not in deletion_results.values():
                try:
                    failure = await _delete_in_channel(
                        guild, int(channel_id), channel_messages, deleted_ids, reason, can_manage_threads
                    )
                except REQUEST_ERRORS as error:
                    log_failure(f"Deleting messages in channel {channel_id} of server {guild.id}", error)
                    failure = classify_failure(error)
        deletion_results.update(dict.fromkeys(channel_messages, failure) | dict.fromkeys(deleted_ids))

    channel_ids = list(messages_by_channel)
    if channel_ids and guild.mfa_level is discord.MFALevel.require_2fa:
        await delete_in_channel(channel_ids.pop())
    await asyncio.gather(*map(delete_in_channel, channel_ids))
    return deletion_results


async def _delete_in_channel(
    guild: discord.Guild,
    channel_id: int,
    messages_by_id: Mapping[str, IncidentMessage],
    deleted_ids: list[str],
    reason: str,
    can_manage_threads: bool,
) -> ActionFailure | None:
    """Delete the messages of one channel or thread, appending each id to `deleted_ids`. Returns the failure or None."""
    channel = await convert.resolve_channel(guild, channel_id)
    if not isinstance(channel, _MessageChannel) or access.get_missing_permissions(
        channel, ["view_channel", "manage_messages"]
    ):
        return "permission"
    name_ids = [id_ for id_, message in messages_by_id.items() if "thread_name" in message.causes]
    message_ids = [id_ for id_ in messages_by_id if id_ not in name_ids]
    if can_manage_threads and isinstance(channel, discord.Thread) and _is_unanswered_forum_post(channel, message_ids):
        with suppress(discord.NotFound):
            await channel.delete(reason=reason)
        return None
    for batch in _split_into_batches(message_ids):
        with suppress(discord.NotFound):
            snowflakes = [discord.Object(int(id_)) for id_ in batch]
            await retry_server_errors(partial(channel.delete_messages, snowflakes, reason=reason))
        deleted_ids += batch
    if name_ids and isinstance(channel, discord.Thread):
        if access.get_missing_permissions(channel, ["manage_threads"]):
            return "permission"
        # Renaming preserves the thread's messages.
        await channel.edit(name=_REPLACEMENT_THREAD_NAME, archived=False, reason=reason)
    return None


def _is_unanswered_forum_post(thread: discord.Thread, message_ids: Sequence[str]) -> bool:
    """Return whether the bot can delete `thread` itself: its starter message is in `message_ids` and has no replies.

    Otherwise the title remains, which preserves other members' replies.
    """
    has_no_replies = str(thread.id) in message_ids and thread.last_message_id in (None, thread.id)
    return has_no_replies and not access.get_missing_permissions(thread, ["manage_threads"])


def _split_into_batches(message_ids: Sequence[str]) -> Iterator[list[str]]:
    min_bulk_id = discord.utils.time_snowflake(discord.utils.utcnow() - _MAX_BULK_DELETE_AGE)
    yield from discord.utils.as_chunks((id_ for id_ in message_ids if int(id_) >= min_bulk_id), _MAX_BULK_DELETE_COUNT)
    yield from ([id_] for id_ in message_ids if int(id_) < min_bulk_id)
