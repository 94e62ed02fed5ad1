"""KakaoTalk's text export from Android, iOS or Windows."""

import re
from collections.abc import Collection, Iterator
from itertools import islice

from whosaid_bot.importers.dates import TIME_PATTERN
from whosaid_bot.importers.kakaotalk.notices import DELETION_NOTICE, convert_kakaotalk_entries, is_notice
from whosaid_bot.importers.reader import FileHead, ReadOptions, ReadResult
from whosaid_bot.importers.tabular.records import create_date_parser
from whosaid_bot.importers.text_file import MalformedFileError, TextFile
from whosaid_bot.importers.transcript import LineReader, TranscriptEntry

NAME = "a KakaoTalk export"

_DAY = (
    r"\d{4}(?:년 ?\d\d?월 ?\d\d?일|年 ?\d\d?月 ?\d\d?日|\. ?\d\d?\. ?\d\d?\.?|[/-]\d\d?[/-]\d\d?)"
    r"|[A-Za-z]{3,9}\.? \d\d?, \d{4}|\d\d? [A-Za-z]{3,9}\.?,? \d{4}|\d\d?[/.]\d\d?[/.]\d{2,4}"
)
_NAME_AND_TEXT = r", (?P<name>.{0,256}?) :(?: (?P<text>.*)|$)"
_NOTICE_OR_END = r"[,:] (?P<notice>.*)|$"
_LAYOUTS = (
    re.compile(rf"(?P<day>{_DAY})(?:,|(?i: at))?\s(?P<clock>{TIME_PATTERN})(?:{_NAME_AND_TEXT}|{_NOTICE_OR_END})"),
    re.compile(rf"(?P<clock>{TIME_PATTERN}), (?P<day>{_DAY})(?:{_NAME_AND_TEXT}|{_NOTICE_OR_END})"),
    re.compile(rf"\[(?P<name>.{{0,256}}?)\] \[(?P<clock>{TIME_PATTERN})\] ?(?P<text>.*)"),
    re.compile(rf"(?P<clock>{TIME_PATTERN}){_NAME_AND_TEXT}"),
)
"""The line formats of phones, old Android, Windows, and phones with date lines.

A file uses only the first that it matches, since users paste one format into another.
"""
_DATE_LINE = re.compile(rf"(?:-+ ?)?(?:[A-Za-z]+day,? )?(?P<day>{_DAY})(?: ?\(?[^\s\d-]+)?(?: ?-+)?", re.IGNORECASE)
_WINDOWS_DATE_LINE = re.compile(r"-{15} .*\b20\d\d.* -{15}")
_EXPORT_DATE_HEADER = re.compile(r"(?:저장한 날짜|Date Saved|保存した日付) ?:", re.IGNORECASE)
_HEADER_LINE_COUNT = 2
_MAX_LOOKAHEAD_LINE_COUNT = 200
_LANGUAGE_HINT = "Export it with the app set to Korean or English."


def can_read(head: FileHead) -> bool:
    """Return whether the file has KakaoTalk's header, or starts with its date line or a message."""
    if any(map(_EXPORT_DATE_HEADER.match, head.lines[:5])):
        return True
    starts_with_timestamp = any(_DATE_LINE.fullmatch(line) or _detect_layout(line) for line in head.lines[:1])
    return starts_with_timestamp and any(
        (layout := _detect_layout(line)) and _has_name(layout, line) for line in head.lines
    )


def read_messages(file: TextFile, options: ReadOptions) -> Iterator[ReadResult]:
    """Yield each message, or the reason to skip it."""
    date_parser = create_date_parser(
        file, options.date_order, lambda second_pass: (entry.day for entry in _read_entries(second_pass))
    )
    return convert_kakaotalk_entries(_read_entries(file), date_parser, options)


def _detect_layout(line: str) -> re.Pattern[str] | None:
    return next((layout for layout in _LAYOUTS if layout.match(line)), None)


def _has_name(layout: re.Pattern[str], line: str) -> bool:
    return bool((match := layout.match(line)) and match["name"])


