"""Format 3: the imitation game."""

STATEMENTS: tuple[str, ...] = (
    """CREATE TABLE imitation_rounds (
        id TEXT PRIMARY KEY, channel TEXT NOT NULL, message TEXT NOT NULL, target TEXT NOT NULL,
        ends_at INTEGER NOT NULL, state TEXT NOT NULL
    ) WITHOUT ROWID""",
    "CREATE INDEX imitation_rounds_to_sync ON imitation_rounds (ends_at) WHERE state != 'revealed'",
    """CREATE TABLE imitation_lines (
        round TEXT REFERENCES imitation_rounds ON DELETE CASCADE, player TEXT, text TEXT NOT NULL,
        PRIMARY KEY (round, player)
    ) WITHOUT ROWID""",
)
