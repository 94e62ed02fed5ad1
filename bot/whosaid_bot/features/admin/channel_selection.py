"""Expands selected channels and categories into channels, and checks the permissions in each."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse

import discord
from discord.abc import GuildChannel

from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.permissions import format_permission_names
from whosaid_bot.discord_utils.replies import UserFacingError, get_user_catalogue
from whosaid_bot.features.admin.rules.setup import SetupPlan
from whosaid_bot.features.admin.views import notices
from whosaid_bot.features.admin.views.notices import MonitorableChannel
from whosaid_bot.storage.config import Config

ChannelOrCategory = MonitorableChannel | discord.CategoryChannel


@dataclass
class PermissionIssues:
    """The channels of a plan that must be skipped because of a missing permission, or as the honeypot."""

    missing_bot_permissions: dict[str, list[str]] = field(default_factory=dict)
    """The names of the permissions that the bot lacks, by channel id."""
    unreadable_by_admin: list[str] = field(default_factory=list)
    """The ids of channels that the admin can't read, and therefore may not add."""
    honeypot_ids: list[str] = field(default_factory=list)
    """The honeypot's id, if the plan would learn it or send alerts to it."""

    def __bool__(self) -> bool:
        return bool(self.missing_bot_permissions or self.unreadable_by_admin or self.honeypot_ids)


def get_channel_ids(channels: Iterable[GuildChannel]) -> tuple[str, ...]:
    """Return the ids of `channels` as strings, the form in which they are stored."""
    return tuple(str(channel.id) for channel in channels)


def expand_channels(target: GuildChannel, admin: discord.Member) -> list[MonitorableChannel]:
    """Return `[target]` for a supported channel, or for a category its supported channels that `admin` can view."""
    if isinstance(target, discord.CategoryChannel):
        return [
            channel
            for channel in target.channels
            if isinstance(channel, MonitorableChannel) and can_view(admin, channel)
        ]
    return [target] if isinstance(target, MonitorableChannel) else []


def has_hidden_channels(target: GuildChannel | None) -> bool:
    """Return whether `target` is a category with a channel that the bot can't view, or is itself hidden and empty.

    Discord obfuscates the overwrites of such a channel, so it appears to be hidden from the admin too.
    """
    if not isinstance(target, discord.CategoryChannel):
        return False
    return not all(access.is_visible_to_bot(channel) for channel in target.channels or [target])


def require_channels(
    interaction: discord.Interaction, target: ChannelOrCategory, admin: discord.Member
) -> list[MonitorableChannel]:
    """Return `expand_channels(target, admin)`. Raise `UserFacingError` with the cause if it is empty."""
    if visible_channels := expand_channels(target, admin):
        return visible_channels
    if has_hidden_channels(target):
        permissions = format_permission_names(get_user_catalogue(interaction), ["view_channel"])
        raise UserFacingError("error-bot-lacks", channel=target.mention, permissions=permissions)
    raise UserFacingError("category-empty", category=target.mention)


def can_view(member: discord.Member, channel: GuildChannel | None) -> bool:
    """Return whether `channel` exists and `member` has View Channel in it."""
    return channel is not None and channel.permissions_for(member).view_channel


def is_readable_by_role(role: discord.Role, channel: GuildChannel) -> bool:
    """Return whether someone with only this role, besides @everyone, can read the channel."""
    permissions = channel.permissions_for(role)
    can_connect = permissions.connect or not isinstance(channel, discord.VoiceChannel)
    return permissions.view_channel and permissions.read_message_history and can_connect


def is_private(channel: GuildChannel) -> bool:
    """Return whether @everyone is unable to read `channel`.

    A channel restricted to a general Member role is private too: without the member list, that role is
    indistinguishable from a staff role.
    """
    return not is_readable_by_role(channel.guild.default_role, channel)


def partition_by_privacy(
    target: ChannelOrCategory,
    channels: Sequence[MonitorableChannel],
    role: discord.Role | None,
    is_allowed: Callable[[str], bool] = lambda _: False,
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Partition `channels` into `(included_ids, excluded_ids)`.

    A private channel is excluded unless it is `target` itself, `role` can read it, or `is_allowed` accepts its id.
    """

    def is_included(channel: GuildChannel) -> bool:
        is_readable = not is_private(channel) or (role is not None and is_readable_by_role(role, channel))
        return channel == target or is_readable or is_allowed(str(channel.id))

    return get_channel_ids(filter(is_included, channels)), get_channel_ids(filterfalse(is_included, channels))


def find_permission_issues(plan: SetupPlan, config: Config, admin: discord.Member) -> PermissionIssues:
    """Check the bot's and `admin`'s permissions in each channel that `plan` starts to learn, watch or backfill."""
    permission_issues = PermissionIssues()
    notice_channel_ids = {
        *plan.learn,
        *(channel for channel in plan.watch if channel in plan.remove or not config.is_monitored(channel)),
    }
    for channel_id in dict.fromkeys([*plan.learn, *plan.watch, *plan.backfill]):
        if channel_id == str(config.honeypot_channel) and channel_id in plan.learn:
            permission_issues.honeypot_ids.append(channel_id)
            continue
        channel = access.get_channel_by_id(admin.guild, channel_id)
        if not isinstance(channel, MonitorableChannel):
            permission_issues.unreadable_by_admin.append(channel_id)
            continue
        missing = access.get_missing_permissions(channel, access.READ_PERMISSIONS)
        if channel_id in notice_channel_ids:
            missing += notices.get_missing_permissions(channel)
        if missing:
            permission_issues.missing_bot_permissions[channel_id] = list(dict.fromkeys(missing))
        elif not access.can_read_channel(admin, channel, channel):
            permission_issues.unreadable_by_admin.append(channel_id)
    return permission_issues


def exclude_blocked_channels(plan: SetupPlan, permission_issues: PermissionIssues) -> SetupPlan:
    """Return `plan` without the channels listed in `permission_issues`."""
    return plan.exclude_channels(
        {
            *permission_issues.missing_bot_permissions,
            *permission_issues.unreadable_by_admin,
            *permission_issues.honeypot_ids,
        }
    )


def compute_checksum(value: object) -> str:
    """Return the CRC-32 of `repr(value)` in hex. A button stores it to detect changes since it was shown."""
    return f"{zlib.crc32(repr(value).encode()):08x}"
