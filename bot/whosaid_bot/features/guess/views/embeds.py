"""Builds the embeds for a guess."""

from collections.abc import Sequence

import discord

from whosaid_bot.discord_utils.replies import EMBED_COLOUR, escape_text, format_block_quote
from whosaid_bot.features.guess.rules.guess import MIN_MEMBER_COUNT, GuessResult
from whosaid_bot.features.guess.rules.summary import compute_percentages, format_headline
from whosaid_bot.features.guess.views.clues import format_clue_list
from whosaid_bot.locales import Catalogue, format_bar
from whosaid_classifier.markup import CHANNEL, LINK, MENTION, TIME, mask_markup

_MIN_RELIABLE_MESSAGES_PER_MEMBER = 20
_MAX_QUOTE_COUNT = 5
_MAX_TOTAL_QUOTE_LENGTH = 300
_PLACEHOLDER_LABELS = str.maketrans({MENTION: "@…", CHANNEL: "#…", LINK: "🔗", TIME: "🕒"})


def build_guess_embed(translate: Catalogue, texts: Sequence[str], result: GuessResult, *, footer: str) -> discord.Embed:
    """Return the full reply: `texts`, the headline, the percentages, the actual author if known, and the evidence."""
    guess = result.guess
    paragraphs = [
        _format_quotes(translate, texts),
        *_format_result(translate, result),
        *_format_notes(translate, texts, result),
    ]
    embed = discord.Embed(title=translate("guess-title"), description="\n\n".join(paragraphs), colour=EMBED_COLOUR)
    if guess.evidence and has_result(result):
        name = escape_text(result.names[guess.ranking[0].author])
        embed.add_field(name=translate("guess-evidence", name=name), value=format_clue_list(translate, guess.evidence))
    return embed.set_footer(text=footer)


def build_result_embed(translate: Catalogue, result: GuessResult) -> discord.Embed:
    """Return only the headline and the percentages, without the input text or the evidence."""
    embed = discord.Embed(description="\n\n".join(_format_result(translate, result)), colour=EMBED_COLOUR)
    return embed.set_footer(text=translate("guess-footer"))


def has_result(result: GuessResult) -> bool:
    """Return whether `result` has a ranking that may be displayed."""
    return bool(result.guess.ranking) and not result.is_withheld


def _format_quotes(translate: Catalogue, texts: Sequence[str]) -> str:
    quoted_texts = texts[:_MAX_QUOTE_COUNT]
    lines = [
        format_block_quote(
            mask_markup(text).translate(_PLACEHOLDER_LABELS), _MAX_TOTAL_QUOTE_LENGTH // len(quoted_texts)
        )
        for text in quoted_texts
    ]
    if len(texts) > len(quoted_texts):
        lines.append(translate("guess-more-texts", count=len(texts) - len(quoted_texts)))
    return "\n".join(lines)


def _format_result(translate: Catalogue, result: GuessResult) -> list[str]:
    guess = result.guess
    if result.totals.members < MIN_MEMBER_COUNT:
        return [translate("guess-too-few-members", members=result.totals.members)]
    if result.is_withheld:
        return [translate("guess-withheld")]
    if not guess.ranking:
        return [translate("guess-nothing-known")]
    names = {author: escape_text(name) for author, name in result.names.items()}
    percentages = compute_percentages(guess)
    lines = [
        f"`{format_bar(percent / 100)} {percent:>2}%` {names[author]}"
        for author, percent in percentages.by_author.items()
    ]
    if percentages.remainder:
        lines.append(translate("guess-remainder", percent=percentages.remainder))
    return [format_headline(translate, guess, f"**{names[guess.ranking[0].author]}**"), "\n".join(lines)]


def _format_notes(translate: Catalogue, texts: Sequence[str], result: GuessResult) -> list[str]:
    lines = []
    if result.actual_author:
        lines.append(translate(f"guess-outcome-{result.outcome}", name=escape_text(result.names[result.actual_author])))
    if result.excluded_messages:
        is_one_message = result.actual_author and len(texts) == 1
        lines.append(translate("guess-left-out" if is_one_message else "guess-left-out-copies"))
    totals = result.totals
    if totals.members >= MIN_MEMBER_COUNT and totals.messages < _MIN_RELIABLE_MESSAGES_PER_MEMBER * totals.members:
        lines.append(translate("guess-little-data", messages=totals.messages))
    return ["\n".join(lines)] if lines else []
