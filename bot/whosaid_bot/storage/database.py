"""One guild's database and its transactions."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, cast

import aiosqlite
import sqlcipher3

from whosaid_bot.errors import StorageError
from whosaid_bot.storage import cipher
from whosaid_bot.storage.connections import ConnectionPool, PooledConnection

_CHECKPOINT_TIMEOUT_MS = 250


class _RedactedParameters(tuple[object, ...]):
    """Statement parameters whose `repr` hides the values. aiosqlite logs them at DEBUG, which a host bot may enable."""

    def __repr__(self) -> str:
        return "(...)"


def to_json(value: object) -> str:
    """Serialize `value` as compact JSON, to bind many values as one parameter of `json_each`.

    The driver reacquires the GIL after every row, which costs 5 ms whenever another thread is computing. Rows are
    therefore passed in both directions as a single JSON value.
    """
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Transaction:
    """Runs statements with bound parameters inside one transaction."""

    def __init__(self, connection: aiosqlite.Connection) -> None:
        self._connection = connection

    async def fetch_rows(self, sql: str, *parameters: object) -> list[Any]:
        """Execute `sql` and return all its rows. Use `select_rows` for large results."""
        return list(await self._connection.execute_fetchall(sql, _RedactedParameters(parameters)))

    async def execute(self, sql: str, *parameters: object) -> None:
        """Execute `sql` and discard its result."""
        await self.fetch_rows(sql, *parameters)

    async def fetch_value(self, sql: str, *parameters: object) -> Any:
        """Return the first column of the first row, or None."""
        rows = await self.fetch_rows(sql, *parameters)
        return rows[0][0] if rows else None

    async def select_rows(self, columns: str, from_clause: str, *parameters: object) -> list[Any]:
        """Return the rows of `SELECT {columns} {from_clause}`, fetched as one JSON value: see `to_json`."""
        sql = f"SELECT json_group_array(json(row)) FROM (SELECT json_array({columns}) AS row {from_clause})"
        return cast(list[Any], json.loads(await self.fetch_value(sql, *parameters)))


class Database:
    """The database at `path`, or an empty in-memory one if `path` is None. Transactions run in FIFO order."""

    def __init__(self, path: Path | None, pool: ConnectionPool) -> None:
        self.path = path
        self.on_error: Callable[[], None] = lambda: None
        self._main_connection = PooledConnection(path, pool)
        self._read_connection = PooledConnection(path, pool)

    def begin_read(self, *, urgent: bool = False) -> AbstractAsyncContextManager[Transaction]:
        """Return a context manager for a read transaction.

        Set `urgent` for a short, latency-sensitive read. It bypasses queued transactions on a second connection, so it
        sees only what is already committed.
        """
        should_bypass_queue = urgent and self.path is not None and self._main_connection.user_count > 0
        return self._begin_transaction(self._read_connection if should_bypass_queue else self._main_connection, "BEGIN")

    def begin_write(self) -> AbstractAsyncContextManager[Transaction]:
        """Return a context manager for a write transaction, which commits on success and rolls back on an exception."""
        return self._begin_transaction(self._main_connection, "BEGIN IMMEDIATE")

    async def vacuum(self) -> None:
        """Run VACUUM, which removes residual bytes of erased rows from the file. Blocks writes until it finishes."""
        async with self._acquire_driver(self._main_connection) as driver:
            autocommit = Transaction(driver)
            # By default the temporary copy is built in memory. On disk it is encrypted with the database's key.
            await autocommit.execute("PRAGMA temp_store = FILE")
            try:
                await autocommit.execute("VACUUM")
            finally:
                await autocommit.execute("PRAGMA temp_store = MEMORY")

    async def truncate_wal(self) -> bool:
        """Checkpoint and truncate the write-ahead log, which may contain erased text.

        Returns False if a reader in another process blocks the checkpoint.
        """
        # The read connection's page cache may also contain the erased text.
        async with self._read_connection.lock:
            await self._read_connection.disconnect()
        async with self._acquire_driver(self._main_connection) as driver:
            autocommit = Transaction(driver)
            # Writes queue behind the checkpoint, so it uses a much shorter busy timeout than a write.
            await autocommit.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_TIMEOUT_MS}")
            try:
                return not await autocommit.fetch_value("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                await autocommit.execute(f"PRAGMA busy_timeout = {round(cipher.BUSY_TIMEOUT_SECONDS * 1000)}")

    async def close(self) -> None:
        """Close both connections permanently."""
        await self._read_connection.close()
        await self._main_connection.close()

    @asynccontextmanager
    async def _begin_transaction(self, connection: PooledConnection, begin_sql: str) -> AsyncIterator[Transaction]:
        async with self._acquire_driver(connection) as driver:
            transaction = Transaction(driver)
            try:
                await transaction.execute(begin_sql)
                yield transaction
                await driver.commit()
            except BaseException:
                # Cancelling an await does not interrupt its statement, so the rollback is queued after it.
                with suppress(sqlcipher3.Error):
                    await driver.rollback()
                raise

    @asynccontextmanager
    async def _acquire_driver(self, connection: PooledConnection) -> AsyncIterator[aiosqlite.Connection]:
        try:
            async with connection.acquire() as driver:
                yield driver
        except StorageError:
            self.on_error()
            raise
