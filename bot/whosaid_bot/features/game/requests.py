"""The game's Discord requests. They use only ids, since archived threads are not cached."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Literal

import discord

from whosaid_bot.discord_utils import convert
from whosaid_bot.discord_utils.retries import retry_server_errors
from whosaid_bot.features.game.rules.quotes import OriginalMessage
from whosaid_bot.message import Message

_UNKNOWN_CHANNEL, _UNKNOWN_MESSAGE = 10003, 10008


async def fetch_original(
    client: discord.Client, guild: discord.Guild, quote: Message
) -> OriginalMessage | Literal["deleted", "unreadable"]:
    """Fetch the current version of `quote` from Discord, or return "deleted" or "unreadable"."""
    channel = client.get_partial_messageable(int(quote.thread or quote.channel), guild_id=guild.id)
    try:
        message = await retry_server_errors(partial(channel.fetch_message, int(quote.id)))
    except (discord.NotFound, discord.Forbidden) as error:
        return "deleted" if error.code in (_UNKNOWN_CHANNEL, _UNKNOWN_MESSAGE) else "unreadable"
    names = [name for name in (message.author.name, message.author.global_name) if name]
    return OriginalMessage(convert.to_authored_message(message, convert.ChannelRef(quote.channel, quote.thread)), names)


def get_partial_message(client: discord.Client, channel_id: str, message_id: str) -> discord.PartialMessage:
    """Return a `PartialMessage` for `message_id` in `channel_id`, without a request."""
    return client.get_partial_messageable(int(channel_id)).get_partial_message(int(message_id))


async def edit_message(message: discord.PartialMessage, content: dict[str, Any]) -> None:
    """Edit `message`, ignoring a deleted, locked or inaccessible one. Only transient errors are raised."""
    await _try_request(partial(message.edit, **content))


async def redact_or_delete_message(message: discord.PartialMessage, content: dict[str, Any]) -> None:
    """Replace `message` with `content`, or delete it if that is rejected: an archived thread allows deletion but no
    edit.
    """
    if not await _try_request(partial(message.edit, **content)):
        await _try_request(message.delete)


async def _try_request(request: Callable[[], Awaitable[object]]) -> bool:
    """Call `request` and return whether it succeeded. Retryable errors (HTTP 429 and 5xx) are raised."""
    try:
        await retry_server_errors(request)
    except discord.HTTPException as error:
        if error.status >= 500 or error.status == 429:
            raise
        return False
    return True
