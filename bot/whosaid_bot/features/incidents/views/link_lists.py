"""Formats the block and allow lists. Links are escaped, so that none can be clicked or previewed."""

from collections.abc import Sequence
from itertools import batched
from typing import Any

import discord

from whosaid_bot.clock import SECOND
from whosaid_bot.discord_utils.replies import build_payload, escape_text, make_button, make_custom_id
from whosaid_bot.features.incidents.rules.link_lists import hash_key
from whosaid_bot.locales import Catalogue
from whosaid_bot.storage.link_lists import ListedLink

PAGE_SIZE = 8
_MAX_KEY_LENGTH = 50


def format_key(key: str) -> str:
    """Return `key` truncated and escaped, on one line."""
    return escape_text(" ".join(key.split()), _MAX_KEY_LENGTH)


def build_list_payload(
    translate: Catalogue, entries: Sequence[ListedLink], page_index: int, notes: Sequence[str]
) -> dict[str, Any]:
    """Return the payload of one page of `entries`, below `notes`, with a menu that removes an entry."""
    if not entries:
        return build_payload("\n".join([*notes, translate("links-none")]))
    pages = list(batched(entries, PAGE_SIZE, strict=False))
    page_index = min(page_index, len(pages) - 1)
    lines = [*notes, translate("links-title", count=len(entries), page=page_index + 1, pages=len(pages))]
    for entry in pages[page_index]:
        parts = [
            translate("links-blocked" if entry.is_blocked else "links-allowed"),
            format_key(entry.key),
            entry.moderator and f"<@{entry.moderator}>",
            f"<t:{entry.created_at // SECOND}:d>",
        ]
        lines.append(" · ".join(filter(None, parts)))
    menu: discord.ui.Select[discord.ui.View] = discord.ui.Select(
        custom_id=make_custom_id("links-remove", page_index),
        placeholder=translate("links-pick"),
        options=[discord.SelectOption(label=entry.key[:100], value=hash_key(entry.key)) for entry in pages[page_index]],
    )
    page_buttons = [
        make_button(label, "links-page", index)
        for label, index in (
            (translate("button-back"), page_index - 1),
            (translate("button-next-page"), page_index + 1),
        )
        if 0 <= index < len(pages)
    ]
    return build_payload("\n".join(lines), buttons=[menu, *page_buttons])
