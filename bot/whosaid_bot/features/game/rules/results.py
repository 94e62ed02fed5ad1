"""Scores finished rounds, and loads the leaderboard."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from whosaid_bot.clock import DAY
from whosaid_bot.core import eligible_authors, identical_messages
from whosaid_bot.core.eligible_authors import NameLookup
from whosaid_bot.features.game.rules import quotes
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import rounds, scores
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.messages import StoredMessage
from whosaid_bot.storage.rounds import PlayerAnswer, Round
from whosaid_bot.storage.scores import BOT_PLAYER_ID, PlayerScore, Streak
from whosaid_classifier.authors import Clue

POINTS = 2
POINTS_WITH_HINT = 1
MAX_NAMED_WINNER_COUNT = 15
MAX_NAMED_PICKER_COUNT = 5
"""For each wrong choice."""
MAX_STANDINGS_COUNT = 5
LEADERBOARD_SIZE = 10
_MAX_STREAK_COUNT = 3
_WEEK = 7 * DAY
_FIRST_MONDAY = 4 * DAY
"""5 January 1970."""


class Winner(NamedTuple):
    """A member who answered correctly."""

    member: str
    took_hint: bool
    streak: int


@dataclass(frozen=True)
class RoundResult:
    """The data shown when a round ends. `names` omits players who have left the guild."""

    round: Round
    quote: Message
    evidence: Sequence[Clue]
    winners: Sequence[Winner]
    wrong_picks: Mapping[str, Sequence[str]]
    """The players who picked each wrong choice, by its member id, most picked first."""
    player_count: int
    standings: Sequence[PlayerScore]
    """The best scores of the match so far, if the round is in one."""
    names: Mapping[str, str]


@dataclass(frozen=True)
class Leaderboard:
    """The top scores and streaks of current members, and the totals of all human players and of the bot."""

    weekly_scores: Sequence[PlayerScore]
    week_ends_at: int
    all_time_scores: Sequence[PlayerScore]
    streaks: Sequence[Streak]
    human_total: PlayerScore
    bot_total: PlayerScore
    names: Mapping[str, str]


async def score_round(
    guild_context: GuildContext,
    round_: Round,
    quote: StoredMessage,
    channels: Collection[str],
    look_up_names: NameLookup,
) -> RoundResult | None:
    """Award the points of the ended `round_`, idempotently, and return its result.

    Returns None if it must be cancelled.
    """
    names = await eligible_authors.fetch_author_names(guild_context, round_.choices, look_up_names)
    if round_.author not in names:
        return None
    async with guild_context.database.begin_write() as tx:
        if await rounds.find_round(tx, round_.id) != round_:
            return None
        answers = await rounds.list_answers(tx, round_.id)
        if await rounds.mark_scored(tx, round_.id) and answers:
            await _add_points(tx, round_, answers, guild_context.clock())
        correct_answers = [answer for answer in answers if _compute_points(round_, answer)]
        streaks = await scores.get_current_streaks(tx, [answer.member for answer in correct_answers])
        standings = (
            await scores.list_top_scores(tx, _get_match_key(round_), MAX_STANDINGS_COUNT) if round_.match_id else []
        )
    winners = [Winner(answer.member, answer.took_hint, streaks.get(answer.member, 0)) for answer in correct_answers]
    winners.sort(key=lambda winner: (winner.took_hint, -winner.streak))
    wrong_picks = _group_wrong_picks(round_, answers)
    players = [
        *(winner.member for winner in winners[:MAX_NAMED_WINNER_COUNT]),
        *(picker for pickers in wrong_picks.values() for picker in pickers[:MAX_NAMED_PICKER_COUNT]),
        *(score.player for score in standings),
    ]
    names |= await eligible_authors.fetch_member_names(guild_context, players, look_up_names)
    evidence = await _find_author_evidence(guild_context, quote, channels)
    return RoundResult(
        round_,
        quote.message,
        evidence,
        winners,
        wrong_picks,
        len(answers),
        _filter_current_members(standings, names),
        names,
    )


async def load_leaderboard(guild_context: GuildContext, look_up_names: NameLookup) -> Leaderboard:
    """Return the guild's scores."""
    now = guild_context.clock()
    async with guild_context.database.begin_read(urgent=True) as tx:
        weekly_scores = await scores.list_top_scores(tx, _get_week_key(now), LEADERBOARD_SIZE)
        all_time_scores = await scores.list_top_scores(tx, None, LEADERBOARD_SIZE)
        streaks = await scores.list_top_streaks(tx, _MAX_STREAK_COUNT)
        human_total, bot_total = await scores.get_human_and_bot_totals(tx)
    players = [*(score.player for score in (*weekly_scores, *all_time_scores)), *(streak.player for streak in streaks)]
    names = await eligible_authors.fetch_member_names(guild_context, players, look_up_names)
    streaks = [streak for streak in streaks if streak.player in names]
    return Leaderboard(
        _filter_current_members(weekly_scores, names),
        _get_week_end(now),
        _filter_current_members(all_time_scores, names),
        streaks,
        human_total,
        bot_total,
        names,
    )


