"""Tests that id-less imported rows are neither double-counted nor lost, and never restore erased data."""

from dataclasses import replace

import pytest

from tests.support.messages import (
    ANN,
    BEN,
    CHANNEL,
    START_TIME,
    get_stored_texts,
    make_message,
    open_test_guild,
    to_imported_row,
)
from whosaid_bot.clock import HOUR, MINUTE
from whosaid_bot.core import consent, erasure, messages, unseen_deletions
from whosaid_bot.core.ingestion import HISTORY, IngestionMode, IngestionOutcome
from whosaid_bot.message import MessageSource

SECRET_TEXT = "call me on 090-1234-5678"
TIME_FORMATS = ["exact", "local", "undated"]


@pytest.fixture
async def guild_context(guild_registry):
    return await open_test_guild(guild_registry)


@pytest.mark.parametrize("time_format", ["exact", "local"])
@pytest.mark.parametrize("rows_first", [True, False])
async def test_a_row_is_replaced_only_by_its_duplicate(guild_context, time_format, rows_first):
    discord_messages = [
        make_message(0, "lol"),
        make_message(1, "hi <@222222222222222222> <:wave:123>"),
        make_message(2, "best regards, Ann"),
    ]
    duplicate_rows = [
        to_imported_row(discord_messages[0], time_format),
        to_imported_row(discord_messages[1], time_format, text="hi @Bee Keeper :wave:"),
        to_imported_row(discord_messages[2], time_format),
    ]
    other_rows = [
        to_imported_row(make_message(0, "lol", sent_at=START_TIME + 15 * MINUTE + 9 * HOUR), "exact"),
        to_imported_row(make_message(2, "other words, best regards, Ann"), time_format),
        to_imported_row(make_message(0, "lol", BEN), time_format),
    ]
    for batch in [duplicate_rows + other_rows, discord_messages][:: 1 if rows_first else -1] * 2:
        await messages.ingest_messages(guild_context, batch, HISTORY)
    assert await get_stored_texts(guild_context) == sorted(message.text for message in discord_messages + other_rows)


@pytest.mark.parametrize("time_format", TIME_FORMATS)
@pytest.mark.parametrize("order", ["deleted then imported", "imported then deleted"])
async def test_a_row_that_duplicates_a_deleted_message_is_not_stored(guild_context, time_format, order):
    deleted_message, kept_message = make_message(0, SECRET_TEXT), make_message(1, "an ordinary remark of some length")
    rows = [to_imported_row(deleted_message, time_format), to_imported_row(kept_message, time_format)]
    await messages.ingest_messages(
        guild_context, [deleted_message] if order.startswith("deleted") else [*rows, deleted_message], HISTORY
    )
    await messages.erase_deleted_messages(guild_context, [deleted_message.id])
    assert (await messages.ingest_messages(guild_context, rows, HISTORY))[IngestionOutcome.DELETED] == 1
    assert await get_stored_texts(guild_context) == [kept_message.text]


@pytest.mark.parametrize("time_format", TIME_FORMATS)
@pytest.mark.parametrize("imported_first", [True, False])
async def test_a_row_with_text_removed_by_an_edit_is_not_stored(guild_context, time_format, imported_first):
    original = make_message(0, SECRET_TEXT)
    row = to_imported_row(original, time_format)
    await messages.ingest_messages(guild_context, [row, original] if imported_first else [original], HISTORY)
    await messages.ingest_messages(guild_context, [replace(original, text="call me", edited_at=START_TIME + HOUR)])
    await messages.ingest_messages(guild_context, [row, original], HISTORY)
    assert await get_stored_texts(guild_context) == ["call me"]


async def test_an_edit_erases_the_row_of_a_message_that_was_never_learned(guild_context):
    original = make_message(0, SECRET_TEXT, channel="4" * 18)
    await messages.ingest_messages(guild_context, [to_imported_row(original)], HISTORY)
    await messages.record_edits(guild_context, [replace(original, text="call me", edited_at=START_TIME + HOUR)])
    await messages.ingest_messages(guild_context, [to_imported_row(original), original], HISTORY)
    assert await get_stored_texts(guild_context) == []


