"""Renders the game's messages: question, hint, result and leaderboard."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import discord

from whosaid_bot.clock import SECOND
from whosaid_bot.discord_utils.replies import (
    EMBED_COLOUR,
    build_payload,
    escape_text,
    format_block_quote,
    format_percent,
    make_button,
    make_jump_url,
)
from whosaid_bot.features.game.rules import quotes
from whosaid_bot.features.game.rules.questions import GameQuestion
from whosaid_bot.features.game.rules.results import (
    MAX_NAMED_PICKER_COUNT,
    MAX_NAMED_WINNER_COUNT,
    POINTS,
    POINTS_WITH_HINT,
    Leaderboard,
    RoundResult,
    Winner,
)
from whosaid_bot.features.guess.views.clues import format_clue_list
from whosaid_bot.locales import Catalogue, format_bar
from whosaid_bot.message import Message
from whosaid_bot.storage.rounds import Round
from whosaid_bot.storage.scores import BOT_PLAYER_ID, PlayerScore

_MEDALS = {1: "🥇", 2: "🥈", 3: "🥉"}
_MIN_DISPLAYED_STREAK = 3
_MAX_EVIDENCE_COUNT = 3
_MAX_NAME_LENGTH = 24
"""Ten lines with names this long, escaped, fit in an embed's field."""


def build_question_payload(
    translate: Catalogue, round_: Round, question: GameQuestion, starter_id: int
) -> dict[str, Any]:
    """Return the message payload for a new round. With a `starter_id`, it has a button that ends it early."""
    embed = build_question_embed(translate, round_, question.quote.stored.message, answer_count=0)
    buttons = [
        make_button(name, "answer", round_.id, choice, style=discord.ButtonStyle.primary)
        for choice, name in enumerate(question.names.values())
    ]
    buttons.append(make_button(translate("button-hint"), "hint", round_.id))
    if starter_id:
        buttons.append(make_button(translate("button-reveal"), "reveal", round_.id, starter_id))
    return build_payload(embed=embed, buttons=buttons)


def build_question_embed(translate: Catalogue, round_: Round, quote: Message, answer_count: int) -> discord.Embed:
    """Return the embed for `round_` while it accepts answers."""
    deadline_text = translate(
        "game-closes", when=format_relative_time(round_.ends_at), points=POINTS, fewer=POINTS_WITH_HINT
    )
    embed = _build_round_embed(translate, round_, [_format_quote(quote), deadline_text])
    return embed.set_footer(text=translate("game-answer-count", count=answer_count))


def format_hint(translate: Catalogue, hint: Message) -> str:
    """Return the text of the ephemeral reply that shows `hint`."""
    return translate("game-hint", quote=_format_quote(hint), points=POINTS_WITH_HINT)


def build_result_payload(translate: Catalogue, guild_id: int, round_result: RoundResult) -> dict[str, Any]:
    """Return the message payload for an ended round."""
    round_, quote = round_result.round, round_result.quote
    author = escape_text(round_result.names[round_.author])
    link = make_jump_url(guild_id, quote.channel, quote.thread, quote.id)
    answer = f"{translate('game-author', name=author, link=link)}\n{_format_bot_guess(translate, round_result)}"
    embed = _build_round_embed(
        translate, round_, [_format_quote(quote), answer, _format_winners(translate, round_result)]
    )
    evidence_text = format_clue_list(translate, round_result.evidence[:_MAX_EVIDENCE_COUNT]) or translate(
        "game-no-giveaway"
    )
    embed.add_field(name=translate("game-giveaway", name=author), value=evidence_text, inline=False)
    if round_result.standings:
        title = translate("game-podium" if round_.number == round_.match_length else "game-standings")
        embed.add_field(
            name=title, value=_format_scores(translate, round_result.standings, round_result.names), inline=False
        )
    return build_payload(embed=embed, buttons=_build_next_buttons(translate, round_, round_.number + 1))


def build_cancelled_payload(translate: Catalogue, round_: Round) -> dict[str, Any]:
    """Return the payload for a cancelled round, without its quote or names.

    In a match, an unscored round is replayed.
    """
    number = round_.number + 1 if round_.is_scored else round_.number
    return build_payload(translate("game-withdrawn"), buttons=_build_next_buttons(translate, round_, number))


def build_redacted_payload(translate: Catalogue) -> dict[str, Any]:
    """Return the edit that removes a result message's embed. Its button is kept, so that a match can continue."""
    return {"content": translate("game-quote-erased"), "embed": None}


