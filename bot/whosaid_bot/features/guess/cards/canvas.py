"""The parts that both cards share: the background, panels, the word cloud and the gauge."""

import io
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from wordcloud import WordCloud

from whosaid_bot.features.guess.cards.text import PRIMARY_FONT, draw_text, has_glyphs

WIDTH = 1080
MARGIN = 48
CONTENT_WIDTH = WIDTH - 2 * MARGIN
WHITE, INK, GREY = "#ffffff", "#23263a", "#6b7086"

_PANEL_RADIUS = 40
_SUPERSAMPLING = 3
"""Pillow draws shapes without anti-aliasing, so curves are drawn larger and then reduced."""
_CLOUD_SCALE = 2
"""The layout's cost grows with its area, so it is computed at a lower resolution than it is drawn."""
_CLOUD_PADDING = 24
_MANY_WORDS = 12

type Box = tuple[int, int, int, int]


class Palette(NamedTuple):
    """The two ends of the background's gradient, a third colour for words, and a pale tint."""

    start: str
    end: str
    accent: str
    tint: str


_PALETTES = (
    Palette("#d6336c", "#7048e8", "#e8590c", "#fde8f0"),
    Palette("#0b7285", "#364fc7", "#0ca678", "#e0f4f8"),
    Palette("#e8590c", "#c2255c", "#9c36b5", "#ffeee2"),
    Palette("#087f5b", "#1864ab", "#e67700", "#e1f6ee"),
    Palette("#6741d9", "#1c7ed6", "#d6336c", "#eee9fd"),
)


class Canvas:
    """A card, `WIDTH` pixels wide. `seed` selects its palette, so that a member keeps theirs."""

    def __init__(self, height: int, seed: str) -> None:
        self.palette = _PALETTES[zlib.crc32(seed.encode()) % len(_PALETTES)]
        gradient = Image.linear_gradient("L").resize((WIDTH, height))
        self.image = ImageOps.colorize(gradient, self.palette.start, self.palette.end)

    def draw_panel(self, box: Box, colour: str = WHITE) -> None:
        """Fill `box` with `colour`, with rounded corners."""
        self.image.paste(colour, box, build_rounded_mask(box[2] - box[0], box[3] - box[1], _PANEL_RADIUS))

    def draw_cloud(self, box: Box, words: Sequence[str], empty_text: str) -> None:
        """Draw `words` on a panel, the first the largest, or `empty_text` if none can be drawn."""
        self.draw_panel(box)
        left, top, right, bottom = box
        ranks = {word: rank for rank, word in enumerate(filter(has_glyphs, words))}
        if not ranks:
            center = ((left + right) / 2, (top + bottom) / 2)
            draw_text(self.image, center, empty_text, 44, GREY, right - left - 2 * MARGIN, is_centered=True)
            return
        width, height = ((length - 2 * _CLOUD_PADDING) // _CLOUD_SCALE for length in (right - left, bottom - top))
        colours = (self.palette.start, self.palette.end, self.palette.accent, INK)
        cloud = WordCloud(
            PRIMARY_FONT,
            mask=255 - np.asarray(build_rounded_mask(width, height, height // 4)),
            scale=_CLOUD_SCALE,
            margin=14,
            background_color=WHITE,
            color_func=lambda word, **_: colours[ranks[word] % len(colours)],
            prefer_horizontal=1,
            min_font_size=14,
            max_font_size=height // (3 if len(ranks) < _MANY_WORDS else 4),
            font_step=2,
            relative_scaling=1,
            random_state=0,
        )
        # Sizes follow the rank, since raw weights would leave one huge word among tiny ones.
        cloud.generate_from_frequencies({word: (rank + 2) ** -0.36 for word, rank in ranks.items()})
        self.image.paste(cloud.to_image(), (left + _CLOUD_PADDING, top + _CLOUD_PADDING))

    def draw_gauge(self, center: tuple[int, int], diameter: int, fraction: float | None) -> None:
        """Draw a ring that is filled to `fraction`, around its percentage. None shows a question mark."""
        size = diameter * _SUPERSAMPLING
        ring = Image.new("RGB", (size, size), WHITE)
        draw, bounds = ImageDraw.Draw(ring), (0, 0, size - 1, size - 1)
        draw.arc(bounds, 0, 360, self.palette.tint, size // 8)
        draw.arc(bounds, -90, 360 * (fraction or 0) - 90, self.palette.start, size // 8)
        self.image.paste(ring.reduce(_SUPERSAMPLING), (center[0] - diameter // 2, center[1] - diameter // 2))
        text = "?" if fraction is None else f"{fraction:.0%}"
        draw_text(self.image, center, text, diameter * 3 // 10, INK, diameter * 2 // 3, is_centered=True)

    def encode_png(self, footer: str) -> bytes:
        """Draw `footer` along the bottom edge, and return the card as a PNG file."""
        position = (WIDTH / 2, self.image.height - 44)
        draw_text(self.image, position, f"whosaid · {footer}", 32, WHITE, CONTENT_WIDTH, is_centered=True)
        output = io.BytesIO()
        self.image.save(output, "PNG", compress_level=3)
        return output.getvalue()


def build_rounded_mask(width: int, height: int, radius: int) -> Image.Image:
    """Return the anti-aliased mask of a rounded rectangle."""
    mask = Image.new("L", (width * _SUPERSAMPLING, height * _SUPERSAMPLING))
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, mask.width - 1, mask.height - 1), radius * _SUPERSAMPLING, 255)
    return mask.reduce(_SUPERSAMPLING)
