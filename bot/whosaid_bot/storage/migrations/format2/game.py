"""Format 2 migration for the author guess and the game."""

_NORMALIZED_TEXT = "lower(trim(replace(coalesce(own_text, text), char(10), ' '), ' 　.,!?。、！？…~〜'))"
_INCREMENT_REVISION = "BEGIN UPDATE meta SET value = value + 1 WHERE key = 'members_revision'; END"

_GUESS_STATEMENTS = (
    # Length and suffix are selective enough, and need far less space than an index on the full text.
    f"CREATE INDEX messages_by_text ON messages (length({_NORMALIZED_TEXT}), substr({_NORMALIZED_TEXT}, -8))",
    "INSERT INTO meta VALUES ('members_revision', 0)",
    f"""CREATE TRIGGER members_after_insert AFTER INSERT ON members
    WHEN new.consent != '' OR new.left_at OR length(new.id) NOT BETWEEN 17 AND 20 OR new.id GLOB '*[^0-9]*'
    {_INCREMENT_REVISION}""",
    f"""CREATE TRIGGER members_after_update AFTER UPDATE ON members
    WHEN new.consent != old.consent OR (new.left_at = 0) != (old.left_at = 0) {_INCREMENT_REVISION}""",
    f"CREATE TRIGGER members_after_delete AFTER DELETE ON members {_INCREMENT_REVISION}",
)

# A channel can now have several rounds, and SQLite can drop a UNIQUE constraint only by recreating the table.
_ROUND_STATEMENTS = (
    "ALTER TABLE answers RENAME TO old_answers",
    "ALTER TABLE rounds RENAME TO old_rounds",
    """CREATE TABLE rounds (
        id TEXT PRIMARY KEY,
        place TEXT NOT NULL, post TEXT NOT NULL, ends_at INTEGER NOT NULL, quoted TEXT NOT NULL,
        author TEXT NOT NULL, bot_pick TEXT NOT NULL, choices TEXT NOT NULL,
        hint TEXT NOT NULL DEFAULT '',
        match_id TEXT NOT NULL DEFAULT '', number INTEGER NOT NULL DEFAULT 1, match_length INTEGER NOT NULL DEFAULT 1,
        is_daily INTEGER NOT NULL DEFAULT 0, is_scored INTEGER NOT NULL DEFAULT 0
    ) WITHOUT ROWID""",
    """CREATE TABLE answers (
        round TEXT REFERENCES rounds ON DELETE CASCADE, member TEXT, choice INTEGER NOT NULL,
        PRIMARY KEY (round, member)
    ) WITHOUT ROWID""",
    "INSERT INTO rounds (id, place, post, ends_at, quoted, author, bot_pick, choices) SELECT * FROM old_rounds",
    "INSERT INTO answers SELECT * FROM old_answers",
    "DROP TABLE old_answers",
    "DROP TABLE old_rounds",
    """CREATE TABLE hints_taken (
        round TEXT REFERENCES rounds ON DELETE CASCADE, member TEXT, PRIMARY KEY (round, member)
    ) WITHOUT ROWID""",
    """CREATE TABLE shown_quotes (
        message TEXT PRIMARY KEY, author TEXT NOT NULL, channel TEXT NOT NULL, shown_at INTEGER NOT NULL
    ) WITHOUT ROWID""",
    "CREATE INDEX shown_quotes_by_author ON shown_quotes (author, shown_at)",
    """CREATE TABLE reveals (
        post TEXT PRIMARY KEY, place TEXT NOT NULL, quoted TEXT NOT NULL, author TEXT NOT NULL
    ) WITHOUT ROWID""",
    "CREATE INDEX reveals_by_quote ON reveals (quoted)",
)

_SCORE_STATEMENTS = (
    "ALTER TABLE scores ADD COLUMN points INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE scores ADD COLUMN streak INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE scores ADD COLUMN best_streak INTEGER NOT NULL DEFAULT 0",
    # Format 1 had no hints, so each correct answer was worth the full two points.
    "UPDATE scores SET points = 2 * won",
    """CREATE TABLE period_scores (
        period TEXT, player TEXT,
        points INTEGER NOT NULL, won INTEGER NOT NULL, played INTEGER NOT NULL, kept_until INTEGER NOT NULL,
        PRIMARY KEY (period, player)
    ) WITHOUT ROWID""",
)

STATEMENTS: tuple[str, ...] = (*_GUESS_STATEMENTS, *_ROUND_STATEMENTS, *_SCORE_STATEMENTS)
