"""The base class that keeps a game's Discord messages in sync with the database."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable

import discord

from whosaid_bot.clock import MINUTE, SECOND
from whosaid_bot.discord_utils import convert, scope
from whosaid_bot.discord_utils.app import App
from whosaid_bot.discord_utils.replies import get_channel_catalogue
from whosaid_bot.locales import Catalogue
from whosaid_bot.runtime.guilds import GuildContext


class GamePublisher(ABC):
    """Runs `sync_messages` for one guild on request or on a timer, and again after a failure.

    A sync depends only on the current state, so it can be repeated after a failure or a restart.
    """

    def __init__(self, app: App, guild_context: GuildContext) -> None:
        self._app = app
        self._guild_context = guild_context
        self._task_name = f"{type(self).__name__} in server {guild_context.name}"

    @abstractmethod
    async def sync_messages(self, guild: discord.Guild) -> None:
        """Update every message of this game in `guild` that is out of date."""

    def schedule_sync(self) -> None:
        """Run `sync_messages` in the background, after any sync in progress."""
        self._guild_context.tasks.schedule(self._task_name, self._sync_or_retry)

    async def _sync_or_retry(self) -> None:
        guild = self._app.bot.get_guild(int(self._guild_context.name))
        if guild is None or guild.unavailable:
            return
        try:
            await self.sync_messages(guild)
        except Exception:
            self._schedule_retry()
            raise

    def _schedule_retry(self) -> None:
        """Schedule a sync in one to two minutes. The time is rounded, so that failures share a timer."""
        self._call_at((self._guild_context.clock() // MINUTE + 2) * MINUTE, self.schedule_sync)

    def _call_at(self, timestamp: int, callback: Callable[[], None]) -> None:
        """Call `callback` once at `timestamp`, however often this is requested."""

        async def wait_and_call() -> None:
            await asyncio.sleep((timestamp - self._guild_context.clock()) / SECOND)
            callback()

        self._guild_context.tasks.start(f"{self._task_name}: {callback.__name__} at {timestamp}", wait_and_call)

    async def _resolve_shared_channels(self, guild: discord.Guild, channel_id: str) -> list[str]:
        """Return the opted-in channels that everyone who can view the channel or thread `channel_id` can read."""
        channel = await convert.resolve_channel(guild, int(channel_id))
        return scope.get_shared_channels(self._guild_context, guild, channel)

    def _get_catalogue(self, guild: discord.Guild, channel_id: str) -> Catalogue:
        return get_channel_catalogue(self._guild_context, guild, int(channel_id))
