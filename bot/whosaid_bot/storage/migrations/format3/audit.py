"""Format 3: the moderation history, and what is needed to undo and explain moderation actions."""

STATEMENTS = (
    """CREATE TABLE moderation_history (
        id INTEGER PRIMARY KEY,
        created_at INTEGER NOT NULL,
        action TEXT NOT NULL,
        source TEXT NOT NULL,
        moderator TEXT NOT NULL,
        member TEXT NOT NULL,
        incident INTEGER NOT NULL,
        channel TEXT NOT NULL,
        causes TEXT NOT NULL,
        amount INTEGER NOT NULL
    )""",
    """CREATE UNIQUE INDEX moderation_history_merged ON moderation_history (incident, member, action)
    WHERE member != '' AND (action = 'alert' OR (action = 'delete' AND source = 'automatic'))""",
    "ALTER TABLE incident_actions ADD COLUMN moderator_name TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE incident_actions ADD COLUMN failure TEXT NOT NULL DEFAULT ''",
    """CREATE TABLE incident_bans (
        incident INTEGER NOT NULL REFERENCES incidents ON DELETE CASCADE,
        member TEXT NOT NULL,
        PRIMARY KEY (incident, member)
    ) WITHOUT ROWID""",
    "ALTER TABLE incidents ADD COLUMN has_deletion_notice INTEGER NOT NULL DEFAULT 0",
    """CREATE TABLE deletion_notices (
        message TEXT PRIMARY KEY, channel TEXT NOT NULL, incident INTEGER NOT NULL, sent_at INTEGER NOT NULL
    ) WITHOUT ROWID""",
)
