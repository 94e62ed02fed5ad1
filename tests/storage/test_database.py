import asyncio
import logging
from contextlib import closing

from whosaid_bot.storage import cipher, meta


async def test_urgent_read_bypasses_a_write_and_sees_only_committed_data(guild_registry):
    database = (await guild_registry.open("1")).database
    async with database.begin_write() as write_tx:
        await meta.set_value(write_tx, "answer", 42)
        async with asyncio.timeout(10), database.begin_read(urgent=True) as read_tx:
            assert await meta.get_value(read_tx, "answer") is None
    async with database.begin_read(urgent=True) as read_tx:
        assert await meta.get_value(read_tx, "answer") == 42


async def test_truncate_wal_times_out_on_a_reader_and_restores_the_busy_timeout(guild_registry, data_directory):
    database = (await guild_registry.open("1")).database
    with closing(cipher.open_connection(data_directory.get_database_path("1"), data_directory.key)) as other_connection:
        other_connection.execute("BEGIN")
        other_connection.execute("SELECT * FROM meta").fetchall()
        async with database.begin_write() as tx:
            await meta.set_value(tx, "answer", 42)
        async with asyncio.timeout(cipher.BUSY_TIMEOUT_SECONDS / 2):
            assert not await database.truncate_wal()
    assert await database.truncate_wal()
    async with database.begin_read() as tx:
        assert await tx.fetch_value("PRAGMA busy_timeout") == cipher.BUSY_TIMEOUT_SECONDS * 1000


async def test_debug_log_omits_statement_parameters(guild_registry, caplog):
    database = (await guild_registry.open("1")).database
    with caplog.at_level(logging.DEBUG):
        async with database.begin_write() as tx:
            await meta.set_value(tx, "answer", "quokka")
    assert "INTO meta" in caplog.text and "quokka" not in caplog.text


async def test_urgent_read_bypasses_a_queued_write(guild_registry):
    database, release_event = (await guild_registry.open("1")).database, asyncio.Event()

    async def hold_write_transaction():
        async with database.begin_write():
            await release_event.wait()

    async with database.begin_write():
        queued_write = asyncio.create_task(hold_write_transaction())
        await asyncio.sleep(0)
    try:
        async with asyncio.timeout(10), database.begin_read(urgent=True) as read_tx:
            assert await read_tx.fetch_value("SELECT 1") == 1
    finally:
        release_event.set()
        await queued_write
