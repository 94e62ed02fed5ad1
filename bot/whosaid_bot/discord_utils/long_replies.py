"""Ephemeral replies that may exceed Discord's message length limit."""

from collections.abc import Iterable
from typing import Any

import discord

from whosaid_bot.discord_utils.replies import send_reply

MAX_MESSAGE_LENGTH = 2000


def paginate_lines(lines: Iterable[str]) -> list[str]:
    """Pack `lines` into as few pages of `MAX_MESSAGE_LENGTH` as possible. Each line must fit in one page."""
    pages = [""]
    for line in lines:
        if len(pages[-1]) + len(line) >= MAX_MESSAGE_LENGTH:
            pages.append("")
        pages[-1] += line + "\n"
    return [page.strip() for page in pages if page.strip()]


async def reply_with_lines(
    interaction: discord.Interaction, lines: Iterable[str], *, buttons: Iterable[discord.ui.Item[Any]] = ()
) -> None:
    """Send `lines` in as many replies as needed, with `buttons` on the last."""
    *pages, last_page = paginate_lines(lines)
    for page in pages:
        await send_reply(interaction, page)
    await send_reply(interaction, last_page, buttons=buttons)
