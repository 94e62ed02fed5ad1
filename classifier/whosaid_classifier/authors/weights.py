"""The weight of each feature occurrence: a small network over its meta-features, which knows no word and no author.

    weight = shrinkage × damping × (squareplus(direct · meta-features) + output · ReLU(hidden · meta-features))
    score  = Σ over estimates and occurrences of weight × log ratio  +  prior weight × log prior

Squareplus, (x + √(x² + b)) / 2, is a smooth ReLU. So without hidden units every weight is positive, and having used a
word never counts against an author.

Matrix products are taken one message at a time, because BLAS rounds a row differently depending on its index, and a
message's scores must not depend on the rest of its batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

import numpy as np

from whosaid_classifier.authors.arrays import Doubles, Floats, Integers
from whosaid_classifier.authors.likelihood import ESTIMATE_COUNT, META_FEATURE_COUNT, Likelihood

_SQUAREPLUS_B = 0.2
_MAX_TILE_SIZE = 256
"""On more rows BLAS starts threads, which cost more than they save."""
_CACHE_BLOCK_SIZE = 24
"""The number of messages that go through the network together, so that its activations stay in the CPU cache."""


class ScoredBatch(NamedTuple):
    """A `Likelihood` with the weights applied."""

    likelihood: Likelihood
    occurrence_weights: Floats
    """(occurrences, estimates)"""
    log_likelihoods: Floats
    """(messages, authors): the scores without the prior."""


class _Activations(NamedTuple):
    """The forward pass over some consecutive messages. Each array has a row for each of their occurrences."""

    spans: list[slice]
    """The rows of each message."""
    meta_features: Floats
    direct: Floats
    units: Floats
    """The hidden units, after `ESTIMATE_COUNT` columns that the output layer ignores."""
    scales: Floats
    """shrinkage × damping"""
    weights: Floats
    log_likelihoods: Floats
    """(messages, authors)"""


@dataclass(frozen=True, slots=True)
class WeightNetwork:
    """A network with one hidden layer, which may be empty, from meta-features to a weight for each estimate."""

    hidden: Floats
    """(hidden units, meta-features)"""
    output: Floats
    """(estimates, meta-features + hidden units): the direct weights, then those of the hidden units."""
    prior: Floats
    """(1, 1): the weight of the log prior."""
    shrinkage: float = 1.0
    """A factor on every occurrence weight, set after gradient descent."""

    @property
    def arrays(self) -> tuple[Floats, ...]:
        """The arrays that gradient descent updates."""
        return self.hidden, self.output, self.prior

    def score_batch(self, likelihood: Likelihood) -> ScoredBatch:
        """Return the weight of each occurrence, and each author's log likelihood for each message."""
        weights, log_likelihoods = [], []
        for spans in batched(likelihood.list_spans(), _CACHE_BLOCK_SIZE, strict=False):
            activations = self._run_forward(likelihood, spans)
            weights.append(activations.weights)
            log_likelihoods.append(activations.log_likelihoods)
        return ScoredBatch(likelihood, np.concatenate(weights), np.concatenate(log_likelihoods))

    def compute_gradients(self, likelihood: Likelihood, author_columns: Integers) -> tuple[Floats, ...]:
        """Return, for each of `arrays`, the gradients of -log P(author) stacked by message, by backpropagation.

        Each `d_x` is the derivative of that loss with respect to `x`, and has the shape of `x`.
        """
        activations = self._run_forward(likelihood, likelihood.list_spans())
        spans, meta_features, direct, units, scales, _, log_likelihoods = activations
        log_priors, units = likelihood.authors.log_priors, units[:, ESTIMATE_COUNT:]
        d_scores = compute_softmax(log_likelihoods + self.prior[0] * log_priors).astype(np.float32)
        d_scores[np.arange(len(d_scores)), author_columns] -= 1
        d_weights = [
            likelihood.log_ratios.take(likelihood.rows[span], axis=0).reshape(-1, len(log_priors)) @ d_message_scores
            for span, d_message_scores in zip(spans, d_scores, strict=True)
        ]
        d_outputs = np.concatenate(d_weights).reshape(direct.shape) * scales
        # The derivative of y = squareplus(x) is y² / (y² + b / 4).
        squares = direct * direct
        d_direct_inputs = d_outputs * squares / (squares + _SQUAREPLUS_B / 4)
        d_unit_inputs = d_outputs @ self.output[:, META_FEATURE_COUNT:] * (units > 0)
        d_hidden = np.array([d_unit_inputs[span].T @ meta_features[span] for span in spans])
        d_direct = np.array([d_direct_inputs[span].T @ meta_features[span] for span in spans])
        d_unit_outputs = np.array([d_outputs[span].T @ units[span] for span in spans])
        return d_hidden, np.concatenate([d_direct, d_unit_outputs], axis=2), (d_scores @ log_priors).reshape(-1, 1, 1)

    def _run_forward(self, likelihood: Likelihood, message_spans: Sequence[slice]) -> _Activations:
        """Return the activations for consecutive messages, whose occurrences are `message_spans`."""
        occurrences = slice(start := message_spans[0].start, message_spans[-1].stop)
        spans = [slice(span.start - start, span.stop - start) for span in message_spans]
        tiles = [
            slice(tile_start, min(tile_start + _MAX_TILE_SIZE, span.stop))
            for span in spans
            for tile_start in range(span.start, span.stop, _MAX_TILE_SIZE)
        ]
        rows, meta_features = likelihood.rows[occurrences], likelihood.get_meta_features(occurrences)
        input_layer = np.concatenate([self.output[:, :META_FEATURE_COUNT], self.hidden]).T
        output_layer = self.output[:, META_FEATURE_COUNT - ESTIMATE_COUNT :].T.copy()
        output_layer[:ESTIMATE_COUNT] = 0

        units = _multiply_tiles(meta_features, input_layer, tiles)
        linear = units[:, :ESTIMATE_COUNT].copy()
        direct = (linear + np.sqrt(linear * linear + _SQUAREPLUS_B)) / 2
        np.maximum(units, np.zeros(units.shape, units.dtype), out=units)  # a scalar operand is 2.5 times slower
        scales = (likelihood.damping[occurrences] * self.shrinkage).repeat(ESTIMATE_COUNT).reshape(direct.shape)
        weights = (direct + _multiply_tiles(units, output_layer, tiles)) * scales

        log_ratios, author_count = likelihood.log_ratios, likelihood.log_ratios.shape[2]
        log_likelihoods = [
            weights[span].ravel().dot(log_ratios.take(rows[span], 0).reshape(-1, author_count)) for span in spans
        ]
        return _Activations(spans, meta_features, direct, units, scales, weights, np.array(log_likelihoods))


def _multiply_tiles(inputs: Floats, layer: Floats, tiles: list[slice]) -> Floats:
    """Return `inputs @ layer`, computed separately for each of `tiles`."""
    outputs = np.empty((len(inputs), layer.shape[1]), layer.dtype)
    for tile in tiles:
        inputs[tile].dot(layer, outputs[tile])
    return outputs


def compute_softmax(scores: Floats | Doubles) -> Doubles:
    """Return the softmax of `scores` along the last axis."""
    odds: Doubles = np.exp(scores - np.maximum.reduce(scores, -1, keepdims=True), dtype=np.float64)
    odds /= odds.sum(axis=-1, keepdims=True)
    return odds
