"""What a guess and a profile say."""

import doctest
import json
import re
from math import log
from pathlib import Path

import pytest

from whosaid_classifier.authors import AuthorModel, Clue, Guess, Post
from whosaid_classifier.words import split_words

CHAT = {
    "aoi": [
        "井の頭公園に行きました！",
        "上野恩賜公園が好き！",
        "お花見の季節だね！",
        "明日は散歩する！",
        "桜が咲きました！",
    ],
    "ben": ["<@1> lol that build broke", "<@2> lol no way", "<@1> ship it lol", "see https://example.com lol"],
    "chie": ["ラーメン食べたいｗｗ", "それなｗｗ", "ゲームで徹夜したｗｗ", "電車が遅れてるｗｗ", "眠すぎるｗｗ"],
    "dami": ["좋네요ㅋㅋㅋ", "오늘 뭐 먹지ㅋㅋㅋ", "진짜 웃기다ㅋㅋㅋ", "내일 봐요ㅋㅋㅋ"],
}


@pytest.fixture
def model() -> AuthorModel:
    model = AuthorModel()
    model.learn_many([Post(author, text) for author, texts in CHAT.items() for text in texts])
    return model


def get_ranked_authors(guess: Guess) -> list[str]:
    return [candidate.author for candidate in guess.ranking]


def test_a_new_sentence_goes_to_the_author_who_used_its_words(model: AuthorModel) -> None:
    guess = model.predict_one("井の頭恩賜公園でお花見する")
    assert get_ranked_authors(guess)[0] == "aoi"
    assert any("花見" in clue.text for clue in guess.evidence)


@pytest.mark.parametrize(
    ("text", "author"), [("宿題終わらんｗｗ", "chie"), ("배고파요ㅋㅋㅋ", "dami"), ("ok lol", "ben")]
)
def test_style_tells_on_a_new_topic(model: AuthorModel, text: str, author: str) -> None:
    assert get_ranked_authors(model.predict_one(text))[0] == author


@pytest.mark.parametrize("repeats", [1, 5, 30])
@pytest.mark.parametrize(
    ("texts", "query"),
    [(["I like tea", "I like beer"], "tea"), (["犬が好き", "猫が好き"], "犬の散歩"), (["zebra", "apple"], "zebra")],
)
def test_on_the_smallest_guild_a_word_goes_to_whoever_used_it(texts: list[str], query: str, repeats: int) -> None:
    model = AuthorModel()
    model.learn_many([Post("user", texts[0]), Post("other", texts[1])] * repeats)
    assert get_ranked_authors(model.predict_one(query))[0] == "user"


def test_a_clear_case_is_confident_and_a_tie_is_not(model: AuthorModel) -> None:
    assert model.predict_one("ラーメン食べたいｗｗ").confident
    tied_model = AuthorModel()
    tied_model.learn_many([Post("zed", "hello"), Post("amy", "hello")])
    guess = tied_model.predict_one("hello")
    assert (get_ranked_authors(guess), guess.confident) == (["amy", "zed"], False)


@pytest.mark.parametrize("text", ["", "  ", "\0", "\ud800", "ᚠᚢᚦ ᚨᚱᚲ", "Ω"])
def test_text_with_nothing_known_has_no_ranking(model: AuthorModel, text: str) -> None:
    assert model.predict_one(text) == Guess()


def test_a_query_is_guessed_on_its_authors_own_words(model: AuthorModel) -> None:
    assert model.predict_one("> ラーメン食べたいｗｗ\nok lol") == model.predict_one("ok lol")


def set_lowest_threshold(model: AuthorModel, unknown_probability: float = 1e-6) -> AuthorModel:
    """Return the model with a constant unknown-author probability and the lowest threshold."""
    saved = json.loads(model.dump_weights())
    saved["confidence"]["coefficients"] = [[0] * len(row) for row in saved["confidence"]["coefficients"]]
    saved["confidence"]["single"] |= {"bar": 0.6, "slope": 1, "midpoint": log(1 / unknown_probability - 1)}
    model.load_weights(json.dumps(saved))
    return model


