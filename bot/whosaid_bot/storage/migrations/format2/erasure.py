"""Format 2 migration for messages, labels and their erasure."""

STATEMENTS: tuple[str, ...] = (
    "ALTER TABLE messages ADD COLUMN alias TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE messages ADD COLUMN own_text TEXT",
    # No tokenizer has the empty id, so maintenance retokenizes every format 1 message.
    "ALTER TABLE messages ADD COLUMN splitter TEXT NOT NULL DEFAULT ''",
    "DROP INDEX messages_from_csv",
    """CREATE INDEX messages_without_id ON messages (sent_at / 60000 % 15, sent_at, author)
    WHERE source NOT IN ('discord', 'json') AND id GLOB '*[^0-9]*' AND length(author) >= 17""",
    "ALTER TABLE members ADD COLUMN joined_at INTEGER NOT NULL DEFAULT 0",
    "CREATE TABLE edits (edited_id TEXT PRIMARY KEY, latest_at INTEGER NOT NULL) WITHOUT ROWID",
    "INSERT INTO edits SELECT id, edited_at FROM messages WHERE edited_at",
    "CREATE TABLE erased_posts (mark INTEGER, sent_at INTEGER, PRIMARY KEY (mark, sent_at)) WITHOUT ROWID",
    # Format 1 kept only the id of a deleted message. The snowflake encodes its timestamp.
    """INSERT OR IGNORE INTO erased_posts
    SELECT 0, (CAST(id AS INTEGER) >> 22) + 1420070400000 FROM deleted WHERE kind = 'message'""",
    # Format 1 also kept imported duplicates of deleted messages. This flag makes maintenance erase them.
    "INSERT INTO meta SELECT 'has_unapplied_marks', EXISTS (SELECT 1 FROM erased_posts)",
    "CREATE TABLE erased_authors (digest TEXT PRIMARY KEY, erased_until INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE TABLE erasure_log (cause TEXT, subject TEXT, at INTEGER, PRIMARY KEY (cause, subject, at)) WITHOUT ROWID",
    "ALTER TABLE labels ADD COLUMN edited_at INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE labels ADD COLUMN pictures TEXT NOT NULL DEFAULT '[]'",
    # Format 1 recorded only when a label was set, not on which version, and kept not-spam text after an edit.
    "UPDATE labels SET edited_at = created_at",
    """DELETE FROM labels WHERE target IN (
        SELECT target FROM rulings JOIN edits ON edited_id = target WHERE NOT spam AND created_at < latest_at
    )""",
    "DELETE FROM labels WHERE NOT spam AND created_at < (SELECT latest_at FROM edits WHERE edited_id = target)",
    """CREATE TABLE cleared_texts (
        digest TEXT PRIMARY KEY, channel TEXT NOT NULL, cleared_at INTEGER NOT NULL
    ) WITHOUT ROWID""",
    # Format 1 never ran VACUUM, so its pages may contain residual bytes of erased rows.
    "INSERT INTO meta SELECT 'erasing_writes', count(*) FROM sqlite_sequence",
)
