"""Comparison keys for the parts of a message that are not text."""

from typing import NamedTuple

STICKER_PREFIX = "sticker:"


class MediaKeys(NamedTuple):
    """Comparison keys for a message's images, files and stickers."""

    images: tuple[str, ...] = ()
    """Perceptual hashes."""
    files: tuple[str, ...] = ()
    """One result of `make_file_key` or `make_sticker_key` per file or sticker."""


def make_file_key(size: int, extension: str) -> str:
    """Return a file's comparison key from its `size` and `extension`.

    Copies are often renamed but seldom change size.
    """
    return f"file:{size}" + "".join(extension.lower().split())[:8]


def make_sticker_key(sticker_id: int) -> str:
    """Return a sticker's comparison key."""
    return f"{STICKER_PREFIX}{sticker_id}"
