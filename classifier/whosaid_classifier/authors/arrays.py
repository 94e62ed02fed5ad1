"""Type aliases for the model's arrays, and the array and batching idioms that it uses throughout."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]
type Doubles = NDArray[np.float64]
type Integers = NDArray[np.int64]
type Mask = NDArray[np.bool_]
type Keys = NDArray[np.uint32]
"""Features, each as its 32-bit hash."""

_TRUE = np.ones(1, np.bool_)


def find_run_starts(values: NDArray[np.integer]) -> Mask:
    """Return True for each element of `values` that differs from the previous one, and for the first."""
    is_start = np.empty(len(values), np.bool_)
    is_start[:1] = True
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return is_start


def measure_runs(is_start: Mask) -> tuple[Integers, Integers]:
    """Return the start and the length of each run, given True at the starts."""
    bounds = np.concatenate([is_start, _TRUE]).nonzero()[0]
    return bounds[:-1], bounds[1:] - bounds[:-1]


def concatenate_ranges(starts: NDArray[np.integer], lengths: NDArray[np.integer]) -> Integers:
    """Return the concatenation of `range(start, start + length)` for each pair.

    >>> concatenate_ranges(np.array([10, 20]), np.array([2, 3])).tolist()
    [10, 11, 20, 21, 22]
    """
    result_offsets = np.add.accumulate(lengths) - lengths
    indexes: Integers = (starts - result_offsets).repeat(lengths)
    indexes += np.arange(len(indexes))
    return indexes


def iter_slices(length: int, step: int) -> Iterator[slice]:
    """Yield the slices that divide `range(length)` into parts of at most `step`."""
    return (slice(start, start + step) for start in range(0, length, step))


def iter_batches[T](items: Iterable[T], get_size: Callable[[T], int], max_size: int) -> Iterator[list[T]]:
    """Yield consecutive lists of `items`. A list ends with the item that brings its total size to `max_size`.

    >>> list(iter_batches(["a", "bcd", "e"], len, 3))
    [['a', 'bcd'], ['e']]
    """
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += get_size(item)
        if size >= max_size:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
