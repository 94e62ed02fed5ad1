"""The profile card: a member's name, title, word cloud, habits and recognition rate."""

import io

from PIL import Image, ImageOps

from whosaid_bot.features.guess.cards.canvas import (
    CONTENT_WIDTH,
    GREY,
    INK,
    MARGIN,
    WHITE,
    WIDTH,
    Canvas,
    build_rounded_mask,
)
from whosaid_bot.features.guess.cards.text import draw_text, measure_text
from whosaid_bot.features.guess.rules.profile import MemberProfile
from whosaid_bot.features.guess.rules.titles import format_title
from whosaid_bot.locales import Catalogue

_HEIGHT = 1240
_AVATAR_SIZE = 192
_MIN_CLOUD_WORD_COUNT = 24
_MAX_HABIT_COUNT = 3


def draw_profile_card(translate: Catalogue, name: str, avatar: bytes | None, profile: MemberProfile) -> bytes:
    """Implement `render_profile_card`."""
    canvas = Canvas(_HEIGHT, name)
    _draw_avatar(canvas, name, avatar)
    _draw_name_and_title(canvas, name, format_title(translate, profile.habits))
    words = [clue.text for clue in profile.words]
    words += profile.other_words[: max(0, _MIN_CLOUD_WORD_COUNT - len(words))]
    canvas.draw_cloud((MARGIN, 280, WIDTH - MARGIN, 780), words, translate("card-no-words"))
    _draw_habits(canvas, translate, profile)
    _draw_accuracy(canvas, translate, profile)
    return canvas.encode_png(translate("card-messages", messages=profile.message_count))


def _draw_avatar(canvas: Canvas, name: str, avatar: bytes | None) -> None:
    size = (_AVATAR_SIZE, _AVATAR_SIZE)
    image = Image.new("RGB", size, WHITE)
    if avatar:
        with Image.open(io.BytesIO(avatar)) as source:
            fitted = ImageOps.fit(source.convert("RGBA"), size)
        image.paste(fitted, mask=fitted)
    else:
        initial = next(filter(str.isalnum, name), name[:1]).upper()
        center = (_AVATAR_SIZE / 2, _AVATAR_SIZE / 2 - 4)
        draw_text(image, center, initial, 104, canvas.palette.start, _AVATAR_SIZE * 2 // 3, is_centered=True)
    canvas.image.paste(image, (MARGIN, MARGIN), build_rounded_mask(*size, _AVATAR_SIZE // 2))


def _draw_name_and_title(canvas: Canvas, name: str, title: str) -> None:
    left, padding = MARGIN + _AVATAR_SIZE + 36, 28
    max_width = MARGIN + CONTENT_WIDTH - left
    draw_text(canvas.image, (left, 96), name, 76, WHITE, max_width)
    title_width = min(measure_text(title, 42), max_width - 2 * padding)
    canvas.draw_panel((left, 160, left + title_width + 2 * padding, 240), "#ffe066")
    draw_text(canvas.image, (left + padding, 198), title, 42, INK, title_width)


def _draw_habits(canvas: Canvas, translate: Catalogue, profile: MemberProfile) -> None:
    left, right = MARGIN + 36, 690
    canvas.draw_panel((MARGIN, 804, right + 24, 1152))
    draw_text(canvas.image, (left, 850), translate("card-habits"), 32, GREY, right - left)
    if not profile.habits:
        draw_text(canvas.image, (left, 990), translate("card-no-habits"), 40, INK, right - left)
    for index, habit in enumerate(profile.habits[:_MAX_HABIT_COUNT]):
        y = 926 + 82 * index
        canvas.draw_panel((right - 124, y - 31, right, y + 33), canvas.palette.tint)
        ratio = "99×+" if habit.ratio > 99 else f"{habit.ratio:.{0 if habit.ratio >= 10 else 1}f}×"
        draw_text(canvas.image, (right - 62, y), ratio, 36, canvas.palette.start, 104, is_centered=True)
        draw_text(canvas.image, (left, y), translate.format_habit(habit, habit.text), 42, INK, right - left - 136)


def _draw_accuracy(canvas: Canvas, translate: Catalogue, profile: MemberProfile) -> None:
    left, right = 738, WIDTH - MARGIN
    center_x, text_width = (left + right) // 2, right - left - 36
    canvas.draw_panel((left, 804, right, 1152))
    draw_text(canvas.image, (center_x, 850), translate("card-recognized"), 32, GREY, text_width, is_centered=True)
    correct_count, test_count = profile.accuracy
    canvas.draw_gauge((center_x, 982), 196, correct_count / test_count if test_count else None)
    caption = translate("card-test-result" if test_count else "card-untested", right=correct_count, tested=test_count)
    draw_text(canvas.image, (center_x, 1114), caption, 30, GREY, text_width, is_centered=True)
