"""Formats the incident section of the status report."""

import discord

from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.alert_channel import get_alert_channel
from whosaid_bot.discord_utils.permissions import format_permission_names
from whosaid_bot.features.incidents.publisher import AlertPublisher
from whosaid_bot.features.incidents.rules import records
from whosaid_bot.features.incidents.views.results import format_deletion_failures, format_failure
from whosaid_bot.locales import Catalogue
from whosaid_bot.runtime.guilds import GuildContext


async def format_incident_status(
    guild_context: GuildContext, guild: discord.Guild, translate: Catalogue, *, include_counts: bool
) -> list[str]:
    """Return lines with the past week's totals and failures, then any misconfiguration of the alert channel or role.

    The counts include private channels, so pass `include_counts=False` for a member who cannot read the alerts.
    """
    if not guild_context.config.alert_channel:
        return []
    channel_error = _format_channel_error(guild_context, guild, translate)
    lines = (
        await _format_weekly_totals(guild_context, translate, explain_unsent=not channel_error)
        if include_counts
        else []
    )
    error_text = channel_error or _format_role_error(guild_context, guild, translate)
    return [*lines, error_text] if error_text else lines


async def _format_weekly_totals(
    guild_context: GuildContext, translate: Catalogue, *, explain_unsent: bool
) -> list[str]:
    totals, failure_counts = await records.get_weekly_totals(guild_context)
    lines = [
        translate(
            "week-totals",
            incidents=totals.incident_count,
            removed=totals.deleted_message_count,
            false=totals.false_positive_count,
        ),
        *format_deletion_failures(translate, failure_counts, ["manage_messages"]),
    ]
    if totals.failed_action_count:
        lines.append(translate("week-failed-actions", count=totals.failed_action_count))
    if totals.unsent_alert_count:
        lines.append(translate("week-unsent", count=totals.unsent_alert_count))
        if explain_unsent and (failure := guild_context.get_state(AlertPublisher).last_failure):
            lines.append(format_failure(translate, failure, access.SEND_PERMISSIONS))
    return lines


def _format_channel_error(guild_context: GuildContext, guild: discord.Guild, translate: Catalogue) -> str:
    channel = guild.get_channel(guild_context.config.alert_channel)
    if not isinstance(channel, discord.TextChannel):
        return translate("fault-alert-channel-gone")
    missing_permission_names = format_permission_names(
        translate, access.get_missing_permissions(channel, access.SEND_PERMISSIONS)
    )
    return (
        translate("fault-alert-channel", channel=channel.mention, permissions=missing_permission_names)
        if missing_permission_names
        else ""
    )


def _format_role_error(guild_context: GuildContext, guild: discord.Guild, translate: Catalogue) -> str:
    channel, role = get_alert_channel(guild_context, guild), guild.get_role(guild_context.config.alert_role)
    if channel is None or not guild_context.config.alert_role:
        return ""
    if role is None:
        return translate("fault-alert-role-gone")
    can_ping = role.mentionable or channel.permissions_for(guild.me).mention_everyone
    return "" if can_ping else translate("fault-alert-role", role=role.mention)
