"""Decides which stored records a moderator may be shown."""

import discord

from whosaid_bot.discord_utils import access


def can_view_records(member: discord.Member, channel_id: str, destination_channel: object) -> bool:
    """Return whether `member` may see labels and history from `channel_id` in `destination_channel`.

    A record without a channel, such as an imported label, is visible. A deleted channel or a private thread has unknown
    permissions, so it requires Administrator.
    """
    if channel := access.get_channel_by_id(member.guild, channel_id):
        return access.can_read_channel(member, channel, destination_channel)
    return not channel_id or member.guild_permissions.administrator
