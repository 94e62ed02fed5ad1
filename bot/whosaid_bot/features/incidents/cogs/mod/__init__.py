"""/whosaid-mod: one command group, combined from a mixin for each subject."""

from discord import app_commands
from discord.ext import commands

from whosaid_bot.features.incidents.cogs.mod.history import HistoryCommands
from whosaid_bot.features.incidents.cogs.mod.labels import LabelCommands
from whosaid_bot.features.incidents.cogs.mod.links import LinkCommands
from whosaid_bot.features.incidents.cogs.mod.scan import ScanCommands
from whosaid_bot.translator import make_locale_str


@app_commands.guild_only()
@app_commands.default_permissions(manage_messages=True)
class ModeratorCog(
    LinkCommands,
    HistoryCommands,
    LabelCommands,
    ScanCommands,
    commands.GroupCog,
    name="whosaid mod",
    group_name="whosaid-mod",
    group_description=make_locale_str("command-mod"),
):
    """The /whosaid-mod commands and their buttons."""
