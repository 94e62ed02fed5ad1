"""The text score detector: the pretrained perceptron plus a guild's correction, on a message or its worst excerpt."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whosaid_classifier.spam.batch import MessageBatch, split_into_batches
from whosaid_classifier.spam.features import Features, compute_scales, extract_features
from whosaid_classifier.spam.hashing import Floats, Indices, search_sorted
from whosaid_classifier.spam.parser import ParsedMessage
from whosaid_classifier.spam.pretrained import PretrainedModel

type Scores = NDArray[np.float64]

SPAM_THRESHOLD = 0.85
"""The text score above which a message is suspicious. `benchmarks/spam_accuracy.py folds` shows the trade-off."""
STRONG_MARGIN = 1.5
"""How far above the threshold a very high score is."""

# Fixed, not learned: folding hides obfuscation from the perceptron, and letter spacing also hides words and links.
_OBFUSCATION_WEIGHT = 0.6
_LETTER_SPACING_WEIGHT = 1.0

# Excerpt sizes are squared feature norms: about 1.3 for each English character and 4 for each Japanese one.
_MIN_EXCERPT_SIZE = 50.0
_MIN_PADDING_SIZE = 10.0
# Formal vocabulary is rare in the ham training data, so a long ordinary text collects many small positive weights.
_LENGTH_PENALTY = 0.7
_LENGTH_PENALTY_SIZE = 120.0
# The more text surrounds an excerpt, the likelier some excerpt is to score high by chance.
_PADDING_PENALTY = 0.25
_PADDING_PENALTY_SIZE = 100.0
_MAX_BOUNDARY_COUNT = 200
_EXCERPT_CANDIDATE_COUNT = 4
_ESTIMATE_TOLERANCE = 0.5
_BOUNDARY = re.compile(r"[ 。!?]+")
_ROW_OFFSET = 1e6
_MAX_EXCERPT_SCALE = float(compute_scales(np.array(_MIN_EXCERPT_SIZE)))


@dataclass(frozen=True, slots=True, eq=False)
class Correction:
    """The sparse weights that a guild's labels add to the pretrained ones."""

    columns: Indices = field(default_factory=lambda: np.zeros(0, np.intp))
    """Sorted and distinct."""
    weights: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    discount: float = 0.0
    """How much of the correction's contribution to a score does not count toward the threshold."""

    def get_weights(self, columns: Indices) -> Floats:
        """Return the weight of each of `columns`."""
        if not len(self.columns):
            return np.zeros(len(columns), dtype=np.float32)
        indices, is_found = search_sorted(self.columns, columns)
        return self.weights[indices] * is_found


class TextScores(NamedTuple):
    """One value for each row of a batch."""

    scores: Scores
    corrections: Scores
    """The part of the score that the guild's labels contribute."""
    margins: Scores
    """The distance above the threshold."""
    sizes: Scores


def get_obfuscation_weight(message: ParsedMessage) -> float:
    """Return what obfuscation adds to the score of `message`."""
    if message.has_letter_spacing:
        return _LETTER_SPACING_WEIGHT
    return _OBFUSCATION_WEIGHT if message.is_obfuscated else 0.0


