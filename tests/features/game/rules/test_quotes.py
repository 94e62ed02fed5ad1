import random
from dataclasses import replace

import pytest

from tests.support.game import CHANNEL, QUOTE, FakeGuild, learn_chat, member_id
from whosaid_bot.core import messages
from whosaid_bot.features.game.rules import quotes
from whosaid_bot.features.game.rules.quotes import OriginalMessage
from whosaid_bot.message import Message, MessageSource

AUTHOR = member_id(1)


@pytest.mark.parametrize(
    "text",
    [
        QUOTE,
        "昨日の夜ラーメン食べすぎた",
        "어제 밤에 라면 먹었어요",
        "> are you coming\nonly if there is cake <:cake:12>",
    ],
)
def test_authors_own_sentence_is_quotable(text):
    assert quotes.is_quotable(Message("1", AUTHOR, text))


@pytest.mark.parametrize(
    "text",
    [
        *("good morning everyone!!", "おはようございます！今日もよろしくお願いします", "안녕하세요 여러분 반갑습니다"),
        *(
            "!play never gonna give you up",
            "```print('a long enough program')```",
            "> somebody else's long sentence\nlol",
        ),
        *(
            "ｗｗｗｗｗｗｗｗｗｗｗｗｗｗ",
            "ㅋㅋㅋㅋㅋㅋㅋㅋㅋㅋ",
            "hahahahahahahahaha",
            "<:party_parrot_dancing:12> 🎉🎉",
            "1234567 890123",
        ),
        *(f"{QUOTE} <@12>", f"{QUOTE} <#12>", f"{QUOTE} https://example.com", f"{QUOTE} @everyone", f"||{QUOTE}||"),
        QUOTE * 12,
    ],
)
def test_greetings_commands_noise_mentions_and_links_are_not_quotable(text):
    assert not quotes.is_quotable(Message("1", AUTHOR, text))


def test_display_text_has_only_the_authors_own_text():
    assert quotes.get_display_text(Message("1", AUTHOR, "> not mine\nmine <a:cake:12>")) == "mine :cake:"


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("森田です", "森田 太郎", True),
        ("ｂｏｂ here", "Bob_99", True),
        ("mayaさんです", "Maya🌸", True),
        ("하늘이가 그랬어", "하늘", True),
        ("a lovely day", "Al B.", False),
        ("the maximum speed", "Max", False),
    ],
)
def test_mentions_any_name_matches_a_name_or_a_word_of_it(text, name, expected):
    assert quotes.mentions_any_name(text, [name]) is expected


@pytest.fixture
async def guild_context(guild_registry):
    guild_context = await guild_registry.open("1")
    await learn_chat(guild_context, {AUTHOR: 1}, text=lambda _: QUOTE)
    return guild_context


async def find_unused(guild_context, channels=(CHANNEL,), seed=0):
    return await quotes.find_unused_quotes(guild_context, AUTHOR, channels, random.Random(seed))


async def verify_only_quote(guild_context, make_response):
    async def fetch(message):
        return make_response(message)

    [stored] = await find_unused(guild_context)
    return await quotes.verify_quote(guild_context, stored, [CHANNEL], fetch)


async def test_a_quote_is_found_wherever_the_search_begins(guild_context):
    greetings = [
        Message(f"c{n}", AUTHOR, "good morning all", CHANNEL, sent_at=guild_context.clock() - n) for n in range(150)
    ]
    await messages.ingest_messages(guild_context, greetings)
    for seed in range(5):
        assert [stored.message.text for stored in await find_unused(guild_context, seed=seed)] == [QUOTE]


async def test_other_channels_and_rows_with_no_link_are_not_searched(guild_context):
    assert await find_unused(guild_context, channels=["11"]) == []
    async with guild_context.database.begin_write() as tx:
        await tx.execute("UPDATE messages SET source = ?", MessageSource.CSV_EXPORT)
    assert await find_unused(guild_context) == []


async def test_messages_from_the_past_hour_sort_last(guild_context):
    await messages.ingest_messages(
        guild_context, [Message("new", AUTHOR, "wombats borrowed my bicycle", CHANNEL, "", guild_context.clock())]
    )
    assert {(await find_unused(guild_context, seed=seed))[-1].message.id for seed in range(8)} == {"new"}


async def test_missed_deletion_is_applied_but_a_lost_permission_erases_nothing(guild_context):
    assert await verify_only_quote(guild_context, lambda _: "unreadable") is None
    assert await verify_only_quote(guild_context, lambda _: "deleted") is None
    assert await find_unused(guild_context) == []


async def test_a_missed_edit_is_learned(guild_context):
    edited_text = "wombats borrowed my bicycle"
    assert (
        await verify_only_quote(
            guild_context, lambda old: OriginalMessage(replace(old, text=edited_text, edited_at=guild_context.clock()))
        )
        is None
    )
    assert (await verify_only_quote(guild_context, OriginalMessage)).stored.message.text == edited_text


async def test_quote_with_the_authors_account_name_is_rejected(guild_context):
    assert await verify_only_quote(guild_context, lambda message: OriginalMessage(message, ["quokka_99"])) is None


async def test_text_sent_by_two_members_is_rejected(guild_context):
    await messages.ingest_messages(
        guild_context, [Message("echo", member_id(2), QUOTE, CHANNEL, sent_at=guild_context.clock())]
    )
    [stored] = await find_unused(guild_context)
    assert await quotes.verify_quote(guild_context, stored, [CHANNEL], FakeGuild().fetch_original) is None
