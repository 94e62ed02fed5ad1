"""The actions for stolen accounts, real announcements, warnings, the honeypot and invites."""

import random
from copy import replace

import pytest

from tests.support.chat_driver import CHANNELS, generate_sentence
from tests.support.images import encode_image, generate_photo
from tests.support.incidents import HARMLESS_TEXT, SCAM_TEXT
from whosaid_bot.core import labels
from whosaid_bot.features.incidents.rules import records
from whosaid_bot.features.incidents.rules.policy import Action
from whosaid_bot.features.incidents.rules.screening import drop_spam
from whosaid_bot.features.incidents.rules.tracker import IncidentTracker
from whosaid_bot.features.spam.rules.image_hash import hash_image
from whosaid_bot.features.spam.rules.images import IMAGE_TEXT_EVIDENCE
from whosaid_bot.features.spam.rules.media import MediaKeys
from whosaid_bot.message import Message
from whosaid_bot.storage.erasure_rules import Erasure, ErasureCause
from whosaid_classifier.spam import Detector, Evidence, Reason, Strength

NONE, ALERT, DELETE, TIME_OUT = Action
STEAM_SCAM = "@everyone 50$ gift for you https://steamcomrnunity-gift.example/gift/1"
FLAGGED_TEXT = "Seventeen purple herons are waiting for you behind the bakery https://herons.example/wait"
ANNOUNCEMENT = "@everyone Movie night is on Friday at nine, vote for the film before Thursday"
GIVEAWAY = "@everyone FREE Nitro giveaway! React now to claim your prize, winners get a DM, limited time"
ADDED_WORDS = [
    "Do not click any other links",
    "||this is a scam||",
    "is this real?",
    "これは詐欺です、注意",
    "사기니까 조심하세요",
    "Hi, my name is Tom, nice to meet you",
    "Name: Tom\nAge: 20",
    "> quoted line",
    "!play",
    "hello everyone, thanks",
    HARMLESS_TEXT,
    "",
]


def spread_over_channels(author, text, channel_count=5):
    return [(author, text, channel) for channel in range(channel_count)]


def add_words(rng, text):
    return rng.choice(" \n").join([rng.choice(ADDED_WORDS), text, *rng.sample(ADDED_WORDS, 2)])


async def flag_images(chat):
    hashes = tuple(hash_image(encode_image(generate_photo(seed))) for seed in range(4))
    target = labels.MessageToLabel(Message("flagged", "spammer", "", CHANNELS[0], image_hashes=hashes))
    await labels.label_messages(chat.guild_context, [target], spam=True, moderator="mod", via="button")
    return MediaKeys(hashes)


@pytest.mark.parametrize("seconds_apart", [0.1, 3, 25])
async def test_stolen_account_is_timed_out_by_its_third_channel_with_its_earlier_copies(chat, seconds_apart):
    entries = spread_over_channels("old", STEAM_SCAM)
    first_two = await chat.send_messages(entries[:2], seconds_apart)
    third = await chat.send_messages(entries[2:3], seconds_apart)
    assert [assignment.action for assignment in first_two] == [ALERT, ALERT]
    assert [(assignment.row.channel, assignment.action) for assignment in third] == [
        (channel, TIME_OUT) for channel in CHANNELS[:3]
    ]
    assert await chat.get_actions(entries[3:], 100) == [TIME_OUT] * 2
    assert await chat.list_incident_authors() == [["old"] * 5]


async def test_deleted_copies_of_flagged_images_count_towards_the_burst_and_are_deleted_once(chat):
    media, tracker, actions = await flag_images(chat), chat.guild_context.get_state(IncidentTracker), []
    for entry in spread_over_channels("old", "bro"):
        [assignment] = await chat.send_messages([entry], 5, media=media)
        tracker.erase(Erasure(ErasureCause.DELETION, frozenset([assignment.row.id]), chat.now, 0))
        actions.append(assignment.action)
    assert actions == [DELETE, DELETE, TIME_OUT, TIME_OUT, TIME_OUT]


async def test_varying_the_link_and_the_text_does_not_hide_a_burst(chat):
    entries = [
        ("old", f"{generate_sentence(n)} https://steamcomrnunity-{word}.example/{n}", n)
        for n, word in enumerate(["gift", "trade", "login"])
    ]
    assert await chat.get_actions(entries, 10) == [TIME_OUT] * 3


