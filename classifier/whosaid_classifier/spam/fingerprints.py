"""Near-duplicate detection by the overlap of shingles (overlapping letter n-grams)."""

import struct
from dataclasses import dataclass
from typing import Self
from zlib import crc32

import numpy as np

from whosaid_classifier.spam.batch import FIRST_WIDE_CODE_POINT, SEPARATOR, MessageBatch
from whosaid_classifier.spam.hashing import Hashes, Indices, compute_digest, hash_ngrams, search_sorted, sort_unique
from whosaid_classifier.spam.parser import ParsedMessage, parse_message
from whosaid_classifier.spam.small_talk import is_greeting, is_small_talk

MIN_SHARED_SHINGLE_COUNT = 10

_MIN_NEAR_SIMILARITY = 0.65
_SHINGLE_LENGTH = 4
_WIDE_SHINGLE_LENGTH = 2
_SHINGLES_PER_LINK = 12
_BUCKET_COUNT = 8
_HEADER = struct.Struct("<Q??")


@dataclass(frozen=True, slots=True, eq=False)
class Fingerprint:
    """Identifies a text without storing it. Short n-grams can be brute-forced, so protect it like the text.

    >>> advert = fingerprint("Free nitro for everyone who joins today")
    >>> advert.is_near(fingerprint("ＦＲＥＥ n.i.t.r.o for everybody who joins today xk3j9"))
    True
    >>> advert.is_near(fingerprint("Who joins the raid today?"))
    False
    """

    key: int
    """64 bits, equal for messages that differ only in obfuscation, spacing, punctuation or mentions."""
    shingles: Hashes
    """Sorted and distinct. Each link counts as several."""
    is_small_talk: bool
    is_greeting: bool

    @property
    def buckets(self) -> list[int]:
        """Index keys, of which near duplicates almost always share one (a bottom-k MinHash sketch)."""
        return [self.key, *self.shingles[:_BUCKET_COUNT].tolist()]

    def similarity(self, other: Fingerprint) -> float:
        """Return the Dice coefficient of the shingles, from 0 to 1. Very short texts give either 0 or 1."""
        if self.key == other.key:
            return 1.0
        if min(len(self.shingles), len(other.shingles)) < MIN_SHARED_SHINGLE_COUNT:
            return 0.0
        shared_count = int(search_sorted(self.shingles, other.shingles)[1].sum())
        if shared_count < MIN_SHARED_SHINGLE_COUNT:
            return 0.0
        return 2 * shared_count / (len(self.shingles) + len(other.shingles))

    def is_near(self, other: Fingerprint) -> bool:
        """Return whether the two texts are the same apart from a random suffix or a changed word."""
        return self.similarity(other) >= _MIN_NEAR_SIMILARITY

    def to_bytes(self) -> bytes:
        """Return the serialised form, which `from_bytes` reads."""
        return _HEADER.pack(self.key, self.is_small_talk, self.is_greeting) + self.shingles.astype("<u4").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Return the fingerprint that `to_bytes` serialised."""
        key, *flags = _HEADER.unpack_from(data)
        return cls(key, np.frombuffer(data, "<u4", offset=_HEADER.size).copy(), *flags)


def fingerprint(text: str) -> Fingerprint:
    """Return the fingerprint of a raw message text."""
    return fingerprint_message(parse_message(text))


def fingerprint_message(message: ParsedMessage) -> Fingerprint:
    """Return the fingerprint of a parsed message."""
    text_shingles, _ = compute_shingles(MessageBatch([message]))
    link_shingles = [crc32(link.page.encode(), seed) for link in message.links for seed in range(_SHINGLES_PER_LINK)]
    shingles = sort_unique(np.concatenate([text_shingles, np.array(link_shingles, dtype=np.uint32)]))
    key = compute_text_key(message, message.letters)
    return Fingerprint(key, shingles, is_small_talk(message), is_greeting(message))


def compute_text_key(message: ParsedMessage, letters: str) -> int:
    """Return the digest of the `letters` and links of `message`, or of its symbols if it has neither."""
    if message.links:
        return compute_digest(" ".join([letters, *sorted({link.page for link in message.links})]))
    return compute_digest(letters or message.text)


def compute_shingles(batch: MessageBatch) -> tuple[Hashes, Indices]:
    """Return each shingle's hash, and its index in `batch.letters`."""
    codes = batch.letter_codes
    table = hash_ngrams(codes, _SHINGLE_LENGTH)
    is_wide, is_letter = codes >= FIRST_WIDE_CODE_POINT, codes != ord(SEPARATOR[0])
    # A shingle lies within one message if its first and last characters are letters.
    end = len(codes) - _SHINGLE_LENGTH
    ends_in_letter = np.where(
        is_wide[:end], is_letter[_WIDE_SHINGLE_LENGTH - 1 :][:end], is_letter[_SHINGLE_LENGTH - 1 :][:end]
    )
    indices = (is_letter[:end] & ends_in_letter).nonzero()[0]
    return np.where(is_wide, table[_WIDE_SHINGLE_LENGTH - 1], table[_SHINGLE_LENGTH - 1])[indices], indices
