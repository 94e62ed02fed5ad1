"""From rankings to verdicts: confident, a toss-up, or an unknown author.

    probabilities       = softmax(inverse temperature × scores)
    P(unknown author)   = sigmoid(slope × (coefficients · match features - midpoint))
    confident          ⇔  the leader's probability × (1 - P(unknown author)) ≥ threshold

The coefficients are a logistic regression that ships with the model. The other four parameters are fitted on each
guild. Each exists for one message and for `POOL_SIZE`, and is interpolated between them on the log of the number.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whosaid_classifier.authors.arrays import Doubles, Mask
from whosaid_classifier.authors.ranking import Rankings
from whosaid_classifier.authors.records import CONFIDENCE_THRESHOLD, UNKNOWN_AUTHOR_THRESHOLD
from whosaid_classifier.authors.weights import compute_softmax

POOL_SIZE = 5
_THRESHOLD_WITHOUT_RIVAL = 0.99
"""Calibration cannot measure how often an unknown author is mistaken for the only author of a language."""
_MAX_UNCONFIDENT_PROBABILITY = CONFIDENCE_THRESHOLD - 0.01


@dataclass(frozen=True, slots=True)
class Calibration:
    """The parameters that are fitted on a guild, for one pool size."""

    inverse_temperature: float
    midpoint: float
    """The detector's score at which an unknown author has a probability of one half."""
    slope: float
    threshold: float

    def interpolate(self, other: Calibration, fraction: float) -> Calibration:
        """Return the calibration that lies `fraction` of the way from this one to `other`."""

        def mix_values(start: float, end: float) -> float:
            return start + fraction * (end - start)

        # Thresholds are near 1, so the distance from 1 is interpolated geometrically.
        threshold = 1 - math.exp(mix_values(math.log(1 - self.threshold), math.log(1 - other.threshold)))
        return Calibration(
            mix_values(self.inverse_temperature, other.inverse_temperature),
            mix_values(self.midpoint, other.midpoint),
            mix_values(self.slope, other.slope),
            max(threshold, CONFIDENCE_THRESHOLD),
        )

    def compute_unknown_probabilities(self, detector_scores: Doubles) -> Doubles:
        """Return the sigmoid of `detector_scores`. It is written with tanh, which cannot overflow."""
        return 0.5 + 0.5 * np.tanh(self.slope / 2 * (detector_scores - self.midpoint))


class Predictions(NamedTuple):
    """The calibrated results for a `Rankings`."""

    probabilities: Doubles
    """In the shape of `Rankings.scores`."""
    unknown_probabilities: Doubles
    """(queries,)"""
    is_confident: Mask
    """(queries,)"""


@dataclass(frozen=True, slots=True)
class ConfidenceModel:
    """The unknown-author detector and its calibrations."""

    coefficients: Doubles
    """(2, match features): for one message and for `POOL_SIZE`."""
    single: Calibration
    pooled: Calibration

    def predict(self, rankings: Rankings) -> Predictions:
        """Return the probabilities of each query, and whether its guess is confident."""
        fraction = _get_pooled_fraction(rankings)
        calibration = self.single.interpolate(self.pooled, fraction) if fraction else self.single
        probabilities = compute_softmax(calibration.inverse_temperature * rankings.scores)
        unknown_probabilities = calibration.compute_unknown_probabilities(self.compute_detector_scores(rankings))
        leader_probabilities = probabilities[:, 0] * (1 - unknown_probabilities)
        threshold = calibration.threshold
        thresholds = np.where(rankings.has_rival, threshold, max(threshold, _THRESHOLD_WITHOUT_RIVAL))
        is_confident = rankings.can_be_confident & (leader_probabilities >= thresholds)

        # Many unknown authors reach a probability between one half and the threshold, so it would overstate the
        # guess. That interval is mapped below `CONFIDENCE_THRESHOLD`, and the unknown author takes the difference.
        excess = leader_probabilities - UNKNOWN_AUTHOR_THRESHOLD
        is_overstated = (excess > 0) & ~is_confident
        if np.count_nonzero(is_overstated):
            fractions = np.minimum(excess / (thresholds - UNKNOWN_AUTHOR_THRESHOLD), 1)
            reduced = UNKNOWN_AUTHOR_THRESHOLD + fractions * (_MAX_UNCONFIDENT_PROBABILITY - UNKNOWN_AUTHOR_THRESHOLD)
            np.copyto(unknown_probabilities, 1 - reduced / probabilities[:, 0], where=is_overstated)
        return Predictions(probabilities, unknown_probabilities, is_confident)

    def compute_detector_scores(self, rankings: Rankings) -> Doubles:
        """Return (queries,): the log likelihood ratio of an unknown author to a known one."""
        single, pooled = self.coefficients
        coefficients = single + _get_pooled_fraction(rankings) * (pooled - single)
        scores: Doubles = (rankings.match_features * coefficients).sum(axis=1)
        return scores


def _get_pooled_fraction(rankings: Rankings) -> float:
    return min(math.log(rankings.pool_size, POOL_SIZE), 1)
