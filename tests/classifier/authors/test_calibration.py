"""The confidence threshold, on samples small enough to work by hand."""

import numpy as np
import pytest

from whosaid_classifier.authors.calibration import CalibrationSamples, find_threshold
from whosaid_classifier.authors.confidence import Calibration, ConfidenceModel
from whosaid_classifier.authors.ranking import Rankings

NEVER_UNKNOWN = Calibration(inverse_temperature=1, midpoint=50, slope=1, threshold=0.6)
DETECTOR = ConfidenceModel(np.zeros((2, 1)), NEVER_UNKNOWN, NEVER_UNKNOWN)


def create_rankings(count, probability):
    scores, is_true = np.log([[probability, 1 - probability]] * count), np.full(count, True)
    return Rankings(np.array([[0, 1]] * count), scores, np.ones((count, 1)), 1, is_true, is_true)


def create_samples(count, known, unknown, is_correct=True):
    return CalibrationSamples(
        create_rankings(count, known), create_rankings(count, unknown), np.full(count, is_correct)
    )


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        pytest.param([(98, 0.9, 0.5), (2, 0.9, 0.8)], 0.6, id="2% false accepts are allowed"),
        pytest.param([(95, 0.9, 0.5), (5, 0.9, 0.8)], 0.8, id="5% are not"),
        pytest.param([(95, 0.5, 0.5), (5, 0.9, 0.8)], 0.6, id="unless coverage is low"),
        pytest.param([(90, 0.5, 0.5), (10, 0.9, 0.8)], 0.8, id="10% never are"),
        pytest.param([(80, 0.9, 0.5), (20, 0.7, 0.5, False)], 0.7, id="80% precision is too low"),
    ],
)
def test_the_threshold_is_the_lowest_within_the_limits(groups, expected):
    samples = [create_samples(*group) for group in groups]
    assert find_threshold(samples, DETECTOR, NEVER_UNKNOWN, min_coverage=0.15) == pytest.approx(expected, abs=0.01)
