"""Tests of reconciliation: what counts as a deletion or an edit, and how its cursor advances."""

import random
from bisect import bisect_right
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whosaid_bot.clock import DAY, MINUTE, SECOND, get_min_snowflake
from whosaid_bot.core import labels, messages
from whosaid_bot.core.history_source import UnknownChannelError
from whosaid_bot.core.ingestion import HISTORY
from whosaid_bot.features.admin.rules import overview
from whosaid_bot.features.history.rules import reconciliation
from whosaid_bot.message import Message, MessageSource

CHANNEL, OTHER_CHANNEL, THREAD = (str(10**17 + number) for number in range(3))
START_TIME = 1_600_000_000_000


def make_message(number, thread="", **changes):
    sent_at = START_TIME + int(number * SECOND)
    return replace(
        Message(str(get_min_snowflake(sent_at)), "aki", f"post {number}", CHANNEL, thread, sent_at), **changes
    )


def edit_message(message, text):
    return replace(message, text=text, edited_at=message.sent_at + DAY)


class FakeHistory:
    """A fake `HistorySource` for one channel. Raises `error`, if set, after `requests_before_error` requests."""

    def __init__(self, channel_messages, page_size=100):
        self.messages_by_thread = {"": []}
        for message in sorted(channel_messages, key=lambda message: int(message.id)):
            self.messages_by_thread.setdefault(message.thread, []).append(message)
        self.page_size, self.requests = page_size, []
        self.error, self.requests_before_error = None, 0

    def _fetch_from(self, request_type, thread, message_id):
        if self.error and len(self.requests) >= self.requests_before_error:
            raise self.error
        self.requests.append((request_type, message_id))
        if thread not in self.messages_by_thread:
            raise UnknownChannelError
        end = bisect_right(self.messages_by_thread[thread], int(message_id), key=lambda message: int(message.id))
        return self.messages_by_thread[thread][max(0, end - 100) : end][::-1]

    async def fetch_page(self, thread, message_id):
        return self._fetch_from("page", thread, message_id)[: self.page_size]

    async def fetch_message(self, thread, message_id):
        return next(
            (candidate for candidate in self._fetch_from("message", thread, message_id) if candidate.id == message_id),
            None,
        )


@pytest.fixture
async def guild_context(guild_registry):
    guild_context = await guild_registry.open("1")
    await overview.add_channel(guild_context, CHANNEL, START_TIME)
    return guild_context


async def finish_reconciliations(guild_context, history):
    while pending_reconciliation := await reconciliation.get_next_reconciliation(guild_context):
        await reconciliation.reconcile_next_batch(guild_context, history, pending_reconciliation)


async def run_reconciliation(guild_context, history, channel=CHANNEL):
    await reconciliation.request_reconciliation(guild_context, channel)
    await finish_reconciliations(guild_context, history)


async def get_stored_texts(guild_context, table="messages"):
    async with guild_context.database.begin_read() as tx:
        return sorted(text for (text,) in await tx.select_rows("text", f"FROM {table}"))


async def test_old_deletions_edits_and_threads_are_found_and_nothing_new_is_learned(guild_context):
    unchanged_message, typo, deleted, last = map(make_message, range(4))
    await messages.ingest_messages(guild_context, [unchanged_message, typo, deleted, last, make_message(4, THREAD)])
    await run_reconciliation(
        guild_context,
        FakeHistory(
            [make_message(-1), unchanged_message, edit_message(typo, "mended"), make_message(1.5), make_message(9)]
        ),
    )
    assert await get_stored_texts(guild_context) == ["mended", "post 0"]


@pytest.mark.parametrize("page_size", [0, 1, 3])
async def test_an_empty_or_short_page_erases_nothing(guild_context, page_size):
    channel_messages = [make_message(number) for number in range(8)]
    await messages.ingest_messages(guild_context, channel_messages)
    await run_reconciliation(guild_context, FakeHistory(channel_messages, page_size))
    assert len(await get_stored_texts(guild_context)) == 8


async def test_an_error_erases_nothing_and_leaves_the_reconciliation_pending(guild_context):
    await messages.ingest_messages(guild_context, [make_message(0), make_message(1, THREAD)])
    history = FakeHistory([])
    history.error = ConnectionError()
    with pytest.raises(ConnectionError):
        await run_reconciliation(guild_context, history)
    assert len(await get_stored_texts(guild_context)) == 2
    assert await reconciliation.get_next_reconciliation(guild_context)


async def test_rows_that_may_never_have_been_on_discord_stay(guild_context):
    rows = [
        make_message(0, source=MessageSource.JSON_LINES),
        make_message(1, source=MessageSource.CSV_EXPORT),
        make_message(2, source=MessageSource.JSON_EXPORT, id="2"),
        make_message(3, source=MessageSource.JSON_EXPORT, id="123456789012345678"),
        make_message(4, source=MessageSource.JSON_EXPORT, text="exported, and deleted since"),
    ]
    await messages.ingest_messages(guild_context, rows, HISTORY)
    await run_reconciliation(guild_context, FakeHistory([]))
    assert await get_stored_texts(guild_context) == ["post 0", "post 1", "post 2", "post 3"]


async def test_an_unknown_channel_is_erased(guild_context):
    await messages.ingest_messages(guild_context, [make_message(0)])
    history = FakeHistory([])
    history.messages_by_thread.clear()
    await run_reconciliation(guild_context, history)
    assert (await get_stored_texts(guild_context), guild_context.config.channels) == ([], {})


