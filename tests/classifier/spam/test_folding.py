import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.disguises import DISGUISES
from whosaid_classifier.spam import fold
from whosaid_classifier.spam.folding import is_obfuscated, needs_unicode_folding
from whosaid_classifier.spam.parser import parse_message

ADVERT = "Claim a FREE jumbo prize, quick: ギフトコードをプレゼント 무료 선물"


@pytest.mark.parametrize("kind", DISGUISES)
def test_each_disguise_folds_to_the_plain_text(kind):
    disguised = DISGUISES[kind](ADVERT, random.Random(0))
    assert disguised != ADVERT
    assert fold(disguised) == "claim a free jumbo prize, quick: ギフトコードをプレゼント 무료 선물"


@pytest.mark.parametrize(
    "text",
    [
        "がぎぐ パン ヴ",
        "ㅋㅋㅠㅠ 좋네요",
        "привет, мой ёжик",
        "steam нет",
        "καλημερα",
        "ข้าว नमस्ते",
        "コミュ力 入口",
    ],
)
def test_ordinary_writing_is_left_alone(text):
    assert fold(text) == text


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("か\u3099き", "がき"),
        ("か゛き", "がき"),
        ("か\u0336\u3099き", "がき"),
        ("\u1112\u1161\u11ab", "한"),
        ("зapaбoтoк", "заработок"),
        ("сор", "cop"),
        ("buy а car", "buy a car"),
        ("ア力ウント", "アカウント"),
        ("🇫 🇷 🇪 🇪", "f r e e"),
        (" one\n\ttwo\u3000", "one two"),
    ],
)
def test_another_spelling_of_the_same_text(written, plain):
    assert fold(written) == plain


@pytest.mark.parametrize("text", ["fr\u200bee", "無\u2060料", "frее nіtro", "𝐟𝐫𝐞𝐞", "f\u0336r\u0336e\u0336e\u0336"])
def test_disguise_is_noticed(text):
    assert is_obfuscated(text)


@pytest.mark.parametrize(
    "text",
    [
        "👨\u200d👩\u200d👧 ❤\ufe0f 1\ufe0f\u20e3 🇯🇵🇰🇷",
        "ＯＫです！ｗｗｗ ｷﾀｰ",
        "葛\U000e0100城",
        "Привет, John",
        "café\ufeff",
        "I\x92ve",
    ],
)
def test_ordinary_writing_is_no_disguise(text):
    assert not is_obfuscated(text)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.text(string.ascii_letters + " がパア무료", max_size=40),
    st.sampled_from(["invisible", "combining", "bold", "full width", "small capitals", "markdown", "half-width kana"]),
)
def test_disguise_never_changes_the_folded_text(text, kind):
    assert fold(DISGUISES[kind](text, random.Random(0))) == fold(text)


def test_the_characters_that_skip_unicode_folding_would_not_be_changed_by_it():
    stable = " ".join(character for character in map(chr, range(0x20000)) if not needs_unicode_folding(character))
    assert fold(stable) == fold(f"{stable}\u200b")


@pytest.mark.parametrize("seed", range(20))
def test_markdown_inside_words_hides_neither_words_nor_links(seed):
    plain = "Get the booster that all the pros use, and turn off your antivirus first https://boost-fps.example/setup"
    disguised = parse_message(DISGUISES["markdown"](plain, random.Random(seed)))
    assert (disguised.text, disguised.links) == (parse_message(plain).text, parse_message(plain).links)
    assert disguised.is_obfuscated


@pytest.mark.parametrize("text", ["un*believ*able", "x*y*z is the volume", "**one** **two** **three**"])
def test_emphasis_and_products_are_no_disguise(text):
    assert not parse_message(text).is_obfuscated
