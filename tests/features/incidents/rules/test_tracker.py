"""Which messages open or join an incident, with a real database and the real spam filter."""

import random

import pytest

from tests.support.chat_driver import CHANNELS, generate_sentence
from tests.support.incidents import HARMLESS_TEXT, SCAM_TEXT
from whosaid_bot.clock import DAY, HOUR, MINUTE, SECOND
from whosaid_bot.core import labels, messages
from whosaid_bot.features.incidents.rules import author_trust as trust_rules
from whosaid_bot.features.incidents.rules import grouping, records
from whosaid_bot.features.incidents.rules.tracker import IncidentTracker
from whosaid_bot.features.spam.rules.media import MediaKeys, make_sticker_key
from whosaid_bot.message import Message

GIF = "https://tenor.com/view/dancing-cat-gif-1234567"
JAPANESE = "今週の野菜の競りは古い灯台に場所が変わりました、椅子は各自で持ってきてね"
KOREAN = "이번 주 채소 경매는 오래된 등대로 장소가 바뀌었으니 의자는 각자 챙겨 오세요"
MENTIONS = " ".join(f"<@{number}>" for number in range(20))
NAMES = {
    "en": ["Tom", "Mia", "Ken", "Sara", "Alexander", "Yuki"],
    "ja": ["田中", "佐藤", "鈴木", "高橋", "伊藤", "渡辺"],
    "ko": ["김민수", "이서연", "박지훈", "최유진", "정하늘", "강도윤"],
}
HOBBIES = ["chess", "tennis", "anime", "cooking", "piano", "hiking"]
FORMS = {
    "en": "**Name:** {}\n**Year:** first\n**Favourite thing:** {}\n**Why I joined:** class",
    "ja": "【名前】{}\n【学年】1年\n【好きなゲーム】{}\n【ひとこと】よろしくお願いします",
    "ko": "이름: {}\n학년: 1학년\n좋아하는 게임: {}\n한마디: 잘 부탁드려요",
}
INTRODUCTIONS = [
    ("en", "Hi everyone, I'm {}, nice to meet you all!"),
    ("en", "Hello, my name is {} and I am in Ms Lee's biology class"),
    ("ja", "はじめまして、{}です。よろしくお願いします！"),
    ("ja", "経済学部1年の{}です。これからよろしくお願いします"),
    ("ko", "안녕하세요 {}입니다. 잘 부탁드립니다!"),
]


def assign_distinct_authors(author_prefix, texts):
    return [(f"{author_prefix}{number}", text) for number, text in enumerate(texts)]


