"""Determines which opted-in channels a reply may use, and whether the reply may be public."""

from typing import NamedTuple

import discord

from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.replies import UserFacingError, get_channel_catalogue, get_user_catalogue
from whosaid_bot.discord_utils.setup_hint import require_setup
from whosaid_bot.locales import Catalogue
from whosaid_bot.runtime.guilds import GuildContext


class ChannelScope(NamedTuple):
    """The opted-in channels that the requester can read, and the subset that the destination's whole audience can
    read.
    """

    readable_channels: list[str]
    shared_channels: list[str]

    @property
    def is_public(self) -> bool:
        """Return whether a reply computed from `readable_channels` may be sent publicly."""
        return self.shared_channels == self.readable_channels


def get_channel_scope(
    interaction: discord.Interaction, guild_context: GuildContext, member: discord.Member
) -> ChannelScope:
    """Return the scope of `member` in the interaction's channel.

    Raises `UserFacingError` if the member can read no opted-in channel.
    """
    require_setup(interaction, guild_context.config)
    destination_channel = interaction.channel
    readable_channels = access.get_readable_channels(guild_context.config, member, destination_channel)
    if not readable_channels:
        raise UserFacingError("no-readable-channels")
    return ChannelScope(
        readable_channels,
        [channel for channel in readable_channels if is_shared_channel(member.guild, channel, destination_channel)],
    )


def is_shared_channel(guild: discord.Guild, channel_id: str, destination_channel: object) -> bool:
    """Return whether every member who can view `destination_channel` can read the channel with `channel_id`."""
    return access.can_audience_read(destination_channel, access.get_channel_by_id(guild, channel_id))


def get_shared_channels(guild_context: GuildContext, guild: discord.Guild, destination_channel: object) -> list[str]:
    """Return the ids of the opted-in channels that every member who can view `destination_channel` can read."""
    return [
        channel for channel in guild_context.config.channels if is_shared_channel(guild, channel, destination_channel)
    ]


def get_reply_catalogue(
    interaction: discord.Interaction, guild_context: GuildContext, guild: discord.Guild, *, public: bool
) -> Catalogue:
    """Return the catalogue of the channel's language if `public`, else that of the user's locale."""
    if public:
        return get_channel_catalogue(guild_context, guild, interaction.channel)
    return get_user_catalogue(interaction)


def require_send_permission(interaction: discord.Interaction) -> None:
    """Raise `UserFacingError` if the user can't send messages in the channel, so that a button can't bypass a mute."""
    permissions = interaction.permissions
    is_thread = isinstance(interaction.channel, discord.Thread)
    if not (permissions.send_messages_in_threads if is_thread else permissions.send_messages):
        raise UserFacingError("share-cannot-post")