def _compute_points(round_: Round, answer: PlayerAnswer) -> int:
    if round_.choices[answer.choice] != round_.author:
        return 0
    return POINTS_WITH_HINT if answer.took_hint else POINTS


def _group_wrong_picks(round_: Round, answers: Iterable[PlayerAnswer]) -> dict[str, list[str]]:
    pickers_by_choice = defaultdict(list)
    for answer in answers:
        if (choice := round_.choices[answer.choice]) != round_.author:
            pickers_by_choice[choice].append(answer.member)
    return dict(sorted(pickers_by_choice.items(), key=lambda item: -len(item[1])))


async def add_bonus_points(tx: Transaction, points_by_player: Mapping[str, int], played_at: int) -> None:
    """Add points to the leaderboard that leave the counts of right answers and the streaks unchanged."""
    await scores.add_bonus_points(tx, points_by_player, _get_week_key(played_at), _get_week_end(played_at))


async def _add_points(tx: Transaction, round_: Round, answers: Iterable[PlayerAnswer], now: int) -> None:
    points = {answer.member: _compute_points(round_, answer) for answer in answers}
    points[BOT_PLAYER_ID] = POINTS if round_.bot_guess == round_.author else 0
    await scores.add_all_time_points(tx, points)
    # Sunday's daily quote ends as Monday begins, and belongs to the week in which it was played.
    played_at = round_.ends_at - 1
    await scores.add_period_points(tx, _get_week_key(played_at), points, _get_week_end(played_at))
    if round_.match_id:
        await scores.add_period_points(tx, _get_match_key(round_), points, now + _WEEK)


async def _find_author_evidence(
    guild_context: GuildContext, quote: StoredMessage, channels: Collection[str]
) -> Sequence[Clue]:
    """Return the features of `quote` that are typical of its author, based on their other messages in `channels`."""
    snapshot = await guild_context.author_sync.get_snapshot()
    async with guild_context.database.begin_read() as tx:
        duplicates = await identical_messages.find_copies(tx, quote.own_text, channels) or [quote]
    return await guild_context.executors.run_foreground(quotes.find_clues, snapshot, quote, duplicates, channels)


def _filter_current_members(ranked_scores: Iterable[PlayerScore], names: Collection[str]) -> list[PlayerScore]:
    return [score for score in ranked_scores if score.player == BOT_PLAYER_ID or score.player in names]


def _get_week_end(timestamp: int) -> int:
    """Return the end of the week that contains `timestamp`: the next Monday at 00:00 UTC."""
    return timestamp - (timestamp - _FIRST_MONDAY) % _WEEK + _WEEK


def _get_week_key(timestamp: int) -> str:
    return f"week until {_get_week_end(timestamp)}"


def _get_match_key(round_: Round) -> str:
    return f"match {round_.match_id}"