@pytest.mark.parametrize(("suffix", "expected"), [("", TIME_OUT), (" is a scam, don't click", ALERT)])
async def test_strong_evidence_minutes_apart_is_a_burst_unless_it_warns(chat, suffix, expected):
    assert await chat.get_actions(spread_over_channels("old", STEAM_SCAM + suffix, 3), 150) == [expected] * 3


async def test_two_suspicious_detectors_make_a_regulars_burst_strong(chat):
    entries = spread_over_channels("old", f"{GIVEAWAY} https://csgo-skins-market.example", 3)
    [single] = await chat.send_messages(entries[:1])
    assert [item.strength for item in single.row.evidence] == [Strength.SUSPICIOUS] * 2 and single.action == ALERT
    assert [item.action for item in await chat.send_messages(entries[1:], 5)][-3:] == [TIME_OUT] * 3


@pytest.mark.parametrize(("author", "expected"), [("new", TIME_OUT), ("old", NONE)])
async def test_a_newcomers_different_suspicious_messages_are_one_burst(chat, author, expected):
    entries = [(author, f"{generate_sentence(n)} discord.gg/turnips{n}", n) for n in range(3)]
    assert await chat.get_actions(entries, 10) == [expected] * 3


async def test_editing_a_scam_into_old_messages_is_a_burst(chat):
    assert await chat.get_actions(spread_over_channels("old", STEAM_SCAM), is_edit=True) == [TIME_OUT] * 5


@pytest.mark.parametrize(
    ("author", "text", "seconds_apart", "expected"),
    [
        ("old", f"{HARMLESS_TEXT} https://turnips.example/a", 0.2, TIME_OUT),
        ("new", HARMLESS_TEXT, 0.2, TIME_OUT),
        ("new", HARMLESS_TEXT, 5, ALERT),
        ("new", f"{HARMLESS_TEXT} discord.gg/turnips", 5, TIME_OUT),
    ],
)
async def test_a_burst_is_strong_at_machine_speed_or_with_a_newcomers_evidence(
    chat, author, text, seconds_apart, expected
):
    assert await chat.get_actions(spread_over_channels(author, text), seconds_apart) == [expected] * 5


@pytest.mark.parametrize(
    ("author", "kind", "image_count", "expected"),
    [
        ("old", "similar_image", 1, TIME_OUT),
        ("old", "image_text", 2, ALERT),
        ("new", "image_text", 2, ALERT),
        ("old", "image_text", 3, TIME_OUT),
    ],
)
async def test_late_image_evidence_is_no_second_message_and_recognized_text_needs_a_set_of_images(
    chat, author, kind, image_count, expected
):
    media = MediaKeys(tuple(hash_image(encode_image(generate_photo(seed))) for seed in range(image_count)))
    tracker, batch = chat.guild_context.get_state(IncidentTracker), []
    for channel in range(3):
        chat.now += 5000
        batch.append(chat.build_incoming(author, "", channel, media=media))
    await tracker.process_batch(batch)
    evidence = (Evidence(Detector.IMAGE, Strength.SUSPICIOUS, Reason(kind)),)
    assignments = await tracker.process_batch([batch[0]._replace(extra_evidence=evidence)])
    record = await records.load_record(chat.guild_context, assignments[0].incident.id)
    assert {assignment.action for assignment in assignments} == {expected}
    assert len(record.messages) == 3 and evidence[0] in record.messages[0].evidence


