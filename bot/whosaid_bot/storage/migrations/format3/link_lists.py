"""Format 3: blocked and allowed links."""

STATEMENTS = (
    """CREATE TABLE link_entries (
        key TEXT PRIMARY KEY,
        is_blocked INTEGER NOT NULL,
        moderator TEXT NOT NULL,
        created_at INTEGER NOT NULL
    ) STRICT""",
)
