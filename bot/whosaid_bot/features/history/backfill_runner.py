"""Runs backfills in the background: one task per channel, at most `MAX_CONCURRENT_CHANNELS` at a time."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import discord
from discord.ext import commands

from whosaid_bot.clock import get_min_snowflake
from whosaid_bot.discord_utils import access, convert, history
from whosaid_bot.discord_utils.channel_lists import ChannelListFormatter
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS, make_button
from whosaid_bot.errors import StorageError, log_failure
from whosaid_bot.features.history.rules import backfill
from whosaid_bot.features.history.views.backfill_report import BackfillReporter, can_report_on
from whosaid_bot.features.incidents.cogs.alerts import AlertsCog
from whosaid_bot.locales import Catalogue
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.backfills import BackfillJob, BackfillRun
from whosaid_bot.storage.config import Config

RETRY_DELAYS_SECONDS = (1, 3, 10, 30, 120)
BATCH_SIZE = 500
MAX_CONCURRENT_CHANNELS = 3


@dataclass(frozen=True)
class BackfillStartResult:
    """The requested backfills, split into those with a public report, those without, and those already running."""

    reported: Sequence[BackfillJob]
    unreported: Sequence[BackfillJob]
    already_running: Sequence[str]

    def format_lines(self, formatter: ChannelListFormatter) -> list[str]:
        """Return the lines of the admin's ephemeral summary."""
        return [
            *formatter.format_lines("backfill-started", channels=[job.channel for job in self.reported]),
            *formatter.format_lines("backfill-started-quietly", channels=[job.channel for job in self.unreported]),
            *formatter.format_lines("backfill-already-running", channels=self.already_running),
        ]

    def build_buttons(self, formatter: ChannelListFormatter) -> list[discord.ui.Button[discord.ui.View]]:
        """Return a cancel button for the `unreported` backfills, if any. The others have one on their report."""
        if not self.unreported:
            return []
        return [make_button(formatter.translate("button-stop-backfill"), "backfill-cancel", self.unreported[0].run_id)]


def build_backfill_button(
    translate: Catalogue, config: Config, added_ids: Iterable[str]
) -> discord.ui.Button[discord.ui.View]:
    """Return the button that backfills the newly added channels `added_ids`.

    A custom id is too short for many channel ids, so it stores the range of their opt-in timestamps.
    """
    opt_in_timestamps = [config.channels.get(channel, 0) for channel in added_ids]
    label = translate("button-backfill")
    return make_button(
        label, "backfill-added", min(opt_in_timestamps), max(opt_in_timestamps), style=discord.ButtonStyle.primary
    )


