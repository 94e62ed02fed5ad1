"""Format 2 migration for imported authors and rows."""

STATEMENTS: tuple[str, ...] = (
    "CREATE TABLE aliases (key TEXT PRIMARY KEY, name TEXT NOT NULL, member TEXT NOT NULL) WITHOUT ROWID",
    """CREATE TABLE account_names (
        account_key TEXT NOT NULL, name_key TEXT NOT NULL, named_at INTEGER NOT NULL,
        PRIMARY KEY (account_key, name_key)
    ) WITHOUT ROWID""",
    """CREATE TABLE row_places (
        row_seq INTEGER PRIMARY KEY REFERENCES messages (seq) ON DELETE CASCADE, place INTEGER NOT NULL
    )""",
)
