"""Resolves a message link, if the requester can read the linked message."""

import re
from typing import NamedTuple

import discord

from whosaid_bot.discord_utils import access, convert
from whosaid_bot.discord_utils.replies import UserFacingError

_MESSAGE_LINK_PATTERN = re.compile(
    r"<?https?://(?:(?:ptb|canary|www)\.)?discord(?:app)?\.com/channels/(\d{1,20}|@me)/(\d{1,20})/(\d{1,20})/?>?"
)


class LinkedMessage(NamedTuple):
    """A fetched message and its channel."""

    message: discord.Message
    channel_ref: convert.ChannelRef


def is_message_link(text: str) -> bool:
    """Return whether `text` consists of exactly one message link."""
    return _MESSAGE_LINK_PATTERN.fullmatch(text.strip()) is not None


async def fetch_linked_message(
    bot: discord.Client, requester: discord.Member, destination_channel: object, text: str
) -> LinkedMessage | None:
    """Return the message that `text` links to, or None if `text` is not a message link.

    Raises the same `UserFacingError` for every failure, so that it discloses nothing about a channel that `requester`
    can't view.
    """
    link_match = _MESSAGE_LINK_PATTERN.fullmatch(text.strip())
    if link_match is None:
        return None
    guild_id, channel_id, message_id = link_match.groups()
    guild = requester.guild
    channel = await convert.resolve_channel(guild, int(channel_id)) if guild_id == str(guild.id) else None
    is_readable = channel is not None and await access.can_read_channel_or_thread(
        requester, channel, destination_channel
    )
    message = await convert.fetch_message(bot, guild, channel_id, message_id) if is_readable else None
    if channel is None or message is None:
        raise UserFacingError("message-link-refused")
    return LinkedMessage(message, convert.get_channel_ref(channel))