def _read_entries(file: TextFile) -> Iterator[TranscriptEntry]:
    lines = LineReader(file)
    layout: re.Pattern[str] | None = None
    day = ""
    authors: set[str] = set()
    entry = TranscriptEntry(0, "", "", "")
    for line in lines:
        layout = layout or _detect_layout(line)
        fields = match.groupdict() if layout and (match := layout.match(line)) else {}
        is_timestamped_notice = fields.get("notice") and not _is_user_typed_date(fields["day"], entry, lines, layout)
        if fields.get("name") is not None or is_timestamped_notice:
            yield from _split_trailing_notices(entry, layout, authors)
            file.end_record()
            name, text = (fields["name"] or "").strip(), fields["text"] or ""
            entry = TranscriptEntry(lines.line_number, fields.get("day") or day, fields["clock"], name, [text])
            authors.add(name)
        elif fields.get("notice"):
            entry.lines.append(line)
        elif (fields or _DATE_LINE.fullmatch(line)) and _is_date_line(line, entry, lines, layout):
            day = fields.get("day") or _DATE_LINE.sub(r"\g<day>", line)
        elif not entry.line_number and _WINDOWS_DATE_LINE.fullmatch(line):
            raise MalformedFileError(f"this date is in no known form. {_LANGUAGE_HINT}", lines.line_number)
        elif _EXPORT_DATE_HEADER.match(line) and entry.line_number:
            # Two exports have been joined, and the line above is the second one's title.
            entry.lines[1:] = entry.lines[1:-1]
        else:
            entry.lines.append(line)
    if not entry.line_number and sum(1 for line in entry.lines if line and not is_notice(line)) > _HEADER_LINE_COUNT:
        raise MalformedFileError(f"no line is in a layout that is known. {_LANGUAGE_HINT}", 1)
    yield from _split_trailing_notices(entry, layout, authors)


def _is_user_typed_date(
    day: str, previous_entry: TranscriptEntry, lines: LineReader, layout: re.Pattern[str] | None
) -> bool:
    """Return whether `day` is part of a message's text: the previous and next messages share a different date."""
    if layout is None or day == previous_entry.day:
        return False
    upcoming = filter(None, map(layout.match, islice(lines.peek_lines(), _MAX_LOOKAHEAD_LINE_COUNT)))
    next_match = next((match for match in upcoming if match["name"]), None)
    return next_match is not None and next_match["day"] == previous_entry.day


def _is_date_line(
    line: str, previous_entry: TranscriptEntry, lines: LineReader, layout: re.Pattern[str] | None
) -> bool:
    """Return whether `line` is a generated date line.

    A date that a user typed is followed by no message of that day.
    """
    if line.startswith("-----") or layout is None:
        return True
    # A deleted message has no timestamp, and may be the only entry of its day.
    upcoming = islice(lines.peek_lines(), _MAX_LOOKAHEAD_LINE_COUNT)
    next_line = next(
        (candidate for candidate in upcoming if candidate and not DELETION_NOTICE.fullmatch(candidate)), ""
    )
    next_match = layout.match(next_line)
    if "day" not in layout.groupindex:
        return next_match is not None and layout is _LAYOUTS[-1]
    if next_match and _extract_numbers(next_match["day"]) <= _extract_numbers(line):
        return True
    is_next_line_date = _DATE_LINE.fullmatch(next_line) or (next_match and next_match["name"] is None)
    is_empty_day = lines.follows_blank and bool(is_next_line_date or not next_line)
    return is_empty_day and not _is_user_typed_date(line, previous_entry, lines, layout)


def _extract_numbers(text: str) -> set[int]:
    return set(map(int, re.findall(r"\d+", text)))


def _split_trailing_notices(
    entry: TranscriptEntry, layout: re.Pattern[str] | None, authors: Collection[str]
) -> Iterator[TranscriptEntry]:
    """Yield `entry`, then the notices split from its last lines. On phones most notices have their own timestamp."""

    def is_bare_notice(line: str) -> bool:
        return bool(DELETION_NOTICE.fullmatch(line)) if layout in _LAYOUTS[:2] else is_notice(line, authors)

    notices = []
    while len(entry.lines) > 1 and (not entry.lines[-1] or is_bare_notice(entry.lines[-1])):
        notices.append(entry.lines.pop())
    if entry.line_number:
        yield entry
    yield from (TranscriptEntry(entry.line_number, "", "", "") for notice in notices if notice)
