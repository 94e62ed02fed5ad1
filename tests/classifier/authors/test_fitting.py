"""Fitting the weights, and measuring on posts that they were not fitted on."""

import json
import random
from math import log
from statistics import mean

import pytest

from whosaid_classifier.authors import AuthorModel, Post, evaluate, held_out_count, train
from whosaid_classifier.authors.counts import Counts, trace_posts
from whosaid_classifier.authors.held_out import select_test_posts, select_tuning_posts

ENDINGS = {"aoi": "!", "ben": "...", "chie": " lol", "dami": "~"}


def generate_posts(count: int, seed: int, habit_rate: float = 0.5) -> list[Post]:
    """Authors who differ only in a favourite ending. The topic's words are shared, and say nothing."""
    rng = random.Random(seed)
    posts = []
    for index in range(count):
        author = rng.choice(list(ENDINGS))
        ending = ENDINGS[author] if rng.random() < habit_rate else rng.choice(list(ENDINGS.values()))
        words = ["".join(rng.choices("abcdefghij", k=3)) for _ in range(4)]
        posts.append(Post(author, " ".join(words) + ending, channel="xy"[index % 2]))
    return posts


def compute_log_loss(model: AuthorModel, posts: list[Post]) -> float:
    guesses = model.predict_many([post.text for post in posts], top=4)
    pairs = zip(posts, guesses, strict=True)
    return -mean(
        log(candidate.probability)
        for post, guess in pairs
        for candidate in guess.ranking
        if candidate.author == post.author
    )


def learn_posts(posts: list[Post]) -> AuthorModel:
    model = AuthorModel()
    model.learn_many(posts)
    return model


def test_fitting_learns_what_to_trust_and_the_weights_can_be_carried_over() -> None:
    past, future = generate_posts(3000, seed=0), generate_posts(300, seed=1)
    fitted, unfitted = train(past), learn_posts(past)
    assert compute_log_loss(fitted, future) < compute_log_loss(unfitted, future) - 0.02
    unfitted.load_weights(fitted.dump_weights())
    assert compute_log_loss(unfitted, future) == compute_log_loss(fitted, future)


def test_fitting_depends_on_neither_order_nor_earlier_fits_and_leaves_the_counts() -> None:
    past = generate_posts(500, seed=0)
    first, second = learn_posts(past), learn_posts(past[::-1])
    before = list(first.dump())
    first.fit(past[-160:])
    second.fit(past[:160])
    assert second.dump_weights() != first.dump_weights()
    second.fit(past[-160:])
    assert second.dump_weights() == first.dump_weights()
    assert list(first.dump()) == before


@pytest.mark.parametrize("held_out", [0, 20, 200])
def test_with_too_little_held_out_or_nothing_left_the_shipped_weights_stay(held_out: int) -> None:
    past = generate_posts(200, seed=0)
    model = learn_posts(past)
    model.fit(past[:held_out])
    assert model.dump_weights() == AuthorModel().dump_weights()


def test_no_message_both_tunes_and_measures() -> None:
    past = generate_posts(300, seed=0)
    counts = Counts()
    counts.add(trace_posts(past))
    tuning_posts, test_posts = (
        select_tuning_posts(past, counts.get_view()),
        select_test_posts(past[50:], counts.get_view()),
    )
    assert tuning_posts and test_posts and set(tuning_posts).isdisjoint(test_posts)


def test_assessing_does_not_recognise_learned_messages() -> None:
    past = generate_posts(900, seed=0, habit_rate=0)
    model = learn_posts(past)
    assert all(model.predict_one(post.text).ranking[0].author == post.author for post in past[-5:])
    report = model.assess(past[-500:])
    assert report.messages > 50
    assert report.top1 < 0.4


def test_assessing_keeps_to_the_channels_and_leaves_out_the_excluded() -> None:
    past = generate_posts(400, seed=0)
    visible = [post for post in past if post.channel == "x"]
    report = learn_posts(past).assess(past[-200:], channels=["x"], exclude=["ben"])
    assert report == learn_posts(visible).assess(visible[-100:], exclude=["ben"])
    assert set(report.per_author) == {"aoi", "chie", "dami"}
    assert all("ben" not in confusion for confusion in report.confusions)
    assert learn_posts(past).assess(past[-200:], channels=[]).messages == 0


def test_evaluate_beats_the_baseline_on_the_newest_sixth() -> None:
    report = evaluate(generate_posts(600, seed=0, habit_rate=0.9))
    assert 96 <= report.messages <= 100
    assert report.top1 > 0.7 > report.baseline


def test_evaluate_ignores_commands_but_train_learns_posts_as_given() -> None:
    posts, commands = generate_posts(120, seed=0), [Post("aoi", "!play a song")] * 30
    assert evaluate(posts + commands) == evaluate(posts)
    model = train(posts + commands)
    model.forget_many(commands)
    assert model.message_counts() == learn_posts(posts).message_counts()


@pytest.mark.parametrize("posts", [[], generate_posts(8, seed=0), [Post("aoi", "hello")] * 50])
def test_evaluate_says_when_there_is_too_little(posts: list[Post]) -> None:
    with pytest.raises(ValueError, match="two authors"):
        evaluate(posts)


def test_a_quarter_is_held_out_until_the_guild_is_large() -> None:
    assert held_out_count(1, 1, 1) == 0
    assert held_out_count(40, 120, 3) == 10
    assert 500 * held_out_count(2000, 1_000_000, 500) == 6500


@pytest.mark.parametrize(
    "change", [{"version": 0}, {"output": [1.0]}, {"prior": [[float("nan")]]}, {"hidden": "x"}, {"confidence": {}}]
)
def test_invalid_weights_are_rejected(change: dict[str, object]) -> None:
    model = AuthorModel()
    for saved in json.dumps(json.loads(model.dump_weights()) | change), "", "[]":
        with pytest.raises(ValueError, match="saved weights"):
            model.load_weights(saved)
