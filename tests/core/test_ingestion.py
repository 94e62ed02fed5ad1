"""Tests of the rules that reject incoming messages."""

from dataclasses import replace

import pytest

from tests.support.messages import ANN, BEN, CHANNEL, START_TIME, get_stored_texts, make_message, open_test_guild
from whosaid_bot.core import consent, erasure, messages
from whosaid_bot.core.ingestion import BACKFILL, HISTORY, IngestionOutcome
from whosaid_bot.features.admin.rules import overview
from whosaid_bot.message import MessageSource
from whosaid_bot.storage import aliases

OTHER_CHANNEL = "4" * 18


@pytest.fixture
async def guild_context(guild_registry):
    return await open_test_guild(guild_registry)


async def test_a_version_older_than_a_known_edit_is_rejected(guild_context):
    exported = make_message(0, "call 090-1234-5678", channel=OTHER_CHANNEL, source=MessageSource.JSON_EXPORT)
    await messages.record_edits(guild_context, [replace(exported, text="call", edited_at=START_TIME + 1)])
    assert await messages.ingest_messages(guild_context, [exported], HISTORY) == {IngestionOutcome.KNOWN: 1}
    assert await get_stored_texts(guild_context) == []


async def test_rows_of_an_erased_name_are_rejected_after_mapping_it_to_a_member(guild_context):
    await erasure.erase_author(guild_context, "Hanako")
    async with guild_context.database.begin_write() as tx:
        await aliases.insert_alias(tx, "Hanako", BEN, keep_name=True)
    row = replace(make_message(0, "erased", "Hanako"), id="row", source=MessageSource.JSON_LINES)
    assert await messages.ingest_messages(guild_context, [row], HISTORY) == {IngestionOutcome.AUTHOR_ERASED: 1}


async def test_discord_messages_count_only_in_an_opted_in_channel_and_from_its_notice_on(guild_context):
    message = make_message(0, "private", channel=OTHER_CHANNEL)
    assert await messages.ingest_messages(guild_context, [message], HISTORY) == {IngestionOutcome.NOT_OPTED_IN: 1}
    await overview.add_channel(guild_context, OTHER_CHANNEL, START_TIME + 1)
    assert await messages.ingest_messages(guild_context, [message]) == {IngestionOutcome.NOT_OPTED_IN: 1}
    assert await messages.ingest_messages(guild_context, [message], HISTORY) == {IngestionOutcome.LEARNED: 1}


async def test_a_batch_of_a_cancelled_backfill_is_dropped(guild_context):
    await messages.ingest_messages(guild_context, [make_message(0, "read before the reset", channel=CHANNEL)], BACKFILL)
    assert await get_stored_texts(guild_context) == []


async def test_an_opt_out_during_tokenization_rejects_the_message(guild_context, monkeypatch):
    original_run_in_executor = messages.run_in_executor

    async def opt_out_and_run(*arguments):
        await consent.opt_out(guild_context, ANN)
        return await original_run_in_executor(*arguments)

    monkeypatch.setattr(messages, "run_in_executor", opt_out_and_run)
    assert await messages.ingest_messages(guild_context, [make_message(0, "in flight")]) == {
        IngestionOutcome.OPTED_OUT: 1
    }
    assert await get_stored_texts(guild_context) == []
