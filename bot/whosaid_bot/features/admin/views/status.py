"""Formats a guild's status for an admin: its settings, each channel's state, and the remaining setup steps."""

from collections.abc import Collection, Iterable, Iterator
from copy import replace
from typing import NamedTuple

import discord

from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.channel_lists import ChannelListFormatter
from whosaid_bot.discord_utils.permissions import format_permission_names
from whosaid_bot.features.admin.category_watch import get_category_channels
from whosaid_bot.features.admin.channel_selection import can_view
from whosaid_bot.features.admin.rules.overview import GuildOverview
from whosaid_bot.features.admin.views.protection import format_permission_warnings
from whosaid_bot.locales import LANGUAGES, Catalogue
from whosaid_bot.settings import Feature
from whosaid_bot.storage.config import Config

_BACKFILL_HINT_THRESHOLD = 500
_MAX_MENTION_COUNT = 4


class _ChannelStatus(NamedTuple):
    text: str
    has_missing_permissions: bool
    is_backfilling: bool


def format_channel_statuses(
    translate: Catalogue,
    config: Config,
    features: Collection[Feature],
    admin: discord.Member,
    overview: GuildOverview,
    max_count: int | None = None,
) -> list[str]:
    """Return a status line for each monitored channel. Channels that `admin` can't view are only counted.

    Above `max_count` channels the list is truncated, and those with missing permissions or a backfill sort first.
    """
    if Feature.MODERATION not in features:
        config = replace(config, watch=dict.fromkeys(config.channels, False), honeypot_channel=0, watched_categories={})
    monitored_ids = config.monitored_channels
    if not monitored_ids:
        return [translate("status-no-channels"), *_format_channel_settings(translate, config, admin, max_count)]
    visible_ids = [id_ for id_ in monitored_ids if _can_list_channel(admin, id_)]
    statuses = [_build_channel_status(translate, config, admin, overview, id_) for id_ in visible_ids]
    if max_count is not None and len(statuses) > max_count:
        statuses.sort(key=lambda status: (status.has_missing_permissions, status.is_backfilling), reverse=True)
    lines = [status.text for status in statuses[:max_count]]
    if truncated_count := len(statuses) - len(lines):
        lines.append(translate("status-more-channels", count=truncated_count))
    if hidden_count := len(monitored_ids) - len(visible_ids):
        lines.append(translate("status-unseen", count=hidden_count))
    return lines + _format_channel_settings(translate, config, admin, max_count)


def format_label_counts(translate: Catalogue, admin: discord.Member, overview: GuildOverview) -> str:
    """Return a line with the spam and ham label counts, excluding channels that `admin` can't read."""
    counts = [count for id_, count in overview.label_counts.items() if not _is_hidden(admin, id_)]
    return translate(
        "status-labels",
        spam=sum(label_count.spam_count for label_count in counts),
        ham=sum(label_count.ham_count for label_count in counts),
    )


def format_daily_quote_warnings(translate: Catalogue, config: Config, guild: discord.Guild) -> list[str]:
    """Return a warning line if the daily quote is enabled but its channel is unwritable or has no source channel."""
    if not config.daily_quote_channel:
        return []
    destination_channel = guild.get_channel(config.daily_quote_channel)
    if destination_channel is None or access.get_missing_permissions(destination_channel, access.SEND_PERMISSIONS):
        return [
            translate("daily-quote-unwritable", permissions=format_permission_names(translate, access.SEND_PERMISSIONS))
        ]
    if not any(
        access.can_audience_read(destination_channel, access.get_channel_by_id(guild, id_)) for id_ in config.channels
    ):
        return [translate("daily-quote-no-source", channel=destination_channel.mention)]
    return []


