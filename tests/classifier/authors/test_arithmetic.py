"""The score, checked against cases small enough to work by hand."""

import json
from functools import partial
from math import exp, log, sqrt

import numpy as np
import pytest

from whosaid_classifier.authors import VERSION, AuthorModel, Candidate, Guess, Post
from whosaid_classifier.authors.comparison import compare_authors
from whosaid_classifier.authors.counts import Counts, trace_posts
from whosaid_classifier.authors.features import extract_features
from whosaid_classifier.authors.likelihood import CONDITIONAL, ESTIMATE_COUNT, HEAVY, LIGHT, META_FEATURE_COUNT
from whosaid_classifier.authors.ngrams import FeatureType
from whosaid_classifier.authors.report import build_report
from whosaid_classifier.authors.weights import WeightNetwork, compute_softmax

approx = partial(pytest.approx, rel=5e-3)  # the disabled direct path is not exactly zero
# aoi has 4 of the 6 words and 2 of the 3 messages.
POSTS = [Post("aoi", "tea cake"), Post("aoi", "tea milk"), Post("ben", "beer cake")]


def create_single_weight_model(
    feature_type: FeatureType, estimate: int, prior: float, posts: list[Post] = POSTS
) -> AuthorModel:
    """The direct path is disabled, and one hidden unit gives one estimate of one feature type a weight of 1."""
    output = np.zeros((ESTIMATE_COUNT, META_FEATURE_COUNT + 1))
    output[:, : len(FeatureType)] = -999
    output[estimate, META_FEATURE_COUNT] = 1
    hidden = np.eye(META_FEATURE_COUNT)[[feature_type]]
    weights = {
        "version": VERSION,
        "hidden": hidden.tolist(),
        "output": output.tolist(),
        "prior": [[prior]],
        "caution": 1,
    }
    model = AuthorModel()
    model.learn_many(posts)
    model.load_weights(json.dumps(weights))
    return model


def get_aoi_probability(guess: Guess) -> float:
    return next(candidate.probability for candidate in guess.ranking if candidate.author == "aoi")


def test_a_word_counts_by_how_far_it_exceeds_the_authors_share() -> None:
    # "tea" was written twice, so 4/3 are expected of aoi and 2/3 of ben. They have 2 and 0.
    aoi = 2 * (2 + 1.5) / (4 / 3 + 1.5)
    ben = 1 * (0 + 1.5) / (2 / 3 + 1.5)
    guess = create_single_weight_model(FeatureType.WORDS, HEAVY, prior=1).predict_one("tea")
    assert get_aoi_probability(guess) == approx(aoi / (aoi + ben))


def test_a_feature_type_is_divided_by_the_root_of_its_size_and_new_words_add_nothing() -> None:
    aoi = log(2.15 / (4 / 3 + 0.15)) + log(0.15 / (2 / 3 + 0.15))
    ben = log(0.15 / (2 / 3 + 0.15)) + log(1.15 / (1 / 3 + 0.15))
    guess = create_single_weight_model(FeatureType.WORDS, LIGHT, prior=0).predict_one("tea beer lemonade")
    assert get_aoi_probability(guess) == approx(1 / (1 + exp((ben - aoi) / sqrt(3))))


def test_a_phrase_is_compared_with_the_authors_use_of_its_words() -> None:
    # "milk" has two phrases: (start, milk), which is new, and (milk, end), which aoi wrote once. Its one counted
    # part is "milk", aoi's alone; 16 pseudo-counts are divided as the phrases are, 6 to 3.
    aoi = log(1.3 / ((1 + 16 * 2 / 3) / 17 + 0.3))
    ben = log(0.3 / ((0 + 16 * 1 / 3) / 17 + 0.3))
    guess = create_single_weight_model(FeatureType.PHRASES, CONDITIONAL, prior=0).predict_one("milk")
    assert get_aoi_probability(guess) == approx(1 / (1 + exp((ben - aoi) / sqrt(2))))


def test_a_newcomer_is_taken_to_be_half_as_active_as_the_median_author() -> None:
    posts = [Post("aoi", "tea")] + [Post("ben", "tea")] * 10 + [Post("chie", "tea")] * 25
    guess = create_single_weight_model(FeatureType.WORDS, LIGHT, prior=1, posts=posts).predict_one("tea")
    assert [candidate.probability for candidate in guess.ranking] == approx([25 / 40, 10 / 40, 5 / 40])


def test_a_clue_has_the_ratio_of_rates_and_its_part_of_the_lead() -> None:
    posts = [Post("aoi", "tea")] * 3 + [Post("aoi", "milk"), Post("ben", "tea")] + [Post("ben", "beer")] * 3
    [clue] = create_single_weight_model(FeatureType.WORDS, HEAVY, prior=0, posts=posts).predict_one("tea").evidence
    assert clue.text == "tea"
    assert clue.ratio == approx((3 / 4) / (1 / 4))
    assert clue.weight == approx((log(4.5 / 3.5) - log(2.5 / 3.5)) / 2)


def test_the_gradient_is_that_of_the_log_loss() -> None:
    counts = Counts()
    counts.add(trace_posts(POSTS))
    view = counts.get_view()
    likelihood = compare_authors(view, extract_features(["tea and beer", "milk cake"]), view.is_present)
    author_columns = np.array([1, 0])
    rng = np.random.default_rng(0)
    shapes = (3, META_FEATURE_COUNT), (ESTIMATE_COUNT, META_FEATURE_COUNT + 3), (1, 1)
    network = WeightNetwork(*(rng.normal(0, 0.1, shape) for shape in shapes), shrinkage=0.8)

    def compute_losses() -> np.ndarray:
        scores = network.score_batch(likelihood).log_likelihoods + network.prior[0] * likelihood.authors.log_priors
        return -np.log(compute_softmax(scores)[[0, 1], author_columns])

    initial_losses = compute_losses()
    for array, gradients in zip(network.arrays, network.compute_gradients(likelihood, author_columns), strict=True):
        perturbation = rng.normal(0, 1e-7, array.shape)
        array += perturbation
        losses = compute_losses()
        array -= perturbation
        assert losses - initial_losses == approx((gradients * perturbation).sum(axis=(1, 2)))


def test_the_report_adds_up() -> None:
    def create_guess(first: str, probability: float, second: str) -> Guess:
        return Guess((Candidate(first, probability), Candidate(second, 1 - probability)), probability > 0.9)

    guesses = [
        create_guess("aoi", 0.95, "ben"),
        create_guess("aoi", 0.95, "ben"),
        create_guess("aoi", 0.65, "ben"),
        Guess(),
    ]
    report = build_report(["aoi", "ben", "aoi", "aoi"], guesses, most_active="ben")
    assert (report.messages, report.top1, report.top3, report.baseline) == (4, 0.5, 0.75, 0.25)
    assert (report.confident, report.right_when_confident) == (0.5, 0.5)
    assert report.reliability == ((0.0, 0.0, 1), (0.65, 1.0, 1), (0.95, 0.5, 2))
    assert report.calibration_error == approx((0.35 + 2 * 0.45) / 4)
    assert report.confusions == (("ben", "aoi", 1),)
    assert report.per_author == {"aoi": (2, 3), "ben": (0, 1)}
