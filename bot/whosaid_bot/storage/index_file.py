"""The saved n-gram index: an encrypted, write-once file beside the database, which can be rebuilt if lost.

As a separate file it is saved without the database's write lock, and corruption costs only a rebuild. It is a sequence
of length-prefixed records, each one chunk encrypted with AES-GCM. SQLCipher pages take several times as long to read,
which would slow each guess in a guild whose model was evicted from memory.
"""

import hmac
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from whosaid_bot.storage.cipher import translate_storage_errors
from whosaid_bot.storage.data_directory import DataDirectory

_LENGTH_BYTES = 4
_NONCE_BYTES = 12


class IndexFiles:
    """One database's index files, each named by a random token."""

    def __init__(self, data_directory: DataDirectory, database_name: str) -> None:
        self._data_directory = data_directory
        self._database_name = database_name

    def write_index(self, chunks: Iterable[bytes]) -> str:
        """Encrypt `chunks` into a new file, and return the token that identifies it."""
        token = secrets.token_hex(8)
        path, cipher = self._get_path(token), self._create_cipher(token)
        try:
            with translate_storage_errors(path), path.open("xb") as file:
                for record_index, chunk in enumerate(chunks):
                    record = cipher.encrypt(record_index.to_bytes(_NONCE_BYTES), chunk, None)
                    file.writelines([len(record).to_bytes(_LENGTH_BYTES), record])
                file.flush()
                os.fsync(file.fileno())
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        return token

    def read_index[T](self, token: str, deserialize: Callable[[Iterator[bytes]], T]) -> T:
        """Stream the decrypted chunks of file `token` to `deserialize`, and return its result.

        Raises `StorageError` if the file is missing, and `ValueError` if it is corrupt or has another key.
        """
        path = self._get_path(token)
        with translate_storage_errors(path), path.open("rb") as file:
            try:
                return deserialize(_decrypt_chunks(file, self._create_cipher(token)))
            except InvalidTag:
                raise ValueError(f"{path} is damaged, or was made with another key.") from None

    def delete_all_except(self, token: str) -> None:
        """Delete all of the database's index files except the one named by `token`."""
        for file in self._data_directory.path.glob(f"{self._database_name}.*.index"):
            if file != self._get_path(token):
                # On Windows this fails while another process has the file open. The next maintenance run retries.
                with suppress(PermissionError):
                    file.unlink(missing_ok=True)

    def _get_path(self, token: str) -> Path:
        return self._data_directory.path / f"{self._database_name}.{token}.index"

    def _create_cipher(self, token: str) -> AESGCM:
        """Return the cipher for file `token`. Each file has its own key, so the record index is a safe nonce."""
        return AESGCM(hmac.digest(self._data_directory.key, f"index {token}".encode(), "sha256"))


def _decrypt_chunks(file: BinaryIO, cipher: AESGCM) -> Iterator[bytes]:
    file_size = os.fstat(file.fileno()).st_size
    for record_index in count():
        if not (length_prefix := file.read(_LENGTH_BYTES)):
            return
        # Cap the read, so that a corrupt length prefix can't allocate gigabytes.
        record = file.read(min(int.from_bytes(length_prefix), file_size))
        yield cipher.decrypt(record_index.to_bytes(_NONCE_BYTES), record, None)
