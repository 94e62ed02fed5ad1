"""Periodic maintenance: resumes unfinished work, applies retention, and detects departed members and removed guilds."""

import asyncio
from contextlib import ExitStack
from functools import partial

import discord
from discord.ext import commands, tasks

from whosaid_bot.clock import DAY, SECOND
from whosaid_bot.core import erasure
from whosaid_bot.discord_utils.app import App
from whosaid_bot.discord_utils.base import WhosaidCog, listener
from whosaid_bot.discord_utils.history import get_snowflake_time
from whosaid_bot.errors import log, log_failure
from whosaid_bot.features.privacy.rules import departures
from whosaid_bot.runtime.guilds import GuildContext


class MaintenanceCog(WhosaidCog, name="whosaid upkeep"):
    """Runs hourly maintenance, calls every cog's `resume_tasks`, and closes the databases when unloaded."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self._directory_lock = ExitStack()
        self._is_clock_wrong = False

    async def cog_load(self) -> None:
        self._directory_lock.enter_context(self.app.guild_registry.data_directory.hold_lock())
        if self.app.bot.is_ready():
            self.run_hourly_maintenance.start()

    async def cog_unload(self) -> None:
        self.run_hourly_maintenance.cancel()
        if (task := self.run_hourly_maintenance.get_task()) and not task.done():
            await asyncio.wait([task])
        with self._directory_lock:
            await self.app.guild_registry.close()

    @listener
    async def on_ready(self) -> None:
        if not self.run_hourly_maintenance.is_running():
            self.run_hourly_maintenance.start()

    @listener
    async def on_message(self, message: discord.Message) -> None:
        self._observe_live_event(message.id)

    @commands.Cog.listener("on_interaction")
    async def observe_interaction(self, interaction: discord.Interaction) -> None:
        self._observe_live_event(interaction.id)

    @listener
    async def on_guild_available(self, guild: discord.Guild) -> None:
        """Mark every channel as unsynced. Dispatched after startup, a failed gateway resume or an outage."""
        self._observe_timestamps(guild)
        if guild_context := await self.app.find_guild(guild.id):
            guild_context.synced_channel_ids.clear()
            await self._resume_cogs(guild)

    @listener
    async def on_guild_join(self, guild: discord.Guild) -> None:
        await self.on_guild_available(guild)

    @listener
    async def on_guild_remove(self, guild: discord.Guild) -> None:
        if guild_context := await self.app.find_guild(guild.id):
            await self._record_removal(guild_context)

    @tasks.loop(hours=1)
    async def run_hourly_maintenance(self) -> None:
        """Maintain each database that is on this process's shards."""
        for guild in self.app.bot.guilds:
            self._observe_timestamps(guild)
        for name in await asyncio.to_thread(self.app.guild_registry.data_directory.list_database_names):
            if name.isdecimal() and self._is_on_local_shard(int(name)):
                try:
                    await self._maintain_guild(name)
                except Exception as error:
                    log_failure(f"The upkeep of server {name}", error)

    async def _maintain_guild(self, name: str) -> None:
        """Run one guild's maintenance. Only the application that was last in the guild may delete its database."""
        guild = self.app.bot.get_guild(int(name))
        guild_context = await self.app.guild_registry.open(name)
        if guild is None:
            await self._record_removal(guild_context)
        elif not guild.unavailable:
            await self._resume_cogs(guild)
            guild_context.tasks.start(
                f"Checking departures in server {name}", partial(self._check_departures, guild_context, guild)
            )
        if guild_context.config.application != self.app.bot.application_id:
            return
        removed_before = guild_context.get_confirmed_time() - erasure.GRACE_DAYS * DAY
        is_grace_period_over = 0 < guild_context.config.removed_at <= removed_before
        if guild is None and is_grace_period_over and await self._is_removed_from(int(name)):
            await self.app.guild_registry.remove(name)
            log.info("Erased the store of server %s, which removed the bot.", name)
        else:
            await erasure.run_maintenance(guild_context)

    async def _resume_cogs(self, guild: discord.Guild) -> None:
        guild_context = await self.app.open_guild(guild)
        for cog in list(self.app.bot.cogs.values()):
            if isinstance(cog, WhosaidCog):
                await cog.resume_tasks(guild_context, guild)

    async def _check_departures(self, guild_context: GuildContext, guild: discord.Guild) -> None:
        await departures.check_departures(guild_context, partial(self.app.find_present_members, guild))

    async def _record_removal(self, guild_context: GuildContext) -> None:
        """Start the grace period, or restart it if a fast clock dated its start in the future."""
        config, now = guild_context.config, guild_context.get_grace_start_time()
        if config.application == self.app.bot.application_id and not 0 < config.removed_at <= now:
            await guild_context.update_config(removed_at=now)

    def _observe_timestamps(self, guild: discord.Guild) -> None:
        """Give the clock the newest timestamp among the cached ids of `guild`."""
        channels = (*guild.channels, *guild.threads)
        ids = [guild.id, *(getattr(channel, "last_message_id", None) or channel.id for channel in channels)]
        self.app.guild_registry.clock.observe_past(get_snowflake_time(max(ids)))

    def _observe_live_event(self, snowflake: int) -> None:
        clock = self.app.guild_registry.clock
        clock.observe_live_event(get_snowflake_time(snowflake))
        correction = clock.get_correction()
        if correction and not self._is_clock_wrong:
            log.warning("The system clock is off by %+d seconds. Using Discord's time instead.", -correction // SECOND)
        self._is_clock_wrong = bool(correction)

    async def _is_removed_from(self, guild_id: int) -> bool:
        """Ask the API whether the bot has left `guild_id`, since the cache can be empty during a reconnection."""
        try:
            await self.app.pacer.send_request(partial(self.app.bot.fetch_guild, guild_id, with_counts=False))
        except discord.NotFound, discord.Forbidden:
            return True
        return False

    def _is_on_local_shard(self, guild_id: int) -> bool:
        bot = self.app.bot
        local_shard_ids = getattr(bot, "shard_ids", None) or ([] if bot.shard_id is None else [bot.shard_id])
        shard_id = (guild_id >> 22) % (bot.shard_count or 1)
        return not local_shard_ids or shard_id in local_shard_ids
