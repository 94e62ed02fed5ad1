"""/whosaid-mod scan: a dry run of detection over a channel's recent history."""

import asyncio
import time
from contextlib import suppress
from itertools import batched
from typing import cast

import discord
from discord import app_commands

from whosaid_bot.clock import DAY, MINUTE
from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.app import App
from whosaid_bot.discord_utils.base import handle_errors, on_button
from whosaid_bot.discord_utils.command_options import get_option_descriptions
from whosaid_bot.discord_utils.history import PAGE_SIZE, HistoryReader, UnreadableChannelError
from whosaid_bot.discord_utils.permissions import require_moderator, require_permissions
from whosaid_bot.discord_utils.replies import (
    REQUEST_ERRORS,
    UserFacingError,
    build_payload,
    defer_reply,
    edit_reply,
    get_user_catalogue,
    make_button,
    send_reply,
)
from whosaid_bot.features.incidents.auto_moderator import AutoModerator
from whosaid_bot.features.incidents.cogs.alerts import AlertsCog
from whosaid_bot.features.incidents.cogs.mod.base import ModeratorBaseCog
from whosaid_bot.features.incidents.rules.scan import Finding, Scanner
from whosaid_bot.features.incidents.rules.tracker import IncidentTracker
from whosaid_bot.features.incidents.views.scan import format_findings
from whosaid_bot.runtime.caches import MessageCache
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.translator import make_locale_str

ScannableChannel = discord.TextChannel | discord.VoiceChannel | discord.ForumChannel

DEFAULT_MESSAGE_LIMIT = 1000
MAX_MESSAGE_LIMIT = 5000
MAX_AGE_DAYS = 30
MAX_RAISED_COUNT = 200
TIMEOUT_SECONDS = 600
"""An interaction can be answered for 15 minutes."""
_PROGRESS_INTERVAL_SECONDS = 3
_FINDINGS_TTL = 15 * MINUTE


class _ScanState:
    """One guild's scan lock, and the findings that can still be raised, keyed by scan id and index."""

    def __init__(self, guild_context: GuildContext) -> None:
        self.lock = asyncio.Lock()
        self.findings: MessageCache[tuple[str, int], Finding] = guild_context.create_cache(
            _FINDINGS_TTL, 5 * MAX_RAISED_COUNT, get_origin=lambda finding: finding.incoming.message
        )


class _Scan:
    """One scan, which reports its progress in the response to `interaction`."""

    def __init__(self, app: App, guild_context: GuildContext, interaction: discord.Interaction) -> None:
        self._app = app
        self._guild_context = guild_context
        self._interaction = interaction
        self._next_progress_at = 0.0
        self.checked_count = 0
        self.is_timed_out = False

    async def find_spam(self, channel: ScannableChannel, limit: int) -> list[Finding]:
        """Return the findings among the newest `limit` messages, or those found within `TIMEOUT_SECONDS`."""
        scanner, findings = Scanner(self._guild_context), []
        alerts_cog = cast(AlertsCog, self._app.get_cog(AlertsCog))
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                messages = await self._fetch_messages(channel, limit)
                for batch in batched(reversed(messages), PAGE_SIZE, strict=False):
                    findings += await scanner.scan_batch(await alerts_cog.convert_messages(self._guild_context, batch))
                    self.checked_count += len(batch)
                    await self._show_progress(len(messages))
        except TimeoutError:
            self.is_timed_out = True
        return findings + await scanner.finish()

    async def _fetch_messages(self, channel: ScannableChannel, limit: int) -> list[discord.Message]:
        messages: list[discord.Message] = []
        reader = HistoryReader(self._app.bot, channel.guild, str(channel.id))
        async for message in reader.iter_messages(self._guild_context.clock() - MAX_AGE_DAYS * DAY):
            messages.append(message)
            await self._show_progress(len(messages))
            if len(messages) == limit:
                break
        return messages

    async def _show_progress(self, fetched_count: int) -> None:
        if time.monotonic() >= self._next_progress_at:
            text = get_user_catalogue(self._interaction)(
                "scan-progress", read=fetched_count, checked=self.checked_count
            )
            with suppress(*REQUEST_ERRORS):
                await edit_reply(self._interaction, **build_payload(text))
            self._next_progress_at = time.monotonic() + _PROGRESS_INTERVAL_SECONDS


