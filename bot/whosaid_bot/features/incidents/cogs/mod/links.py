"""/whosaid-mod block, allow and links, and the alert's button that blocks a site."""

from functools import partial
from typing import cast

import discord
from discord import app_commands

from whosaid_bot.discord_utils import access, convert
from whosaid_bot.discord_utils.base import handle_errors, on_button
from whosaid_bot.discord_utils.command_options import get_option_descriptions
from whosaid_bot.discord_utils.confirmation import request_confirmation
from whosaid_bot.discord_utils.replies import (
    UserFacingError,
    build_payload,
    defer_reply,
    edit_reply,
    get_user_catalogue,
    make_button,
    send_reply,
)
from whosaid_bot.features.incidents.automod import AutoModMirror
from whosaid_bot.features.incidents.cogs.mod.base import ModeratorBaseCog
from whosaid_bot.features.incidents.rules import link_lists, records
from whosaid_bot.features.incidents.rules.link_lists import MAX_KEY_LENGTH, hash_key
from whosaid_bot.features.incidents.views.link_lists import build_list_payload, format_key
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.moderation_history import HistorySource
from whosaid_bot.translator import make_locale_str
from whosaid_classifier.spam import LinkEntry, parse_link_entry

LinkText = app_commands.Range[str, 1, MAX_KEY_LENGTH]

_MAX_SUGGESTION_COUNT = 5
_MAX_CONFIRMED_HOST_LENGTH = 70
"""What fits in a custom id. A longer host is one user's subdomain, which needs no confirmation."""


class LinkCommands(ModeratorBaseCog):
    """The commands and buttons that change the block and allow lists."""

    @app_commands.command(name="block", description=make_locale_str("command-block"))
    @app_commands.describe(**get_option_descriptions("mod", "link"))
    @handle_errors()
    async def block_link(self, interaction: discord.Interaction, link: LinkText) -> None:
        """Put a site, page or invite on the block list."""
        await self._add_or_prompt(interaction, link, "block")

    @app_commands.command(name="allow", description=make_locale_str("command-allow"))
    @app_commands.describe(**get_option_descriptions("mod", "link"))
    @handle_errors()
    async def allow_link(self, interaction: discord.Interaction, link: LinkText) -> None:
        """Put a site, page or invite on the allow list."""
        await self._add_or_prompt(interaction, link, "allow")

    @on_button("links-confirm")
    async def confirm_shared_host(self, interaction: discord.Interaction, list_name: str, host: str) -> None:
        """Put the shared `host` on the list `list_name`."""
        await interaction.response.defer()
        text = await _add_entry(interaction, *await self.resolve_moderator(interaction), host, list_name, "command")
        await edit_reply(interaction, **build_payload(text))

    @app_commands.command(name="links", description=make_locale_str("command-links"))
    @app_commands.describe(**get_option_descriptions("links", "remove"))
    @handle_errors()
    async def list_links(self, interaction: discord.Interaction, remove: LinkText | None = None) -> None:
        """Show both lists, after removing the entry `remove` if it is given."""
        await defer_reply(interaction)
        await self._show_page(interaction, 0, hash_key(_parse_entry(remove).key) if remove else None, "command")

    @on_button("links-page")
    async def turn_links_page(self, interaction: discord.Interaction, page_index: str) -> None:
        """Show another page of the lists."""
        await interaction.response.defer()
        await self._show_page(interaction, int(page_index), None, "button")

    @on_button("links-remove")
    async def remove_selected_link(self, interaction: discord.Interaction, page_index: str) -> None:
        """Remove the entry that is selected in the menu."""
        await interaction.response.defer()
        [key_digest] = cast(list[str], dict(interaction.data or {})["values"])
        await self._show_page(interaction, int(page_index), key_digest, "button")

    @on_button("block-site")
    async def offer_incident_links(self, interaction: discord.Interaction, incident_id: str) -> None:
        """Reply with a button for each site, page or invite of the incident that is not blocked yet."""
        await defer_reply(interaction)
        guild_context, moderator = await self.resolve_moderator(interaction)
        keys = await _suggest_keys(interaction, guild_context, moderator, incident_id)
        blocked_keys = {entry.key for entry in await link_lists.list_entries(guild_context) if entry.is_blocked}
        new_keys = [key for key in keys if key not in blocked_keys][:_MAX_SUGGESTION_COUNT]
        if not new_keys:
            raise UserFacingError("block-site-done" if keys else "block-site-none")
        buttons = [
            make_button(key, "block-site-key", incident_id, hash_key(key), style=discord.ButtonStyle.danger)
            for key in new_keys
        ]
        await send_reply(interaction, get_user_catalogue(interaction)("block-site-question"), buttons=buttons)

    @on_button("block-site-key")
    async def block_incident_link(self, interaction: discord.Interaction, incident_id: str, key_digest: str) -> None:
        """Block the incident's suggested key whose `hash_key` is `key_digest`."""
        await defer_reply(interaction)
        guild_context, moderator = await self.resolve_moderator(interaction)
        keys = await _suggest_keys(interaction, guild_context, moderator, incident_id)
        if (key := next((key for key in keys if hash_key(key) == key_digest), None)) is None:
            raise UserFacingError("block-site-none")
        await send_reply(interaction, await _add_entry(interaction, guild_context, moderator, key, "block", "button"))

    async def resume_tasks(self, guild_context: GuildContext, guild: discord.Guild) -> None:
        """Restore the AutoMod rule after an admin's edit or a failed request."""
        mirror = guild_context.get_state(AutoModMirror)
        if mirror.is_active:
            paced_sync = partial(self.app.pacer.send_request, partial(mirror.sync, guild))
            guild_context.tasks.schedule(f"Syncing the AutoMod rule of {guild.id}", paced_sync)

    async def _add_or_prompt(self, interaction: discord.Interaction, link: str, list_name: str) -> None:
        await defer_reply(interaction)
        guild_context, moderator = await self.resolve_moderator(interaction)
        entry = _parse_entry(link)
        if entry.is_shared_host and len(entry.key) <= _MAX_CONFIRMED_HOST_LENGTH:
            prompt = get_user_catalogue(interaction)(f"links-question-{list_name}", link=format_key(entry.key))
            await request_confirmation(
                interaction, prompt, "links-confirm", list_name, entry.key, label_key=f"button-{list_name}-host"
            )
        else:
            text = await _add_entry(interaction, guild_context, moderator, entry.key, list_name, "command")
            await send_reply(interaction, text)

    async def _show_page(
        self, interaction: discord.Interaction, page_index: int, removed_digest: str | None, source: HistorySource
    ) -> None:
        """Remove the entry `removed_digest` unless it is None, and replace the response with a page of the lists."""
        guild_context, moderator = await self.resolve_moderator(interaction)
        translate, mirror, notes = get_user_catalogue(interaction), guild_context.get_state(AutoModMirror), []
        if removed_digest:
            entry = await link_lists.remove_entry(
                guild_context, removed_digest, moderator=str(moderator.id), source=source
            )
            notes.append(
                translate("links-removed", link=format_key(entry.key)) if entry else translate("links-unknown")
            )
            await mirror.sync(moderator.guild)
        entries = await link_lists.list_entries(guild_context)
        payload = build_list_payload(translate, entries, page_index, notes + mirror.format_warnings(translate))
        await edit_reply(interaction, **payload)


