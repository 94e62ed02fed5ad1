"""Tests that any sequence of events leaves exactly the counts of the surviving messages."""

import asyncio
import tempfile
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import pytest
import sqlcipher3
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.databases import query_database
from whosaid_bot.core import consent, erasure, labels, messages
from whosaid_bot.core.ingestion import HISTORY, IngestionOutcome
from whosaid_bot.features.admin.rules import overview
from whosaid_bot.features.guess.rules import terminal
from whosaid_bot.message import Message, MessageSource
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.storage.connections import MAX_OPEN_CONNECTIONS
from whosaid_bot.storage.data_directory import DataDirectory
from whosaid_classifier.authors import AuthorModel, Post
from whosaid_classifier.own_words import own_words
from whosaid_classifier.words import split_words

TEXTS = ["公園で花見ｗｗ", "それなｗｗ", "don't go!", "go go 公園", "좋네요ㅋㅋㅋ", "<@1> https://example.com", ""]
TEXTS += ["!play go", "> go 公園\nそれな"]
AUTHORS, CHANNELS = "abc", "xy"


def make_message_version(number, edit_count):
    """Return message `number` (0 to 7) after `edit_count` edits. Every third message is in a thread."""
    text = TEXTS[(number + 3 * edit_count) % len(TEXTS)]
    thread = "" if number % 3 else f"t{number % 2}"
    return Message(
        str(number), AUTHORS[number % 3], text, CHANNELS[number % 2], thread, 1000 + number, 2000 * edit_count
    )


MESSAGE_NUMBERS = st.integers(0, 7)
MESSAGE_VERSIONS = st.builds(make_message_version, MESSAGE_NUMBERS, st.integers(0, 2))
EVENTS = st.one_of(
    st.tuples(st.just("post"), MESSAGE_VERSIONS),
    st.tuples(st.just("post at once"), st.lists(MESSAGE_VERSIONS, max_size=6)),
    st.tuples(st.just("delete"), st.lists(MESSAGE_NUMBERS.map(str), min_size=1, max_size=2)),
    st.tuples(st.sampled_from(["flag", "unflag"]), MESSAGE_NUMBERS),
    st.tuples(st.just("opt out"), st.sampled_from(AUTHORS)),
    st.tuples(st.just("delete thread"), st.sampled_from(["t0", "t1"])),
    st.tuples(st.sampled_from(["guess", "tidy", "save", "restart"]), st.none()),
)


async def open_test_guild(data_directory):
    guild_registry = GuildRegistry(data_directory)
    guild_context = await guild_registry.open("1")
    for channel in CHANNELS:
        await overview.add_channel(guild_context, channel, 0)
    return guild_registry, guild_context


async def replay_events(data_directory, event_sequence):
    """Apply `event_sequence`, and return the independently computed surviving messages and the bot's author model."""
    guild_registry, guild_context = await open_test_guild(data_directory)
    latest_versions, erased_ids, flagged_ids = {}, set(), set()
    for event_type, argument in event_sequence:
        if event_type.startswith("post"):
            sent_messages = [argument] if event_type == "post" else argument
            await asyncio.gather(*(messages.enqueue_message(guild_context, message) for message in sent_messages))
            for message in sent_messages:
                latest_versions[message.id] = max(
                    latest_versions.get(message.id, message), message, key=lambda candidate: candidate.edited_at
                )
        elif event_type == "delete":
            await messages.erase_deleted_messages(guild_context, argument)
            erased_ids.update(argument)
        elif event_type == "flag":
            await labels.label_message(
                guild_context, make_message_version(argument, 0), spam=True, moderator="m", via="reaction"
            )
            flagged_ids.add(str(argument))
        elif event_type == "unflag":
            await labels.remove_reaction_labels(guild_context, str(argument), lambda _: True)
            flagged_ids.discard(str(argument))
        elif event_type in ("opt out", "delete thread"):
            await (consent.opt_out if event_type == "opt out" else erasure.remove_thread)(guild_context, argument)
            erased_ids.add(argument)
        elif event_type == "guess":
            await guild_context.author_sync.get_snapshot()
        elif event_type == "tidy":
            await erasure.run_maintenance(guild_context)
        elif event_type == "save":
            await guild_context.author_sync._save_snapshot(await guild_context.author_sync.sync())
        else:
            await guild_registry.close()
            guild_registry, guild_context = await open_test_guild(data_directory)
    async with guild_registry:
        model = (await guild_context.author_sync.sync()).model
        model.load_weights(AuthorModel().dump_weights())
    surviving_messages = [
        candidate
        for candidate in latest_versions.values()
        if not {candidate.id, candidate.author, candidate.thread} & (erased_ids | flagged_ids)
    ]
    return [
        replace(candidate, text=own_words(candidate.text))
        for candidate in surviving_messages
        if own_words(candidate.text)
    ], model


def assert_index_matches_word_counts(model, table, surviving_messages):
    """Assert that each term frequency in `table` is the model's document frequency plus the in-message repeats."""
    vocabulary = sorted({word for text in TEXTS for word in split_words(text)})
    for author, channel in product(AUTHORS, CHANNELS):
        word_counts_per_message = [
            Counter(split_words(message.text))
            for message in surviving_messages
            if (message.author, message.channel) == (author, channel)
        ]
        for word, document_frequency in model.word_counts(author, vocabulary, [channel]).items():
            repeat_count = sum(word_counts[word] - 1 for word_counts in word_counts_per_message if word in word_counts)
            assert table.get((author, channel, word), 0) == document_frequency + repeat_count


