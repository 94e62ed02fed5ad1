"""/whosaid-stats, which counts only the channels that the requester can read."""

import io
from collections.abc import Mapping

import discord
from discord import app_commands

from whosaid_bot.core import eligible_authors
from whosaid_bot.discord_utils import scope
from whosaid_bot.discord_utils.base import WhosaidCog, handle_errors
from whosaid_bot.discord_utils.replies import (
    EMBED_COLOUR,
    defer_reply,
    escape_text,
    format_percent,
    send_reply,
)
from whosaid_bot.features.guess import cards
from whosaid_bot.features.guess.rules import stats
from whosaid_bot.features.guess.rules.recap import select_awards
from whosaid_bot.features.guess.rules.stats import GuessStats
from whosaid_bot.locales import Catalogue, format_bar
from whosaid_bot.translator import make_locale_str
from whosaid_classifier.authors import Report

_MIN_RELIABLE_SAMPLE_SIZE = 100
_MAX_TOPIC_COUNT = 6


class StatisticsCog(WhosaidCog, name="whosaid statistics"):
    """Reports the number of learned messages and the held-out accuracy of the author model."""

    @app_commands.command(name="whosaid-stats", description=make_locale_str("command-stats"))
    @app_commands.guild_only()
    @handle_errors(cooldown=(2, 60))
    async def show_stats(self, interaction: discord.Interaction) -> None:
        """Reply with the statistics and the recap card."""
        guild_context, member = await self.app.resolve_caller(interaction)
        channel_scope = scope.get_channel_scope(interaction, guild_context, member)
        readable_channels, is_public = channel_scope.readable_channels, channel_scope.is_public
        translate = scope.get_reply_catalogue(interaction, guild_context, member.guild, public=is_public)
        await defer_reply(interaction, public=is_public)
        excluded_authors = await eligible_authors.get_excluded_authors(guild_context)
        guess_stats = await stats.measure_stats(guild_context, readable_channels, excluded_authors)
        names = await eligible_authors.fetch_author_names(
            guild_context,
            [award.author for award in guess_stats.recap.award_candidates],
            self.app.make_name_lookup(member.guild),
        )
        png = await guild_context.executors.run_background(
            cards.render_recap_card, translate, member.guild.name, guess_stats, names
        )
        file = discord.File(io.BytesIO(png), "recap.png", description=translate("card-recap-alt"))
        embed = build_stats_embed(translate, guess_stats, len(readable_channels), names)
        await send_reply(interaction, embed=embed.set_image(url=file.uri), file=file, public=is_public)


def build_stats_embed(
    translate: Catalogue, guess_stats: GuessStats, channel_count: int, names: Mapping[str, str]
) -> discord.Embed:
    """Return an embed with the totals, the accuracy, and the recap's topics and awards as text."""
    totals = guess_stats.totals
    lines = [translate("stats-learned", messages=totals.messages, members=totals.members, channels=channel_count), ""]
    if guess_stats.report:
        lines += _format_accuracy_lines(translate, guess_stats.report)
    else:
        lines.append(translate("stats-too-few"))
    lines.append("")
    if topics := guess_stats.recap.topics[:_MAX_TOPIC_COUNT]:
        lines.append(translate("stats-topics", items=" · ".join(map(escape_text, topics))))
    for award in select_awards(guess_stats.recap.award_candidates, names):
        lines.append(f"{translate(f'award-{award.type}')}: {escape_text(names[award.author])}")
    return discord.Embed(title=translate("stats-title"), description="\n".join(lines).strip(), colour=EMBED_COLOUR)


def _format_accuracy_lines(translate: Catalogue, report: Report) -> list[str]:
    rates = {"stats-top1": report.top1, "stats-top3": report.top3, "stats-baseline": report.baseline}
    lines = [translate("stats-tested", messages=report.messages)]
    lines += [f"`{format_bar(rate)} {format_percent(rate):>4}` {translate(key)}" for key, rate in rates.items()]
    if report.confident:
        share, right = format_percent(report.confident), format_percent(report.right_when_confident)
        lines.append(translate("stats-confident", share=share, right=right))
    if report.messages < _MIN_RELIABLE_SAMPLE_SIZE:
        lines.append(translate("stats-rough"))
    return lines
