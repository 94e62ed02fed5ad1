"""Fitting the confidence threshold on one guild.

Held-out posts are ranked twice: as they are, and with their author removed from the counts, which makes them an
unknown author's. The threshold is then set where few unknown authors reach it and confident guesses are mostly correct.
"""

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, groupby
from typing import NamedTuple

import numpy as np

from whosaid_classifier.authors.arrays import Doubles, Integers, Mask
from whosaid_classifier.authors.comparison import compare_authors
from whosaid_classifier.authors.confidence import POOL_SIZE, Calibration, ConfidenceModel
from whosaid_classifier.authors.features import extract_post_features
from whosaid_classifier.authors.ranking import Rankings, rank_authors
from whosaid_classifier.authors.records import CONFIDENCE_THRESHOLD, Post
from whosaid_classifier.authors.view import CountView
from whosaid_classifier.authors.weights import WeightNetwork, compute_softmax

_TARGET_FALSE_ACCEPT_RATE, _TARGET_PRECISION = 0.03, 0.85
"""The share of unknown authors' queries that are confident, and the share of confident guesses that are correct."""
_MAX_FALSE_ACCEPT_RATE, _MIN_PRECISION = 0.075, 0.77
"""Used where authors write much alike, and only as far as needed to reach `_MIN_COVERAGE`.

Precision rises a few points once the held-out posts are counted again.
"""
_MIN_COVERAGE = {1: 0.135, POOL_SIZE: 0.42}
"""By pool size, the share of known authors' queries that should be confident."""
_FALSE_REJECT_RATE = {1: 0.04, POOL_SIZE: 0.07}
"""By pool size, the share of known authors' queries that may be attributed to an unknown author."""
_MIN_SIGMOID_WIDTH = 0.2
MIN_CALIBRATED_AUTHOR_COUNT = 4
"""With fewer, removing one author changes the guild too much."""
_FULL_CALIBRATION_MESSAGE_COUNT = 600
_BATCH_RUN_COUNT = 3
"""Each batch is held twice, with and without its author, so a larger one would set the peak memory of an import."""
_INVERSE_TEMPERATURES = np.geomspace(0.4, 1.6, 15)
_THRESHOLDS = 1 - np.geomspace(1 - CONFIDENCE_THRESHOLD, 0.0001, 300)


class CalibrationSamples(NamedTuple):
    """Held-out queries of one pool size, ranked with and without their author in the counts."""

    known: Rankings
    unknown: Rankings
    is_correct: Mask
    """(queries,): whether the author leads in `known`."""


def calibrate_confidence(
    view: CountView, runs: Sequence[Sequence[Post]], network: WeightNetwork, default: ConfidenceModel
) -> ConfidenceModel:
    """Return `default` calibrated on `runs` of up to `POOL_SIZE` posts by one author, which `view` must not count."""
    samples = [
        batch_samples
        for _, author_runs in groupby(sorted(runs, key=_get_author), _get_author)
        for batch in batched(author_runs, 1 if view.needs_shortlist else _BATCH_RUN_COUNT, strict=False)
        for batch_samples in _iter_samples(view, batch, network)
    ]
    single_samples = [each for each in samples if each.known.pool_size == 1]
    pooled_samples = [each for each in samples if each.known.pool_size == POOL_SIZE]
    return copy.replace(
        default,
        single=_fit_calibration(single_samples, default, default.single),
        pooled=_fit_calibration(pooled_samples, default, default.pooled),
    )


def _get_author(run: Sequence[Post]) -> str:
    return run[0].author


def _iter_samples(
    view: CountView, runs: Sequence[Sequence[Post]], network: WeightNetwork
) -> Iterator[CalibrationSamples]:
    """Yield samples of each post in one author's `runs`, and then of each run that has `POOL_SIZE` posts."""
    author, posts = _get_author(runs[0]), [post for run in sorted(runs, key=len, reverse=True) for post in run]
    likelihood = compare_authors(view, extract_post_features(posts), view.is_present)
    names = likelihood.authors.names
    column = names.index(author) if author in names else None
    known = network.score_batch(likelihood)
    unknown = known if column is None else network.score_batch(likelihood.exclude_author(column))

    def create_samples(queries: Integers) -> CalibrationSamples:
        prior_weight = network.prior.item()
        known_rankings = rank_authors(known, queries, prior_weight, view, view.is_present)
        unknown_rankings = rank_authors(unknown, queries, prior_weight, view, view.get_eligible_mask([author]))
        return CalibrationSamples(known_rankings, unknown_rankings, known_rankings.columns[:, 0] == column)

    yield create_samples(np.arange(len(posts)).reshape(-1, 1))
    if full_run_count := sum(len(run) == POOL_SIZE for run in runs):
        yield create_samples(np.arange(full_run_count * POOL_SIZE).reshape(-1, POOL_SIZE))


