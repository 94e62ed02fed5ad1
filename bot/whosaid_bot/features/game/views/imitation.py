"""Renders the imitation game's invitation, form and reveal."""

from collections.abc import Mapping, Sequence
from typing import Any

import discord

from whosaid_bot.discord_utils.modals import build_text_modal
from whosaid_bot.discord_utils.replies import (
    EMBED_COLOUR,
    build_payload,
    escape_text,
    format_block_quote,
    format_percent,
    make_button,
    make_custom_id,
)
from whosaid_bot.features.game.rules.imitation import MAX_LINE_LENGTH, RankedLine
from whosaid_bot.features.game.views.embeds import format_rank, format_relative_time
from whosaid_bot.features.guess.views.clues import format_clue_list
from whosaid_bot.locales import Catalogue, format_bar
from whosaid_bot.storage.imitations import ImitationRound

_MAX_CLUE_COUNT = 3
_MAX_EMBED_LENGTH = 5900
"""Discord's limit of 6,000 characters, less room for the footer."""


def build_invitation_payload(translate: Catalogue, round_: ImitationRound, target_name: str) -> dict[str, Any]:
    """Return the message payload for a new round."""
    buttons = [
        make_button(translate("button-imitate"), "imitate", round_.id, style=discord.ButtonStyle.primary),
        make_button(translate("button-reveal"), "imitation-reveal", round_.id, round_.target),
    ]
    return build_payload(embed=build_invitation_embed(translate, round_, target_name, line_count=0), buttons=buttons)


def build_invitation_embed(
    translate: Catalogue, round_: ImitationRound, target_name: str, line_count: int
) -> discord.Embed:
    """Return the embed for `round_` while it accepts lines."""
    text = translate("imitation-invitation", name=escape_text(target_name), when=format_relative_time(round_.ends_at))
    embed = discord.Embed(title=translate("imitation-title"), description=text, colour=EMBED_COLOUR)
    return embed.set_footer(text=translate("imitation-line-count", count=line_count))


def build_line_modal(translate: Catalogue, round_id: str) -> discord.ui.Modal:
    """Return the form in which a player writes a line."""
    return build_text_modal(
        make_custom_id("imitation-line", round_id),
        translate("imitation-title"),
        translate("imitation-form-label"),
        discord.ui.TextInput(custom_id="line", max_length=MAX_LINE_LENGTH),
    )


def build_result_payload(
    translate: Catalogue, target: str, ranked_lines: Sequence[RankedLine], names: Mapping[str, str]
) -> dict[str, Any]:
    """Return the payload that shows as many of `ranked_lines` as fit, each under its real author's name."""
    description = translate(
        "imitation-result" if ranked_lines else "imitation-no-lines", name=escape_text(names[target])
    )
    embed = discord.Embed(title=translate("imitation-title"), description=description, colour=EMBED_COLOUR)
    for index, line in enumerate(ranked_lines):
        heading = (
            f"{format_rank(line.rank, line.points)} {format_bar(line.probability)} {format_percent(line.probability)}"
        )
        byline_key = "imitation-byline-with-points" if line.points else "imitation-byline"
        paragraphs = [
            translate(byline_key, name=escape_text(names[line.player]), points=line.points),
            format_block_quote(line.text, MAX_LINE_LENGTH),
            format_clue_list(translate, line.clues[:_MAX_CLUE_COUNT]),
        ]
        text = "\n".join(filter(None, paragraphs))
        if len(embed) + len(heading) + len(text) > _MAX_EMBED_LENGTH:
            embed.set_footer(text=translate("imitation-more-lines", count=len(ranked_lines) - index))
            break
        embed.add_field(name=heading, value=text, inline=False)
    button = make_button(translate("button-imitate-me"), "imitate-me", style=discord.ButtonStyle.success)
    return build_payload(embed=embed, buttons=[button])
