"""Format 2 replaces alerts with incidents. Each alert becomes the incident with the same id."""

_TABLE_STATEMENTS = (
    """CREATE TABLE incidents (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        cohort TEXT NOT NULL,
        status TEXT NOT NULL DEFAULT 'open',
        opened_at INTEGER NOT NULL,
        last_post_at INTEGER NOT NULL,
        revision INTEGER NOT NULL DEFAULT 0,
        shown_revision INTEGER NOT NULL DEFAULT 0,
        shown_posts INTEGER NOT NULL DEFAULT 0,
        alert_channel TEXT NOT NULL DEFAULT '',
        alert_message TEXT NOT NULL DEFAULT ''
    )""",
    """CREATE TABLE incident_posts (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        incident INTEGER NOT NULL REFERENCES incidents ON DELETE CASCADE,
        message TEXT NOT NULL,
        author TEXT NOT NULL,
        channel TEXT NOT NULL,
        thread TEXT NOT NULL,
        edited_at INTEGER NOT NULL DEFAULT 0,
        causes TEXT NOT NULL,
        is_sample INTEGER NOT NULL,
        is_comment INTEGER NOT NULL DEFAULT 0,
        text TEXT NOT NULL,
        pictures TEXT NOT NULL DEFAULT '',
        files TEXT NOT NULL DEFAULT '',
        by_regular INTEGER NOT NULL DEFAULT 1,
        deleted_by TEXT NOT NULL DEFAULT '',
        failure TEXT NOT NULL DEFAULT '',
        UNIQUE (incident, message)
    )""",
    "CREATE INDEX incident_posts_by_message ON incident_posts (message)",
    """CREATE TABLE incident_reports (
        incident INTEGER NOT NULL REFERENCES incidents ON DELETE CASCADE,
        reporter TEXT NOT NULL
    )""",
    "CREATE UNIQUE INDEX incident_reports_once ON incident_reports (incident, reporter) WHERE reporter != ''",
    """CREATE TABLE incident_actions (
        incident INTEGER NOT NULL REFERENCES incidents ON DELETE CASCADE,
        action TEXT NOT NULL, moderator TEXT NOT NULL, done INTEGER NOT NULL, failed INTEGER NOT NULL
    )""",
    """CREATE TABLE incident_time_outs (
        incident INTEGER NOT NULL REFERENCES incidents ON DELETE CASCADE,
        member TEXT NOT NULL,
        until INTEGER NOT NULL,
        PRIMARY KEY (incident, member)
    ) WITHOUT ROWID""",
    "CREATE TABLE orphaned_alerts (message TEXT PRIMARY KEY, channel TEXT NOT NULL, status TEXT NOT NULL)",
    """CREATE TRIGGER incidents_after_delete AFTER DELETE ON incidents WHEN old.alert_message != ''
    BEGIN INSERT OR REPLACE INTO orphaned_alerts VALUES (old.alert_message, old.alert_channel, old.status); END""",
)

_ALERT_CONVERSION_STATEMENTS = (
    # Set `shown_posts`, so that no alert is sent a second time.
    """INSERT INTO incidents (id, cohort, opened_at, last_post_at, shown_posts)
    SELECT id, 'regulars', raised_at, raised_at, (SELECT count(*) FROM alert_copies WHERE alert = id) FROM alerts""",
    """INSERT INTO incident_posts (incident, message, author, channel, thread, causes, is_sample, text)
    SELECT alert, message, author, channel, thread, 'spam', is_first, iif(is_first, text, '')
    FROM alerts JOIN (
        SELECT rowid AS position, *, rowid = min(rowid) OVER (PARTITION BY alert) AS is_first FROM alert_copies
    ) ON alert = id ORDER BY position""",
    # Continue the id sequence, so that an expired alert's buttons can't act on a new incident with the same id.
    "DELETE FROM sqlite_sequence WHERE name = 'incidents'",
    "UPDATE sqlite_sequence SET name = 'incidents' WHERE name = 'alerts'",
    "DROP TABLE alert_copies",
    "DROP TABLE alerts",
)

# Any change, including an erasure, makes the incident's alert stale.
_REVISION_TRIGGERS = tuple(
    f"""CREATE TRIGGER {table}_after_{change.lower()} AFTER {change} ON {table}
    BEGIN UPDATE incidents SET revision = revision + 1 WHERE id = {row}.incident; END"""
    for table in ("incident_posts", "incident_reports", "incident_actions")
    for change, row in (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old"))
)

STATEMENTS = (*_TABLE_STATEMENTS, *_ALERT_CONVERSION_STATEMENTS, *_REVISION_TRIGGERS)
