import random

import pytest

from tests.support.disguises import DISGUISES, SEPARATIONS
from whosaid_classifier.spam import Fingerprint, fingerprint

ADVERTS = [
    "Join my server for weekly prizes and movie nights",
    "新しいサーバーを作りました、毎週プレゼント企画をやっています",
    "새 서버를 만들었어요 매주 선물 이벤트 합니다",
]


@pytest.mark.parametrize("disguise", DISGUISES | SEPARATIONS)
def test_a_disguise_leaves_the_key_as_it_is(disguise):
    for text in ADVERTS:
        assert fingerprint((DISGUISES | SEPARATIONS)[disguise](text, random.Random(0))).key == fingerprint(text).key


@pytest.mark.parametrize(
    ("text", "word", "other"), list(zip(ADVERTS, ["weekly", "毎週", "매주"], ["daily", "毎日", "매일"], strict=True))
)
def test_a_changed_word_and_a_random_tail_leave_it_near(text, word, other):
    plain, variant = fingerprint(text), fingerprint(f"<@12> {text.replace(word, other)} q8zk1")
    assert plain.is_near(variant) and variant.is_near(plain)
    assert set(plain.buckets) & set(variant.buckets)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1001", "1002"),
        ("🎉🎉", "😭😭"),
        ("check this out https://a.example/1", "check this out https://b.example/2"),
        ("discord.gg/_example_a", "discord.gg/_example_b"),
        (ADVERTS[0], "Join me for the movie tonight"),
    ],
)
def test_different_messages_are_not_near(one, other):
    assert not fingerprint(one).is_near(fingerprint(other))


@pytest.mark.parametrize(
    ("text", "is_small_talk", "is_greeting"),
    [
        ("Good morning everyone!", True, True),
        ("おはよう", True, True),
        ("nitro", True, False),
        (ADVERTS[1], False, False),
    ],
)
def test_it_knows_small_talk_also_after_being_stored(text, is_small_talk, is_greeting):
    stored = Fingerprint.from_bytes(fingerprint(text).to_bytes())
    assert (stored.is_small_talk, stored.is_greeting) == (is_small_talk, is_greeting)
    assert stored.buckets == fingerprint(text).buckets
