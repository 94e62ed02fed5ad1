"""The averaged perceptron with a margin, over sparse vectors."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from whosaid_classifier.spam.hashing import Floats, search_sorted


class Vector(NamedTuple):
    """A sparse vector with distinct `columns`."""

    columns: NDArray[np.signedinteger]
    values: Floats


class SparseMatrix(NamedTuple):
    """A matrix in coordinate format, sorted by row."""

    rows: NDArray[np.int32]
    columns: NDArray[np.int32]
    values: Floats
    row_count: int

    @classmethod
    def stack(cls, matrices: Sequence[SparseMatrix]) -> Self:
        """Return the matrices, one below the other."""
        *offsets, row_count = np.cumsum([0, *(matrix.row_count for matrix in matrices)]).tolist()
        no_indices = np.zeros(0, np.int32)
        return cls(
            np.concatenate([no_indices, *(each.rows + offset for each, offset in zip(matrices, offsets, strict=True))]),
            np.concatenate([no_indices, *(matrix.columns for matrix in matrices)]),
            np.concatenate([np.zeros(0, np.float32), *(matrix.values for matrix in matrices)]),
            row_count,
        )

    def select_columns(self, vocabulary: NDArray[np.int32]) -> SparseMatrix:
        """Return only the columns in the sorted `vocabulary`, renumbered by their index in it."""
        is_selected = np.isin(self.columns, vocabulary, kind="table")
        columns = search_sorted(vocabulary, self.columns[is_selected])[0].astype(np.int32)
        return SparseMatrix(self.rows[is_selected], columns, self.values[is_selected], self.row_count)

    def multiply(self, weights: Floats) -> NDArray[np.float64]:
        """Return the dot product of each row with `weights`."""
        return np.bincount(self.rows, weights.take(self.columns) * self.values, self.row_count).astype(np.float64)

    def split_rows(self) -> list[Vector]:
        """Return each row as a view."""
        starts = self.rows.searchsorted(np.arange(self.row_count + 1)).tolist()
        return [Vector(self.columns[start:end], self.values[start:end]) for start, end in pairwise(starts)]


class Perceptron:
    """Updates on each example that it classifies wrongly, or correctly by no more than that example's margin.

    An update is w += sign * learning_rates * x. A bias is a column that is always 1.

    >>> perceptron = Perceptron(learning_rates=np.ones(1, np.float32))
    >>> vector = Vector(np.array([0]), np.ones(1, np.float32))
    >>> perceptron.learn_one(vector, True, margin=0)
    >>> perceptron.predict_one(vector)
    1.0
    """

    def __init__(self, learning_rates: Floats) -> None:
        self.weights = np.zeros(len(learning_rates), dtype=np.float32)
        self._learning_rates = learning_rates
        self._step_count = 0
        # Each update times the step count before it. The average follows from these without visiting idle weights.
        self._weighted_updates = np.zeros(len(learning_rates))

    def predict_one(self, vector: Vector) -> float:
        """Return the score under the current weights. Above 0 is the positive class."""
        return float(self.weights.take(vector.columns).dot(vector.values))

    def learn_one(self, vector: Vector, is_positive: bool, margin: float) -> None:
        """Update the weights unless the score exceeds `margin` on the correct side."""
        sign = 1 if is_positive else -1
        if sign * self.predict_one(vector) <= margin:
            update = sign * self._learning_rates.take(vector.columns) * vector.values
            self.weights[vector.columns] += update
            self._weighted_updates[vector.columns] += self._step_count * update
        self._step_count += 1

    def restart_average(self) -> None:
        """Exclude all steps so far from the average (burn-in)."""
        self._step_count = 0
        self._weighted_updates[:] = 0

    def compute_average(self) -> Floats:
        """Return the mean of the weights after each step."""
        return (self.weights - self._weighted_updates / max(self._step_count, 1)).astype(np.float32)
