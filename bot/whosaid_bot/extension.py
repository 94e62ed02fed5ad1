"""Installs whosaid's cogs in a discord.py bot."""

import asyncio
from collections.abc import Sequence

from discord.ext import commands

from whosaid_bot.discord_utils.app import App
from whosaid_bot.discord_utils.base import WhosaidCog
from whosaid_bot.errors import WhosaidError
from whosaid_bot.features.admin import cogs as admin
from whosaid_bot.features.game import cogs as game
from whosaid_bot.features.guess import cogs as guess
from whosaid_bot.features.history import cogs as history
from whosaid_bot.features.incidents import cogs as incidents
from whosaid_bot.features.privacy import cogs as privacy
from whosaid_bot.features.spam import cogs as spam
from whosaid_bot.locales import LANGUAGES, get_catalogue
from whosaid_bot.settings import REQUIRED_INTENTS, Feature, Settings
from whosaid_bot.storage.data_directory import DataDirectory

_COG_GROUPS: tuple[tuple[Sequence[type[WhosaidCog]], Feature | None], ...] = (
    (admin.COGS, None),
    # First to claim a message menu in a host bot, since reporting has no slash command.
    (incidents.COGS, Feature.MODERATION),
    (spam.COGS, Feature.MODERATION),
    (guess.COGS, Feature.GUESS),
    (game.COGS, Feature.GAME),
    (history.COGS, None),
    # Last, because one of its cogs closes the databases when it is unloaded.
    (privacy.COGS, None),
)
"""Each package's cogs in loading order, with the feature that enables them, or None if they always load."""


async def install_extension(bot: commands.Bot) -> None:
    """Check the intents of `bot`, unlock the data directory and add the cogs of the enabled features."""
    if missing_intents := [intent for intent in REQUIRED_INTENTS if not getattr(bot.intents, intent)]:
        raise WhosaidError(f"whosaid needs these intents switched on in the bot's code: {', '.join(missing_intents)}.")
    settings = Settings.from_environment()
    app = App(bot, settings, await asyncio.to_thread(DataDirectory.from_settings, settings))
    for language in LANGUAGES:
        await asyncio.to_thread(get_catalogue, language)
    for cog_classes, feature in _COG_GROUPS:
        if feature is None or feature in settings.features:
            for cog_class in cog_classes:
                await bot.add_cog(cog_class(app))
