"""Keeps the honeypot armed exactly while its warning is posted."""

import asyncio
from contextlib import suppress
from datetime import timedelta

import discord
from discord import app_commands

from whosaid_bot.clock import SECOND, to_milliseconds
from whosaid_bot.discord_utils import access, convert
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS, build_payload, get_channel_catalogue
from whosaid_bot.discord_utils.retries import retry_server_errors
from whosaid_bot.errors import log, log_failure
from whosaid_bot.locales import LANGUAGES, get_catalogue
from whosaid_bot.runtime.guilds import GuildContext

REQUIRED_PERMISSIONS = (*access.READ_PERMISSIONS, "send_messages")
MAX_REPOSTS_PER_HOUR = 3
"""Ends the loop with another bot that deletes every message in the channel."""


class Honeypot:
    """Posts, verifies and removes one guild's honeypot warning."""

    def __init__(self, guild_context: GuildContext) -> None:
        self._guild_context = guild_context
        self._lock = asyncio.Lock()
        self._repost_cooldown = app_commands.Cooldown(MAX_REPOSTS_PER_HOUR, 3600)

    async def set_channel(self, guild: discord.Guild, channel: discord.TextChannel | None) -> None:
        """Make `channel` the honeypot, or with None disable it. If the warning is refused, raise and change nothing."""
        async with self._lock:
            old_config = self._guild_context.config
            if channel:
                await self._arm(channel)
            else:
                await self._guild_context.update_config(honeypot_channel=0, honeypot_warning=0, honeypot_armed_at=0)
            old_channel = guild.get_channel(old_config.honeypot_channel)
            if isinstance(old_channel, discord.TextChannel) and old_config.honeypot_warning:
                with suppress(*REQUEST_ERRORS):
                    await old_channel.get_partial_message(old_config.honeypot_warning).delete()

    async def handle_deletion(self, guild: discord.Guild, message_ids: set[int]) -> None:
        """Disarm the honeypot if its warning is among `message_ids`, then post a new one."""
        async with self._lock:
            if self._guild_context.config.honeypot_warning in message_ids:
                await self._repost_warning(guild)

    async def verify_warning(self, guild: discord.Guild) -> None:
        """Post the warning again if it is missing, as after a deletion during an outage."""
        async with self._lock:
            config = self._guild_context.config
            channel = _get_usable_channel(guild, config.honeypot_channel)
            if channel and config.honeypot_warning:
                try:
                    await channel.fetch_message(config.honeypot_warning)
                except discord.NotFound:
                    pass
                except REQUEST_ERRORS as error:
                    log_failure(f"Verifying the honeypot's warning in server {guild.id}", error)
                    return
                else:
                    return
            if config.honeypot_channel:
                await self._repost_warning(guild)

    async def _repost_warning(self, guild: discord.Guild) -> None:
        await self._guild_context.update_config(honeypot_warning=0, honeypot_armed_at=0)
        channel = _get_usable_channel(guild, self._guild_context.config.honeypot_channel)
        if channel is None or self._repost_cooldown.update_rate_limit(self._guild_context.clock() / SECOND):
            log.warning("The honeypot of server %s is disarmed until its warning can be posted.", guild.id)
            return
        try:
            await self._arm(channel)
        except REQUEST_ERRORS as error:
            log_failure(f"The honeypot's warning in server {guild.id}", error)

    async def _arm(self, channel: discord.TextChannel) -> None:
        first_catalogue = get_channel_catalogue(self._guild_context, channel.guild, channel)
        catalogues = dict.fromkeys([first_catalogue, *map(get_catalogue, LANGUAGES)])
        payload = build_payload("\n".join(translate("honeypot-warning") for translate in catalogues))
        warning = await retry_server_errors(lambda: channel.send(**payload))
        await self._guild_context.update_config(
            honeypot_channel=channel.id,
            honeypot_warning=warning.id,
            honeypot_armed_at=to_milliseconds(warning.created_at),
        )
        log.info("Armed the honeypot %s in server %s.", channel.id, channel.guild.id)


async def has_recent_chat(channel: discord.TextChannel) -> bool:
    """Return whether a member posted in `channel` in the past week, which suggests that it was chosen by mistake."""
    recent_messages = channel.history(limit=50, after=discord.utils.utcnow() - timedelta(weeks=1), oldest_first=False)
    return any([convert.is_member_message(message) async for message in recent_messages])


def _get_usable_channel(guild: discord.Guild, channel_id: int) -> discord.TextChannel | None:
    channel = guild.get_channel(channel_id)
    if isinstance(channel, discord.TextChannel) and not access.get_missing_permissions(channel, REQUIRED_PERMISSIONS):
        return channel
    return None
