"""A batch gives each text the result that it gets alone, in bounded memory, and its evidence on first use."""

import copy
import dataclasses
import pickle
import tracemalloc
from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import chat
from whosaid_classifier.authors import AuthorModel, Clue, Guess, Post, comparison, lookup, prediction, traces, train
from whosaid_classifier.authors.features import extract_features

RELEASED_TRACE_DIGESTS = {
    "": "926f14d2e293742f",
    "ok": "5ee6955427590332",
    "OK THEN!!": "f1928acf39608cc1",
    "don't stop, it’s 3 o'clock_now": "4f9a7a3b177406d1",
    "ｗｗｗ ２０ ｶﾞﾝﾀﾞﾑ": "daf3003b7b7c238e",
    "猫、犬、ラーメン。": "c4e174e831ca3a0f",
    "좋네요ㅋㅋ 😂👍🏽": "930087d6a720a251",
    "<@1> https://example.com\n<:neko:7> *": "3d6842f310e8566c",
    "a\x00b\ud800 ǅß١\x1c𠮷": "0b3e6acdf50fb986",
    "lorem ipsum, " * 600: "246ff164fb0f16b1",
}
"""Made by version 0.2.0. Forgetting a post that it learned is exact only while these hold."""
PIECES = [*chat.DISTINCTIVE_WORDS, "", " ", "\n", "!", "、", "> ", "!play", "<@1>", "\0", "ᚠ", "😂", "OK", "ア" * 700]
texts = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


def generate_posts(count, seed=0):
    lines = chat.generate_chat_lines(count, seed)
    return [Post(chat.MEMBERS[author], text, "xy"[len(text) % 2]) for author, text in lines]


POSTS = generate_posts(600)
QUERIES = [post.text for post in generate_posts(40, seed=1)]


@pytest.fixture(scope="module")
def model():
    return train(POSTS)


def test_traces_equal_those_of_the_released_version():
    batch = traces([Post("aki", text) for text in RELEASED_TRACE_DIGESTS])
    assert [sha256(trace).hexdigest()[:16] for trace in batch] == list(RELEASED_TRACE_DIGESTS.values())


@settings(max_examples=30)
@given(st.lists(texts, max_size=20), st.sampled_from([{}, {"channels": ["x"], "exclude": ["ben"], "top": 9}]))
def test_a_batch_equals_its_texts_alone(model, batch, options):
    expected = [model.predict_pooled([text], with_evidence=True, **options) for text in batch]
    assert model.predict_many(batch, with_evidence=True, **options) == expected
    assert model.predict_many(iter(batch), **options) == expected


def test_the_block_sizes_change_no_result(model, monkeypatch):
    expected = model.predict_many(QUERIES, with_evidence=True)
    monkeypatch.setattr(comparison, "_BATCH_SIZE", 5000)
    monkeypatch.setattr(lookup, "_BLOCK_CELL_COUNT", 50)
    assert model.predict_many(QUERIES, with_evidence=True) == expected


def test_colliding_keys_do_not_make_one_text_affect_another(model):
    batch = ["ymgy", "cezq"]  # a character n-gram of the first has the key of a phrase of the second
    keys = extract_features(batch).keys
    assert (keys[1:] == keys[:-1]).any()
    model = model.snapshot()
    model.learn_many([Post("aki", batch[0]), Post("ben", batch[1])])
    assert model.predict_many(batch) == list(map(model.predict_one, batch))


def test_working_memory_does_not_grow_with_the_batch(model, monkeypatch):
    def measure_working_memory(repeat_count):
        tracemalloc.start()
        guesses = model.predict_many(QUERIES * repeat_count)
        result_size, peak_size = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert len(guesses) == len(QUERIES) * repeat_count
        assert result_size < 2000 * len(guesses)
        return peak_size - result_size

    monkeypatch.setattr(comparison, "_BATCH_SIZE", 40_000)
    assert measure_working_memory(30) < 1.5 * measure_working_memory(3)


def test_evidence_is_computed_once_on_first_use(model, monkeypatch):
    calls = []
    monkeypatch.setattr(prediction, "find_clues", lambda *_: calls.append(1) or (Clue("word", "x", 2, 1),))
    guess = model.predict_many(QUERIES)[0]
    assert not calls
    assert guess.evidence is guess.evidence
    assert len(calls) == 1


def test_evidence_reflects_the_model_and_the_arguments_at_the_time_of_the_guess(model):
    model, excluded, omitted = model.snapshot(), ["ben"], POSTS[:50]
    expected = model.predict_one(QUERIES[0], exclude=excluded, without=omitted, with_evidence=True)
    guess = model.predict_one(QUERIES[0], exclude=excluded, without=omitted)
    excluded.append(guess.ranking[0].author)
    omitted.clear()
    model.forget_many(POSTS)
    model.learn_one(Post("new", QUERIES[0]))
    assert guess.evidence == expected.evidence != ()


def test_a_guess_is_a_plain_value_before_its_evidence_is_read(model):
    expected = model.predict_one(QUERIES[0], with_evidence=True)
    for convert in repr, hash, dataclasses.asdict, copy.replace, copy.deepcopy, pickle.dumps:
        assert convert(model.predict_one(QUERIES[0])) == convert(expected)
    assert Guess().evidence == ()


@pytest.mark.parametrize("leave_one_out", [False, True])
def test_an_authors_probability_is_the_one_in_the_full_ranking(model, leave_one_out):
    posts, options = POSTS[:20], {"channels": ["x"], "exclude": ["ben"]}
    guesses = [
        model.predict_one(post.text, without=post if leave_one_out else None, top=9, **options) for post in posts
    ]
    expected = [
        {candidate.author: candidate.probability for candidate in guess.ranking}.get(post.author, 0)
        for post, guess in zip(posts, guesses, strict=True)
    ]
    assert model.predict_author_probabilities(posts, leave_one_out=leave_one_out, **options) == expected
    assert 0 == min(expected) < 0.5 < max(expected)


def test_an_unknown_author_or_text_has_probability_zero(model):
    assert model.predict_author_probabilities([Post("nobody", QUERIES[0]), Post("aki", "ᚠ")]) == [0, 0]
    assert AuthorModel().predict_author_probabilities(POSTS[:2]) == [0, 0]
