"""Combines the /whosaid-admin mixins into one command group, and defines the reset command."""

from collections.abc import Collection
from copy import replace
from typing import Any, cast

import discord
from discord import app_commands
from discord.ext import commands

from whosaid_bot.clock import to_milliseconds
from whosaid_bot.core import erasure
from whosaid_bot.discord_utils.app import App
from whosaid_bot.discord_utils.base import handle_errors, on_button
from whosaid_bot.discord_utils.confirmation import request_confirmation, show_confirmed_progress
from whosaid_bot.discord_utils.permissions import require_admin
from whosaid_bot.discord_utils.replies import build_payload, get_user_catalogue
from whosaid_bot.features.admin.cogs.backfill import BackfillCommands
from whosaid_bot.features.admin.cogs.channels import ChannelCommands
from whosaid_bot.features.admin.cogs.labels import LabelCommands
from whosaid_bot.features.admin.cogs.settings import SettingsCommands
from whosaid_bot.features.admin.cogs.setup import SetupCommands
from whosaid_bot.features.admin.cogs.status import StatusCommands
from whosaid_bot.features.admin.views.settings import get_loaded_settings
from whosaid_bot.settings import Feature
from whosaid_bot.translator import make_locale_str


@app_commands.guild_only()
@app_commands.default_permissions(manage_guild=True)
class AdminCog(
    SetupCommands,
    ChannelCommands,
    BackfillCommands,
    SettingsCommands,
    StatusCommands,
    LabelCommands,
    commands.GroupCog,
    name="whosaid admin",
    group_name="whosaid-admin",
    group_description=make_locale_str("command-admin"),
):
    """The /whosaid-admin commands and their buttons. All of them need Manage Server."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        group = cast(app_commands.Group, self.app_command)
        if not self.has_moderation:
            group.remove_command("labels")
            self.channel.remove_command("watch")
        _remove_unloaded_options(self.change_settings, app.settings.features)

    @app_commands.command(description=make_locale_str("command-reset"))
    @handle_errors()
    async def reset(self, interaction: discord.Interaction) -> None:
        """Prompt for confirmation before erasing the guild's learned data."""
        require_admin(interaction)
        await request_confirmation(interaction, get_user_catalogue(interaction)("reset-question"), "reset")

    @on_button("reset")
    async def confirm_reset(self, interaction: discord.Interaction) -> None:
        """Erase the guild's learned data."""
        guild_context, _ = await self.resolve_admin(interaction)
        async with show_confirmed_progress(interaction, "reset-done"):
            await erasure.reset_guild(guild_context, to_milliseconds(interaction.created_at))

    @on_button("keep")
    async def cancel_prompt(self, interaction: discord.Interaction) -> None:
        """Handle the Cancel button of any confirmation prompt."""
        await interaction.response.edit_message(**build_payload(get_user_catalogue(interaction)("confirm-called-off")))


def _remove_unloaded_options(command: app_commands.Command[Any, ..., None], features: Collection[Feature]) -> None:
    """Remove the options and `clear` choices of the settings `command` that have no effect with `features`."""
    loaded_names = get_loaded_settings(features)
    # discord.py has no public way to remove an option. Each cog instance has its own copy of this dictionary.
    options = command._params
    clear_option = options["clear"]
    for name in options.keys() - loaded_names:
        del options[name]
    choice_prefixes = tuple(name.replace("_", "-") for name in loaded_names)
    if choices := [choice for choice in clear_option.choices if str(choice.value).startswith(choice_prefixes)]:
        options["clear"] = replace(clear_option, choices=choices)
