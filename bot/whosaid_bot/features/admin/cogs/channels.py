"""/whosaid-admin channel: adding, removing and watching a channel or a whole category."""

from collections.abc import Sequence
from copy import replace

import discord
from discord import app_commands

from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.base import handle_errors, on_button
from whosaid_bot.discord_utils.channel_lists import ChannelListFormatter
from whosaid_bot.discord_utils.command_options import get_option_descriptions
from whosaid_bot.discord_utils.confirmation import request_confirmation, show_confirmed_progress
from whosaid_bot.discord_utils.long_replies import reply_with_lines
from whosaid_bot.discord_utils.replies import UserFacingError, defer_reply, get_user_catalogue
from whosaid_bot.features.admin import category_watch, channel_selection
from whosaid_bot.features.admin.channel_selection import (
    ChannelOrCategory,
    expand_channels,
    get_channel_ids,
    partition_by_privacy,
    require_channels,
)
from whosaid_bot.features.admin.cogs.base import AdminBaseCog, build_choices
from whosaid_bot.features.admin.rules import channels
from whosaid_bot.features.admin.rules import overview as overview_rules
from whosaid_bot.features.admin.rules.setup import SetupPlan
from whosaid_bot.features.admin.views import notices, setup_summary, status
from whosaid_bot.features.history.backfill_runner import build_backfill_button
from whosaid_bot.locales import LANGUAGES
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.translator import make_locale_str

_MAX_CATEGORY_CHANNEL_COUNT = 50


