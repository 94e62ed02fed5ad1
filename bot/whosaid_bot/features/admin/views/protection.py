"""Formats the state of automatic actions, and what prevents them from working."""

from collections.abc import Iterable

import discord

from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.permissions import format_permission_names
from whosaid_bot.features.admin.rules.protection import PROTECT_PERMISSIONS
from whosaid_bot.features.incidents import honeypot
from whosaid_bot.locales import Catalogue
from whosaid_bot.storage.config import Config

_MAX_ROLE_COUNT = 5


def get_missing_guild_permissions(guild: discord.Guild, required_permissions: Iterable[str]) -> list[str]:
    """Return the names in `required_permissions` that none of the bot's roles grants."""
    permissions = guild.me.guild_permissions
    return [name for name in required_permissions if not getattr(permissions, name)]


def format_permission_warnings(
    translate: Catalogue, config: Config, guild: discord.Guild, *, is_automatic: bool
) -> list[str]:
    """Return lines on the permissions that deletions and timeouts lack and, if `is_automatic`, on role hierarchy."""
    lines = []
    if missing_permissions := get_missing_guild_permissions(guild, PROTECT_PERMISSIONS):
        key = "protect-bot-lacks" if is_automatic else "next-moderation-permissions"
        lines.append(translate(key, permissions=format_permission_names(translate, missing_permissions)))
    if is_automatic and (roles := _get_outranking_roles(config, guild)):
        mentions = " ".join(role.mention for role in roles[:_MAX_ROLE_COUNT])
        lines.append(translate("protect-outranked", roles=mentions + (" …" if len(roles) > _MAX_ROLE_COUNT else "")))
    return lines


def format_honeypot_warnings(translate: Catalogue, config: Config, guild: discord.Guild) -> list[str]:
    """Return a line with the cause if the honeypot is set but has no effect."""
    if not config.honeypot_channel:
        return []
    if not config.alert_channel:
        return [translate("honeypot-no-alerts")]
    if config.honeypot_armed_at:
        return []
    channel = guild.get_channel(config.honeypot_channel)
    missing_permissions = access.get_missing_permissions(channel, honeypot.REQUIRED_PERMISSIONS) if channel else []
    lines = [translate("honeypot-disarmed")]
    if missing_permissions:
        lines.append(translate("status-missing", permissions=format_permission_names(translate, missing_permissions)))
    return lines


def _get_outranking_roles(config: Config, guild: discord.Guild) -> list[discord.Role]:
    """Return the roles whose members are not exempt, but whom the bot can't time out because of role hierarchy."""
    top_role, exempt_ids = guild.me.top_role, {config.moderator_role, *config.exempt_roles}
    return [
        role
        for role in guild.roles
        if role > top_role
        and role.id not in exempt_ids
        and not (role.is_bot_managed() or role.permissions.manage_messages or role.permissions.administrator)
    ]
