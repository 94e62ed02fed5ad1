"""LINE's text export from Windows or macOS, where only spaces separate the time, the name and the text."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from whosaid_bot.importers import skip_reasons
from whosaid_bot.importers.dates import parse_time_of_day
from whosaid_bot.importers.line import date_lines, notices
from whosaid_bot.importers.line.names import (
    JOINED_OR_LEFT,
    extract_confirmed_name,
    find_longer_names,
    infer_names,
    iter_name_prefixes,
)
from whosaid_bot.importers.reader import FileHead, ReadOptions, ReadResult, Remark
from whosaid_bot.importers.text_file import MalformedFileError, TextFile
from whosaid_bot.importers.transcript import LineReader, TranscriptEntry, convert_entries
from whosaid_bot.names import normalize_name

NAME = "a LINE export from a PC"

_DATE_LINE = re.compile(rf"\d{{4}}\.\d\d\.\d\d (?:{date_lines.WEEKDAY_PATTERN}|\S+)")
# Stricter than the phones' pattern, or a name that starts with "am" or "pm" would be parsed as part of the time.
_TIME_PATTERNS = (r"(?:(?:午前|午後|오전|오후|上午|下午) ?)?\d\d?:\d\d", r"(?:[01]?\d|2[0-4])\.[0-5]\d")
_MESSAGE_PATTERNS = [re.compile(rf"(?P<clock>{clock}(?: ?[AP]M)?) (?P<body>\S.*)") for clock in _TIME_PATTERNS]
_BARE_PLACEHOLDER = re.compile(notices.PC_MEDIA, re.IGNORECASE)
_NOTICE_AFTER_NAME = re.compile(
    rf"{notices.UNSENT_SUFFIX}|{JOINED_OR_LEFT}| (?:invited|added|removed|deleted) .+ (?:to|from) the "
    r"(?:group|chat)\b.*"
    r"| changed the (?:group|chat)(?:'s)? (?:name|profile|picture|photo).*| made an announcement\.?"
    r"|が.*しました。?(?:招待中の.*)?|님이 .*습니다\.?"
)
_SPACES = re.compile(" +")
_MAX_AMBIGUOUS_RATIO = 0.05
_MAX_LISTED_NAME_COUNT = 20
_AMBIGUOUS_NAME = "\0"
"""The sentinel name of an entry that matches several known names, or none."""


class _ParsedLine(NamedTuple):
    number: int
    text: str
    time_text: str
    """Empty unless the line starts with a time."""
    body: str
    """The text after the time, with repeated spaces collapsed so that a name has one spelling."""
    raw_body: str = ""


def can_read(head: FileHead) -> bool:
    """Return whether the file has a PC's date line with a message under it."""
    lines_after_dates = (next_line for line, next_line in pairwise(head.lines) if _DATE_LINE.fullmatch(line))
    return any(message_pattern.match(line) for line in lines_after_dates for message_pattern in _MESSAGE_PATTERNS)


