"""Queries on the labels that have image hashes."""

from whosaid_bot.storage.database import Transaction


async def list_effective_ids(tx: Transaction) -> set[int]:
    """Return the ids of the effective labels that have image hashes."""
    return {row[0] for row in await tx.select_rows("id", "FROM rulings WHERE pictures != '[]'")}
