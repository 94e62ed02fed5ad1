"""Access checks, evaluated against the guild's current permissions."""

from collections.abc import Iterable

import discord
from discord.abc import GuildChannel

from whosaid_bot.discord_utils.channel_cache import OBFUSCATED_CHANNEL_FLAG, SPOILER_CHANNEL_FLAG, get_channel_cache
from whosaid_bot.storage.config import Config

READ_PERMISSIONS = ("view_channel", "read_message_history")
SEND_PERMISSIONS = ("view_channel", "send_messages", "embed_links")

_READ_TEXT_MASK = discord.Permissions(view_channel=True, read_message_history=True).value
_READ_VOICE_CHAT_MASK = _READ_TEXT_MASK | discord.Permissions(connect=True).value


def get_parent_channel(channel: object) -> GuildChannel | None:
    """Return the parent of a thread, `channel` itself if it is a guild channel, or None."""
    if isinstance(channel, discord.Thread):
        return channel.parent
    return channel if isinstance(channel, GuildChannel) else None


def get_channel_by_id(guild: discord.Guild, channel_id: str) -> GuildChannel | None:
    """Return the guild channel with `channel_id`, or None for a thread, a deleted channel or an imported channel
    name.
    """
    return guild.get_channel(int(channel_id)) if channel_id.isdecimal() else None


def get_parent_channel_by_id(guild: discord.Guild, channel_id: str) -> GuildChannel | None:
    """Return the guild channel with `channel_id`, or the parent if the id is a thread's, such as a private thread's."""
    return get_parent_channel(guild.get_channel_or_thread(int(channel_id))) if channel_id.isdecimal() else None


def get_missing_permissions(channel: GuildChannel | discord.Thread, required_permissions: Iterable[str]) -> list[str]:
    """Return the names in `required_permissions` that the bot lacks in `channel`."""
    names = list(required_permissions)
    if isinstance(channel, discord.Thread):
        names = ["send_messages_in_threads" if name == "send_messages" else name for name in names]
    elif _has_voice(channel) and "read_message_history" in names:
        names.append("connect")
    permissions = channel.permissions_for(channel.guild.me)
    return [name for name in names if not getattr(permissions, name)]


def can_read_channel(member: discord.Member, channel: GuildChannel | None, destination_channel: object) -> bool:
    """Return whether `member` can read `channel` and its content may be displayed in `destination_channel`."""
    if channel is None or not _can_display_in(channel, get_parent_channel(destination_channel)):
        return False
    required_mask = _get_read_mask(channel)
    return channel.permissions_for(member).value & required_mask == required_mask


async def can_read_channel_or_thread(
    member: discord.Member, channel: GuildChannel | discord.Thread | None, destination_channel: object
) -> bool:
    """Extend `can_read_channel` to threads. Membership of a private thread is fetched from Discord."""
    if not can_read_channel(member, get_parent_channel(channel), destination_channel):
        return False
    if (
        not isinstance(channel, discord.Thread)
        or not channel.is_private()
        or channel.permissions_for(member).manage_threads
    ):
        return True
    try:
        await channel.fetch_member(member.id)
    except discord.NotFound, discord.Forbidden:
        return False
    return True


def get_readable_channels(config: Config, member: discord.Member, destination_channel: object) -> list[str]:
    """Return the ids of the opted-in channels whose content `member` may be shown in `destination_channel`."""
    return [
        channel
        for channel in config.channels
        if can_read_channel(member, get_channel_by_id(member.guild, channel), destination_channel)
    ]


def can_audience_read(destination_channel: object, channel: GuildChannel | None) -> bool:
    """Return whether every member who can view `destination_channel` can read `channel`, for any set of roles.

    Discord replaces the overwrites of a channel that the bot can't view with one that denies @everyone, and still sends
    interactions from it. The audience of such a channel is unknown, so it is treated as every member.
    """
    parent_channel = get_parent_channel(destination_channel)
    if parent_channel is None or channel is None or not _can_display_in(channel, parent_channel):
        return False
    audiences = get_channel_cache(channel).get_audiences(channel.guild)
    known_channel = parent_channel if is_visible_to_bot(parent_channel) else None
    return audiences.is_covered(known_channel, channel, _get_read_mask(channel))


def get_member_permissions(member: discord.Member, channel: GuildChannel | None) -> discord.Permissions:
    """Return the permissions of `member` in `channel`, or in the guild if it is None, as for a deleted channel.

    The overwrites of a channel that the bot can't view are unknown, so the permissions that Discord sent with the
    member's interaction apply.
    """
    if channel is None:
        return member.guild_permissions
    if is_visible_to_bot(channel):
        return channel.permissions_for(member)
    return member.guild_permissions if member.resolved_permissions is None else member.resolved_permissions


def is_moderator(config: Config, member: discord.Member, channel: GuildChannel | None) -> bool:
    """Return whether `member` moderates `channel`, or the guild if it is None."""
    if member.bot:
        return False
    permissions = get_member_permissions(member, channel)
    has_moderator_role = member.get_role(config.moderator_role) is not None and not member.is_timed_out()
    return permissions.manage_messages or (has_moderator_role and permissions.view_channel)


def is_exempt(config: Config, member: discord.Member, channel: GuildChannel | None) -> bool:
    """Return whether the messages of `member` in `channel` are exempt from spam checks and moderation actions."""
    return (
        member.guild_permissions.manage_messages
        or is_moderator(config, member, channel)
        or any(member.get_role(role) for role in (config.moderator_role, *config.exempt_roles))
    )


def is_visible_to_bot(channel: GuildChannel) -> bool:
    """Return whether the bot can view `channel`, and so has its real name, flags and overwrites."""
    # A role that grants access can arrive before the channel's real data.
    is_obfuscated = _has_flag(channel, OBFUSCATED_CHANNEL_FLAG, default=False)
    return not is_obfuscated and channel.permissions_for(channel.guild.me).view_channel


def _has_flag(channel: GuildChannel, flag: int, *, default: bool) -> bool:
    """Return whether `channel` has `flag`, or `default` if its flags are unknown."""
    flags = get_channel_cache(channel).get_flags(channel)
    return default if flags is None else bool(flags & flag)


def _has_voice(channel: GuildChannel) -> bool:
    return isinstance(channel, discord.VoiceChannel | discord.StageChannel)


def _get_read_mask(channel: GuildChannel) -> int:
    return _READ_VOICE_CHAT_MASK if _has_voice(channel) else _READ_TEXT_MASK


def _can_display_in(source_channel: GuildChannel, destination_channel: GuildChannel | None) -> bool:
    """Return whether content from `source_channel` may be displayed in `destination_channel`, for any viewer.

    A bot can't determine a member's age, who opted in to a spoiler channel, or the actual overwrites of a channel that
    it can't view.
    """
    if destination_channel is None or destination_channel.id != source_channel.id:
        if getattr(source_channel, "nsfw", False) and not getattr(destination_channel, "nsfw", False):
            return False
        if _has_flag(source_channel, SPOILER_CHANNEL_FLAG, default=True) and not (
            destination_channel and _has_flag(destination_channel, SPOILER_CHANNEL_FLAG, default=False)
        ):
            return False
    return is_visible_to_bot(source_channel)
