"""Tests for the guess, statistics and profile services, without Discord."""

import asyncio
from random import Random

import pytest

from tests.support.game import CHANNEL, QUOTE, FakeGuild, generate_sentence, learn_chat, member_id
from whosaid_bot.core import consent, eligible_authors, identical_messages, messages
from whosaid_bot.core.ingestion import HISTORY
from whosaid_bot.features.guess.rules import guess, profile, sharing, stats
from whosaid_bot.features.guess.rules.guess import GuessRequest
from whosaid_bot.message import Message, MessageSource
from whosaid_bot.storage import text_search as stored_copies

MEMBERS = [member_id(number) for number in range(5)]
ANN, BEN = MEMBERS[:2]
TEXT = "a rabbit in the garden"


@pytest.fixture
async def guild_context(guild_registry):
    guild_context = await guild_registry.open("1")
    await learn_chat(guild_context, dict.fromkeys(MEMBERS, 30))
    return guild_context


async def request_guess(guild_context, *texts, directory=None, message=None):
    return await guess.guess_author(
        guild_context, GuessRequest(texts, message), [CHANNEL], (directory or FakeGuild()).look_up_names
    )


async def learn_message(guild_context, author, text, channel=CHANNEL):
    message = Message(f"{author}{text}{channel}", author, text, channel, sent_at=guild_context.clock())
    await messages.ingest_messages(guild_context, [message])
    return message


def get_ranked_authors(result):
    return [candidate.author for candidate in result.guess.ranking]


async def measure_stats(guild_context, channels=(CHANNEL,)):
    return await stats.measure_stats(
        guild_context, channels, await eligible_authors.get_excluded_authors(guild_context)
    )


async def build_profile(guild_context, member):
    excluded_authors = await eligible_authors.get_excluded_authors(guild_context)
    return await profile.build_profile(guild_context, member, [CHANNEL], excluded_authors)


@pytest.mark.parametrize("input_text", [QUOTE, f" {QUOTE.capitalize()}!", QUOTE.replace(" ate ", "\nate ")])
async def test_a_posted_text_is_guessed_as_if_it_had_never_been_learned(guild_context, input_text):
    before = await request_guess(guild_context, input_text)
    await learn_message(guild_context, ANN, f"> what happened\n{QUOTE}")
    after = await request_guess(guild_context, input_text)
    assert (before.actual_author, after.actual_author) == ("", ANN)
    assert get_ranked_authors(after) == get_ranked_authors(before)
    assert after.guess.ranking[0].probability == pytest.approx(before.guess.ranking[0].probability, abs=1e-4)


async def test_a_message_in_another_channel_is_ignored(guild_context):
    await learn_chat(guild_context, {}, channel="11")
    before = await request_guess(guild_context, QUOTE)
    other_channel_message = await learn_message(guild_context, ANN, QUOTE, channel="11")
    assert await request_guess(guild_context, QUOTE) == before
    assert (await request_guess(guild_context, QUOTE, message=other_channel_message)).excluded_messages == []


async def test_another_channel_changes_no_measurement(guild_context):
    await learn_chat(guild_context, {}, channel="11")
    before = await measure_stats(guild_context)
    await messages.erase_deleted_messages(
        guild_context, [(await learn_message(guild_context, ANN, "this drops the measurement")).id]
    )
    await messages.ingest_messages(
        guild_context,
        [
            Message(f"e{n}", member_id(99), generate_sentence(Random(n)), "11", "", guild_context.clock())
            for n in range(10)
        ],
    )
    assert await measure_stats(guild_context) == before


async def test_someone_who_may_not_be_named_has_no_profile_even_before_they_are_erased(guild_context):
    await guild_context.update_config(join_first=True)
    assert (await build_profile(guild_context, ANN)).message_count == 0


async def test_an_ambiguous_or_short_text_has_no_actual_author(guild_context):
    for author, text in ((ANN, QUOTE), (BEN, QUOTE), (ANN, "garden")):
        await learn_message(guild_context, author, text)
    ambiguous_result, short_result = (
        await request_guess(guild_context, QUOTE),
        await request_guess(guild_context, "garden"),
    )
    assert (
        ambiguous_result.actual_author,
        len(ambiguous_result.excluded_messages),
        short_result.actual_author,
        short_result.excluded_messages,
    ) == ("", 2, "", [])


async def test_a_frequently_repeated_text_is_not_held_out(guild_context):
    chat = [
        Message(f"s{n}", ANN, QUOTE, CHANNEL, sent_at=guild_context.clock())
        for n in range(identical_messages.MAX_COPY_COUNT + 1)
    ]
    await messages.ingest_messages(guild_context, chat)
    result = await request_guess(guild_context, QUOTE)
    assert result.excluded_messages == [] and get_ranked_authors(result)[0] == ANN


async def test_the_lookup_by_text_uses_its_index(guild_context):
    async with guild_context.database.begin_read() as tx:
        sql = f"EXPLAIN QUERY PLAN SELECT * FROM messages WHERE {stored_copies._SAME_TEXT_CONDITION}"
        assert "messages_by_text (<expr>=? AND <expr>=?)" in str(await tx.fetch_rows(sql, QUOTE, "[]", 1))


async def test_a_message_by_a_new_account_is_rejected(guild_context):
    message = await learn_message(guild_context, member_id(99), QUOTE)
    for target_message in (None, message):
        with pytest.raises(guess.IneligibleAuthorError):
            await request_guess(guild_context, QUOTE, message=target_message)


