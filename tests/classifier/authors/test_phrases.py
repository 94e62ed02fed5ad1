"""Clues are what a person recognises."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whosaid_classifier.authors import AuthorModel, Post
from whosaid_classifier.words import split_words


def get_clue_texts(text):
    """Return the texts of the evidence and of the profile, for an author who is alone in writing the text."""
    model = AuthorModel()
    model.learn_many([Post("aoi", text), Post("other", "ᚠᚢᚦ")] * 3)
    evidence = model.predict_one(text).evidence
    profile = model.telling_words("aoi", split_words(text), top=99) + model.habits("aoi", [text], top=99)
    return {clue.text for clue in evidence} - {""}, {clue.text for clue in profile} - {""}


@pytest.mark.parametrize(
    ("text", "recognisable"),
    [
        ("いいっすね〜", {"っすね〜", "〜"}),
        ("三月で卒業ですね", {"三月", "卒業", "ですね"}),
        ("ラーメンを食べたいな", {"ラーメン", "食べたい"}),
        ("雨が降りました！", {"雨", "ました！", "！"}),
        ("めっちゃ寒かった(笑)", {"めっちゃ", "寒かった", "(笑)", "笑"}),
        ("the cat :)", {"cat", "the cat", ":)", ":"}),
        ("CG가 좋네요ㅋㅋ😀", {"CG", "좋네요", "네요", "ㅋㅋ", "😀", "CG가", "좋네요ㅋㅋ"}),
    ],
)
def test_no_clue_is_a_fragment_or_a_lone_particle(text, recognisable):
    evidence, profile = get_clue_texts(text)
    assert evidence and evidence <= recognisable
    assert profile and profile <= recognisable


@pytest.mark.parametrize(
    ("text", "ending"), [("そうですね！", "ですね！"), ("そうだよね。うん", "だよね"), ("좋네요", "네요")]
)
def test_a_sentence_ending_is_shown_whole(text, ending):
    assert ending in get_clue_texts(text)[1]


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(["ですね", "猫", "で", "た", "！", ":)", " ", "\n", "<@1>", "ok", "네요", "\u200b", "ﾟ"]))
)
def test_every_clue_is_in_the_text_and_can_be_seen(pieces):
    text = "".join(pieces)
    for clue in set.union(*get_clue_texts(text)):
        assert clue.isprintable() and clue in " ".join(text.split())


def test_a_profile_lists_a_laugh_once_and_no_article():
    assert len(get_clue_texts("ㅋㅋ 진짜 ㅋㅋㅋ 대박")[1] & {"ㅋㅋ", "ㅋㅋㅋ"}) == 1
    assert not get_clue_texts("The cat will be here")[1] & {"The", "be"}


@pytest.mark.parametrize("emoticon", [":P", ":D", ";p"])
def test_the_letter_of_an_emoticon_is_no_clue(emoticon):
    text, model = f"nice try {emoticon}", AuthorModel()
    model.learn_many([Post("aoi", text), Post("other", "ᚠᚢᚦ")] * 3)
    clue_texts = {clue.text for clue in (*model.predict_one(text).evidence, *model.habits("aoi", [text], top=99))}
    assert emoticon in clue_texts and emoticon[1] not in clue_texts
