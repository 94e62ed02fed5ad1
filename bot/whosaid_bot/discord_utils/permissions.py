"""Permission checks that raise `UserFacingError` when the caller or the bot lacks a permission."""

from collections.abc import Iterable

import discord

from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.replies import UserFacingError, get_user_catalogue
from whosaid_bot.locales import Catalogue
from whosaid_bot.storage.config import Config


def require_admin(interaction: discord.Interaction) -> discord.Member:
    """Return the caller, or raise if they lack Manage Server. Guilds can override a command's default permissions."""
    if not isinstance(interaction.user, discord.Member) or not interaction.permissions.manage_guild:
        raise UserFacingError("error-not-admin")
    return interaction.user


def can_moderate_channel(config: Config, member: discord.Member, channel_id: str) -> bool:
    """Return whether `member` is a moderator of the channel with the stored id `channel_id`."""
    return access.is_moderator(config, member, access.get_parent_channel_by_id(member.guild, channel_id))


def require_moderator(config: Config, member: discord.Member, channel_id: str) -> None:
    """Raise unless `member` moderates `channel_id`. Discord lets anyone who sees a button click it."""
    if not can_moderate_channel(config, member, channel_id):
        raise UserFacingError("error-not-moderator")


def require_permissions(
    interaction: discord.Interaction,
    channel: discord.abc.GuildChannel | discord.Thread,
    required_permissions: Iterable[str],
) -> None:
    """Raise an error that lists the `required_permissions` that the bot lacks in `channel`, if any."""
    if missing_permissions := access.get_missing_permissions(channel, dict.fromkeys(required_permissions)):
        raise UserFacingError(
            "error-bot-lacks",
            channel=channel.mention,
            permissions=format_permission_names(get_user_catalogue(interaction), missing_permissions),
        )


def format_permission_names(translate: Catalogue, permissions: Iterable[str]) -> str:
    """Return the localized names of `permissions`, as Discord's settings show them, separated by commas."""
    return ", ".join(translate(f"permission-{permission.replace('_', '-')}") for permission in permissions)
