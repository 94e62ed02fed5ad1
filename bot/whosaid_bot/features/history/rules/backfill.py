"""The persistent state of backfills, which learn a channel's history: starting, advancing and finishing them."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import partial

from whosaid_bot.clock import to_milliseconds
from whosaid_bot.core import messages
from whosaid_bot.core.ingestion import BACKFILL, IngestionOutcome
from whosaid_bot.errors import log
from whosaid_bot.features.history.rules.screening import screen_messages
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import backfills, config
from whosaid_bot.storage.backfills import BackfillChannelProgress, BackfillJob, BackfillRun, BackfillState

DEFAULT_MESSAGE_LIMIT = 50_000
"""How many of a channel's messages are read when neither a limit nor a date is given."""


def parse_start_date(date_text: str) -> int:
    """Parse a year-first date and return its UTC midnight in milliseconds. Raises ValueError if it is invalid."""
    normalized_date = "-".join(str(int(number)) for number in re.findall(r"\d+", date_text))
    return to_milliseconds(datetime.strptime(normalized_date, "%Y-%m-%d").replace(tzinfo=UTC))


async def start_backfills(
    guild_context: GuildContext, jobs: Iterable[BackfillJob], run: BackfillRun
) -> list[BackfillJob]:
    """Save and return the `jobs` whose channels are opted in and have no backfill yet.

    They join the active run with the same report channel if there is one. Otherwise `run` is created.
    """
    async with guild_context.database.begin_write() as tx:
        if run.report_channel:
            unfinished_run_ids = {job.run_id for job in (await backfills.get_unfinished_jobs(tx)).values()}
            active_runs = [
                other_run for other_run in (await backfills.get_runs(tx)).values() if other_run.id in unfinished_run_ids
            ]
            run = next((other_run for other_run in active_runs if other_run.report_channel == run.report_channel), run)
        opted_in_channels = (await config.load_config(tx)).channels
        eligible_jobs = [job._replace(run_id=run.id) for job in jobs if job.channel in opted_in_channels]
        added_jobs = [job for job in eligible_jobs if await backfills.insert_job(tx, job)]
        if added_jobs:
            await backfills.save_run(tx, run)
    for job in added_jobs:
        log.info("Started a backfill of channel %s in server %s.", job.channel, guild_context.name)
    return added_jobs


async def find_backfill(guild_context: GuildContext, channel: str) -> BackfillJob | None:
    """Return the channel's unfinished backfill."""
    async with guild_context.database.begin_read() as tx:
        return await backfills.find_job(tx, channel)


async def get_unfinished_backfills(guild_context: GuildContext) -> dict[str, BackfillJob]:
    """Return the unfinished backfills, by channel."""
    async with guild_context.database.begin_read() as tx:
        return await backfills.get_unfinished_jobs(tx)


async def advance_backfill(
    guild_context: GuildContext,
    job: BackfillJob,
    history_batch: Sequence[Message],
    before: str,
    *,
    skip_spam: bool = False,
) -> BackfillJob | None:
    """Learn `history_batch` and return `job` with its cursor at `before`, or None if the job was cancelled.

    The cursor is saved last, so a crash only repeats the batch.
    """
    learnable_messages = await screen_messages(guild_context, history_batch) if skip_spam else history_batch
    outcomes = await messages.ingest_messages(guild_context, learnable_messages, BACKFILL)
    job = job._replace(
        before_id=before,
        read_count=job.read_count + len(history_batch),
        learned_count=job.learned_count + outcomes[IngestionOutcome.LEARNED],
    )
    async with guild_context.database.begin_write() as tx:
        return job if await backfills.save_progress(tx, job) else None


async def finish_backfills(guild_context: GuildContext, channels: Iterable[str], state: BackfillState) -> None:
    """Finish the backfills of `channels` with `state`. Once the guild has none left, update both models."""
    async with guild_context.database.begin_write() as tx:
        for channel in channels:
            await backfills.finish_job(tx, channel, state)
            log.info("The backfill of channel %s in server %s ended: %s.", channel, guild_context.name, state)
        was_last = not await backfills.get_unfinished_jobs(tx)
    if was_last:
        guild_context.spam_filter.schedule_retrain()
        guild_context.tasks.start(
            f"Refitting {guild_context.name} after a backfill", partial(guild_context.author_sync.flush, refit=True)
        )


async def get_runs(guild_context: GuildContext) -> dict[str, BackfillRun]:
    """Return the runs whose final report has not been sent, by id."""
    async with guild_context.database.begin_read() as tx:
        return await backfills.get_runs(tx)


async def get_run_progress(guild_context: GuildContext, run_id: str) -> list[BackfillChannelProgress]:
    """Return the progress of each channel in the run `run_id`."""
    async with guild_context.database.begin_read() as tx:
        return await backfills.list_run_progress(tx, run_id)


async def save_report_message(guild_context: GuildContext, run: BackfillRun) -> None:
    """Save `run` with the id of its report message."""
    async with guild_context.database.begin_write() as tx:
        await backfills.save_run(tx, run)


async def delete_run(guild_context: GuildContext, run_id: str) -> None:
    """Delete the run `run_id`, whose backfills have all finished."""
    async with guild_context.database.begin_write() as tx:
        await backfills.delete_run(tx, run_id)
