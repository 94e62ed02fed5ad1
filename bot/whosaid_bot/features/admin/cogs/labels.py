"""/whosaid-admin labels: reviewing, removing and exporting spam labels."""

import io

import discord
from discord import app_commands

from whosaid_bot.core import exports, labels
from whosaid_bot.discord_utils.base import handle_errors, on_button
from whosaid_bot.discord_utils.command_options import get_option_descriptions
from whosaid_bot.discord_utils.confirmation import request_confirmation, show_confirmed_progress
from whosaid_bot.discord_utils.replies import (
    UserFacingError,
    defer_reply,
    get_user_catalogue,
    send_reply,
)
from whosaid_bot.features.admin.cogs.base import AdminBaseCog
from whosaid_bot.features.incidents import label_review
from whosaid_bot.features.incidents.visibility import can_view_records
from whosaid_bot.features.privacy.cogs.me import get_upload_limit
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.translator import make_locale_str


class LabelCommands(AdminBaseCog):
    """The labels command. An admin sees each label's moderator, but its message only if they can read the channel."""

    @app_commands.command(name="labels", description=make_locale_str("command-labels"))
    @app_commands.describe(**get_option_descriptions("labels", "moderator", "remove", "remove_all", "export", "page"))
    @handle_errors()
    async def manage_labels(
        self,
        interaction: discord.Interaction,
        moderator: discord.User | None = None,
        page: app_commands.Range[int, 1, 100_000] = 1,
        remove: app_commands.Range[int, 1] | None = None,
        remove_all: bool = False,
        export: bool = False,
    ) -> None:
        """List one page of labels, unless `remove`, `remove_all` or `export` is given."""
        guild_context, admin = await self.resolve_admin(interaction)
        if remove_all:
            if moderator is None:
                raise UserFacingError("labels-name-a-moderator")
            question = get_user_catalogue(interaction)("labels-remove-question", moderator=moderator.mention)
            await request_confirmation(interaction, question, "labels-remove", moderator.id)
            return
        await defer_reply(interaction)
        if remove is not None:
            await label_review.remove_label(
                interaction, guild_context, await label_review.require_label(guild_context, remove)
            )
        elif export:
            await _export_labels(interaction, guild_context, admin)
        else:
            await label_review.show_page(interaction, guild_context, admin, moderator, page)

    @on_button("labels-remove")
    async def remove_moderators_labels(self, interaction: discord.Interaction, moderator_id: str) -> None:
        """Remove every label that one moderator set, once the admin has confirmed."""
        guild_context, _ = await self.resolve_admin(interaction)
        async with show_confirmed_progress(interaction, "labels-removed-all", moderator=f"<@{moderator_id}>"):
            removed_labels = await labels.list_newest_labels(guild_context, moderator_id)
            await labels.remove_labels(guild_context, removed_labels, moderator=str(interaction.user.id))


async def _export_labels(interaction: discord.Interaction, guild_context: GuildContext, admin: discord.Member) -> None:
    spam_labels = exports.filter_exportable_labels(await labels.list_effective_labels(guild_context))
    readable_channel_ids = {
        channel
        for channel in {label.channel for label in spam_labels}
        if can_view_records(admin, channel, interaction.channel)
    }
    spam_labels = [label for label in spam_labels if label.channel in readable_channel_ids]
    if not spam_labels:
        raise UserFacingError("labels-none-to-export")
    text = get_user_catalogue(interaction)("labels-exported", count=len(spam_labels))
    files = await guild_context.executors.run_background(
        exports.export_label_files, spam_labels, get_upload_limit(interaction)
    )
    for part_number, data in enumerate(files, 1):
        await send_reply(interaction, text, file=discord.File(io.BytesIO(data), f"labels-{part_number}.jsonl"))
