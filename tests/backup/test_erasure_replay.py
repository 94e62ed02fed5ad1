"""After the current database's erasures are replayed, a backup contains exactly the data that was not erased."""

import shutil
from dataclasses import replace

import pytest

from tests.support.databases import find_tables_containing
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
from whosaid_bot.backup import erasure_replay
from whosaid_bot.clock import DAY
from whosaid_bot.core import consent, erasure, labels, messages, unseen_deletions
from whosaid_bot.core.aliases import move_messages
from whosaid_bot.core.ingestion import HISTORY
from whosaid_bot.features.admin.rules import overview
from whosaid_bot.message import MessageSource
from whosaid_bot.storage import account_names, aliases

THREAD, OTHER_CHANNEL = "4" * 18, "5" * 18
ERASED_MESSAGE = make_message(0, "zanzibar", thread=THREAD)
RETAINED_MESSAGE = make_message(1, "kept", BEN, channel=OTHER_CHANNEL, sent_at=START_TIME + 2 * DAY)


async def open_backup(guild_registry, guild_context):
    await guild_context.database.truncate_wal()
    shutil.copy(guild_context.database.path, guild_registry.data_directory.get_database_path("2"))
    return await guild_registry.open("2")


async def opt_out_and_in(guild_context):
    await consent.opt_out(guild_context, ANN)
    await consent.opt_in(guild_context, ANN, guild_context.clock())


async def request_departure(guild_context):
    async with guild_context.database.begin_write() as tx:
        await erasure.request_departure(guild_context, tx, ANN, guild_context.clock())


async def remove_and_readd_channel(guild_context):
    await erasure.remove_channel(guild_context, CHANNEL, is_deleted=False)
    await overview.add_channel(guild_context, CHANNEL, guild_context.clock())


ERASURES = {
    "opt-out": lambda server: consent.opt_out(server, ANN),
    "opt-out and opt-in": opt_out_and_in,
    "departure": request_departure,
    "deletion": lambda server: messages.erase_deleted_messages(server, [ERASED_MESSAGE.id]),
    "edit": lambda server: messages.ingest_messages(
        server, [replace(ERASED_MESSAGE, text="", edited_at=START_TIME + 1)]
    ),
    "thread": lambda server: erasure.remove_thread(server, THREAD),
    "channel deleted": lambda server: erasure.remove_channel(server, CHANNEL, is_deleted=True),
    "channel removed and added": remove_and_readd_channel,
}


@pytest.fixture
async def current(guild_registry):
    guild_context = await open_test_guild(guild_registry)
    await overview.add_channel(guild_context, OTHER_CHANNEL, 0)
    await messages.ingest_messages(guild_context, [ERASED_MESSAGE, RETAINED_MESSAGE], HISTORY)
    return guild_context


@pytest.mark.parametrize("erase", ERASURES.values(), ids=ERASURES)
async def test_each_erasure_after_the_backup_is_replayed(guild_registry, current, erase):
    await labels.label_message(current, ERASED_MESSAGE, spam=False, moderator=BEN, via="button")
    restored = await open_backup(guild_registry, current)
    await erase(current)
    await erasure_replay.replay_erasures(current, restored)
    assert find_tables_containing("2", "zanzibar") == set()
    assert "kept" in await get_stored_texts(restored)
    assert restored.config.channels.keys() == current.config.channels.keys()
    await messages.ingest_messages(restored, [ERASED_MESSAGE])
    assert "zanzibar" not in await get_stored_texts(restored)


async def test_reset_is_replayed_only_if_it_followed_the_backup(guild_registry, current):
    await erasure.reset_guild(current, START_TIME)
    await messages.ingest_messages(current, [RETAINED_MESSAGE], HISTORY)
    restored = await open_backup(guild_registry, current)
    assert (await erasure_replay.replay_erasures(current, restored)).erased_message_count == 0
    await erasure.reset_guild(current, START_TIME + 1)
    replay_counts = await erasure_replay.replay_erasures(current, restored)
    assert (replay_counts.reset_count, replay_counts.erased_message_count) == (1, 1)


async def test_later_consent_changes_and_edits_are_replayed(guild_registry, current):
    restored = await open_backup(guild_registry, current)
    await opt_out_and_in(current)
    await messages.ingest_messages(
        current, [replace(RETAINED_MESSAGE, text="reworded", edited_at=RETAINED_MESSAGE.sent_at + 1)]
    )
    replay_counts = await erasure_replay.replay_erasures(current, restored)
    await messages.ingest_messages(restored, [make_message(2, "back in", sent_at=current.clock())])
    assert await get_stored_texts(restored) == ["back in", "reworded"]
    assert (replay_counts.opt_out_count, replay_counts.edit_count, replay_counts.erased_message_count) == (1, 1, 1)


async def test_opt_out_recorded_only_in_the_backup_is_preserved(guild_registry, current):
    await consent.opt_in(current, ANN, START_TIME)
    restored = await open_backup(guild_registry, current)
    await consent.opt_out(restored, ANN)
    await erasure_replay.replay_erasures(current, restored)
    await messages.ingest_messages(restored, [make_message(2, "still out", sent_at=current.clock())])
    assert await get_stored_texts(restored) == ["kept"]


