"""Adapting the weight network to one guild, by one epoch of gradient descent on the log loss of held-out posts."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from operator import attrgetter

import numpy as np

from whosaid_classifier.authors.arrays import Doubles, Floats, Integers
from whosaid_classifier.authors.comparison import compare_authors, iter_query_batches
from whosaid_classifier.authors.features import extract_post_features
from whosaid_classifier.authors.likelihood import META_FEATURE_COUNT, Likelihood
from whosaid_classifier.authors.records import Post
from whosaid_classifier.authors.view import CountView
from whosaid_classifier.authors.weights import WeightNetwork

MINIBATCH_SIZE = 24
MIN_TUNING_POST_COUNT = 4 * MINIBATCH_SIZE
_HIDDEN_UNIT_COUNT = 24
_WARM_UP_STEP_COUNT = 25
_LEARNING_RATE_AT_5000_POSTS = 0.011
_MIN_UPDATE_RATE = 0.04

type LabelledBatch = tuple[Likelihood, Integers]
"""A likelihood, and the column of each message's author."""


def fit_network(view: CountView, posts: Sequence[Post], initial: WeightNetwork) -> WeightNetwork:
    """Return a network fitted to predict the authors of `posts`, which must not be counted in `view`.

    `initial` has no hidden units. The new ones have zero output weights, so descent starts from the same predictions.
    """
    rng = np.random.default_rng(0)
    hidden = rng.normal(0, 0.3, (_HIDDEN_UNIT_COUNT, META_FEATURE_COUNT)).astype(np.float32)
    network = WeightNetwork(hidden, np.pad(initial.output, ((0, 0), (0, _HIDDEN_UNIT_COUNT))), initial.prior.copy())
    shuffled_posts = [posts[index] for index in rng.permutation(len(posts)).tolist()]
    minibatches = (iter_labelled_batches(view, each) for each in batched(shuffled_posts, MINIBATCH_SIZE, strict=False))
    # Fewer posts get a lower learning rate, and so stay nearer to `initial`.
    peak_learning_rate = _LEARNING_RATE_AT_5000_POSTS * (len(posts) / 5000) ** 0.5
    run_gradient_descent(network, minibatches, len(posts) // MINIBATCH_SIZE, peak_learning_rate)
    # In a short history the held-out posts belong to conversations that are counted, which makes them too easy.
    mean_message_count = view.total_message_count / view.author_count
    return copy.replace(network, shrinkage=1 - 0.6 * mean_message_count**-0.5)


def iter_labelled_batches(view: CountView, posts: Iterable[Post]) -> Iterator[LabelledBatch]:
    """Yield `posts` compared with `view`, except those whose shortlist lacks the author: no weights could rank them."""
    for batch in iter_query_batches(view, posts, attrgetter("text")):
        likelihood = compare_authors(view, extract_post_features(batch), view.is_present)
        names = likelihood.authors.names
        if batch[0].author in names:
            yield likelihood, np.array([names.index(post.author) for post in batch])


def run_gradient_descent(
    network: WeightNetwork, minibatches: Iterable[Iterable[LabelledBatch]], step_count: int, peak_learning_rate: float
) -> None:
    """Update `network` in place, with one step for each of the first `step_count` of `minibatches`.

    The learning rate warms up linearly to `peak_learning_rate`, and decays linearly to zero.
    """
    preconditioners = [ShampooPreconditioner(*array.shape) for array in network.arrays]
    for step, minibatch in zip(range(step_count), minibatches, strict=False):
        gradients_by_array = zip(*[network.compute_gradients(*batch) for batch in minibatch], strict=True)
        warm_up, decay = min((step + 1) / _WARM_UP_STEP_COUNT, 1), 1 - step / step_count
        for array, preconditioner, gradients in zip(network.arrays, preconditioners, gradients_by_array, strict=False):
            if array.size:
                array -= peak_learning_rate * warm_up * decay * preconditioner.compute_direction(gradients)


class ShampooPreconditioner:
    """Shampoo's two-sided preconditioner for one matrix. With correlated meta-features, plain SGD needs many epochs.

    It keeps running means of L = Σ G Gᵀ and R = Σ Gᵀ G over each minibatch's gradients G, and steps along

        √trace(L) × L^(-1/2) (Σ G) R^(-1/2).

    That is the form with square roots, where the original has fourth roots: L ⊗ R / trace(L) approximates the
    gradients' full covariance, as in full-matrix AdaGrad.
    """

    def __init__(self, row_count: int, column_count: int) -> None:
        self._left, self._right = np.zeros((row_count, row_count)), np.zeros((column_count, column_count))
        self._step_count = 0

    def compute_direction(self, gradient_stacks: Sequence[Floats]) -> Doubles:
        """Update the statistics with `gradient_stacks`, each (examples, rows, columns), and return the direction."""
        self._step_count += 1
        update_rate = max(1 / self._step_count, _MIN_UPDATE_RATE)
        gradients = np.concatenate(gradient_stacks, dtype=np.float64)
        self._left += update_rate * (np.tensordot(gradients, gradients, ((0, 2), (0, 2))) - self._left)
        self._right += update_rate * (np.tensordot(gradients, gradients, ((0, 1), (0, 1))) - self._right)
        whitened = _compute_inverse_root(self._left) @ gradients.sum(axis=0) @ _compute_inverse_root(self._right)
        return np.asarray(whitened * np.sqrt(self._left.trace()))


def _compute_inverse_root(matrix: Doubles) -> Doubles:
    """Return M^(-1/2) for a symmetric `matrix`, damped so that directions with no gradient stay small."""
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    damped = eigenvalues + 1e-3 * eigenvalues.mean() + 1e-6
    return np.asarray(eigenvectors / np.sqrt(damped) @ eigenvectors.T)
