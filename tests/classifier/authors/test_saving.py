"""Model files, and models that version 0.1.0 dumped."""

import json
import os
from base64 import b64decode
from pathlib import Path

import pytest

from whosaid_classifier.authors import AuthorModel, Post, saving, train
from whosaid_classifier.tokenizers import list_installed_tokenizers, use_tokenizer

RELEASED = json.loads(Path(__file__).with_name("model_0.1.0.json").read_text(encoding="utf-8"))
POSTS = [Post(*row) for row in RELEASED["posts"]]


def assert_rankings(model, expected_rankings):
    for query, expected in expected_rankings.items():
        ranking = model.predict_one(query, top=9).ranking
        assert [candidate.author for candidate in ranking] == [author for author, _ in expected]
        assert [candidate.probability for candidate in ranking] == pytest.approx([p for _, p in expected], rel=1e-3)


@pytest.mark.parametrize("tokenizer", list_installed_tokenizers())
def test_a_released_dump_loads_predicts_and_forgets_as_it_did(tokenizer):
    model = AuthorModel.load(map(b64decode, RELEASED["chunks"]))
    model.load_weights(RELEASED["weights"])
    with use_tokenizer(tokenizer):
        assert_rankings(model, RELEASED["answers"])
        model.forget_traces([(POSTS[0].author, POSTS[0].channel, b64decode(RELEASED["trace_of_first_post"]))])
        model.forget_many(POSTS[1:300])
        assert_rankings(model, RELEASED["answers_without_first_300"])
        model.forget_many(POSTS[300:])
    emptied = AuthorModel.load(model.dump())
    assert emptied.message_counts() == {}
    emptied.learn_many(POSTS[:20])
    fresh = AuthorModel()
    fresh.learn_many(POSTS[:20])
    assert emptied.predict_many(RELEASED["answers"]) == fresh.predict_many(RELEASED["answers"])


@pytest.fixture(scope="module")
def model():
    return train(POSTS)


def test_a_file_holds_the_counts_and_the_weights(model, tmp_path):
    model.save(tmp_path / "chat.model")
    loaded = AuthorModel.load(str(tmp_path / "chat.model"))
    assert loaded.dump_weights() == model.dump_weights() != AuthorModel().dump_weights()
    assert loaded.predict_many(RELEASED["answers"]) == model.predict_many(RELEASED["answers"])


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_only_its_owner_can_read_a_file(model, tmp_path):
    model.save(tmp_path / "chat.model")
    assert (tmp_path / "chat.model").stat().st_mode & 0o077 == 0


def test_a_failed_save_leaves_the_earlier_file_and_nothing_else(model, tmp_path, monkeypatch):
    path = tmp_path / "chat.model"
    path.write_bytes(b"earlier")

    def fill_the_disk(_counts):
        yield b"some"
        raise OSError("No space left on device")

    monkeypatch.setattr(saving, "_iter_payloads", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"earlier")]


def test_a_damaged_or_foreign_file_is_rejected(model, tmp_path):
    path = tmp_path / "chat.model"
    model.save(path)
    whole = path.read_bytes()
    altered = [
        whole[:offset] + bytes([whole[offset] ^ 1]) + whole[offset + 1 :] for offset in (22, 100, len(whole) // 2)
    ]
    for content in b"", b'{"author": "aoi"}', whole[:21], whole[:-1], whole[: len(whole) // 2], *altered:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"not a saved author model|damaged|end too soon"):
            AuthorModel.load(path)
