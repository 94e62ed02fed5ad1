"""Operations on whole database files in any released format: copying, re-encryption and row counts."""

import shutil
from pathlib import Path
from typing import NamedTuple

from whosaid_bot.storage import cipher
from whosaid_bot.storage.data_directory import DataDirectory
from whosaid_bot.storage.erasure_requests import UNFINISHED_ERASURE_SQL
from whosaid_bot.storage.index_file import IndexFiles
from whosaid_bot.storage.members import PRESENCE_SQL
from whosaid_bot.storage.migrations import check_schema_version


class RowCounts(NamedTuple):
    """The row counts of a database that a restore reports."""

    message_count: int
    label_count: int
    channel_count: int
    opt_out_count: int


def copy_database(name: str, source: Path, destination: Path) -> None:
    """Copy the idle database `name` from `source` to `destination` without opening it.

    The write-ahead log is copied too, since a crash may have left commits in it.
    """
    for filename in (f"{name}.db", f"{name}.db-wal"):
        with cipher.translate_storage_errors(destination / filename):
            (destination / filename).unlink(missing_ok=True)
        with cipher.translate_storage_errors(source / filename):
            is_present = (source / filename).exists()
        if is_present:
            with (
                cipher.translate_storage_errors(source / filename),
                (source / filename).open("rb") as source_file,
                cipher.translate_storage_errors(destination / filename),
                (destination / filename).open("wb") as destination_file,
            ):
                shutil.copyfileobj(source_file, destination_file)


def ensure_replaceable(data_directory: DataDirectory, name: str) -> None:
    """Raise `StorageError` if database `name` is from a newer release, or open in a program without the directory
    lock.
    """
    cipher.check_file_size(data_directory.get_database_path(name))
    with data_directory.open_connection(name) as connection:
        connection.execute("PRAGMA busy_timeout = 0")
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        check_schema_version(connection, data_directory.get_database_path(name))


def change_key(data_directory: DataDirectory, name: str, new_key: bytes) -> None:
    """Re-encrypt database `name` in place with `new_key`. This is not crash-safe, so use it only on a copy."""
    with data_directory.open_connection(name) as connection:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute(f"PRAGMA rekey = {cipher.format_raw_key(new_key)}")


def copy_indexes(name: str, source: DataDirectory, destination: DataDirectory) -> None:
    """Re-encrypt the index files of database `name` into `destination`, and update the checkpoint token there."""
    for file in source.path.glob(f"{name}.*.index"):
        old_token = file.name.split(".")[1]
        try:
            new_token = IndexFiles(source, name).read_index(old_token, IndexFiles(destination, name).write_index)
        except ValueError:
            continue  # An index that can't be read is rebuilt when it is needed.
        with destination.open_connection(name) as connection:
            sql = "UPDATE meta SET value = replace(value, ?, ?) WHERE key = 'index'"
            connection.execute(sql, (old_token, new_token))


def count_rows(data_directory: DataDirectory, name: str) -> RowCounts:
    """Return the numbers of messages, effective labels, opted-in channels and opt-outs in database `name`."""
    tables = ("messages", "rulings", "channels", "members WHERE consent = 'out'")
    with data_directory.open_connection(name) as connection:
        return RowCounts(*(connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables))


def list_opted_out_members(data_directory: DataDirectory, name: str) -> list[str]:
    """Return the ids of the members who have opted out, reading no other table."""
    with data_directory.open_connection(name) as connection:
        return [member for (member,) in connection.execute("SELECT id FROM members WHERE consent = 'out'")]


def list_presence_rows(data_directory: DataDirectory, name: str) -> list[tuple[str, int, int]]:
    """Return the rows of `members.PRESENCE_SQL`, reading no other table."""
    with data_directory.open_connection(name) as connection:
        return list(connection.execute(PRESENCE_SQL))


def list_alias_rows(data_directory: DataDirectory, name: str) -> list[tuple[str, str, str]]:
    """Return `(digest, name, member)` for every alias, reading no other table. Format 1 has no aliases."""
    if get_schema_version(data_directory, name) == 1:
        return []
    with data_directory.open_connection(name) as connection:
        return list(connection.execute("SELECT key, name, member FROM aliases"))


def get_schema_version(data_directory: DataDirectory, name: str) -> int:
    """Return the schema version of database `name`."""
    with data_directory.open_connection(name) as connection:
        return check_schema_version(connection, data_directory.get_database_path(name))


def has_data_before(data_directory: DataDirectory, name: str, timestamp: int) -> bool:
    """Return whether database `name` has a message, label or channel that was added at or before `timestamp`."""
    sql = """SELECT EXISTS (SELECT 1 FROM channels WHERE since <= ?1)
        OR EXISTS (SELECT 1 FROM labels WHERE created_at <= ?1)
        OR EXISTS (SELECT 1 FROM messages WHERE learned_at <= ?1)"""
    with data_directory.open_connection(name) as connection:
        return bool(connection.execute(sql, (timestamp,)).fetchone()[0])


def has_unfinished_erasure(data_directory: DataDirectory, name: str) -> bool:
    """Return whether database `name` has an erasure request or a scrub that has not finished."""
    cipher.check_file_size(data_directory.get_database_path(name))
    with data_directory.open_connection(name) as connection:
        return bool(connection.execute(UNFINISHED_ERASURE_SQL).fetchone()[0])
