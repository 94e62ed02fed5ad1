"""Finds the labelled images that an image is a copy of, or similar to."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from whosaid_bot.features.spam.rules.image_hash import (
    CODE_WORD_COUNT,
    MAX_DHASH_DISTANCE,
    REGION_COUNT,
    compute_sketch,
    is_same_image,
    parse_dhash,
    parse_region_codes,
)
from whosaid_bot.storage.labels import Label

# Both limits were chosen on the earlier half of the data of benchmarks/images.py, whose nearest benign image is at 90.
MAX_SIMILAR_DISTANCE = 68
"""The Hamming distance between two region codes, of 256 bits."""
_MAX_FIRST_WORD_DISTANCE = 16
"""The same for their first 64 bits. It rejects all but about 1 in 5,000 unrelated pairs at a quarter of the cost."""
_MAX_COPY_CANDIDATE_COUNT = 4
"""It bounds the tile comparisons when thousands of labelled screenshots share a layout."""


class LabelledImage(NamedTuple):
    """One image of a label, with the parts of its hash that the index compares."""

    label_id: int
    is_spam: bool
    channel: str
    labelled_at: int
    image_hash: str
    sketch: bytes
    region_codes: bytes

    @classmethod
    def from_label(cls, label: Label, image_hash: str) -> Self:
        codes = compute_sketch(image_hash), parse_region_codes(image_hash)
        return cls(label.id, label.is_spam, label.channel, label.created_at, image_hash, *codes)


class ImageMatch(NamedTuple):
    """The labelled image that decides a lookup."""

    image: LabelledImage
    is_copy: bool


class ImageIndex:
    """An immutable index of labelled images. A lookup is a few vectorized scans and a bounded number of comparisons."""

    def __init__(self, images: Iterable[LabelledImage] = ()) -> None:
        # Rows are newest first. Of equal hashes in one channel, only the newest can decide a lookup.
        oldest_first = sorted(images, key=lambda image: image.label_id)
        newest_images = {(image.image_hash, image.channel): image for image in oldest_first}
        self._images = sorted(newest_images.values(), key=lambda image: -image.label_id)
        channel_indexes: dict[str, int] = {}
        self._channel_indexes = np.array(
            [channel_indexes.setdefault(image.channel, len(channel_indexes)) for image in self._images], np.intp
        )
        self.channels = list(channel_indexes)
        self._is_spam = np.array([image.is_spam for image in self._images], bool)
        self._dhashes = np.array([parse_dhash(image.image_hash) for image in self._images], np.uint64)
        self._sketches = _to_words(b"".join(image.sketch for image in self._images))
        self._region_rows = np.flatnonzero([bool(image.region_codes) for image in self._images])
        self._region_codes = _to_words(b"".join(image.region_codes for image in self._images)).reshape(
            -1, REGION_COUNT, CODE_WORD_COUNT
        )
        self._first_words = np.ascontiguousarray(self._region_codes[..., 0].T)

    def find_match(self, image_hash: str, is_channel_readable: Sequence[bool]) -> ImageMatch | None:
        """Return a copy of `image_hash` with the newest verdict, else the similar image that decides, else None.

        `is_channel_readable` has an item for each of `channels`. Labels in other channels are ignored.
        """
        readable_mask = np.array(is_channel_readable, bool)
        if copy := self._find_copy(image_hash, readable_mask):
            return ImageMatch(copy, is_copy=True)
        similar_image = self._find_similar(image_hash, readable_mask)
        return ImageMatch(similar_image, is_copy=False) if similar_image else None

    def _find_copy(self, image_hash: str, readable_mask: NDArray[np.bool]) -> LabelledImage | None:
        distances = np.bitwise_count(self._dhashes ^ np.uint64(parse_dhash(image_hash)))
        rows = np.flatnonzero(distances <= MAX_DHASH_DISTANCE)
        rows = rows[readable_mask[self._channel_indexes[rows]]]
        if not rows.size:
            return None
        sketch_distances = _compute_distances(self._sketches[rows], _to_words(compute_sketch(image_hash)))
        rows = rows[np.argsort(sketch_distances, kind="stable")]
        copy, candidate_rows = None, rows
        while True:
            nearest_rows = sorted(candidate_rows[:_MAX_COPY_CANDIDATE_COUNT])
            row = next((row for row in nearest_rows if is_same_image(image_hash, self._images[row].image_hash)), None)
            if row is None:
                return copy
            # Only a newer copy with the opposite verdict can change the result.
            copy = self._images[row]
            candidate_rows = rows[(rows < row) & (self._is_spam[rows] != copy.is_spam)]

    def _find_similar(self, image_hash: str, readable_mask: NDArray[np.bool]) -> LabelledImage | None:
        """Return the nearest similar spam image, unless a similar not-spam image is newer or at least as near."""
        codes = _to_words(parse_region_codes(image_hash))
        if not codes.size:
            return None
        # Either image may be a crop of the other. Two crops are not compared, since both may be nearly blank.
        first_word_distances = self._first_words[0] ^ codes[:, :1], self._first_words ^ codes[0, 0]
        is_near = np.minimum(*map(np.bitwise_count, first_word_distances)).min(axis=0) <= _MAX_FIRST_WORD_DISTANCE
        rows, near_codes = self._region_rows[is_near], self._region_codes[is_near]
        distances = np.minimum(
            _compute_distances(near_codes[:, :1], codes), _compute_distances(near_codes, codes[0])
        ).min(axis=1)
        is_similar = (distances <= MAX_SIMILAR_DISTANCE) & readable_mask[self._channel_indexes[rows]]
        rows, distances = rows[is_similar], distances[is_similar]
        if not rows.size:
            return None
        is_spam = self._is_spam[rows]
        if not is_spam.all():
            is_overridden = (rows > rows[~is_spam].min()) | (distances >= distances[~is_spam].min())
            is_deciding = is_spam & ~is_overridden
            selection = is_deciding if is_deciding.any() else ~is_spam
            rows, distances = rows[selection], distances[selection]
        return self._images[int(rows[distances.argmin()])]


def _to_words(codes: bytes) -> NDArray[np.uint64]:
    return np.frombuffer(codes, np.uint64).reshape(-1, CODE_WORD_COUNT)


def _compute_distances(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.uint16]:
    """Return the Hamming distances between the codes on the last axis of `first` and `second`."""
    # Adding the words one by one is several times faster than `sum` over so short an axis.
    bit_counts = np.bitwise_count(first ^ second)
    distances = np.zeros(bit_counts.shape[:-1], np.uint16)
    for word_index in range(CODE_WORD_COUNT):
        distances += bit_counts[..., word_index]
    return distances
