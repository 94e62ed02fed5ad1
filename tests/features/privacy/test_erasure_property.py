"""Property test: after any sequence of events, the counts match the surviving messages and no erased text remains."""

import asyncio
import csv
import random
from collections import Counter
from dataclasses import dataclass, field

import pytest

from tests.support.command import run_cli
from tests.support.guild_fixture import get_button_labels, get_replies, get_reply_text
from tests.support.residual_data import find_in_memory, find_on_disk
from whosaid_classifier.authors import AuthorModel, Post
from whosaid_classifier.words import split_words

WORDS = "tea cold again stapler blue moved garden window 明日は 公園で 花見をします 眠たい 오늘 날씨가 정말 좋네요"
QUERY_TEXTS = ["the tea is cold again", "明日は公園で花見をします"]


@dataclass
class TrackedMessage:
    """The test's record of one message and its expected state."""

    id: int
    author: object
    channel: object
    created_at: object
    versions: list = field(default_factory=list)
    is_deleted: bool = False
    is_opted_out: bool = False
    """Whether its author was opted out when it was sent, or has opted out since."""
    is_live: bool = True
    """False if it is from before its channel was opted in."""
    reaction: str = ""
    flagged_version: str = ""


def get_marker(text):
    return text.split()[0]


class ErasureSimulation:
    """Random events on a simulated guild, with a record of what each should have erased."""

    def __init__(self, guild_fixture, seed, temporary_directory):
        self.guild_fixture, self.rng, self.temporary_directory = guild_fixture, random.Random(seed), temporary_directory
        self.authors = [
            guild_fixture.maya,
            guild_fixture.oliver,
            guild_fixture.sakura,
            guild_fixture.takeru,
            guild_fixture.haneul,
        ]
        self.channels = [guild_fixture.general, guild_fixture.guild.create_text_channel("other")]
        self.sent_messages, self.opted_out, self.files, self.backups = [], set(), [], []
        self.text_count = 0
        self.is_online = True

    @property
    def app(self):
        return self.guild_fixture.env.bot.get_cog("whosaid messages").app

    def generate_text(self):
        self.text_count += 1
        return f"mk{self.text_count:03}q {' '.join(self.rng.sample(WORDS.split(), 6))}"

    def choose_message(self):
        """Return a random undeleted message, or None.

        While the bot is offline, only messages that it saw live qualify.
        """
        candidates = [
            tracked_message
            for tracked_message in self.sent_messages
            if not tracked_message.is_deleted and (self.is_online or tracked_message.is_live)
        ]
        # Prefer messages labelled as ham: a uniform choice would rarely edit or delete a labelled message.
        ham_messages = [tracked_message for tracked_message in candidates if tracked_message.reaction == "🕊️"]
        if ham_messages and self.rng.random() < 0.5:
            return self.rng.choice(ham_messages)
        return self.rng.choice(candidates) if candidates else None

    async def send_message(self, *, is_live=True):
        author, channel, text = self.rng.choice(self.authors), self.rng.choice(self.channels), self.generate_text()
        self.guild_fixture.backend.advance_clock(5.001)
        message = self.guild_fixture.create_message(channel, author, text)
        created_at = self.guild_fixture.backend.clock.now()
        is_opted_out = author.id in self.opted_out
        self.sent_messages.append(
            TrackedMessage(message.id, author, channel, created_at, [text], is_opted_out=is_opted_out, is_live=is_live)
        )

    async def edit_message(self):
        if (tracked_message := self.choose_message()) and tracked_message.reaction != "🚫":
            tracked_message.versions.append(self.generate_text())
            self.guild_fixture.backend.edit_message(
                tracked_message.channel.id, tracked_message.id, {"content": tracked_message.versions[-1]}
            )

    async def delete_message(self):
        if tracked_message := self.choose_message():
            tracked_message.is_deleted = True
            self.guild_fixture.backend.delete_message(tracked_message.channel.id, tracked_message.id)

    async def toggle_reaction(self):
        tracked_message, guild_fixture = self.choose_message(), self.guild_fixture
        if tracked_message.reaction:
            guild_fixture.backend.remove_reaction(
                tracked_message.channel.id, tracked_message.id, tracked_message.reaction, guild_fixture.mod.id
            )
            tracked_message.reaction = tracked_message.flagged_version = ""
        elif tracked_message.is_live:
            tracked_message.reaction = self.rng.choice(["🚫", "🕊️"])
            tracked_message.flagged_version = tracked_message.versions[-1] if tracked_message.reaction == "🚫" else ""
            guild_fixture.backend.add_reaction(
                tracked_message.channel.id, tracked_message.id, tracked_message.reaction, guild_fixture.mod.id
            )

    async def change_consent(self):
        author = self.rng.choice(self.authors[:3])
        await author.slash(
            self.guild_fixture.general, f"whosaid-me {'optin' if author.id in self.opted_out else 'optout'}"
        )
        self.opted_out ^= {author.id}
        for tracked_message in self.sent_messages:
            tracked_message.is_opted_out |= tracked_message.author is author

    async def export_channel(self):
        channel = self.rng.choice(self.channels)
        self.files.append(self.temporary_directory / f"export {len(self.files)} [{channel.id}].csv")
        with self.files[-1].open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerow(["AuthorID", "Author", "Date", "Content"])
            csv.writer(file).writerows(
                [
                    tracked_message.author.id,
                    "name",
                    tracked_message.created_at.isoformat(),
                    tracked_message.versions[-1],
                ]
                for tracked_message in self.sent_messages
                if tracked_message.channel is channel and not tracked_message.is_deleted
            )

    async def import_export_file(self):
        await asyncio.to_thread(run_cli, "import", self.rng.choice(self.files), "--guild", self.guild_fixture.guild.id)

    async def run_backfill(self):
        await self.guild_fixture.run_admin_command("backfill", channel=self.rng.choice(self.channels))

    async def invoke_commands(self):
        guild_fixture = self.guild_fixture
        await guild_fixture.morita.slash(guild_fixture.general, "whosaid", text=QUERY_TEXTS[0])
        await guild_fixture.morita.slash(guild_fixture.general, "spamcheck", message=QUERY_TEXTS[1])
        round_message = get_replies(await guild_fixture.morita.slash(guild_fixture.general, "whosaid-game"))[0]
        for label in get_button_labels(round_message)[4:]:
            await guild_fixture.morita.click(round_message, label=label)
        await self.rng.choice(self.authors).slash(guild_fixture.general, "whosaid-me profile")

    async def invoke_context_menu(self):
        tracked_message = self.choose_message()
        [message] = [message for message in tracked_message.channel.history() if message.id == tracked_message.id]
        menu = self.rng.choice(["Report to moderators", "Who does this sound like?", "Spam check"])
        await self.rng.choice([self.guild_fixture.morita, self.guild_fixture.other_mod]).context_menu(
            tracked_message.channel, menu, message
        )

    async def simulate_outage(self):
        async with self.guild_fixture.simulate_downtime():
            self.is_online = False
            for _ in range(self.rng.randrange(4)):
                self.guild_fixture.backend.advance_clock(1)
                await self.rng.choice([self.send_message, self.edit_message, self.delete_message])()
            self.is_online = True
            self.expire_game_round()

    async def create_backup(self):
        self.backups.append(self.temporary_directory / f"backup {len(self.backups)}")
        await asyncio.to_thread(run_cli, "backup", self.backups[-1])

    async def restore_backup(self):
        async with self.guild_fixture.simulate_downtime():
            await asyncio.to_thread(run_cli, "restore", self.rng.choice(self.backups), "--yes")
            # Check before the bot starts, since catch-up would hide a deletion that the restore missed.
            assert (
                find_on_disk(self.guild_fixture.data_directory, self.get_erased_markers() - self.get_evidence_markers())
                == set()
            )
            self.expire_game_round()

    def expire_game_round(self):
        """Advance the clock past any open game round, whose last seconds simcord would wait out in real time."""
        self.guild_fixture.backend.advance_clock(60)

    async def run_steps(self, step_count):
        for _ in range(10):
            await self.send_message(is_live=False)
        await self.guild_fixture.env.advance_time(1)
        await self.guild_fixture.opt_in_channels(*self.channels)
        alerts = self.guild_fixture.create_private_channel("alerts")
        await self.guild_fixture.run_admin_command(
            "settings", alert_channel=alerts, daily_quote_channel=self.guild_fixture.general
        )
        for _ in range(10):
            await self.send_message()
        await self.guild_fixture.env.settle()
        await self.export_channel()
        await self.create_backup()
        frequent_actions = [
            self.send_message,
            self.edit_message,
            self.delete_message,
            self.toggle_reaction,
            self.invoke_context_menu,
        ]
        rare_actions = [self.change_consent, self.export_channel, self.import_export_file, self.import_export_file]
        rare_actions += [
            self.run_backfill,
            self.invoke_commands,
            self.simulate_outage,
            self.create_backup,
            self.restore_backup,
        ]
        for _ in range(step_count):
            self.guild_fixture.backend.advance_clock(1)
            await self.rng.choice(frequent_actions * 3 + rare_actions)()
            await self.guild_fixture.env.settle()

    def get_surviving_messages(self):
        return [
            tracked_message
            for tracked_message in self.sent_messages
            if not (tracked_message.is_deleted or tracked_message.is_opted_out or tracked_message.flagged_version)
        ]

    def get_erased_markers(self):
        """Return the markers of deleted, edited and opted-out text. Flagged text is the one thing that may stay."""
        retained_texts = {tracked_message.versions[-1] for tracked_message in self.get_surviving_messages()} | {
            tracked_message.flagged_version for tracked_message in self.sent_messages
        }
        return {
            get_marker(text)
            for tracked_message in self.sent_messages
            for text in tracked_message.versions
            if text not in retained_texts
        }

    def get_evidence_markers(self):
        """Return the markers of messages that the bot suspected as spam.

        They are kept a week, unless the author opts out.
        """
        suspected_ids = {
            id_
            for (id_,) in self.guild_fixture.query_rows("SELECT message FROM incident_posts WHERE causes != 'report'")
        }
        evidence = [
            tracked_message
            for tracked_message in self.sent_messages
            if str(tracked_message.id) in suspected_ids and not tracked_message.is_opted_out
        ]
        return {get_marker(text) for tracked_message in evidence for text in tracked_message.versions}