def test_the_only_author_of_a_language_is_named_only_for_their_own_phrases_and_beyond_doubt() -> None:
    model = AuthorModel()
    model.learn_many([Post(author, text) for author, texts in CHAT.items() for text in texts] * 10)
    guess = set_lowest_threshold(model).predict_one("오늘 진짜 날씨가 참 좋네요ㅋㅋㅋ")
    assert guess.ranking[0].author == "dami" and guess.ranking[0].probability > 0.995
    assert not guess.confident
    assert model.predict_one("내일 봐요ㅋㅋㅋ").confident
    assert not set_lowest_threshold(model, unknown_probability=0.05).predict_one("내일 봐요ㅋㅋㅋ").confident


def test_known_letters_without_a_known_word_are_never_confident(model: AuthorModel) -> None:
    model.learn_many([Post("eve", "Not at all, but I would like to."), Post("eve", "Hold the door.")])
    guess = set_lowest_threshold(model).predict_one("lolo thatt buildd brokee")
    assert guess.ranking[0].probability > 0.65
    assert not guess.confident
    assert model.predict_one("lol thatt buildd brokee").confident


@pytest.mark.parametrize(
    "text", ["ｗ" * 6000, "a\0b\ud800 lol", "\n".join(["lol"] * 1500), "\ue000 lol", "😂" * 99 + "！"]
)
def test_odd_text_is_learned_guessed_and_forgotten(model: AuthorModel, text: str) -> None:
    before = model.predict_one(text, top=9)
    assert sum(candidate.probability for candidate in before.ranking) == pytest.approx(1)
    model.learn_one(Post("odd", text))
    assert get_ranked_authors(model.predict_one(text))[0] == "odd"
    model.forget_one(Post("odd", text))
    assert model.predict_one(text, top=9) == before


def test_exclude_and_among_share_the_probability_out_over_the_rest(model: AuthorModel) -> None:
    odds = {candidate.author: candidate.probability for candidate in model.predict_one("公園ｗｗ", top=4).ranking}
    guess = model.predict_one("公園ｗｗ", among=["aoi", "ben", "chie", "stranger"], exclude=["chie"])
    assert get_ranked_authors(guess) == ["aoi", "ben"]
    assert guess.ranking[0].probability == pytest.approx(odds["aoi"] / (odds["aoi"] + odds["ben"]))
    assert model.predict_one("公園ｗｗ", exclude=CHAT) == Guess()


def test_a_lone_candidate_is_not_confident_but_a_ranking_of_one_can_be(model: AuthorModel) -> None:
    lone = model.predict_one("ラーメン食べたいｗｗ", among=["chie"])
    assert lone.evidence and not lone.confident
    guess = model.predict_one("ラーメン食べたいｗｗ", top=1)
    assert (get_ranked_authors(guess), guess.confident) == (["chie"], True)


def get_labels(clues: list[Clue] | tuple[Clue, ...]) -> set[tuple[str, str]]:
    return {(clue.kind, clue.text) for clue in clues}


def test_evidence_is_whole_words_and_habits_without_overlap(model: AuthorModel) -> None:
    evidence = model.predict_one("今日も電車でラーメンｗｗ").evidence
    assert [clue.weight for clue in evidence] == sorted((clue.weight for clue in evidence), reverse=True)
    assert {"電車", "ラーメン", "ｗｗ"} <= {clue.text for clue in evidence}
    assert sum("ｗ" in clue.text for clue in evidence) == 1
    assert not any(clue.text.endswith("まし") for clue in model.predict_one("雨が降りました！").evidence)


def test_placeholders_are_named_and_never_shown(model: AuthorModel) -> None:
    evidence = model.predict_one("<@9> https://example.org <#5>").evidence
    assert {("mention", ""), ("link", "")} <= get_labels(evidence)
    assert not any(re.search("[\ue000-\uf8ff]", clue.text) for clue in evidence)


def test_a_profile_lists_repeated_words_and_habits(model: AuthorModel) -> None:
    words = [word for text in CHAT["aoi"] for word in split_words(text)]
    assert get_labels(model.telling_words("ben", ["lol", "ship", "公園", "\ud800", ""])) == {("word", "lol")}
    assert "！" not in {clue.text for clue in model.telling_words("aoi", words)}
    assert [clue.text for clue in model.habits("chie", CHAT["chie"])].count("ｗｗ") == 1
    assert ("mention", "") in get_labels(model.habits("ben", CHAT["ben"]))
    assert model.habits("stranger", CHAT["ben"]) == []


def test_the_library_page_runs() -> None:
    page = Path(__file__).parents[3] / "docs" / "library.md"
    failed, attempted = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert attempted and not failed
