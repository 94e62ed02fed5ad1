"""The scenarios in which the crash recovery tests kill a process."""

import asyncio
from datetime import timedelta

from discord.utils import time_snowflake, utcnow

from tests.support.chat import QUERY_TEXTS, generate_chat_lines, write_chat
from tests.support.databases import query_database
from tests.support.loopback import wait_until
from tests.support.sandbox import KEY
from whosaid_bot.core import consent
from whosaid_bot.features.guess.rules import terminal
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.settings import Settings
from whosaid_bot.storage import migrations
from whosaid_bot.storage.cipher import format_raw_key
from whosaid_bot.storage.data_directory import DataDirectory

# The state to compare, without the columns that record when or in which order a row was written.
_STATE_QUERIES = (
    "SELECT id, author, text, channel, thread, sent_at, source, words, counted FROM messages ORDER BY id",
    "SELECT * FROM word_counts ORDER BY 1, 2, 3",
    "SELECT target, text, spam, moderator, author FROM labels ORDER BY 1",
    "SELECT id, consent FROM members ORDER BY 1",
    "SELECT id FROM channels ORDER BY 1",
    "SELECT * FROM erasures",
    "SELECT name, sql FROM sqlite_schema ORDER BY 1",
    "PRAGMA user_version",
    "PRAGMA integrity_check",
)
_CHAT_START = utcnow() - timedelta(minutes=1)


class CrashScenario:
    """A workload to kill.

    `start` returns the child process that does the work, and `recover` finishes the work after a kill.
    `CRASH_POINTS` lists the crash points that the work passes.
    """

    def __init__(self, sandbox, size):
        self.sandbox, self.size, self.sandbox_guild = sandbox, size, sandbox.add_sandbox_guild()

    async def seed(self):
        """Populate the data directory, once. Every trial starts from a copy of it."""

    async def capture_state(self):
        async with GuildRegistry(self.sandbox.data_directory) as guild_registry:
            guesses = await self.compute_guesses(await guild_registry.open(self.sandbox_guild.id))
        assert all(guess.ranking for guess in guesses)
        rankings = [
            [(candidate.author, round(candidate.probability, 5)) for candidate in each_guess.ranking]
            for each_guess in guesses
        ]
        return {sql: self.sandbox_guild.query(sql) for sql in _STATE_QUERIES} | {"guesses": rankings}

    async def compute_guesses(self, guild_context):
        return await terminal.guess_authors(guild_context, [[text] for text in QUERY_TEXTS])

    def build_import_arguments(self, count, seed=0):
        authors = [member["user"]["id"] for member in self.sandbox_guild.members]
        chat_path = write_chat(self.sandbox.root / "chat.jsonl", count, seed, authors)
        return ["import", chat_path, "--guild", self.sandbox_guild.id]

    async def run_import(self, count, *options, seed=0):
        await self.sandbox.run_in_process(*self.build_import_arguments(count, seed), *options)


class BotScenario(CrashScenario):
    async def run_uninterrupted(self):
        await self.finish_process(await self.start())

    async def finish_process(self, child):
        await wait_until(self.is_done)
        await child.stop()

    async def recover(self):
        await self.finish_process(await self.sandbox.start_bot())

    async def compute_guesses(self, guild_context):
        # A running bot refits in the background, so its weights depend on when it last did.
        await guild_context.author_sync.flush(refit=True)
        return await super().compute_guesses(guild_context)


