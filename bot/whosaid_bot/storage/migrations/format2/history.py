"""Format 2 migration for reconciliation with Discord's history."""

STATEMENTS: tuple[str, ...] = (
    """CREATE TABLE comparisons (
        channel TEXT PRIMARY KEY,
        position INTEGER NOT NULL, stop_at INTEGER NOT NULL, wraps INTEGER NOT NULL,
        revision INTEGER NOT NULL, advanced_at INTEGER NOT NULL
    ) WITHOUT ROWID""",
)
