"""Helpers for sending localized replies with mentions disabled and members' text escaped."""

import re
from collections.abc import Iterable
from typing import Any

import aiohttp
import discord
import regex

from whosaid_bot.locales import Catalogue, get_catalogue, get_language
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_classifier.markup import sanitize_text

BUTTON_PREFIX = "whosaid"
EMBED_COLOUR = discord.Colour(0x4E9A8B)
REQUEST_ERRORS = (discord.HTTPException, aiohttp.ClientError, OSError)

_PLACEHOLDER_KEY = "whosaid_placeholder"
"""The key in `Interaction.extras` for the visibility of a deferred response that has no content yet."""
_MARKDOWN = re.compile(r"[\\*_~`|<>\[\]#:/-]|(?<=\d)\.(?= )")
_UNPRINTABLE = regex.compile(r"(?!\n)[\p{Cc}\p{Bidi_Control}]")


class UserFacingError(Exception):
    """Aborts a command or button handler. The user sees the catalogue message `key`, formatted with `variables`."""

    def __init__(self, key: str, /, **variables: object) -> None:
        super().__init__(key)
        self.key = key
        self.variables = variables


def get_user_catalogue(interaction: discord.Interaction) -> Catalogue:
    """Return the catalogue for ephemeral replies, in the user's locale."""
    return get_catalogue(get_language(interaction.locale.value))


def get_guild_catalogue(guild_context: GuildContext, guild: discord.Guild) -> Catalogue:
    """Return the catalogue of the guild's language, for text that is not posted in a channel."""
    return get_catalogue(guild_context.config.language or get_language(guild.preferred_locale.value))


def get_channel_catalogue(
    guild_context: GuildContext, guild: discord.Guild, channel: discord.abc.Snowflake | int | None
) -> Catalogue:
    """Return the catalogue for public messages in `channel`: its language, its parent's, or else the guild's."""
    if isinstance(channel, int):
        channel = guild.get_channel_or_thread(channel)
    channel_id = channel.parent_id if isinstance(channel, discord.Thread) else channel and channel.id
    language = guild_context.config.channel_languages.get(str(channel_id))
    return get_catalogue(language) if language else get_guild_catalogue(guild_context, guild)


def escape_text(text: str, max_length: int = 40) -> str:
    """Truncate `text` and escape markdown, mentions and links.

    The result has at most `2 * max_length + 1` characters.
    """
    text = _UNPRINTABLE.sub("", sanitize_text(text))
    truncated_text = text if len(text) <= max_length else text[:max_length] + "…"
    return _MARKDOWN.sub(r"\\\g<0>", truncated_text).replace("@", "@\u200b")


def format_block_quote(text: str, max_length: int) -> str:
    """Return `text` escaped, as a block quote of up to 8 lines and `2 * max_length + 20` characters."""
    lines = [line for line in text.splitlines() if line.strip()]
    compact_text = "\n".join([*lines[:7], " ".join(lines[7:])]).strip()
    return "> " + escape_text(compact_text, max_length).replace("\n", "\n> ")


def format_percent(fraction: float) -> str:
    return f"{fraction:.0%}"


def format_bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"• {line}" for line in lines)


def make_jump_url(guild_id: int, channel_id: str, thread_id: str, message_id: str) -> str:
    """Return the link to a message."""
    return f"https://discord.com/channels/{guild_id}/{thread_id or channel_id}/{message_id}"


def make_custom_id(action: str, *arguments: object) -> str:
    """Return the custom id that routes a component or modal to the `on_button(action)` handler with `arguments`."""
    return ":".join([BUTTON_PREFIX, action, *map(str, arguments)])


def make_button(
    label: str, action: str, *arguments: object, style: discord.ButtonStyle = discord.ButtonStyle.secondary
) -> discord.ui.Button[discord.ui.View]:
    """Return a button for the `on_button(action)` handler."""
    return discord.ui.Button(label=label[:80], custom_id=make_custom_id(action, *arguments), style=style)


def build_payload(
    text: str | None = None, *, embed: discord.Embed | None = None, buttons: Iterable[discord.ui.Item[Any]] = ()
) -> dict[str, Any]:
    """Return keyword arguments for a send or edit. Mentions are always disabled, regardless of the host's default."""
    view = discord.ui.View(timeout=None)
    for item in buttons:
        view.add_item(item)
    # discord.py serializes a stopped view's components but does not keep it in its view store.
    view.stop()
    return {"content": text, "embed": embed, "view": view, "allowed_mentions": discord.AllowedMentions.none()}


def drop_none_values(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return `arguments` without the None values, for discord.py calls that reject None."""
    return {key: value for key, value in arguments.items() if value is not None}


async def send_reply(
    interaction: discord.Interaction,
    text: str | None = None,
    *,
    embed: discord.Embed | None = None,
    buttons: Iterable[discord.ui.Item[Any]] = (),
    public: bool = False,
    file: discord.File | None = None,
) -> None:
    """Send the initial response, fill in the deferred one, or send a follow-up.

    A deferred response keeps its visibility, so a public one is deleted if this reply is not `public`.
    """
    payload = build_payload(text, embed=embed, buttons=buttons)
    arguments = drop_none_values(payload | {"file": file})
    placeholder = interaction.extras.get(_PLACEHOLDER_KEY)
    if not interaction.response.is_done():
        await interaction.response.send_message(**arguments, ephemeral=not public)
    elif placeholder == "ephemeral" or (placeholder == "public" and public):
        await edit_reply(interaction, **payload, attachments=[file] if file else [])
    elif placeholder:
        # Until the deferred response is completed, a follow-up would replace it and become public.
        await edit_reply(interaction, content="…")
        await interaction.followup.send(**arguments, ephemeral=True)
        await interaction.delete_original_response()
    else:
        await interaction.followup.send(**arguments, ephemeral=not public)


async def edit_reply(interaction: discord.Interaction, **payload: Any) -> discord.InteractionMessage:
    """Edit the original response, after which `send_reply` sends follow-ups."""
    message = await interaction.edit_original_response(**payload)
    interaction.extras.pop(_PLACEHOLDER_KEY, None)
    return message


async def defer_reply(interaction: discord.Interaction, *, public: bool = False) -> None:
    """Acknowledge `interaction` within Discord's 3-second timeout. Complete it with `send_reply` or `edit_reply`."""
    await interaction.response.defer(ephemeral=not public, thinking=True)
    interaction.extras[_PLACEHOLDER_KEY] = "public" if public else "ephemeral"
