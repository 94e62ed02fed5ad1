"""Parsing of the date formats that exporters, locales and spreadsheets write.

dateutil does the parsing. This module handles what it misreads or rejects: numeric dates, Japanese and Korean, and the
order of day and month, which dateutil guesses separately for each date.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Literal

from dateutil import parser

from whosaid_bot.importers.text_file import MalformedFileError

DateOrder = Literal["dmy", "mdy", "ymd"]

_AM_MARKERS = ("AM", "午前", "오전", "上午", "凌晨", "清晨", "早上")
_PM_MARKERS = ("PM", "午後", "오후", "下午", "中午", "傍晚", "晚上")
_MERIDIEM_PREFIX = "|".join(_AM_MARKERS + _PM_MARKERS)
_MERIDIEM_SUFFIX = rf"(?i:[ap]\.?\s?m\.?)|{_MERIDIEM_PREFIX}"
TIME_PATTERN = rf"(?:(?:{_MERIDIEM_PREFIX})\s?)?\d\d?:\d\d(?::\d\d)?(?:\s?(?:{_MERIDIEM_SUFFIX}))?"
"""A pattern for a time of day, as chat apps write it."""
DOTTED_TIME_PATTERN = rf"(?:[01]?\d|2[0-4])\.[0-5]\d(?:\s?(?:{_MERIDIEM_SUFFIX}))?"
"""`TIME_PATTERN` for regions that write 14.30, such as Indonesia and Finland."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_FUTURE_MARGIN = timedelta(days=1)
"""A local time that is read as UTC may be up to 14 hours ahead."""
_MAX_DATE_LENGTH = 64
_FORMAT_HINT = "Write dates like 2024-01-25T18:00:00+09:00."

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_UTC_OFFSET_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "JST": 9, "KST": 9}

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_TIME = re.compile(
    rf"(?:(?P<before>{_MERIDIEM_PREFIX})\s?)?(?<![\d+:-])(?P<hour>\d\d?)(?::|[時시] ?)(?P<minute>\d\d?)[分분]?"
    rf"(?:[: ]?(?P<second>\d\d(?:[.,]\d+)?)(?!\d)[秒초]?)?(?:\s?(?P<after>{_MERIDIEM_SUFFIX}))?"
)
# dateutil reads GMT+9 as POSIX does, nine hours behind.
_IGNORED_TOKENS = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ?|\(.\)|.曜日|.요일|(?:utc|gmt) ?(?=[+-])", re.I
)
_YEAR_FIRST = re.compile(r"^(\d{4}) ?[年년./_ -] ?(\d\d?) ?[月월./_ -] ?(\d\d?)[日일.]?")
_YEAR_LAST = re.compile(r"(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b\.?")
_LONG_WORD = re.compile(r"([A-Z]{3})[A-Z]+")
"""Truncated to three letters, most month names are the same in many languages."""
_COMPLETE_DATE = re.compile(r"\d{4}-\d+-\d|\d.*[A-Za-z]{3}.*\d|[A-Za-z]{3}.*\d\D+\d")
_EXPORTER_MONTH_FIRST = re.compile(r"\d\d/\d\d/\d{4} [1-9]\d?:\d\d [AP]M")


class DateParser:
    """Parses the dates of one file. A date without a time zone is taken as UTC.

    `scan_dates` yields all of the file's dates. It is called only if the order of day and month is ambiguous.
    """

    def __init__(self, order: DateOrder | None = None, scan_dates: Callable[[], Iterable[object]] = tuple) -> None:
        self._requested_order = order
        self._scan_dates = scan_dates
        self._order: DateOrder | None = None
        self._max_datetime = datetime.now(UTC) + _FUTURE_MARGIN
        # Erasure: it holds dates, and ends with the file.
        self._parse_day = lru_cache(maxsize=4096)(self._parse_day_uncached)

    def parse(self, value: object) -> datetime | None:
        """Return `value` as an aware datetime, or None if it is null or empty. Raises `MalformedFileError`."""
        date_text = "" if value is None else str(value).strip()
        if not date_text:
            return None
        with suppress(ValueError, OverflowError):
            parsed_datetime = self._parse_text(date_text)
            parsed_datetime = parsed_datetime if parsed_datetime.tzinfo else parsed_datetime.replace(tzinfo=UTC)
            if parsed_datetime > self._max_datetime:
                raise MalformedFileError(
                    f"the date {parsed_datetime:%Y-%m-%d} is in the future. Is it in another calendar? {_FORMAT_HINT}"
                )
            if parsed_datetime >= _EPOCH:
                return parsed_datetime
        # The error omits the value: in a row with shifted columns it could be message text.
        raise MalformedFileError(f"the date can't be read. {_FORMAT_HINT}")

    def _parse_text(self, date_text: str) -> datetime:
        if len(date_text) > _MAX_DATE_LENGTH:
            raise ValueError
        if _NUMBER.fullmatch(date_text):
            return _parse_numeric_date(date_text)
        with suppress(ValueError):
            return datetime.fromisoformat(date_text)
        date_text = unicodedata.normalize("NFKC", date_text)
        if not (time_match := _TIME.search(date_text)):
            return self._parse_day(date_text, _infer_order_from_layout(date_text))
        # dateutil is slow, and many rows share a day. So it reads each day's midnight, with the zone, only once.
        midnight_text = f"{date_text[: time_match.start()]} 00:00:00 {date_text[time_match.end() :]}"
        second = float((time_match["second"] or "0").replace(",", "."))
        day = self._parse_day(midnight_text, _infer_order_from_layout(date_text))
        return day.replace(hour=_parse_hour(time_match), minute=int(time_match["minute"])) + timedelta(seconds=second)

    def _parse_day_uncached(self, date_text: str, layout_order: DateOrder | None) -> datetime:
        normalized_text = _IGNORED_TOKENS.sub("", date_text).strip()
        if year_last := _YEAR_LAST.match(normalized_text):
            normalized_text = f"{self._to_iso_date(year_last, layout_order)} {normalized_text[year_last.end() :]}"
        normalized_text = _YEAR_FIRST.sub(r"\1-\2-\3 ", normalized_text)
        if not _COMPLETE_DATE.match(normalized_text):
            raise ValueError
        # A date without a year falls before the epoch and is rejected.
        return parser.parse(
            _LONG_WORD.sub(r"\1", normalized_text.upper()), default=datetime.min, tzinfos=_get_utc_offset
        )

    def _to_iso_date(self, date_match: re.Match[str], layout_order: DateOrder | None) -> str:
        first, _, second, third = date_match.groups()
        is_order_irrelevant = int(first) == int(second) and len(third) == 4
        order = "dmy" if is_order_irrelevant else self._resolve_order(date_match[0], layout_order)
        parts = dict(zip(order, (first, second, third), strict=True))
        return f"{_expand_year(parts['y'])}-{parts['m']}-{parts['d']}"

    def _resolve_order(self, date_text: str, layout_order: DateOrder | None) -> DateOrder:
        if self._order is None:
            inferred_orders = (_infer_order_from_value(str(value).strip()) for value in self._scan_dates())
            self._order = next(filter(None, inferred_orders), None) or self._requested_order or layout_order
        if self._order is None:
            raise MalformedFileError(
                f"nothing in the file shows which number in {date_text} is the day. "
                "Pass --date-order dmy, mdy or ymd, or write the year first and in full."
            )
        return self._order