@pytest.mark.parametrize("seed", [0, 4, 7])
async def test_erased_text_is_absent_and_counts_match_the_surviving_messages(guild_fixture, tmp_path, seed):
    scenario = ErasureSimulation(guild_fixture, seed, tmp_path)
    await scenario.run_steps(55)
    await guild_fixture.env.advance_time(3600 + 60)
    survivors, erased = (
        scenario.get_surviving_messages(),
        scenario.get_erased_markers() - scenario.get_evidence_markers(),
    )
    assert {tracked_message.versions[-1] for tracked_message in survivors if tracked_message.is_live} <= set(
        guild_fixture.get_counted_texts()
    )
    assert erased and find_on_disk(guild_fixture.data_directory, erased) == set()
    assert find_in_memory([scenario.app, *guild_fixture.env.bot.cogs.values()], erased) == set()

    for channel in scenario.channels:
        await guild_fixture.run_admin_command("backfill", channel=channel)
    samples = [
        Post(str(tracked_message.author.id), tracked_message.versions[-1], str(tracked_message.channel.id))
        for tracked_message in survivors
    ]
    assert guild_fixture.get_counted_texts() == sorted(sample.text for sample in samples)
    table = {tuple(row[:3]): row[3] for row in guild_fixture.query_rows("SELECT * FROM word_counts")}
    assert table == Counter(
        (sample.author, sample.channel, word) for sample in samples for word in split_words(sample.text)
    )
    expected_model, model = (
        AuthorModel(),
        (await (await scenario.app.find_guild(guild_fixture.guild.id)).author_sync.sync()).model,
    )
    expected_model.learn_many(samples)
    expected_model.load_weights(model.dump_weights())
    assert model.message_counts() == expected_model.message_counts()
    for text in [*QUERY_TEXTS, *erased]:
        assert model.predict_one(text) == expected_model.predict_one(text)

    results = [await author.slash(guild_fixture.general, "whosaid-me export") for author in scenario.authors]
    results += [
        await guild_fixture.run_admin_command("labels", export=True),
        await guild_fixture.run_admin_command("labels"),
    ]
    files = [await file.read() for result in results for reply in get_replies(result) for file in reply.attachments]
    exported = b"".join(files).decode() + "".join(map(get_reply_text, results))
    assert all(get_marker(sample.text) in exported for sample in samples)
    assert not [word for word in erased if word in exported]

    async with guild_fixture.simulate_downtime():
        await guild_fixture.env.advance_time(8 * 24 * 3600)
    assert find_on_disk(guild_fixture.data_directory, scenario.get_erased_markers()) == set()
