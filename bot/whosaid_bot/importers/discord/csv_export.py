"""DiscordChatExporter's CSV."""

import re
from collections.abc import Iterator
from datetime import UTC
from typing import NamedTuple

from whosaid_bot.importers import skip_reasons
from whosaid_bot.importers.dates import to_milliseconds
from whosaid_bot.importers.identity import ROUNDED_ID_HINT, RowIdGenerator, parse_id
from whosaid_bot.importers.reader import FileHead, ReadOptions, ReadResult
from whosaid_bot.importers.tabular.delimited import TableHeader, find_header, iter_header_candidates, read_rows
from whosaid_bot.importers.tabular.records import create_date_parser
from whosaid_bot.importers.text_file import MalformedFileError, TextFile
from whosaid_bot.message import Message, MessageSource, is_snowflake
from whosaid_bot.names import NameSpelling, normalize_name, to_author_key
from whosaid_classifier.markup import sanitize_text

NAME = "DiscordChatExporter's CSV"

_COLUMNS = ("author", "date", "content")
_SPREADSHEET_DIGITS = 15
_CHANNEL_ID_IN_FILENAME = re.compile(r"\[([0-9]{17,20})\]")
_SYSTEM_TEXT = re.compile(
    r"(?:Joined the server|Pinned a message|Started a thread|Changed the channel (?:name|icon)|Left the group"
    r"|(?:Added|Removed) a recipient|Added .{1,32} to the group|Removed .{1,32} from the group"
    r"|Started a call that lasted [\d,]+ minutes)\.|Changed the channel name: .+"
)


class _ExportRow(NamedTuple):
    author_id: str | None
    """None before version 2.15 of the exporter."""
    author_name: str
    date: str
    content: str


def can_read(head: FileHead) -> bool:
    """Return whether the file has the exporter's header. Without its ids, `--columns` makes it a plain table."""
    header = next(filter(_is_exporter_header, iter_header_candidates(head.lines)), None)
    return header is not None and ("authorid" in header.names or not head.options.columns)


def read_messages(file: TextFile, options: ReadOptions) -> Iterator[ReadResult]:
    """Yield each row's message, or the reason to skip it."""
    channel = ["", *_CHANNEL_ID_IN_FILENAME.findall(file.path.name)][-1]
    row_ids = RowIdGenerator()
    spellings = set()
    date_parser = create_date_parser(
        file, options.date_order, lambda second_pass: (row.date for row in _read_export_rows(second_pass))
    )
    rounding_detector = _RoundedIdDetector()
    for row in _read_export_rows(file):
        spelling = parse_id(row.author_name, "Author")
        if (name := normalize_name(spelling)) != spelling and row.author_id is None:
            spellings.add(NameSpelling(spelling, to_author_key(name)))
        author = name if row.author_id is None else _parse_member_id(row.author_id)
        rounding_detector.add_author(author, name, file.line_number)
        text = sanitize_text(row.content)
        if (
            reason := skip_reasons.SYSTEM
            if _SYSTEM_TEXT.fullmatch(text)
            else skip_reasons.get_skip_reason(author, text)
        ):
            yield reason
            continue
        sent_at = date_parser.parse(row.date)
        # Every version of the exporter writes the local time to the minute. Only some add seconds and the zone.
        local_minute = to_milliseconds(sent_at and sent_at.replace(second=0, microsecond=0, tzinfo=UTC))
        yield Message(
            row_ids.generate_id(author, text, local_minute),
            to_author_key(name) if row.author_id is None else author,
            text,
            channel,
            sent_at=to_milliseconds(sent_at),
            source=MessageSource.CSV_EXPORT,
            author_name=name,
        )
    yield from spellings
    if rounding_detector.first_line:
        cause = f"every AuthorID has been rounded to {_SPREADSHEET_DIGITS} digits. {ROUNDED_ID_HINT}"
        raise MalformedFileError(cause, rounding_detector.first_line)


class _RoundedIdDetector:
    """Detects ids whose last digits a spreadsheet zeroed. One real id may end in zeros, but not every author's."""

    def __init__(self) -> None:
        self._first_name_and_line: tuple[str, int] | None = None
        self._has_multiple_authors = False
        self._are_all_rounded = True

    def add_author(self, author: str, name: str, line: int) -> None:
        if self._are_all_rounded:
            self._are_all_rounded = is_snowflake(author) and not author[_SPREADSHEET_DIGITS:].strip("0")
            self._first_name_and_line = self._first_name_and_line or (name, line)
            self._has_multiple_authors |= name != self._first_name_and_line[0]

    @property
    def first_line(self) -> int | None:
        """Return the line where the rounded ids begin, or None."""
        return (
            self._first_name_and_line[1]
            if self._first_name_and_line and self._are_all_rounded and self._has_multiple_authors
            else None
        )


def _parse_member_id(cell: str) -> str:
    member_id = parse_id(cell.strip("='\""), "AuthorID")  # ="1" and '1 are how spreadsheets keep digits as text.
    if member_id and not (member_id.isascii() and member_id.isdigit()):
        raise MalformedFileError(f"AuthorID must be plain digits. {ROUNDED_ID_HINT}")
    return member_id


def _is_exporter_header(header: TableHeader) -> bool:
    return set(_COLUMNS) <= set(header.names)


def _read_export_rows(file: TextFile) -> Iterator[_ExportRow]:
    header = find_header(file, _is_exporter_header)
    assert header is not None
    author_id_index = header.names.index("authorid") if "authorid" in header.names else None
    author_index, date_index, content_index = map(header.names.index, _COLUMNS)
    for cells in read_rows(
        file,
        header,
        author_index=author_index,
        min_cell_count=max(author_id_index or 0, author_index, date_index, content_index) + 1,
    ):
        yield _ExportRow(
            None if author_id_index is None else cells[author_id_index],
            cells[author_index],
            cells[date_index],
            cells[content_index],
        )