async def test_deleting_one_short_message_keeps_the_undated_rows_that_read_the_same(guild_context):
    await messages.ingest_messages(
        guild_context, [to_imported_row(make_message(0, "lol"), "undated"), make_message(5, "lol")], HISTORY
    )
    await messages.erase_deleted_messages(guild_context, [make_message(5, "").id])
    await messages.ingest_messages(
        guild_context, [replace(to_imported_row(make_message(0, "lol"), "undated"), id="repeat")], HISTORY
    )
    assert await get_stored_texts(guild_context) == ["lol", "lol"]


@pytest.mark.parametrize("time_format", ["exact", "local"])
async def test_the_row_of_a_message_that_was_never_seen_is_found_by_its_neighbours(guild_context, time_format):
    deleted_message = make_message(1, SECRET_TEXT)
    live_messages = [
        make_message(0, "before"),
        make_message(2, "same minute", BEN, sent_at=deleted_message.sent_at + 2000),
        make_message(3, "after"),
    ]
    distant_message = make_message(4, "same minute of another hour", sent_at=deleted_message.sent_at - 9 * HOUR)
    rows = [to_imported_row(message, time_format) for message in (deleted_message, distant_message, *live_messages)]
    await messages.ingest_messages(guild_context, rows, HISTORY)

    async def fetch_neighbours(_):
        return live_messages

    await unseen_deletions.erase_matching_rows(
        guild_context, [replace(deleted_message, author="", text="")], fetch_neighbours, record_tombstones=True
    )
    await messages.ingest_messages(guild_context, rows, HISTORY)
    assert await get_stored_texts(guild_context) == sorted(
        message.text for message in (distant_message, *live_messages)
    )


async def test_the_timestamp_of_an_unseen_deleted_message_rejects_its_row(guild_context):
    deleted_message, kept_message = (
        make_message(0, SECRET_TEXT),
        make_message(1, "a second later", sent_at=START_TIME + 1000),
    )
    await unseen_deletions.erase_matching_rows(
        guild_context, [replace(deleted_message, author="", text="")], None, record_tombstones=True
    )
    await messages.ingest_messages(
        guild_context, [to_imported_row(deleted_message), to_imported_row(kept_message)], HISTORY
    )
    assert await get_stored_texts(guild_context) == [kept_message.text]


@pytest.mark.parametrize("channel_type", ["thread", "channel"])
async def test_reassigned_rows_are_erased_with_their_original_channel(guild_context, channel_type):
    original_channel, rows = "4" * 18, [to_imported_row(make_message(0, SECRET_TEXT, channel="4" * 18))]
    await messages.ingest_messages(guild_context, rows, IngestionMode(is_history=True, fallback_channel=CHANNEL))
    await (
        erasure.remove_thread(guild_context, original_channel)
        if channel_type == "thread"
        else erasure.remove_channel(guild_context, original_channel, is_deleted=True)
    )
    assert await messages.ingest_messages(
        guild_context, rows, IngestionMode(is_history=True, fallback_channel=CHANNEL)
    ) == {IngestionOutcome.DELETED: 1}
    assert await get_stored_texts(guild_context) == []


@pytest.mark.parametrize("time_format", TIME_FORMATS)
async def test_rows_from_before_an_opt_out_are_rejected_in_any_time_zone(guild_context, time_format):
    await consent.opt_out(guild_context, ANN)
    await consent.opt_in(guild_context, ANN, START_TIME + MINUTE)
    assert await messages.ingest_messages(
        guild_context, [to_imported_row(make_message(0, SECRET_TEXT), time_format)], HISTORY
    ) == {IngestionOutcome.OPTED_OUT: 1}


