import asyncio
import threading
from copy import replace

import pytest

from tests.support.databases import query_database
from tests.support.spam_posts import CHAT, SALES, SCAMS, UNLIKE_ANY_SCAM
from whosaid_bot.clock import DAY
from whosaid_bot.core import consent, labels, messages
from whosaid_bot.core.ingestion import HISTORY
from whosaid_bot.message import Message, MessageSource
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.storage import link_lists
from whosaid_classifier.spam import Detector, SpamModel, Strength

ADVERT = UNLIKE_ANY_SCAM[0]
SUSPICIOUS_URL = "https://hypesquad-forms.example"
PHRASE = "I think that boss is hard"
PROBE_TEXTS = [ADVERT, "racing pigeons in a loft", *SCAMS[:2], *SALES[5:], *CHAT[:3]]


def make_message(number, text, author="7", channel="1"):
    return Message(str(number), author, text, channel, source=MessageSource.JSON_LINES)


async def add_label(guild_context, message, *, spam=True):
    return await labels.label_message(guild_context, message, spam=spam, moderator="9", via="button")


async def get_verdict(guild_context, text):
    [check] = await guild_context.spam_filter.check_texts([text])
    return check.verdict


async def sync_and_check_probes(guild_context):
    await guild_context.spam_filter.sync()
    return await guild_context.spam_filter.check_texts(PROBE_TEXTS)


async def evict_model(guild_context):
    """Wait for the background retrain, then evict the model from memory."""
    await guild_context.tasks.wait(guild_context.spam_filter._task_name)
    assert guild_context.spam_filter.release()


@pytest.fixture
async def guild_context(guild_registry):
    """Return a guild with some chat and one flag."""
    context = await guild_registry.open("1")
    await messages.ingest_messages(
        context, [make_message(n, text, str(100 + n % 5)) for n, text in enumerate(CHAT)], HISTORY
    )
    await add_label(context, make_message(900, ADVERT))
    await context.spam_filter.sync()
    return context


class TrainingSpy:
    """Counts calls to `SpamModel.train`, and blocks them while `may_run` is cleared."""

    def __init__(self, monkeypatch):
        self.call_count, self.started, self.may_run = 0, threading.Event(), threading.Event()
        self.should_block_next = False
        self.may_run.set()
        self.original_train = train = SpamModel.train

        def blocking_train(examples):
            self.call_count += 1
            self.started.set()
            assert self.may_run.wait(30)
            if self.should_block_next:
                self.may_run.clear()
            return train(examples)

        monkeypatch.setattr(SpamModel, "train", blocking_train)


@pytest.fixture
def training_spy(guild_context, monkeypatch):
    spy = TrainingSpy(monkeypatch)
    yield spy
    spy.should_block_next = False
    spy.may_run.set()


async def test_an_evicted_model_is_reloaded_without_retraining(guild_context, training_spy):
    initial_checks = await sync_and_check_probes(guild_context)
    await messages.ingest_messages(guild_context, [make_message(800, "one more message")], HISTORY)
    await messages.erase_deleted_messages(guild_context, ["800"])
    await evict_model(guild_context)
    assert (
        await guild_context.spam_filter.check_texts(PROBE_TEXTS)
        == await sync_and_check_probes(guild_context)
        == initial_checks
    )
    assert training_spy.call_count == 0


async def test_a_check_does_not_wait_for_the_retrain_and_a_label_already_counts(guild_context, training_spy):
    training_spy.may_run.clear()
    await add_label(guild_context, make_message(901, UNLIKE_ANY_SCAM[1]))
    await asyncio.to_thread(training_spy.started.wait)
    assert await get_verdict(guild_context, UNLIKE_ANY_SCAM[1]) == "spam"


async def test_no_score_gives_grounds_for_deletion_while_a_correction_is_being_learned(guild_context, training_spy):
    async def get_strengths():
        [check] = await guild_context.spam_filter.check_texts(SCAMS[:1])
        return {evidence.detector: evidence.strength for evidence in check.detections}

    assert await get_strengths() == {Detector.LINK: Strength.STRONG, Detector.TEXT_SCORE: Strength.STRONG}
    training_spy.may_run.clear()
    await add_label(guild_context, make_message(901, SALES[0]), spam=False)
    assert await get_strengths() == {Detector.LINK: Strength.STRONG, Detector.TEXT_SCORE: Strength.SUSPICIOUS}


async def test_concurrent_readers_share_one_training_run_that_delays_no_other_guild(
    guild_context, guild_registry, training_spy
):
    training_spy.may_run.clear()
    requests = asyncio.gather(*(guild_context.spam_filter.check_for_reader(CHAT[0], "2".__eq__) for _ in range(10)))
    await asyncio.to_thread(training_spy.started.wait)
    assert await get_verdict(await guild_registry.open("2"), SCAMS[0]) == "spam"
    assert await get_verdict(guild_context, ADVERT) == "spam"
    training_spy.may_run.set()
    assert {check.verdict for check in await requests} == {"ham"}
    assert training_spy.call_count == 1