def read_messages(file: TextFile, options: ReadOptions) -> Iterator[ReadResult]:
    """Yield each message or skip reason. Raises `MalformedFileError` above `_MAX_AMBIGUOUS_RATIO` ambiguous names."""
    name_resolver = _NameResolver(file, options.names)
    entry_counts: Counter[str] = Counter()
    ambiguous_lines: dict[str, int] = {}
    merged_lines: list[int] = []

    def get_skip_reason(entry: TranscriptEntry) -> str | None:
        entry_counts[entry.name] += 1
        if entry.name == _AMBIGUOUS_NAME:
            ambiguous_lines.setdefault(name_resolver.format_candidates(entry.lines[0]), entry.line_number)
            return skip_reasons.AMBIGUOUS_NAME
        is_placeholder = entry.name and _BARE_PLACEHOLDER.fullmatch(entry.text)
        return skip_reasons.PLACEHOLDER if is_placeholder else notices.get_line_skip_reason(entry)

    yield from convert_entries(
        _read_entries(file, name_resolver, merged_lines),
        date_lines.create_line_date_parser(file, options),
        get_skip_reason,
    )
    if ambiguous_lines:
        ambiguity_list = "; ".join(
            f"{candidates} (line {line})" for candidates, line in list(ambiguous_lines.items())[:_MAX_LISTED_NAME_COUNT]
        )
        cause = (
            f"LINE's PC export doesn't mark where a name ends, and this is unclear: {ambiguity_list}. Give each "
            "writer's "
            'whole name with --name "NAME". If such a line belongs to the message above it, put a space before it.'
        )
        if entry_counts[_AMBIGUOUS_NAME] > _MAX_AMBIGUOUS_RATIO * entry_counts.total():
            raise MalformedFileError(cause, min(ambiguous_lines.values()))
        yield Remark(cause)
    if merged_lines:
        yield Remark(
            f"The time goes back or jumps at line {merged_lines[0]}, which has no known name and was read as part of "
            'the message above it. If it is a message, give its writer with --name "NAME".'
        )
    if inferred := sorted(name_resolver.inferred_names & entry_counts.keys()):
        yield Remark(f"These names were inferred from how their lines start: {', '.join(inferred)}.")


class _NameResolver:
    """The names in one file: passed with `--name`, confirmed by lines that LINE generated, or inferred."""

    def __init__(self, file: TextFile, explicit_names: Collection[str]) -> None:
        self._explicit_names = {normalize_name(name) for name in explicit_names}
        with file.open_new_pass() as second_pass:
            confirmed_names = {
                name
                for _, lines in _group_lines_by_day(second_pass)
                for line in lines
                if (name := extract_confirmed_name(line.body))
            }
        self._trusted_names = self._known_names = self._explicit_names | confirmed_names
        texts: defaultdict[str, set[str]] = defaultdict(set)
        with file.open_new_pass() as second_pass:
            bodies = [
                line.body[:100]
                for _, lines in _group_lines_by_day(second_pass)
                for line in self.iter_entry_starts(lines)
            ]
        bodies = [body for body in bodies if not self.is_notice(body)]
        self.inferred_names = infer_names(body for body in bodies if not self.find_matching_names(body))
        self._known_names = self._trusted_names | self.inferred_names
        for body in bodies:
            for name in self.find_matching_names(body)[-1:]:
                texts[name].add(body[len(name) + 1 :])
        suspected_names = {
            longer_name for name, author_texts in texts.items() for longer_name in find_longer_names(name, author_texts)
        }
        # An inferred name that starts a longer one is more likely a surname that several people share.
        surnames = {
            prefix
            for name in self._trusted_names | suspected_names
            for prefix in iter_name_prefixes(name)
            if prefix != name
        }
        self.inferred_names -= surnames
        self._known_names = self._trusted_names | self.inferred_names
        self._known_names |= {longer_name for longer_name in suspected_names if self.find_matching_names(longer_name)}
        # A line with a known name starts an entry even if its time is out of order.
        self._trusted_names = self._trusted_names | self.inferred_names

    def find_matching_names(self, body: str) -> list[str]:
        """Return the known names that `body` starts with, shortest first. An explicit name excludes the others."""
        names = [prefix for prefix in iter_name_prefixes(body) if prefix in self._known_names]
        return [name for name in names if name in self._explicit_names][-1:] or names

    def format_candidates(self, body: str) -> str:
        """Return the candidate names of an ambiguous line, quoted, for the user to choose from."""
        names = self.find_matching_names(body) or list(iter_name_prefixes(body))[:2]
        return " or ".join(f'"{name}"' for name in names)

    def is_notice(self, body: str) -> bool:
        """Return whether `body` is a system notice. In a message that ends like one, other text follows the name."""
        if notices.OWN_UNSENT_NOTICE.fullmatch(body):
            return True
        if names := self.find_matching_names(body):
            return bool(_NOTICE_AFTER_NAME.fullmatch(body, len(names[-1])))
        # In Japanese and Korean no space follows the name, so the notice starts within one of the first words.
        starts = (match.start() for match in re.finditer("が|님이|已|加入|離開| ", body[:60]))
        return any(
            _NOTICE_AFTER_NAME.fullmatch(body, start) and (" " not in body[:start] or body[:start] in self._known_names)
            for start in starts
        )

    def iter_entry_starts(self, lines: list[_ParsedLine]) -> Iterator[_ParsedLine]:
        """Yield the day's `lines` that start an entry.

        Those without a trusted name must be in chronological order, which excludes most typed timetables.
        """
        timed_lines = [
            (line, parse_time_of_day(line.time_text), self._has_trusted_name(line.body))
            for line in lines
            if line.time_text
        ]
        trusted_times = iter([time for _, time, is_trusted in timed_lines if is_trusted])
        earliest, latest = None, next(trusted_times, None)
        for line, time, is_trusted in timed_lines:
            if is_trusted:
                earliest, latest = time, next(trusted_times, None)
                yield line
                continue
            is_in_order = (earliest is None or earliest <= time) and (latest is None or time <= latest)
            if is_in_order and (" " in line.body or line.body in self._known_names or self.is_notice(line.body)):
                yield line

    def _has_trusted_name(self, body: str) -> bool:
        return any(prefix in self._trusted_names for prefix in iter_name_prefixes(body))


