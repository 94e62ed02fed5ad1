"""`whosaid run` as a subprocess, over real sockets."""

import asyncio
import signal
import sys
from datetime import timedelta

import pytest
from discord.ext import commands
from discord.utils import utcnow

from tests.support.chat import DISTINCTIVE_WORDS, write_chat
from tests.support.databases import query_database
from tests.support.loopback import wait_until
from tests.support.loopback.state import BOT_USER
from whosaid_bot.cli.run import Bot, ShardedBot
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.storage.data_directory import DataDirectory

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="stops the bot with POSIX signals")

HISTORY_ROUTE = "GET /channels/*/messages"


async def test_a_first_start_then_a_resume_then_a_new_session_miss_nothing(sandbox):
    discord, sandbox_guild = sandbox.discord, sandbox.add_sandbox_guild()
    bot = await sandbox.start_bot()
    assert {"whosaid", "spamcheck", "whosaid-admin"} <= {command["name"] for command in discord.commands}
    await sandbox_guild.invoke_admin_command(
        "whosaid-admin channel add", channel=sandbox_guild.channel
    ).wait_for_reply()
    edited, deleted, flagged, unflagged, *_ = sandbox_guild.send_chat(80)
    discord.add_reaction(unflagged, sandbox_guild.admin, "🚫")
    await wait_until(lambda: sandbox_guild.is_learned() and sandbox_guild.get_flagged_ids())
    assert await sandbox_guild.request_guess() == "ben"
    await bot.wait_for_output("Ready as")

    discord.gateway.disconnect()
    sandbox_guild.send_chat(10, seed=1)
    await wait_until(sandbox_guild.is_learned)
    assert (len(discord.gateway.identify_payloads), len(discord.gateway.resume_payloads)) == (1, 1)

    discord.gateway.invalidate_sessions()
    sandbox_guild.send_chat(10, seed=2)
    discord.edit_message(edited, content="second thoughts")
    discord.delete_message(deleted)
    discord.add_reaction(flagged, sandbox_guild.admin, "🚫")
    discord.remove_reaction(unflagged, sandbox_guild.admin, "🚫")
    await wait_until(lambda: sandbox_guild.is_learned() and sandbox_guild.get_flagged_ids() == {flagged["id"]})
    assert len(discord.gateway.identify_payloads) == 2
    await bot.stop(signal.SIGINT)


async def test_a_backfill_survives_a_429_a_503_and_a_restart(sandbox):
    discord, sandbox_guild = sandbox.discord, sandbox.add_sandbox_guild()
    await sandbox_guild.opt_in()
    sandbox_guild.send_chat(1800, at=utcnow() - timedelta(days=30))
    bot = await sandbox.start_bot()
    await sandbox_guild.wait_for_catch_up()
    discord.inject_error(HISTORY_ROUTE, 429, times=2, after=2)
    discord.inject_error(HISTORY_ROUTE, 503, after=7)
    # Every request from the 1,300th message on fails, so the bot is stopped during the backfill.
    discord.inject_error(HISTORY_ROUTE, 503, after=15, times=1000)
    sandbox_guild.invoke_admin_command("whosaid-admin backfill", channel=sandbox_guild.channel)
    await wait_until(lambda: sandbox_guild.query("SELECT 1 FROM backfills WHERE read >= 1000"))
    await bot.stop()
    assert sandbox_guild.query("SELECT read, learned FROM backfills") == [(1000, 1000)]

    discord.injected_errors.clear()
    discord.requests.clear()
    bot = await sandbox.start_bot()
    await wait_until(lambda: "1,800 read, 1,800 newly learned" in str(discord.find_requests("PATCH /channels/*")))
    assert sandbox_guild.is_learned()
    assert len(discord.find_requests(HISTORY_ROUTE)) < 18
    await bot.stop()


