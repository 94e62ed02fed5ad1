"""The progress report of a backfill run. It is a regular message, because an interaction token expires too soon.

The report names and counts only channels that every reader of its destination channel can read.
"""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeGuard

import discord

from whosaid_bot.clock import SECOND
from whosaid_bot.discord_utils import access, history
from whosaid_bot.discord_utils.channel_lists import ChannelListFormatter
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS, build_payload, get_channel_catalogue, make_button
from whosaid_bot.discord_utils.retries import retry_server_errors
from whosaid_bot.features.history.rules import backfill
from whosaid_bot.locales import Catalogue
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.backfills import BackfillChannelProgress, BackfillRun

_EDIT_INTERVAL = 10 * SECOND
_MAX_MENTION_COUNT = 10


def can_report_on(channel: discord.abc.GuildChannel | None, destination_channel: object) -> bool:
    """Return whether the bot can send to `destination_channel` and all of its readers can read `channel`."""
    return _can_send_to(destination_channel) and access.can_audience_read(destination_channel, channel)


def _can_send_to(destination_channel: object) -> TypeGuard[history.HistoryChannel]:
    required_permissions = ["view_channel", "send_messages"]
    return isinstance(destination_channel, history.HistoryChannel) and not access.get_missing_permissions(
        destination_channel, required_permissions
    )


def is_running(entries: Sequence[BackfillChannelProgress]) -> bool:
    """Return whether any of a run's channels is still being read."""
    return any(entry.state == "running" for entry in entries)


def format_report(
    translate: Catalogue, entries: Sequence[BackfillChannelProgress], paused_channel_ids: Collection[str] = ()
) -> str:
    """Return the report text for `entries`: the totals, then the paused and unreadable channels."""
    if not entries:
        return translate("backfill-called-off")
    formatter = ChannelListFormatter(translate, _MAX_MENTION_COUNT)
    channels = [entry.channel for entry in entries]
    running = [entry for entry in entries if entry.state == "running"]
    unreadable = [entry.channel for entry in entries if entry.state == "unreadable"]
    totals = {
        "read": sum(entry.read_count for entry in entries),
        "learned": sum(entry.learned_count for entry in entries),
    }
    if running:
        headline_key = "backfill-progress"
    elif len(unreadable) == len(entries) or any(entry.state == "cancelled" for entry in entries):
        headline_key = "backfill-stopped"
    else:
        headline_key = "backfill-done"
    lines = formatter.format_lines(headline_key, channels=channels, **totals)
    if running and len(entries) > 1:
        lines.append(translate("backfill-channels-done", done=len(entries) - len(running), count=len(entries)))
    elif running:
        lines.append(
            translate("backfill-reached", day=f"<t:{history.get_snowflake_time(running[0].before_id) // SECOND}:d>")
        )
    lines += formatter.format_lines(
        "backfill-paused", channels=[entry.channel for entry in running if entry.channel in paused_channel_ids]
    )
    lines += formatter.format_lines("backfill-unreadable", channels=unreadable)
    return "\n".join(lines)


class BackfillReporter:
    """Sends and edits one guild's backfill progress reports. There is one instance per `GuildContext`."""

    def __init__(self, guild_context: GuildContext) -> None:
        self._guild_context = guild_context
        self._lock = asyncio.Lock()
        self._edited_at: dict[str, int] = {}
        self.paused_channel_ids: set[str] = set()
        """Channels whose backfill has exhausted its retries and waits for the next maintenance run."""

    async def update_report(self, guild: discord.Guild, run_id: str, *, force: bool = False) -> None:
        """Update the report of `run_id`, and close the run if it has finished.

        Edits are throttled to one per `_EDIT_INTERVAL`, unless `force` is set or the run has finished.
        """
        guild_context = self._guild_context
        async with self._lock:
            run = (await backfill.get_runs(guild_context)).get(run_id)
            if run is None:
                return
            entries = await backfill.get_run_progress(guild_context, run_id)
            is_finished = not is_running(entries)
            is_due = abs(guild_context.clock() - self._edited_at.get(run_id, 0)) >= _EDIT_INTERVAL
            if run.report_channel and (force or is_finished or is_due):
                self._edited_at[run_id] = guild_context.clock()
                # A failed report must not stop the backfill. The status command also shows its progress.
                with suppress(*REQUEST_ERRORS):
                    await self._publish_report(guild, run, entries)
            if is_finished:
                await backfill.delete_run(guild_context, run_id)
                self._edited_at.pop(run_id, None)

    async def _publish_report(
        self, guild: discord.Guild, run: BackfillRun, entries: Sequence[BackfillChannelProgress]
    ) -> None:
        destination_channel = guild.get_channel_or_thread(int(run.report_channel))
        if not _can_send_to(destination_channel):
            return
        translate = get_channel_catalogue(self._guild_context, guild, destination_channel)
        visible_entries = [
            entry
            for entry in entries
            if can_report_on(access.get_channel_by_id(guild, entry.channel), destination_channel)
        ]
        text = (
            format_report(translate, visible_entries, self.paused_channel_ids)
            if visible_entries or not entries
            else translate("backfill-hidden")
        )
        buttons = (
            [make_button(translate("button-cancel"), "backfill-cancel", run.id)] if is_running(visible_entries) else []
        )
        report = build_payload(text, buttons=buttons)
        if run.report_message:
            with suppress(discord.NotFound):
                await retry_server_errors(
                    partial(destination_channel.get_partial_message(int(run.report_message)).edit, **report)
                )
                return
        sent_message = await retry_server_errors(partial(destination_channel.send, **report))
        await backfill.save_report_message(self._guild_context, run._replace(report_message=str(sent_message.id)))
