"""Runs real `whosaid` processes, with their own data directory and loopback Discord server."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.chat import DISTINCTIVE_WORDS, MEMBERS, generate_chat_lines
from tests.support.command import run_cli
from tests.support.databases import query_database
from tests.support.loopback import TOKEN, LoopbackServer, wait_until
from whosaid_bot.clock import DAY, HOUR, get_system_time
from whosaid_bot.features.admin.rules import overview
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.settings import Settings
from whosaid_bot.storage.data_directory import DataDirectory

REPOSITORY_ROOT = Path(__file__).parents[2]
KEY = "test key"


@dataclass
class ChildProcess:
    process: subprocess.Popen
    log_path: Path

    @property
    def output(self):
        return self.log_path.read_text(encoding="utf-8", errors="replace")

    async def wait_for_output(self, text):
        await wait_until(lambda: self.process.poll() is not None or text in self.output)
        assert text in self.output, self.output

    async def wait_for_exit(self, expected_status=0):
        """Wait for exit with `expected_status`, and return the output.

        It must have no traceback, message text, token or key.
        """
        await wait_until(lambda: self.process.poll() is not None)
        output = self.output
        assert self.process.returncode == expected_status, output
        forbidden_texts = ("Traceback", "failed with", "never retrieved", "Unclosed", TOKEN, KEY, *DISTINCTIVE_WORDS)
        # A temporary directory's random name may contain a short word.
        without_paths = output.replace(str(self.log_path.parent), "")
        assert not [text for text in forbidden_texts if text in without_paths], output
        return output

    async def stop(self, signal_number=signal.SIGTERM):
        self.process.send_signal(signal_number)
        output = await self.wait_for_exit()
        assert output.endswith("Stopped.\n"), output
        return output

    def kill(self):
        self.process.kill()
        self.process.wait()


class SandboxGuild:
    """A loopback guild with one channel, the `MEMBERS`, and a moderator who is also an admin."""

    def __init__(self, discord, data_directory):
        self.discord, self.data_directory = discord, data_directory
        self.guild = discord.add_guild()
        self.id = self.guild["id"]
        self.channel = discord.add_channel(self.guild)
        self.members = [discord.add_member(self.guild, name) for name in MEMBERS]
        self.admin = discord.add_member(self.guild, "admin", manage_guild=True, manage_messages=True)

    async def opt_in(self, *channels):
        """Opt `channels` in with a timestamp of one day ago, as if the bot had been offline since."""
        async with GuildRegistry(self.data_directory) as guild_registry:
            guild_registry.clock.observe_past(get_system_time())  # As the admin's interaction would.
            guild_context = await guild_registry.open(self.id)
            for channel in channels or [self.channel]:
                await overview.add_channel(guild_context, channel["id"], guild_registry.clock() - DAY)

    async def wait_for_catch_up(self):
        """Wait until the bot has caught up on the day of history that `opt_in` left unread."""
        cutoff = get_system_time() - HOUR
        await wait_until(lambda: self.query("SELECT 1 FROM channels WHERE synced_at > ?", cutoff))

    def send_chat(self, count, seed=0, **options):
        return [
            self.discord.send_message(self.channel, self.members[member_index], text, **options)
            for member_index, text in generate_chat_lines(count, seed)
        ]

    def invoke_admin_command(self, name, **options):
        return self.discord.invoke_command(self.channel, self.admin, name, **options)

    async def request_guess(self, text="omg ramen later lol"):
        """Run /whosaid on `text`. Return the top-ranked name, or the reply's text if it has no embed."""
        reply = await self.invoke_admin_command("whosaid", text=text).wait_for_reply()
        if not reply.get("embeds"):
            return reply["content"]
        return next(line for line in reply["embeds"][0]["description"].splitlines() if "%" in line).split()[-1]

    def query(self, sql, *parameters):
        return query_database(self.id, sql, *parameters, data_directory=self.data_directory)

    def is_learned(self):
        """Return whether the database holds exactly the members' current messages in the channel."""
        messages = (self.discord.messages[str(id_)] for id_ in self.discord.history[self.channel["id"]])
        expected_rows = {
            (message["id"], message["content"]) for message in messages if not message["author"].get("bot")
        }
        return expected_rows == set(self.query("SELECT id, text FROM messages WHERE source = 'discord'"))

    def get_flagged_ids(self):
        return {target for (target,) in self.query("SELECT target FROM labels WHERE spam")}


class Sandbox:
    def __init__(self, discord, root):
        self.discord, self.root = discord, root
        self.data_directory = DataDirectory.from_settings(Settings(root / "data", root / "config" / "key", KEY))
        self.children = []

    def add_sandbox_guild(self):
        return SandboxGuild(self.discord, self.data_directory)

    def start(self, *arguments, port=None, main="tests.support.loopback_main", **variables):
        """Start `whosaid ARGUMENTS`, pointed at the loopback server."""
        return self.spawn("-m", main, port or self.discord.port, *arguments, **variables)

    async def run_in_process(self, *arguments, **variables):
        """Run a subcommand that needs no Discord in this process, which is quicker than starting one."""
        variables = {"WHOSAID_KEY": KEY, "WHOSAID_DATA_DIR": str(self.data_directory.path)} | variables
        return await asyncio.to_thread(run_cli, *arguments, **variables)

    def spawn(self, *arguments, **variables):
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(str(REPOSITORY_ROOT / part) for part in ("", "bot", "classifier")),
            "PYTHONUNBUFFERED": "1",
            "DISCORD_TOKEN": TOKEN,
            "WHOSAID_KEY": KEY,
            "WHOSAID_DATA_DIR": str(self.data_directory.path),
        }
        log_path = self.root / f"{len(self.children)}.log"
        with log_path.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, *map(str, arguments)],
                cwd=self.root,
                env=environment | variables,
                stdout=output,
                stderr=output,
            )
        self.discord.process_ids.add(process.pid)
        self.children.append(ChildProcess(process, log_path))
        return self.children[-1]

    async def start_bot(self, **variables):
        """Start the bot, and return its process once it has identified with the gateway."""
        identify_count = len(self.discord.gateway.identify_payloads)
        bot = self.start("run", **variables)
        await wait_until(
            lambda: len(self.discord.gateway.identify_payloads) > identify_count or bot.process.poll() is not None
        )
        assert bot.process.poll() is None, bot.output
        return bot


@asynccontextmanager
async def open_sandbox(root, **server_options):
    """Yield a `Sandbox`. On exit, fail if a request matched no route or an interaction missed its deadline."""
    # Prevent child processes from finding a `.env` in a parent directory.
    (root / ".env").touch()
    async with LoopbackServer(**server_options) as discord:
        sandbox = Sandbox(discord, root)
        try:
            yield sandbox
        finally:
            for child in sandbox.children:
                child.kill()
    assert not discord.unrouted_requests
    assert not discord.expired_interactions, f"These missed the deadline: {discord.expired_interactions}"