@pytest.mark.parametrize(
    ("text", "seconds_apart", "overrides", "detectors"),
    [
        pytest.param(ANNOUNCEMENT, 0.6, {}, set(), id="pasted quickly"),
        pytest.param(ANNOUNCEMENT, 0, {}, set(), id="queued while offline"),
        pytest.param(f"{ANNOUNCEMENT} https://youtu.be/dQw4w9WgXcQ", 0, {}, set(), id="queued, well-known link"),
        pytest.param(f"{ANNOUNCEMENT} https://turnips.example/vote", 0.6, {}, set(), id="ordinary link"),
        pytest.param(f"{ANNOUNCEMENT} discord.gg/turnips", 0.6, {}, set(), id="invite"),
        pytest.param(f"{ANNOUNCEMENT} https://turnips.example/vote", 0, {"is_forward": True}, set(), id="forwarded"),
        pytest.param(ANNOUNCEMENT, 0.6, {"media": MediaKeys(files=("file:5.png",))}, set(), id="poster"),
        pytest.param(f"{ANNOUNCEMENT} " + " ".join(f"<@&{n}>" for n in range(45)), 0.6, {}, set(), id="many roles"),
        pytest.param(f"{ANNOUNCEMENT} https://csgo-skins-drop.example", 0.6, {}, {Detector.LINK}, id="suspicious link"),
        pytest.param(GIVEAWAY, 0.6, {}, {Detector.TEXT_SCORE}, id="suspicious wording"),
    ],
)
async def test_a_regulars_announcement_only_alerts(chat, text, seconds_apart, overrides, detectors):
    entries = spread_over_channels("old", text, 6)
    assignments = await chat.send_messages(entries, seconds_apart, pings_everyone=True, **overrides)
    assert {assignment.action for assignment in assignments} == {ALERT}
    assert detectors <= {item.detector for item in assignments[-1].row.evidence}


@pytest.mark.parametrize("outcome", ["deleted", "dismissed", "edited"])
async def test_image_text_that_comes_too_late_is_not_requested_again(chat, outcome):
    tracker = chat.guild_context.get_state(IncidentTracker)
    media = MediaKeys((hash_image(encode_image(generate_photo(1))),))
    incoming = chat.build_incoming("new", "discord.gg/turnips", media=media)
    [assignment] = await tracker.process_batch([incoming])
    assert tracker.should_read_image_text(incoming)
    if outcome == "deleted":
        tracker.erase(Erasure(ErasureCause.DELETION, frozenset([incoming.message.id]), chat.now, 0))
    elif outcome == "dismissed":
        await tracker.dismiss_incident(assignment.incident.id)
    else:
        await tracker.process_batch([incoming._replace(message=replace(incoming.message, edited_at=chat.now + 1))])
    late = incoming._replace(extra_evidence=(IMAGE_TEXT_EVIDENCE,))
    assert await tracker.process_batch([late]) == [] and not tracker.should_read_image_text(late)


async def test_evidence_from_a_reported_image_is_stored_once(chat):
    tracker = chat.guild_context.get_state(IncidentTracker)
    incoming = chat.build_incoming("old", "", media=MediaKeys((hash_image(encode_image(generate_photo(1))),)))
    incident_id = await tracker.add_report(incoming, "ann", by_newcomer=False, now=chat.now)
    for _ in range(2):
        await tracker.append_evidence(incoming.message, IMAGE_TEXT_EVIDENCE)
    [message] = (await records.load_record(chat.guild_context, incident_id)).messages
    assert message.evidence == (IMAGE_TEXT_EVIDENCE,)


async def test_the_comment_on_a_forward_is_not_machine_speed(chat):
    assignments = []
    for channel in range(5):
        assignments += await chat.send_messages([("old", ANNOUNCEMENT, channel)], 0.05, is_forward=True)
        assignments += await chat.send_messages([("old", "sign up: https://turnips.example/vote", channel)], 0.05)
    assert {assignment.action for assignment in assignments} == {ALERT}


@pytest.mark.parametrize(
    "template",
    [
        "> {}\nthis is a scam",
        "don't click {}",
        "{} is this real?",
        "「{}」って詐欺だよ",
        "{} 사기니까 조심하세요",
        "`{}`",
    ],
)
async def test_a_regular_who_warns_of_a_flagged_scam_only_alerts_apart_from_the_raid(chat, template):
    await labels.import_labels(chat.guild_context, [(SCAM_TEXT, True)])
    entries = [("new", SCAM_TEXT), *spread_over_channels("old", template.format(SCAM_TEXT), 2)]
    assert await chat.get_actions(entries) == [TIME_OUT, ALERT, ALERT]
    assert await chat.list_incident_authors() == [["new"], ["old", "old"]]


