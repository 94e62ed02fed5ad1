"""/whosaid-admin backfill: learning the history of a channel or a category."""

import discord
from discord import app_commands

from whosaid_bot.discord_utils.base import handle_errors, on_button
from whosaid_bot.discord_utils.channel_lists import ChannelListFormatter
from whosaid_bot.discord_utils.command_options import get_option_descriptions
from whosaid_bot.discord_utils.long_replies import reply_with_lines
from whosaid_bot.discord_utils.replies import UserFacingError, defer_reply, get_user_catalogue, send_reply
from whosaid_bot.features.admin import channel_selection
from whosaid_bot.features.admin.channel_selection import ChannelOrCategory, get_channel_ids, require_channels
from whosaid_bot.features.admin.cogs.base import AdminBaseCog
from whosaid_bot.features.admin.rules.setup import SetupPlan
from whosaid_bot.features.admin.views.channel_issues import format_permission_issues
from whosaid_bot.features.history.backfill_runner import BackfillRunner
from whosaid_bot.features.history.rules import backfill
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.translator import make_locale_str


class BackfillCommands(AdminBaseCog):
    """Starts, cancels and resumes backfills."""

    @app_commands.command(name="backfill", description=make_locale_str("command-backfill"))
    @app_commands.describe(**get_option_descriptions("backfill", "channel", "limit", "since"))
    @handle_errors()
    async def start_backfill(
        self,
        interaction: discord.Interaction,
        channel: ChannelOrCategory,
        limit: app_commands.Range[int, 1, 10_000_000] | None = None,
        since: app_commands.Range[str, 1, 20] | None = None,
    ) -> None:
        """Start learning the history of a channel or of a category's learned channels."""
        guild_context, admin = await self.resolve_admin(interaction)
        try:
            since_timestamp = backfill.parse_start_date(since) if since else 0
        except ValueError:
            raise UserFacingError("backfill-bad-date") from None
        message_limit = limit or (0 if since else backfill.DEFAULT_MESSAGE_LIMIT)
        channel_ids = tuple(
            id_
            for id_ in get_channel_ids(require_channels(interaction, channel, admin))
            if id_ in guild_context.config.channels
        )
        if not channel_ids:
            raise UserFacingError("channel-not-added", channel=channel.mention)
        await self._start_backfills(interaction, guild_context, admin, channel_ids, message_limit, since_timestamp)

    @on_button("backfill-added")
    async def start_offered_backfill(
        self, interaction: discord.Interaction, min_added_at: str, max_added_at: str
    ) -> None:
        """Backfill the channels whose opt-in timestamp is between `min_added_at` and `max_added_at`, inclusive."""
        guild_context, admin = await self.resolve_admin(interaction)
        channel_ids = tuple(
            id_
            for id_, added_at in guild_context.config.channels.items()
            if int(min_added_at) <= added_at <= int(max_added_at)
        )
        if not channel_ids:
            raise UserFacingError("backfill-offer-outdated")
        await self._start_backfills(interaction, guild_context, admin, channel_ids, backfill.DEFAULT_MESSAGE_LIMIT, 0)

    @on_button("backfill-cancel")
    async def cancel_backfills(self, interaction: discord.Interaction, run_id: str) -> None:
        """Cancel the unfinished backfills of the run `run_id`."""
        guild_context, admin = await self.resolve_admin(interaction)
        await defer_reply(interaction)
        jobs = [
            job for job in (await backfill.get_unfinished_backfills(guild_context)).values() if job.run_id == run_id
        ]
        if not jobs:
            raise UserFacingError("backfill-not-running")
        await guild_context.get_state(BackfillRunner).cancel_backfills(admin.guild, jobs)
        await send_reply(interaction, get_user_catalogue(interaction)("backfill-cancelled"))

    async def resume_tasks(self, guild_context: GuildContext, guild: discord.Guild) -> None:
        """Resume the guild's backfills that a restart or an error interrupted."""
        await guild_context.get_state(BackfillRunner).resume_backfills(self.app.bot, guild)

    async def _start_backfills(
        self,
        interaction: discord.Interaction,
        guild_context: GuildContext,
        admin: discord.Member,
        channel_ids: tuple[str, ...],
        message_limit: int,
        since: int,
    ) -> None:
        await defer_reply(interaction)
        plan = SetupPlan(backfill=channel_ids)
        permission_issues = channel_selection.find_permission_issues(plan, guild_context.config, admin)
        permitted_ids = channel_selection.exclude_blocked_channels(plan, permission_issues).backfill
        start_result = await guild_context.get_state(BackfillRunner).start_backfills(
            interaction, permitted_ids, message_limit, since
        )
        formatter = ChannelListFormatter(get_user_catalogue(interaction))
        lines = [*start_result.format_lines(formatter), *format_permission_issues(formatter, permission_issues)]
        await reply_with_lines(interaction, lines, buttons=start_result.build_buttons(formatter))