async def test_stopping_under_load_loses_nothing(sandbox):
    sandbox_guild = sandbox.add_sandbox_guild()
    await sandbox_guild.opt_in()
    bot = await sandbox.start_bot()
    for seed in range(8):
        sandbox.discord.delete_message(sandbox_guild.send_chat(50, seed)[0])
        sandbox_guild.invoke_admin_command("whosaid", text="omg ramen")
        await asyncio.sleep(0.01)
    await wait_until(lambda: sandbox_guild.query("SELECT 1 FROM messages"))
    sandbox_guild.send_chat(500, seed=8)
    assert "WARNING" not in await bot.stop()
    assert [file.suffix for file in sandbox.data_directory.path.glob("*.db*")] == [".db"]

    bot = await sandbox.start_bot()
    await wait_until(sandbox_guild.is_learned)
    await bot.stop()


@pytest.mark.parametrize("shards", ["", "1"], ids=["plain", "sharded"])
async def test_an_in_flight_reply_finishes_before_shutdown(sandbox, shards):
    sandbox_guild = sandbox.add_sandbox_guild()
    bot = await sandbox.start_bot(WHOSAID_SHARD_COUNT=shards)
    # discord.py tries again a second later.
    sandbox.discord.inject_error("POST /interactions/*", 500)
    interaction = sandbox_guild.invoke_admin_command("whosaid", text="hello")
    await wait_until(lambda: sandbox.discord.find_requests("POST /interactions/*"))
    await bot.stop()
    assert interaction.replies


@pytest.mark.parametrize("bot_class", [Bot, ShardedBot])
async def test_an_event_that_comes_while_closing_or_after_starts_no_handler(bot_class):
    handled_events = []

    class Late(commands.Cog):
        async def cog_unload(self):
            bot.dispatch("ready")

    async def on_ready():
        handled_events.append("ready")

    async with bot_class() as bot:
        bot.add_listener(on_ready)
        await bot.add_cog(Late())
        bot.dispatch("ready")
    bot.dispatch("ready")
    await asyncio.sleep(0)
    assert handled_events == ["ready"]


SIGTERM_ON_IMPORT_SCRIPT = """
import runpy, signal, sys
module = sys.argv.pop(1)
sys.addaudithook(lambda event, details: event == "import" and details[0] == module and signal.raise_signal(15))
runpy.run_module("tests.support.loopback_main", run_name="__main__")
"""


@pytest.mark.parametrize("module", ["whosaid_bot.cli.support.connection", "whosaid_bot.extension"])
async def test_a_signal_while_the_bot_is_loading_stops_it_cleanly(sandbox, module):
    output = await sandbox.spawn("-c", SIGTERM_ON_IMPORT_SCRIPT, module, sandbox.discord.port, "run").wait_for_exit()
    assert output.endswith("Stopped.\n")
    assert not sandbox.discord.gateway.identify_payloads


async def test_stopping_while_the_commands_are_being_synced_is_clean(sandbox):
    sandbox.discord.inject_error("PUT /applications/*", 500, times=5)
    bot = sandbox.start("run")
    await wait_until(lambda: sandbox.discord.find_requests("PUT /applications/*"))
    await bot.stop()
    assert not sandbox.discord.gateway.identify_payloads


async def test_two_shard_processes_share_a_data_directory_and_handle_only_their_own_guilds(sandbox):
    # These fall on shards 0, 1, 0, 1 and 0. The last three removed the bot long ago.
    discord, sandbox_guilds = sandbox.discord, [sandbox.add_sandbox_guild() for _ in range(5)]
    active_guilds, removed_guilds = sandbox_guilds[:2], sandbox_guilds[2:]
    async with GuildRegistry(sandbox.data_directory) as guild_registry:
        for sandbox_guild in sandbox_guilds:
            await (await guild_registry.open(sandbox_guild.id)).update_config(
                application=int(BOT_USER["id"]), removed_at=int(sandbox_guild in removed_guilds)
            )
    for sandbox_guild in active_guilds:
        await sandbox_guild.opt_in()
    for sandbox_guild in removed_guilds:
        discord.remove_guild(sandbox_guild.guild)

    first = await sandbox.start_bot(WHOSAID_SHARD_COUNT="2", WHOSAID_SHARD_IDS="0")
    # Maintenance visits the databases in order, so it has now processed all the others.
    await first.wait_for_output(f"Erased the store of server {removed_guilds[-1].id}")
    assert sandbox.data_directory.list_database_names() == [
        sandbox_guild.id for sandbox_guild in (*active_guilds, removed_guilds[1])
    ]
    assert active_guilds[1].query("SELECT value->>'removed_at' FROM meta WHERE key = 'settings'") == [(0,)]

    second = await sandbox.start_bot(WHOSAID_SHARD_COUNT="2", WHOSAID_SHARD_IDS="1")
    for sandbox_guild in active_guilds:
        sandbox_guild.send_chat(80)
        await wait_until(sandbox_guild.is_learned)
        assert await sandbox_guild.request_guess() == "ben"
    await second.wait_for_output(f"Erased the store of server {removed_guilds[1].id}")
    await asyncio.gather(first.stop(), second.stop())
    assert sandbox.data_directory.list_database_names() == [sandbox_guild.id for sandbox_guild in active_guilds]
    assert [identify["shard"] for identify in discord.gateway.identify_payloads] == [[0, 2], [1, 2]]
    assert len(discord.find_requests("PUT /applications/*")) == 1