def to_milliseconds(parsed_datetime: datetime | None) -> int:
    """Return the milliseconds since the Unix epoch, or 0 for None."""
    return (parsed_datetime - _EPOCH) // _MILLISECOND if parsed_datetime else 0


def is_time_of_day(text: str) -> bool:
    """Return whether the text is a time with no date."""
    return _TIME.fullmatch(unicodedata.normalize("NFKC", text)) is not None


def parse_time_of_day(clock: str) -> timedelta:
    """Return the time since midnight, to the minute, of a match of either time pattern.

    >>> str(parse_time_of_day("오전 12:10")), str(parse_time_of_day("9:05PM"))
    ('0:10:00', '21:05:00')
    """
    match = _TIME.match(clock if ":" in clock else clock.replace(".", ":", 1))
    assert match is not None
    return timedelta(hours=_parse_hour(match) % 24, minutes=int(match["minute"]))


def _parse_hour(time_match: re.Match[str]) -> int:
    hour, meridiem = int(time_match["hour"]), time_match["before"] or time_match["after"]
    if not meridiem or hour > 12:
        return hour
    is_afternoon = meridiem in _PM_MARKERS or meridiem[0] in "pP"
    return hour % 12 + (12 if is_afternoon else 0)


def _get_utc_offset(name: str | None, offset: int | None) -> int | None:
    """Return a zone's UTC offset in seconds. Raises `ValueError` for most abbreviations, which are ambiguous."""
    if offset is not None or name is None:
        return offset
    if name not in _UTC_OFFSET_HOURS:
        raise ValueError
    return _UTC_OFFSET_HOURS[name] * 3600


def _parse_numeric_date(digits: str) -> datetime:
    """Parse a spreadsheet serial date, YYYYMMDD[hhmm[ss]] or Unix time. For chat dates their ranges don't overlap."""
    number = float(digits)
    if 30_000 <= number < 80_000:  # a spreadsheet's count of days
        return datetime(1899, 12, 30) + timedelta(seconds=round(number * 86_400))
    if re.fullmatch(r"20\d{6}(?:\d{4}|\d{6})?", digits):
        return datetime.strptime(digits.ljust(14, "0"), "%Y%m%d%H%M%S")
    while number >= 1e11:  # Unix time in milli-, micro- or nanoseconds
        number /= 1000
    return _EPOCH + timedelta(seconds=number)


def _expand_year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else 2000 + int(digits)


def _infer_order_from_value(date_text: str) -> DateOrder | None:
    """Return the only date order that fits the numbers or the weekday of `date_text`, or None if it is ambiguous."""
    if not (date_match := _YEAR_LAST.match(_IGNORED_TOKENS.sub("", date_text))):
        return None
    first, second, year = int(date_match[1]), int(date_match[3]), date_match[4]
    if second > 12:
        return "mdy"
    if len(year) < 4:  # 24/01/25 could also have its year first.
        return None
    if first > 12:
        return "dmy"
    with suppress(ValueError):
        weekday = WEEKDAYS.index(date_text[:3].lower())
        day_first_fits = date(int(year), second, first).weekday() == weekday
        month_first_fits = date(int(year), first, second).weekday() == weekday
        if day_first_fits != month_first_fits:
            return "dmy" if day_first_fits else "mdy"
    return None


def _infer_order_from_layout(date_text: str) -> DateOrder | None:
    if _EXPORTER_MONTH_FIRST.fullmatch(date_text):
        return "mdy"
    date_match = _YEAR_LAST.match(date_text)
    return "dmy" if date_match and date_match[2] == "." and len(date_match[4]) == 4 else None