def iter_next_steps(
    translate: Catalogue, config: Config, features: Collection[Feature], admin: discord.Member, overview: GuildOverview
) -> Iterator[str]:
    """Yield a localized line for each remaining setup step."""
    readable_ids = [id_ for id_ in config.channels if can_read_channel_id(admin, id_)]
    message_count = sum(overview.message_counts.get(id_, 0) for id_ in readable_ids)
    is_backfilling = any(id_ in overview.backfills for id_ in readable_ids)
    has_guesses = Feature.GUESS in features or Feature.GAME in features
    if not (config.channels if has_guesses else config.monitored_channels):
        yield translate("next-setup")
    elif has_guesses and readable_ids and message_count < _BACKFILL_HINT_THRESHOLD and not is_backfilling:
        yield translate("next-backfill")
    unassigned_ids = [
        id_ for id_ in overview.message_counts if id_ not in config.channels and not _is_hidden(admin, id_)
    ]
    if unassigned_ids:
        yield translate("next-assign", messages=sum(overview.message_counts[id_] for id_ in unassigned_ids))
    if Feature.MODERATION in features and config.alert_channel:
        is_automatic = config.auto_delete or bool(config.auto_timeout)
        yield from format_permission_warnings(translate, config, admin.guild, is_automatic=is_automatic)
    elif Feature.MODERATION in features:
        yield translate("next-alert-channel")
    if Feature.GAME in features:
        yield from format_daily_quote_warnings(translate, config, admin.guild)


def _format_channel_settings(
    translate: Catalogue, config: Config, admin: discord.Member, max_count: int | None
) -> list[str]:
    """Return lines on the watched categories and the channel languages, for the channels that `admin` can view."""
    formatter, guild = ChannelListFormatter(translate, max_count and _MAX_MENTION_COUNT), admin.guild

    def filter_visible(channel_ids: Iterable[str]) -> list[str]:
        return [id_ for id_ in channel_ids if can_view(admin, access.get_channel_by_id(guild, id_))]

    lines = formatter.format_lines("plan-categories", channels=filter_visible(config.watched_categories))
    child_ids = [str(child.id) for id_ in config.watched_categories for child in get_category_channels(guild, id_)]
    unwatched_ids = filter_visible(id_ for id_ in child_ids if not config.is_watched(id_))
    lines += formatter.format_lines("status-category-unwatched", channels=unwatched_ids)
    for language in LANGUAGES:
        channel_ids = filter_visible(id_ for id_, code in config.channel_languages.items() if code == language)
        language_name = translate(f"choice-language-{language}")
        lines += formatter.format_lines("channels-language", channels=channel_ids, language=language_name)
    return lines


def _can_list_channel(admin: discord.Member, channel_id: str) -> bool:
    """Return whether `admin` can view the channel or the bot can't, in which case its line shows only the
    permission error.
    """
    channel = access.get_channel_by_id(admin.guild, channel_id)
    return can_view(admin, channel) or not can_view(admin.guild.me, channel)


def _is_hidden(admin: discord.Member, channel_id: str) -> bool:
    """Return whether a stored id is that of a channel, or of a thread in one, which the admin can't read."""
    parent_channel = access.get_parent_channel_by_id(admin.guild, channel_id)
    return parent_channel is not None and not access.can_read_channel(admin, parent_channel, parent_channel)


def can_read_channel_id(admin: discord.Member, channel_id: str) -> bool:
    """Return whether the channel still exists, and the admin can read it."""
    channel = access.get_channel_by_id(admin.guild, channel_id)
    return access.can_read_channel(admin, channel, channel)


def _build_channel_status(
    translate: Catalogue, config: Config, admin: discord.Member, overview: GuildOverview, channel_id: str
) -> _ChannelStatus:
    """Return the status of `channel_id`. Message counts are included only if `admin` can read the channel."""
    channel = access.get_channel_by_id(admin.guild, channel_id)
    should_show_counts = can_read_channel_id(admin, channel_id)
    states = []
    if channel_id in config.channels and should_show_counts:
        states.append(translate("status-learning", messages=overview.message_counts.get(channel_id, 0)))
    elif channel_id in config.channels:
        states.append(translate("status-opted-in"))
    if config.alert_channel and config.is_watched(channel_id):
        states.append(translate("status-watched"))
    if channel_id == str(config.honeypot_channel):
        states.append(translate("setting-honeypot-channel"))
    job = overview.backfills.get(channel_id) if should_show_counts else None
    if job:
        states.append(translate("status-backfilling", read=job.read_count))
    delete_permissions = ["manage_messages"] if config.auto_delete and config.is_watched(channel_id) else []
    missing = (
        access.get_missing_permissions(channel, [*access.READ_PERMISSIONS, *delete_permissions])
        if channel
        else ["view_channel"]
    )
    if missing:
        states.append(translate("status-missing", permissions=format_permission_names(translate, missing)))
    text = f"<#{channel_id}>: {' · '.join(states) or translate('status-waiting')}"
    return _ChannelStatus(text, has_missing_permissions=bool(missing), is_backfilling=job is not None)
