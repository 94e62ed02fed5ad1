"""Watches the channels that appear in a category after an admin has chosen it. They are never learned automatically."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import discord

from whosaid_bot.discord_utils import access
from whosaid_bot.errors import log
from whosaid_bot.features.admin.channel_selection import get_channel_ids, is_readable_by_role
from whosaid_bot.features.admin.rules import channels
from whosaid_bot.features.admin.rules.channels import SendNotice
from whosaid_bot.features.admin.views import notices
from whosaid_bot.features.admin.views.notices import MonitorableChannel
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.config import Config


def get_category_channels(guild: discord.Guild, category_id: str) -> list[MonitorableChannel]:
    """Return the supported channels in the category `category_id`, or none if it was deleted."""
    category = access.get_channel_by_id(guild, category_id)
    children = category.channels if isinstance(category, discord.CategoryChannel) else []
    return [channel for channel in children if isinstance(channel, MonitorableChannel)]


async def add_categories(
    guild_context: GuildContext, guild: discord.Guild, category_ids: Collection[str], role_ids: Sequence[int]
) -> None:
    """Watch future channels in `category_ids` that @everyone or one of `role_ids` can read."""
    config = guild_context.config
    roles_by_category = {id_: sorted({*config.watched_categories.get(id_, ()), *role_ids}) for id_ in category_ids}
    # The admin has just decided on the present channels, possibly by deselecting some.
    for category_id, category_role_ids in roles_by_category.items():
        await _mark_known(guild_context, guild, _iter_new_channels(config, guild, category_id, category_role_ids))
    await channels.update_mapping(guild_context, "watched_categories", roles_by_category)


async def remove_categories(guild_context: GuildContext, category_ids: Iterable[str]) -> None:
    """Stop watching future channels in `category_ids`."""
    watched_ids = guild_context.config.watched_categories.keys() & category_ids
    await channels.update_mapping(guild_context, "watched_categories", dict.fromkeys(watched_ids))


async def remove_unused_categories(
    guild_context: GuildContext, guild: discord.Guild, removed_ids: Iterable[str]
) -> None:
    """Remove each category that has no watched channel left after an admin removed `removed_ids` from it."""
    removed_channels = filter(None, (access.get_channel_by_id(guild, id_) for id_ in removed_ids))
    unused_ids = [
        category_id
        for category_id in {str(channel.category_id) for channel in removed_channels}
        if not any(map(guild_context.config.is_watched, get_channel_ids(get_category_channels(guild, category_id))))
    ]
    await remove_categories(guild_context, unused_ids)


async def watch_new_channels(guild_context: GuildContext, guild: discord.Guild, send_notice: SendNotice) -> None:
    """Send the notice to each new channel of a watched category, and watch it. A failed one is retried next time."""
    for category_id, role_ids in guild_context.config.watched_categories.items():
        for channel in _iter_new_channels(guild_context.config, guild, category_id, role_ids):
            config, channel_id = guild_context.config, str(channel.id)
            if category_id not in config.watched_categories:
                break
            if channel_id not in config.watch and not config.is_monitored(channel_id):
                if await channels.watch_channels(guild_context, [channel_id], send_notice):
                    continue
                log.info("Watching new channel %s of category %s in server %s.", channel_id, category_id, guild.id)
            await _mark_known(guild_context, guild, [channel])


def _iter_new_channels(
    config: Config, guild: discord.Guild, category_id: str, role_ids: Iterable[int]
) -> Iterator[MonitorableChannel]:
    """Yield the unknown channels of `category_id` that @everyone or `role_ids` can read and the bot can watch."""
    roles = [guild.default_role, *filter(None, map(guild.get_role, role_ids))]
    known_ids = set(config.known_category_channels)
    for channel in get_category_channels(guild, category_id):
        if (
            str(channel.id) not in known_ids
            and any(is_readable_by_role(role, channel) for role in roles)
            and not access.get_missing_permissions(channel, access.READ_PERMISSIONS)
            and not notices.get_missing_permissions(channel)
        ):
            yield channel


async def _mark_known(
    guild_context: GuildContext, guild: discord.Guild, new_channels: Iterable[MonitorableChannel]
) -> None:
    if new_ids := get_channel_ids(new_channels):
        existing_ids = [
            id_ for id_ in guild_context.config.known_category_channels if access.get_channel_by_id(guild, id_)
        ]
        await guild_context.update_config(known_category_channels=[*existing_ids, *new_ids])
