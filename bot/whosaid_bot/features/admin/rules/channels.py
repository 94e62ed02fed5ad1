"""Selects the channels that are learned or watched for spam. Both require a notice in the channel first."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from copy import replace
from typing import Any, Literal

from whosaid_bot.core import consent, erasure
from whosaid_bot.features.admin.rules import overview
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import config

NoticeType = Literal["learning", "watching"]
SendNotice = Callable[[str, NoticeType], Awaitable[int | None]]
"""Sends a notice to a channel, and returns its timestamp, or None if sending failed."""


async def update_mapping(guild_context: GuildContext, setting: str, changes: Mapping[str, Any]) -> None:
    """Merge `changes` into the `Config` mapping named `setting`, in one transaction. A None value deletes its key."""
    if not changes:
        return
    async with guild_context.begin_config_write() as tx:
        current_config = await config.load_config(tx)
        merged_items = {**getattr(current_config, setting), **changes}.items()
        new_settings: dict[str, Any] = {setting: {key: value for key, value in merged_items if value is not None}}
        await config.save_settings(tx, replace(current_config, **new_settings))


async def opt_in_channels(guild_context: GuildContext, channels: Iterable[str], send_notice: SendNotice) -> list[str]:
    """Opt in each of `channels` from the time of its notice. Return those skipped because the notice failed."""
    failed_channels = []
    for channel in channels:
        if channel in guild_context.config.channels:
            continue
        notice_sent_at = await send_notice(channel, "learning")
        if notice_sent_at is None:
            failed_channels.append(channel)
        else:
            await overview.add_channel(guild_context, channel, notice_sent_at)
    return failed_channels


async def watch_channels(guild_context: GuildContext, channels: Iterable[str], send_notice: SendNotice) -> list[str]:
    """Watch each of `channels` for spam. Return those skipped because the notice failed."""
    failed_channels = []
    for channel in channels:
        has_notice = guild_context.config.is_monitored(channel) or await send_notice(channel, "watching") is not None
        if has_notice:
            await update_mapping(guild_context, "watch", {channel: True})
        else:
            failed_channels.append(channel)
    return failed_channels


async def unwatch_channels(guild_context: GuildContext, channels: Collection[str]) -> None:
    """Stop watching `channels` for spam, even those that are opted in to learning."""
    await update_mapping(guild_context, "watch", dict.fromkeys(channels, False))


async def clear_watch_overrides(guild_context: GuildContext, channels: Collection[str]) -> None:
    """Reset `channels` to the default: watched for spam only while opted in to learning."""
    await update_mapping(guild_context, "watch", dict.fromkeys(channels))


async def set_channel_language(
    guild_context: GuildContext, channels: Collection[str], language: str | None, send_notice: SendNotice
) -> list[str]:
    """Set the language of `channels`, or with None clear it, and renew the notices whose language changes.

    Return the channels where the new notice could not be sent.
    """
    old_config = guild_context.config
    await update_mapping(guild_context, "channel_languages", dict.fromkeys(channels, language))
    return [
        channel
        for channel in channels
        if old_config.is_monitored(channel)
        and channel != str(old_config.honeypot_channel)
        and old_config.channel_languages.get(channel, old_config.language) != (language or old_config.language)
        and await send_notice(channel, "learning" if channel in old_config.channels else "watching") is None
    ]


async def opt_out_channels(guild_context: GuildContext, channels: Collection[str]) -> None:
    """Stop learning in the channels, and erase what was learned there."""
    if channels:
        await erasure.remove_channels(guild_context, channels)


async def set_consent_mode(guild_context: GuildContext, send_notice: SendNotice, *, join_first: bool) -> list[str]:
    """Set `join_first`, and return the channels where the updated notice could not be sent.

    Enabling `join_first` erases the messages of every member who has not opted in.
    """
    if join_first == guild_context.config.join_first:
        return []
    try:
        await (consent.enable_join_first if join_first else consent.disable_join_first)(guild_context)
    finally:
        # The setting is saved before the erasure, so the old notices are outdated even if the erasure fails.
        outdated_channels = list(guild_context.config.channels) if guild_context.config.join_first == join_first else []
        failed_channels = [channel for channel in outdated_channels if await send_notice(channel, "learning") is None]
    return failed_channels