def _fit_calibration(
    samples: Sequence[CalibrationSamples], detector: ConfidenceModel, default: Calibration
) -> Calibration:
    """Return a calibration for `samples`. The fewer they are, the nearer it stays to `default`."""
    if not samples:
        return default
    pool_size = samples[0].known.pool_size
    message_count = sum(len(each.is_correct) for each in samples) * pool_size
    fraction = min(message_count / _FULL_CALIBRATION_MESSAGE_COUNT, 1)
    curves = default.interpolate(fit_curves(samples, detector), fraction)
    fitted = copy.replace(curves, threshold=find_threshold(samples, detector, curves, _MIN_COVERAGE[pool_size]))
    return copy.replace(curves, threshold=default.interpolate(fitted, fraction).threshold)


def fit_curves(samples: Sequence[CalibrationSamples], detector: ConfidenceModel) -> Calibration:
    """Return the temperature and the sigmoid for `samples` of one pool size, with the lowest threshold.

    The sigmoid passes through two points: the median known author's query has an unknown-author probability of 0.1,
    and only `_FALSE_REJECT_RATE` of such queries have one above 0.5.
    """
    pool_size = samples[0].known.pool_size
    known_scores = np.concatenate([detector.compute_detector_scores(each.known) for each in samples])
    unknown_scores = np.concatenate([detector.compute_detector_scores(each.unknown) for each in samples])
    median, upper_quantile = np.quantile(known_scores, [0.5, 1 - _FALSE_REJECT_RATE[pool_size]]).tolist()
    # Where unknown authors are easy to detect, no known author need be rejected.
    midpoint = max(upper_quantile, float(np.quantile(unknown_scores, 0.25)))
    slope = math.log(9) / max(midpoint - median, _MIN_SIGMOID_WIDTH)
    # Gradient descent has already calibrated the probabilities for one message.
    inverse_temperature = 1.0 if pool_size == 1 else _fit_inverse_temperature(samples)
    return Calibration(inverse_temperature, midpoint, slope, CONFIDENCE_THRESHOLD)


def _fit_inverse_temperature(samples: Sequence[CalibrationSamples]) -> float:
    """Return the inverse temperature with the lowest Brier score for the leader, whose probability users read."""
    squared_errors = np.zeros(len(_INVERSE_TEMPERATURES))
    for rankings, _, is_correct in samples:
        probabilities = compute_softmax(np.multiply.outer(_INVERSE_TEMPERATURES, rankings.scores))[:, :, 0]
        squared_errors += ((probabilities - is_correct) ** 2).sum(axis=1)
    return float(_INVERSE_TEMPERATURES[squared_errors.argmin()])


def find_threshold(
    samples: Sequence[CalibrationSamples], detector: ConfidenceModel, curves: Calibration, min_coverage: float
) -> float:
    """Return the lowest threshold that meets the limits on false accepts and on precision."""

    def get_acceptance(all_rankings: Iterable[Rankings]) -> Mask:
        """Return (thresholds, queries): whether the guess would be confident."""
        probabilities = [_compute_leader_probabilities(rankings, detector, curves) for rankings in all_rankings]
        return np.concatenate(probabilities) >= _THRESHOLDS[:, None]

    is_accepted = get_acceptance(each.known for each in samples)
    correct_counts = (is_accepted & np.concatenate([each.is_correct for each in samples])).sum(axis=1)
    has_low_coverage = is_accepted.mean(axis=1) <= min_coverage
    min_precisions = np.where(has_low_coverage, _MIN_PRECISION, _TARGET_PRECISION)
    max_false_accept_rates = np.where(has_low_coverage, _MAX_FALSE_ACCEPT_RATE, _TARGET_FALSE_ACCEPT_RATE)
    false_accept_rates = get_acceptance(each.unknown for each in samples).mean(axis=1)
    is_precise = correct_counts >= min_precisions * is_accepted.sum(axis=1)
    valid_thresholds = _THRESHOLDS[is_precise & (false_accept_rates <= max_false_accept_rates)]
    return float(valid_thresholds[0] if len(valid_thresholds) else _THRESHOLDS[-1])


def _compute_leader_probabilities(rankings: Rankings, detector: ConfidenceModel, curves: Calibration) -> Doubles:
    """Return the probability that is compared with the threshold, or 0 where the threshold does not decide."""
    probabilities = compute_softmax(curves.inverse_temperature * rankings.scores)[:, 0]
    unknown_probabilities = curves.compute_unknown_probabilities(detector.compute_detector_scores(rankings))
    return np.where(rankings.can_be_confident & rankings.has_rival, probabilities * (1 - unknown_probabilities), 0)
