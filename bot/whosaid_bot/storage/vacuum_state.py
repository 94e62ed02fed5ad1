"""Tracks whether the database file may contain residual bytes of erased rows, and so needs a VACUUM.

`secure_delete` zeroes a row at its current location. But when SQLite moves a row to rebalance its B-tree, the old copy
stays in the page's unallocated space, where no statement can overwrite it. Only VACUUM removes those copies.
"""

from typing import NamedTuple

from whosaid_bot.storage import meta
from whosaid_bot.storage.database import Transaction


class VacuumState(NamedTuple):
    """The inputs to the decision whether to vacuum a database."""

    erasing_write_count: int
    vacuumed_at: int
    database_bytes: int


async def get_total_changes(tx: Transaction) -> int:
    """Return SQLite's `total_changes()`: the number of rows that this connection has written."""
    return int(await tx.fetch_value("SELECT total_changes()"))


async def record_erasing_write(tx: Transaction) -> None:
    """Increment the count of write transactions that erased data."""
    await tx.execute("UPDATE meta SET value = value + 1 WHERE key = 'erasing_writes'")


async def get_erasing_write_count(tx: Transaction) -> int:
    """Return the number of write transactions that erased data since the last VACUUM."""
    return int(await meta.get_value(tx, "erasing_writes"))


async def load_vacuum_state(tx: Transaction) -> VacuumState:
    """Return the database's `VacuumState`."""
    database_bytes = await tx.fetch_value("SELECT page_count * 4096 FROM pragma_page_count")
    return VacuumState(await get_erasing_write_count(tx), await meta.get_value(tx, "rebuilt_at") or 0, database_bytes)


async def mark_vacuumed(tx: Transaction, state_before: VacuumState, vacuumed_at: int) -> None:
    """Record a VACUUM at `vacuumed_at`. Erasing writes made after `state_before` was read remain in the count."""
    await tx.execute(
        "UPDATE meta SET value = max(0, value - ?) WHERE key = 'erasing_writes'", state_before.erasing_write_count
    )
    await meta.set_value(tx, "rebuilt_at", vacuumed_at)