class BackfillRunner:
    """Runs one guild's backfills. There is one instance per `GuildContext`.

    It looks the guild up on the client at each step, since a reconnection replaces the cached guild object.
    """

    def __init__(self, guild_context: GuildContext) -> None:
        self._guild_context = guild_context
        self._reporter = guild_context.get_state(BackfillReporter)
        self._semaphore = asyncio.Semaphore(MAX_CONCURRENT_CHANNELS)

    async def start_backfills(
        self,
        interaction: discord.Interaction,
        channels: Sequence[str],
        message_limit: int = backfill.DEFAULT_MESSAGE_LIMIT,
        since: int = 0,
    ) -> BackfillStartResult:
        """Start a backfill for each of `channels`.

        Those that pass `can_report_on` are reported in the interaction's channel.
        """
        guild_context, destination_channel, guild = self._guild_context, interaction.channel, interaction.guild
        assert guild is not None
        # The channels may have been opted in after the interaction was created, so include the messages sent since.
        before = max(interaction.id, get_min_snowflake(guild_context.clock()))
        jobs = [BackfillJob(channel, str(before), since, message_limit) for channel in channels]
        reportable_ids = {
            channel
            for channel in channels
            if can_report_on(access.get_channel_by_id(guild, channel), destination_channel)
        }
        reported = await backfill.start_backfills(
            guild_context,
            (job for job in jobs if job.channel in reportable_ids),
            BackfillRun(str(interaction.id), str(interaction.channel_id)),
        )
        unreported = await backfill.start_backfills(
            guild_context,
            (job for job in jobs if job.channel not in reportable_ids),
            BackfillRun(f"{interaction.id}-unreported"),
        )
        if reported:
            await self._reporter.update_report(guild, reported[0].run_id, force=True)
        await self.resume_backfills(interaction.client, guild)
        started_ids = {job.channel for job in (*reported, *unreported)}
        return BackfillStartResult(
            reported, unreported, [channel for channel in channels if channel not in started_ids]
        )

    async def resume_backfills(self, client: discord.Client, guild: discord.Guild) -> None:
        """Start a task for each unfinished backfill, and send the final report of each run that has none left."""
        jobs = (await backfill.get_unfinished_backfills(self._guild_context)).values()
        for job in jobs:
            self._guild_context.tasks.start(
                self._get_task_name(job), partial(self._run_backfill, client, guild.id, job)
            )
        for run_id in (await backfill.get_runs(self._guild_context)).keys() - {job.run_id for job in jobs}:
            await self._reporter.update_report(guild, run_id)

    async def cancel_backfills(self, guild: discord.Guild, jobs: Iterable[BackfillJob]) -> None:
        """Cancel `jobs`. The messages that they have learned are kept."""
        jobs = list(jobs)
        await backfill.finish_backfills(self._guild_context, [job.channel for job in jobs], "cancelled")
        await asyncio.gather(*(self._guild_context.tasks.cancel(self._get_task_name(job)) for job in jobs))
        for run_id in {job.run_id for job in jobs}:
            await self._reporter.update_report(guild, run_id, force=True)

    def _get_task_name(self, job: BackfillJob) -> str:
        return f"The backfill of channel {job.channel} in server {self._guild_context.name} (run {job.run_id})"

    async def _run_backfill(self, client: discord.Client, guild_id: int, job: BackfillJob) -> None:
        """Run `job` until it finishes, its channel is unreadable or its retries are exhausted, then update the
        report.
        """
        self._reporter.paused_channel_ids.discard(job.channel)
        try:
            await self._read_with_retries(client, guild_id, job)
        except (history.UnreadableChannelError, discord.Forbidden) as error:
            log_failure(self._get_task_name(job), error)
            await backfill.finish_backfills(self._guild_context, [job.channel], "unreadable")
        except (StorageError, *REQUEST_ERRORS) as error:
            log_failure(self._get_task_name(job), error)
            self._reporter.paused_channel_ids.add(job.channel)
        if guild := client.get_guild(guild_id):
            await self._reporter.update_report(
                guild, job.run_id, force=job.channel in self._reporter.paused_channel_ids
            )

    async def _read_with_retries(self, client: discord.Client, guild_id: int, job: BackfillJob) -> None:
        """Read from the saved cursor, retrying after each of `RETRY_DELAYS_SECONDS`. Progress resets the backoff."""
        failure_count, failed_cursor = 0, ""
        while True:
            try:
                async with self._semaphore:
                    saved_job = await backfill.find_backfill(self._guild_context, job.channel)
                    if saved_job is not None and saved_job.run_id == job.run_id:
                        if saved_job.before_id != failed_cursor:
                            failure_count, failed_cursor = 0, saved_job.before_id
                        await self._read_history(client, guild_id, saved_job)
                return
            except discord.Forbidden:
                raise
            except (StorageError, *REQUEST_ERRORS):
                if failure_count == len(RETRY_DELAYS_SECONDS):
                    raise
                await asyncio.sleep(RETRY_DELAYS_SECONDS[failure_count])
                failure_count += 1

    async def _read_history(self, client: discord.Client, guild_id: int, job: BackfillJob) -> None:
        """Ingest `job`'s history in batches.

        Return early if the guild is unavailable; the job resumes when it is back.
        """
        guild_context = self._guild_context
        if (guild := _get_available_guild(client, guild_id)) is None:
            return
        since = max(job.since, guild_context.config.get_retention_cutoff(guild_context.get_confirmed_time()))
        reader = history.HistoryReader(client, guild, job.channel)
        stream = reader.iter_messages(since, int(job.before_id), is_cache_stale=True)
        while True:
            member_messages, before, is_exhausted = await _read_next_batch(stream, job)
            if (guild := _get_available_guild(client, guild_id)) is None:
                return
            reader.ensure_readable()
            updated_job = await backfill.advance_backfill(
                guild_context, job, member_messages, before, skip_spam=_is_moderation_loaded(client)
            )
            if updated_job is None:
                return
            job = updated_job
            if is_exhausted or job.has_reached_limit():
                await backfill.finish_backfills(guild_context, [job.channel], "done")
                return
            await self._reporter.update_report(guild, job.run_id)


def _is_moderation_loaded(client: discord.Client) -> bool:
    return isinstance(client, commands.Bot | commands.AutoShardedBot) and AlertsCog.__cog_name__ in client.cogs


def _get_available_guild(client: discord.Client, guild_id: int) -> discord.Guild | None:
    guild = client.get_guild(guild_id)
    return None if guild is None or guild.unavailable else guild


async def _read_next_batch(stream: AsyncIterator[discord.Message], job: BackfillJob) -> tuple[list[Message], str, bool]:
    """Read up to `BATCH_SIZE` items of `stream`. Return `(member_messages, last_message_id, is_exhausted)`."""
    member_messages: list[Message] = []
    before = job.before_id
    for _ in range(BATCH_SIZE):
        if job.has_reached_limit(len(member_messages)):
            break
        if (message := await anext(stream, None)) is None:
            return member_messages, before, True
        before = str(message.id)
        if convert.is_member_message(message):
            member_messages.append(convert.to_authored_message(message, convert.get_channel_ref(message.channel)))
    return member_messages, before, False
