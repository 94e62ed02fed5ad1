"""The notices that tell a channel's members what the bot does there."""

from functools import partial
from typing import Any

import discord

from whosaid_bot.clock import to_milliseconds
from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.replies import (
    REQUEST_ERRORS,
    build_payload,
    drop_none_values,
    get_channel_catalogue,
    make_button,
)
from whosaid_bot.discord_utils.retries import retry_server_errors
from whosaid_bot.errors import log_failure
from whosaid_bot.features.admin.rules.channels import NoticeType, SendNotice
from whosaid_bot.locales import Catalogue, get_language
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.settings import Feature, Settings
from whosaid_bot.storage.config import Config

MonitorableChannel = discord.TextChannel | discord.VoiceChannel | discord.ForumChannel
"""The channel types that can be learned or watched."""


def get_default_language(interaction: discord.Interaction, guild: discord.Guild) -> str:
    """Return the guild's preferred language if it has the Community feature, which sets one, else the user's
    language.
    """
    locale = guild.preferred_locale if "COMMUNITY" in guild.features else interaction.locale
    return get_language(locale.value)


def build_learning_notice(translate: Catalogue, config: Config, settings: Settings) -> dict[str, Any]:
    """Return the message payload of a learned channel's notice, including the consent buttons."""
    paragraphs = [
        translate("notice-join-first" if config.join_first else "notice-opt-out"),
        translate("notice-stored"),
        *(translate(f"notice-{feature}") for feature in Feature if feature in settings.features),
        translate("notice-export"),
    ]
    if privacy_url := settings.privacy_url:
        paragraphs.append(translate("notice-policy", url=f"<{privacy_url}>"))
    return build_payload("\n".join(paragraphs), buttons=build_consent_buttons(translate, config))


def build_consent_buttons(translate: Catalogue, config: Config) -> list[discord.ui.Button[discord.ui.View]]:
    """Return the opt-out button, preceded by the join button if `config.join_first`."""
    join_button = make_button(translate("button-join"), "optin", style=discord.ButtonStyle.primary)
    opt_out_button = make_button(translate("button-leave-out"), "optout")
    return [join_button, opt_out_button] if config.join_first else [opt_out_button]


def get_missing_permissions(channel: MonitorableChannel) -> list[str]:
    """Return the permissions that the bot lacks for posting a notice in the channel."""
    required_permissions = ["view_channel", "send_messages"]
    if isinstance(channel, discord.ForumChannel) and any(tag.moderated for tag in _get_notice_tags(channel)):
        required_permissions.append("manage_threads")
    return access.get_missing_permissions(channel, required_permissions)


def create_notice_sender(guild_context: GuildContext, guild: discord.Guild, settings: Settings) -> SendNotice:
    """Return a callback that sends a notice to a channel and returns its timestamp, or None on failure.

    The callback reads the guild's settings on each call.
    """

    async def send_notice(channel_id: str, notice_type: NoticeType) -> int | None:
        channel = access.get_channel_by_id(guild, channel_id)
        if not isinstance(channel, MonitorableChannel) or get_missing_permissions(channel):
            return None
        translate = get_channel_catalogue(guild_context, guild, channel)
        if notice_type == "learning":
            notice = build_learning_notice(translate, guild_context.config, settings)
        else:
            notice = build_payload(translate("notice-watch"))
        try:
            return to_milliseconds((await _send_to_channel(channel, translate("notice-title"), notice)).created_at)
        except REQUEST_ERRORS as error:
            log_failure(f"The notice in channel {channel_id}", error)
            return None

    return send_notice


async def _send_to_channel(channel: MonitorableChannel, title: str, notice: dict[str, Any]) -> discord.Message:
    if isinstance(channel, discord.ForumChannel):
        created_thread = await retry_server_errors(
            partial(
                channel.create_thread, name=title, applied_tags=_get_notice_tags(channel), **drop_none_values(notice)
            )
        )
        return created_thread.message
    return await retry_server_errors(partial(channel.send, **notice))


def _get_notice_tags(forum: discord.ForumChannel) -> list[discord.ForumTag]:
    """Return one tag if `forum` requires one. Unmoderated tags are preferred, since the others need Manage Threads."""
    if not forum.flags.require_tag:
        return []
    return sorted(forum.available_tags, key=lambda tag: tag.moderated)[:1]
