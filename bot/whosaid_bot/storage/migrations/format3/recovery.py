"""Format 3: how far each watched channel has been checked for spam."""

STATEMENTS = ("CREATE TABLE watch_progress (channel TEXT PRIMARY KEY, synced_at INTEGER NOT NULL) WITHOUT ROWID",)
