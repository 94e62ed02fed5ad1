"""The button on the notice of an automatic deletion."""

import discord

from whosaid_bot.discord_utils.base import WhosaidCog, on_button
from whosaid_bot.discord_utils.replies import UserFacingError, defer_reply, get_user_catalogue, send_reply
from whosaid_bot.features.incidents.deletion_notices import DeletionNotifier
from whosaid_bot.features.incidents.publisher import AlertPublisher
from whosaid_bot.features.incidents.rules import audit, records
from whosaid_bot.runtime.guilds import GuildContext


class DeletionNoticesCog(WhosaidCog, name="whosaid deletion notices"):
    """Passes a member's request for a review to the moderators, and deletes the notices that outlived a restart."""

    async def resume_tasks(self, guild_context: GuildContext, guild: discord.Guild) -> None:
        await guild_context.get_state(DeletionNotifier).resume_expiry(guild)

    @on_button("request-review")
    async def request_review(self, interaction: discord.Interaction, incident_id: str, author_id: str) -> None:
        """Show on the incident's alert that `author_id`, who must be the caller, asks for a review."""
        await defer_reply(interaction)
        guild_context, member = await self.app.resolve_caller(interaction)
        if str(member.id) != author_id:
            raise UserFacingError("review-not-yours")
        record = await records.load_record(guild_context, int(incident_id))
        if record is None:
            raise UserFacingError("review-expired")
        if record.incident.status == "dismissed":
            raise UserFacingError("review-dismissed")
        if await audit.record_member_request(guild_context, record.incident.id, "review"):
            own_messages = [message for message in record.messages if message.author == author_id]
            await audit.AuditLog(guild_context, "button").record_history("request_review", own_messages)
            await guild_context.get_state(AlertPublisher).send_notice(member.guild, record.incident.id, "alert-review")
        await send_reply(interaction, get_user_catalogue(interaction)("review-requested"))