def build_leaderboard_embed(translate: Catalogue, leaderboard: Leaderboard) -> discord.Embed:
    """Return an embed with the human and bot win rates, the weekly and all-time top scores, and the longest streaks."""
    embed = discord.Embed(title=translate("game-leaderboard"), colour=EMBED_COLOUR)
    if not leaderboard.human_total.round_count and not leaderboard.human_total.points:
        embed.description = translate("game-no-scores")
        return embed
    totals = {"game-side-people": leaderboard.human_total, "game-side-bot": leaderboard.bot_total}
    embed.description = "\n".join(
        _format_win_rate(translate, key, score) for key, score in totals.items() if score.round_count
    )
    weekly_text = _format_scores(translate, leaderboard.weekly_scores, leaderboard.names) or translate(
        "game-no-scores-this-week"
    )
    streaks = [
        translate(
            "game-streak", name=_format_player_name(translate, player, leaderboard.names), best=best, current=current
        )
        for player, current, best in leaderboard.streaks
    ]
    week_end = translate("game-week-ends", when=format_relative_time(leaderboard.week_ends_at))
    has_older_scores = leaderboard.all_time_scores != leaderboard.weekly_scores
    all_time_scores = leaderboard.all_time_scores if has_older_scores else ()
    fields = {
        "game-this-week": f"{weekly_text}\n{week_end}",
        "game-all-time": _format_scores(translate, all_time_scores, leaderboard.names),
        "game-streaks": "\n".join(streaks),
    }
    for key, lines in fields.items():
        if lines:
            embed.add_field(name=translate(key), value=lines, inline=False)
    return embed


def _build_round_embed(translate: Catalogue, round_: Round, paragraphs: Sequence[str]) -> discord.Embed:
    if round_.match_id:
        title = translate("game-title-match", number=round_.number, length=round_.match_length)
    else:
        title = translate("game-title-daily" if round_.is_daily else "game-title")
    return discord.Embed(title=title, description="\n\n".join(paragraphs), colour=EMBED_COLOUR)


def _build_next_buttons(translate: Catalogue, round_: Round, number: int) -> list[discord.ui.Button[discord.ui.View]]:
    if round_.is_daily:
        return []
    if round_.match_id and number <= round_.match_length:
        label, arguments = "button-next", (round_.match_length, number, round_.match_id)
    else:
        label, arguments = "button-rematch" if round_.match_id else "button-next", (round_.match_length, 1, "")
    return [make_button(translate(label), "next", *arguments, style=discord.ButtonStyle.success)]


def _format_bot_guess(translate: Catalogue, round_result: RoundResult) -> str:
    bot_guess = round_result.round.bot_guess
    if bot_guess == round_result.round.author:
        return translate("game-bot-right")
    if bot_guess in round_result.names:
        return translate("game-bot-wrong", name=escape_text(round_result.names[bot_guess]))
    return translate("game-bot-no-idea")


def _format_winners(translate: Catalogue, round_result: RoundResult) -> str:
    if not round_result.player_count:
        return translate("game-no-players")
    named_winners = [
        winner for winner in round_result.winners[:MAX_NAMED_WINNER_COUNT] if winner.member in round_result.names
    ]
    names = [" ".join(_format_winner_parts(translate, winner, round_result.names)) for winner in named_winners]
    summary = translate("game-winners", right=len(round_result.winners), players=round_result.player_count)
    return "\n".join(filter(None, [summary, " · ".join(names), *_format_wrong_picks(translate, round_result)]))


def _format_wrong_picks(translate: Catalogue, round_result: RoundResult) -> Iterator[str]:
    """Yield a line for each wrong choice that was picked, with the players who picked it."""
    names = round_result.names
    for choice, pickers in round_result.wrong_picks.items():
        labels = [
            _format_player_name(translate, picker, names)
            for picker in pickers[:MAX_NAMED_PICKER_COUNT]
            if picker in names
        ]
        if unnamed_count := len(pickers) - len(labels):
            labels.append(f"+{unnamed_count}")
        if choice in names:
            yield translate("game-wrong-pick", name=escape_text(names[choice]), players=" · ".join(labels))


def _format_winner_parts(translate: Catalogue, winner: Winner, names: Mapping[str, str]) -> Iterator[str]:
    yield escape_text(names[winner.member])
    if winner.took_hint:
        yield "💡"
    if winner.streak >= _MIN_DISPLAYED_STREAK:
        yield translate("game-on-a-streak", count=winner.streak)


def _format_scores(translate: Catalogue, ranked_scores: Sequence[PlayerScore], names: Mapping[str, str]) -> str:
    """Return a line for each of `ranked_scores`. Equal points share a rank."""
    lines = []
    for player, points, won, played in ranked_scores:
        rank = 1 + sum(other.points > points for other in ranked_scores)
        badge = format_rank(rank, points)
        name = _format_player_name(translate, player, names)
        key = "game-score" if played else "game-score-points-only"
        lines.append(translate(key, rank=badge, name=name, points=points, won=won, played=played))
    return "\n".join(lines)


def format_rank(rank: int, points: int) -> str:
    """Return a medal for one of the first three ranks with any `points`, else the number."""
    return _MEDALS[rank] if points and rank in _MEDALS else f"`{rank:>2}`"


def _format_win_rate(translate: Catalogue, key: str, score: PlayerScore) -> str:
    win_rate = score.win_count / score.round_count
    return (
        f"`{format_bar(win_rate)} {format_percent(win_rate):>4}` "
        f"{translate(key, won=score.win_count, played=score.round_count)}"
    )


def _format_player_name(translate: Catalogue, player: str, names: Mapping[str, str]) -> str:
    return translate("game-bot") if player == BOT_PLAYER_ID else escape_text(names[player], _MAX_NAME_LENGTH)


def _format_quote(message: Message) -> str:
    return format_block_quote(quotes.get_display_text(message), quotes.MAX_QUOTE_LENGTH)


def format_relative_time(timestamp: int) -> str:
    return f"<t:{timestamp // SECOND}:R>"
