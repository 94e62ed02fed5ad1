"""Opens SQLCipher databases, and translates SQLite and OS errors into `StorageError`."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlcipher3

from whosaid_bot.errors import StorageError, StorageErrorType

BUSY_TIMEOUT_SECONDS = 30.0
PAGE_BYTES = 4096

_ERROR_TYPE_BY_SQLITE_CODE: dict[str, StorageErrorType] = {
    "FULL": "full",
    "BUSY": "locked",
    "LOCKED": "locked",
    "PROTOCOL": "locked",
    "CORRUPT": "damaged",
    "NOTADB": "damaged",
    "CANTOPEN": "unwritable",
    "READONLY": "unwritable",
    "PERM": "unwritable",
    "IOERR": "unwritable",
}
_MESSAGE_BY_ERROR_TYPE: dict[StorageErrorType, str] = {
    "full": "The disk that holds {path} is full. Free some space and try again.",
    "locked": "Another program keeps {path} locked. Close it or let it finish, then try again.",
    "damaged": "{path} is damaged, or was made with another key. Put a backup in its place with `whosaid restore`.",
    "unwritable": "Can't read or write {path} ({cause}). Check its permissions and the free space on its disk.",
}


def open_connection(path: Path | None, key: bytes) -> Any:
    """Return a connection to the encrypted file at `path`, or to an empty in-memory database if `path` is None."""
    connection = sqlcipher3.connect(path or ":memory:", timeout=BUSY_TIMEOUT_SECONDS, isolation_level=None)
    connection.execute(f"PRAGMA key = {format_raw_key(key)}")
    connection.execute("PRAGMA cipher_log_level = NONE")
    return connection


def format_raw_key(key: bytes) -> str:
    """Return `key` as a SQLCipher raw key literal, which skips key derivation on each open."""
    return f"\"x'{key.hex()}'\""


def build_storage_error(error_type: StorageErrorType, path: Path | None, cause: object = None) -> StorageError:
    """Return a `StorageError` for `error_type` whose message names `path` and the remedy."""
    return StorageError(error_type, _MESSAGE_BY_ERROR_TYPE[error_type].format(path=path, cause=cause))


@contextmanager
def translate_storage_errors(path: Path | None) -> Iterator[None]:
    """Re-raise disk and file errors on `path` as `StorageError`.

    Other SQLite errors, such as invalid SQL, propagate.
    """
    try:
        yield
    except sqlcipher3.Error as error:
        error_type = _ERROR_TYPE_BY_SQLITE_CODE.get(getattr(error, "sqlite_errorname", "_").split("_")[1])
        if error_type is None:
            raise
        raise build_storage_error(error_type, path, error) from error
    except OSError as error:
        error_type = "full" if error.errno == errno.ENOSPC else "unwritable"
        raise build_storage_error(error_type, path, error.strerror) from error


def check_file_size(path: Path) -> None:
    """Raise `StorageError` if the database at `path` is truncated. Call it before SQLite opens the file.

    SQLite takes an empty file for a new database, and deletes its write-ahead log.
    """
    with translate_storage_errors(path):
        size = path.stat().st_size
        # An interrupted checkpoint can leave a partial page, which the write-ahead log repairs.
        has_partial_page = size % PAGE_BYTES and not path.with_suffix(".db-wal").exists()
    if size < PAGE_BYTES or has_partial_page:
        raise build_truncation_error(path)


def build_truncation_error(path: Path | None) -> StorageError:
    """Return the `StorageError` for a database that is empty or ends in a partial page."""
    return StorageError(
        "damaged",
        f"{path} is damaged: it is empty or truncated, and was left as it is. "
        "Put a backup in its place with `whosaid restore`, or delete it if it never held anything.",
    )
