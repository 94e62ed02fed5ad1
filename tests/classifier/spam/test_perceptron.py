import numpy as np

from whosaid_classifier.spam.perceptron import Perceptron, Vector


def make_vector(*values):
    """Return a vector whose last column is the bias."""
    return Vector(np.arange(len(values) + 1), np.array([*values, 1], dtype=np.float32))


def make_perceptron(*rates):
    return Perceptron(np.array(rates, dtype=np.float32))


AND = [(make_vector(0, 0), False), (make_vector(0, 1), False), (make_vector(1, 0), False), (make_vector(1, 1), True)]


def test_it_learns_and_as_worked_by_hand():
    perceptron = make_perceptron(1, 1, 1)
    after_each_pass = []
    for _ in range(9):
        for vector, answer in AND:
            perceptron.learn_one(vector, answer, margin=0)
        after_each_pass.append(tuple(perceptron.weights))
    # First pass: (0, 0) scores 0, so the bias falls to -1; then only (1, 1) is wrong, which adds 1 to all three.
    assert after_each_pass[:3] == [(1, 1, 0), (2, 1, -1), (2, 1, -2)]
    assert after_each_pass[-2:] == [(3, 2, -4), (3, 2, -4)]
    assert [perceptron.predict_one(vector) for vector, _ in AND] == [-4, -2, -1, 1]


def test_the_average_is_over_every_step_since_the_restart_and_leaves_the_live_weights():
    perceptron = make_perceptron(1, 1, 1)
    for vector, answer in AND:
        perceptron.learn_one(vector, answer, margin=0)
    # Three steps at (0, 0, -1) and one at (1, 1, 0).
    assert tuple(perceptron.compute_average()) == (0.25, 0.25, -0.75)
    perceptron.restart_average()
    assert tuple(perceptron.compute_average()) == tuple(perceptron.weights) == (1, 1, 0)


def test_it_keeps_learning_at_each_columns_rate_until_past_the_margin():
    perceptron = make_perceptron(1.5, 0.5)
    for _ in range(10):
        perceptron.learn_one(make_vector(1), True, margin=5)
    assert tuple(perceptron.weights) == (4.5, 1.5)
