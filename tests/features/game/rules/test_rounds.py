"""Questions, rounds and scores, with no Discord."""

from collections import Counter
from dataclasses import replace
from itertools import count

import pytest

from tests.support.game import CHANNEL, WORDS, FakeGuild, learn_chat, member_id
from whosaid_bot.clock import DAY, MINUTE
from whosaid_bot.core import consent, erasure, messages
from whosaid_bot.features.game.rules import questions, results, rounds
from whosaid_bot.features.game.rules.rounds import RoundSpec
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.storage import personal_data

MEMBERS = [member_id(number) for number in range(6)]
ANN, BEN = member_id(100), member_id(101)
A_MONDAY = 1_767_571_200_000


class GameDriver:
    """Plays rounds through the services, in a guild with a manually advanced clock."""

    def __init__(self):
        self.now = A_MONDAY + DAY
        self.fake_guild = FakeGuild()
        self.sources = self.fake_guild.build_sources()
        self._ids = count()

    async def open_round(self, **spec_fields):
        question = await questions.generate_question(self.guild_context, self.sources)
        return await rounds.open_round(
            self.guild_context, RoundSpec(str(next(self._ids)), "1", **spec_fields), question, [CHANNEL]
        )

    async def submit_answer(self, round_, member, *, is_correct):
        choice = (round_.choices.index(round_.author) + (0 if is_correct else 1)) % 4
        return await rounds.submit_answer(self.guild_context, round_.id, member, choice)

    async def take_hint(self, round_, member):
        return await rounds.take_hint(self.guild_context, round_.id, member, self.sources)

    async def reveal_round(self):
        self.now += MINUTE
        [round_] = await rounds.list_unrevealed_rounds(self.guild_context)
        quote = await rounds.find_visible_quote(self.guild_context, round_, [CHANNEL])
        return await results.score_round(self.guild_context, round_, quote, [CHANNEL], self.fake_guild.look_up_names)

    async def play_round(self, answers=(), **spec_fields):
        round_ = await self.open_round(**spec_fields)
        for member, is_correct in dict(answers).items():
            await self.submit_answer(round_, member, is_correct=is_correct)
        round_result = await self.reveal_round()
        await rounds.close_round(self.guild_context, round_)
        return round_result

    async def load_leaderboard(self):
        return await results.load_leaderboard(self.guild_context, self.fake_guild.look_up_names)


@pytest.fixture
async def empty_game(data_directory):
    driver = GameDriver()
    async with GuildRegistry(data_directory, clock=lambda: driver.now) as guild_registry:
        driver.guild_context = await guild_registry.open("1")
        yield driver


@pytest.fixture
async def game(empty_game):
    await learn_chat(empty_game.guild_context, dict.fromkeys(MEMBERS, 5))
    return empty_game


def get_human_scores(scores):
    return [tuple(score) for score in scores if score.player != "bot"]


async def test_neither_activity_nor_position_predicts_the_author(empty_game):
    message_counts = {member_id(n): 12 + 4 * n for n in range(8)} | {member_id(n): 3 for n in range(8, 30)}
    await learn_chat(empty_game.guild_context, message_counts)
    by_activity, by_position = Counter(), Counter()
    for _ in range(80):
        question = await questions.generate_question(empty_game.guild_context, empty_game.sources)
        author, choices = question.quote.stored.message.author, list(question.names)
        assert min(map(message_counts.get, choices)) >= 12
        by_activity[sorted(choices, key=message_counts.get).index(author)] += 1
        by_position[choices.index(author)] += 1
    # The expected count is 20 each, with a standard deviation of 4. A bias by activity or position gives 40 or more.
    assert max([*by_activity.values(), *by_position.values()]) <= 32 and len(by_activity) == len(by_position) == 4


