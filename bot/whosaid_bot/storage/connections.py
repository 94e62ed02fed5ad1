"""A bounded pool of database connections, which are opened on demand."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Any, cast

import aiosqlite
import sqlcipher3

from whosaid_bot.errors import StorageError, WhosaidError
from whosaid_bot.storage import cipher
from whosaid_bot.storage.atomic_replace import fsync_directory
from whosaid_bot.storage.directory_lock import hold_recovery_lock
from whosaid_bot.storage.migrations import apply_migrations, check_schema_version

MAX_OPEN_CONNECTIONS = 24

_PRAGMAS = ("synchronous = FULL", "secure_delete = ON", "foreign_keys = ON", "cache_size = -8000")
_RETRY_DELAY_SECONDS = 0.02


class ConnectionPool:
    """An LRU pool of open connections. It is bounded because each uses a thread and up to three file descriptors."""

    def __init__(self, key: bytes, max_size: int = MAX_OPEN_CONNECTIONS) -> None:
        self.key = key
        self.semaphore = asyncio.Semaphore(max_size)
        self._max_size = max_size
        self._open_connections: dict[PooledConnection, None] = {}

    async def mark_used(self, connection: PooledConnection) -> None:
        """Mark `connection` as most recently used, and evict the least recently used idle one if the pool is over size.

        The caller holds `semaphore`, which guarantees that an idle connection exists.
        """
        self._open_connections.pop(connection, None)
        self._open_connections[connection] = None
        if len(self._open_connections) > self._max_size:
            idle_connection = next(candidate for candidate in self._open_connections if not candidate.is_in_use)
            del self._open_connections[idle_connection]
            await idle_connection.disconnect()


class PooledConnection:
    """A connection used by one coroutine at a time, since a SQLite connection has a single transaction."""

    def __init__(self, path: Path | None, pool: ConnectionPool) -> None:
        self.is_in_use = False
        self.user_count = 0
        """How many coroutines hold the connection or wait for it."""
        self.lock = asyncio.Lock()
        self._path = path
        self._pool = pool
        self._driver: aiosqlite.Connection | None = None
        self._is_closed = False

    @asynccontextmanager
    async def acquire(self) -> AsyncIterator[aiosqlite.Connection]:
        """Lock the connection, open it if needed and yield it. Disk and file errors are raised as `StorageError`."""
        self.user_count += 1
        try:
            async with self.lock, self._pool.semaphore, self._use_driver() as driver:
                yield driver
        finally:
            self.user_count -= 1

    @asynccontextmanager
    async def _use_driver(self) -> AsyncIterator[aiosqlite.Connection]:
        if self._is_closed:
            raise WhosaidError(f"{self._path} has been closed.")
        self.is_in_use = True
        try:
            await self._pool.mark_used(self)
            with cipher.translate_storage_errors(self._path):
                if self._driver is None:
                    self._driver = await self._start_driver()
                yield self._driver
        except StorageError:
            # After one corrupt page, SQLCipher fails every later statement on that connection.
            await self.disconnect()
            raise
        finally:
            self.is_in_use = False

    async def disconnect(self) -> None:
        """Release the thread and file descriptors. The next `acquire` reconnects."""
        driver, self._driver = self._driver, None
        if driver is not None:
            await driver.close()

    async def close(self) -> None:
        """Disconnect permanently, after the coroutines that are already queued on `lock`."""
        async with self.lock:
            self._is_closed = True
            await self.disconnect()

    async def _start_driver(self) -> aiosqlite.Connection:
        driver = aiosqlite.Connection(self._open_and_migrate, 64)
        # A host bot that exits without unloading the extension must not hang. Commits are already on disk.
        driver._thread.daemon = True
        try:
            return await driver
        except BaseException:
            # aiosqlite does not join its thread, which could then call back into a closed event loop.
            await asyncio.to_thread(driver._thread.join)
            raise

    def _open_and_migrate(self) -> sqlite3.Connection:
        if self._path:
            _create_if_missing(self._path, self._pool.key)
            cipher.check_file_size(self._path)
        connection = cipher.open_connection(self._path, self._pool.key)
        try:
            # Check the version first: a database that is empty or from a newer release must not be modified.
            if not check_schema_version(connection, self._path) and self._path:
                raise cipher.build_truncation_error(self._path)
            _enable_wal_mode(connection)
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
            apply_migrations(connection, self._path)
        except BaseException:
            with closing(connection):
                raise
        return cast(sqlite3.Connection, connection)


def _create_if_missing(path: Path, key: bytes) -> None:
    """Create the database at `path` atomically, so that an existing file without a schema is always damage."""
    if path.exists():
        return
    with hold_recovery_lock(path.parent):
        if path.exists():
            return
        temporary_path = path.with_suffix(".db-new")
        for stale_path in (temporary_path, path.with_suffix(".db-wal"), path.with_suffix(".db-shm")):
            stale_path.unlink(missing_ok=True)
        with closing(cipher.open_connection(temporary_path, key)) as connection:
            connection.execute("PRAGMA journal_mode = MEMORY")
            apply_migrations(connection, path)
        temporary_path.replace(path)
        fsync_directory(path.parent)


def _enable_wal_mode(connection: Any) -> None:
    """Switch to WAL mode, retrying on SQLITE_BUSY: SQLite skips its busy timeout when processes switch concurrently."""
    deadline = time.monotonic() + cipher.BUSY_TIMEOUT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlcipher3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(_RETRY_DELAY_SECONDS)