@settings(max_examples=30)
@given(st.lists(EVENTS, min_size=5, max_size=30))
def test_any_sequence_of_events_leaves_the_counts_of_what_survives(event_sequence):
    with tempfile.TemporaryDirectory() as path:
        data_directory = DataDirectory(Path(path), bytes(32))
        surviving_messages, model = asyncio.run(replay_events(data_directory, event_sequence))
        stored_counts = {
            tuple(row[:3]): row[3]
            for row in query_database("1", "SELECT * FROM word_counts", data_directory=data_directory)
        }
    assert stored_counts == Counter(
        (message.author, message.channel, word) for message in surviving_messages for word in split_words(message.text)
    )
    assert_index_matches_word_counts(model, stored_counts, surviving_messages)
    expected_model = AuthorModel()
    expected_model.learn_many([Post(message.author, message.text, message.channel) for message in surviving_messages])
    for channels in (None, ["x"]):
        assert model.message_counts(channels) == expected_model.message_counts(channels)
        for text in TEXTS:
            assert model.predict_one(text, channels=channels) == expected_model.predict_one(text, channels=channels)


def make_messages(count, authors=AUTHORS):
    return [
        Message(f"m{n}", authors[n % len(authors)], f"{TEXTS[n % 5]} {n % 97}", "x", source=MessageSource.JSON_LINES)
        for n in range(count)
    ]


async def test_a_bulk_erasure_rebuilds_a_model_with_the_same_predictions(guild_registry, monkeypatch):
    erased_context, control_context = await guild_registry.open("1"), await guild_registry.open("2")
    monkeypatch.setattr(erasure, "_MIN_BULK_MESSAGE_COUNT", 100)
    all_messages = make_messages(600, "abac")
    await messages.ingest_messages(erased_context, all_messages, HISTORY)
    await erased_context.author_sync.flush(refit=True)
    await erasure.erase_author(erased_context, "a")
    await messages.ingest_messages(
        control_context, [message for message in all_messages if message.author != "a"], HISTORY
    )
    await control_context.author_sync.flush(refit=True)
    queries = [[text] for text in TEXTS]
    assert await terminal.guess_authors(erased_context, queries) == await terminal.guess_authors(
        control_context, queries
    )
    assert query_database("1", "SELECT * FROM word_counts") == query_database("2", "SELECT * FROM word_counts")


async def test_one_message_costs_sqlite_the_same_steps_in_a_database_ten_times_the_size(guild_registry, monkeypatch):
    step_counts, connect = Counter(), sqlcipher3.connect

    def connect_and_count_steps(path, **options):
        connection = connect(path, **options)
        connection.set_progress_handler(partial(step_counts.update, [int(path.stem)]), 1)
        return connection

    monkeypatch.setattr(sqlcipher3, "connect", connect_and_count_steps)
    for size in (40, 400):
        guild_context = await guild_registry.open(str(size))
        await messages.ingest_messages(guild_context, make_messages(size), HISTORY)
        await overview.add_channel(guild_context, "x", 0)
        step_counts[size] = 0
        await messages.enqueue_message(guild_context, make_message_version(0, 0))
        await messages.enqueue_message(guild_context, make_message_version(0, 1))
        await labels.label_message(guild_context, make_message_version(0, 1), spam=True, moderator="m", via="reaction")
        await labels.remove_reaction_labels(guild_context, "0", lambda _: True)
        await messages.erase_deleted_messages(guild_context, ["0"])
    assert 0 < step_counts[400] < 1.1 * step_counts[40]


async def test_an_export_and_the_live_message_count_once_in_either_order(guild_registry):
    live = Message("1" * 18, "3" * 18, "hi <@222222222222222222>", "x", sent_at=1_700_000_005_123)
    exported = replace(live, text="hi <@0>", source=MessageSource.JSON_EXPORT)
    row = replace(live, id="row", text="hi @Bee", channel="", source=MessageSource.CSV_EXPORT)
    for name, order in (("1", [live, exported, row]), ("2", [row, exported, live])):
        guild_context = await guild_registry.open(name)
        await overview.add_channel(guild_context, "x", 0)
        for message in order:
            await messages.ingest_messages(guild_context, [message], HISTORY)
        assert query_database(name, "SELECT text, source FROM messages") == [(live.text, "discord")]


@pytest.mark.parametrize("change", [{"author": "b"}, {"text": "other"}])
async def test_a_reused_id_is_reported_and_overwrites_nothing(guild_registry, change):
    guild_context, [first] = await guild_registry.open("1"), make_messages(1)
    outcomes = await messages.ingest_messages(guild_context, [first, first, replace(first, **change)], HISTORY)
    assert outcomes == {IngestionOutcome.LEARNED: 1, IngestionOutcome.KNOWN: 1, IngestionOutcome.ID_TAKEN: 1}
    assert query_database("1", "SELECT author, text FROM messages") == [(first.author, first.text)]


async def test_many_guilds_share_a_bounded_number_of_open_files(guild_registry, data_directory):
    guild_contexts = await asyncio.gather(
        *(guild_registry.open(str(number)) for number in range(2 * MAX_OPEN_CONNECTIONS))
    )
    await asyncio.gather(
        *(messages.ingest_messages(guild_context, make_messages(3), HISTORY) for guild_context in guild_contexts)
    )
    assert len(list(data_directory.path.glob("*.db-wal"))) == MAX_OPEN_CONNECTIONS
    assert all(
        query_database(guild_context.name, "SELECT count(*) FROM messages", data_directory=data_directory) == [(3,)]
        for guild_context in guild_contexts
    )