async def test_join_first_erases_members_who_had_not_opted_in_when_it_was_enabled(guild_registry, current):
    restored = await open_backup(guild_registry, current)
    await consent.opt_in(current, BEN, START_TIME)
    await consent.enable_join_first(current)
    await consent.opt_in(current, ANN, current.clock() + 1)
    await erasure_replay.replay_erasures(current, restored)
    assert await get_stored_texts(restored) == ["kept"] and restored.config.join_first


async def test_expiry_is_replayed_and_the_shorter_retention_applies(guild_registry, current):
    restored = await open_backup(guild_registry, current)
    await current.update_config(retention_days=9000)
    await erasure.apply_retention(current, START_TIME + DAY)
    await erasure_replay.replay_erasures(current, restored)
    assert await get_stored_texts(restored) == ["kept"] and restored.config.retention_days == 9000


async def test_erasure_of_imported_rows_is_replayed(guild_registry, current):
    unseen_message, named_row = (
        make_message(7, "unseen"),
        replace(make_message(8, "by name", "Ann"), id="row", source=MessageSource.JSON_LINES),
    )
    await messages.ingest_messages(current, [to_imported_row(unseen_message), named_row], HISTORY)
    restored = await open_backup(guild_registry, current)

    async def fetch_no_neighbours(_):
        return []

    await unseen_deletions.erase_matching_rows(
        current, [replace(unseen_message, author="", text="")], fetch_no_neighbours, record_tombstones=True
    )
    async with current.database.begin_write() as tx:
        await aliases.insert_alias(tx, "Ann", "6" * 18, keep_name=True)
    await consent.opt_out(current, "6" * 18)
    await erasure_replay.replay_erasures(current, restored)
    assert await get_stored_texts(restored) == ["kept", "zanzibar"]


async def test_backup_newer_than_the_current_database_loses_no_data(guild_registry, current):
    await erasure.reset_guild(current, START_TIME)
    await request_departure(current)
    restored = await open_backup(guild_registry, current)
    await erasure.reset_guild(restored, START_TIME + 1)
    async with restored.database.begin_write() as tx:
        await erasure.request_departure(restored, tx, ANN, restored.clock() + 1)
    await messages.ingest_messages(restored, [make_message(2, "back again", sent_at=restored.clock() + DAY)])
    await erasure_replay.replay_erasures(current, restored)
    assert await get_stored_texts(restored) == ["back again"]


@pytest.mark.parametrize("is_recreated", [False, True])
async def test_a_channel_that_format_1_removed_stays_removed(guild_registry, current, is_recreated):
    restored = await open_backup(guild_registry, current)
    await erasure.remove_channel(current, CHANNEL, is_deleted=False)
    async with current.begin_config_write() as tx:
        await tx.execute("DELETE FROM erasure_log")
        await tx.execute("UPDATE channels SET since = since + ?", is_recreated)
    await erasure_replay.replay_erasures(current, restored)
    assert await get_stored_texts(restored) == (["kept", "zanzibar"] if is_recreated else ["kept"])
    assert (CHANNEL in restored.config.channels) == is_recreated


async def test_a_backup_keeps_a_channel_that_an_older_database_never_had(guild_registry, current):
    restored = await open_backup(guild_registry, current)
    await overview.add_channel(restored, "6" * 18, START_TIME)
    await messages.ingest_messages(restored, [make_message(2, "later", channel="6" * 18)])
    await erasure_replay.replay_erasures(current, restored)
    assert "later" in await get_stored_texts(restored)


async def test_label_removal_is_replayed(guild_registry, current):
    mistaken_label = await labels.label_message(
        current, make_message(5, "my address is 1-2-3"), spam=True, moderator=BEN, via="reaction"
    )
    await labels.label_message(current, make_message(6, "buy now"), spam=True, moderator=BEN, via="button")
    restored = await open_backup(guild_registry, current)
    await labels.remove_labels(current, [mistaken_label])
    await erasure_replay.replay_erasures(current, restored)
    assert [label.text for label in await labels.list_effective_labels(restored)] == ["buy now"]
    assert await labels.get_reaction_labels(restored, mistaken_label.target) == ([], {BEN})


async def test_renamed_then_erased_author_is_erased_under_the_old_name(guild_registry, current):
    row = replace(make_message(8, "by name", "Old name"), id="row", source=MessageSource.OTHER_APP)
    await messages.ingest_messages(current, [row], HISTORY)
    restored = await open_backup(guild_registry, current)
    async with current.database.begin_write() as tx:
        for named_at, name in enumerate(["Old name", "New name"]):
            await account_names.record_name(tx, "U1", name, named_at)
    await move_messages(current, [row.id], "New name", former_authors={"Old name"})
    await erasure.erase_author(current, "New name")
    await erasure_replay.replay_erasures(current, restored)
    assert await get_stored_texts(restored) == ["kept", "zanzibar"]
