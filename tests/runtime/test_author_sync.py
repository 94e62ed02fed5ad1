import asyncio
import threading
from contextlib import asynccontextmanager

import pytest

from whosaid_bot.core import consent, messages
from whosaid_bot.core.ingestion import HISTORY
from whosaid_bot.message import Message, MessageSource
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.storage import backfills
from whosaid_bot.storage.backfills import BackfillJob
from whosaid_classifier.authors import AuthorModel

TEXTS = ["ramen later?", "lol same", "don't go!", "go go go", "좋네요ㅋㅋㅋ"]
NEW_AUTHOR_MESSAGE = Message("new", "d", "quokka", "x", source=MessageSource.JSON_LINES)


async def ingest_sample_messages(guild_context, count):
    sample_messages = [
        Message(f"m{n}", "abc"[n % 3], f"{TEXTS[n % 5]} {n % 97}", "x", source=MessageSource.JSON_LINES)
        for n in range(count)
    ]
    await messages.ingest_messages(guild_context, sample_messages, HISTORY)


async def get_message_counts(guild_context):
    async with asyncio.timeout(20):
        return (await guild_context.author_sync.get_snapshot()).model.message_counts()


@asynccontextmanager
async def block_in_model_method(monkeypatch, method, coroutine):
    """Run `coroutine` until it enters the `AuthorModel` method named `method`, and block it there until exit."""
    entered, proceed, original_method = threading.Event(), threading.Event(), getattr(AuthorModel, method)

    def block():
        entered.set()
        proceed.wait(60)

    def blocking_fit(model, held_out_messages):
        block()
        return original_method(model, held_out_messages)

    def blocking_dump(model):
        block()
        yield from original_method(model)

    with monkeypatch.context() as patch:
        patch.setattr(AuthorModel, method, {"fit": blocking_fit, "dump": blocking_dump}[method])
        task = asyncio.create_task(coroutine)
        try:
            assert await asyncio.to_thread(entered.wait, 20)
            yield
        finally:
            proceed.set()
            await task


@pytest.mark.parametrize("method", ["fit", "dump"])
async def test_snapshots_are_available_and_current_during_a_refit_or_save(guild_registry, monkeypatch, method):
    guild_context, other_context = await guild_registry.open("1"), await guild_registry.open("2")
    await ingest_sample_messages(guild_context, 600)
    await guild_context.author_sync.sync(refit=True)
    await messages.ingest_messages(guild_context, [NEW_AUTHOR_MESSAGE], HISTORY)
    async with block_in_model_method(monkeypatch, method, guild_context.author_sync.flush(refit=True)):
        await messages.erase_deleted_messages(guild_context, ["m0", "new"])
        assert await get_message_counts(guild_context) == {"a": 199, "b": 200, "c": 200}
        await ingest_sample_messages(other_context, 30)
        assert await get_message_counts(other_context) == {"a": 10, "b": 10, "c": 10}
    assert await get_message_counts(guild_context) == {"a": 199, "b": 200, "c": 200}


async def test_a_snapshot_never_changes(guild_registry):
    guild_context = await guild_registry.open("1")
    await ingest_sample_messages(guild_context, 30)
    old_snapshot = await guild_context.author_sync.get_snapshot()
    await messages.ingest_messages(guild_context, [NEW_AUTHOR_MESSAGE], HISTORY)
    await consent.opt_out(guild_context, "a")
    assert await get_message_counts(guild_context) == {"b": 10, "c": 10, "d": 1}
    assert old_snapshot.model.message_counts() == {"a": 10, "b": 10, "c": 10}


async def test_a_model_reflects_another_processes_ingestion_and_erasure(data_directory, guild_registry):
    local_context = await guild_registry.open("1")
    await ingest_sample_messages(local_context, 600)
    await local_context.author_sync.sync()
    async with GuildRegistry(data_directory) as other_registry:
        other_context = await other_registry.open("1")
        await messages.ingest_messages(other_context, [NEW_AUTHOR_MESSAGE], HISTORY)
        await consent.opt_out(other_context, "a")
    assert await get_message_counts(local_context) == {"b": 200, "c": 200, "d": 1}


async def test_another_processes_erasure_is_visible_during_a_refit(data_directory, guild_registry, monkeypatch):
    local_context = await guild_registry.open("1")
    await ingest_sample_messages(local_context, 90)
    async with block_in_model_method(monkeypatch, "fit", local_context.author_sync.flush(refit=True)):
        async with GuildRegistry(data_directory) as other_registry:
            other_context = await other_registry.open("1")
            await consent.opt_out(other_context, "a")
        assert await get_message_counts(local_context) == {"b": 30, "c": 30}
    assert await get_message_counts(local_context) == {"b": 30, "c": 30}


@pytest.mark.parametrize("count", [30, 2500])
async def test_the_first_snapshot_after_another_processes_import_includes_all_of_it(
    data_directory, guild_registry, count
):
    local_context = await guild_registry.open("1")
    assert await get_message_counts(local_context) == {}
    async with GuildRegistry(data_directory) as other_registry:
        other_context = await other_registry.open("1")
        await ingest_sample_messages(other_context, count)
        await other_context.author_sync.flush()
    assert sum((await get_message_counts(local_context)).values()) == count


async def test_an_evicted_model_is_reloaded_without_retraining(guild_registry, monkeypatch):
    guild_context = await guild_registry.open("1")
    await ingest_sample_messages(guild_context, 300)
    await guild_context.author_sync.sync(refit=True)
    async with asyncio.timeout(20):
        while not guild_context.author_sync.release():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    monkeypatch.delattr(AuthorModel, "learn_many")
    monkeypatch.delattr(AuthorModel, "fit")
    assert await get_message_counts(guild_context) == {"a": 100, "b": 100, "c": 100}


async def ingest_and_fit_weights(guild_context, count):
    await ingest_sample_messages(guild_context, count)
    return (await guild_context.author_sync.sync(refit=True)).model.dump_weights()


async def test_weights_are_refitted_as_a_guild_grows(guild_registry):
    guild_context = await guild_registry.open("1")
    first, second, third = [await ingest_and_fit_weights(guild_context, count) for count in (600, 610, 1500)]
    assert AuthorModel().dump_weights() != first == second != third


async def test_a_running_backfill_defers_the_refit(guild_registry):
    guild_context = await guild_registry.open("1")
    async with guild_context.database.begin_write() as tx:
        await backfills.insert_job(tx, BackfillJob("x", "1", 0, 0))
    first, second = [await ingest_and_fit_weights(guild_context, count) for count in (600, 1500)]
    async with guild_context.database.begin_write() as tx:
        await tx.execute("DELETE FROM backfills")
    assert first == second != await ingest_and_fit_weights(guild_context, 1500)
