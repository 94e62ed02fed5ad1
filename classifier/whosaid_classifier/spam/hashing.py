"""Vectorised polynomial hashes of character n-grams and words (the hashing trick), and sorted-array helpers."""

from functools import cache
from hashlib import blake2s

import numpy as np
from numpy.typing import NDArray

type Hashes = NDArray[np.uint32]
type Floats = NDArray[np.float32]
type Indices = NDArray[np.intp]

_BASE = 0x9E3779B1
_MULTIPLIER = np.array(_BASE, np.uint32)


def encode_code_points(text: str) -> NDArray[np.uint32]:
    """Return the code points of `text`."""
    return np.frombuffer(text.encode("utf-32-le"), dtype="<u4")


def compute_digest(text: str) -> int:
    """Return a 64-bit cryptographic digest of `text`."""
    return int.from_bytes(blake2s(text.encode()).digest()[:8])


def hash_ngrams(codes: NDArray[np.uint32], max_length: int) -> Hashes:
    """Return a table whose cell [n - 1, i] is the hash of the n-gram at index i, or 0 if it runs past the end."""
    count = len(codes)
    table = np.zeros((max_length, count), dtype=np.uint32)
    previous = np.multiply(codes, _MULTIPLIER, out=table[0])
    for offset in range(1, min(max_length, count)):
        previous = np.multiply(previous[:-1] + codes[offset:], _MULTIPLIER, out=table[offset, : count - offset])
    return table


# Erasure: it holds constants.
@cache
def _compute_powers(bit_length: int) -> tuple[Hashes, Hashes]:
    """Return the first `2 ** bit_length` powers of the base and of its inverse, modulo 2 ** 32."""
    powers, inverse_powers = (
        np.full(1 << bit_length, base, np.uint32).cumprod(dtype=np.uint32) for base in (_BASE, pow(_BASE, -1, 1 << 32))
    )
    return powers, inverse_powers * _MULTIPLIER**7


def hash_segments(codes: NDArray[np.uint32], starts: Indices) -> Hashes:
    """Return the hash of each segment of `codes`. A segment ends where the next of `starts` begins."""
    powers, inverse_powers = _compute_powers(len(codes).bit_length())
    hashes: Hashes = np.add.reduceat(codes * powers[: len(codes)], starts, dtype=np.uint32) * inverse_powers[starts]
    return hashes


def mark_run_starts(values: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Return a mask of the items that differ from their predecessor, including the first."""
    mask = np.empty(len(values), dtype=np.bool_)
    mask[:1] = True
    np.not_equal(values[1:], values[:-1], out=mask[1:])
    return mask


def sort_unique[T: np.integer](values: NDArray[T]) -> NDArray[T]:
    """Return the distinct values in order. Faster than `np.unique`, and it releases the GIL."""
    ordered = np.sort(values)
    return ordered[mark_run_starts(ordered)]


def search_sorted(table: NDArray[np.integer], values: NDArray[np.integer]) -> tuple[Indices, NDArray[np.bool_]]:
    """Return `(indices, is_found)` for `values` in the sorted, non-empty `table`. Every index is valid."""
    indices = table[:-1].searchsorted(values)
    return indices, table[indices] == values


def expand_ranges(starts: Indices, lengths: Indices) -> Indices:
    """Return the concatenation of `range(start, start + length)` for each pair."""
    indices: Indices = np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
    return indices
