"""Keeps the honeypot, watched categories and channel languages in step with the guild's channels."""

from functools import partial

import discord
from discord.abc import GuildChannel

from whosaid_bot.discord_utils.base import listener
from whosaid_bot.features.admin import category_watch
from whosaid_bot.features.admin.cogs.base import AdminBaseCog
from whosaid_bot.features.admin.rules import channels
from whosaid_bot.features.incidents.honeypot import Honeypot
from whosaid_bot.runtime.guilds import GuildContext


class ChannelEventsCog(AdminBaseCog, name="whosaid channel settings"):
    """Listens for the events that affect per-channel settings."""

    async def resume_tasks(self, guild_context: GuildContext, guild: discord.Guild) -> None:
        """Handle missed events. The honeypot is verified inline, before catch-up judges its messages."""
        if self.has_moderation and guild_context.config.honeypot_channel:
            await self.app.pacer.send_request(partial(guild_context.get_state(Honeypot).verify_warning, guild))
        self._schedule_category_watch(guild_context, guild)

    @listener
    async def on_guild_channel_create(self, channel: GuildChannel) -> None:
        if guild_context := await self.app.find_guild(channel.guild.id):
            self._schedule_category_watch(guild_context, channel.guild)

    @listener
    async def on_guild_channel_update(self, _: object, channel: GuildChannel) -> None:
        if guild_context := await self.app.find_guild(channel.guild.id):
            self._schedule_category_watch(guild_context, channel.guild)
            config = guild_context.config
            if self.has_moderation and channel.id == config.honeypot_channel and not config.honeypot_armed_at:
                await guild_context.get_state(Honeypot).verify_warning(channel.guild)

    @listener
    async def on_guild_channel_delete(self, channel: GuildChannel) -> None:
        if (guild_context := await self.app.find_guild(channel.guild.id)) is None:
            return
        await category_watch.remove_categories(guild_context, [str(channel.id)])
        if str(channel.id) in guild_context.config.channel_languages:
            await channels.update_mapping(guild_context, "channel_languages", {str(channel.id): None})
        if channel.id == guild_context.config.honeypot_channel:
            await guild_context.get_state(Honeypot).set_channel(channel.guild, None)

    @listener
    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._handle_deletion(event.guild_id, event.channel_id, {event.message_id})

    @listener
    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._handle_deletion(event.guild_id, event.channel_id, event.message_ids)

    async def _handle_deletion(self, guild_id: int | None, channel_id: int, message_ids: set[int]) -> None:
        guild, guild_context = self.app.bot.get_guild(guild_id or 0), await self.app.find_guild(guild_id)
        if self.has_moderation and guild and guild_context and channel_id == guild_context.config.honeypot_channel:
            await guild_context.get_state(Honeypot).handle_deletion(guild, message_ids)

    def _schedule_category_watch(self, guild_context: GuildContext, guild: discord.Guild) -> None:
        if self.has_moderation and guild_context.config.alert_channel and guild_context.config.watched_categories:
            send_notice = self.create_notice_sender(guild_context, guild)
            guild_context.tasks.schedule(
                f"Watching new channels in {guild.id}",
                partial(category_watch.watch_new_channels, guild_context, guild, send_notice),
            )
