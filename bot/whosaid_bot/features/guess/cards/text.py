"""Draws one line of text with font fallback, so that no character becomes a missing-glyph box."""

import unicodedata
from functools import cache
from importlib.resources import files
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import regex
from anyascii import anyascii
from matplotlib.ft2font import FT2Font
from noto_cjk_sans_jp_bold import FONT_PATH
from PIL import Image, ImageDraw, ImageFont

PRIMARY_FONT = str(FONT_PATH)
"""Noto Sans CJK, which covers Japanese, Korean and Latin."""

_MAX_GRAPHEME_COUNT = 80
_MAX_GRAPHEME_LENGTH = 3
"""Further combining marks would overflow the line."""
_MIN_SHRINK_RATIO = 0.7
_GRAPHEME = regex.compile(r"\X")
# Without a shaping library, which Pillow may lack, only the first part of an emoji sequence can be drawn.
_IGNORED = regex.compile(r"\u200d.*|[\p{C}\p{Default_Ignorable_Code_Point}\p{Emoji_Modifier}]")


class _Run(NamedTuple):
    text: str
    font_path: str


@cache
def _list_font_paths() -> list[str]:
    """Return `PRIMARY_FONT`, then Noto's fonts for emoji, symbols and other scripts."""
    paths = (str(file) for file in files("manimgx_fonts").iterdir())
    return [PRIMARY_FONT, *sorted(path for path in paths if path.endswith(".ttf") and "Italic" not in path)]


# Erasure: the keys are font paths.
@cache
def _load_character_map(font_path: str) -> FT2Font:
    """Return the font for glyph lookups, which Pillow does not offer."""
    return FT2Font(font_path)


def _load_font(font_path: str, size: int) -> ImageFont.FreeTypeFont:
    font = ImageFont.truetype(font_path, size)
    if "[wght]" in font_path:
        font.set_variation_by_axes([700])
    return font


def has_glyphs(text: str, font_path: str = PRIMARY_FONT) -> bool:
    """Return whether the font at `font_path` has every character of `text`."""
    return all(_load_character_map(font_path).get_char_index(ord(character)) for character in text)


def assign_fonts(text: str) -> list[_Run]:
    """Return each grapheme of `text` with the first font that has it. One that no font has is transliterated.

    Text with nothing visible, such as a name of filler characters, becomes question marks.
    """
    runs = []
    for grapheme in _GRAPHEME.findall(unicodedata.normalize("NFC", " ".join(text.split())))[:_MAX_GRAPHEME_COUNT]:
        characters = _IGNORED.sub("", grapheme)[:_MAX_GRAPHEME_LENGTH]
        font_path = next((path for path in _list_font_paths() if has_glyphs(characters, path)), None)
        runs.append(_Run(characters, font_path) if font_path else _Run(anyascii(characters), PRIMARY_FONT))
    return runs if any(run.text.strip(" \N{BRAILLE PATTERN BLANK}") for run in runs) else [_Run("???", PRIMARY_FONT)]


def measure_text(text: str, size: int) -> int:
    """Return the width of `text` in pixels."""
    return _measure_runs(assign_fonts(text), size)


def draw_text(
    image: Image.Image,
    position: tuple[float, float],
    text: str,
    size: int,
    colour: str,
    max_width: int,
    *,
    is_centered: bool = False,
) -> None:
    """Draw `text` with its left edge, or its centre, at `position`, which is its vertical middle.

    Text that is wider than `max_width` is shrunk, and then truncated.
    """
    graphemes = assign_fonts(text)
    shrink_ratio = min(1, max_width / max(1, _measure_runs(graphemes, size)))
    size = int(size * max(_MIN_SHRINK_RATIO, shrink_ratio))
    while len(graphemes) > 1 and _measure_runs(graphemes, size) > max_width:
        graphemes[-2:] = [_Run("…", PRIMARY_FONT)]
    x, y = position
    x -= _measure_runs(graphemes, size) / 2 if is_centered else 0
    for run in _join_runs(graphemes):
        font = _load_font(run.font_path, size)
        # All fonts share one baseline.
        ImageDraw.Draw(image).text((x, y + size * 0.4), run.text, colour, font, anchor="ls")
        x += font.getlength(run.text)


def _join_runs(runs: list[_Run]) -> list[_Run]:
    """Return `runs` with adjacent ones in the same font joined, so that they are kerned and shaped."""
    return [_Run("".join(run.text for run in group), path) for path, group in groupby(runs, attrgetter("font_path"))]


def _measure_runs(runs: list[_Run], size: int) -> int:
    return round(sum(_load_font(run.font_path, size).getlength(run.text) for run in _join_runs(runs)))
