"""Backfill jobs in progress, persisted so that they resume after a restart.

A job reads one channel. Jobs that share a progress report form a run, which keeps the results of its finished jobs
until the last one ends.
"""

from typing import Literal, NamedTuple

from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.erasure_rules import build_sparse_rules

BackfillState = Literal["running", "done", "cancelled", "unreadable"]

ERASURE_RULES = (
    build_sparse_rules("backfill_runs", "It locates a progress report, and is deleted after the final report."),
    build_sparse_rules(
        "backfill_results",
        "It contains only message counts.",
        channel_removal="DELETE FROM backfill_results WHERE channel IN erased",
        reset="DELETE FROM backfill_results",
    ),
)


class BackfillJob(NamedTuple):
    """The range of one channel's history to read, and the progress so far."""

    channel: str
    before_id: str
    """The id of the oldest message read so far, in the channel or any of its threads."""
    since: int
    max_message_count: int
    """The maximum number of members' messages to read; 0 for no limit."""
    run_id: str = ""
    read_count: int = 0
    learned_count: int = 0

    def has_reached_limit(self, extra_read_count: int = 0) -> bool:
        """Return whether `read_count + extra_read_count` has reached a nonzero `max_message_count`."""
        return self.max_message_count > 0 and self.read_count + extra_read_count >= self.max_message_count


class BackfillRun(NamedTuple):
    """A group of jobs that share a progress report. No report is sent if `report_channel` is empty."""

    id: str
    report_channel: str = ""
    report_message: str = ""


class BackfillChannelProgress(NamedTuple):
    """One channel's row in a progress report. `before_id` is empty once its job has ended."""

    channel: str
    state: BackfillState
    read_count: int
    learned_count: int
    before_id: str = ""


_COLUMNS = "channel, before, since, most, run, read, learned"
_SELECT_SQL = f"SELECT {_COLUMNS} FROM backfills"


async def insert_job(tx: Transaction, job: BackfillJob) -> bool:
    """Insert `job` and return True, or return False if its channel already has a job."""
    sql = f"INSERT OR IGNORE INTO backfills ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING 1"
    if not await tx.fetch_value(sql, *job):
        return False
    await tx.execute("DELETE FROM backfill_results WHERE run = ? AND channel = ?", job.run_id, job.channel)
    return True


async def save_progress(tx: Transaction, job: BackfillJob) -> bool:
    """Save the cursor and counts of `job`. Returns False if the job has been cancelled."""
    return bool(
        await tx.fetch_value(
            "UPDATE backfills SET (before, read, learned) = (?, ?, ?) WHERE channel = ? AND run = ? RETURNING 1",
            *(job.before_id, job.read_count, job.learned_count, job.channel, job.run_id),
        )
    )


async def find_job(tx: Transaction, channel: str) -> BackfillJob | None:
    """Return the unfinished job of `channel`, or None."""
    rows = await tx.fetch_rows(f"{_SELECT_SQL} WHERE channel = ?", channel)
    return BackfillJob(*rows[0]) if rows else None


async def get_unfinished_jobs(tx: Transaction) -> dict[str, BackfillJob]:
    """Return the unfinished jobs by channel id."""
    return {row[0]: BackfillJob(*row) for row in await tx.fetch_rows(_SELECT_SQL)}


async def finish_job(tx: Transaction, channel: str, state: BackfillState) -> None:
    """Delete the job of `channel`, and record its counts and final `state` as a result of its run."""
    await tx.execute(
        """INSERT INTO backfill_results SELECT run, channel, ?, read, learned FROM backfills
        WHERE channel = ? AND run IN (SELECT id FROM backfill_runs)""",
        state,
        channel,
    )
    await tx.execute("DELETE FROM backfills WHERE channel = ?", channel)


async def list_run_progress(tx: Transaction, run_id: str) -> list[BackfillChannelProgress]:
    """Return the progress of each channel in the run, ordered by channel id."""
    rows = await tx.fetch_rows(
        """SELECT channel, 'running', read, learned, before FROM backfills WHERE run = ?1
        UNION ALL SELECT channel, state, read, learned, '' FROM backfill_results WHERE run = ?1 ORDER BY channel""",
        run_id,
    )
    return [BackfillChannelProgress(*row) for row in rows]


async def get_runs(tx: Transaction) -> dict[str, BackfillRun]:
    """Return the runs whose final report has not been sent, by id."""
    return {
        row[0]: BackfillRun(*row)
        for row in await tx.fetch_rows("SELECT id, report_channel, report_message FROM backfill_runs")
    }


async def save_run(tx: Transaction, run: BackfillRun) -> None:
    """Insert `run`, or update its `report_message` if it exists."""
    await tx.execute(
        "INSERT INTO backfill_runs VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET report_message = ?3", *run
    )


async def delete_run(tx: Transaction, run_id: str) -> None:
    """Delete the run and its results, unless it has an unfinished job."""
    await tx.execute(
        "DELETE FROM backfill_runs WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM backfills WHERE run = ?1)", run_id
    )