@dataclass(frozen=True, slots=True, eq=False)
class TextScorer:
    """Immutable, so one thread can score while another trains its successor."""

    pretrained: PretrainedModel
    correction: Correction = field(default_factory=Correction)

    def score(self, batch: MessageBatch) -> tuple[TextScores, dict[int, ParsedMessage]]:
        """Return the rows' scores, and by row the excerpt that was scored if only that exceeds the threshold."""
        features = extract_features(batch)
        result, weights = self._score_features(batch, features)
        is_candidate = (result.margins <= 0) & (result.sizes >= _MIN_EXCERPT_SIZE + _MIN_PADDING_SIZE)
        if not is_candidate.any():
            return result, {}
        # The maximum subarray bounds every excerpt's weight. The offset restarts the running minimum in each row.
        totals = (
            np.bincount(features.positions, weights, len(batch.text)).cumsum() - batch.row_by_position * _ROW_OFFSET
        )
        max_weights = np.maximum.reduceat(totals - np.minimum.accumulate(totals), batch.row_starts)
        upper_bounds = self.pretrained.bias + max_weights * _MAX_EXCERPT_SCALE
        is_candidate &= (upper_bounds > SPAM_THRESHOLD) | [message.is_obfuscated for message in batch.messages]
        rows = is_candidate.nonzero()[0].tolist()
        excerpt_by_row: dict[int, ParsedMessage] = {}
        candidates = self.find_excerpts([batch.messages[row] for row in rows], SPAM_THRESHOLD - _ESTIMATE_TOLERANCE)
        if not candidates:
            return result, excerpt_by_row
        excerpt_scores = self.score_whole([excerpt for _, excerpt in candidates])
        for (index, excerpt), score, correction, margin, size in zip(candidates, *excerpt_scores, strict=True):
            row = rows[index]
            penalty = _compute_padding_penalty(result.sizes[row] - size)
            if margin - penalty > max(result.margins[row], 0):
                result.scores[row], result.margins[row] = score - penalty, margin - penalty
                result.corrections[row], excerpt_by_row[row] = correction, excerpt
        return result, excerpt_by_row

    def score_whole(self, messages: Sequence[ParsedMessage]) -> TextScores:
        """Return the scores of one or more messages, without a search for excerpts."""
        parts = [self._score_features(batch, extract_features(batch))[0] for batch in split_into_batches(messages)]
        return TextScores(*map(np.concatenate, zip(*parts, strict=True)))

    def find_excerpts(self, messages: Sequence[ParsedMessage], min_score: float) -> list[tuple[int, ParsedMessage]]:
        """Return `(index, excerpt)` for each message's few best runs of words, if estimated above `min_score`."""
        if not messages:
            return []
        batch = MessageBatch(messages)
        weight_totals, size_totals = self.compute_prefix_sums(batch)
        candidates = []
        for index, (message, row_start) in enumerate(zip(messages, batch.row_starts.tolist(), strict=True)):
            boundaries = [0, *(gap.end() for gap in _BOUNDARY.finditer(message.cased_text))]
            boundaries = [*boundaries[:: len(boundaries) // _MAX_BOUNDARY_COUNT + 1], len(message.cased_text)]
            positions = np.array(boundaries) + row_start
            weights, sizes = weight_totals[positions], size_totals[positions]
            starts, ends = (sizes - sizes[:, None] >= _MIN_EXCERPT_SIZE).nonzero()
            excerpt_sizes = sizes[ends] - sizes[starts]
            estimates = self.pretrained.bias + (weights[ends] - weights[starts]) * compute_scales(excerpt_sizes)
            estimates += get_obfuscation_weight(message) - _compute_padding_penalty(
                sizes[-1] - sizes[0] - excerpt_sizes
            )
            best = (estimates > min_score).nonzero()[0]
            for each in best[estimates[best].argsort()[-_EXCERPT_CANDIDATE_COUNT:]]:
                candidates.append((index, message.slice(boundaries[starts[each]], boundaries[ends[each]])))
        return candidates

    def compute_prefix_sums(self, batch: MessageBatch) -> tuple[Scores, Scores]:
        """Return the unscaled weight and the size of the text before each position. Repeats share a feature."""
        features = extract_features(batch)
        weights, _ = self._get_weights(features)
        feature_ids = features.is_first.cumsum()
        shares = features.values / np.bincount(feature_ids)[feature_ids]
        weight_totals, size_totals = (
            np.bincount(features.positions + 1, shares * factors, len(batch.text) + 1).cumsum()
            for factors in (weights, features.values)
        )
        return weight_totals, size_totals

    def _get_weights(self, features: Features) -> tuple[Scores, Scores]:
        """Return each occurrence's total weight, and the correction's part of it."""
        corrections = self.correction.get_weights(features.distinct_columns).astype(np.float64)
        totals = self.pretrained.weights[features.distinct_columns] + corrections
        return totals[features.column_indices], corrections[features.column_indices]

    def _score_features(self, batch: MessageBatch, features: Features) -> tuple[TextScores, Scores]:
        """Return the rows' scores, and the unscaled weight of each occurrence in `features`."""
        row_count, values = len(batch.messages), features.values * features.is_first
        weights, correction_weights = self._get_weights(features)
        sizes = np.bincount(features.rows, values * values, row_count)
        scales = compute_scales(sizes)
        scores = np.bincount(features.rows, values * weights, row_count) * scales + self.pretrained.bias
        scores -= _compute_length_penalty(sizes)
        scores += [get_obfuscation_weight(message) if message.is_obfuscated else 0.0 for message in batch.messages]
        corrections = np.bincount(features.rows, values * correction_weights, row_count) * scales
        margins = scores - SPAM_THRESHOLD - np.minimum(np.maximum(corrections, 0), self.correction.discount)
        return TextScores(scores, corrections, margins, sizes), weights * features.values


def _compute_length_penalty(sizes: Scores) -> Scores:
    return _LENGTH_PENALTY * np.log(np.maximum(sizes, _LENGTH_PENALTY_SIZE) / _LENGTH_PENALTY_SIZE)


def _compute_padding_penalty(padding_sizes: Scores) -> Scores:
    return _PADDING_PENALTY * np.log1p(np.maximum(padding_sizes, 0) / _PADDING_PENALTY_SIZE)
