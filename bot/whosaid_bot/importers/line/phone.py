"""LINE's text export from iOS or Android, where tabs separate the time, the name and the text."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from whosaid_bot.importers.dates import DOTTED_TIME_PATTERN, TIME_PATTERN, parse_time_of_day
from whosaid_bot.importers.line.date_lines import (
    create_line_date_parser,
    detect_message_pattern,
    has_known_weekday,
    parse_date_line,
)
from whosaid_bot.importers.line.notices import get_line_skip_reason
from whosaid_bot.importers.reader import FileHead, ReadOptions, ReadResult, Remark
from whosaid_bot.importers.text_file import MalformedFileError, TextFile
from whosaid_bot.importers.transcript import LineReader, TranscriptEntry, convert_entries

NAME = "a LINE export"

_TITLE = re.compile(r"\[LINE\]|Chat history (?:in|with) ", re.IGNORECASE)
_MESSAGE_PATTERNS = [
    re.compile(rf"(?P<clock>{clock})\t(?:(?P<name>[^\t]*)\t)?(?P<text>.*)")
    for clock in (TIME_PATTERN, DOTTED_TIME_PATTERN)
]
_NOTICE_ENDING = re.compile(r"(?:[.。]|ました)$")
_HEADER_LINE_COUNT = 2
_MAX_TIMETABLE_LINE_COUNT = 50
_LANGUAGE_HINT = "Export the chat again with LINE set to Japanese, English or Korean, and don't edit it."
_MAX_QUOTED_TEXT_LENGTH = 20_000
"""LINE's own limit is 10,000 characters, before quotation marks are doubled."""


def can_read(head: FileHead) -> bool:
    """Return whether the file has LINE's title, or a date line with a message under it."""
    lines_after_dates = (next_line for line, next_line in pairwise(head.lines) if parse_date_line(line))
    has_message = any(
        message_pattern.match(line) for line in lines_after_dates for message_pattern in _MESSAGE_PATTERNS
    )
    return has_message or (bool(_TITLE.match(head.text)) and head.suffix == ".txt")


def read_messages(file: TextFile, options: ReadOptions) -> Iterator[ReadResult]:
    """Yield each message, or the reason to skip it."""
    pasted_line_numbers: list[int] = []
    yield from convert_entries(
        _read_entries(file, pasted_line_numbers), create_line_date_parser(file, options), get_line_skip_reason
    )
    if pasted_line_numbers:
        yield Remark(
            f"The text in quotation marks at line {pasted_line_numbers[0]} has lines that look like messages. "
            "They are read as "
            "pasted into it. If they are not, remove the mark that opens it."
        )


class _DateLineTracker:
    """Distinguishes generated date lines from dates that users type, by the format of the file's earlier date lines."""

    def __init__(self, message_pattern: re.Pattern[str]) -> None:
        self.day = ""
        self._message_pattern = message_pattern
        self._expects_weekday = False
        self._expects_blank_line = False

    def consume_date_line(self, line: str, lines: LineReader) -> bool:
        """Return whether `line` is a generated date line, and if so set `day` to its date."""
        if not (day := parse_date_line(line)):
            return False
        lacks_weekday = self._expects_weekday and not has_known_weekday(line)
        if lacks_weekday or (self._expects_blank_line and not lines.follows_blank):
            return False
        next_line = lines.peek_nonblank_line()
        is_between_blank_lines = lines.follows_blank and not next(lines.peek_lines(), "")
        is_empty_day = is_between_blank_lines and (not next_line or parse_date_line(next_line))
        if not (self._message_pattern.match(next_line) or is_empty_day):
            return False
        # The blank line above the first date belongs to the header.
        self._expects_blank_line = bool(self.day) and lines.follows_blank
        self.day, self._expects_weekday = day, has_known_weekday(line)
        return True


def _read_entries(file: TextFile, pasted_line_numbers: list[int]) -> Iterator[TranscriptEntry]:
    message_pattern = detect_message_pattern(file, _MESSAGE_PATTERNS)
    lines, date_lines = LineReader(file), _DateLineTracker(message_pattern)
    entry: TranscriptEntry | None = None
    header_line_count = 0
    for line in lines:
        match = message_pattern.match(line)
        if match and not (entry and entry.day == date_lines.day and _is_timetable_row(match, entry, lines)):
            if entry:
                yield _unquote_entry(entry)
            elif not date_lines.day and header_line_count > _HEADER_LINE_COUNT:
                raise MalformedFileError(
                    f"the date above this message is in no known form. {_LANGUAGE_HINT}", lines.line_number
                )
            file.end_record()
            name = (match["name"] or "").strip()
            entry = TranscriptEntry(lines.line_number, date_lines.day, match["clock"], name, [match["text"]])
            quoted_lines = [next(lines) for _ in range(_count_quoted_lines(match["text"], lines))]
            entry.lines += quoted_lines
            if any(map(message_pattern.match, quoted_lines)):
                pasted_line_numbers.append(entry.line_number)
        elif date_lines.consume_date_line(line, lines):
            continue
        elif entry and _TITLE.match(line) and _is_next_export_header(lines):
            yield _unquote_entry(entry)
            entry, header_line_count, date_lines = None, 1, _DateLineTracker(message_pattern)
        elif entry:
            entry.lines.append(line)
        elif line:
            header_line_count += 1
    if entry:
        yield _unquote_entry(entry)
    elif header_line_count > _HEADER_LINE_COUNT:
        raise MalformedFileError(f"no line has a time such as 9:05, a tab, a name and a tab. {_LANGUAGE_HINT}", 1)


def _is_timetable_row(match: re.Match[str], previous_entry: TranscriptEntry, lines: LineReader) -> bool:
    """Return whether a user typed this `time<TAB>text` line. Android's notices look alike, but are chronological."""
    if match["name"] is not None or not previous_entry.name or _NOTICE_ENDING.search(match["text"]):
        return False
    time = parse_time_of_day(match["clock"])
    for line in islice(lines.peek_lines(), _MAX_TIMETABLE_LINE_COUNT):
        if parse_date_line(line):
            break
        if (next_match := match.re.match(line)) and next_match["name"] is not None:
            return not parse_time_of_day(previous_entry.time_text) <= time <= parse_time_of_day(next_match["clock"])
    return time < parse_time_of_day(previous_entry.time_text)


def _is_next_export_header(lines: LineReader) -> bool:
    """Return whether the next line is a header's export date, as in two concatenated exports."""
    return lines.peek_nonblank_line().startswith(("保存日時", "Saved on", "저장한 날짜", "儲存日期", "保存日期"))


def _count_quoted_lines(first_line: str, lines: LineReader) -> int:
    """Return the number of further lines inside the quotes that `first_line` opens on iOS, or 0.

    A one-line text is not escaped, so a leading quote may be literal.
    """
    if not first_line.startswith('"') or '"' in first_line[1:].replace('""', ""):
        return 0
    length = len(first_line)
    for count, line in enumerate(lines.peek_lines(), 1):
        length += len(line) + 1
        _, quote, suffix = line.replace('""', "").partition('"')
        if quote or length > _MAX_QUOTED_TEXT_LENGTH:
            opens_next_text = line.endswith('\t"')
            return count if quote and not suffix and not opens_next_text else 0
    return 0


def _unquote_entry(entry: TranscriptEntry) -> TranscriptEntry:
    text = entry.text
    if "\n" in text and text[0] == text[-1] == '"':
        inner_text = text[1:-1]
        # On Android the quotes are literal text, and inner ones are not doubled.
        if '"' not in inner_text.replace('""', ""):
            entry.lines = [inner_text.replace('""', '"')]
    return entry
