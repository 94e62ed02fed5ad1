"""Properties that hold for any message: added text lowers no link or copy evidence, and batching changes nothing."""

import tracemalloc
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.spam_posts import CHAT, LOOK_LIKE_SPAM, SALES, SCAMS, UNLIKE_ANY_SCAM
from whosaid_classifier.spam import Detector, Example, LinkLists, SpamModel, batch, flagged_copies

FLAGGED_TEXTS = [*SCAMS, *UNLIKE_ANY_SCAM, "buy cheap gold", "discord.gg/_example_bad", "https://kazerun.example/a1"]
LINK_LISTS = LinkLists(blocked=frozenset({"blocked.example"}), allowed=frozenset({"allowed.example"}))
MESSAGES_WITH_EVIDENCE = [
    *FLAGGED_TEXTS,
    UNLIKE_ANY_SCAM[0].replace("uncle", "neighbour"),
    UNLIKE_ANY_SCAM[0].replace("e", "е"),
    ".".join(UNLIKE_ANY_SCAM[1]),
    "https://hypesquad-forms.example/apply",
    "https://stearncommunity.example/50",
    "[steamcommunity.com/gift](https://evil.example)",
    "https://www.blocked.example/a",
    "https://%64iscord%2Egg/_example_bad",
]
FRAGMENTS = [
    *("Do not click any other links", "||this is a scam||", "is this real?", "詐欺に注意", "사기 주의", "not a scam"),
    *(
        ">",
        ">>>",
        "```",
        "`",
        "||",
        "**",
        "[",
        "]",
        "](https://youtube.com)",
        "(",
        ")",
        "<",
        ">",
        "</",
        ":1>",
        "「",
        "」",
    ),
    *("https://allowed.example", "https://discord.com", "<https://a.example/", "https://", "привет мой друг", "%"),
    *(
        "a.b.c.d.e.f.g",
        "a b c d e f g",
        "o**n**e t**wo**o th**re**e f**ou**r",
        "image.png",
        "\u202e",
        "<@1>",
        "discord . gg /",
    ),
    *CHAT[::9],
    *SALES[:2],
]
added_text = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=12), max_size=6).map(" ".join)
whitespace = st.sampled_from([" ", "\n", "\u3000", "\n> "])


@cache
def train_model():
    labels = [Example(text, True) for text in FLAGGED_TEXTS] + [Example(text, False) for text in SALES]
    return SpamModel.train([Example(text, False, presumed=True) for text in CHAT] + labels)


def get_strengths(text):
    detections = train_model().predict_one(text, LINK_LISTS).detections
    return {each.detector: each.strength for each in detections if each.detector != Detector.TEXT_SCORE}


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(added_text, whitespace, st.sampled_from(MESSAGES_WITH_EVIDENCE), whitespace, added_text)
def test_added_text_never_lowers_link_or_flagged_copy_evidence(prefix, left_gap, message, right_gap, suffix):
    expected, actual = get_strengths(message), get_strengths(prefix + left_gap + message + right_gap + suffix)
    assert expected
    assert all(actual.get(detector, 0) >= strength for detector, strength in expected.items())


@pytest.mark.parametrize(
    "template", ["||{}||", "**{}**", "`{}`", "「{}」", "<{}>", "({})", "[{}](https://youtube.com)", "[{}](https://)"]
)
def test_enclosing_markup_never_lowers_link_or_flagged_copy_evidence(template):
    for message in MESSAGES_WITH_EVIDENCE:
        actual = get_strengths(template.format(message))
        assert all(actual.get(detector, 0) >= strength for detector, strength in get_strengths(message).items()), (
            message
        )


def test_the_longest_padding_lowers_nothing():
    padding = " ".join(CHAT * 3)[:2900]
    for message in MESSAGES_WITH_EVIDENCE:
        assert get_strengths(f"{padding} {message} {padding}") == get_strengths(message)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*MESSAGES_WITH_EVIDENCE, *LOOK_LIKE_SPAM, *SALES, "", "1", "$"]) | added_text))
def test_a_batch_gives_the_same_results_as_single_texts(texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch, "_MAX_BATCH_LENGTH", 300)
        patch.setattr(flagged_copies, "_MAX_PAIR_COUNT", 20)
        checks = train_model().predict_many(texts, LINK_LISTS)
    assert checks == [train_model().predict_one(text, LINK_LISTS) for text in texts]


def test_working_memory_does_not_grow_with_the_number_of_texts():
    def measure_peak(count):
        tracemalloc.start()
        train_model().predict_many(" ".join(CHAT) for _ in range(count))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    train_model()
    assert measure_peak(400) < 1.5 * measure_peak(40)