RAIDS = {
    "one text 20 times": ([("old", HARMLESS_TEXT)] * 20, 1),
    "one text 20 times, slowly": ([("old", JAPANESE)] * 20, 25),
    "one word 20 times": ([("old", "www")] * 20, 2),
    "six channels, 16 s apart": ([("old", HARMLESS_TEXT, channel) for channel in range(6)], 16),
    "six channels, over minutes": ([("old", KOREAN, channel) for channel in range(6)], 90),
    "a newcomer in three channels": ([("new", HARMLESS_TEXT, channel) for channel in range(3)], 120),
    "five new accounts": (assign_distinct_authors("new", [HARMLESS_TEXT] * 5), 60),
    "random tails": (assign_distinct_authors("new", [f"{JAPANESE} {number * 7919:x}" for number in range(5)]), 1),
    "a changed word": (
        assign_distinct_authors("new", [KOREAN.replace("등대", word) for word in ("등대", "창고", "학교", "교회")]),
        1,
    ),
    "one invite among other words": (
        assign_distinct_authors("new", [f"{generate_sentence(n)} discord.gg/turnips" for n in range(3)]),
        1,
    ),
    "one GIF by newcomers": (assign_distinct_authors("new", [GIF] * 8), 1),
    "one rude word by newcomers": (assign_distinct_authors("new", ["losers"] * 8), 1),
    "a command as a disguise": (assign_distinct_authors("new", ["!go to https://turnips.example/auction"] * 3), 1),
    "a code block as a disguise": ([("new", "```turnips for all of you```")] * 6, 1),
    "accounts in turn, each in six channels": ([(f"new{n // 6}", GIF, n % 6) for n in range(30)], 1),
    "regulars' stolen accounts": ([(f"old{n // 6}", HARMLESS_TEXT, n % 6) for n in range(30)], 1),
    "newcomers and regulars with one scam": (
        [("old0", SCAM_TEXT), ("new0", SCAM_TEXT), ("old1", SCAM_TEXT), ("new1", SCAM_TEXT)],
        1,
    ),
    "newcomers, then a regular": (
        [*assign_distinct_authors("new", [HARMLESS_TEXT] * 3), *(("old", HARMLESS_TEXT, n) for n in range(4))],
        1,
    ),
    "a regular, then newcomers": (
        [*(("old", HARMLESS_TEXT, n) for n in range(4)), *assign_distinct_authors("new", [HARMLESS_TEXT] * 4)],
        1,
    ),
    "one account once, then two in bursts": (
        [("new0", HARMLESS_TEXT), *((f"new{n // 3}", HARMLESS_TEXT, n % 3) for n in range(3, 9))],
        1,
    ),
    "one introduction word for word": (assign_distinct_authors("new", [f"Hi, I'm Tom. {HARMLESS_TEXT}"] * 3), 1),
    "introductions with one link": (
        assign_distinct_authors("new", [f"Hi, I'm {n}, see https://turnips.example/a" for n in "ABC"]),
        1,
    ),
    "a quote as a disguise": (
        assign_distinct_authors("new", [f"> {HARMLESS_TEXT}\nx{number * 7919:x}" for number in range(4)]),
        1,
    ),
    "a command prefix as a disguise": ([("new", f"!say {HARMLESS_TEXT}")] * 5, 1),
    "a warning as a disguise": ([("old", f"> {HARMLESS_TEXT}\nthis is a scam", n) for n in range(3)], 5),
    "mentions spread over 12 messages": (
        [("new", f"{generate_sentence(n)} " + " ".join(f"<@{5 * n + k}>" for k in range(5))) for n in range(12)],
        3,
    ),
    "a regular's mentions spread over 12 messages": (
        [("old", f"{generate_sentence(n)} " + " ".join(f"<@{5 * n + k}>" for k in range(5))) for n in range(12)],
        3,
    ),
    "a chant that never ends": ([(f"old{number % 3}", HARMLESS_TEXT) for number in range(63)], 1),
    "a newcomer's mass mention": ([("new", MENTIONS)], 1),
    "20 mentions and an invite": ([("old", f"{MENTIONS} discord.gg/turnips")], 1),
    "a newcomer's flood": ([("new", generate_sentence(number)) for number in range(25)], 1),
    "a regular's flood": ([("old", generate_sentence(number)) for number in range(25)], 0.2),
    "a regular's flood of scraps": ([("old", generate_sentence(number)[4:9]) for number in range(25)], 0.8),
    "one scam link in other words": (
        assign_distinct_authors("new", [SCAM_TEXT, f"steam gift 50$ for you {SCAM_TEXT.split()[-1]}"]),
        1,
    ),
}

