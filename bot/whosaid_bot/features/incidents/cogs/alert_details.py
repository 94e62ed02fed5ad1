"""The Show button: an incident's details and images, for one reader."""

from collections.abc import Sequence

import discord

from whosaid_bot.discord_utils import access, convert
from whosaid_bot.discord_utils.base import WhosaidCog, on_button
from whosaid_bot.discord_utils.permissions import can_moderate_channel
from whosaid_bot.discord_utils.replies import (
    UserFacingError,
    defer_reply,
    get_user_catalogue,
    send_reply,
)
from whosaid_bot.features.incidents.cogs.alert_buttons import require_record
from whosaid_bot.features.incidents.intake import refetch_messages
from whosaid_bot.features.incidents.views.alerts import build_incident_embed, format_reporters
from whosaid_bot.features.spam import attachments
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.incident_messages import IncidentMessage

_MAX_IMAGE_MESSAGE_COUNT = 3


class AlertDetailsCog(WhosaidCog, name="whosaid alert details"):
    """Handles Show, which changes nothing and needs only read access to a channel of the incident."""

    @on_button("alert-show")
    async def show_incident(self, interaction: discord.Interaction, incident_id: str) -> None:
        """Reply ephemerally with the incident's messages in the channels that the requester can read."""
        await defer_reply(interaction)
        guild_context, member = await self.app.resolve_caller(interaction)
        guild, destination_channel = member.guild, interaction.channel
        record = await require_record(guild_context, incident_id)
        channels = {message.channel for message in record.messages}
        readable_channel_ids = {
            channel
            for channel in channels
            if await access.can_read_channel_or_thread(
                member, await convert.resolve_channel(guild, int(channel)), destination_channel
            )
        }
        visible_messages = [message for message in record.messages if message.channel in readable_channel_ids]
        if not visible_messages:
            raise UserFacingError("alert-cannot-read")
        if not any(message.has_content for message in visible_messages):
            undeleted_messages = [message for message in visible_messages if not message.deleted_by]
            fetched_messages = {
                message.id: message
                for message in await refetch_messages(self.app.bot, guild_context, guild, undeleted_messages[:1])
            }
            record = record._replace(
                messages=[fetched_messages.get(message.id, message) for message in record.messages]
            )

        def can_read(channel: str) -> bool:
            return channel in readable_channel_ids or access.can_read_channel(
                member, access.get_channel_by_id(guild, channel), destination_channel
            )

        translate = get_user_catalogue(interaction)
        embed = await build_incident_embed(guild_context, guild.id, translate, record, can_read)
        is_moderator = all(can_moderate_channel(guild_context.config, member, channel) for channel in channels)
        await send_reply(
            interaction, (format_reporters(translate, record) or None) if is_moderator else None, embed=embed
        )
        await self._send_images(
            interaction,
            guild_context,
            guild,
            [message for message in record.messages if message.channel in readable_channel_ids],
        )

    async def _send_images(
        self,
        interaction: discord.Interaction,
        guild_context: GuildContext,
        guild: discord.Guild,
        messages: Sequence[IncidentMessage],
    ) -> None:
        """Reply with the images of the first distinct samples among `messages` that still exist, as spoilers."""
        samples = [message for message in messages if message.images]
        if not samples:
            return
        # A later copy may outlive the sample.
        undeleted_samples = {sample.images: sample for sample in samples if not sample.deleted_by}
        rows = (
            list(undeleted_samples.values())
            or [row for row in messages if not row.deleted_by and not row.is_sample][:1]
        )
        translate, has_sent = get_user_catalogue(interaction), False
        for row in rows[:_MAX_IMAGE_MESSAGE_COUNT]:
            message = await convert.fetch_message(self.app.bot, guild, row.thread or row.channel, row.id)
            if message and (files := await attachments.fetch_spoiler_files(guild_context, message)):
                await interaction.followup.send(
                    translate("alert-images-of", link=message.jump_url), files=files, ephemeral=True
                )
                has_sent = True
        if not has_sent:
            await send_reply(interaction, translate("alert-images-gone"))
