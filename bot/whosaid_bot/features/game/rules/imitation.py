"""The imitation game: opening a round, accepting lines, and ranking them by how much they sound like the target."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from whosaid_bot.clock import MINUTE
from whosaid_bot.core import eligible_authors
from whosaid_bot.features.game.rules import line_checks, results
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import imitations, members
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.imitations import ImitationRound
from whosaid_classifier.authors import AuthorModel, Clue, Post
from whosaid_classifier.markup import sanitize_text
from whosaid_classifier.own_words import own_words

ROUND_DURATION = 2 * MINUTE
MIN_TARGET_MESSAGE_COUNT = 10
MAX_LINE_LENGTH = 120
MAX_LINE_COUNT = 24
MAX_POINTS = 3
_MAX_COMPARED_MESSAGE_COUNT = 20_000

StartDenialReason = Literal["not-learned", "no-rival", "already-open"]
PlayDenialReason = Literal["over", "opted-out", "own-round", "full"]
LineDenialReason = Literal["short", "repetitive", "spam", "copied"]


class RankedLine(NamedTuple):
    """A player's line, with the probability that the target wrote it and the features that raised that."""

    player: str
    text: str
    probability: float
    clues: Sequence[Clue]
    rank: int = 0
    points: int = 0


async def find_start_denial(
    guild_context: GuildContext, target: str, channels: Collection[str]
) -> StartDenialReason | None:
    """Return why `target` can't be imitated from their messages in `channels`, or None."""
    model = (await guild_context.author_sync.get_snapshot()).model
    excluded_authors = await eligible_authors.get_excluded_authors(guild_context)
    message_count, totals = await guild_context.executors.run_foreground(
        lambda: (model.message_count(target, channels), model.totals(channels, excluded_authors))
    )
    if target in excluded_authors or message_count < MIN_TARGET_MESSAGE_COUNT:
        return "not-learned"
    if totals.members == 1:
        return "no-rival"
    async with guild_context.database.begin_read(urgent=True) as tx:
        rounds, now = await imitations.list_rounds_to_sync(tx), guild_context.clock()
    return "already-open" if any(round_.target == target and is_open(round_, now) for round_ in rounds) else None


def is_open(round_: ImitationRound, now: int) -> bool:
    """Return whether `round_` accepts lines."""
    return round_.state == "open" and now < round_.ends_at


async def get_playable_round(
    guild_context: GuildContext, round_id: str, player: str
) -> ImitationRound | PlayDenialReason:
    """Return the round if `player` may submit a line in it, else the reason for denying that."""
    async with guild_context.database.begin_read(urgent=True) as tx:
        return await _get_playable_round(tx, round_id, player, guild_context.clock())


async def submit_line(
    guild_context: GuildContext, round_id: str, player: str, text: str, channels: Collection[str]
) -> PlayDenialReason | LineDenialReason | Literal["taken"]:
    """Check `text`, and store it as the line of `player`. Only `channels` are searched for what it copies."""
    round_ = await get_playable_round(guild_context, round_id, player)
    if isinstance(round_, str):
        return round_
    line = own_words(" ".join(sanitize_text(text).split())[:MAX_LINE_LENGTH])
    if form_error := line_checks.find_form_error(line):
        return form_error
    [check] = await guild_context.spam_filter.check_texts([line])
    if check.verdict == "spam":
        return "spam"
    async with guild_context.database.begin_read() as tx:
        target_texts = await imitations.list_newest_texts(tx, round_.target, channels, _MAX_COMPARED_MESSAGE_COUNT)
    if await guild_context.executors.run_background(line_checks.is_copied, line, target_texts):
        return "copied"
    async with guild_context.database.begin_write() as tx:
        round_ = await _get_playable_round(tx, round_id, player, guild_context.clock())
        if isinstance(round_, str):
            return round_
        await members.upsert_members(tx, {player: ""})
        await imitations.upsert_line(tx, round_id, player, line)
    return "taken"


async def score_round(
    guild_context: GuildContext, round_: ImitationRound, lines: Mapping[str, str], channels: Collection[str]
) -> list[RankedLine] | None:
    """Rank the `lines` of the ended `round_`, and award their points once.

    Returns None if an erasure changed the round meanwhile, in which case another sync follows.
    """
    model = (await guild_context.author_sync.get_snapshot()).model
    excluded_authors = await eligible_authors.get_excluded_authors(guild_context)
    ranked_lines = await guild_context.executors.run_background(
        rank_lines, model, round_.target, lines, channels, excluded_authors
    )
    async with guild_context.database.begin_write() as tx:
        stored_lines = await imitations.get_lines(tx, round_.id)
        if await imitations.find_round(tx, round_.id) != round_ or not lines.items() <= stored_lines.items():
            return None
        if await imitations.advance_state(tx, round_.id, "open", "scored"):
            points = {line.player: line.points for line in ranked_lines if line.points}
            await results.add_bonus_points(tx, points, round_.ends_at)
    return ranked_lines


def rank_lines(
    model: AuthorModel, target: str, lines: Mapping[str, str], channels: Collection[str], exclude: Collection[str]
) -> list[RankedLine]:
    """Return `lines`, by player, in descending probability that `target` wrote them. Equal lines share a rank."""
    probabilities = model.predict_author_probabilities(
        [Post(target, text) for text in lines.values()], channels=channels, exclude=exclude
    )
    guesses = model.predict_many(list(lines.values()), channels=channels, among=[target], with_evidence=True)
    scored_lines = [
        RankedLine(player, text, probability, guess.evidence)
        for (player, text), probability, guess in zip(lines.items(), probabilities, guesses, strict=True)
    ]
    ranked_lines = []
    for line in sorted(scored_lines, key=lambda line: -line.probability):
        rank = 1 + sum(other.probability > line.probability for other in scored_lines)
        # The winner's points are limited to the number of players, so that playing alone earns little.
        points = max(0, min(MAX_POINTS, len(lines)) + 1 - rank) if line.probability else 0
        ranked_lines.append(line._replace(rank=rank, points=points))
    return ranked_lines


async def _get_playable_round(
    tx: Transaction, round_id: str, player: str, now: int
) -> ImitationRound | PlayDenialReason:
    round_ = await imitations.find_round(tx, round_id)
    if round_ is None or not is_open(round_, now):
        return "over"
    if (await members.get_member(tx, player)).consent == "out":
        return "opted-out"
    if player == round_.target:
        return "own-round"
    other_players = (await imitations.get_lines(tx, round_id)).keys() - {player}
    return "full" if len(other_players) >= MAX_LINE_COUNT else round_