ORDINARY = {
    "regulars' greeting": (
        assign_distinct_authors("old", ["あけましておめでとうございます！今年もいっぱい遊びましょう"] * 30),
        1,
    ),
    "regulars' GIF": (assign_distinct_authors("old", [GIF] * 30), 1),
    "newcomers join in with regulars": (
        [*assign_distinct_authors("old", [HARMLESS_TEXT] * 10), *assign_distinct_authors("new", [HARMLESS_TEXT] * 5)],
        1,
    ),
    "newcomers say hello": (
        assign_distinct_authors("new", ["hello everyone!", "よろしくお願いします", "안녕하세요"] * 10),
        1,
    ),
    "newcomers' different emoji": (
        assign_distinct_authors("new", [f"<:wave:{n * 98765432109876543}>" for n in range(1, 9)]),
        1,
    ),
    "a class answers": (
        assign_distinct_authors(
            "new", ["done", "はい", "出席です", "네", "ㅋㅋㅋ", "👋", "今日からよろしくお願いします！"] * 6
        ),
        0.5,
    ),
    "regulars chant": ([(f"old{number % 4}", "LET'S GO TIGERS LET'S GO") for number in range(32)], 1),
    "newcomers verify": (assign_distinct_authors("new", ["!verify"] * 10), 1),
    "counting": ([(f"new{number % 2}", str(number)) for number in range(200)], 0.3),
    "bot commands": ([("new", "$wa")] * 30 + [("old", "!skip")] * 6, 0.5),
    "a newcomer replies to two members": ([("new", f"<@{n % 2}> {generate_sentence(n)}") for n in range(30)], 5),
    "everyone talks about one site": (
        [(f"{'new' if n % 2 else 'old'}{n % 6}", f"{generate_sentence(n)} https://turnips.example") for n in range(36)],
        5,
    ),
    "three www": ([("new", "www")] * 3, 1),
    "good morning in three channels": ([("old", "おはよう", channel) for channel in range(3)], 5),
    "a regular's long story": ([("old", generate_sentence(number)) for number in range(60)], 1),
    "a regular calls the team": ([("old", f"{MENTIONS} match at nine")], 1),
}


@pytest.mark.parametrize(("entries", "seconds_apart"), RAIDS.values(), ids=RAIDS)
async def test_a_raid_is_one_incident_with_every_message(chat, entries, seconds_apart):
    await chat.send_messages(entries, seconds_apart)
    [authors] = await chat.list_incident_authors()
    assert sorted(authors) == sorted(entry[0] for entry in entries)


@pytest.mark.parametrize(("entries", "seconds_apart"), ORDINARY.values(), ids=ORDINARY)
async def test_ordinary_chat_opens_no_incident(chat, entries, seconds_apart):
    await chat.send_messages(entries, seconds_apart)
    assert await chat.list_incident_authors() == []


async def test_asking_about_a_raids_invite_does_not_join_the_raid(chat):
    await chat.send_messages(assign_distinct_authors("new", [f"{HARMLESS_TEXT} discord.gg/turnips"] * 3))
    await chat.send_messages([("new-asker", "discord.gg/turnips is this legit?")])
    assert await chat.list_incident_authors() == [["new0", "new1", "new2"], ["new-asker"]]


async def test_the_same_sticker_or_file_is_the_same_message_but_one_caption_is_not(chat):
    for number in range(8):
        await chat.send_messages([("new", "my drawing for the day")], media=MediaKeys(files=(f"file:{number}.png",)))
        await chat.send_messages([("old", generate_sentence(number))], media=MediaKeys(files=(make_sticker_key(1),)))
    assert await chat.list_incident_authors() == []
    await chat.send_messages(assign_distinct_authors("new", [""] * 5), media=MediaKeys(files=(make_sticker_key(2),)))
    await chat.send_messages([("old", "", channel) for channel in range(3)], media=MediaKeys(files=("file:5000.zip",)))
    assert [len(authors) for authors in await chat.list_incident_authors()] == [5, 3]


async def test_repeating_a_popular_gif_adds_no_other_author(chat):
    await chat.send_messages([("new0", GIF), *[("new1", GIF)] * 8, ("new2", GIF), ("old", GIF)])
    assert await chat.list_incident_authors() == [["new1"] * 8]


async def test_copy_of_a_flood_message_does_not_join_the_incident(chat):
    await chat.send_messages(
        [*(("new0", generate_sentence(number)) for number in range(15)), ("new1", generate_sentence(14))]
    )
    assert await chat.list_incident_authors() == [["new0"] * 15]


async def test_forwarding_a_raiders_message_does_not_join_the_raid(chat):
    await chat.send_messages(assign_distinct_authors("new", [HARMLESS_TEXT] * 3))
    await chat.send_messages([("new-helper", HARMLESS_TEXT)], is_forward=True)
    assert await chat.list_incident_authors() == [["new0", "new1", "new2"]]


