"""The "Report to moderators" message menu."""

import discord

from whosaid_bot.clock import to_milliseconds
from whosaid_bot.discord_utils import convert
from whosaid_bot.discord_utils.base import WhosaidCog, handle_errors
from whosaid_bot.discord_utils.replies import UserFacingError, defer_reply, get_user_catalogue, send_reply
from whosaid_bot.features.incidents.intake import build_incoming_message
from whosaid_bot.features.incidents.publisher import AlertPublisher
from whosaid_bot.features.incidents.rules import audit, author_trust, records
from whosaid_bot.features.incidents.rules.tracker import IncidentTracker, TooManyReportsError
from whosaid_bot.features.incidents.rules.watched_messages import IncomingMessage
from whosaid_bot.features.incidents.watcher import MessageWatcher
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext

REPORT_RATE_LIMIT = (3, 300)
"""`(report count, period in seconds)` per member."""


class ReportsCog(WhosaidCog, name="whosaid reports"):
    """Lets any member report a message to the moderators. A report labels nothing and deletes nothing."""

    async def cog_load(self) -> None:
        self.add_context_menu("menu-report", self.report_message)

    @handle_errors(cooldown=REPORT_RATE_LIMIT)
    async def report_message(self, interaction: discord.Interaction, message: discord.Message) -> None:
        """Add `message` to a new or existing incident.

        The reply is the same in both cases, so it reveals nothing to a raider.
        """
        await defer_reply(interaction)
        guild_context, member = await self.app.resolve_caller(interaction)
        guild = member.guild
        if not guild_context.config.alert_channel:
            raise UserFacingError("report-no-alert-channel")
        if convert.is_system_notice(message) or message.author == guild.me or message.flags.ephemeral:
            raise UserFacingError("report-not-a-post")
        channel_ref = convert.get_channel_ref(interaction.channel or message.channel)
        sender = convert.get_sender(message)
        author = await self.app.fetch_member(guild, sender.id) if sender else None
        incoming = await build_incoming_message(guild_context, message, channel_ref, author, on_request=True)
        now = to_milliseconds(interaction.created_at)
        placeholder_message = Message(str(interaction.id), str(member.id), "", sent_at=now)
        [reporter_trust] = await author_trust.load_author_trust(
            guild_context, [IncomingMessage(placeholder_message, joined_at=to_milliseconds(member.joined_at))]
        )
        try:
            incident_id = await guild_context.get_state(IncidentTracker).add_report(
                incoming, str(member.id), by_newcomer=reporter_trust.is_newcomer, now=now
            )
        except TooManyReportsError:
            raise UserFacingError("report-too-many") from None
        guild_context.get_state(MessageWatcher).read_reported_images(guild, incoming)
        await _notify_moderators(guild_context, guild, incident_id)
        await send_reply(interaction, get_user_catalogue(interaction)("report-thanks"))


async def _notify_moderators(guild_context: GuildContext, guild: discord.Guild, incident_id: int) -> None:
    """Publish the incident. Nobody watches a dismissed alert, so its first report also gets a notice."""
    publisher, record = guild_context.get_state(AlertPublisher), await records.load_record(guild_context, incident_id)
    if record is None:
        return
    await audit.AuditLog(guild_context).record_history(
        "alert", [message for message in record.messages if message.author and "report" in message.causes]
    )
    if record.incident.status == "dismissed" and await audit.record_member_request(
        guild_context, incident_id, "dispute"
    ):
        await publisher.send_notice(guild, incident_id, "alert-disputed")
    else:
        publisher.schedule_publish(guild)
