"""Fits the host name perceptron."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np

from whosaid_classifier.spam.host_model import COLUMN_BITS, HostModel, build_host_matrix, is_topical
from whosaid_classifier.spam.links import Link, parse_link
from whosaid_classifier.spam.perceptron import Perceptron, Vector

# Topical hosts are real gaming, crypto and free-hosting sites: the hard negatives. They are few, so they are repeated.
_REPEAT_COUNTS = {"scam": 1, "benign": 1, "topical": 10}
# Most scam hosts are variants of a few names. New campaigns resemble the rest, so those are repeated too.
_RARE_SCAM_REPEAT_COUNT = 3
_MAX_RARE_FAMILY_SIZE = 200
_FAMILY_NGRAM_LENGTH = 4
# False positive rates of the single folds' models. Their mean, which is packaged, has about half of each.
_MAX_BENIGN_RATE = 0.002
_MAX_TOPICAL_RATE = 0.012
_FOLD_COUNT = 4
_MARGIN = 8.0
_EPOCH_COUNT = 5
_BIAS_LEARNING_RATE = 0.05


class HostSample(NamedTuple):
    """A training host."""

    link: Link
    source: str


def read_hosts(data_directory: Path) -> list[HostSample]:
    """Return the hosts of the training files."""
    return [
        HostSample(link, source)
        for source in _REPEAT_COUNTS
        for host in (data_directory / f"hosts/{source}.train.txt").read_text("utf-8").split()
        if (link := parse_link(host))
    ]


def fit_host_model(samples: list[HostSample]) -> tuple[HostModel, dict[str, float]]:
    """Return the model, and by source the cross-validated share of hosts that it or the imitation rules flag.

    The folds are split by registrable domain. The model is their mean, and its thresholds are the lowest at which
    the held-out hosts stay within `_MAX_TOPICAL_RATE` and `_MAX_BENIGN_RATE`.
    """
    matrix = build_host_matrix([sample.link.host for sample in samples])
    bias_column = 1 << COLUMN_BITS
    vectors = [
        Vector(np.append(columns, np.intp(bias_column)), np.append(values, np.float32(1)))
        for columns, values in matrix.split_rows()
    ]
    sources = np.array([sample.source for sample in samples])
    folds = np.array([crc32(sample.link.domain.encode()) % _FOLD_COUNT for sample in samples])
    rows = np.arange(len(samples)).repeat(_compute_repeat_counts(samples))
    scores, weights = np.zeros(len(samples)), np.zeros(bias_column + 1, np.float32)
    for fold in range(_FOLD_COUNT):
        perceptron = Perceptron(np.append(np.ones(bias_column, np.float32), np.float32(_BIAS_LEARNING_RATE)))
        rng = np.random.default_rng(fold)
        for _ in range(_EPOCH_COUNT):
            for row in rng.permutation(rows[folds[rows] != fold]).tolist():
                perceptron.learn_one(vectors[row], samples[row].source == "scam", _MARGIN)
        fold_weights = perceptron.compute_average()
        scores[folds == fold] = matrix.multiply(fold_weights)[folds == fold] + fold_weights[-1]
        weights += fold_weights / _FOLD_COUNT

    scores[[sample.link.site_type != "unknown" for sample in samples]] = scores.min()
    scores[[bool(sample.link.imitated_site) for sample in samples]] = scores.max()
    is_in_topic = np.array([is_topical(sample.link.host) for sample in samples])
    topical_threshold = np.quantile(scores[sources == "topical"], 1 - _MAX_TOPICAL_RATE)
    # Topical hosts above their own threshold use up part of the benign rate.
    is_flagged = scores > topical_threshold
    scores = np.where(is_in_topic, np.where(is_flagged, scores.max(), scores.min()), scores)
    threshold = np.quantile(scores[sources == "benign"], 1 - _MAX_BENIGN_RATE)
    rates = {source: float(np.mean(scores[sources == source] > threshold)) for source in _REPEAT_COUNTS}
    return HostModel(weights[:-1], (float(threshold - weights[-1]), float(topical_threshold - weights[-1]))), rates


def _compute_repeat_counts(samples: list[HostSample]) -> list[int]:
    """Return how often each sample occurs in an epoch. A scam's family is the scams that share an n-gram with it."""
    ngrams_by_row = {
        row: {name[start : start + _FAMILY_NGRAM_LENGTH] for start in range(len(name) - _FAMILY_NGRAM_LENGTH + 1)}
        for row, sample in enumerate(samples)
        if sample.source == "scam" and (name := sample.link.domain.partition(".")[0])
    }
    family_sizes = Counter(ngram for ngrams in ngrams_by_row.values() for ngram in ngrams)
    repeat_counts = [_REPEAT_COUNTS[sample.source] for sample in samples]
    for row, ngrams in ngrams_by_row.items():
        if all(family_sizes[ngram] <= _MAX_RARE_FAMILY_SIZE for ngram in ngrams):
            repeat_counts[row] = _RARE_SCAM_REPEAT_COUNT
    return repeat_counts