def _parse_entry(text: str) -> LinkEntry:
    try:
        return parse_link_entry(text)
    except ValueError:
        raise UserFacingError("links-invalid") from None


async def _add_entry(
    interaction: discord.Interaction,
    guild_context: GuildContext,
    moderator: discord.Member,
    key: str,
    list_name: str,
    source: HistorySource,
) -> str:
    """Put `key` on the list `list_name`, "block" or "allow", and return the reply's text."""
    translate, mirror = get_user_catalogue(interaction), guild_context.get_state(AutoModMirror)
    try:
        await link_lists.add_entry(
            guild_context, key, is_blocked=list_name == "block", moderator=str(moderator.id), source=source
        )
    except link_lists.ListsFullError:
        raise UserFacingError("links-full", most=link_lists.MAX_ENTRY_COUNT) from None
    await mirror.sync(moderator.guild)
    lines = [translate(f"links-added-{list_name}", link=format_key(key))]
    if "/" not in key:
        lines.append(translate("links-covers-site"))
    if not guild_context.config.alert_channel:
        lines.append(translate("links-no-alerts"))
    return "\n".join(lines + mirror.format_warnings(translate))


async def _suggest_keys(
    interaction: discord.Interaction, guild_context: GuildContext, moderator: discord.Member, incident_id: str
) -> list[str]:
    """Return the keys for the links in those of the incident's stored messages that `moderator` can read."""
    record = await records.load_record(guild_context, int(incident_id))
    messages = [message for message in record.messages if message.text] if record else []
    readable_ids = {
        channel_id
        for channel_id in {message.channel for message in messages}
        if await access.can_read_channel_or_thread(
            moderator, await convert.resolve_channel(moderator.guild, int(channel_id)), interaction.channel
        )
    }
    texts = dict.fromkeys(message.text for message in messages if message.channel in readable_ids)
    return await guild_context.executors.run_background(link_lists.suggest_keys, list(texts))
