import sqlcipher3

from whosaid_bot.storage.migrations import apply_migrations, format1


def test_migration_preserves_scores_and_open_rounds():
    connection = sqlcipher3.connect(":memory:", isolation_level=None)
    connection.execute("PRAGMA foreign_keys = ON")
    for statement in format1.STATEMENTS:
        connection.execute(statement)
    round_row = ("r", "10", "11", 12, "m", "ann", "ben", '["ann","ben","cy","di"]')
    connection.execute("INSERT INTO rounds VALUES (?, ?, ?, ?, ?, ?, ?, ?)", round_row)
    connection.execute("INSERT INTO answers VALUES ('r', 'eve', 0)")
    connection.execute("INSERT INTO scores VALUES ('eve', 3, 5), ('bot', 1, 5)")
    connection.execute("PRAGMA user_version = 1")

    apply_migrations(connection, None)

    assert connection.execute("SELECT * FROM rounds").fetchall() == [(*round_row, "", "", 1, 1, 0, 0)]
    assert connection.execute("SELECT * FROM answers").fetchall() == [("r", "eve", 0)]
    scores = connection.execute("SELECT player, won, played, points FROM scores").fetchall()
    assert scores == [("bot", 1, 5, 2), ("eve", 3, 5, 6)]
    connection.execute("DELETE FROM rounds")
    assert connection.execute("SELECT * FROM answers").fetchall() == []
