"""Format 2 migration for the spam filter. A saved format 1 model is dropped, and later retrained from the labels."""

STATEMENTS: tuple[str, ...] = (
    "DROP TABLE spam_model",
    """CREATE TABLE spam_model (
        revision INTEGER NOT NULL, trained_at INTEGER NOT NULL, last_seq INTEGER NOT NULL,
        sampled TEXT NOT NULL, model BLOB NOT NULL
    )""",
    "CREATE TRIGGER spam_model_follows_labels AFTER DELETE ON labels BEGIN DELETE FROM spam_model; END",
    "CREATE TRIGGER spam_model_follows_label_texts AFTER UPDATE OF text ON labels BEGIN DELETE FROM spam_model; END",
)
