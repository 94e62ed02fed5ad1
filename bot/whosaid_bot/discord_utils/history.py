"""`HistoryReader`, through which every feature reads a channel's history."""

import heapq
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import nullcontext
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import discord

from whosaid_bot.clock import MAX_SNOWFLAKE, get_min_snowflake, to_milliseconds
from whosaid_bot.core.history_source import UnknownChannelError
from whosaid_bot.discord_utils import access, convert
from whosaid_bot.discord_utils.pacing import get_pacer
from whosaid_bot.discord_utils.rate_limiter import RateLimiter
from whosaid_bot.errors import WhosaidError
from whosaid_bot.message import Message

HistoryChannel = discord.TextChannel | discord.VoiceChannel | discord.StageChannel | discord.Thread

PAGE_SIZE = 100

_NEIGHBOUR_COUNT = 20
_MAX_MESSAGES_PER_MINUTE = 1000
_UNKNOWN_CHANNEL = 10003
_UNKNOWN_MESSAGE = 10008


class UnreadableChannelError(WhosaidError):
    """The bot lacks permission to read a channel. Discord would return an empty history instead of an error."""


def get_snowflake_time(snowflake: int | str) -> int:
    """Return the creation time encoded in `snowflake`, in milliseconds."""
    return to_milliseconds(discord.utils.snowflake_time(int(snowflake)))


