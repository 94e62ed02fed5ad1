"""Parsing shared by LINE's and KakaoTalk's text exports: a timestamped line, then any continuation lines."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache
from itertools import count
from unicodedata import normalize

from whosaid_bot.clock import MINUTE
from whosaid_bot.importers import skip_reasons
from whosaid_bot.importers.dates import DateParser, parse_time_of_day, to_milliseconds
from whosaid_bot.importers.identity import MessageBuilder
from whosaid_bot.importers.reader import ReadResult, Remark
from whosaid_bot.importers.text_file import MalformedFileError, TextFile
from whosaid_bot.message import MessageSource

_MAX_DELIVERY_DELAY = 10 * MINUTE
"""How far timestamps commonly go back in an export that has no pasted log."""

# Phones put direction marks around names, and no-break spaces into times.
_DIRECTION_MARKS = [0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_INVISIBLE_REPLACEMENTS = dict.fromkeys(_DIRECTION_MARKS, "") | dict.fromkeys([0x00A0, 0x202F], " ")


@dataclass(slots=True)
class TranscriptEntry:
    """An unparsed message or notice."""

    line_number: int
    day: str
    time_text: str
    """Empty if `day` has the time too."""
    name: str
    """Empty for a notice."""
    lines: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()


@dataclass(frozen=True)
class SkipRules:
    """The names and placeholders by which an app marks entries that no user wrote."""

    bots: frozenset[str]
    deleted_accounts: frozenset[str]
    placeholder: re.Pattern[str]

    def get_skip_reason(self, entry: TranscriptEntry) -> str | None:
        """Return the skip reason if no user wrote `entry`, else None."""
        if not entry.name:
            return skip_reasons.SYSTEM
        if entry.name in self.bots:
            return skip_reasons.BOT
        if entry.name in self.deleted_accounts:
            return skip_reasons.DELETED_ACCOUNT
        return skip_reasons.PLACEHOLDER if self.placeholder.fullmatch(entry.text) else None


class LineReader:
    """An iterator over a file's normalized lines, with lookahead."""

    def __init__(self, file: TextFile) -> None:
        self.line_number = 0
        self.follows_blank = False
        """Whether the line before the current one was blank."""
        self._current_line = ""
        self._source = file.read_lines()
        self._lookahead: deque[str] = deque()

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        line = self._lookahead.popleft() if self._lookahead else normalize_line(next(self._source))
        self.line_number += 1
        self.follows_blank, self._current_line = not self._current_line, line
        return line

    def peek_lines(self) -> Iterator[str]:
        """Yield the following lines without consuming them."""
        for index in count():
            if index == len(self._lookahead):
                if (line := next(self._source, None)) is None:
                    return
                self._lookahead.append(normalize_line(line))
            yield self._lookahead[index]

    def peek_nonblank_line(self) -> str:
        """Return the next non-blank line without consuming it, or the empty string."""
        return next(filter(None, self.peek_lines()), "")


def convert_entries(
    entries: Iterable[TranscriptEntry],
    date_parser: DateParser,
    get_skip_reason: Callable[[TranscriptEntry], str | None],
) -> Iterator[ReadResult]:
    """Yield each entry's message, or the reason to skip it. Times are to the minute, which every layout has."""
    message_builder = MessageBuilder(MessageSource.OTHER_APP)
    # Erasure: these hold dates and times, and end with the file.
    parse_day = lru_cache(maxsize=1)(lambda day: to_milliseconds(date_parser.parse(day)))
    parse_clock = lru_cache(maxsize=4096)(lambda time_text: parse_time_of_day(time_text) // timedelta(milliseconds=1))
    previous_timestamp = first_unordered_line = 0
    for entry in entries:
        if reason := get_skip_reason(entry):
            yield reason
            continue
        try:
            timestamp = parse_day(entry.day)
            if timestamp and entry.time_text:
                timestamp += parse_clock(entry.time_text)
            timestamp -= timestamp % MINUTE
            yield message_builder.build_message(entry.name, entry.text, timestamp)
        except MalformedFileError as error:
            raise MalformedFileError(str(error), entry.line_number) from None
        # A pasted log can't be distinguished from a late delivery or a clock change, so the entry is only reported.
        if entry.time_text and 0 < timestamp < previous_timestamp - _MAX_DELIVERY_DELAY:
            first_unordered_line = first_unordered_line or entry.line_number
        previous_timestamp = timestamp
    yield from message_builder.iter_remarks()
    if first_unordered_line:
        yield Remark(
            f"The time goes back at line {first_unordered_line}. If someone pasted a log or typed a date there, its "
            "lines were read as the app's own. To keep them in that message, put a space before each."
        )


def normalize_line(text: str) -> str:
    """Return `text` in NFC, without direction marks, no-break spaces or trailing spaces, so that patterns match it."""
    text = normalize("NFC", text.rstrip("\n "))
    return text if text.isprintable() else text.translate(_INVISIBLE_REPLACEMENTS)
