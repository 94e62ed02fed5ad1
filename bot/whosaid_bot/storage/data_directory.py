"""The data directory: verifies its key, and lists, verifies, backs up and deletes its databases."""

import hashlib
import hmac
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from whosaid_bot.clock import Clock, get_system_time
from whosaid_bot.errors import StorageError, WhosaidError
from whosaid_bot.settings import Settings
from whosaid_bot.storage import cipher, directory_lock
from whosaid_bot.storage.keys import KeyFile, derive_key
from whosaid_bot.storage.migrations import check_schema_version

LOCAL_DATABASE_NAME = "local"
"""The name of the database that belongs to no Discord guild."""
UNFINISHED_SUFFIX = ".unfinished"
"""The suffix of a file that a backup is still writing."""

_KEY_CHECK_FILENAME = "key-check"
_DELETION_LOG_FILENAME = "erased-stores"


class InvalidKeyError(WhosaidError):
    """The key does not decrypt the data directory."""


@dataclass(frozen=True)
class DataDirectory:
    """A directory of databases, and the raw key that encrypts them."""

    path: Path
    key: bytes = field(repr=False)

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """Open `settings.data_dir` and verify its key. A key file is generated only if there is no database yet."""
        path = settings.data_dir
        with cipher.translate_storage_errors(path):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with directory_lock.hold_directory_lock(path, exclusive=False), directory_lock.hold_recovery_lock(path):
            if not settings.key:
                return cls._from_key_file(path, KeyFile(settings.key_file))
            data_directory = cls(path, derive_key(settings.key))
            if not data_directory._verify_key():
                raise _build_invalid_key_error("WHOSAID_KEY", path)
            return data_directory

    @contextmanager
    def hold_lock(self, *, exclusive: bool = False) -> Iterator[None]:
        """Hold a shared lock, which blocks a restore or rekey. An `exclusive` lock blocks the bot and every command."""
        with directory_lock.hold_directory_lock(self.path, exclusive=exclusive):
            with cipher.translate_storage_errors(self.path):
                if not self._verify_key():
                    raise InvalidKeyError(f"The key of {self.path} was changed a moment ago. Try again.")
            yield

    def list_database_names(self) -> list[str]:
        """Return the names of the databases: guild ids and `LOCAL_DATABASE_NAME`."""
        return find_database_names(self.path)

    def get_database_path(self, name: str) -> Path:
        """Return the path of database `name`, which need not exist."""
        return self.path / f"{name}.db"

    def delete_database(self, name: str, clock: Clock = get_system_time) -> None:
        """Delete the files of database `name` and log the time, so that a restore skips older backups of it."""
        with cipher.translate_storage_errors(self.path):
            # Delete the `.db` file last, so that an interrupted deletion is detected and finished later.
            for file in sorted(self.path.glob(f"{name}.*"), key=lambda file: file.suffix == ".db"):
                file.unlink(missing_ok=True)
            with (self.path / _DELETION_LOG_FILENAME).open("a", encoding="ascii") as log_file:
                log_file.write(f"{_hash_database_name(name)} {clock()}\n")

    def get_deletion_time(self, name: str) -> int:
        """Return the timestamp at which database `name` was last deleted, or 0."""
        log_path = self.path / _DELETION_LOG_FILENAME
        with cipher.translate_storage_errors(log_path):
            lines = log_path.read_text(encoding="ascii", errors="replace").splitlines() if log_path.exists() else []
        entries = [line.partition(" ") for line in lines]
        return max(
            (
                int(timestamp)
                for digest, _, timestamp in entries
                if digest == _hash_database_name(name) and timestamp.isdecimal()
            ),
            default=0,
        )

    def back_up_database(self, name: str, destination: Path) -> None:
        """Write a consistent copy of database `name` into `destination` under the same key, even while it is in use."""
        temporary_path = destination / f"{name}{UNFINISHED_SUFFIX}"
        # SQLite does not report which of the two files caused a failed copy, so verify the source first.
        self.verify_database(name)
        with self._open_for_reading(name) as connection, cipher.translate_storage_errors(temporary_path):
            try:
                # Absolute, or SQLite parses "file:…" as a URI. Bound as bytes, since a path need not be UTF-8.
                connection.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(temporary_path.absolute()),))
                temporary_path.replace(destination / f"{name}.db")
            finally:
                temporary_path.unlink(missing_ok=True)

    def verify_database(self, name: str) -> None:
        """Read every page of database `name`. Raises `StorageError` if it is empty, corrupt or from a newer release."""
        with self._open_for_reading(name) as connection:
            if not check_schema_version(connection, self.get_database_path(name)):
                raise cipher.build_truncation_error(self.get_database_path(name))
            if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise cipher.build_storage_error("damaged", self.get_database_path(name))

    def can_decrypt(self, name: str) -> bool:
        """Return whether `key` decrypts the first page of database `name`, and it has a schema."""
        try:
            with self._open_for_reading(name) as connection:
                return bool(connection.execute("PRAGMA user_version").fetchone()[0])
        except StorageError as error:
            if error.error_type != "damaged":
                raise
            return False

    @contextmanager
    def open_connection(self, name: str) -> Iterator[Any]:
        """Yield a synchronous connection to database `name`, without migrating it or changing its journal mode."""
        with (
            cipher.translate_storage_errors(self.get_database_path(name)),
            closing(cipher.open_connection(self.get_database_path(name), self.key)) as connection,
        ):
            yield connection

    def write_key_check(self) -> None:
        """Write a digest of `key` to the key check file, since SQLCipher can't distinguish a wrong key from
        corruption.
        """
        with cipher.translate_storage_errors(self.path):
            (self.path / _KEY_CHECK_FILENAME).write_bytes(self._compute_key_digest())

    @contextmanager
    def _open_for_reading(self, name: str) -> Iterator[Any]:
        """Like `open_connection` for an existing database, but it needs no free space on the database's disk."""
        cipher.check_file_size(self.get_database_path(name))
        with ExitStack() as exit_stack:
            try:
                with ExitStack() as attempt:
                    connection = attempt.enter_context(self.open_connection(name))
                    connection.execute("PRAGMA user_version")
                    exit_stack.push(attempt.pop_all())
            except StorageError as error:
                if error.error_type not in ("full", "unwritable"):
                    raise
                # The first reader of a WAL database creates a shared-memory file. An exclusive reader needs none.
                connection = exit_stack.enter_context(self.open_connection(name))
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            yield connection

    @classmethod
    def _from_key_file(cls, path: Path, key_file: KeyFile) -> Self:
        with cipher.translate_storage_errors(key_file.path):
            is_missing = not key_file.path.exists()
        if is_missing and find_database_names(path):
            raise WhosaidError(
                f"{path} holds data, but its key is missing: WHOSAID_KEY is not set and there is "
                f"no {key_file.path}. Put the key back, or set WHOSAID_KEY or WHOSAID_KEY_FILE."
            )
        if is_missing:
            key_file.create_if_missing()
        if (data_directory := cls(path, derive_key(key_file.read_secret())))._verify_key():
            return data_directory
        # A rekey was killed after re-encrypting the databases and before replacing the key file.
        if (secret := key_file.read_next_secret()) and (data_directory := cls(path, derive_key(secret)))._verify_key():
            key_file.promote_next_secret()
            return data_directory
        for retired_key_file in key_file.list_retired_files():
            if cls(path, derive_key(retired_key_file.read_secret()))._verify_key():
                raise InvalidKeyError(
                    f"The data in {path} has the earlier key in {retired_key_file.path}. Set WHOSAID_KEY_FILE to it."
                )
        raise _build_invalid_key_error(f"The key in {key_file.path}", path)

    def _verify_key(self) -> bool:
        """Return whether `key` decrypts this directory, and rewrite the key check file if it is missing or stale."""
        key_check_path = self.path / _KEY_CHECK_FILENAME
        if key_check_path.exists() and key_check_path.read_bytes() == self._compute_key_digest():
            return True
        names = self.list_database_names()
        if names and not any(self.can_decrypt(name) for name in names):
            return False
        self.write_key_check()
        return True

    def _compute_key_digest(self) -> bytes:
        return hmac.digest(self.key, b"key check", "sha256")


def find_database_names(directory: Path) -> list[str]:
    """Return the sorted database names in `directory`, which is a data directory or a backup."""
    return sorted(
        file.stem for file in directory.glob("*.db") if file.stem == LOCAL_DATABASE_NAME or file.stem.isdecimal()
    )


def _hash_database_name(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()


def _build_invalid_key_error(key_source: str, path: Path) -> InvalidKeyError:
    return InvalidKeyError(
        f"{key_source} is the wrong key for the data in {path}. Nothing was changed. "
        "Set WHOSAID_KEY or WHOSAID_KEY_FILE to the key that the data was made with."
    )
