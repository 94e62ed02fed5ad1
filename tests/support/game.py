"""Test data and helpers for the game."""

import random
import re

from tests.support.guild_fixture import get_button_labels, get_replies, get_reply_text
from whosaid_bot.clock import DAY
from whosaid_bot.core import messages
from whosaid_bot.features.game.rules.questions import RoundSources
from whosaid_bot.features.game.rules.quotes import OriginalMessage
from whosaid_bot.message import Message

QUOTE = "the quokka ate my homework"
HINT = "wombats borrowed my bicycle"
CHANNEL = "10"
WORDS = [
    "garden",
    "window",
    "pencil",
    "market",
    "silver",
    "travel",
    "coffee",
    "yellow",
    "bridge",
    "forest",
    "rabbit",
    "kitchen",
    "planet",
    "guitar",
]


def member_id(number):
    return str(10**17 + number)


def generate_sentence(rng):
    return " ".join(rng.sample(WORDS, 5))


async def learn_chat(guild_context, message_counts, channel=CHANNEL, text=generate_sentence):
    """Ingest `message_counts[author]` generated sentences for each author, and return the messages."""
    rng = random.Random(channel)
    async with guild_context.begin_config_write() as tx:
        await tx.execute("INSERT OR IGNORE INTO channels VALUES (?, 0, 0)", channel)
    started_at = guild_context.clock() - DAY
    authors = [author for author, count in message_counts.items() for _ in range(count)]
    chat = [
        Message(f"{channel}-{number}", author, text(rng), channel, sent_at=started_at + number)
        for number, author in enumerate(authors)
    ]
    await messages.ingest_messages(guild_context, chat)
    await guild_context.author_sync.sync(refit=True)
    return chat


class FakeGuild:
    """A fake for Discord's member and message lookups. Records each member lookup in `lookups`."""

    def __init__(self, departed_ids=()):
        self.departed_ids = set(departed_ids)
        self.lookups = []

    async def look_up_names(self, ids):
        if ids:
            self.lookups.append(list(ids))
        return {member: f"#{member}" for member in ids if member not in self.departed_ids}

    async def fetch_original(self, message):
        return OriginalMessage(message)

    def build_sources(self, seed=0, channels=(CHANNEL,)):
        return RoundSources(channels, self.look_up_names, self.fetch_original, random.Random(seed))


async def start_round(guild_fixture, channel=None, member=None, **options):
    """Run /whosaid-game, and return the first reply: the round's message or an error."""
    return get_replies(
        await (member or guild_fixture.admin).slash(channel or guild_fixture.general, "whosaid-game", **options)
    )[0]


def get_choices(round_message):
    return get_button_labels(round_message)[:4]


async def submit_answer(guild_fixture, round_message, member, *, is_correct):
    """Click the correct choice or a wrong one, according to `is_correct`, and return the reply's text."""
    [(choice,)] = guild_fixture.query_rows(
        "SELECT min(key) FROM rounds, json_each(choices) WHERE post = ? AND (value = author) = ?",
        str(round_message.id),
        is_correct,
    )
    return get_reply_text(await member.click(round_message, label=get_choices(round_message)[choice]))


def get_field_lines(reply, name):
    """Return the lines of the one embed field whose name matches the pattern `name`."""
    [value] = [embed_field.value for embed_field in reply.embeds[0].fields if re.search(name, embed_field.name)]
    return value.splitlines()


def assert_within_embed_limits(embed):
    assert len(embed) <= 6000 and len(embed.description) <= 4096 and len(embed.title or "") <= 256
    assert all(len(embed_field.name) <= 256 and 0 < len(embed_field.value) <= 1024 for embed_field in embed.fields)
