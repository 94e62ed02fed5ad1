"""The naive Bayes step: the log likelihood ratio of each feature of a batch, for each author.

A feature supports an author by the log of a smoothed ratio,

    log((count + α) / (expected + α)),

where `count` is the number of the author's messages that had it, and `expected` is that number if they wrote like
everyone else. There are three estimates:

    light, heavy    expected = the feature's total × the author's share of its feature type
    conditional     expected = the feature's total × the author's share of its prefix and suffix, to which the author's
                    share of the feature type is added as 16 pseudo-counts, in case those are rare

Meta-features describe an occurrence without identifying the feature. The weight network reads them. Whatever does not
depend on the message is computed once for the batch, and only for features that the authors have used.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whosaid_classifier.authors.arrays import Floats, Integers, iter_slices, measure_runs
from whosaid_classifier.authors.characters import SCRIPT_BITS, SCRIPT_COUNT
from whosaid_classifier.authors.features import NULL_FEATURE, FeatureBatch
from whosaid_classifier.authors.ngrams import CONTEXTS, EXTENT_COUNT, FEATURE_TYPE_COUNT, FEATURE_TYPES
from whosaid_classifier.authors.view import AuthorGroup

ESTIMATE_COUNT = 3
LIGHT, HEAVY, CONDITIONAL = range(ESTIMATE_COUNT)
_SMOOTHING = np.array([0.15, 1.5, 0.3], np.float32).reshape(ESTIMATE_COUNT, 1, 1)
"""α for each estimate."""
_TYPE_SHARE_PSEUDO_COUNT = 16
_CACHE_BLOCK_SIZE = 20_000
"""The number of counts whose log ratios are computed together, so that the temporaries stay in the CPU cache."""

_STEPS_TO_PARTS = np.array([[-1], [EXTENT_COUNT - 1]])
"""From the position of an n-gram to its prefix and its suffix."""
_STEPS_TO_EXTENSIONS = np.array([[1], [1 - EXTENT_COUNT]])
"""From the position of an n-gram to those that add the next symbol and the previous one."""

# Saved weights depend on the order of the meta-features, and on the constants that centre and scale each to about ±2.
META_FEATURE_COUNT = 33
_SCRIPT_COLUMNS, _COUNT_COLUMNS, _OCCURRENCE_COLUMNS, _HISTORY_COLUMN = slice(14, 21), slice(21, 27), slice(27, 32), 32
_CONTEXT_META_FEATURES = np.zeros((FEATURE_TYPES.size, META_FEATURE_COUNT), np.float32)
"""(contexts × extents, meta-features): the one-hot type, the length, and whether it is a unigram, first and last."""
_CONTEXT_META_FEATURES[:, : _SCRIPT_COLUMNS.start] = [
    [*(index == feature_type for index in range(FEATURE_TYPE_COUNT)), extent / 2, extent == 0, is_first, is_last]
    for (_, is_first, remaining_count), feature_types in zip(CONTEXTS, FEATURE_TYPES.tolist(), strict=True)
    for extent, feature_type in enumerate(feature_types)
    for is_last in [remaining_count == extent + 1]
]
_LOG_REPEAT_COUNTS = np.log(np.arange(256, dtype=np.float32).clip(1))
_SCRIPT_COUNTERS = np.eye(SCRIPT_COUNT + 1, 8, dtype=np.uint8).view(np.uint64).ravel()
"""By script: an integer whose bytes are the script's one-hot vector, so that one addition counts all scripts."""