async def test_newcomer_who_echoes_a_regulars_burst_is_excluded(chat):
    await chat.send_messages(
        [("new0", HARMLESS_TEXT), *(("old0", HARMLESS_TEXT, channel) for channel in range(3)), ("new1", HARMLESS_TEXT)]
    )
    assert await chat.list_incident_authors() == [["old0"] * 3]


async def test_members_who_quote_a_raid_to_ask_about_it_are_excluded(chat):
    await chat.send_messages(assign_distinct_authors("new", [HARMLESS_TEXT] * 3))
    await chat.send_messages(
        assign_distinct_authors(
            "new-asker", [f"> {HARMLESS_TEXT}\n{remark}" for remark in ("what is this?", "lol", "who are they")]
        )
    )
    await chat.send_messages(
        assign_distinct_authors(
            "new-inline", [f'"{HARMLESS_TEXT}" what does that mean?', f"「{HARMLESS_TEXT}」って何？"]
        )
    )
    raiders, quoters = await chat.list_incident_authors()
    assert raiders == ["new0", "new1", "new2"] and len(quoters) == 5


async def test_author_of_an_imitated_message_is_excluded(chat):
    await chat.send_messages([("new-victim", HARMLESS_TEXT), *[("new-troll", HARMLESS_TEXT)] * 7])
    await chat.send_messages(
        [("new-talker", generate_sentence(1)), ("new-talker", KOREAN), *assign_distinct_authors("new", [KOREAN] * 4)]
    )
    assert await chat.list_incident_authors() == [["new-troll"] * 7, ["new0", "new1", "new2", "new3"]]


async def test_replies_to_a_join_notice_are_not_a_crowd(chat):
    await chat.send_messages(
        assign_distinct_authors("new", [""] * 8), media=MediaKeys(files=(make_sticker_key(2),)), is_join_reply=True
    )
    assert await chat.list_incident_authors() == []


async def test_spam_in_an_introduction_template_adds_no_other_author(chat):
    forms = [FORMS["ja"].format(*pair) for pair in zip(NAMES["ja"], HOBBIES, strict=True)]
    await chat.send_messages(
        [
            *assign_distinct_authors("new-early", forms[:3]),
            ("new", f"{forms[3]} {SCAM_TEXT}"),
            *assign_distinct_authors("new-late", forms[4:]),
        ]
    )
    assert await chat.list_incident_authors() == [["new"]]


@pytest.mark.parametrize(("language", "template"), [*FORMS.items(), *INTRODUCTIONS])
async def test_introductions_from_one_template_are_not_a_crowd(chat, language, template):
    await chat.send_messages(
        assign_distinct_authors("new", [template.format(name, "chess") for name in NAMES[language]])
    )
    assert await chat.list_incident_authors() == []


@pytest.mark.parametrize(
    ("flagged", "text", "overrides"),
    [
        (GIF, GIF, {}),
        (SCAM_TEXT, f"> {SCAM_TEXT}", {}),
        (SCAM_TEXT, SCAM_TEXT, {"is_forward": True}),
    ],
)
async def test_a_regulars_gif_quote_or_forward_is_not_deleted(chat, flagged, text, overrides):
    await labels.import_labels(chat.guild_context, [(flagged, True)])
    assignments = await chat.send_messages([("old", text), ("new", text)], **overrides)
    assert [assignment.should_delete for assignment in assignments] == [False, True]


async def test_regular_who_echoes_another_regulars_burst_is_excluded(chat):
    await chat.send_messages([*(("old0", HARMLESS_TEXT, channel) for channel in range(3)), ("old1", HARMLESS_TEXT)])
    assert await chat.list_incident_authors() == [["old0"] * 3]


async def test_editing_old_messages_to_one_text_is_no_burst(chat):
    await chat.send_messages([("old", HARMLESS_TEXT, channel) for channel in range(6)], is_edit=True)
    assert await chat.list_incident_authors() == []


