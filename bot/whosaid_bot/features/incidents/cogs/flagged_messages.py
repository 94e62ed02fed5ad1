"""Turns a message that a moderator labelled spam, and its copies, into an incident."""

from copy import replace

import discord

from whosaid_bot.clock import to_milliseconds
from whosaid_bot.discord_utils.replies import make_button, make_jump_url
from whosaid_bot.features.incidents.action_runner import ActionExecutor
from whosaid_bot.features.incidents.publisher import AlertPublisher
from whosaid_bot.features.incidents.rules import records
from whosaid_bot.features.incidents.rules.actions import IncidentLocks
from whosaid_bot.features.incidents.rules.tracker import IncidentTracker
from whosaid_bot.features.incidents.rules.watched_messages import IncomingMessage
from whosaid_bot.features.incidents.views.buttons import make_clean_up_button
from whosaid_bot.features.incidents.views.results import format_action_result
from whosaid_bot.features.spam.cogs.flags import FlagResponder, FlagResponse
from whosaid_bot.features.spam.rules.media import MediaKeys
from whosaid_bot.locales import Catalogue
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext


class FlaggedMessagesCog(FlagResponder, name="whosaid flagged messages"):
    """Deletes a flagged message and its copies if `auto_delete` is on, and otherwise offers Clean up."""

    async def respond_to_flag(
        self, guild_context: GuildContext, moderator: discord.Member, message: Message, translate: Catalogue
    ) -> FlagResponse:
        """Add `message` to an incident, which reopens if it was dismissed."""
        guild = moderator.guild
        author = await self.app.fetch_member(guild, int(message.author)) if message.author else None
        joined_at = to_milliseconds(author.joined_at) if author else 0
        message = replace(message, author_name=author.name) if author else message
        incident_id = await guild_context.get_state(IncidentTracker).add_flagged_message(
            IncomingMessage(message, MediaKeys(message.image_hashes), joined_at), now=guild_context.clock()
        )
        lines = []
        async with guild_context.get_state(IncidentLocks).get_lock(incident_id):
            record = await records.load_record(guild_context, incident_id)
            # A surge groups unrelated messages, so a flag on one says nothing about the others.
            if record and guild_context.config.auto_delete and record.incident.cohort != "surge":
                # The reaction is the label, so that removing the reaction removes it.
                result = await ActionExecutor(guild_context, moderator, record, "reaction").clean_up_messages(
                    should_label=False
                )
                lines += format_action_result(translate, "clean-up-done", result, "manage_messages")
            await guild_context.get_state(AlertPublisher).publish_now(guild, incident_id)
            record = await records.load_record(guild_context, incident_id)
        if record is None:
            return FlagResponse(lines)
        buttons = []
        if remaining_count := sum(not row.deleted_by for row in record.messages):
            lines.append(translate("alert-standing", count=remaining_count))
            buttons.append(make_clean_up_button(translate, incident_id))
        if record.incident.alert_message:
            link = make_jump_url(guild.id, record.incident.alert_channel, "", record.incident.alert_message)
            lines.append(translate("label-noted-alert", link=link))
        else:
            buttons.append(make_button(translate("button-time-out"), "alert-timeout", incident_id))
        return FlagResponse(lines, buttons)
