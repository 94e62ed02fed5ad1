"""The saved forms of a model.

A dump is the counts as a stream of chunks, each a CRC-32 and a payload. The payloads are the version, a record of the
slots' keys and totals, a record for each shard, and an empty record. A record is a JSON list of its arrays' types and
lengths, then the arrays' bytes. A model file is a signature, then the weights and the dump as one stream of chunks,
each after its length.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32  # With zlib's, the same checksums take a third of a load.

from whosaid_classifier.authors.counts import Counts
from whosaid_classifier.authors.index import CellIndex
from whosaid_classifier.authors.ngrams import FEATURE_TYPE_COUNT, VERSION
from whosaid_classifier.authors.segment import Segment
from whosaid_classifier.authors.slots import SlotRegistry

_CHUNK_SIZE = 1 << 20
_CHECKSUM_SIZE = 4
_LENGTH_SIZE = 3
_SIGNATURE = b"whosaid author model\n"


def dump_counts(counts: Counts) -> Iterator[bytes]:
    """Yield the counts in chunks. The index is compacted on the way, so nothing forgotten is in them."""
    return _add_checksums(_iter_payloads(counts))


def load_counts(chunks: Iterable[bytes]) -> Counts:
    """Return the counts for which `dump_counts` yielded `chunks`. Raises ValueError if they are invalid."""
    return _read_counts(_verify_checksums(chunks))


def write_model_file(path: Path, weights: str, counts: Counts) -> None:
    """Write a model file that only its owner can read. A failure leaves an earlier file at `path` as it was."""
    with NamedTemporaryFile(dir=path.parent, prefix=path.name, delete=False) as file:
        try:
            file.write(_SIGNATURE)
            for chunk in _add_checksums(chain([weights.encode()], _iter_payloads(counts))):
                file.write(len(chunk).to_bytes(_LENGTH_SIZE) + chunk)
            file.close()
            Path(file.name).replace(path)
        finally:
            file.close()
            Path(file.name).unlink(missing_ok=True)


def read_model_file(path: Path) -> tuple[str, Counts]:
    """Return the weights and the counts in a model file. Raises ValueError if it is invalid."""
    with path.open("rb") as file:
        if file.read(len(_SIGNATURE)) != _SIGNATURE:
            raise ValueError(f"{path} is not a saved author model.")
        payloads = _verify_checksums(_read_chunks(file))
        return bytes(next(payloads)).decode(), _read_counts(payloads)


def _read_chunks(file: BinaryIO) -> Iterator[bytes]:
    while length := file.read(_LENGTH_SIZE):
        yield file.read(int.from_bytes(length))


def _add_checksums(payloads: Iterable[bytes]) -> Iterator[bytes]:
    """Yield each payload after a checksum that covers the preceding ones too, to detect a lost or misplaced chunk."""
    checksum = 0
    for payload in payloads:
        checksum = crc32(payload, checksum)
        yield checksum.to_bytes(_CHECKSUM_SIZE) + payload


def _verify_checksums(chunks: Iterable[bytes]) -> Iterator[memoryview]:
    checksum = 0
    for chunk in chunks:
        payload = memoryview(chunk)[_CHECKSUM_SIZE:]
        checksum = crc32(payload, checksum)
        if not payload or chunk[:_CHECKSUM_SIZE] != checksum.to_bytes(_CHECKSUM_SIZE):
            raise ValueError("The saved counts are damaged: a chunk does not match its checksum.")
        yield payload
    raise ValueError("The saved counts end too soon: the final record is missing.")


def _iter_payloads(counts: Counts) -> Iterator[bytes]:
    yield json.dumps({"version": VERSION}).encode()
    slot_keys = json.dumps(counts.registry.slots.keys).encode()
    yield from _encode_record([np.frombuffer(slot_keys, np.uint8), counts.totals.ravel()])
    for segment in counts.index.iter_merged_shards():
        yield from _encode_record(segment.arrays)
    yield from _encode_record([])


def _encode_record(arrays: Sequence[NDArray[Any]]) -> Iterator[bytes]:
    yield json.dumps([(array.dtype.str, len(array)) for array in arrays]).encode()
    for array in arrays:
        array_bytes = array.view(np.uint8)
        for start in range(0, len(array_bytes), _CHUNK_SIZE):
            yield array_bytes[start : start + _CHUNK_SIZE].tobytes()


def _read_counts(payloads: Iterator[memoryview]) -> Counts:
    if (header := json.loads(bytes(next(payloads)))) != {"version": VERSION}:
        raise ValueError(f"The saved counts were made by another version: {header}; expected version {VERSION}.")
    encoded_keys, totals = _read_record(payloads)
    slot_keys = [tuple(key) if key else None for key in json.loads(encoded_keys.tobytes())]
    shards = []
    while arrays := _read_record(payloads):
        shards.append(Segment(*arrays))
    return Counts(SlotRegistry(slot_keys), totals.reshape(-1, FEATURE_TYPE_COUNT + 1), CellIndex(shards))


def _read_record(payloads: Iterator[memoryview]) -> list[NDArray[Any]]:
    arrays = [np.empty(length, dtype) for dtype, length in json.loads(bytes(next(payloads)))]
    for array in arrays:
        array_bytes = array.view(np.uint8)
        for start in range(0, len(array_bytes), _CHUNK_SIZE):
            array_bytes[start : start + _CHUNK_SIZE] = next(payloads)
    return arrays
