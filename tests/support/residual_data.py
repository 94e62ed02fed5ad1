"""Searches for residual text that SQL queries can't see: in raw pages, index files and memory."""

import asyncio
import gc
import types

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from whosaid_bot.storage.index_file import IndexFiles

# SQLCipher 4's page: ciphertext, a 16-byte IV and a 64-byte HMAC. The first page begins with a 16-byte salt.
PAGE_SIZE, IV_OFFSET, SALT_SIZE = 4096, 4016, 16
WAL_HEADER_SIZE, FRAME_HEADER_SIZE = 32, 24


def _decrypt_page(page, page_number, key):
    decryptor = Cipher(algorithms.AES(key), modes.CBC(page[IV_OFFSET : IV_OFFSET + 16])).decryptor()
    return decryptor.update(page[SALT_SIZE if page_number == 1 else 0 : IV_OFFSET])


def decrypt_file(data_directory, path):
    """Return the plaintext of `path`: every page of a database or write-ahead log, used or free, or an index's
    records.
    """
    data = path.read_bytes()
    if path.suffix == ".db":
        return b"".join(
            _decrypt_page(data[offset : offset + PAGE_SIZE], offset // PAGE_SIZE + 1, data_directory.key)
            for offset in range(0, len(data), PAGE_SIZE)
        )
    if path.suffix == ".db-wal":
        frames = (
            data[offset : offset + FRAME_HEADER_SIZE + PAGE_SIZE]
            for offset in range(WAL_HEADER_SIZE, len(data), FRAME_HEADER_SIZE + PAGE_SIZE)
        )
        complete_frames = (frame for frame in frames if len(frame) == FRAME_HEADER_SIZE + PAGE_SIZE)
        return b"".join(
            _decrypt_page(frame[FRAME_HEADER_SIZE:], int.from_bytes(frame[:4]), data_directory.key)
            for frame in complete_frames
        )
    if path.suffix == ".index":
        name, token, _ = path.name.split(".")
        return IndexFiles(data_directory, name).read_index(token, b"".join)
    return data


def find_on_disk(data_directory, needles):
    """Return the subset of `needles` that occurs in any decrypted file in `data_directory`."""
    # Closing a descriptor of the -shm file would drop this process's locks on it. It holds page numbers only.
    paths = [path for path in data_directory.path.iterdir() if path.is_file() and path.suffix != ".db-shm"]
    pages = b"\0".join(decrypt_file(data_directory, path) for path in paths)
    return {needle for needle in needles if str(needle).encode() in pages}


def find_in_memory(roots, needles):
    """Return the subset of `needles` that occurs in a string reachable from `roots`, except through discord.py
    objects.
    """
    skipped_types = (type, types.ModuleType, types.FunctionType, asyncio.AbstractEventLoop)
    visited_ids, stack, texts = set(), list(roots), []
    while stack:
        item = stack.pop()
        if id(item) in visited_ids or isinstance(item, skipped_types):
            continue
        visited_ids.add(id(item))
        if isinstance(item, str | bytes):
            texts.append(item if isinstance(item, str) else item.decode(errors="replace"))
        elif not type(item).__module__.startswith(("discord", "simcord", "tests", "logging", "_contextvars")):
            stack += [*item, *item.values()] if isinstance(item, dict) else gc.get_referents(item)
    haystack = "\0".join(texts)
    return {needle for needle in needles if needle in haystack}
