"""/whosaid-mod labels, and the button that shows a label's images."""

import discord
from discord import app_commands

from whosaid_bot.discord_utils import convert
from whosaid_bot.discord_utils.base import handle_errors, on_button
from whosaid_bot.discord_utils.command_options import get_option_descriptions
from whosaid_bot.discord_utils.permissions import require_moderator
from whosaid_bot.discord_utils.replies import UserFacingError, build_payload, defer_reply, edit_reply
from whosaid_bot.features.incidents import label_review
from whosaid_bot.features.incidents.cogs.mod.base import ModeratorBaseCog
from whosaid_bot.features.incidents.visibility import can_view_records
from whosaid_bot.features.spam.attachments import fetch_spoiler_files
from whosaid_bot.translator import make_locale_str


class LabelCommands(ModeratorBaseCog):
    """Label review. Exporting, and removing all of one moderator's labels, are left to /whosaid-admin."""

    @app_commands.command(name="labels", description=make_locale_str("command-mod-labels"))
    @app_commands.describe(**get_option_descriptions("labels", "moderator", "page", "remove"))
    @handle_errors()
    async def review_labels(
        self,
        interaction: discord.Interaction,
        moderator: discord.User | None = None,
        page: app_commands.Range[int, 1, 100_000] = 1,
        remove: app_commands.Range[int, 1] | None = None,
    ) -> None:
        """List one page of labels, or remove the label `remove` if the caller moderates its channel."""
        await defer_reply(interaction)
        guild_context, member = await self.resolve_moderator(interaction)
        if remove is None:
            await label_review.show_page(interaction, guild_context, member, moderator, page)
            return
        label = await label_review.require_label(guild_context, remove)
        require_moderator(guild_context.config, member, label.channel)
        await label_review.remove_label(interaction, guild_context, label)

    @on_button("label-images")
    async def show_label_images(self, interaction: discord.Interaction, label_id: str) -> None:
        """Reply with the labelled message's images. Only their hashes are stored, so the message must still exist."""
        await defer_reply(interaction)
        resolve = self.app.resolve_caller if interaction.permissions.manage_guild else self.resolve_moderator
        guild_context, member = await resolve(interaction)
        label = await label_review.require_label(guild_context, int(label_id))
        if not can_view_records(member, label.channel, interaction.channel):
            raise UserFacingError("labels-hidden")
        message = await convert.fetch_message(self.app.bot, member.guild, label.thread or label.channel, label.target)
        files = await fetch_spoiler_files(guild_context, message) if message else []
        if not files:
            raise UserFacingError("labels-images-gone")
        await edit_reply(interaction, **build_payload(), attachments=files)