@pytest.mark.parametrize("seed", range(2))
async def test_added_words_only_turn_the_deletion_of_a_regulars_single_message_into_an_alert(chat, seed):
    rng, media = random.Random(seed), await flag_images(chat)
    await labels.import_labels(chat.guild_context, [(FLAGGED_TEXT, True)])
    for text, overrides in [(STEAM_SCAM, {}), (FLAGGED_TEXT, {}), ("look at what I won today", {"media": media})] * 3:
        for author, channel_count, expected in [
            ("new", 1, {TIME_OUT}),
            ("old", 1, {ALERT, DELETE}),
            ("old", 3, {TIME_OUT}),
        ]:
            chat.now += 2 * 3600 * 1000
            entries = [(author, add_words(rng, text), channel) for channel in range(channel_count)]
            actions = await chat.get_actions(entries, 5, **overrides)
            assert actions[-1] in expected and all(action >= DELETE for action in actions[:-1]), entries


@pytest.mark.parametrize("seed", range(3))
async def test_words_added_to_every_copy_do_not_hide_a_crowd_or_a_burst(chat, seed):
    rng = random.Random(seed)
    for number in range(6):
        chat.now += 2 * 3600 * 1000
        text = add_words(rng, generate_sentence(number))
        assert min(await chat.get_actions([(f"new{n}", text) for n in range(3)])) >= ALERT, text
        assert min(await chat.get_actions(spread_over_channels("old", text, 3))) >= ALERT, text


async def test_the_honeypot_confirms_only_that_accounts_burst_and_learns_no_label(chat):
    await chat.guild_context.update_config(honeypot_channel=9, honeypot_armed_at=1)
    chat.channels[5] = "9"
    assert await chat.get_actions([("old", HARMLESS_TEXT)]) == [NONE]
    chat.now += 300_000
    entries = [("old", generate_sentence(1)), ("old2", HARMLESS_TEXT), *(("old", HARMLESS_TEXT, n) for n in (1, 5, 2))]
    assert await chat.get_actions(entries, 10) == [NONE, NONE, TIME_OUT, TIME_OUT, TIME_OUT]
    assert await chat.get_actions([("old", HARMLESS_TEXT, 3)], 300) == [ALERT]
    assert await labels.list_effective_labels(chat.guild_context) == []


async def test_the_honeypot_confirms_that_accounts_other_suspicious_messages(chat):
    await chat.guild_context.update_config(honeypot_channel=9, honeypot_armed_at=1)
    chat.channels[5] = "9"
    entries = [("old", GIVEAWAY, 0), ("old", generate_sentence(1), 1), ("old", HARMLESS_TEXT, 5)]
    assert await chat.get_actions(entries, 10) == [TIME_OUT, NONE, TIME_OUT]


async def test_not_spam_does_not_switch_off_raid_detection(chat):
    [assignment, *_] = await chat.send_messages([(f"new{n}", GIVEAWAY) for n in range(3)])
    await labels.import_labels(chat.guild_context, [(GIVEAWAY, False)])
    await chat.guild_context.spam_filter.sync()
    await chat.guild_context.get_state(IncidentTracker).dismiss_incident(assignment.incident.id)
    assert await chat.get_actions([("new-first", GIVEAWAY)]) == [NONE]
    assert await chat.get_actions([(f"new-raider{n}", GIVEAWAY) for n in range(20)]) == [ALERT] * 20


async def test_only_a_newcomers_invite_to_another_guild_alerts(chat):
    text = "we also chat at discord.gg/turnips"
    assert await chat.get_actions([("new0", text)], own_invite_codes={"turnips"}) == [NONE]
    assert await chat.get_actions([("old", text), ("new1", text)], 7200) == [NONE, ALERT]
    await chat.guild_context.update_config(invite_alerts=False)
    assert await chat.get_actions([("new2", text)], 7200) == [NONE]


async def test_staff_only_alert_and_only_on_strong_evidence(chat):
    entries = [
        *spread_over_channels("mod", f"{GIVEAWAY} https://turnips.example"),
        *spread_over_channels("mod", STEAM_SCAM),
    ]
    assert await chat.get_actions(entries, 0.1, is_staff=True) == [NONE] * 5 + [ALERT] * 5


async def test_history_is_learned_without_strong_or_confirmed_spam(chat):
    await labels.import_labels(chat.guild_context, [(FLAGGED_TEXT, True)])
    messages = [Message(text, "ann", text) for text in (HARMLESS_TEXT, GIVEAWAY, STEAM_SCAM, FLAGGED_TEXT)]
    assert await drop_spam(chat.guild_context, messages) == messages[:2]
