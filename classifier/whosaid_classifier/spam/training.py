"""Fits a guild's correction to the pretrained weights from its moderators' labels.

Only features of labelled messages get a weight, so the model's size depends on the labels and not on the chat.
Unlabelled chat and the pretrained anchors are only constraints: they limit what a flag generalises to.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from whosaid_classifier.spam.features import build_matrix
from whosaid_classifier.spam.hashing import Floats, search_sorted, sort_unique
from whosaid_classifier.spam.parser import ParsedMessage
from whosaid_classifier.spam.perceptron import Perceptron, SparseMatrix
from whosaid_classifier.spam.pretrained import PretrainedModel
from whosaid_classifier.spam.text_score import Correction

# Target scores. The pretrained model puts ham below -0.5 and spam above 1.5.
_SPAM_TARGET = 6.0
_HAM_TARGET = -0.8
_MATURE_HAM_TARGET = -5.0
_MATURE_LABEL_COUNT = 150
# The score of unlabelled chat and of anchors may rise by this much, but not above the ceiling.
_MAX_UNLABELLED_RISE = 1.2
_UNLABELLED_CEILING = -0.1
_MAX_ANCHOR_SLACK = 6.0
_COVERAGE_RANGE = (0.1, 0.3)
"""The shares of an anchor's features found in ham labels at which its slack starts and is full."""
_FLAG_COUNTS = (0, 3, 20)
_DISCOUNT_BY_FLAG_COUNT = (0, 0.05, 0.25)
_MATURE_DISCOUNT = 4.0
_EPOCH_COUNT = 48
_BURN_IN_EPOCH_COUNT = 32
_LEARNING_RATE = 0.5
_IDF_POWER = 2.0
_MATURE_IDF_POWER = 0.7
_MAX_TRAINING_LENGTH = 600
_MIN_MATURITY_FOR_LINK_BAN = 0.8
_MIN_BARE_LINK_COUNT_FOR_LINK_BAN = 5


def fit_correction(
    pretrained: PretrainedModel, labelled: Sequence[tuple[ParsedMessage, bool]], chat: Sequence[ParsedMessage]
) -> Correction:
    """Return the correction under which each `(message, is_spam)` holds by a margin and `chat` stays low."""
    flag_count = sum(is_spam for _, is_spam in labelled)
    # From 0 to 1: how far the labels define the decision boundary by themselves, which takes many of both classes.
    maturity = min(flag_count, len(labelled) - flag_count, _MATURE_LABEL_COUNT) / _MATURE_LABEL_COUNT
    # A label on a bare link would generalise to every link. That is right only for a guild that bans links.
    bare_link_count = sum(is_spam and each.is_bare_link and each.links[0].is_well_known for each, is_spam in labelled)
    bans_links = maturity >= _MIN_MATURITY_FOR_LINK_BAN and bare_link_count >= _MIN_BARE_LINK_COUNT_FOR_LINK_BAN
    labelled = [(message, is_spam) for message, is_spam in labelled if bans_links or not message.is_bare_link]
    if not labelled:
        return Correction()

    labels = build_matrix(message.slice(0, _MAX_TRAINING_LENGTH) for message, _ in labelled)
    own, anchors = SparseMatrix.stack([labels, build_matrix(chat)]), pretrained.anchors
    scores = np.concatenate([own.multiply(pretrained.weights), anchors.multiply(pretrained.weights)]) + pretrained.bias
    is_spam = np.zeros(len(scores), dtype=np.bool_)
    is_spam[: len(labelled)] = [is_spam for _, is_spam in labelled]

    targets = np.maximum(scores, np.minimum(scores + _MAX_UNLABELLED_RISE, _UNLABELLED_CEILING))
    ham_target = np.interp(maturity, (0, 1), (_HAM_TARGET, _MATURE_HAM_TARGET))
    targets[: len(labelled)] = np.where(is_spam[: len(labelled)], _SPAM_TARGET, ham_target)
    targets[own.row_count :] += maturity * _compute_anchor_slack(anchors, labels.columns[~is_spam[labels.rows]])
    if bans_links:
        targets[own.row_count :][["/" in text for text in pretrained.anchor_texts]] = np.inf

    vocabulary = sort_unique(labels.columns)
    own = own.select_columns(vocabulary)
    weights = _fit_weights(
        SparseMatrix.stack([own, anchors.select_columns(vocabulary)]),
        is_spam,
        np.where(is_spam, targets - scores, scores - targets),
        _compute_learning_rates(pretrained, vocabulary, own, maturity),
    )
    discount = float(np.interp(flag_count, _FLAG_COUNTS, _DISCOUNT_BY_FLAG_COUNT)) + _MATURE_DISCOUNT * maturity
    return Correction(vocabulary[weights != 0].astype(np.intp), weights[weights != 0], discount)


def _compute_anchor_slack(anchors: SparseMatrix, ham_columns: NDArray[np.int32]) -> NDArray[np.float64]:
    """Return how much higher each anchor may score, since the guild's own ham labels replace anchors like them."""
    is_covered = np.isin(anchors.columns, ham_columns, kind="table")
    sizes = np.bincount(anchors.rows, minlength=anchors.row_count)
    coverage = np.bincount(anchors.rows, is_covered, anchors.row_count) / np.maximum(sizes, 1)
    return _MAX_ANCHOR_SLACK * np.interp(coverage, _COVERAGE_RANGE, (0, 1))


def _compute_learning_rates(
    pretrained: PretrainedModel, vocabulary: NDArray[np.int32], own: SparseMatrix, maturity: float
) -> Floats:
    """Return rates that follow inverse document frequency, since a few flags share common words by chance."""
    indices, is_found = search_sorted(pretrained.columns, vocabulary)
    frequencies = pretrained.document_frequencies[indices] * is_found + np.bincount(own.columns)
    idf = np.log((frequencies.max() + 1) / frequencies)
    power = np.interp(maturity, (0, 1), (_IDF_POWER, _MATURE_IDF_POWER))
    return np.asarray(_LEARNING_RATE * (idf / idf.max()) ** power, dtype=np.float32)


def _fit_weights(
    matrix: SparseMatrix, is_spam: NDArray[np.bool_], margins: NDArray[np.float64], learning_rates: Floats
) -> Floats:
    """Return the averaged weights. An epoch visits only the rows that violate their margin at its start."""
    perceptron, rng, vectors = Perceptron(learning_rates), np.random.default_rng(0), matrix.split_rows()
    signs = np.where(is_spam, 1, -1)
    for epoch in range(_EPOCH_COUNT):
        violations = np.flatnonzero(signs * matrix.multiply(perceptron.weights) <= margins)
        if not len(violations):
            return perceptron.weights
        if epoch == _BURN_IN_EPOCH_COUNT:
            perceptron.restart_average()
        for row in rng.permutation(violations).tolist():
            perceptron.learn_one(vectors[row], is_spam[row], margins[row])
    return perceptron.compute_average()
