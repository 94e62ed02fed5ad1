"""The secret from which the database key is derived, and the files that store it."""

import glob
import hashlib
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from whosaid_bot.errors import WhosaidError
from whosaid_bot.storage.atomic_replace import fsync_directory
from whosaid_bot.storage.cipher import translate_storage_errors


def derive_key(secret: str) -> bytes:
    """Derive the 256-bit raw key from `secret` with scrypt."""
    return hashlib.scrypt(os.fsencode(secret), salt=b"whosaid store key", n=2**14, r=8, p=1, dklen=32)


def generate_secret() -> str:
    """Return 256 random bits as text."""
    return secrets.token_urlsafe(32)


def read_secret(path: Path) -> str:
    """Return the contents of the file or pipe at `path`, without a BOM or surrounding whitespace. May be empty."""
    with translate_storage_errors(path):
        return os.fsdecode(path.read_bytes()).removeprefix("\ufeff").strip()


class KeyFile:
    """The key file, and its siblings: `NAME.new` during a rekey, and `NAME.old-N` for each retired secret."""

    def __init__(self, path: Path) -> None:
        # Replacing a symbolic link would leave the old secret in the file that it points to.
        self.path = path.resolve()
        self._next_path = self.path.with_name(f"{self.path.name}.new")

    def read_secret(self) -> str:
        """Return the secret. Raises `WhosaidError` if the file is empty."""
        if not (secret := read_secret(self.path)):
            raise WhosaidError(
                f"The key file {self.path} is empty. Put the key back, or delete the file if there is no data."
            )
        return secret

    def create_if_missing(self) -> None:
        """Atomically create the file with a new secret, unless another process has already created it."""
        with translate_storage_errors(self.path):
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with _create_temporary_key_file(self.path, generate_secret()) as temporary_path, suppress(FileExistsError):
                self.path.hardlink_to(temporary_path)

    def list_retired_files(self) -> list[KeyFile]:
        """Return the non-empty files of retired secrets, newest first."""
        return [
            KeyFile(path) for path in map(self._get_retired_path, self._list_retired_numbers()) if read_secret(path)
        ]

    def retire_secret(self) -> KeyFile:
        """Copy the current secret, which older backups need, to `NAME.old-N`, and return that file."""
        secret = self.read_secret()
        # An interrupted rekey may have made the copy already.
        if matching_files := [
            retired_file for retired_file in self.list_retired_files() if retired_file.read_secret() == secret
        ]:
            return matching_files[0]
        retired_path = self._get_retired_path(max(self._list_retired_numbers(), default=0) + 1)
        _write_key_file(retired_path, secret)
        return KeyFile(retired_path)

    def write_next_secret(self, secret: str) -> None:
        """Write `secret` to `NAME.new`. Call this before committing any database that is encrypted with it."""
        # Rewrite the current file to fail early if it can't be replaced, as with a file bind-mounted in a container.
        _write_key_file(self.path, self.read_secret())
        _write_key_file(self._next_path, secret)

    def read_next_secret(self) -> str | None:
        """Return the secret of an unfinished rekey, or None."""
        return KeyFile(self._next_path).read_secret() if self._next_path.exists() else None

    def promote_next_secret(self) -> None:
        """Atomically replace the key file with `NAME.new`."""
        with translate_storage_errors(self.path):
            self._next_path.replace(self.path)
            fsync_directory(self.path.parent)

    def _get_retired_path(self, number: int) -> Path:
        return self.path.with_name(f"{self.path.name}.old-{number}")

    def _list_retired_numbers(self) -> list[int]:
        files = self.path.parent.glob(f"{glob.escape(self.path.name)}.old-*")
        suffixes = [file.name.rpartition("-")[2] for file in files]
        return sorted({int(suffix) for suffix in suffixes if suffix.isdecimal()}, reverse=True)


def _write_key_file(path: Path, secret: str) -> None:
    """Write or replace a key file atomically."""
    with translate_storage_errors(path), _create_temporary_key_file(path, secret) as temporary_path:
        temporary_path.replace(path)
        fsync_directory(path.parent)


@contextmanager
def _create_temporary_key_file(path: Path, secret: str) -> Iterator[Path]:
    """Yield a temporary file beside `path` that has mode 600 and contains `secret`, flushed with fsync."""
    descriptor, temporary_name = tempfile.mkstemp(prefix=f"{path.name}.draft-", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(os.fsencode(secret) + b"\n")
            file.flush()
            os.fsync(descriptor)
        yield Path(temporary_name)
    finally:
        Path(temporary_name).unlink(missing_ok=True)
