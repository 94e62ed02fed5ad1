"""Preconditions that both games check before they act on an interaction."""

import discord

from whosaid_bot.discord_utils import access, scope
from whosaid_bot.discord_utils.permissions import require_permissions
from whosaid_bot.discord_utils.replies import UserFacingError
from whosaid_bot.discord_utils.setup_hint import require_setup
from whosaid_bot.runtime.guilds import GuildContext

GameChannel = discord.abc.GuildChannel | discord.Thread


def require_playable_channel(
    interaction: discord.Interaction, guild_context: GuildContext, guild: discord.Guild
) -> GameChannel:
    """Return the interaction's channel if the bot can post there and its audience can read an opted-in channel."""
    channel = interaction.channel
    require_setup(interaction, guild_context.config)
    if not isinstance(channel, GameChannel) or not scope.get_shared_channels(guild_context, guild, channel):
        raise UserFacingError("game-no-channels")
    require_permissions(interaction, channel, access.SEND_PERMISSIONS)
    return channel


def require_starter(interaction: discord.Interaction, starter_id: str) -> None:
    """Raise `UserFacingError` unless the user is the member with `starter_id`, or has Manage Messages."""
    if str(interaction.user.id) != starter_id and not interaction.permissions.manage_messages:
        raise UserFacingError("game-not-starter")