async def test_a_message_by_a_departed_member_is_rejected(guild_context):
    await learn_message(guild_context, ANN, QUOTE)
    with pytest.raises(guess.IneligibleAuthorError):
        await request_guess(guild_context, QUOTE, directory=FakeGuild(departed_ids=[ANN]))


async def test_pooled_messages_that_resemble_another_account_are_withheld(guild_context):
    for index in range(8):
        await learn_message(guild_context, BEN, f"жёлтый дом у моря {index}")
    lines = ["жёлтый дом и море", "у моря жёлтый дом"]
    assert (
        get_ranked_authors(await request_guess(guild_context, *lines))[0] == BEN
        and not (await request_guess(guild_context, *lines)).is_withheld
    )
    for line in lines:
        await learn_message(guild_context, ANN, line)
    assert (await request_guess(guild_context, *lines)).is_withheld


async def test_an_opt_out_during_the_name_lookup_is_respected(guild_context):
    first_author = get_ranked_authors(await request_guess(guild_context, TEXT))[0]

    class OptsOut(FakeGuild):
        async def look_up_names(self, ids):
            await consent.opt_out(guild_context, first_author)
            return await super().look_up_names(ids)

    assert first_author not in get_ranked_authors(await request_guess(guild_context, TEXT, directory=OptsOut()))


async def test_excluded_authors_are_cached_until_a_member_changes(guild_context):
    cached_ids = await eligible_authors.get_excluded_authors(guild_context)
    await learn_message(guild_context, member_id(99), "a newcomer's hello")
    assert await eligible_authors.get_excluded_authors(guild_context) is cached_ids
    await messages.ingest_messages(
        guild_context, [Message("i", "imported name", TEXT, CHANNEL, source=MessageSource.JSON_LINES)], HISTORY
    )
    assert await eligible_authors.get_excluded_authors(guild_context) == {"imported name"}
    await consent.opt_out(guild_context, ANN)
    assert ANN in await eligible_authors.get_excluded_authors(guild_context)
    await consent.opt_in(guild_context, ANN, guild_context.clock())
    assert ANN not in await eligible_authors.get_excluded_authors(guild_context)
    await guild_context.update_config(join_first=True)
    assert BEN in await eligible_authors.get_excluded_authors(
        guild_context
    ) and ANN not in await eligible_authors.get_excluded_authors(guild_context)


async def test_departed_members_need_two_lookups_and_are_not_queried_again(guild_registry):
    guild_context, member_ids = await guild_registry.open("1"), [member_id(index) for index in range(600)]
    await learn_chat(guild_context, dict.fromkeys(member_ids, 1))
    directory = FakeGuild(departed_ids=[member for index, member in enumerate(member_ids) if index % 20])
    result = await request_guess(guild_context, TEXT, directory=directory)
    assert (
        len(get_ranked_authors(result)) == 3
        and directory.departed_ids.isdisjoint(get_ranked_authors(result))
        and len(directory.lookups) == 2
    )
    await request_guess(guild_context, "a silver guitar at the market", directory=directory)
    assert len(directory.lookups) == 3 and directory.departed_ids.isdisjoint(directory.lookups[-1])


async def test_a_guess_does_not_block_on_a_write_or_refit_even_after_a_departure(guild_context):
    directory = FakeGuild(departed_ids=get_ranked_authors(await request_guess(guild_context, TEXT))[:1])
    async with guild_context.author_sync.lock, guild_context.database.begin_write(), asyncio.timeout(20):
        assert directory.departed_ids.isdisjoint(
            get_ranked_authors(await request_guess(guild_context, TEXT, directory=directory))
        )
        assert (await measure_stats(guild_context)).totals.members == 4
        assert (await build_profile(guild_context, (set(MEMBERS) - directory.departed_ids).pop())).message_count == 30


async def test_a_measurement_is_cached_per_channel_set_until_an_erasure(guild_context):
    await learn_chat(guild_context, dict.fromkeys(MEMBERS, 10), channel="11")
    measured_stats = await measure_stats(guild_context)
    await messages.erase_deleted_messages(guild_context, ["never learned"])
    assert measured_stats.report.messages and (await measure_stats(guild_context)).report is measured_stats.report
    assert (await measure_stats(guild_context, [CHANNEL, "11"])).report is not measured_stats.report
    await messages.erase_deleted_messages(guild_context, [f"{CHANNEL}-0"])
    assert (await measure_stats(guild_context)).report is not measured_stats.report


async def test_a_measurement_is_invalidated_by_growth_or_a_departure(guild_context):
    await measure_stats(guild_context)
    await eligible_authors.fetch_member_names(guild_context, [ANN], FakeGuild(departed_ids=[ANN]).look_up_names)
    report = (await measure_stats(guild_context)).report
    assert ANN not in report.per_author
    for index in range(7):
        await learn_message(guild_context, BEN, f"more chat {index}")
    assert (await measure_stats(guild_context)).report is not report


@pytest.mark.parametrize("erased", ["post", "author", "asker"])
async def test_a_pending_share_is_erased_with_its_source_message_or_requester(guild_context, erased):
    message = await learn_message(guild_context, ANN, QUOTE)
    for token in ("before", "after"):
        sharing.put_pending_share(guild_context, token, BEN, GuessRequest([QUOTE]), [message])
    assert sharing.pop_pending_share(guild_context, "before").channels == {CHANNEL}
    if erased == "post":
        await messages.erase_deleted_messages(guild_context, [message.id])
    else:
        await consent.opt_out(guild_context, ANN if erased == "author" else BEN)
    assert sharing.pop_pending_share(guild_context, "after") is None
