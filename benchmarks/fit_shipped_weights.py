"""Fit the parameters that a new guild starts from, on guilds of many sizes sampled from the training files.

python -m benchmarks.fit_shipped_weights confidence DATA    the unknown-author detector and its thresholds
python -m benchmarks.fit_shipped_weights network DATA       the weight network; fit the confidence again after it

Each rewrites its part of classifier/whosaid_classifier/authors/shipped_weights.json. A new network changes the
predictions of every saved model that was never fitted.
"""

import argparse
import copy
import json
import random
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import author_sets
from benchmarks.author_sets import PostsByAuthor
from whosaid_classifier.authors import Post, calibration, fitting, held_out_count, parameters
from whosaid_classifier.authors.calibration import CalibrationSamples
from whosaid_classifier.authors.comparison import compare_authors
from whosaid_classifier.authors.confidence import POOL_SIZE, ConfidenceModel
from whosaid_classifier.authors.counts import Counts, trace_posts
from whosaid_classifier.authors.evaluation import split_by_recency
from whosaid_classifier.authors.features import extract_post_features
from whosaid_classifier.authors.held_out import select_tuning_posts
from whosaid_classifier.authors.likelihood import ESTIMATE_COUNT, META_FEATURE_COUNT
from whosaid_classifier.authors.ngrams import FEATURE_TYPE_COUNT
from whosaid_classifier.authors.parameters import load_shipped_parameters
from whosaid_classifier.authors.ranking import Rankings, rank_authors
from whosaid_classifier.authors.view import CountView
from whosaid_classifier.authors.weights import WeightNetwork

GUILD_COUNT = 400
QUERIES_PER_GUILD = 80
POOL_SIZES = 1, POOL_SIZE


def sample_post_counts(max_author_count: int, rng: random.Random) -> list[int]:
    """Return the number of posts of each author of a guild, balanced or skewed."""
    author_count = min(rng.choice([2, 3, 5, 10, 20, 50]), max_author_count)
    size, skew = rng.choice([1, 3, 10, 30, 30, 100, 100, 300, 800]), rng.choice([0, 0, 1, 2])
    return [max(1, min(800, round(size * (3 / rank) ** skew))) for rank in range(1, author_count + 1)]


def count_posts(posts: Sequence[Post]) -> Counts:
    """Return the counts of `posts`."""
    counts = Counts()
    counts.add(trace_posts(posts))
    return counts


