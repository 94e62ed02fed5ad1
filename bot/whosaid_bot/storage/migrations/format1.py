"""Format 1: the first schema."""

STATEMENTS = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID",
    "INSERT INTO meta VALUES ('labels_revision', 0)",
    """CREATE TABLE channels (
        id TEXT PRIMARY KEY, since INTEGER NOT NULL, synced_at INTEGER NOT NULL
    ) WITHOUT ROWID""",
    """CREATE TABLE members (
        id TEXT PRIMARY KEY,
        name TEXT NOT NULL DEFAULT '',
        consent TEXT NOT NULL DEFAULT '' CHECK (consent IN ('', 'in', 'out')),
        learn_from INTEGER NOT NULL DEFAULT 0,
        left_at INTEGER NOT NULL DEFAULT 0,
        checked_at INTEGER NOT NULL DEFAULT 0
    ) WITHOUT ROWID""",
    """CREATE TABLE messages (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        author TEXT NOT NULL,
        text TEXT NOT NULL,
        channel TEXT NOT NULL,
        thread TEXT NOT NULL,
        sent_at INTEGER NOT NULL,
        edited_at INTEGER NOT NULL,
        source TEXT NOT NULL,
        words TEXT NOT NULL,
        counted INTEGER NOT NULL,
        learned_at INTEGER NOT NULL
    )""",
    "CREATE INDEX messages_by_author ON messages (author, sent_at)",
    "CREATE INDEX messages_by_channel ON messages (channel, sent_at)",
    "CREATE INDEX messages_by_thread ON messages (thread) WHERE thread != ''",
    "CREATE INDEX messages_from_csv ON messages (author, sent_at) WHERE source = 'csv'",
    """CREATE TABLE word_counts (
        author TEXT, channel TEXT, word TEXT, count INTEGER NOT NULL, PRIMARY KEY (author, channel, word)
    ) WITHOUT ROWID""",
    "CREATE INDEX word_counts_used_up ON word_counts (count) WHERE count = 0",
    "CREATE TABLE deleted (id TEXT, kind TEXT, PRIMARY KEY (id, kind)) WITHOUT ROWID",
    """CREATE TABLE removals (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        message_seq INTEGER NOT NULL, author TEXT NOT NULL, channel TEXT NOT NULL, trace BLOB NOT NULL
    )""",
    "CREATE TABLE erasures (id INTEGER PRIMARY KEY, scope TEXT NOT NULL, subject TEXT NOT NULL, last_seq INTEGER)",
    """CREATE TABLE labels (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        target TEXT NOT NULL,
        text TEXT NOT NULL,
        spam INTEGER NOT NULL,
        via TEXT NOT NULL,
        moderator TEXT NOT NULL,
        author TEXT NOT NULL,
        channel TEXT NOT NULL,
        thread TEXT NOT NULL,
        created_at INTEGER NOT NULL,
        UNIQUE (target, moderator, via, spam)
    )""",
    "CREATE VIEW rulings AS SELECT * FROM labels l WHERE id = (SELECT max(id) FROM labels WHERE target = l.target)",
    *(
        f"""CREATE TRIGGER labels_after_{change.lower()} AFTER {change} ON labels
        BEGIN UPDATE meta SET value = value + 1 WHERE key = 'labels_revision'; END"""
        for change in ("INSERT", "UPDATE", "DELETE")
    ),
    """CREATE TABLE undone_reactions (
        target TEXT, moderator TEXT, undone_at INTEGER NOT NULL, PRIMARY KEY (target, moderator)
    ) WITHOUT ROWID""",
    "CREATE TABLE spam_model (digest TEXT NOT NULL, model BLOB NOT NULL)",
    """CREATE TABLE alerts (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        fingerprint TEXT NOT NULL, author TEXT NOT NULL, text TEXT NOT NULL, raised_at INTEGER NOT NULL
    )""",
    "CREATE INDEX alerts_by_fingerprint ON alerts (fingerprint)",
    """CREATE TABLE alert_copies (
        alert INTEGER NOT NULL REFERENCES alerts ON DELETE CASCADE,
        message TEXT NOT NULL, channel TEXT NOT NULL, thread TEXT NOT NULL,
        UNIQUE (alert, message)
    )""",
    """CREATE TABLE backfills (
        channel TEXT PRIMARY KEY,
        before TEXT NOT NULL, since INTEGER NOT NULL, most INTEGER NOT NULL,
        report_channel TEXT NOT NULL, report_message TEXT NOT NULL,
        read INTEGER NOT NULL, learned INTEGER NOT NULL
    ) WITHOUT ROWID""",
    """CREATE TABLE rounds (
        id TEXT PRIMARY KEY,
        place TEXT NOT NULL UNIQUE, post TEXT NOT NULL, ends_at INTEGER NOT NULL, quoted TEXT NOT NULL,
        author TEXT NOT NULL, bot_pick TEXT NOT NULL, choices TEXT NOT NULL
    ) WITHOUT ROWID""",
    """CREATE TABLE answers (
        round TEXT REFERENCES rounds ON DELETE CASCADE, member TEXT, choice INTEGER NOT NULL,
        PRIMARY KEY (round, member)
    ) WITHOUT ROWID""",
    "CREATE TABLE scores (player TEXT PRIMARY KEY, won INTEGER NOT NULL, played INTEGER NOT NULL) WITHOUT ROWID",
)
