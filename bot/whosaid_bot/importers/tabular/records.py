"""Conversion of rows with named fields, from a table or JSON, to messages."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from whosaid_bot.importers.dates import DateOrder, DateParser, is_time_of_day, to_milliseconds
from whosaid_bot.importers.identity import MessageBuilder, parse_id
from whosaid_bot.importers.reader import ReadOptions, ReadResult
from whosaid_bot.importers.tabular.columns import Columns, find_columns, make_missing_columns_error
from whosaid_bot.importers.text_file import MalformedFileError, TextFile
from whosaid_bot.message import MessageSource

_MIDNIGHT = re.compile(r"[ T]0?0:00(?::00)?$")
"""What a spreadsheet adds to a date that has no time."""
_IGNORE_DATES_HINT = "To import it without dates, name only the other columns: --columns author=NAME,text=NAME."


class RawRecord(NamedTuple):
    """One row's unparsed values."""

    author: object
    text: object
    date: object
    channel: object


def extract_record(values: Sequence[object], columns: Columns) -> RawRecord:
    """Return the row's fields, with a date and a time from two columns joined."""
    channel = values[columns["channel"]] if "channel" in columns else None
    return RawRecord(values[columns["author"]], values[columns["text"]], extract_date(values, columns), channel)


def extract_date(values: Sequence[object], columns: Columns) -> object:
    """Return the row's unparsed date, joined with its time of day if that has a separate column."""
    date = values[columns["date"]] if "date" in columns else None
    time = values[columns["time"]] if "time" in columns else None
    if isinstance(time, str) and is_time_of_day(time):
        day = _MIDNIGHT.sub("", date) if isinstance(date, str) else ""
        return f"{day} {time}" if day and ":" not in day else date
    return date if "date" in columns else time


def extract_json_records(objects: Iterable[Any], options: ReadOptions) -> Iterator[RawRecord]:
    """Yield the fields of each JSON object, whose keys are its header."""

    # Erasure: it holds keys, and ends with the file.
    @lru_cache(maxsize=64)
    def resolve_columns(keys: tuple[str, ...]) -> Columns:
        if columns := find_columns(keys, options.columns):
            return columns
        raise make_missing_columns_error(keys, options.columns)

    for row in filter(None, objects):
        if not isinstance(row, Mapping):
            raise MalformedFileError(
                'this is not a JSON object. Write each row like {"author": "mugi", "text": "hello"}.'
            )
        yield extract_record(list(row.values()), resolve_columns(tuple(row)))


def create_date_parser(
    file: TextFile, order: DateOrder | None, read_dates: Callable[[TextFile], Iterable[object]]
) -> DateParser:
    """Return the `DateParser` for `file`. `read_dates` runs in a separate pass if the date order is ambiguous."""

    def scan_dates() -> Iterator[object]:
        with file.open_new_pass() as second_pass:
            yield from read_dates(second_pass)

    return DateParser(order, scan_dates)


def convert_records(records: Iterable[RawRecord], date_parser: DateParser) -> Iterator[ReadResult]:
    """Yield each record's message, or the reason to skip it. Authors are names, whatever they look like."""
    message_builder = MessageBuilder(MessageSource.JSON_LINES)
    for record in records:
        sent_at = parse_timestamp(record.date, date_parser)
        yield message_builder.build_message(
            parse_id(record.author, "author"), _parse_text(record.text), sent_at, parse_id(record.channel, "channel")
        )
    yield from message_builder.iter_remarks()


def parse_timestamp(date: object, date_parser: DateParser) -> int:
    """Return `date` in milliseconds since the epoch, or 0 if it is empty. The error says how to ignore the column."""
    try:
        return to_milliseconds(date_parser.parse(date))
    except MalformedFileError as error:
        raise MalformedFileError(f"{error} {_IGNORE_DATES_HINT}", error.line) from None


def _parse_text(value: object) -> str:
    if isinstance(value, dict | list | bool):
        raise MalformedFileError("the text must be a string. Put it in double quotes.")
    # A converter writes a message such as 888 as a number.
    return "" if value is None else str(value).strip()
