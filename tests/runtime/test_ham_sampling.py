from collections import Counter

from whosaid_bot.core import labels, messages
from whosaid_bot.core.ingestion import HISTORY
from whosaid_bot.message import Message, MessageSource
from whosaid_bot.runtime import ham_sampling
from whosaid_bot.runtime.ham_sampling import (
    MAX_CHARACTER_COUNT,
    MAX_MESSAGES_PER_AUTHOR,
    MAX_SAMPLE_SIZE,
    select_sample,
    select_stratified_seqs,
)
from whosaid_bot.storage.ham_sample import SampledMessage

DIGITS_TO_LETTERS = str.maketrans("0123456789", "abcdefghij")


def make_messages(
    channel, count, *, author_count=100, make_text=lambda number: str(number).translate(DIGITS_TO_LETTERS)
):
    return [
        SampledMessage(f"{channel}{n}", f"{channel}{n % author_count}", channel, make_text(n)) for n in range(count)
    ]


def test_no_channel_author_or_repeated_text_dominates_the_sample():
    flood = (
        make_messages("busy", 4000)
        + make_messages("lone", 400, author_count=1)
        + make_messages("counting", 2000, make_text=str)
    )
    commands = make_messages("bots", 2000, make_text=lambda number: ["!rank", "$daily"][number % 2])
    count_by_channel = Counter(
        message.channel for message in select_sample(make_messages("quiet", 200) + flood + commands)
    )
    assert count_by_channel.total() == MAX_SAMPLE_SIZE
    assert [count_by_channel[name] for name in ("quiet", "lone", "counting", "bots")] == [
        200,
        MAX_MESSAGES_PER_AUTHOR,
        1,
        2,
    ]


def test_the_sample_is_bounded_in_characters():
    long_messages = make_messages(
        "long", 1000, make_text=lambda number: str(number).translate(DIGITS_TO_LETTERS).ljust(300, "x")
    )
    assert sum(len(message.text) for message in select_sample(long_messages)) == MAX_CHARACTER_COUNT


def test_candidates_span_the_history_and_are_stable_as_it_grows():
    before, after = select_stratified_seqs(1, 1_000_000), select_stratified_seqs(1, 1_050_000)
    assert after[: len(before)] == before
    assert len(after) <= 5000 and before[0] < 1000 and before[-1] > 999_000
    assert select_stratified_seqs(1, 3) == [1, 2, 3]


async def test_candidates_are_short_old_enough_and_by_unflagged_authors(guild_registry):
    guild_context = await guild_registry.open("1")
    now = guild_context.clock()
    learned_messages = [
        Message(str(number), author, text, sent_at=sent_at, source=MessageSource.JSON_LINES)
        for number, (author, text, sent_at) in enumerate(
            [("1", "old enough", 1), ("1", "just now", now), ("1", "long " * 201, 1), ("2", "bait", 1), ("2", "hi", 1)]
        )
    ]
    await messages.ingest_messages(guild_context, learned_messages, HISTORY)
    await labels.label_message(guild_context, learned_messages[3], spam=True, moderator="9", via="button")
    async with guild_context.database.begin_read() as tx:
        assert [message.text for message in await ham_sampling.fetch_candidates(tx, now)] == ["old enough"]


async def test_in_discord_only_opted_in_channels_are_sampled(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    guild_context = await guild_fixture.env.bot.get_cog("whosaid spam check").app.guild_registry.open(
        str(guild_fixture.guild.id)
    )
    imported_messages = [
        Message(str(channel.id), "1", channel.name, str(channel.id), source=MessageSource.JSON_LINES)
        for channel in (guild_fixture.general, guild_fixture.secret)
    ]
    await messages.ingest_messages(guild_context, imported_messages, HISTORY)
    async with guild_context.database.begin_read() as tx:
        assert [message.text for message in await ham_sampling.fetch_candidates(tx, guild_context.clock())] == [
            "general"
        ]
    assert guild_fixture.get_counted_texts() == ["general", "secret"]
