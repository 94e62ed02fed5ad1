"""Format 1's alerts become incidents."""

import sqlite3
from contextlib import closing

from whosaid_bot.storage.migrations import format1
from whosaid_bot.storage.migrations.format2 import incidents


def test_migrated_alerts_keep_their_ids_and_messages_and_are_not_resent():
    with closing(sqlite3.connect(":memory:")) as connection:
        for statement in format1.STATEMENTS:
            connection.execute(statement)
        connection.execute("INSERT INTO alerts VALUES (4, 'f', 'ann', 'buy gold', 100), (9, 'g', '', '', 50)")
        connection.execute("DELETE FROM alerts WHERE id = 9")
        connection.execute("INSERT INTO alert_copies VALUES (4, 'm2', 'c1', ''), (4, 'm1', 'c2', 't')")
        for statement in incidents.STATEMENTS:
            connection.execute(statement)

        message_rows = connection.execute(
            "SELECT incident, message, author, channel, thread, text FROM incident_posts"
        ).fetchall()
        assert message_rows == [(4, "m2", "ann", "c1", "", "buy gold"), (4, "m1", "ann", "c2", "t", "")]
        assert connection.execute("SELECT id, shown_posts, revision - shown_revision FROM incidents").fetchall() == [
            (4, 2, 0)
        ]
        insert_cursor = connection.execute(
            "INSERT INTO incidents (cohort, opened_at, last_post_at) VALUES ('regulars', 0, 0)"
        )
        assert insert_cursor.lastrowid == 10