class HistoryReader:
    """Reads the messages of the channel `channel_id` and its public threads. Implements `HistorySource`.

    A `thread` parameter is a thread's id, since archived threads are not cached, or empty for the channel itself.
    """

    def __init__(
        self, bot: discord.Client, guild: discord.Guild, channel_id: str, rate_limiter: RateLimiter | None = None
    ) -> None:
        self._bot = bot
        self._guild = guild
        self._channel_id = channel_id
        self._rate_limiter = rate_limiter

    def ensure_readable(self) -> discord.abc.GuildChannel:
        """Return the channel, or raise `UnreadableChannelError` with the permissions that the bot lacks in it."""
        # A new gateway session replaces the cached guild object.
        guild = self._bot.get_guild(self._guild.id) or self._guild
        channel = access.get_channel_by_id(guild, self._channel_id)
        missing = access.get_missing_permissions(channel, access.READ_PERMISSIONS) if channel else ["view_channel"]
        if channel is None or missing:
            raise UnreadableChannelError(
                f"The bot can't read channel {self._channel_id} of server {guild.id}. It lacks {', '.join(missing)}."
            )
        return channel

    async def iter_messages(
        self, since: int = 0, before: int = MAX_SNOWFLAKE, *, is_cache_stale: bool = False
    ) -> AsyncIterator[discord.Message]:
        """Yield the messages sent at or after the timestamp `since` and below the id `before`, newest first.

        The channel and its threads are merged, so one id suffices as a resume cursor. One whose cached
        `last_message_id` is older than `since` costs no request, unless `is_cache_stale`.
        """
        min_id = get_min_snowflake(since)
        channels = [
            channel
            for channel in await self._list_channels(since, is_cache_stale=is_cache_stale)
            if channel.id < before and (is_cache_stale or (channel.last_message_id or -1) >= min_id)
        ]
        streams = {channel.id: self._iter_history(channel, before) for channel in channels}
        # A stream's first page is requested when the merge reaches the upper bound of its ids.
        heap: list[tuple[int, int, discord.Message | None]] = [
            (-min(before, _get_id_upper_bound(channel)), channel.id, None) for channel in channels
        ]
        heapq.heapify(heap)
        while heap and -heap[0][0] >= min_id:
            _, channel_id, message = heapq.heappop(heap)
            if message is not None:
                yield message
            try:
                next_message = await anext(streams[channel_id], None)
            except discord.NotFound, UnknownChannelError:
                continue  # The thread was deleted meanwhile.
            if next_message is not None:
                heapq.heappush(heap, (-next_message.id, channel_id, next_message))
        # Discord returns an empty page after a permission is lost, which must not be taken for the end.
        self.ensure_readable()

    async def fetch_page(self, thread: str, message_id: str) -> list[Message]:
        """Return up to `PAGE_SIZE` consecutive messages, newest first, from `message_id` backwards."""
        before = discord.Object(int(message_id) + 1)
        page = await self._fetch_history(self._get_messageable(thread), limit=PAGE_SIZE, before=before)
        if not page:
            self.ensure_readable()
        return [self._convert_message(message, thread) for message in page]

    async def fetch_message(self, thread: str, message_id: str) -> Message | None:
        """Return the message `message_id`, or None if Discord returns Unknown Message."""
        try:
            message = await self._send_request(partial(self._get_messageable(thread).fetch_message, int(message_id)))
            return self._convert_message(message, thread)
        except discord.NotFound as error:
            if error.code != _UNKNOWN_MESSAGE:
                raise
            return None

    async def fetch_neighbours(self, thread: str, message_id: str) -> list[Message]:
        """Return the messages around `message_id`, which need not exist, and all those sent in its minute."""
        messageable, snowflake = self._get_messageable(thread), discord.Object(int(message_id))
        minute_start = snowflake.created_at.replace(second=0, microsecond=0)
        after, before = minute_start - timedelta(milliseconds=1), minute_start + timedelta(minutes=1)
        neighbours = {
            *await self._fetch_history(messageable, limit=_NEIGHBOUR_COUNT, around=snowflake),
            *await self._fetch_history(messageable, limit=_MAX_MESSAGES_PER_MINUTE, after=after, before=before),
        }
        return [self._convert_message(message, thread) for message in neighbours]

    async def is_deleted(self) -> bool:
        """Return whether the channel was deleted. A cache miss is inconclusive: hidden channels may be uncached."""
        if self._guild.get_channel_or_thread(int(self._channel_id)):
            return False
        try:
            await self._send_request(partial(self._guild.fetch_channel, int(self._channel_id)))
        except UnknownChannelError:
            return True
        except discord.Forbidden:
            return False
        return False

    async def _list_channels(self, since: int, *, is_cache_stale: bool) -> list[HistoryChannel]:
        """Return the channel, if it can contain messages, and its public threads that were active since `since`."""
        channel = self.ensure_readable()
        channels: dict[int, HistoryChannel] = {channel.id: channel} if isinstance(channel, HistoryChannel) else {}
        if isinstance(channel, discord.TextChannel | discord.ForumChannel):
            threads = await self._send_request(self._guild.active_threads) if is_cache_stale else channel.threads
            channels |= {
                thread.id: thread for thread in threads if convert.get_channel_ref(thread).channel == self._channel_id
            }
            async for thread in self._iter_archived_threads(channel):
                if to_milliseconds(thread.archive_timestamp) < since:
                    break
                channels[thread.id] = thread
        return list(channels.values())

    async def _iter_history(self, channel: HistoryChannel, before: int) -> AsyncIterator[discord.Message]:
        """Yield the messages below the id `before`, newest first. Each page is paced and retried on its own."""
        while True:
            page = await self._fetch_history(channel, limit=PAGE_SIZE, before=discord.Object(before))
            for message in page:
                yield message
            if len(page) < PAGE_SIZE:
                return
            before = page[-1].id

    async def _iter_archived_threads(
        self, channel: discord.TextChannel | discord.ForumChannel
    ) -> AsyncIterator[discord.Thread]:
        before: datetime | None = None
        while True:
            page = await self._fetch_items(partial(channel.archived_threads, limit=PAGE_SIZE, before=before))
            for thread in page:
                yield thread
            if len(page) < PAGE_SIZE:
                return
            before = page[-1].archive_timestamp

    async def _fetch_history(self, channel: discord.abc.Messageable, **options: Any) -> list[discord.Message]:
        return await self._fetch_items(partial(channel.history, **options))

    async def _fetch_items[Item](self, create_iterator: Callable[[], AsyncIterator[Item]]) -> list[Item]:
        async def read_items() -> list[Item]:
            return [item async for item in create_iterator()]

        return await self._send_request(read_items)

    async def _send_request[Result](self, request: Callable[[], Awaitable[Result]]) -> Result:
        try:
            async with self._rate_limiter.acquire() if self._rate_limiter else nullcontext():
                return await get_pacer(self._bot).send_request(request)
        except discord.NotFound as error:
            if error.code == _UNKNOWN_CHANNEL:
                raise UnknownChannelError from None
            raise

    def _get_messageable(self, thread: str) -> discord.PartialMessageable:
        return self._bot.get_partial_messageable(int(thread or self._channel_id), guild_id=self._guild.id)

    def _convert_message(self, message: discord.Message, thread: str) -> Message:
        return convert.to_authored_message(message, convert.ChannelRef(self._channel_id, thread))


def _get_id_upper_bound(channel: HistoryChannel) -> int:
    """Return an upper bound on the message ids in `channel`."""
    if isinstance(channel, discord.Thread) and channel.archived:
        return get_min_snowflake(to_milliseconds(channel.archive_timestamp) + 1000)
    return MAX_SNOWFLAKE
