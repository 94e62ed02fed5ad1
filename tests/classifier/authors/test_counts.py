"""Learning, forgetting, restricting and saving are exact."""

import pickle
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whosaid_classifier.authors import AuthorModel, Guess, Post, Totals, index, saving, segment, traces
from whosaid_classifier.authors.counts import Counts, trace_posts
from whosaid_classifier.authors.features import extract_features
from whosaid_classifier.words import split_words

TEXTS = [
    "それなwww",
    "公園で花見！",
    "don't do that",
    "좋네요ㅋㅋㅋ",
    "<:neko:7> 見て https://example.com",
    "",
    "ok\nOK",
]
posts = st.builds(Post, st.sampled_from(["aoi", "ben", "chie"]), st.sampled_from(TEXTS), st.sampled_from("xyz"))
histories = st.lists(posts, max_size=12)
quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


@pytest.fixture(autouse=True, scope="module")
def tiny_shards() -> Iterator[None]:
    """So that a dozen messages go through every kind of merge and split."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "_MAX_BUFFER_CELL_COUNT", 100)
        patch.setattr(index, "_MAX_SHARD_CELL_COUNT", 150)
        patch.setattr(index, "_MAX_OPTIMIZED_SHARD_COUNT", 2)
        patch.setattr(segment, "_MERGE_BLOCK_CELL_COUNT", 60)
        patch.setattr(saving, "_CHUNK_SIZE", 256)
        yield


def learn_posts(history: Sequence[Post]) -> AuthorModel:
    model = AuthorModel()
    model.learn_many(history)
    return model


@quick
@given(st.lists(st.one_of(posts, st.integers(0, 20)), max_size=25))
def test_any_learning_and_forgetting_equals_learning_what_survives(steps: list[Post | int]) -> None:
    model, remaining = AuthorModel(), []
    for step in steps:
        if isinstance(step, Post):
            model.learn_one(step)
            remaining.append(step)
        elif remaining:
            model.forget_one(remaining.pop(step % len(remaining)))
        assert model.message_counts() == Counter(post.author for post in remaining)
    assert model.predict_many(TEXTS) == learn_posts(remaining[::-1]).predict_many(TEXTS)


@quick
@given(histories, st.sets(st.sampled_from("xyzw")))
def test_channels_answer_as_if_nothing_else_was_learned(history: list[Post], channels: set[str]) -> None:
    model, expected = learn_posts(history), learn_posts([post for post in history if post.channel in channels])
    assert [model.predict_one(text, channels=channels) for text in TEXTS] == expected.predict_many(TEXTS)
    assert model.message_counts(channels) == expected.message_counts()
    assert model.habits("aoi", TEXTS, channels=channels) == expected.habits("aoi", TEXTS)
    assert model.telling_words("aoi", ["花見", "do"], channels=channels) == expected.telling_words(
        "aoi", ["花見", "do"]
    )


@quick
@given(histories, posts)
def test_without_predictions_as_if_the_post_was_never_learned(history: list[Post], quoted: Post) -> None:
    model = learn_posts([*history, quoted])
    before = model.predict_one(quoted.text)
    assert model.predict_one(quoted.text, without=quoted) == learn_posts(history).predict_one(quoted.text)
    assert model.predict_one(quoted.text) == before


@quick
@given(histories, histories)
def test_a_loaded_model_carries_on_where_the_dumped_one_stopped(first: list[Post], second: list[Post]) -> None:
    model = AuthorModel.load(learn_posts(first).dump())
    assert model.predict_many(TEXTS) == learn_posts(first).predict_many(TEXTS)
    model.learn_many(second)
    model.forget_traces(trace_posts(first))
    assert AuthorModel.load(model.dump()).predict_many(TEXTS) == learn_posts(second).predict_many(TEXTS)


@quick
@given(histories, histories)
def test_without_leaves_out_several_posts(history: list[Post], quoted: list[Post]) -> None:
    assert learn_posts(history + quoted).predict_pooled(TEXTS, without=quoted) == learn_posts(history).predict_pooled(
        TEXTS
    )


@quick
@given(histories, histories, histories, histories)
def test_a_snapshot_and_its_original_are_independent(
    kept: list[Post], dropped: list[Post], for_original: list[Post], for_snapshot: list[Post]
) -> None:
    original = learn_posts(kept + dropped)
    snapshot = original.snapshot()
    snapshot.forget_many(dropped)
    snapshot.learn_many(for_snapshot)
    original.learn_many(for_original)
    saved = AuthorModel.load(snapshot.dump())
    assert original.predict_many(TEXTS) == learn_posts(kept + dropped + for_original).predict_many(TEXTS)
    assert (
        snapshot.predict_many(TEXTS)
        == saved.predict_many(TEXTS)
        == learn_posts(kept + for_snapshot).predict_many(TEXTS)
    )


@quick
@given(histories, histories)
def test_compacting_in_steps_changes_no_answer_and_leaves_no_forgotten_key(
    kept: list[Post], forgotten: list[Post]
) -> None:
    counts, model = Counts(), learn_posts(kept + forgotten)
    counts.add(trace_posts(kept + forgotten))
    counts.subtract(trace_posts(forgotten))
    model.forget_many(forgotten)
    expected = model.predict_many(TEXTS)
    for step in count():
        counts, model = counts.copy(), model.snapshot()
        model.compact_step(step)
        if not counts.index.compact_shard(step):
            break
    assert model.predict_many(TEXTS) == expected
    kept_keys = {key for post in kept for key in extract_features([post.text]).keys.tolist()}
    query_keys = np.unique(np.concatenate([extract_features([text]).keys for text in TEXTS]))
    assert {
        key for search in counts.index.plan_searches(query_keys) for key in search.segment.keys.tolist()
    } == kept_keys


def test_a_model_predictions_unchanged_while_another_thread_rewrites_its_snapshots() -> None:
    history = [Post(f"m{number % 5}", TEXTS[number % len(TEXTS)], "xy"[number % 2]) for number in range(40)]
    model = AuthorModel()
    for post in history:
        model.learn_one(post)
    expected = model.predict_many(TEXTS)

    def rewrite_snapshots() -> None:
        for kept in range(1, 6):
            snapshot = model.snapshot()
            list(snapshot.dump())
            snapshot.forget_many(history[kept:])
            snapshot.learn_one(Post("new", "hello", "z"))

    with ThreadPoolExecutor(1) as pool:
        rewriting = pool.submit(rewrite_snapshots)
        while not rewriting.done():
            assert model.predict_many(TEXTS) == expected
        rewriting.result()
    assert model.predict_many(TEXTS) == expected


@quick
@given(histories, st.sets(st.sampled_from("xyz")))
def test_word_counts_and_totals_match_a_plain_counter(history: list[Post], channels: set[str]) -> None:
    model, visible = learn_posts(history), [post for post in history if post.channel in channels]
    words = [word for text in TEXTS for word in split_words(text)]
    expected_counts = Counter(word for post in visible if post.author == "aoi" for word in set(split_words(post.text)))
    assert model.word_counts("aoi", words, channels) == {word: expected_counts[word] for word in words}
    assert model.message_count("aoi", channels) == [post.author for post in visible].count("aoi")
    others = [post.author for post in visible if post.author != "ben"]
    assert model.totals(channels, exclude=["ben"]) == Totals(len(set(others)), len(others))


def test_a_kept_set_of_excluded_authors_holds_while_authors_come_and_go() -> None:
    model, excluded = learn_posts([Post("aoi", "tea"), Post("ben", "tea")]), frozenset({"ben", "dami"})
    for change, post, expected in [
        (model.learn_one, Post("aoi", "milk"), {"aoi"}),
        (model.forget_one, Post("ben", "tea"), {"aoi"}),
        (model.learn_one, Post("chie", "tea"), {"aoi", "chie"}),
        (model.learn_one, Post("dami", "tea"), {"aoi", "chie"}),
    ]:
        change(post)
        assert {candidate.author for candidate in model.predict_one("tea", exclude=excluded).ranking} == expected


def test_counts_match_a_plain_counter_past_one_byte_of_count_and_of_slot() -> None:
    rng = random.Random(0)
    history = [Post("busy", "それなwww")] * 400 + [Post(f"m{n}", rng.choice(TEXTS[:2])) for n in range(300)]
    counts = Counts()
    counts.add(trace_posts(history))
    counts.subtract(trace_posts(history[:146]))
    keys = extract_features(["それなwww！"]).keys
    view = counts.get_view()
    names = view.all_authors.authors.names
    expected = np.zeros((len(keys), len(names)))
    for post, repeats in Counter(history[146:]).items():
        expected[np.isin(keys, extract_features([post.text]).keys), names.index(post.author)] += repeats
    assert expected.max() == 254
    assert (view.all_authors.read_counts(view.find_runs(keys))[:-1] == expected).all()


@pytest.mark.parametrize("max_shard_count", [0, 100])
def test_a_forgotten_author_leaves_nothing_in_the_dump(max_shard_count: int, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(index, "_MAX_OPTIMIZED_SHARD_COUNT", max_shard_count)
    kept, secret = Post("aoi", "それなwww"), Post("leaver", "zebra")
    own_keys = np.setdiff1d(extract_features([secret.text]).keys, extract_features([kept.text]).keys)
    needles = [b"leaver", *(key.tobytes() for key in own_keys)]
    model = learn_posts([kept, secret])
    before = b"".join(model.dump())
    model.forget_one(secret)
    after = b"".join(model.dump())
    assert all(needle in before and needle not in after for needle in needles)


def test_a_forgotten_author_and_channel_leave_no_name_in_memory() -> None:
    counts, leavers = Counts(), trace_posts([Post("leaver", "bye", "closed")])
    counts.add(trace_posts([Post("aoi", "hi", "open")]) + leavers)
    counts.subtract(leavers)
    assert b"aoi" in pickle.dumps(counts)
    assert not re.search(b"leaver|closed", pickle.dumps(counts))


@pytest.mark.parametrize("unlearned_post", [Post("ben", "hi"), Post("aoi", "hi", "elsewhere"), Post("aoi", "hi there")])
def test_forgetting_what_was_not_learned_is_rejected_whole(unlearned_post: Post) -> None:
    model = learn_posts([Post("aoi", "hi"), Post("chie", "yo")])
    with pytest.raises(ValueError, match="was learned"):
        model.forget_many([Post("chie", "yo"), unlearned_post])
    assert model.message_counts() == {"aoi": 1, "chie": 1}


def test_a_damaged_trace_is_rejected() -> None:
    post = Post("aoi", "hi")
    with pytest.raises(ValueError, match="damaged"):
        learn_posts([post]).forget_traces([("aoi", "", traces([post])[0][:-4])])


def test_a_trace_depends_on_neither_the_batch_nor_who_tokenized_the_words() -> None:
    one_by_one = [traces([Post("aoi", text)])[0] for text in TEXTS]
    assert traces([Post("ben", text, words=split_words(text)) for text in TEXTS] * 20) == one_by_one * 20


def test_a_dump_that_is_cut_altered_or_reordered_is_rejected() -> None:
    chunks = list(learn_posts([Post("aoi", "それなwww")]).dump())
    for chunk_index, chunk in enumerate(chunks):
        altered = chunk[:-1] + bytes([chunk[-1] ^ 1])
        for broken in (
            chunks[:chunk_index],
            [*chunks[:chunk_index], altered, *chunks[chunk_index + 1 :]],
            [*chunks[:chunk_index], chunks[chunk_index - 1]],
        ):
            with pytest.raises(ValueError, match="saved counts"):
                AuthorModel.load(broken)


def test_a_dump_of_another_version_is_rejected(monkeypatch: pytest.MonkeyPatch) -> None:
    chunks = list(AuthorModel().dump())
    assert AuthorModel.load(chunks).predict_one("hi") == Guess()
    monkeypatch.setattr(saving, "VERSION", saving.VERSION + 1)
    with pytest.raises(ValueError, match="another version"):
        AuthorModel.load(chunks)
