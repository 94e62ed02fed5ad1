"""Tests that erased text remains in no page of any file, and that erasure costs scale with the erased data."""

import random
from dataclasses import replace
from functools import partial
from string import ascii_lowercase

import pytest

from tests.support.databases import dump_tables, query_database
from tests.support.messages import ANN, BEN, START_TIME, get_stored_texts, make_message, open_test_guild
from tests.support.residual_data import decrypt_file, find_on_disk
from whosaid_bot.clock import DAY, HOUR
from whosaid_bot.core import consent, erasure, labels, messages
from whosaid_bot.core.ingestion import HISTORY, IngestionOutcome
from whosaid_bot.features.privacy.rules import departures
from whosaid_bot.message import MessageSource
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.storage import erasure_requests, vacuum_state


class FakeClock:
    now = START_TIME + DAY

    def __call__(self):
        return self.now


@pytest.fixture
def system_clock():
    return FakeClock()


@pytest.fixture
async def guild_context(data_directory, system_clock):
    async with GuildRegistry(data_directory, system_clock) as guild_registry:
        yield await open_test_guild(guild_registry)


def make_marked_messages(count):
    """Return `count` messages of varying length by twelve authors, each starting with a unique marker word."""
    rng = random.Random(1)
    return [
        make_message(number, f"mk{number:05}x " + "la " * int(rng.expovariate(0.1)), str(10**17 + rng.randrange(12)))
        for number in range(count)
    ]


def get_markers(marked_messages):
    return {message.text.split()[0] for message in marked_messages}


@pytest.mark.parametrize("trigger", ["upkeep", "opt-out"])
async def test_the_copies_that_sqlite_leaves_when_it_balances_pages_are_cleared(guild_context, data_directory, trigger):
    marked_messages = make_marked_messages(1500)
    await messages.ingest_messages(guild_context, marked_messages, HISTORY)
    departing_authors = sorted({message.author for message in marked_messages})[:10]
    for member in departing_authors:
        await messages.erase_deleted_messages(
            guild_context, [message.id for message in marked_messages if message.author == member]
        )
    assert guild_context.database.path.with_suffix(".db-wal").stat().st_size == 0
    deleted_markers = get_markers(message for message in marked_messages if message.author in departing_authors)
    assert find_on_disk(data_directory, deleted_markers)
    await (
        consent.opt_out(guild_context, departing_authors[0])
        if trigger == "opt-out"
        else erasure.run_maintenance(guild_context)
    )
    assert find_on_disk(data_directory, get_markers(marked_messages)) == get_markers(marked_messages) - deleted_markers


async def test_edited_text_is_removed_from_the_wal_immediately(guild_context, data_directory):
    await messages.ingest_messages(guild_context, [make_message(0, "zanzibar"), make_message(1, "kept")])
    await messages.ingest_messages(guild_context, [make_message(0, "other", edited_at=START_TIME + 1)])
    assert find_on_disk(data_directory, {"zanzibar", "kept"}) == {"kept"}


async def test_a_large_database_is_vacuumed_once_a_day(guild_context, system_clock, monkeypatch):
    async def is_vacuumed_after(delay, number):
        system_clock.now += delay
        await messages.ingest_messages(guild_context, [make_message(number, "text")])
        await messages.erase_deleted_messages(guild_context, [make_message(number, "").id])
        await erasure.run_maintenance(guild_context)
        async with guild_context.database.begin_read() as tx:
            return not await vacuum_state.get_erasing_write_count(tx)

    monkeypatch.setattr(erasure, "LARGE_DATABASE_BYTES", 1)
    assert [await is_vacuumed_after(delay, n) for n, delay in enumerate([0, HOUR, DAY])] == [True, False, True]


async def test_a_repeated_opt_out_does_no_work_proportional_to_database_size(guild_context):
    await messages.ingest_messages(guild_context, [*make_marked_messages(300), make_message(900, "mine")], HISTORY)
    await consent.opt_out(guild_context, ANN)
    await guild_context.tasks.stop()
    tables_before = dump_tables(guild_context.name)
    scrub_state_query = "SELECT * FROM meta WHERE key IN ('rebuilt_at', 'index')"
    scrub_state = query_database(guild_context.name, scrub_state_query)
    await consent.opt_out(guild_context, ANN)
    assert dump_tables(guild_context.name) == tables_before
    await consent.opt_out(guild_context, BEN)
    await consent.opt_in(guild_context, ANN, guild_context.clock())
    await messages.ingest_messages(guild_context, [make_message(901, "mine again", sent_at=guild_context.clock())])
    await consent.opt_out(guild_context, ANN)
    assert "mine again" not in await get_stored_texts(guild_context)
    assert query_database(guild_context.name, scrub_state_query) == scrub_state


