"""LINE's date lines, whose format follows the app's language and the device's calendar."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from babel.dates import get_day_names

from whosaid_bot.importers.dates import WEEKDAYS, DateParser
from whosaid_bot.importers.reader import ReadOptions
from whosaid_bot.importers.tabular.records import create_date_parser
from whosaid_bot.importers.text_file import TextFile
from whosaid_bot.importers.transcript import LineReader

_APP_LOCALES = "en ja ko zh_Hans zh_Hant th id ms vi es pt de fr it ru tr ar"
_ERA_OFFSETS = {"R": 2018, "令和": 2018, "H": 1988, "平成": 1988, "民國": 1911, "民国": 1911}
_BUDDHIST_OFFSET = 543

WEEKDAY_PATTERN = r"Th(?:ứ|\.)? ?[2-7]|Thứ [^\s,]+|Chủ [Nn]hật|[^\s\d()（）,،]{1,15}"
"""A pattern for a weekday: one word, except in Vietnamese."""
_ERA_NAME = "|".join(_ERA_OFFSETS)
_ERA_LABEL = r"B\.?E\.?|A\.?D\.?|[พค]\.ศ\.|г\."
_DATE_LINE = re.compile(
    rf"(?:(?:{_ERA_LABEL})\s?|(?P<weekday>{WEEKDAY_PATTERN})[,،]?\s(?:(?:{_ERA_LABEL})\s?)?)?"
    rf"(?P<day>(?:\d{{4}}|1\d\d|(?:{_ERA_NAME})\s?\d{{1,3}})\s?[/.年년-]\s?\d\d?\s?[/.月월-]\s?\d\d?[.日일]?"
    r"|\d\d?[/.-]\d\d?[/.-](?:\d\d)?\d\d|[a-z]{3,9}\s\d\d?,\s\d{4}|\d\d?\s[a-z]{3,9}\s\d{4})"
    rf"(?:\s?(?P<era>{_ERA_LABEL}))?"
    rf"(?:\s?[(（](?P<weekday_in_brackets>{WEEKDAY_PATTERN})[)）]|[,،]?\s(?P<weekday_after>{WEEKDAY_PATTERN}))?\s*",
    re.IGNORECASE,
)
_ERA_YEAR = re.compile(rf"^(?:({_ERA_NAME})\s?|(?=1\d\d\D))(\d+)", re.IGNORECASE)
_BUDDHIST_YEAR = re.compile(r"25[5-9]\d|26\d\d")


def parse_date_line(line: str) -> str | None:
    """Return a date line's Gregorian date and English weekday, in a form that `DateParser` parses, or None."""
    if not (match := _DATE_LINE.fullmatch(line)):
        return None
    day = re.sub(r"\d", lambda digit: str(int(digit[0])), match["day"])
    # Taiwan's calendar may omit the era name: 114 is 2025.
    day = _ERA_YEAR.sub(lambda year: str(_ERA_OFFSETS[(year[1] or "民國").upper()] + int(year[2])), day)
    if (match["era"] or "").upper().startswith(("B", "พ")):
        day = re.sub(r"^(\d\d?\D\d\d?\D)(\d\d)$", r"\g<1>25\2", day)
    day = _BUDDHIST_YEAR.sub(lambda year: str(int(year[0]) - _BUDDHIST_OFFSET), day)
    weekday = _find_weekday(match)
    return f"{weekday}, {day}" if weekday else day


def has_known_weekday(line: str) -> bool:
    """Return whether `line` is a date with a weekday in one of `_APP_LOCALES`."""
    match = _DATE_LINE.fullmatch(line)
    return bool(match and _find_weekday(match))


def detect_message_pattern(file: TextFile, patterns: Sequence[re.Pattern[str]]) -> re.Pattern[str]:
    """Return the first of `patterns` to match a line. A file uses only one, so that a typed 3.50 is not a time."""
    with file.open_new_pass() as second_pass:
        return next(
            (pattern for line in LineReader(second_pass) for pattern in patterns if pattern.match(line)), patterns[0]
        )


def create_line_date_parser(file: TextFile, options: ReadOptions) -> DateParser:
    """Return the `DateParser` for the file's date lines."""

    def read_dates(second_pass: TextFile) -> Iterator[str]:
        for line in second_pass.read_lines():
            second_pass.end_record()
            yield parse_date_line(line) or ""

    return create_date_parser(file, options.date_order, read_dates)


def _find_weekday(match: re.Match[str]) -> str | None:
    words = filter(None, match.group("weekday", "weekday_in_brackets", "weekday_after"))
    return next(filter(None, (_load_weekdays().get(_fold_weekday(word)) for word in words)), None)


# Erasure: it holds only weekday names.
@cache
def _load_weekdays() -> dict[str, str]:
    """Return the English abbreviation of each weekday name in `_APP_LOCALES`, keyed by the folded name."""
    name_tables = [
        get_day_names(width, locale=locale) for locale in _APP_LOCALES.split() for width in ("wide", "abbreviated")
    ]
    name_tables.append(get_day_names("narrow", locale="zh"))
    weekdays = {_fold_weekday(name): WEEKDAYS[index] for names in name_tables for index, name in names.items()}
    return weekdays | {"tues": "tue", "thurs": "thu", "天": "sun", "星期天": "sun"}


def _fold_weekday(name: str) -> str:
    return re.sub(r"[. ]|曜日?", "", name).casefold()
