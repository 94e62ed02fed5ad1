"""The recap card: a guild's topics, the bot's accuracy against its members, and the awards."""

from collections.abc import Mapping

from whosaid_bot.features.guess.cards.canvas import CONTENT_WIDTH, GREY, INK, MARGIN, WHITE, WIDTH, Canvas
from whosaid_bot.features.guess.cards.text import draw_text
from whosaid_bot.features.guess.rules.recap import Award, select_awards
from whosaid_bot.features.guess.rules.stats import GuessStats
from whosaid_bot.locales import Catalogue
from whosaid_classifier.authors import Report

_AWARDS_TOP = 928
_AWARD_HEIGHT = 184
_GAP = 24
_FOOTER_HEIGHT = 64


def draw_recap_card(translate: Catalogue, guild_name: str, stats: GuessStats, names: Mapping[str, str]) -> bytes:
    """Implement `render_recap_card`."""
    awards = select_awards(stats.recap.award_candidates, names)
    row_count = (len(awards) + 1) // 2
    canvas = Canvas(_AWARDS_TOP + row_count * (_AWARD_HEIGHT + _GAP) + _FOOTER_HEIGHT, guild_name)
    draw_text(canvas.image, (MARGIN, 80), guild_name, 72, WHITE, CONTENT_WIDTH)
    draw_text(canvas.image, (MARGIN, 156), translate("card-recap-topics"), 38, WHITE, CONTENT_WIDTH)
    canvas.draw_cloud((MARGIN, 200, WIDTH - MARGIN, 660), stats.recap.topics, translate("card-no-words"))
    _draw_accuracy(canvas, translate, stats.report)
    column_width = (CONTENT_WIDTH - _GAP) // 2
    for index, award in enumerate(awards):
        row, column = divmod(index, 2)
        left, top = MARGIN + column * (column_width + _GAP), _AWARDS_TOP + row * (_AWARD_HEIGHT + _GAP)
        is_alone_in_row = index == len(awards) - 1 and column == 0
        _draw_award(canvas, translate, (left, top), CONTENT_WIDTH if is_alone_in_row else column_width, award, names)
    return canvas.encode_png(translate("card-totals", messages=stats.totals.messages, members=stats.totals.members))


def _draw_accuracy(canvas: Canvas, translate: Catalogue, report: Report | None) -> None:
    top, text_left = 684, MARGIN + 240
    text_width = WIDTH - MARGIN - 32 - text_left
    canvas.draw_panel((MARGIN, top, WIDTH - MARGIN, top + 220))
    canvas.draw_gauge((MARGIN + 120, top + 110), 168, report.top1 if report else None)
    draw_text(canvas.image, (text_left, top + 50), translate("card-versus"), 32, GREY, text_width)
    if report is None:
        draw_text(canvas.image, (text_left, top + 124), translate("card-untested"), 48, INK, text_width)
        return
    correct_count = round(report.top1 * report.messages)
    score = translate("card-versus-score", right=correct_count, wrong=report.messages - correct_count)
    draw_text(canvas.image, (text_left, top + 112), score, 52, INK, text_width)
    draw_text(canvas.image, (text_left, top + 176), translate("card-versus-rule"), 30, GREY, text_width)


def _draw_award(
    canvas: Canvas, translate: Catalogue, position: tuple[int, int], width: int, award: Award, names: Mapping[str, str]
) -> None:
    left, top = position
    canvas.draw_panel((left, top, left + width, top + _AWARD_HEIGHT))
    detail = translate(f"award-{award.type}-detail", count=round(award.value), percent=round(100 * award.value))
    lines = (
        (40, translate(f"award-{award.type}"), 34, canvas.palette.start),
        (94, names[award.author], 48, INK),
        (148, detail, 30, GREY),
    )
    for offset, text, size, colour in lines:
        draw_text(canvas.image, (left + 32, top + offset), text, size, colour, width - 64)