async def test_a_correction_on_an_opted_out_members_text_applies_to_alerts_and_to_its_channels_readers(guild_context):
    await consent.opt_out(guild_context, "55")
    await add_label(guild_context, make_message(901, SCAMS[1], author="55", channel="2"), spam=False)
    assert await get_verdict(guild_context, SCAMS[1]) == "ham"
    checks = [await guild_context.spam_filter.check_for_reader(SCAMS[1], set(ids).__contains__) for ids in ("12", "1")]
    assert [check.verdict for check in checks] == ["ham", "spam"]


async def test_the_link_lists_apply_to_every_check(guild_context):
    async with guild_context.database.begin_write() as tx:
        await link_lists.save_entry(tx, link_lists.ListedLink("shop.example", True, "9", 1))
        await link_lists.save_entry(tx, link_lists.ListedLink("dlscord.example", False, "9", 1))
    assert await get_verdict(guild_context, "https://dlscord.example/a") == "ham"
    assert (await guild_context.spam_filter.check_for_reader("https://shop.example/a", bool)).grounds == "flagged_link"


@pytest.mark.parametrize(
    ("authors", "age", "template", "expected"),
    [
        (["100"], 2 * DAY, "our page {}", "ham"),
        (["100", "101"], DAY // 2, "our page {}", "ham"),
        (["100", "100"], DAY // 2, "our page {}", "spam"),
        (["100", "101"], 0, "our page {}", "spam"),
        (["newcomer1", "newcomer2"], 2 * DAY, "our page {}", "spam"),
        (["100", "101"], 2 * DAY, "this is a scam {}", "spam"),
        (["100", "101"], 2 * DAY, "https://github.com/{}", "spam"),
    ],
)
async def test_a_site_that_regulars_link_to_is_not_suspicious(guild_context, authors, age, template, expected):
    text = template.format(f"{SUSPICIOUS_URL}/a")
    link_messages = [
        replace(make_message(700 + number, f"{text} {number}", author), sent_at=guild_context.clock() - age)
        for number, author in enumerate(authors)
    ]
    await messages.ingest_messages(guild_context, link_messages, HISTORY)
    assert await get_verdict(guild_context, SUSPICIOUS_URL) == expected
    assert (await guild_context.spam_filter.check_for_reader(SUSPICIOUS_URL, "2".__eq__)).verdict == "spam"
    await messages.erase_deleted_messages(guild_context, [message.id for message in link_messages])
    assert await get_verdict(guild_context, SUSPICIOUS_URL) == "spam"


async def test_removing_labels_gives_the_model_that_never_saw_them(guild_context):
    initial_checks = await sync_and_check_probes(guild_context)
    added_labels = [
        await add_label(guild_context, make_message(910 + n, text), spam=False) for n, text in enumerate(SALES[:5])
    ]
    added_labels.append(await add_label(guild_context, make_message(0, CHAT[0], "100")))
    assert await sync_and_check_probes(guild_context) != initial_checks
    await labels.remove_labels(guild_context, added_labels)
    assert await sync_and_check_probes(guild_context) == initial_checks


async def test_erasing_a_sampled_message_purges_it_from_the_loaded_and_saved_model(guild_context, training_spy):
    await add_label(guild_context, make_message(901, PHRASE))
    await guild_context.spam_filter.sync()
    assert await get_verdict(guild_context, PHRASE) == "unsure"
    training_spy.may_run.clear()
    await messages.erase_deleted_messages(guild_context, [str(CHAT.index(PHRASE))])
    assert query_database("1", "SELECT * FROM spam_model") == []
    training_spy.may_run.set()
    await guild_context.spam_filter.purge_erased_data()
    assert await get_verdict(guild_context, PHRASE) == "spam"


async def test_an_opt_out_takes_the_members_cleared_text_out_of_the_model(guild_context):
    await add_label(guild_context, make_message(901, SCAMS[1], author="55"), spam=False)
    await guild_context.spam_filter.sync()
    saved_model = query_database("1", "SELECT model FROM spam_model")
    await consent.opt_out(guild_context, "55")
    assert await get_verdict(guild_context, SCAMS[1]) == "spam"
    assert query_database("1", "SELECT model FROM spam_model") != saved_model


async def test_removing_a_label_deletes_the_saved_model_even_if_it_is_not_in_memory(guild_context, data_directory):
    async with GuildRegistry(data_directory) as other_registry:
        await labels.remove_labels(await other_registry.open("1"), await labels.list_effective_labels(guild_context))
    assert query_database("1", "SELECT * FROM spam_model") == []


async def test_a_model_whose_sample_was_erased_during_training_is_neither_saved_nor_used(guild_context, training_spy):
    async def get_text_scores():
        return [check.text_score for check in await guild_context.spam_filter.check_texts(PROBE_TEXTS)]

    initial_scores = await get_text_scores()
    training_spy.may_run.clear()
    await add_label(guild_context, make_message(901, PHRASE))
    await asyncio.to_thread(training_spy.started.wait)
    await messages.erase_deleted_messages(guild_context, [str(CHAT.index(PHRASE))])
    training_spy.should_block_next = True
    training_spy.started.clear()
    training_spy.may_run.set()
    await asyncio.to_thread(training_spy.started.wait)
    assert await get_text_scores() == initial_scores
    assert query_database("1", "SELECT * FROM spam_model") == []


async def test_a_hidden_label_shows_neither_before_the_retrain_nor_after_its_removal(
    guild_context, training_spy, monkeypatch
):
    async def get_reason_types():
        check = await guild_context.spam_filter.check_for_reader(UNLIKE_ANY_SCAM[1], "1".__eq__)
        return [reason.kind for reason in check.evidence]

    async def apply_while_retrain_is_blocked(change):
        training_spy.may_run.clear()
        training_spy.started.clear()
        result = await change
        await asyncio.to_thread(training_spy.started.wait)
        with monkeypatch.context() as patch:
            patch.setattr(SpamModel, "train", training_spy.original_train)
            assert await get_reason_types() == []
        training_spy.may_run.set()
        await guild_context.spam_filter.sync()
        return result

    hidden_label = await apply_while_retrain_is_blocked(
        add_label(guild_context, make_message(901, UNLIKE_ANY_SCAM[1], channel="2"))
    )
    await apply_while_retrain_is_blocked(labels.remove_labels(guild_context, [hidden_label]))


async def test_a_cached_view_is_not_shared_between_readers(guild_context):
    for channel in "23":
        await add_label(
            guild_context, make_message(900 + int(channel), UNLIKE_ANY_SCAM[int(channel) - 1], channel=channel)
        )
    await guild_context.spam_filter.sync()
    results = [
        await guild_context.spam_filter.check_for_reader(UNLIKE_ANY_SCAM[1], set(readable).__contains__)
        for readable in ("12", "13")
    ]
    assert [bool(check.evidence) for check in results] == [True, False]


async def test_labels_from_another_process_count_from_the_first_check(guild_context, data_directory):
    async with GuildRegistry(data_directory) as other_registry:
        await labels.import_labels(await other_registry.open("1"), [(UNLIKE_ANY_SCAM[2], True)])
    await evict_model(guild_context)
    assert await get_verdict(guild_context, UNLIKE_ANY_SCAM[2]) == "spam"


async def test_check_for_reader_immediately_reflects_labels_from_another_process(guild_context, data_directory):
    await get_verdict(guild_context, ADVERT)
    await guild_context.tasks.wait(guild_context.spam_filter._task_name)
    async with GuildRegistry(data_directory) as other_registry:
        await labels.import_labels(await other_registry.open("1"), [(UNLIKE_ANY_SCAM[2], True)])
    assert (await guild_context.spam_filter.check_for_reader(UNLIKE_ANY_SCAM[2], bool)).grounds == "flagged_text"


async def test_an_unreadable_saved_model_is_retrained(guild_context):
    initial_checks = await sync_and_check_probes(guild_context)
    async with guild_context.database.begin_write() as tx:
        await tx.execute("UPDATE spam_model SET model = x'57535350'")
    await evict_model(guild_context)
    assert await get_verdict(guild_context, ADVERT) == "spam"
    assert await sync_and_check_probes(guild_context) == initial_checks


async def test_the_sample_expires_after_a_day(guild_context, training_spy, monkeypatch):
    tomorrow = guild_context.clock() + DAY
    monkeypatch.setattr(guild_context.spam_filter, "_clock", lambda: tomorrow)
    await guild_context.spam_filter.sync()
    await guild_context.spam_filter.sync()
    assert training_spy.call_count == 1


async def test_guilds_share_only_the_pretrained_model(guild_context, guild_registry):
    assert [await get_verdict(guild_context, ADVERT), await get_verdict(await guild_registry.open("2"), ADVERT)] == [
        "spam",
        "ham",
    ]


async def test_check_for_reader_is_independent_of_hidden_channels(guild_registry):
    results = []
    for name, has_secrets in (("3", True), ("4", False)):
        guild_context = await guild_registry.open(name)
        await messages.ingest_messages(guild_context, [make_message(1, CHAT[0])], HISTORY)
        await labels.import_labels(guild_context, [(PHRASE, True)])
        if has_secrets:
            await messages.ingest_messages(guild_context, [make_message(2, PHRASE, "8", channel="2")], HISTORY)
            await add_label(guild_context, make_message(3, SCAMS[1], channel="2"), spam=False)
            await add_label(guild_context, make_message(4, SCAMS[0], "66", channel="2"))
        await guild_context.spam_filter.sync()
        checks = [
            await guild_context.spam_filter.check_for_reader(text, "1".__eq__) for text in (PHRASE, *SCAMS[:2], *SALES)
        ]
        results.append(
            [
                (check.verdict, check.score, [reason.text or reason.kind for reason in check.evidence])
                for check in checks
            ]
        )
    assert results[0] == results[1]