@dataclass(frozen=True, slots=True)
class Likelihood:
    """A batch of messages compared with the counts of some authors.

    It has a row for each feature that those authors have used, and a last one for `NULL_FEATURE`. Occurrences of
    other features are omitted, since all their log ratios are zero.
    """

    features: FeatureBatch
    authors: AuthorGroup
    counts: Floats
    """(features + 1, authors)"""
    totals: Floats
    """(features + 1,): `counts` summed over the authors."""
    log_ratios: Floats
    """(rows, estimates, authors)"""
    row_meta_features: Floats
    """(rows, meta-features), with zeros for those that depend on the occurrence."""
    starts: Integers
    """(messages,): the index of the first occurrence of each."""
    lengths: Integers
    """(messages,): the number of occurrences of each."""
    positions: Integers
    """(occurrences,), as are the next four."""
    feature_ids: Integers
    rows: Integers
    properties: NDArray[np.uint8]
    """`Streams.properties` for a unigram, and otherwise 0."""
    damping: Floats
    """One over the square root of the message's number of features of that type, since overlapping features agree."""
    occurrence_meta_features: Floats
    """(5, occurrences)"""
    damping_sums: Floats
    """(messages,): the damping summed over all occurrences, including the omitted ones."""
    log_lengths: Floats
    """(messages,): log(1 + the number of characters)."""

    def get_meta_features(self, occurrences: slice) -> Floats:
        """Return (occurrences, meta-features) for `occurrences`."""
        meta_features = self.row_meta_features.take(self.rows[occurrences], axis=0)
        meta_features[:, _OCCURRENCE_COLUMNS] = self.occurrence_meta_features[:, occurrences].T
        return meta_features

    def list_spans(self) -> list[slice]:
        """Return the occurrences of each message."""
        pairs = zip(self.starts.tolist(), self.lengths.tolist(), strict=True)
        return [slice(start, start + length) for start, length in pairs]

    def exclude_author(self, column: int) -> Likelihood:
        """Return the likelihood as if the author in `column` had never been learned."""
        return compute_likelihood(self.features, self.authors.exclude(column), np.delete(self.counts, column, axis=1))


