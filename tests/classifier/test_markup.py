import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whosaid_classifier.markup import CHANNEL, LINK, MENTION, TIME, mask_markup, sanitize_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<@1> <@!2> <@&3>", f"{MENTION} {MENTION} {MENTION}"),
        ("<#1>で<t:-5:R><t:5>", f"{CHANNEL}で{TIME}{TIME}"),
        ("<:neko:1><a:inu_2:3>", ":neko::inu_2:"),
        ("try </whosaid-me optout:12>", "try /whosaid-me optout"),
        ("  padded\n", "padded"),
    ],
)
def test_markup_becomes_placeholders(text, expected):
    assert mask_markup(text) == expected


@pytest.mark.parametrize(
    ("before", "link", "after"),
    [
        ("これ", "https://example.com/a?b=1&c=%E3%81%82#d", "すごい"),
        ("", "HTTP://example.com/@someone", "에서"),
        ("（", "https://example.com", "）"),
        ("[here](", "https://example.com/a", ")"),
        ("(", "https://example.com/Go_(game)", ")"),
        ("<", "https://example.com", ">"),
        ("||", "https://example.com", "||"),
        ("**", "https://example.com/", "**!?"),
        ("see ", "https://exаmple.com/café", ", then"),
    ],
)
def test_a_link_ends_where_the_sentence_goes_on(before, link, after):
    assert mask_markup(before + link + after) == before + LINK + after


@pytest.mark.parametrize(
    ("exported", "live"),
    [
        ("see #general, ok", "see <#1>, ok"),
        ("詳しくは#📢┃お知らせ を見て", "詳しくは<#1> を見て"),
        ("#2024-plans.", "<#1>."),
        ("#Lounge [voice] now", "<#1> now"),
        ("@Unknown @deleted-role #deleted-channel", "<@1> <@&2> <#3>"),
        ("@sora.k、おはよう", "<@1>、おはよう"),
        (":neko:", "<:neko:1>"),
    ],
)
def test_the_exporters_spellings_are_masked_like_live_text(exported, live):
    assert mask_markup(exported) == mask_markup(live)


@pytest.mark.parametrize(
    "text",
    ["@everyone @here", "a@example.com", "ライブ@東京 @3", "C# name#1234 #1 &#39;", "# heading", "https://", "(#^^#)"],
)
def test_what_only_resembles_markup_is_kept(text):
    assert mask_markup(text) == text


def test_a_placeholder_cannot_be_forged():
    assert mask_markup(f"{MENTION}{CHANNEL}{LINK}{TIME}\ue004") == "\ufffd" * 4 + "\ue004"


def test_only_nul_and_lone_surrogates_are_replaced():
    assert sanitize_text("a\x00\ud800\n😀\ue000") == "a\ufffd\ufffd\n😀\ue000"


@given(st.sampled_from("aか"), st.text("\u0301\u0316\u0323\u0344\u0f73\u3099\u093e\u20dd", min_size=30, max_size=80))
def test_a_long_run_of_combining_marks_is_normalized_to_nfc(letter, marks):
    for text in letter + marks, letter * 300 + marks:
        assert mask_markup(text) == unicodedata.normalize("NFC", text)
