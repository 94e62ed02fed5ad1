"""Per-author message statistics, for the CLI."""

from typing import NamedTuple

from whosaid_bot.storage.database import Transaction


class AuthorSummary(NamedTuple):
    """An author's message count and time range. The timestamps are 0 if all their messages are undated."""

    author: str
    name: str
    """The name from an imported file. Empty if there is none, or if `author` is itself the name."""
    message_count: int
    first_sent_at: int
    last_sent_at: int

    @property
    def display_name(self) -> str:
        return self.name or self.author


async def list_author_summaries(tx: Transaction) -> list[AuthorSummary]:
    """Return every author who has messages, the most active first."""
    from_clause = """FROM (
            SELECT author, count(*) AS messages, min(nullif(sent_at, 0)) AS first_at, max(sent_at) AS last_at
            FROM messages GROUP BY author
        ) LEFT JOIN members ON id = author ORDER BY messages DESC, author"""
    rows = await tx.select_rows("author, coalesce(name, ''), messages, coalesce(first_at, 0), last_at", from_clause)
    return [AuthorSummary(*row) for row in rows]
