"""Listeners for message, thread and channel events. Raw events are used because they include uncached messages."""

from collections.abc import Collection, Sequence
from functools import partial

import discord

from whosaid_bot.clock import MINUTE
from whosaid_bot.core import erasure, labels, messages, unseen_deletions
from whosaid_bot.discord_utils import convert, history
from whosaid_bot.discord_utils.app import App
from whosaid_bot.discord_utils.base import WhosaidCog, listener
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS
from whosaid_bot.message import Message
from whosaid_bot.runtime.caches import ExpiringCache
from whosaid_bot.runtime.guilds import GuildContext


class MessageEventsCog(WhosaidCog, name="whosaid messages"):
    """Ingests new messages, and erases the data of edited and deleted ones."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self._recently_reacted_ids: ExpiringCache[int, bool] = ExpiringCache(app.guild_registry.clock, MINUTE)

    @listener
    async def on_message(self, message: discord.Message) -> None:
        await self._handle_message(message)

    @listener
    async def on_raw_message_edit(self, payload: discord.RawMessageUpdateEvent) -> None:
        if await self._handle_message(payload.message) or not payload.message.edited_at:
            return
        # An import, a report or a moderator's check may have stored it although its channel is not monitored.
        if guild_context := await self.app.find_guild(payload.guild_id):
            channel_ref = convert.get_channel_ref(payload.message.channel)
            await messages.record_edit_if_referenced(
                guild_context, convert.to_authored_message(payload.message, channel_ref)
            )

    @listener
    async def on_raw_reaction_add(self, payload: discord.RawReactionActionEvent) -> None:
        self._recently_reacted_ids.put(payload.message_id, True)

    @listener
    async def on_raw_message_delete(self, payload: discord.RawMessageDeleteEvent) -> None:
        cached_messages = [payload.cached_message] if payload.cached_message else []
        await self._handle_deletion(payload.guild_id, payload.channel_id, [payload.message_id], cached_messages)

    @listener
    async def on_raw_bulk_message_delete(self, payload: discord.RawBulkMessageDeleteEvent) -> None:
        await self._handle_deletion(payload.guild_id, payload.channel_id, payload.message_ids, payload.cached_messages)

    @listener
    async def on_raw_thread_delete(self, payload: discord.RawThreadDeleteEvent) -> None:
        if guild_context := await self.app.find_guild(payload.guild_id):
            await erasure.remove_thread(guild_context, str(payload.thread_id))

    @listener
    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        if guild_context := await self.app.find_guild(channel.guild.id):
            await erasure.remove_channel(guild_context, str(channel.id), is_deleted=True)

    async def _handle_message(self, message: discord.Message) -> bool:
        """Cache and ingest a new or edited `message`, and return whether its channel is monitored."""
        location = await self.app.locate_message(message)
        if location is None:
            return False
        guild_context, channel_ref = location
        guild_context.recent_messages.put(str(message.id), convert.to_visible_message(message, channel_ref))
        if channel_ref.channel in guild_context.config.channels:
            await messages.enqueue_message(guild_context, convert.to_authored_message(message, channel_ref))
        else:
            await messages.record_edits(guild_context, [convert.to_authored_message(message, channel_ref)])
            guild_context.last_message_at = max(guild_context.last_message_at, history.get_snowflake_time(message.id))
        return True

    async def _handle_deletion(
        self, guild_id: int | None, channel_id: int, ids: Collection[int], cached_messages: Sequence[discord.Message]
    ) -> None:
        guild_context = await self.app.find_guild(guild_id)
        if guild_context is None:
            return
        channel = self.app.bot.get_channel(channel_id)
        channel_ref = convert.get_channel_ref(channel or discord.Object(channel_id))
        # An uncached thread may belong to an opted-in channel.
        is_monitored = channel is None or guild_context.config.is_monitored(channel_ref.channel)
        for message_id in ids:
            await self._evict_unless_reacted(
                guild_context, message_id, cached_messages if is_monitored else (), channel_ref
            )

        converted_messages = [convert.to_authored_message(message, channel_ref) for message in cached_messages]
        unknown_text_ids = await messages.erase_deleted_messages(
            guild_context,
            [str(deleted_id) for deleted_id in ids],
            always_tombstone=is_monitored,
            cached_messages=converted_messages,
        )
        if unknown_text_ids and (guild := self.app.bot.get_guild(guild_id or 0)):
            placeholders = [_make_placeholder_message(message_id, channel_ref) for message_id in unknown_text_ids]
            fetch_neighbours = partial(self._fetch_neighbours, guild)
            await unseen_deletions.erase_matching_rows(
                guild_context, placeholders, fetch_neighbours, record_tombstones=is_monitored
            )

    async def _evict_unless_reacted(
        self,
        guild_context: GuildContext,
        message_id: int,
        cached_messages: Sequence[discord.Message],
        channel_ref: convert.ChannelRef,
    ) -> None:
        """Evict a deleted message from `recent_messages`, unless a recent reaction may still need it for a flag."""
        key = str(message_id)
        if not self._recently_reacted_ids.get(message_id):
            guild_context.recent_messages.pop(key)
        elif matches := [
            message for message in cached_messages if message.id == message_id and convert.is_member_message(message)
        ]:
            guild_context.recent_messages.put(key, convert.to_visible_message(matches[0], channel_ref))
        elif message := await labels.find_last_known_message(guild_context, key):
            guild_context.recent_messages.put(key, message)

    async def _fetch_neighbours(self, guild: discord.Guild, deleted_message: Message) -> list[Message]:
        """Return the messages around `deleted_message` and all sent in its minute, or [] if a request fails."""
        try:
            reader = history.HistoryReader(self.app.bot, guild, deleted_message.channel)
            return await reader.fetch_neighbours(deleted_message.thread, deleted_message.id)
        except REQUEST_ERRORS:
            return []


def _make_placeholder_message(message_id: str, channel_ref: convert.ChannelRef) -> Message:
    """Return a `Message` with only what a delete event provides: the channel, and the timestamp encoded in the id."""
    sent_at = history.get_snowflake_time(message_id)
    return Message(message_id, "", "", channel_ref.channel, channel_ref.thread, sent_at)
