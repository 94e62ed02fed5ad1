"""Confirmation prompts for destructive actions."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import discord

from whosaid_bot.discord_utils.replies import build_payload, get_user_catalogue, make_button, send_reply


async def request_confirmation(
    interaction: discord.Interaction, prompt: str, action: str, *arguments: object, label_key: str = "button-erase"
) -> None:
    """Reply with `prompt`, a button labelled `label_key` that triggers `action`, and a Cancel button."""
    translate = get_user_catalogue(interaction)
    confirm_button = make_button(translate(label_key), action, *arguments, style=discord.ButtonStyle.danger)
    await send_reply(interaction, prompt, buttons=[confirm_button, make_button(translate("button-cancel"), "keep")])


@asynccontextmanager
async def show_confirmed_progress(
    interaction: discord.Interaction, done_key: str, /, **variables: object
) -> AsyncIterator[None]:
    """Replace the prompt with a progress message on entry, and with the catalogue message `done_key` on success."""
    translate = get_user_catalogue(interaction)
    await interaction.response.edit_message(**build_payload(translate("confirm-working")))
    yield
    await interaction.edit_original_response(**build_payload(translate(done_key, **variables)))