async def test_retracting_a_label_does_not_exempt_a_message_from_a_pending_erasure(guild_context):
    await messages.ingest_messages(guild_context, [make_message(0, "bait")])
    await labels.label_message(guild_context, make_message(0, "bait"), spam=True, moderator=BEN, via="reaction")
    async with guild_context.database.begin_write() as tx:
        await erasure_requests.insert_request(tx, "author", ANN)
    await labels.remove_reaction_labels(guild_context, make_message(0, "").id, lambda _: True)
    await erasure.execute_pending_erasures(guild_context)
    assert await get_stored_texts(guild_context) == []


async def test_an_author_erased_by_name_is_rejected_and_the_name_is_not_stored(guild_context, data_directory):
    row = replace(make_message(0, "zanzibar", "Hanako Yamada"), id="row", source=MessageSource.JSON_LINES)
    await messages.ingest_messages(guild_context, [row], HISTORY)
    await erasure.erase_author(guild_context, row.author)
    later_row = replace(row, id="later", sent_at=guild_context.clock() + DAY)
    assert await messages.ingest_messages(guild_context, [row, later_row], HISTORY) == {
        IngestionOutcome.AUTHOR_ERASED: 2
    }
    assert find_on_disk(data_directory, {"zanzibar", "Hanako"}) == set()


async def find_present_members(present_ids, ids):
    return present_ids & {*ids}


async def test_messages_erased_on_departure_are_rejected_after_a_rejoin(guild_context, system_clock, data_directory):
    await messages.ingest_messages(guild_context, [make_message(0, "before leaving"), make_message(1, "stayed", BEN)])
    for _ in range(2):
        await departures.check_departures(guild_context, partial(find_present_members, {BEN}))
        system_clock.now += 8 * DAY
    assert find_on_disk(data_directory, {ANN, BEN}) == {BEN}
    await messages.ingest_messages(
        guild_context,
        [make_message(0, "before leaving"), make_message(2, "back again", sent_at=guild_context.clock())],
        HISTORY,
    )
    assert await get_stored_texts(guild_context) == ["back again", "stayed"]


async def test_an_incomplete_batch_member_query_erases_nobody(guild_context, system_clock):
    async def find_single_member_only(ids):
        return ids if len(ids) == 1 else []

    await messages.ingest_messages(guild_context, [make_message(0, "one"), make_message(1, "two", BEN)])
    for _ in range(2):
        await departures.check_departures(guild_context, find_single_member_only)
        system_clock.now += 8 * DAY
    assert await get_stored_texts(guild_context) == ["one", "two"]


async def test_a_deletion_stores_no_digest_for_an_opted_out_member(guild_context):
    await consent.opt_out(guild_context, ANN)
    await messages.erase_deleted_messages(
        guild_context, [make_message(0, "").id], cached_messages=[make_message(0, "never learned")]
    )
    assert query_database("1", "SELECT * FROM erased_posts") == []


async def test_a_deletion_in_an_unmonitored_channel_is_tombstoned_only_if_referenced(guild_context):
    stored_message, unstored_message = make_message(0, "imported"), make_message(1, "none of our business")
    await messages.ingest_messages(guild_context, [stored_message])
    await messages.erase_deleted_messages(
        guild_context,
        [stored_message.id, unstored_message.id],
        always_tombstone=False,
        cached_messages=[unstored_message],
    )
    assert query_database("1", "SELECT id FROM deleted") == [(stored_message.id,)]
    assert query_database("1", "SELECT DISTINCT sent_at FROM erased_posts") == [(stored_message.sent_at,)]


async def test_an_opt_out_too_small_for_a_refit_is_still_purged_from_the_saved_index(guild_context, data_directory):
    await messages.ingest_messages(guild_context, [*make_marked_messages(600), make_message(900, "mine")], HISTORY)
    await guild_context.author_sync.flush()
    assert ANN.encode() in decrypt_file(data_directory, *data_directory.path.glob("*.index"))
    await consent.opt_out(guild_context, ANN)
    assert ANN.encode() not in decrypt_file(data_directory, *data_directory.path.glob("*.index"))
    assert query_database("1", "SELECT * FROM removals") == []


@pytest.mark.parametrize("bulk_threshold", [10, 1000])
async def test_an_opt_out_reaches_the_spam_model_in_memory_and_on_disk(guild_context, monkeypatch, bulk_threshold):
    monkeypatch.setattr(erasure, "_MIN_BULK_MESSAGE_COUNT", bulk_threshold)
    member_messages = [
        make_message(number, f"the quokka number {word} ate my homework") for number, word in enumerate(ascii_lowercase)
    ]
    await messages.ingest_messages(guild_context, member_messages, HISTORY)
    await labels.label_message(
        guild_context, make_message(90, "cheap watches on sale here", BEN), spam=True, moderator=BEN, via="button"
    )
    await guild_context.spam_filter.sync()
    [(sampled,)] = query_database("1", "SELECT sampled FROM spam_model")
    assert [message for message in member_messages if message.id in sampled]
    await consent.opt_out(guild_context, ANN)
    # A saved model shows that retraining has happened.
    assert query_database("1", "SELECT sampled FROM spam_model") == [("[]",)]