class LearningScenario(BotScenario):
    """Live messages, edits, deletions and spam reactions, which continue while the bot is down."""

    CRASH_POINTS = ("messages inserted", "edit begun", "deletion tombstoned:3", "removals journaled:2")

    async def seed(self):
        await self.sandbox_guild.opt_in()

    async def start(self, **options):
        bot = await self.sandbox.start_bot(**options)
        await self.sandbox_guild.wait_for_catch_up()
        self._flagged_ids = set()
        self._chat_task = asyncio.create_task(self._simulate_chat())
        return bot

    def is_done(self):
        return (
            self._chat_task.done()
            and self.sandbox_guild.is_learned()
            and self.sandbox_guild.get_flagged_ids() == self._flagged_ids
        )

    async def recover(self):
        await self._chat_task
        await super().recover()

    async def _simulate_chat(self):
        discord, sandbox_guild, messages = self.sandbox.discord, self.sandbox_guild, []
        for index, (member_index, text) in enumerate(generate_chat_lines(self.size // 10)):
            sent_at = _CHAT_START + timedelta(milliseconds=index)
            messages.append(
                discord.send_message(
                    sandbox_guild.channel,
                    sandbox_guild.members[member_index],
                    text,
                    at=sent_at,
                    id=str(time_snowflake(sent_at)),
                )
            )
            if index % 20 == 19:
                edited, deleted, flagged = messages[index // 2 - 2 : index // 2 + 1]
                discord.edit_message(edited, content=f"edited at step {index}")
                discord.delete_message(deleted)
                discord.add_reaction(flagged, sandbox_guild.admin, "🚫")
                self._flagged_ids.add(flagged["id"])
            await asyncio.sleep(0.001)


class ErasureScenario(BotScenario):
    CRASH_POINTS = ("removals journaled", "erasure batch:2", "messages erased", "index written", "after vacuum")

    def __init__(self, sandbox, size):
        super().__init__(sandbox, size)
        self.other_channel = sandbox.discord.add_channel(self.sandbox_guild.guild, "other")

    async def seed(self):
        await self.sandbox_guild.opt_in(self.sandbox_guild.channel, self.other_channel)
        for seed, channel in enumerate((self.sandbox_guild.channel, self.other_channel)):
            await self.run_import(self.size // 2, "--channel", channel["id"], seed=seed)

    async def start(self, **options):
        bot = await self.sandbox.start_bot(**options)
        await self.request_erasure()
        await wait_until(lambda: bot.process.poll() is not None or self.sandbox_guild.query(self.REQUESTED))
        return bot

    def is_done(self):
        pending_scrub_query = "SELECT 1 FROM meta WHERE key = 'erasing_writes' AND value"
        return not self.sandbox_guild.query(f"SELECT 1 FROM erasures UNION ALL {pending_scrub_query}")

    async def capture_state(self):
        return _capture_traces(self) | await super().capture_state()


class OptOutScenario(ErasureScenario):
    REQUESTED = "SELECT 1 FROM members WHERE consent = 'out'"

    async def request_erasure(self):
        self.sandbox.discord.invoke_command(
            self.sandbox_guild.channel, self.sandbox_guild.members[0], "whosaid-me optout"
        )


class ChannelRemovalScenario(ErasureScenario):
    REQUESTED = "SELECT count(*) FROM channels HAVING count(*) = 1"

    async def request_erasure(self):
        prompt = await self.sandbox_guild.invoke_admin_command(
            "whosaid-admin channel remove", channel=self.other_channel
        ).wait_for_reply()
        self.sandbox.discord.click_button(
            prompt, self.sandbox_guild.admin, prompt["components"][0]["components"][0]["custom_id"]
        )


class CommandScenario(CrashScenario):
    """A command that is run again after the kill. Only the run that is killed needs its own process."""

    async def start(self, **options):
        return self.sandbox.start(*self.get_arguments(), **self.get_variables(), **options)

    async def run_uninterrupted(self):
        await self.sandbox.run_in_process(*self.get_arguments(), **self.get_variables())

    async def recover(self):
        await self.run_uninterrupted()

    def get_variables(self):
        return {}


class ImportScenario(CommandScenario):
    CRASH_POINTS = ("before schema", "database created", "messages inserted", "index written", "checkpoint set")

    def get_arguments(self):
        return self.build_import_arguments(self.size)


class ForgetScenario(CommandScenario):
    """`whosaid forget`, which the next command of any kind must finish."""

    CRASH_POINTS = ("messages erased", "removals journaled", "index written", "checkpoint set", "before vacuum")

    async def seed(self):
        await self.run_import(self.size)

    def get_arguments(self):
        return ["forget", self.sandbox_guild.members[0]["user"]["id"], "--yes"]

    async def recover(self):
        await self.sandbox.run_in_process("stats")

    async def capture_state(self):
        return _capture_traces(self) | await super().capture_state()


class MigrationScenario(CommandScenario):
    """Migrates from format 1, in which one author's name has a no-break space."""

    CRASH_POINTS = ("merging authors", "before schema", "messages inserted", "index written")

    async def seed(self):
        await self.run_import(self.size, seed=1)
        _rewrite_in_format_1(self.sandbox.data_directory, self.sandbox_guild.id)
        for table, column in (("messages", "author"), ("word_counts", "author"), ("members", "id")):
            sql = f"UPDATE {table} SET {column} = ? WHERE {column} = ?"
            self.sandbox_guild.query(sql, "Ann\xa0Lee", self.sandbox_guild.members[0]["user"]["id"])

    def get_arguments(self):
        return self.build_import_arguments(40)


class FileReplacementScenario(CommandScenario):
    """A command that replaces the files of two databases."""

    async def seed(self):
        await self.run_import(self.size)
        self.sandbox.data_directory.back_up_database(self.sandbox_guild.id, self.sandbox.root)
        self.sandbox.root.joinpath(f"{self.sandbox_guild.id}.db").rename(
            self.sandbox.data_directory.get_database_path("1")
        )

    async def capture_state(self):
        other_database_state = [
            query_database("1", sql, data_directory=self.sandbox.data_directory) for sql in _STATE_QUERIES
        ]
        directories = [path.name for path in self.sandbox.data_directory.path.iterdir() if path.is_dir()]
        return await super().capture_state() | {"other store": other_database_state, "directories": directories}


class RestoreScenario(FileReplacementScenario):
    """Restores a backup that predates an opt-out, which only the current database records."""

    CRASH_POINTS = ("replacing files:3", "staging:2", "removals journaled", "files staged", "replacing files:2")

    async def seed(self):
        await super().seed()
        await self.sandbox.run_in_process("backup", self.sandbox.data_directory.path / "backup")
        await self.run_import(self.size // 10, seed=1)
        async with GuildRegistry(self.sandbox.data_directory) as guild_registry:
            await consent.opt_out(
                await guild_registry.open(self.sandbox_guild.id), self.sandbox_guild.members[0]["user"]["id"]
            )

    def get_arguments(self):
        return ["restore", self.sandbox.data_directory.path / "backup", "--yes"]


class RekeyScenario(FileReplacementScenario):
    """Rekeys with a key file, which must change atomically with the databases."""

    CRASH_POINTS = ("files replaced", "staging:3", "files staged", "replacing files:2", "replacing files:3")

    def get_arguments(self):
        return ["rekey"]

    def get_variables(self):
        if not (key_file := self.sandbox.root / "key").exists():
            key_file.write_text(KEY)
        return {"WHOSAID_KEY": "", "WHOSAID_KEY_FILE": str(key_file)}

    async def capture_state(self):
        data_directory = DataDirectory.from_settings(
            Settings(self.sandbox.data_directory.path, self.sandbox.root / "key")
        )
        assert data_directory.key != self.sandbox.data_directory.key
        self.sandbox.data_directory = self.sandbox_guild.data_directory = data_directory
        return await super().capture_state() | {"first key": self.sandbox.root.joinpath("key.old-1").read_text()}


def _capture_traces(scenario):
    """Return the journal and the number of index files. Neither may keep the features of erased messages."""
    index_paths = list(scenario.sandbox.data_directory.path.glob("*.index"))
    return {"traces": (scenario.sandbox_guild.query("SELECT * FROM removals"), len(index_paths))}


def _rewrite_in_format_1(data_directory, name):
    """Replace the database `name` with a format 1 database that has the same messages, members and word counts."""
    with data_directory.open_connection("0") as connection:
        for statement in (*migrations.format1.STATEMENTS, "PRAGMA user_version = 1"):
            connection.execute(statement)
        connection.execute(
            f"ATTACH ? AS present KEY {format_raw_key(data_directory.key)}",
            (str(data_directory.get_database_path(name)),),
        )
        for table in ("messages", "members", "word_counts"):
            columns = ", ".join(column[1] for column in connection.execute(f"PRAGMA main.table_info({table})"))
            connection.execute(f"INSERT INTO main.{table} SELECT {columns} FROM present.{table}")
    data_directory.get_database_path("0").replace(data_directory.get_database_path(name))
