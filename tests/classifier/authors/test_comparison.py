"""A guild of more than 200 authors, where each query is scored on a shortlist."""

import random

import numpy as np
import pytest

from whosaid_classifier.authors import AuthorModel, Post, index, lookup, train
from whosaid_classifier.authors.comparison import SHORTLIST_SIZE
from whosaid_classifier.authors.counts import Counts, trace_posts
from whosaid_classifier.authors.features import extract_features

AUTHOR_COUNT = 400
QUERIES = ["hello pet7 there", "hello there", "good pet399 pet12!", "それな"]


def generate_posts():
    """Everyone says the same few things, and has one word of their own. One author also repeats themselves a lot."""
    rng = random.Random(0)
    common = ["hello", "there", "good", "game", "lol", "それな"]
    posts = [
        Post(f"m{author}", f"{rng.choice(common)} pet{author} {rng.choice(common)}", channel)
        for author in range(AUTHOR_COUNT)
        for channel in "xxyz"
    ]
    return posts + [Post("m7", "hello there", "x")] * 300


POSTS = generate_posts()


def learn_posts(posts):
    model = AuthorModel()
    for start in range(0, len(posts), 300):
        model.learn_many(posts[start : start + 300])
    return model


@pytest.fixture(scope="module")
def model():
    return learn_posts(POSTS)


def test_a_quiet_author_is_found_by_their_own_word(model):
    for author in range(10, AUTHOR_COUNT, 39):
        assert model.predict_one(f"pet{author} lol").ranking[0].author == f"m{author}"


def test_those_left_off_the_shortlist_keep_a_share_of_the_probability(model):
    ranking = model.predict_one("good game", top=AUTHOR_COUNT).ranking
    assert len(ranking) == SHORTLIST_SIZE
    assert sum(candidate.probability for candidate in ranking) < 0.9


def test_the_excluded_are_not_on_the_shortlist(model):
    remaining = {"m3", "m250", "m398"}
    excluded = frozenset(model.message_counts()) - remaining
    for guess in model.predict_one("pet7", exclude=excluded), model.predict_one("pet7", among=remaining):
        assert {candidate.author for candidate in guess.ranking} == remaining
        assert sum(candidate.probability for candidate in guess.ranking) == pytest.approx(1)


def test_other_channels_forgotten_posts_and_the_order_of_learning_have_no_effect(model):
    visible = [post for post in POSTS if post.channel == "x"]
    expected = learn_posts(visible[::-1]).predict_many(QUERIES, top=9)
    assert [model.predict_one(text, channels=["x"], top=9) for text in QUERIES] == expected
    snapshot = model.snapshot()
    snapshot.forget_many([post for post in POSTS if post.channel != "x"])
    assert snapshot.predict_many(QUERIES, top=9) == expected


def test_a_clue_compares_the_author_with_everyone(model):
    other_message_count = len(POSTS) - 4
    assert ("pet250", other_message_count) in [
        (clue.text, clue.ratio) for clue in model.predict_one("lol pet250 lol").evidence
    ]


@pytest.mark.parametrize("min_run_length", [0, 10**6], ids=["slicing", "indexing"])
def test_a_few_authors_counts_are_read_exactly(min_run_length, monkeypatch):
    monkeypatch.setattr(lookup, "_BLOCK_CELL_COUNT", 2000)
    monkeypatch.setattr(lookup, "_MIN_SLICED_RUN_LENGTH", min_run_length)
    monkeypatch.setattr(index, "_MAX_BUFFER_CELL_COUNT", 20_000)
    counts = Counts()
    for posts in POSTS[300:], POSTS[:300]:
        counts.add(trace_posts(posts))
    counts.subtract(trace_posts(POSTS[-10:]))
    view, keys = counts.get_view(["x", "y"]), extract_features(["hello pet7 there"]).keys
    selection = view.select_authors(np.array([view.find_author_id(name) for name in ("m7", "m75", "m399")]))
    expected = np.zeros((len(keys) + 1, 3))
    for post in POSTS[:-10]:
        if post.author in selection.authors.names and post.channel != "z":
            expected[:-1, selection.authors.names.index(post.author)] += np.isin(
                keys, extract_features([post.text]).keys
            )
    assert expected.max() > 255
    assert (selection.read_counts(view.find_runs(keys)) == expected).all()


def test_a_large_guild_can_be_fitted_and_assessed():
    model = train(POSTS[:-300])
    assert model.dump_weights() != AuthorModel().dump_weights()
    assert model.assess(POSTS[3:-300:4]).top1 > 0.9