@pytest.mark.parametrize("watched", [True, False])
async def test_not_spam_labels_follow_their_messages_and_flags_stay(guild_context, watched):
    await guild_context.update_config(watch={OTHER_CHANNEL: watched})
    unchanged_message, changed, deleted, spam = (make_message(number, channel=OTHER_CHANNEL) for number in range(4))
    for message in (unchanged_message, changed, deleted, spam):
        await labels.label_message(guild_context, message, spam=message is spam, moderator="mod", via="button")
    history = FakeHistory([unchanged_message, edit_message(changed, "without my number")])
    await run_reconciliation(guild_context, history, OTHER_CHANNEL)
    assert (await get_stored_texts(guild_context, "labels"), await get_stored_texts(guild_context)) == (
        ["post 0", "post 3"],
        [],
    )
    has_read_other_messages = any(request_type == "page" for request_type, _ in history.requests)
    assert has_read_other_messages == watched


async def test_a_labelled_message_from_before_the_opt_in_is_not_learned_for_being_edited(guild_context):
    await labels.label_message(guild_context, make_message(-5), spam=False, moderator="mod", via="button")
    await run_reconciliation(guild_context, FakeHistory([edit_message(make_message(-5), "edited since the notice")]))
    assert (await get_stored_texts(guild_context, "labels"), await get_stored_texts(guild_context)) == ([], [])


async def test_reconciliation_makes_one_request_per_page_and_skips_unstored_ranges(guild_context):
    stored_messages = [make_message(number) for number in (*range(300), *range(5000, 5200))]
    await messages.ingest_messages(guild_context, stored_messages)
    history = FakeHistory(map(make_message, range(6000)))
    await run_reconciliation(guild_context, history)
    assert len(history.requests) == 5


async def test_reconciliation_resumes_at_its_cursor_and_wraps_around(guild_context, monkeypatch):
    monkeypatch.setattr(reconciliation, "BATCH_SIZE", 10)
    channel_messages = [make_message(number) for number in range(40)]
    await messages.ingest_messages(guild_context, channel_messages)
    await reconciliation.request_reconciliation(guild_context, CHANNEL)
    for _ in range(2):
        await reconciliation.reconcile_next_batch(
            guild_context, FakeHistory(channel_messages), await reconciliation.get_next_reconciliation(guild_context)
        )

    history = FakeHistory(channel_messages[1:])
    await run_reconciliation(guild_context, history)
    assert [message_id for _, message_id in history.requests] == [
        channel_messages[index].id for index in (29, 39, 9, 0, 19)
    ]
    assert len(await get_stored_texts(guild_context)) == 39


async def test_a_batch_interrupted_by_an_outage_is_reconciled_again(guild_context):
    await messages.ingest_messages(guild_context, [make_message(0), make_message(1)])
    await reconciliation.request_reconciliation(guild_context, CHANNEL)
    pending_reconciliation = await reconciliation.get_next_reconciliation(guild_context)
    await reconciliation.request_reconciliation(guild_context, CHANNEL)
    await reconciliation.reconcile_next_batch(
        guild_context, FakeHistory([make_message(0), make_message(1)]), pending_reconciliation
    )
    await finish_reconciliations(guild_context, FakeHistory([make_message(1)]))
    assert await get_stored_texts(guild_context) == ["post 1"]


async def test_channels_are_reconciled_round_robin(guild_context, monkeypatch):
    monkeypatch.setattr(reconciliation, "BATCH_SIZE", 1)
    await messages.ingest_messages(guild_context, [make_message(0), make_message(1)])
    for channel in (CHANNEL, OTHER_CHANNEL):
        await reconciliation.request_reconciliation(guild_context, channel)
    await reconciliation.reconcile_next_batch(
        guild_context,
        FakeHistory([make_message(0), make_message(1)]),
        await reconciliation.get_next_reconciliation(guild_context),
    )
    assert (await reconciliation.get_next_reconciliation(guild_context)).channel == OTHER_CHANNEL


@settings(max_examples=10)
@given(seed=st.integers(0, 2**32))
async def test_database_converges_to_discord_after_any_outages_and_errors(guild_registry, monkeypatch, seed):
    monkeypatch.setattr(reconciliation, "BATCH_SIZE", 7)
    rng, guild_context = (
        random.Random(seed),
        await guild_registry.open(str(len(guild_registry.data_directory.list_database_names()))),
    )
    await overview.add_channel(guild_context, CHANNEL, START_TIME)
    # Several messages share each millisecond, as they do in a raid.
    channel_messages = [make_message(number // 3, rng.choice(["", THREAD])) for number in range(45)]
    channel_messages = [
        replace(message, id=str(int(message.id) + number)) for number, message in enumerate(channel_messages)
    ]
    await messages.ingest_messages(guild_context, channel_messages)
    for outage in range(1, 5):
        channel_messages = [message for message in channel_messages if rng.random() > 0.15]
        edited_index = rng.randrange(len(channel_messages))
        channel_messages[edited_index] = replace(
            channel_messages[edited_index], text=f"edit {outage}", edited_at=START_TIME + outage * MINUTE
        )
        history = FakeHistory(channel_messages, page_size=rng.choice([0, 2, 100]))
        history.error, history.requests_before_error = ConnectionError(), rng.randrange(20)
        with suppress(ConnectionError):
            await run_reconciliation(guild_context, history)
    await finish_reconciliations(guild_context, FakeHistory(channel_messages))
    assert await get_stored_texts(guild_context) == sorted(message.text for message in channel_messages)
