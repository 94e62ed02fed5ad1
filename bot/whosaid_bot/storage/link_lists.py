"""The sites, pages and invites that moderators have blocked or allowed."""

from typing import NamedTuple

from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.erasure_rules import ExportQuery, build_sparse_rules


class ListedLink(NamedTuple):
    """An entry of the block list or the allow list. `moderator` is empty once that member's data is erased."""

    key: str
    is_blocked: bool
    moderator: str
    created_at: int


async def save_entry(tx: Transaction, entry: ListedLink) -> None:
    """Insert `entry`, replacing any entry with the same key on either list."""
    await tx.execute("INSERT OR REPLACE INTO link_entries VALUES (?, ?, ?, ?)", *entry)


async def delete_entry(tx: Transaction, key: str) -> None:
    """Delete the entry for `key`, if any."""
    await tx.execute("DELETE FROM link_entries WHERE key = ?", key)


async def list_entries(tx: Transaction) -> list[ListedLink]:
    """Return the entries of both lists, newest first."""
    rows = await tx.fetch_rows("SELECT key, is_blocked, moderator, created_at FROM link_entries ORDER BY rowid DESC")
    return [ListedLink(key, bool(is_blocked), moderator, created_at) for key, is_blocked, moderator, created_at in rows]


async def load_link_keys(tx: Transaction) -> tuple[frozenset[str], frozenset[str]]:
    """Return `(blocked keys, allowed keys)`."""
    entries = await list_entries(tx)
    blocked_keys = frozenset(entry.key for entry in entries if entry.is_blocked)
    return blocked_keys, frozenset(entry.key for entry in entries) - blocked_keys


ERASURE_RULES = (
    build_sparse_rules(
        "link_entries",
        "Moderators' configuration, which contains no message text.",
        departure="UPDATE link_entries SET moderator = '' WHERE moderator IN erased",
        export=ExportQuery("link_entry", "link_entries WHERE moderator = ?1", "key is_blocked created_at"),
    ),
)