async def test_incident_accepts_no_messages_after_the_idle_timeout(chat):
    await chat.send_messages([("new0", SCAM_TEXT)])
    await chat.send_messages([("new1", SCAM_TEXT)], seconds_apart=grouping.IDLE_TIMEOUT / SECOND + 1)
    assert await chat.list_incident_authors() == [["new0"], ["new1"]]


async def test_surge_of_unrelated_spam_opens_a_bounded_number_of_incidents(chat):
    await chat.send_messages(
        [
            *assign_distinct_authors("new", [f"{MENTIONS} {generate_sentence(number)}" for number in range(80)]),
            ("old", SCAM_TEXT),
        ],
        0.2,
    )
    *newcomers, regulars = await chat.list_incident_authors()
    assert [len(authors) for authors in newcomers] == [1] * grouping.MAX_INCIDENTS_PER_MINUTE + [75]
    assert regulars == ["old"]


async def test_a_false_alarm_is_not_raised_again_by_the_next_message(chat):
    flood = [("new", generate_sentence(number)) for number in range(30)]
    [assignment, *_] = await chat.send_messages(flood[:15])
    await chat.guild_context.get_state(IncidentTracker).dismiss_incident(assignment.incident.id)
    assert await chat.send_messages(flood[15:]) == []


@pytest.mark.parametrize("seed", range(5))
async def test_shuffled_raid_incident_has_exactly_the_raiders_messages(chat, seed):
    rng = random.Random(seed)
    raiders = [(f"new-raider{n % 9}", f"{HARMLESS_TEXT} {n:x}{n:o}", rng.randrange(6)) for n in range(40)]
    others = [(f"{rng.choice(['new', 'old'])}{n}", generate_sentence(n), rng.randrange(6)) for n in range(40)]
    entries = [
        *raiders,
        *others,
        *assign_distinct_authors("old", [HARMLESS_TEXT] * 2),
        ("new-witness", f"> {HARMLESS_TEXT}\nwhat is this?"),
    ]
    rng.shuffle(entries)
    while entries:
        size = rng.randint(1, 30)
        await chat.send_messages(entries[:size], rng.uniform(0, 3))
        entries = entries[size:]
    [authors] = await chat.list_incident_authors()
    assert sorted(authors) == sorted(author for author, *_ in raiders)


@pytest.mark.parametrize(
    ("message_count", "message_age", "membership_age", "is_newcomer"),
    [
        (0, 0, HOUR, True),
        (0, 0, 400 * DAY, False),  # Joined before the bot came.
        (0, 0, 30 * DAY, True),  # The bot has seen them stay silent.
        (1, 20 * DAY, 30 * DAY, False),
        (10, 20 * MINUTE, HOUR, False),
        (10, MINUTE, HOUR, True),
        (3, HOUR, 2 * HOUR, True),
        (3, 25 * HOUR, 26 * HOUR, False),
    ],
)
async def test_history_and_join_date_make_a_regular(chat, message_count, message_age, membership_age, is_newcomer):
    chat.now += 100 * DAY
    history = [
        Message(f"h{n}", "ann", generate_sentence(n), CHANNELS[0], sent_at=chat.now - message_age)
        for n in range(message_count)
    ]
    await messages.ingest_messages(chat.guild_context, history)
    [author_trust] = await trust_rules.load_author_trust(
        chat.guild_context, [chat.build_incoming("ann", "hi", joined_at=chat.now - membership_age)]
    )
    assert author_trust.is_newcomer == is_newcomer


async def test_a_flag_reopens_a_dismissed_incident_and_keeps_its_causes(chat):
    tracker, incoming = chat.guild_context.get_state(IncidentTracker), chat.build_incoming("old", SCAM_TEXT)
    [assignment] = await tracker.process_batch([incoming])
    await tracker.dismiss_incident(assignment.incident.id)
    record = await records.load_record(chat.guild_context, await tracker.add_flagged_message(incoming, now=chat.now))
    assert (record.incident.id, record.incident.status) == (assignment.incident.id, "open")
    assert [(message.text, message.causes) for message in record.messages] == [(SCAM_TEXT, ("spam", "flag"))]
