"""Ways to disguise a text while a reader still reads it."""

import random
import re
import string
import unicodedata
from collections.abc import Callable, Sequence

Disguise = Callable[[str, random.Random], str]

_LOWER = string.ascii_lowercase
_KATAKANA = re.compile("[ァ-ヺ]")
_HALF_WIDTH = {unicodedata.normalize("NFKC", chr(code)): chr(code) for code in range(0xFF66, 0xFFA0)}


def _make_inserter(insertions: str) -> Disguise:
    def disguise(text: str, rng: random.Random) -> str:
        return "".join(c + rng.choice(insertions) if c.isalpha() and rng.random() < 0.5 else c for c in text)

    return disguise


def _make_substituter(plain: str, substitutes: str, share: float = 1.0) -> Disguise:
    table = dict(zip(plain, substitutes, strict=True))
    return lambda text, rng: "".join(table.get(c, c) if rng.random() < share else c for c in text)


def _get_code_block(first: int, count: int) -> str:
    return "".join(map(chr, range(first, first + count)))


def _insert_markdown(text: str, rng: random.Random) -> str:
    def wrap(word: re.Match[str]) -> str:
        marker = rng.choice(["*", "**", "***", "__", "~~", "||", "`"])
        return f"{word[0][0]}{marker}{word[0][1:-1]}{marker}{word[0][-1]}"

    return re.sub(r"[^\W\d_]{3,}", wrap, text)


def _convert_to_half_width(text: str, _: random.Random) -> str:
    parted = _KATAKANA.sub(lambda kana: unicodedata.normalize("NFD", kana[0]), text)
    return "".join(_HALF_WIDTH.get(c, c) for c in parted)


def _make_separator(separators: str) -> Disguise:
    """Put a separator between every two letters."""
    return lambda text, rng: re.sub(r"(?<=[^\W\d_])(?=[^\W\d_])", lambda _: rng.choice(separators), text)


def make_padding(chat: Sequence[str], separator: str = " ") -> Disguise:
    """Return the disguise that puts three chat messages before a text and three after."""

    def pad(text: str, rng: random.Random) -> str:
        return separator.join([*rng.sample(chat, 3), text, *rng.sample(chat, 3)])

    return pad


DISGUISES: dict[str, Disguise] = {
    "invisible": _make_inserter("\u200b\u200c\u200d\u2060\ufeff\u00ad\u034f\u3164\U000e0020"),
    "combining": _make_inserter("\u0301\u0308\u0323\u0336\u0489\u20dd"),
    "cyrillic": _make_substituter("aceopxyisABCEHKMOPTX", "асеорхуіѕАВСЕНКМОРТХ"),
    "some cyrillic": _make_substituter("aceopxy", "асеорху", share=0.5),
    "greek": _make_substituter("aoviABEHIKMNOPTXYZ", "αονιΑΒΕΗΙΚΜΝΟΡΤΧΥΖ"),
    "bold": _make_substituter(string.ascii_uppercase + _LOWER, _get_code_block(0x1D400, 52)),
    "full width": _make_substituter(_get_code_block(0x21, 94), _get_code_block(0xFF01, 94)),
    "circled": _make_substituter(_LOWER, _get_code_block(0x24D0, 26)),
    "squared": _make_substituter(_LOWER, _get_code_block(0x1F170, 26)),
    "small capitals": _make_substituter(_LOWER, "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡxʏᴢ"),
    "markdown": _insert_markdown,
    "half-width kana": _convert_to_half_width,
}
SEPARATIONS: dict[str, Disguise] = {
    "spaced out": lambda text, _: " ".join(text),
    "spaced letters": _make_separator(" "),
    "dots": _make_separator("."),
    "stars": _make_separator("★"),
    "mixed separators": _make_separator(" .-/・,"),
}
