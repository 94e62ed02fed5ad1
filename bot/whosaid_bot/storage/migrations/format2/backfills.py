"""Format 2 migration for backfills: groups jobs into runs, each with one progress report."""

STATEMENTS: tuple[str, ...] = (
    """CREATE TABLE backfill_runs (
        id TEXT PRIMARY KEY, report_channel TEXT NOT NULL, report_message TEXT NOT NULL
    ) WITHOUT ROWID""",
    """CREATE TABLE backfill_results (
        run TEXT REFERENCES backfill_runs ON DELETE CASCADE, channel TEXT,
        state TEXT NOT NULL, read INTEGER NOT NULL, learned INTEGER NOT NULL,
        PRIMARY KEY (run, channel)
    ) WITHOUT ROWID""",
    # A job in progress becomes a run whose id is its channel id, which is the id in its Cancel button.
    "INSERT INTO backfill_runs SELECT channel, report_channel, report_message FROM backfills",
    "ALTER TABLE backfills ADD COLUMN run TEXT NOT NULL DEFAULT ''",
    "UPDATE backfills SET run = channel",
    "ALTER TABLE backfills DROP COLUMN report_channel",
    "ALTER TABLE backfills DROP COLUMN report_message",
)