class ScanCommands(ModeratorBaseCog):
    """The scan command, which stores and deletes nothing, and the button that raises incidents for its findings."""

    @app_commands.command(name="scan", description=make_locale_str("command-scan"))
    @app_commands.describe(**get_option_descriptions("scan", "channel", "limit"))
    @handle_errors(cooldown=(10, 300))
    async def scan_channel(
        self,
        interaction: discord.Interaction,
        channel: ScannableChannel,
        limit: app_commands.Range[int, 1, MAX_MESSAGE_LIMIT] = DEFAULT_MESSAGE_LIMIT,
    ) -> None:
        """Report what detection finds in the newest `limit` messages of `channel` and its public threads."""
        await defer_reply(interaction)
        guild_context, moderator = await self._resolve_channel_moderator(interaction, channel)
        state, scan = guild_context.get_state(_ScanState), _Scan(self.app, guild_context, interaction)
        if state.lock.locked():
            raise UserFacingError("scan-busy")
        try:
            async with state.lock:
                findings = await scan.find_spam(channel, limit)
        except UnreadableChannelError:
            raise UserFacingError("scan-interrupted", channel=channel.mention) from None
        translate, buttons = get_user_catalogue(interaction), []
        findings.sort(key=lambda finding: (finding.action, finding.incoming.message.sent_at), reverse=True)
        lines = [translate("scan-done", channel=channel.mention, count=scan.checked_count, days=MAX_AGE_DAYS)]
        if scan.is_timed_out:
            lines.append(translate("scan-timed-out"))
        if raisable_findings := findings[:MAX_RAISED_COUNT]:
            for index, finding in enumerate(raisable_findings):
                state.findings.put((str(interaction.id), index), finding)
            label = translate("button-raise", count=len(raisable_findings))
            buttons = [make_button(label, "scan-raise", interaction.id, channel.id, style=discord.ButtonStyle.primary)]
        lines += format_findings(translate, moderator.guild.id, findings)
        await edit_reply(interaction, **build_payload("\n".join(lines), buttons=buttons))

    @on_button("scan-raise")
    async def raise_incidents(self, interaction: discord.Interaction, scan_id: str, channel_id: str) -> None:
        """Send alerts for the findings of the scan `scan_id`, once."""
        await defer_reply(interaction)
        channel = interaction.guild and interaction.guild.get_channel(int(channel_id))
        if not channel:
            raise UserFacingError("scan-expired")
        guild_context, moderator = await self._resolve_channel_moderator(interaction, channel)
        if not guild_context.config.alert_channel:
            raise UserFacingError("scan-no-alerts")
        cache = guild_context.get_state(_ScanState).findings
        findings = list(filter(None, (cache.pop((scan_id, index)) for index in range(MAX_RAISED_COUNT))))
        if not findings:
            raise UserFacingError("scan-expired")
        findings.sort(key=lambda finding: finding.incoming.message.sent_at)
        assignments = await guild_context.get_state(IncidentTracker).add_findings(findings)
        guild_context.get_state(AutoModerator).handle_assignments(moderator.guild, assignments)
        text = get_user_catalogue(interaction)("scan-raised", channel=f"<#{guild_context.config.alert_channel}>")
        await send_reply(interaction, text)

    async def _resolve_channel_moderator(
        self, interaction: discord.Interaction, channel: discord.abc.GuildChannel
    ) -> tuple[GuildContext, discord.Member]:
        """Return `resolve_moderator`'s result if the bot and the caller can read `channel`, and they moderate it."""
        guild_context, moderator = await self.resolve_moderator(interaction)
        require_permissions(interaction, channel, access.READ_PERMISSIONS)
        if not access.can_read_channel(moderator, channel, interaction.channel):
            raise UserFacingError("scan-unreadable", channel=channel.mention)
        require_moderator(guild_context.config, moderator, str(channel.id))
        return guild_context, moderator
