"""The `meta` table: key-value metadata about the database."""

from typing import Any

from whosaid_bot.storage.database import Transaction


async def get_value(tx: Transaction, key: str) -> Any:
    """Return the value of `key`, or None."""
    return await tx.fetch_value("SELECT value FROM meta WHERE key = ?", key)


async def set_value(tx: Transaction, key: str, value: str | int) -> None:
    """Set `key` to `value`."""
    await tx.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)
