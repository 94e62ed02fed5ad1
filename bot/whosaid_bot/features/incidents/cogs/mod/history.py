"""/whosaid-mod history and incidents: who did what, when and why."""

from collections.abc import Sequence

import discord
from discord import app_commands

from whosaid_bot.discord_utils.base import handle_errors, on_button
from whosaid_bot.discord_utils.command_options import get_option_descriptions
from whosaid_bot.discord_utils.long_replies import MAX_MESSAGE_LENGTH
from whosaid_bot.discord_utils.replies import build_payload, defer_reply, edit_reply, get_user_catalogue, make_button
from whosaid_bot.features.incidents.cogs.mod.base import ModeratorBaseCog
from whosaid_bot.features.incidents.views.history import format_history_entry
from whosaid_bot.features.incidents.views.incident_list import format_incident_summary
from whosaid_bot.features.incidents.visibility import can_view_records
from whosaid_bot.storage import moderation_history
from whosaid_bot.storage.moderation_history import HISTORY_RETENTION_DAYS, HistoryEntry
from whosaid_bot.translator import make_locale_str

_MAX_PAGE_SIZE = 15
_MAX_SUMMARIZED_ENTRY_COUNT = 5000


class HistoryCommands(ModeratorBaseCog):
    """Shows the moderation history of the channels that the caller can read."""

    @app_commands.command(name="history", description=make_locale_str("command-history"))
    @app_commands.describe(**get_option_descriptions("history", "member"))
    @handle_errors()
    async def show_history(self, interaction: discord.Interaction, member: discord.User | None = None) -> None:
        """List the actions on `member`, who may have left or been banned, or on anyone."""
        await defer_reply(interaction)
        await self._show_history_page(interaction, 0, str(member.id) if member else "")

    @on_button("history-page")
    async def turn_history_page(self, interaction: discord.Interaction, offset: str, member_id: str) -> None:
        """Show another page of the history."""
        await interaction.response.defer()
        await self._show_history_page(interaction, int(offset), member_id)

    @app_commands.command(name="incidents", description=make_locale_str("command-incidents"))
    @handle_errors()
    async def show_incidents(self, interaction: discord.Interaction) -> None:
        """List the recent incidents with their outcomes."""
        await defer_reply(interaction)
        await self._show_incidents_page(interaction, 0)

    @on_button("incidents-page")
    async def turn_incidents_page(self, interaction: discord.Interaction, offset: str) -> None:
        """Show another page of the incidents."""
        await interaction.response.defer()
        await self._show_incidents_page(interaction, int(offset))

    async def _show_history_page(self, interaction: discord.Interaction, offset: int, member_id: str) -> None:
        translate = get_user_catalogue(interaction)
        entries = await self._list_entries(interaction, member_id or None, _MAX_PAGE_SIZE + 1, offset)
        title = translate("history-title-member", member=f"<@{member_id}>") if member_id else translate("history-title")
        lines = [format_history_entry(translate, entry) for entry in entries]
        await _show_page(interaction, title, lines, offset, "history-page", member_id)

    async def _show_incidents_page(self, interaction: discord.Interaction, offset: int) -> None:
        translate = get_user_catalogue(interaction)
        entries_by_incident: dict[int, list[HistoryEntry]] = {}
        for entry in await self._list_entries(interaction, None, _MAX_SUMMARIZED_ENTRY_COUNT, 0):
            if entry.incident:
                entries_by_incident.setdefault(entry.incident, []).append(entry)
        summaries = [
            format_incident_summary(translate, entries_by_incident[incident_id])
            for incident_id in sorted(entries_by_incident, reverse=True)[offset : offset + _MAX_PAGE_SIZE + 1]
        ]
        await _show_page(interaction, translate("incidents-title"), summaries, offset, "incidents-page")

    async def _list_entries(
        self, interaction: discord.Interaction, member_id: str | None, limit: int, offset: int
    ) -> list[HistoryEntry]:
        guild_context, moderator = await self.resolve_moderator(interaction)
        async with guild_context.database.begin_read() as tx:
            channel_ids = await moderation_history.list_channels(tx)
            visible_ids = [id_ for id_ in channel_ids if can_view_records(moderator, id_, interaction.channel)]
            return await moderation_history.list_entries(tx, visible_ids, member=member_id, limit=limit, offset=offset)


async def _show_page(
    interaction: discord.Interaction, title: str, items: Sequence[str], offset: int, action: str, *arguments: str
) -> None:
    """Replace the response with as many of `items` as fit. `action` receives the offset of another page."""
    translate = get_user_catalogue(interaction)
    footer = f"-# {translate('history-footer', days=HISTORY_RETENTION_DAYS)}"
    page_items = list(items[:_MAX_PAGE_SIZE])
    while len(text := "\n".join([title, *(page_items or [translate("history-none")]), footer])) > MAX_MESSAGE_LENGTH:
        page_items.pop()
    buttons = [make_button(translate("button-newest"), action, 0, *arguments)] if offset else []
    if len(page_items) < len(items):
        buttons.append(make_button(translate("button-next-page"), action, offset + len(page_items), *arguments))
    await edit_reply(interaction, **build_payload(text, buttons=buttons))
