"""Finds the channel that a guild's alerts go to."""

import discord

from whosaid_bot.discord_utils import access
from whosaid_bot.runtime.guilds import GuildContext


def get_alert_channel(guild_context: GuildContext, guild: discord.Guild) -> discord.TextChannel | None:
    """Return the alert channel, or None if it is unset, deleted or not writable by the bot."""
    return get_writable_channel(guild, guild_context.config.alert_channel)


def get_writable_channel(guild: discord.Guild, channel_id: int) -> discord.TextChannel | None:
    """Return the text channel `channel_id`, or None if it is deleted or not writable by the bot."""
    channel = guild.get_channel(channel_id)
    if isinstance(channel, discord.TextChannel) and not access.get_missing_permissions(
        channel, access.SEND_PERMISSIONS
    ):
        return channel
    return None