def _read_entries(file: TextFile, name_resolver: _NameResolver, merged_lines: list[int]) -> Iterator[TranscriptEntry]:
    for day, lines in _group_lines_by_day(file):
        start_line_numbers = {line.number for line in name_resolver.iter_entry_starts(lines)}
        entries: list[TranscriptEntry] = []
        for line in lines:
            if line.number in start_line_numbers or (line.time_text and not entries):
                entries.append(_parse_entry(day, line, name_resolver))
            elif entries:
                entries[-1].lines.append(line.text)
                if " " in line.body:
                    merged_lines.append(line.number)
        yield from entries


def _parse_entry(day: str, line: _ParsedLine, name_resolver: _NameResolver) -> TranscriptEntry:
    if name_resolver.is_notice(line.body):
        return TranscriptEntry(line.number, day, line.time_text, "")
    match name_resolver.find_matching_names(line.body):
        case [name]:
            return TranscriptEntry(
                line.number,
                day,
                line.time_text,
                name,
                _SPACES.split(line.raw_body, name.count(" ") + 1)[name.count(" ") + 1 :] or [""],
            )
        case _:
            return TranscriptEntry(line.number, day, line.time_text, _AMBIGUOUS_NAME, [line.body])


def _group_lines_by_day(file: TextFile) -> Iterator[tuple[str, list[_ParsedLine]]]:
    source, message_pattern = LineReader(file), date_lines.detect_message_pattern(file, _MESSAGE_PATTERNS)
    day = ""
    lines: list[_ParsedLine] = []
    needs_weekday = False
    for text in source:
        if _DATE_LINE.fullmatch(text) and _is_date_line(
            text, source.peek_nonblank_line(), message_pattern, needs_weekday=needs_weekday
        ):
            yield day, lines
            day, lines, needs_weekday = (
                date_lines.parse_date_line(text[:10]) or "",
                [],
                date_lines.has_known_weekday(text),
            )
        elif match := message_pattern.match(text):
            file.end_record()
            lines.append(
                _ParsedLine(source.line_number, text, match["clock"], _SPACES.sub(" ", match["body"]), match["body"])
            )
        else:
            lines.append(_ParsedLine(source.line_number, text, "", ""))
    yield day, lines


def _is_date_line(date: str, next_line: str, message_pattern: re.Pattern[str], *, needs_weekday: bool) -> bool:
    """Return whether `date` is a generated date line, judging by its weekday and `next_line`. Users type dates too."""
    if not date_lines.has_known_weekday(date):
        return not needs_weekday and message_pattern.match(next_line) is not None
    return not next_line or bool(message_pattern.match(next_line) or _DATE_LINE.fullmatch(next_line))