async def test_no_quote_is_reused_while_an_unused_one_remains(empty_game):
    chat = await learn_chat(empty_game.guild_context, dict.fromkeys(MEMBERS[:4], 3) | {MEMBERS[4]: 8})
    quoted_ids = [(await empty_game.play_round()).quote.id for _ in range(len(chat) + 3)]
    assert sorted(quoted_ids[: len(chat)]) == sorted(message.id for message in chat)
    assert set(quoted_ids[len(chat) :]) <= set(quoted_ids[: len(chat) // 2])


async def test_authors_are_not_repeated_in_consecutive_rounds(empty_game):
    await learn_chat(empty_game.guild_context, {member_id(n): 6 for n in range(12)})
    assert len({(await empty_game.play_round()).round.author for _ in range(9)}) == 9


async def test_departed_members_cost_two_lookups_and_then_none(empty_game):
    member_ids = [member_id(n) for n in range(80)]
    await learn_chat(empty_game.guild_context, dict.fromkeys(member_ids, 3))
    empty_game.fake_guild.departed_ids = set(member_ids[5:])
    assert set((await empty_game.play_round()).round.choices) <= set(member_ids[:5])
    assert sum(not empty_game.fake_guild.departed_ids.isdisjoint(ids) for ids in empty_game.fake_guild.lookups) == 2
    empty_game.fake_guild.lookups.clear()
    await empty_game.play_round()
    assert all(empty_game.fake_guild.departed_ids.isdisjoint(ids) for ids in empty_game.fake_guild.lookups)


async def test_two_members_of_one_name_are_never_both_choices(game):
    async def look_up(ids):
        return {member: "Alex" if member in MEMBERS[:3] else f"#{member}" for member in ids}

    for _ in range(5):
        question = await questions.generate_question(game.guild_context, replace(game.sources, look_up_names=look_up))
        assert len(set(question.names.values())) == 4


async def test_unreadable_channel_costs_a_bounded_number_of_requests(game):
    fetched_messages = []

    async def fetch(message):
        fetched_messages.append(message)
        return "unreadable"

    assert await questions.generate_question(game.guild_context, replace(game.sources, fetch_original=fetch)) is None
    assert len(fetched_messages) == questions.MAX_VERIFICATION_COUNT


@pytest.mark.parametrize("change", ["deleted", "decoy opted out", "place taken"])
async def test_round_does_not_open_if_state_changed_after_the_question_was_generated(game, change):
    question = await questions.generate_question(game.guild_context, game.sources)
    message = question.quote.stored.message
    if change == "deleted":
        await messages.erase_deleted_messages(game.guild_context, [message.id])
    elif change == "decoy opted out":
        await consent.opt_out(game.guild_context, next(member for member in question.names if member != message.author))
    else:
        await game.open_round()
    assert await rounds.open_round(game.guild_context, RoundSpec("late", "1"), question, [CHANNEL]) is None


async def test_a_hint_is_another_message_by_the_author_and_halves_the_points(game):
    round_ = await game.open_round()
    hint = await game.take_hint(round_, ANN)
    assert hint.author == round_.author and hint.id != round_.quoted_message_id
    assert await game.take_hint(round_, member_id(102)) == hint
    for member in (ANN, BEN):
        assert await game.submit_answer(round_, member, is_correct=True) == "taken"
    assert await game.take_hint(round_, BEN) == "repeat"
    await game.reveal_round()
    assert get_human_scores((await game.load_leaderboard()).all_time_scores) == [(BEN, 2, 1, 1), (ANN, 1, 1, 1)]


async def test_an_erased_hint_is_replaced_and_no_hint_costs_nothing(game):
    round_, hint_ids = await game.open_round(), []
    while (hint := await game.take_hint(round_, ANN)) != "no-hint":
        hint_ids.append(hint.id)
        await messages.erase_deleted_messages(game.guild_context, [hint.id])
    assert len(set(hint_ids)) == len(hint_ids) == 4
    assert await game.take_hint(round_, BEN) == "no-hint"
    await game.submit_answer(round_, BEN, is_correct=True)
    assert (await game.reveal_round()).winners[0].took_hint is False


async def test_a_hint_has_none_of_the_names(game):
    round_ = await game.open_round()

    async def look_up_names_from_chat_words(ids):
        return dict.fromkeys(ids, " ".join(WORDS))

    game.sources = replace(game.sources, look_up_names=look_up_names_from_chat_words)
    assert await game.take_hint(round_, ANN) == "no-hint"


async def test_a_round_names_nobody_who_has_left_or_opted_out(game):
    round_ = await game.open_round()
    quote = await rounds.find_visible_quote(game.guild_context, round_, [CHANNEL])
    game.fake_guild.departed_ids = {round_.author}
    assert (
        await results.score_round(game.guild_context, round_, quote, [CHANNEL], game.fake_guild.look_up_names) is None
    )
    assert await rounds.find_visible_quote(game.guild_context, round_, [CHANNEL]) is None
    wrong_choice = next(member for member in round_.choices if member != round_.author)
    await consent.opt_out(game.guild_context, wrong_choice)
    assert wrong_choice not in str(await rounds.list_unrevealed_rounds(game.guild_context))


async def test_uncounted_message_is_not_shown(game):
    round_ = await game.open_round()
    async with game.guild_context.database.begin_write() as tx:
        await tx.execute("UPDATE messages SET counted = 0 WHERE id = ?", round_.quoted_message_id)
    assert await rounds.find_visible_quote(game.guild_context, round_, [CHANNEL]) is None


async def test_reveal_evidence_does_not_depend_on_another_channel(game):
    await learn_chat(game.guild_context, {}, channel="11")
    round_ = await game.open_round()
    before = await game.reveal_round()
    similar_messages = [
        Message(f"e{n}", round_.author, f"{before.quote.text} {n}", "11", "", game.now) for n in range(5)
    ]
    await messages.ingest_messages(game.guild_context, similar_messages)
    assert (await game.reveal_round()).evidence == before.evidence


async def test_opted_out_members_the_author_and_late_players_are_denied(game):
    round_ = await game.open_round()
    await consent.opt_out(game.guild_context, ANN)
    for member, denial_reason in ((ANN, "opted-out"), (round_.author, "own-quote")):
        assert (
            await game.submit_answer(round_, member, is_correct=True)
            == await game.take_hint(round_, member)
            == denial_reason
        )
    game.now += rounds.ROUND_DURATION
    assert await game.submit_answer(round_, BEN, is_correct=True) == await game.take_hint(round_, BEN) == "over"


async def test_a_repeated_reveal_scores_once(game):
    await game.submit_answer(await game.open_round(), ANN, is_correct=True)
    await game.reveal_round()
    await game.reveal_round()
    leaderboard = await game.load_leaderboard()
    assert (
        get_human_scores(leaderboard.weekly_scores) == get_human_scores(leaderboard.all_time_scores) == [(ANN, 2, 1, 1)]
        and leaderboard.bot_total.round_count == 1
    )


async def test_round_erased_during_its_reveal_is_not_scored_and_is_kept_for_cancellation(game):
    round_ = await game.open_round()
    await game.submit_answer(round_, ANN, is_correct=True)
    quote = await rounds.find_visible_quote(game.guild_context, round_, [CHANNEL])
    await messages.erase_deleted_messages(game.guild_context, [round_.quoted_message_id])
    assert (
        await results.score_round(game.guild_context, round_, quote, [CHANNEL], game.fake_guild.look_up_names) is None
    )
    await rounds.close_round(game.guild_context, round_)
    [cancelled_round] = await rounds.list_unrevealed_rounds(game.guild_context)
    assert (cancelled_round.quoted_message_id, cancelled_round.author, cancelled_round.choices) == ("", "", [])


async def test_leaderboard_has_weekly_scores_streaks_and_human_and_bot_totals(game):
    for is_correct in (True, True, True, False, True):
        await game.play_round({ANN: is_correct, BEN: not is_correct})
    await game.play_round()
    game.now += 6 * DAY
    await game.play_round({BEN: True})
    leaderboard = await game.load_leaderboard()
    assert (
        get_human_scores(leaderboard.weekly_scores) == [(BEN, 2, 1, 1)]
        and leaderboard.week_ends_at == A_MONDAY + 14 * DAY
    )
    assert get_human_scores(leaderboard.all_time_scores) == [(ANN, 8, 4, 5), (BEN, 4, 2, 6)]
    assert leaderboard.streaks == [(ANN, 1, 3)]
    assert (
        leaderboard.human_total.win_count,
        leaderboard.human_total.round_count,
        leaderboard.bot_total.round_count,
    ) == (6, 11, 6)
    game.fake_guild.departed_ids = {ANN}
    leaderboard = await game.load_leaderboard()
    assert get_human_scores(leaderboard.all_time_scores) == [(BEN, 4, 2, 6)] and leaderboard.streaks == []


async def test_a_match_counts_its_own_rounds_only(game):
    await game.play_round({ANN: True}, match_id="m", number=1, match_length=2)
    await game.play_round({BEN: True})
    round_result = await game.play_round({ANN: True, BEN: True}, match_id="m", number=2, match_length=2)
    assert get_human_scores(round_result.standings) == [(ANN, 4, 2, 2), (BEN, 2, 1, 1)]


async def export_member_data(guild_context, member):
    return "".join([page async for page in personal_data.export_json_lines(guild_context.database, member)])


async def test_a_players_records_are_exported_and_erased(game):
    await game.play_round({ANN: True}, match_id="m", match_length=2)
    round_ = await game.open_round()
    await game.take_hint(round_, ANN)
    await game.submit_answer(round_, ANN, is_correct=True)
    for member, records in (
        (ANN, ["game_score", "game_period_score", "game_answer", "game_hint"]),
        (round_.author, ["game_quote", "game_round_quoting_you"]),
    ):
        before = await export_member_data(game.guild_context, member)
        assert all(f'"{record}"' in before for record in records)
        await consent.opt_out(game.guild_context, member)
        assert "game_" not in await export_member_data(game.guild_context, member)


async def test_old_weeks_and_matches_are_dropped(game):
    await game.play_round({ANN: True}, match_id="m", match_length=2)
    game.now += 8 * DAY
    await erasure.run_maintenance(game.guild_context)
    assert "game_period_score" not in await export_member_data(game.guild_context, ANN)
    assert get_human_scores((await game.load_leaderboard()).all_time_scores) == [(ANN, 2, 1, 1)]