@pytest.mark.parametrize("is_imported_first", [True, False])
async def test_deleting_a_stock_phrase_keeps_the_undated_rows_that_repeat_it(guild_context, is_imported_first):
    greeting = make_message(0, "おはようございます")
    rows = [replace(to_imported_row(greeting, "undated"), id=f"r.{repeat}") for repeat in range(30)]
    await messages.ingest_messages(guild_context, [*rows[:29], greeting] if is_imported_first else [greeting], HISTORY)
    await messages.erase_deleted_messages(guild_context, [greeting.id])
    await messages.ingest_messages(guild_context, rows[:29], HISTORY)
    await messages.ingest_messages(guild_context, rows[29:], HISTORY)
    assert await get_stored_texts(guild_context) == [greeting.text] * 30


@pytest.mark.parametrize("is_imported_first", [True, False])
@pytest.mark.parametrize("copy_count", [1, 5])
async def test_undated_rows_with_a_phone_number_are_erased_once_its_messages_are_deleted(
    guild_context, is_imported_first, copy_count
):
    discord_messages = [make_message(number, "09012345678") for number in range(copy_count)]
    rows = [replace(to_imported_row(message, "undated"), id=f"r.{message.id}") for message in discord_messages]
    await messages.ingest_messages(
        guild_context, [*rows, *discord_messages] if is_imported_first else discord_messages, HISTORY
    )
    for message in discord_messages:
        await messages.erase_deleted_messages(guild_context, [message.id])
    await messages.ingest_messages(guild_context, rows, HISTORY)
    assert await get_stored_texts(guild_context) == []


@pytest.mark.parametrize("is_deleted", [True, False])
async def test_replies_that_only_begin_with_a_mention_are_no_duplicates(guild_context, is_deleted):
    reply = make_message(0, f"<@{BEN}> see you at the station")
    duplicate_row = to_imported_row(reply, "local", text="@Bee Keeper see you at the station")
    other_row = to_imported_row(make_message(0, "@Bee Keeper thanks for lunch", sent_at=START_TIME - 3 * HOUR), "local")
    await messages.ingest_messages(guild_context, [reply], HISTORY)
    if is_deleted:
        await messages.erase_deleted_messages(guild_context, [reply.id])
    for rows in ([other_row], [duplicate_row]):
        await messages.ingest_messages(guild_context, rows, HISTORY)
    assert await get_stored_texts(guild_context) == sorted(
        [other_row.text] if is_deleted else [other_row.text, reply.text]
    )


@pytest.mark.parametrize("time_format", TIME_FORMATS)
@pytest.mark.parametrize("is_imported_first", [True, False])
async def test_a_row_from_another_app_is_never_a_duplicate(guild_context, time_format, is_imported_first):
    greeting = make_message(0, "おはようございます")
    row = replace(to_imported_row(greeting, time_format), source=MessageSource.OTHER_APP)
    for batch in ([row], [greeting])[:: 1 if is_imported_first else -1]:
        await messages.ingest_messages(guild_context, batch, HISTORY)
    assert await get_stored_texts(guild_context) == [greeting.text] * 2
    await messages.erase_deleted_messages(guild_context, [greeting.id])
    assert await messages.ingest_messages(guild_context, [row], HISTORY) == {IngestionOutcome.KNOWN: 1}
    assert await get_stored_texts(guild_context) == [greeting.text]


async def test_an_unseen_deletion_erases_no_minute_precision_row_without_a_matched_neighbour(guild_context):
    deleted_message = make_message(0, "")
    rows = [
        to_imported_row(make_message(0, "by chance", author, sent_at=START_TIME // MINUTE * MINUTE))
        for author in (ANN, BEN)
    ]
    await messages.ingest_messages(guild_context, rows, HISTORY)

    async def fetch_no_neighbours(_):
        return []

    await unseen_deletions.erase_matching_rows(
        guild_context, [replace(deleted_message, author="")], fetch_no_neighbours, record_tombstones=True
    )
    assert await get_stored_texts(guild_context) == ["by chance"] * 2