async def test_an_import_and_a_backup_work_beside_the_bot_and_the_backup_restores(sandbox):
    sandbox_guild = sandbox.add_sandbox_guild()
    await sandbox_guild.opt_in()
    authors = [member["user"]["id"] for member in sandbox_guild.members]
    chat_path = write_chat(sandbox.root / "chat.jsonl", 2000, authors=authors)
    bot = await sandbox.start_bot()

    async def run_during_chat(*arguments):
        child = sandbox.start(*arguments)
        while child.process.poll() is None:
            sandbox_guild.send_chat(1)
            await asyncio.sleep(0.05)
        return await child.wait_for_exit()

    assert "Learned 2,000" in await run_during_chat(
        "import", chat_path, "--guild", sandbox_guild.id, "--channel", sandbox_guild.channel["id"]
    )
    await wait_until(sandbox_guild.is_learned)
    assert await sandbox_guild.request_guess() == "ben"
    before = set(sandbox_guild.query("SELECT id, text FROM messages"))
    backup_directory = DataDirectory(sandbox.root / "backup", sandbox.data_directory.key)
    assert "Copied 1 of 1" in await run_during_chat("backup", backup_directory.path)
    assert before <= set(
        query_database(sandbox_guild.id, "SELECT id, text FROM messages", data_directory=backup_directory)
    )

    files = [*sandbox.data_directory.path.iterdir(), *backup_directory.path.iterdir()]
    assert {".db", ".db-wal", ".index"} <= {file.suffix for file in files}
    plaintext_markers = [
        text.encode() for text in (*DISTINCTIVE_WORDS, *authors, "SQLite format") if len(text.encode()) > 5
    ]
    assert not [(file, text) for file in files for text in plaintext_markers if text in file.read_bytes()]
    assert "The bot is running" in await sandbox.run_in_process("restore", backup_directory.path, "--yes", status=1)
    assert "WARNING" not in await bot.stop()

    await sandbox.run_in_process("restore", backup_directory.path, "--yes")
    bot = await sandbox.start_bot()
    await wait_until(sandbox_guild.is_learned)
    assert await sandbox_guild.request_guess() == "ben"
    await bot.stop()


async def test_an_unusable_database_gets_an_error_reply_and_does_not_affect_other_guilds(sandbox):
    damaged, newer, healthy = sandbox_guilds = [sandbox.add_sandbox_guild() for _ in range(3)]
    for sandbox_guild in sandbox_guilds:
        await sandbox_guild.opt_in()
    sandbox.data_directory.get_database_path(damaged.id).write_bytes(b"\x55" * 8192)
    newer.query("PRAGMA user_version = 99")
    bot = await sandbox.start_bot()
    for sandbox_guild in sandbox_guilds:
        sandbox_guild.send_chat(60)
    await wait_until(healthy.is_learned)

    assert "data is damaged" in await damaged.request_guess()
    assert "from a newer whosaid" in await newer.request_guess()
    assert await healthy.request_guess() == "ben"
    log = await bot.stop()
    assert f"{damaged.id}.db is damaged" in log
    assert log.count("is damaged") < 10
