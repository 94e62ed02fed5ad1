"""Setup instructions for users who run a command before any channel is opted in."""

import discord

from whosaid_bot.discord_utils.replies import UserFacingError
from whosaid_bot.storage.config import Config


def require_setup(interaction: discord.Interaction, config: Config) -> None:
    """Raise `UserFacingError` with a setup hint if `config` has no opted-in channel."""
    if not config.channels:
        raise UserFacingError(get_setup_hint_key(interaction))


def get_setup_hint_key(interaction: discord.Interaction) -> str:
    """Return the catalogue key of the setup hint: the command for an admin, and whom to ask for other members."""
    return "not-set-up-admin" if interaction.permissions.manage_guild else "not-set-up-member"
