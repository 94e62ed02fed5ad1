"""The schema, as numbered migrations. Never change a released migration: append a new one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from whosaid_bot.errors import StorageError, log
from whosaid_bot.storage.migrations import format1, format2, format3

MigrationStep = str | Callable[[Any], None]
"""A SQL statement, or a function that takes the connection."""

MIGRATIONS: list[tuple[MigrationStep, ...]] = [format1.STATEMENTS, format2.STATEMENTS, format3.STATEMENTS]


def apply_migrations(connection: Any, path: Path | None) -> None:
    """Apply all pending migrations in one transaction. `path` is used only in error and log messages."""
    if check_schema_version(connection, path) == len(MIGRATIONS):
        return
    connection.execute("BEGIN IMMEDIATE")
    # Read the version again under the write lock: another process may have migrated first.
    version = check_schema_version(connection, path)
    for steps in MIGRATIONS[version:]:
        for step in steps:
            if isinstance(step, str):
                connection.execute(step)
            else:
                step(connection)
    connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    connection.execute("COMMIT")
    if path and 0 < version < len(MIGRATIONS):
        log.info("Migrated store %s from format %d to %d.", path.stem, version, len(MIGRATIONS))


def check_schema_version(connection: Any, path: Path | None) -> int:
    """Return the database's schema version, or raise `StorageError` if it is from a newer release."""
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise StorageError(
            "newer",
            f"{path} was written by a newer whosaid (format {version}; this one reads up to {len(MIGRATIONS)}). "
            "Upgrade whosaid. The store was left as it is.",
        )
    return version
