"""The flagged-copy detector: how much of a flagged text a message contains.

Containment depends only on what is present, so text added before or after a message cannot lower it.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from whosaid_classifier.spam.batch import MessageBatch
from whosaid_classifier.spam.fingerprints import MIN_SHARED_SHINGLE_COUNT, compute_shingles
from whosaid_classifier.spam.hashing import Hashes, Indices, expand_ranges, mark_run_starts, search_sorted
from whosaid_classifier.spam.labels import LabelEntry, has_external_link
from whosaid_classifier.spam.records import EVIDENCE_WEIGHT, Detector, Evidence, Reason, Strength

_MIN_CONTAINMENT = 0.65
_MIN_CONFIRMED_CONTAINMENT = 0.9
# A shorter flagged text occurs in innocent messages too.
_MIN_CONFIRMED_SHINGLE_COUNT = 16
# The shingles must lie within this multiple of the flagged text's length. A long text has them scattered by chance.
_WINDOW_FACTOR = 2
_MAX_PAIR_COUNT = 500_000


class FlaggedCopyDetector:
    """An immutable inverted index from shingles to spam labels."""

    def __init__(self, entries: Iterable[LabelEntry]) -> None:
        """Index `entries`, oldest first."""
        self._entries = [entry for entry in entries if entry.shingle_count]
        counts = np.array([len(entry.shingles) for entry in self._entries], dtype=np.intp)
        self._min_hit_counts = np.maximum(np.ceil(_MIN_CONTAINMENT * counts), counts.clip(max=MIN_SHARED_SHINGLE_COUNT))
        shingles = np.concatenate([np.zeros(0, np.uint32), *(entry.shingles for entry in self._entries)])
        order = shingles.argsort()
        self._postings = np.arange(len(counts), dtype=np.int32).repeat(counts)[order]
        self._shingles, self._posting_starts, self._posting_lengths = np.unique(
            shingles[order], return_index=True, return_counts=True
        )
        # The most that each shingle contributes to any entry's minimum. A row whose sum is below 1 cannot match.
        self._max_shares = np.maximum.reduceat(1.001 / self._min_hit_counts[self._postings], self._posting_starts)

    def detect(self, batch: MessageBatch) -> dict[int, Evidence]:
        """Return the strongest evidence for each row that has any. Among equals, the newest label's."""
        if not self._entries:
            return {}
        shingles, letter_indices = compute_shingles(batch)
        shingle_ids, is_hit = search_sorted(self._shingles, shingles)
        rows = batch.row_by_position[batch.letter_positions[letter_indices]]
        may_match = np.bincount(rows, self._max_shares[shingle_ids] * is_hit) >= 1
        if not may_match.any():
            return {}
        hits = (is_hit & may_match[rows]).nonzero()[0]
        rows, shingles, letter_indices = rows[hits], shingles[hits], letter_indices[hits]
        evidence_by_row: dict[int, Evidence] = {}
        for row, entry, hit_count in self._find_candidates(rows, shingle_ids[hits]):
            min_strength = evidence_by_row[row].strength if row in evidence_by_row else 0
            has_link = has_external_link(batch.messages[row])
            if _get_strength(entry, hit_count, has_link) <= min_strength:
                continue
            row_hits = slice(*rows.searchsorted([row, row + 1]))
            hit_count = _count_hits_in_window(entry, shingles[row_hits], letter_indices[row_hits])
            if (strength := _get_strength(entry, hit_count, has_link)) > min_strength:
                reason = Reason("labelled", "", EVIDENCE_WEIGHT, entry.labelled_at)
                evidence_by_row[row] = Evidence(Detector.FLAGGED_COPY, Strength(strength), reason)
        return evidence_by_row

    def _find_candidates(self, rows: Indices, shingle_ids: Indices) -> Iterator[tuple[int, LabelEntry, int]]:
        """Yield `(row, entry, hit_count)` where a row has enough of an entry's shingles, newest entry first."""
        pairs = np.sort(rows << 32 | shingle_ids)
        pairs = pairs[mark_run_starts(pairs)]
        rows, shingle_ids = pairs >> 32, pairs & 0xFFFFFFFF
        lengths = self._posting_lengths[shingle_ids]
        # Whole rows are processed in groups of about `_MAX_PAIR_COUNT` postings, which bounds memory.
        totals = lengths.cumsum()
        splits = rows.searchsorted(rows[totals.searchsorted(np.arange(0, totals[-1], _MAX_PAIR_COUNT))]).tolist()
        for start, end in pairwise([*splits, len(rows)]):
            postings = self._postings[expand_ranges(self._posting_starts[shingle_ids[start:end]], lengths[start:end])]
            pairs, hit_counts = np.unique(
                rows[start:end].repeat(lengths[start:end]) << 32 | postings, return_counts=True
            )
            matches = (hit_counts >= self._min_hit_counts[pairs & 0xFFFFFFFF]).nonzero()[0][::-1]
            for pair, hit_count in zip(pairs[matches].tolist(), hit_counts[matches].tolist(), strict=True):
                yield pair >> 32, self._entries[pair & 0xFFFFFFFF], hit_count


def _get_strength(entry: LabelEntry, hit_count: int, has_link: bool) -> int:
    """Return the `Strength` for `hit_count` of the entry's shingles, or 0. It never falls as either argument rises."""
    containment = hit_count / len(entry.shingles)
    if containment < _MIN_CONTAINMENT or hit_count < min(len(entry.shingles), MIN_SHARED_SHINGLE_COUNT):
        return 0
    # Without the flagged message's link, or with only part of its text, the copy may be the harmless part.
    is_complete = has_link if entry.has_external_link else containment >= _MIN_CONFIRMED_CONTAINMENT
    is_confirmed = is_complete and entry.shingle_count >= _MIN_CONFIRMED_SHINGLE_COUNT
    return Strength.CONFIRMED if is_confirmed else Strength.SUSPICIOUS


def _count_hits_in_window(entry: LabelEntry, shingles: Hashes, letter_indices: Indices) -> int:
    """Return the maximum number of the entry's distinct shingles within one window of a row."""
    shingle_ids, is_hit = search_sorted(entry.shingles, shingles)
    order = shingle_ids[is_hit].argsort(kind="stable")
    shingle_ids, indices = shingle_ids[is_hit][order], letter_indices[is_hit][order] - letter_indices[0]
    # A hit counts for the windows that start after the same shingle's previous hit and that reach this one.
    previous_indices = np.where(mark_run_starts(shingle_ids), -1, np.roll(indices, 1))
    first_starts = np.maximum(previous_indices, indices - _WINDOW_FACTOR * entry.letter_count) + 1
    closed_counts = np.bincount(indices + 1)
    return int((np.bincount(first_starts, minlength=len(closed_counts)) - closed_counts).cumsum().max())