def fit_linear_network(data_sets: Sequence[PostsByAuthor]) -> WeightNetwork:
    """Return a network with no hidden units, fitted on later posts of all the guilds at once."""
    rng = random.Random(0)
    queries = []
    for _ in range(GUILD_COUNT):
        data_set = rng.choice(data_sets)
        post_counts = sample_post_counts(len(data_set), rng)
        history, future = author_sets.sample_guild(data_set, post_counts, QUERIES_PER_GUILD, rng)
        view = count_posts(history).get_view()
        queries += [(view, post) for post in future]
    rng.shuffle(queries)
    output = np.zeros((ESTIMATE_COUNT, META_FEATURE_COUNT), np.float32)
    output[:, :FEATURE_TYPE_COUNT] = 0.05
    network = WeightNetwork(np.zeros((0, META_FEATURE_COUNT), np.float32), output, np.ones((1, 1), np.float32))
    minibatches = (
        [batch for view, post in minibatch for batch in fitting.iter_labelled_batches(view, [post])]
        for minibatch in batched(queries, fitting.MINIBATCH_SIZE, strict=False)
    )
    fitting.run_gradient_descent(network, minibatches, len(queries) // fitting.MINIBATCH_SIZE, 0.004)
    return network


def fit_guild(history: Sequence[Post]) -> tuple[CountView, WeightNetwork]:
    """Return a guild's counts, and its network as `train` would fit it."""
    author_count = len({post.author for post in history})
    _, held_out = split_by_recency(history, lambda count: held_out_count(count, len(history), author_count))
    counts, network = count_posts(history), load_shipped_parameters().network
    older_view = counts.get_view(without=held_out)
    tuning_posts = select_tuning_posts(held_out, older_view)
    if len(tuning_posts) >= fitting.MIN_TUNING_POST_COUNT:
        network = fitting.fit_network(older_view, tuning_posts, network)
    return counts.get_view(), network


def rank_runs(view: CountView, network: WeightNetwork, runs: Sequence[Sequence[Post]]) -> list[Rankings]:
    """Return the rankings of the posts in `runs`, for each of `POOL_SIZES`."""
    posts = [post for run in runs for post in run]
    scored = network.score_batch(compare_authors(view, extract_post_features(posts), view.is_present))
    return [
        rank_authors(scored, np.arange(len(posts)).reshape(-1, size), network.prior.item(), view, view.is_present)
        for size in POOL_SIZES
    ]


def iter_samples(data_sets: Sequence[PostsByAuthor]) -> Iterator[tuple[CalibrationSamples, bool]]:
    """Yield samples with real unknown authors, and whether their guild is too small to fit its own threshold.

    One guild in four mixes the languages, and one in ten has unknown authors of any language.
    """
    rng, merged_set = random.Random(0), author_sets.merge_sets(data_sets)
    for _ in range(GUILD_COUNT):
        data_set = merged_set if rng.random() < 0.25 else rng.choice(data_sets)
        history, _ = author_sets.sample_guild(data_set, sample_post_counts(len(data_set) * 3 // 4, rng), 0, rng)
        view, network = fit_guild(history)
        is_small = not len(network.hidden) or view.author_count < calibration.MIN_CALIBRATED_AUTHOR_COUNT
        unknown_set = merged_set if rng.random() < 0.1 else data_set
        run_count = 12 + len(history) // 80  # large guilds are few, and make most of the queries
        known_runs = author_sets.sample_known_runs(history, data_set, run_count, rng)
        unknown_runs = author_sets.sample_unknown_runs(history, unknown_set, run_count, rng)
        columns = np.array([view.all_authors.authors.names.index(run[0].author) for run in known_runs])
        pairs = zip(rank_runs(view, network, known_runs), rank_runs(view, network, unknown_runs), strict=True)
        for known, unknown in pairs:
            is_correct = known.columns[:, 0] == columns.repeat(POOL_SIZE // known.pool_size)
            yield CalibrationSamples(known, unknown, is_correct), is_small


def fit_detector(samples: Sequence[CalibrationSamples]) -> np.ndarray:
    """Return the coefficients of a logistic regression. The first match feature is the constant 1."""
    rankings = [each.known for each in samples] + [each.unknown for each in samples]
    inputs = np.concatenate([each.match_features[:, 1:] for each in rankings])
    means, scales = inputs.mean(axis=0), inputs.std(axis=0)
    labels = np.repeat([0, 1], len(inputs) // 2)
    regression = LogisticRegression(alpha=10, max_iter=1000).fit((inputs - means) / scales, labels)
    coefficients = regression.coef_[0] / scales
    return np.array([regression.intercept_[0] - coefficients @ means, *coefficients])


def fit_confidence(data_sets: Sequence[PostsByAuthor]) -> ConfidenceModel:
    """Return a detector fitted on all the guilds, with the thresholds that suit the small ones."""
    samples = list(iter_samples(data_sets))
    coefficients = [fit_detector([each for each, _ in samples if each.known.pool_size == size]) for size in POOL_SIZES]
    detector = copy.replace(load_shipped_parameters().confidence, coefficients=np.array(coefficients))
    calibrations = []
    for size in POOL_SIZES:
        small_samples = [each for each, is_small in samples if is_small and each.known.pool_size == size]
        curves = calibration.fit_curves(small_samples, detector)
        threshold = calibration.find_threshold(small_samples, detector, curves, min_coverage=0)
        calibrations.append(copy.replace(curves, threshold=threshold))
    return ConfidenceModel(detector.coefficients, *calibrations)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["confidence", "network"])
    parser.add_argument("data", type=Path, help="the directory that contains authors/")
    arguments = parser.parse_args()
    fit_part = fit_confidence if arguments.part == "confidence" else fit_linear_network
    part = fit_part(author_sets.read_training_sets(arguments.data))
    fitted = copy.replace(load_shipped_parameters(), **{arguments.part: part})
    rounded = json.loads(fitted.to_json(), parse_float=lambda number: round(float(number), 3))
    Path(parameters.__file__).with_name("shipped_weights.json").write_text(json.dumps(rounded) + "\n")


if __name__ == "__main__":
    main()
