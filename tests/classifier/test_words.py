"""Tokenization, with each installed tokenizer."""

import gc
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from whosaid_classifier.authors import AuthorModel, Post
from whosaid_classifier.markup import LINK, MENTION, mask_markup
from whosaid_classifier.tokenizers import get_tokenizer, list_installed_tokenizers, tokenizer_name, use_tokenizer
from whosaid_classifier.words import lemmatize_words, split_words, tokenize_texts

SENTENCES = [
    "井の頭恩賜公園でお花見する",
    "すもももももももものうち",
    "きのうはめっちゃ寒かったけど今日はそうでもないねー",
    "三月のアップデートでグラフィックスがよくなったらしい",
]


@pytest.fixture(autouse=True, scope="module", params=list_installed_tokenizers())
def tokenizer(request):
    with use_tokenizer(request.param):
        yield request.param


def test_the_selected_tokenizer_is_used_until_the_block_ends(tokenizer):
    with use_tokenizer("janome"):
        assert tokenizer_name() == "janome"
    assert tokenizer_name() == tokenizer
    with pytest.raises(ValueError, match="'mecab' is not installed"), use_tokenizer("mecab"):
        pass


def test_japanese_is_tokenized_by_the_dictionary():
    assert split_words(SENTENCES[1]) == ["すもも", "も", "もも", "も", "もも", "の", "うち"]
    assert lemmatize_words("寒かったヌルヴァポ") == ["寒い", "た", "ヌルヴァポ"]


@pytest.mark.parametrize("run", [SENTENCES[2] * 80, "ア" * 2000, "一" * 2000, "がっっヴ龘𠮷々〆〇"], ids=range(4))
def test_long_and_odd_runs_lose_no_character(run):
    assert "".join(split_words(run)) == run


def test_a_batch_gets_the_same_words_as_its_texts_alone():
    assert tokenize_texts(SENTENCES * 2) == list(map(split_words, SENTENCES * 2))


def test_threads_get_the_same_words():
    expected = list(map(split_words, SENTENCES)) * 10
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(split_words, SENTENCES * 10)) == expected
    finally:
        sys.setswitchinterval(interval)


def iter_reachable_strings():
    """Yield every string that can be reached from an object that the garbage collector knows."""
    gc.collect()
    pending, seen = gc.get_objects(), set()
    while pending:
        item = pending.pop()
        if type(item) is str:
            yield item
        elif id(item) not in seen:
            seen.add(id(item))
            pending += gc.get_referents(item)
            # The collector skips a dictionary's keys when they are all strings.
            pending += item if type(item) is dict else ()


def test_no_cache_keeps_the_words_of_a_forgotten_message():
    # Nonsense words, spelled backwards so that this file's own constants are not what is found.
    backwards = ["ャギポァヴルヌ", "ssapterceSym", "뷁퉿꿹"]
    model, post = AuthorModel(), Post("aoi", "と".join(word[::-1] for word in backwards))
    model.learn_one(post)
    tokenize_texts([post.text]), lemmatize_words(post.text), model.predict_one(post.text)
    model.forget_one(post)
    del post
    retained_strings = [
        text for text in iter_reachable_strings() if len(text) < 40 and any(word in text[::-1] for word in backwards)
    ]
    assert retained_strings == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("それなwww", ["それ", "な", "www"]),
        ("OKｗｗｗ", ["OK", "ｗｗｗ"]),
        ("Don't, it’s 'fine'", ["Don't", ",", "it’s", "'", "fine", "'"]),
        ("nai\u0308ve नमस्ते", ["na\u00efve", "नमस्ते"]),
        ("좋네요ㅋㅋㅋ 좋아요😀", ["좋네요", "ㅋㅋㅋ", "좋아요", "😀"]),
        ("👨‍👩‍👧👍👍🏽❤️🇯🇵🇰🇷1️⃣", ["👨‍👩‍👧", "👍", "👍🏽", "❤️", "🇯🇵", "🇰🇷", "1️⃣"]),
        ("え！！？。。。", ["え", "！！", "？", "。。。"]),
        ("<a:neko_wave:12>:inu:", [":neko_wave:", ":inu:"]),
        ("12:30:45", ["12", ":", "30", ":", "45"]),
        ("<@1><@2> https://example.com/a見て", [MENTION, MENTION, LINK, "見", "て"]),
        ("(ﾟ∀ﾟ)", ["(", "ﾟ", "∀", "ﾟ", ")"]),
        ("猫\x00\ud800", ["猫", "\ufffd\ufffd"]),
        (" \n\u3000", []),
    ],
)
def test_chat_is_tokenized_into_words_as_written(text, words):
    assert split_words(text) == words


def test_decomposed_kana_is_tokenized_like_composed_kana():
    composed = "ごはんがたべたいです"
    decomposed = unicodedata.normalize("NFD", composed)
    assert split_words(decomposed) == split_words(composed)
    assert lemmatize_words(decomposed) == lemmatize_words(composed)


def test_half_width_kana_is_tokenized_like_full_width_kana_and_kept_as_written():
    assert split_words("ﾁｰｽﾞｹｰｷとﾊﾟﾝ") == ["ﾁｰｽﾞ", "ｹｰｷ", "と", "ﾊﾟﾝ"]
    assert lemmatize_words("ﾁｰｽﾞｹｰｷとﾊﾟﾝ") == ["チーズ", "ケーキ", "と", "パン"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text(st.characters() | st.sampled_from(list("かｶﾞ\u3099\u200d\ufe0f👍🏽 \n\x1c\x85:a'ㅋ漢"))))
@example("\ufa6c\u2f00ゟヿ\ufe00")
def test_words_contain_every_character_but_whitespace(text):
    assert "".join(split_words(text)) == "".join(mask_markup(text).split())


def test_a_dictionary_is_loaded_only_for_japanese_and_janome_serves_without_the_extra():
    program = """
import sys
sys.modules["fugashi"] = None
from whosaid_classifier.tokenizers import tokenizer_name
from whosaid_classifier.words import split_words
split_words("hello 안녕 😀")
assert tokenizer_name() == "janome" and "janome" not in sys.modules
assert split_words("猫が") == ["猫", "が"]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_parts_of_speech_are_tagged_and_an_unknown_word_has_none():
    assert get_tokenizer().tag("うどんですポメチワ") == ["名詞,一般", "助動詞,*", "*"]