def compute_likelihood(features: FeatureBatch, authors: AuthorGroup, counts: Floats) -> Likelihood:
    """Return the log ratios and meta-features of a batch, given its `counts` of shape (features + 1, authors)."""
    totals = np.einsum("ij->i", counts)  # several times faster than `sum` on short rows
    has_row = totals > 0
    has_row[NULL_FEATURE] = True
    row_feature_ids = has_row.nonzero()[0]
    row_by_feature = np.empty(len(totals), np.int64)
    row_by_feature[row_feature_ids] = np.arange(len(row_feature_ids))
    log_ratios, row_meta_features = _compute_rows(features, authors, counts, totals, row_feature_ids)

    positions = features.occurrence_positions
    message_indexes = features.message_indexes.take(positions // EXTENT_COUNT)
    type_bins = message_indexes * (FEATURE_TYPE_COUNT + 1) + features.feature_types.take(positions)
    type_sizes = np.bincount(type_bins).astype(np.float32)
    root_type_sizes = np.sqrt(type_sizes)
    log_lengths = np.log1p(np.fromiter(map(len, features.texts), np.float32))

    feature_ids = features.feature_ids.take(positions).astype(np.int64)
    kept = has_row.take(feature_ids).nonzero()[0]
    positions, feature_ids, type_bins = positions.take(kept), feature_ids.take(kept), type_bins.take(kept)
    starts, lengths = measure_runs(feature_ids == NULL_FEATURE)
    unigram_properties = np.zeros(len(features.feature_types), np.uint8)
    unigram_properties[::EXTENT_COUNT] = features.properties
    extension_totals = totals.take(features.feature_ids.take(positions + _STEPS_TO_EXTENSIONS))
    meta_features = np.empty((5, len(kept)), np.float32)
    meta_features[:2] = _compute_overlaps(totals.take(feature_ids), extension_totals)
    meta_features[2] = _LOG_REPEAT_COUNTS.take(features.repeat_counts.take(positions))
    meta_features[3] = (np.log(np.maximum(root_type_sizes, 1)) - 1.5).take(type_bins)
    meta_features[4] = (log_lengths / 2 - 1.5).repeat(lengths)
    return Likelihood(
        features=features,
        authors=authors,
        counts=counts,
        totals=totals,
        log_ratios=log_ratios,
        row_meta_features=row_meta_features,
        starts=starts,
        lengths=lengths,
        positions=positions,
        feature_ids=feature_ids,
        rows=row_by_feature.take(feature_ids),
        properties=unigram_properties.take(positions),
        damping=1 / root_type_sizes.take(type_bins),
        occurrence_meta_features=meta_features,
        damping_sums=root_type_sizes.reshape(-1, FEATURE_TYPE_COUNT + 1)[:, :-1].sum(axis=1),
        log_lengths=log_lengths,
    )


def _compute_rows(
    features: FeatureBatch, authors: AuthorGroup, counts: Floats, all_totals: Floats, feature_ids: Integers
) -> tuple[Floats, Floats]:
    """Return `Likelihood.log_ratios` and `Likelihood.row_meta_features`, with a row for each of `feature_ids`."""
    author_count = counts.shape[1]
    positions = features.feature_positions.take(feature_ids)
    feature_types = features.feature_types.take(positions)
    part_ids = features.feature_ids.take(positions + _STEPS_TO_PARTS)
    totals, part_totals = all_totals.take(feature_ids), all_totals.take(part_ids)
    conditional_scales = totals / (part_totals[0] + part_totals[1] + _TYPE_SHARE_PSEUDO_COUNT)

    log_ratios = np.empty((len(feature_ids), ESTIMATE_COUNT, author_count), np.float32)
    count_meta_features = np.empty((6, len(feature_ids)), np.float32)
    inverse_totals, commonness, concentration, author_spread = count_meta_features[:4]
    for block in iter_slices(len(feature_ids), _CACHE_BLOCK_SIZE // author_count):
        block_counts = counts.take(feature_ids[block], axis=0)
        shares = authors.type_shares.take(feature_types[block], axis=0, mode="clip")
        expected = np.empty((ESTIMATE_COUNT, *block_counts.shape), np.float32)
        expected[HEAVY] = np.multiply(shares, totals[block, None], out=expected[LIGHT])
        shares *= _TYPE_SHARE_PSEUDO_COUNT
        for part_counts in counts.take(part_ids[:, block], axis=0):
            shares += part_counts
        np.multiply(shares, conditional_scales[block, None], out=expected[CONDITIONAL])
        expected += _SMOOTHING
        np.log(np.divide(block_counts + _SMOOTHING, expected, out=expected), out=expected)
        log_ratios[block] = expected.swapaxes(0, 1)
        np.vecdot(block_counts, expected[LIGHT], out=concentration[block])
        np.einsum("ij->i", np.sign(block_counts), out=author_spread[block])

    np.divide(1, np.maximum(totals, 1), out=inverse_totals)
    commonness[:] = 1.5 - 3 * np.sqrt(np.sqrt(inverse_totals))
    concentration *= inverse_totals  # the KL divergence from the expected shares
    author_spread[:] = np.log(author_spread + 1) * (2 / math.log(author_count + 2))
    count_meta_features[4:] = _compute_overlaps(totals, part_totals)

    columns, extents = np.divmod(positions, EXTENT_COUNT)
    meta_features = _CONTEXT_META_FEATURES.take(features.context_ids.take(columns) * EXTENT_COUNT + extents, axis=0)
    meta_features[:, _SCRIPT_COLUMNS] = _compute_script_shares(features, columns, extents)
    meta_features[:, _COUNT_COLUMNS] = count_meta_features.T
    meta_features[:, _HISTORY_COLUMN] = 1 - 3 * max(authors.mean_message_count, 10) ** -0.25
    return log_ratios, meta_features


def _compute_overlaps(totals: Floats, other_totals: Floats) -> Floats:
    """Return the smaller total over the larger, which is near 1 for features that always occur together."""
    overlaps: Floats = np.minimum(other_totals, totals)
    overlaps /= np.maximum(other_totals, np.maximum(totals, 1))
    return overlaps


def _compute_script_shares(features: FeatureBatch, columns: Integers, extents: Integers) -> Floats:
    """Return (n-grams, scripts): the share of the symbols in each script. Kanji tend to show topic, and kana style."""
    counters = _SCRIPT_COUNTERS.take(features.properties & SCRIPT_BITS)
    # Bytes overflow into each other in the running sum, but the difference over one n-gram is exact.
    running_sums = np.add.accumulate(counters)
    script_counts = running_sums.take(columns + extents) - (running_sums - counters).take(columns)
    shares: Floats = script_counts.view(np.uint8).astype(np.float32)
    shares /= (extents + 1).astype(np.float32).repeat(8)
    return shares.reshape(-1, 8)[:, :SCRIPT_COUNT]
