"""Removal of separators that were inserted between single letters to evade a filter."""

import re
from collections import Counter

_LETTER = r"[^\W_]"
_SEPARATOR = re.compile(r"[\W_]+")
# A cheap necessary condition for `_SINGLE_LETTER_RUN`.
_THREE_SINGLE_LETTERS = re.compile(rf"[\W_]{_LETTER}[\W_]{{1,7}}+{_LETTER}[\W_]{{1,7}}+{_LETTER}[\W_]")
_SINGLE_LETTER_RUN = re.compile(rf"(?<!{_LETTER})(?:{_LETTER}[\W_]{{1,7}}+){{5,}}{_LETTER}(?!{_LETTER})")
_SPACED_RUN = re.compile(r"(?<!\w)\S(?: \S)+(?!\w)")
_BETWEEN_SINGLE_LETTERS = re.compile(rf"(?<={_LETTER})(?<!{_LETTER}{{2}})[\W_](?={_LETTER}(?!{_LETTER}))")
_MIN_DISTINCT_LETTER_COUNT = 5
_MIN_DOMINANT_SEPARATOR_SHARE = 0.5


def has_letter_spacing(text: str) -> bool:
    """Return whether `text` has a run of separated single letters. Counting and laughter do not qualify.

    >>> has_letter_spacing("f.r.e.e n.i.t.r.o"), has_letter_spacing("1 2 3 4 5 6")
    (True, False)
    """
    if not _THREE_SINGLE_LETTERS.search(text):
        return False
    return sum(map(str.isalpha, set("".join(_SINGLE_LETTER_RUN.findall(text))))) >= _MIN_DISTINCT_LETTER_COUNT


def remove_letter_spacing(text: str) -> str:
    """Return `text`, for which `has_letter_spacing` holds, without the separators between single letters.

    >>> remove_letter_spacing("f.r.e.e n.i.t.r.o"), remove_letter_spacing("無 料-で/配・布,中")
    ('free nitro', '無料で配布中')
    """
    separators = Counter(_SEPARATOR.findall(" ".join(_SINGLE_LETTER_RUN.findall(text))))
    [(separator, count)] = separators.most_common(1)
    if count < _MIN_DOMINANT_SEPARATOR_SHARE * separators.total():
        return _BETWEEN_SINGLE_LETTERS.sub("", text)
    if separator == " ":
        return _SPACED_RUN.sub(lambda run: run[0][::2], text)
    return re.sub(rf"(?s)(?<=.){re.escape(separator)}(.)", r"\1", text)