class ChannelCommands(AdminBaseCog):
    """The commands that change one channel or category at a time."""

    channel = app_commands.Group(name="channel", description=make_locale_str("command-channel"))

    @channel.command(name="add", description=make_locale_str("command-channel-add"))
    @app_commands.describe(**get_option_descriptions("channel", "channel", "role"))
    @handle_errors()
    async def add_channel(
        self, interaction: discord.Interaction, channel: ChannelOrCategory, role: discord.Role | None = None
    ) -> None:
        """Send the privacy notice to `channel`, or to each channel of that category, and start learning there."""
        guild_context, admin = await self.resolve_admin(interaction)
        candidates = [
            child
            for child in require_channels(interaction, channel, admin)
            if str(child.id) not in guild_context.config.channels
        ]
        if not candidates:
            raise UserFacingError("channel-already-added", channel=channel.mention)
        included_ids, excluded_ids = partition_by_privacy(channel, candidates, role)
        await defer_reply(interaction)
        lines, applied_plan = await self._apply_channel_plan(
            interaction, guild_context, admin, SetupPlan(learn=included_ids), excluded_ids, channel, role
        )
        translate, buttons = get_user_catalogue(interaction), []
        if applied_plan.learn:
            lines.append(translate("channels-history-hint"))
            buttons = [build_backfill_button(translate, guild_context.config, applied_plan.learn)]
        await reply_with_lines(interaction, lines, buttons=buttons)

    @channel.command(name="watch", description=make_locale_str("command-channel-watch"))
    @app_commands.describe(**get_option_descriptions("channel", "channel", "watched", "role"))
    @handle_errors()
    async def watch_channel(
        self,
        interaction: discord.Interaction,
        channel: ChannelOrCategory,
        watched: bool = True,
        role: discord.Role | None = None,
    ) -> None:
        """Start or stop watching a channel or a category for spam."""
        guild_context, admin = await self.resolve_admin(interaction)
        if isinstance(channel, discord.CategoryChannel) and not channel.channels and access.is_visible_to_bot(channel):
            await _watch_empty_category(interaction, guild_context, channel, role, watched=watched)
            return
        candidates = require_channels(interaction, channel, admin)
        await defer_reply(interaction)
        if watched:
            # An admin has already selected any private channel that is monitored, so it is not excluded.
            included_ids, excluded_ids = partition_by_privacy(
                channel, candidates, role, is_allowed=guild_context.config.is_monitored
            )
            lines, applied_plan = await self._apply_channel_plan(
                interaction, guild_context, admin, SetupPlan(watch=included_ids), excluded_ids, channel, role
            )
            if applied_plan.watch and not guild_context.config.alert_channel:
                lines.append(get_user_catalogue(interaction)("channels-watched-later"))
        else:
            await channels.unwatch_channels(guild_context, get_channel_ids(candidates))
            await category_watch.remove_categories(guild_context, [str(channel.id)])
            formatter, config = ChannelListFormatter(get_user_catalogue(interaction)), guild_context.config
            unwatched_ids = [id_ for id_ in get_channel_ids(candidates) if not config.is_watched(id_)]
            lines = formatter.format_lines("channels-unwatched", channels=unwatched_ids)
            honeypot_ids = [id_ for id_ in get_channel_ids(candidates) if config.is_watched(id_)]
            lines += formatter.format_lines("channels-honeypot", channels=honeypot_ids)
        await reply_with_lines(interaction, lines)

    @channel.command(name="language", description=make_locale_str("command-channel-language"))
    @app_commands.describe(**get_option_descriptions("channel", "channel", "language"))
    @app_commands.choices(language=build_choices("language", *LANGUAGES))
    @handle_errors()
    async def set_channel_language(
        self, interaction: discord.Interaction, channel: ChannelOrCategory, language: str | None = None
    ) -> None:
        """Set the language of public messages in a channel or a category, or without `language` clear it."""
        guild_context, admin = await self.resolve_admin(interaction)
        channel_ids = get_channel_ids(require_channels(interaction, channel, admin))
        await defer_reply(interaction)
        failed_ids = await channels.set_channel_language(
            guild_context, channel_ids, language, self.create_notice_sender(guild_context, admin.guild)
        )
        translate = get_user_catalogue(interaction)
        formatter = ChannelListFormatter(translate)
        if language:
            language_name = translate(f"choice-language-{language}")
            lines = formatter.format_lines("channels-language", channels=channel_ids, language=language_name)
        else:
            lines = formatter.format_lines("channels-language-cleared", channels=channel_ids)
        await reply_with_lines(interaction, lines + formatter.format_lines("notice-not-renewed", channels=failed_ids))

    @channel.command(name="remove", description=make_locale_str("command-channel-remove"))
    @app_commands.describe(**get_option_descriptions("channel", "channel"))
    @handle_errors()
    async def remove_channel(self, interaction: discord.Interaction, channel: ChannelOrCategory) -> None:
        """Prompt for confirmation before removing a channel or a category from learning."""
        guild_context, admin = await self.resolve_admin(interaction)
        await self._prompt_for_removal(
            interaction, channel.id, _get_learned_channel_ids(guild_context, admin, str(channel.id))
        )

    @on_button("channel-remove")
    async def confirm_removal(self, interaction: discord.Interaction, target_id: str, checksum: str) -> None:
        """Stop learning in the channel or category `target_id` and erase its messages, if `checksum` still matches."""
        guild_context, admin = await self.resolve_admin(interaction)
        learned_ids = _get_learned_channel_ids(guild_context, admin, target_id)
        # The checksum differs if the category's learned channels changed after the prompt, so prompt again.
        if channel_selection.compute_checksum(learned_ids) != checksum:
            await self._prompt_for_removal(interaction, int(target_id), learned_ids)
            return
        mentions = ChannelListFormatter(get_user_catalogue(interaction), _MAX_CATEGORY_CHANNEL_COUNT).format_mentions(
            learned_ids
        )
        async with show_confirmed_progress(interaction, "channels-removed", channels=mentions):
            await self.apply_plan(guild_context, admin.guild, SetupPlan(remove=tuple(learned_ids)))

    @channel.command(name="list", description=make_locale_str("command-channel-list"))
    @handle_errors()
    async def list_channels(self, interaction: discord.Interaction) -> None:
        """Show the state of every channel that the bot reads."""
        guild_context, admin = await self.resolve_admin(interaction)
        await defer_reply(interaction)
        overview = await overview_rules.get_overview(guild_context)
        lines = status.format_channel_statuses(
            get_user_catalogue(interaction), guild_context.config, self.app.settings.features, admin, overview
        )
        await reply_with_lines(interaction, lines)

    async def _prompt_for_removal(
        self, interaction: discord.Interaction, target_id: int, learned_ids: Sequence[str]
    ) -> None:
        if not learned_ids:
            raise UserFacingError("channel-not-added", channel=f"<#{target_id}>")
        formatter = ChannelListFormatter(get_user_catalogue(interaction), _MAX_CATEGORY_CHANNEL_COUNT)
        [prompt] = formatter.format_lines("channels-remove-question", channels=learned_ids)
        await request_confirmation(
            interaction, prompt, "channel-remove", target_id, channel_selection.compute_checksum(learned_ids)
        )

    async def _apply_channel_plan(
        self,
        interaction: discord.Interaction,
        guild_context: GuildContext,
        admin: discord.Member,
        plan: SetupPlan,
        excluded_ids: Sequence[str],
        target: ChannelOrCategory,
        role: discord.Role | None,
    ) -> tuple[list[str], SetupPlan]:
        """Apply the permitted part of `plan`. Return the reply lines and the plan that was applied."""
        permission_issues = channel_selection.find_permission_issues(plan, guild_context.config, admin)
        plan = channel_selection.exclude_blocked_channels(plan, permission_issues)
        if plan != SetupPlan() and not guild_context.config.language:
            await guild_context.update_config(language=notices.get_default_language(interaction, admin.guild))
        if self.has_moderation and isinstance(target, discord.CategoryChannel) and plan != SetupPlan():
            plan = replace(plan, categories=(str(target.id),), category_roles=(role.id,) if role else ())
        result = await self.apply_plan(guild_context, admin.guild, plan)
        formatter = ChannelListFormatter(get_user_catalogue(interaction))
        lines = setup_summary.format_setup_result(formatter, result, permission_issues)
        if channel_selection.has_hidden_channels(target):
            lines += formatter.format_lines("category-hidden", channels=[str(target.id)])
        return lines + formatter.format_lines("channels-left-out", channels=excluded_ids), result.applied_plan


async def _watch_empty_category(
    interaction: discord.Interaction,
    guild_context: GuildContext,
    category: discord.CategoryChannel,
    role: discord.Role | None,
    *,
    watched: bool,
) -> None:
    """Start or stop watching the future channels of `category`, and reply."""
    await defer_reply(interaction)
    translate = get_user_catalogue(interaction)
    if watched:
        await category_watch.add_categories(
            guild_context, category.guild, [str(category.id)], [role.id] if role else []
        )
        lines = [translate("category-empty-watched", category=category.mention)]
        if not guild_context.config.alert_channel:
            lines.append(translate("channels-watched-later"))
    else:
        await category_watch.remove_categories(guild_context, [str(category.id)])
        lines = [translate("category-empty-unwatched", category=category.mention)]
    await reply_with_lines(interaction, lines)


def _get_learned_channel_ids(guild_context: GuildContext, admin: discord.Member, target_id: str) -> list[str]:
    """Return the sorted ids of the learned channels that are, or are in, the channel or category `target_id`."""
    target = access.get_channel_by_id(admin.guild, target_id)
    candidate_ids = get_channel_ids(expand_channels(target, admin)) if target else [target_id]
    return sorted(channel_id for channel_id in candidate_ids if channel_id in guild_context.config.channels)
