"""Fits the pretrained text perceptron."""

from collections.abc import Sequence

import numpy as np

from pretraining.samples import Sample, change_ham_topic, concatenate_ham, decorate_ham
from whosaid_classifier.spam.batch import split_into_batches
from whosaid_classifier.spam.features import build_matrix
from whosaid_classifier.spam.hashing import Floats
from whosaid_classifier.spam.parser import ParsedMessage, parse_message
from whosaid_classifier.spam.perceptron import Perceptron, Vector
from whosaid_classifier.spam.pretrained import PretrainedModel
from whosaid_classifier.spam.text_score import TextScorer

# The few real Discord messages get wider margins than the rest, and fragments of scams a narrower one.
_MARGINS = {("discord", True): 3.5, ("discord", False): 2.0, ("scam-phrases", True): 0.0}
_DEFAULT_MARGIN = 1.0
# Training separates at 0. Spam is the rarer and more varied class, so unseen spam has even odds at a lower score.
_SCORE_OFFSET = 0.5
_MIN_HARD_NEGATIVE_SCORE = -0.5
_DROPOUT_RATE = 0.6
_RUN_COUNT = 3
_EPOCH_COUNT = 20
_BURN_IN_EPOCH_COUNT = 6
_LEARNING_RATE = 0.25
_BIAS_LEARNING_RATE = 0.02
_MIN_DOCUMENT_FREQUENCY = 2


def fit_text_model(samples: Sequence[Sample]) -> PretrainedModel:
    """Return the model for `samples`, after one round of hard negative mining on the excerpts of ham."""
    samples = [*samples, *decorate_ham(samples), *change_ham_topic(samples), *concatenate_ham(samples)]
    parsed = [(sample, message) for sample in samples if (message := parse_message(sample.text)).cased_text]
    scorer = TextScorer(_fit(parsed, run_count=1))
    ham = [message for sample, message in parsed if not sample.is_spam]
    for batch in split_into_batches(ham):
        excerpts = dict(scorer.find_excerpts(batch.messages, _MIN_HARD_NEGATIVE_SCORE))
        parsed += [
            (Sample("", False, "excerpts"), excerpt)
            for index, excerpt in excerpts.items()
            if excerpt != batch.messages[index]
        ]
    return _fit(parsed, _RUN_COUNT)


def _fit(parsed: Sequence[tuple[Sample, ParsedMessage]], run_count: int) -> PretrainedModel:
    """Return the mean of `run_count` perceptrons with different seeds, which reduces the variance of the scores."""
    samples = [sample for sample, _ in parsed]
    matrix = build_matrix(message for _, message in parsed)
    vocabulary = np.flatnonzero(np.bincount(matrix.columns) >= _MIN_DOCUMENT_FREQUENCY).astype(np.int32)
    matrix = matrix.select_columns(vocabulary)
    # The last column is the bias.
    vectors = [
        Vector(np.append(columns, np.intp(len(vocabulary))), np.append(values / (1 - _DROPOUT_RATE), np.float32(1)))
        for columns, values in matrix.split_rows()
    ]
    runs = [_run_perceptron(samples, vectors, len(vocabulary), seed) for seed in range(run_count)]
    weights = np.mean(runs, axis=0).astype(np.float16).astype(np.float32)

    is_ham = np.array([not sample.is_spam for sample in samples])
    frequencies = np.bincount(matrix.columns[is_ham[matrix.rows]], minlength=len(vocabulary)).astype(np.uint16)
    anchor_texts = [sample.text for sample in samples if sample.is_invented and not sample.is_spam]
    return PretrainedModel(vocabulary, weights[:-1], frequencies, float(weights[-1]) + _SCORE_OFFSET, anchor_texts)


def _run_perceptron(samples: Sequence[Sample], vectors: Sequence[Vector], column_count: int, seed: int) -> Floats:
    """Return the averaged weights, trained with dropout so that no verdict depends on a few features."""
    margins = [_MARGINS.get((sample.source, sample.is_spam), _DEFAULT_MARGIN) for sample in samples]
    learning_rates = np.append(np.full(column_count, _LEARNING_RATE), _BIAS_LEARNING_RATE).astype(np.float32)
    perceptron, rng = Perceptron(learning_rates), np.random.default_rng(seed)
    for epoch in range(_EPOCH_COUNT):
        if epoch == _BURN_IN_EPOCH_COUNT:
            perceptron.restart_average()
        for row in rng.permutation(len(samples)).tolist():
            columns, values = vectors[row]
            values = values * (rng.random(len(values), np.float32) >= _DROPOUT_RATE)
            values[-1] = 1
            perceptron.learn_one(Vector(columns, values), samples[row].is_spam, margins[row])
    return perceptron.compute_average()
