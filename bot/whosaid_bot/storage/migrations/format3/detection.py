"""Format 3: the evidence against an incident's messages, and their authors' names."""

STATEMENTS = (
    "ALTER TABLE incident_posts ADD COLUMN evidence TEXT NOT NULL DEFAULT '[]'",
    "ALTER TABLE incident_posts ADD COLUMN author_name TEXT NOT NULL DEFAULT ''",
)
