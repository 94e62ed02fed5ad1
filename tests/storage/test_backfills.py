import sqlite3
from contextlib import closing

from whosaid_bot.storage.migrations import format1
from whosaid_bot.storage.migrations.format2 import backfills


def test_migration_preserves_backfill_progress_and_report():
    with closing(sqlite3.connect(":memory:")) as connection:
        [create_table_sql] = [statement for statement in format1.STATEMENTS if "TABLE backfills" in statement]
        connection.execute(create_table_sql)
        connection.execute("INSERT INTO backfills VALUES ('10', '99', 5, 6, '20', '30', 7, 8)")
        for statement in backfills.STATEMENTS:
            connection.execute(statement)
        jobs = connection.execute("SELECT channel, before, since, most, read, learned, run FROM backfills")
        assert jobs.fetchall() == [("10", "99", 5, 6, 7, 8, "10")]
        assert connection.execute("SELECT * FROM backfill_runs").fetchall() == [("10", "20", "30")]
