"""JSON Lines of chat, in which an author may be a member's Discord id."""

import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

from whosaid_bot.importers.dates import DateParser
from whosaid_bot.importers.identity import RowIdGenerator, make_scoped_id, parse_id
from whosaid_bot.importers.reader import FileHead, ReadOptions, ReadResult
from whosaid_bot.importers.skip_reasons import get_skip_reason
from whosaid_bot.importers.tabular.columns import find_date_columns
from whosaid_bot.importers.tabular.records import (
    convert_records,
    create_date_parser,
    extract_date,
    extract_json_records,
    parse_timestamp,
)
from whosaid_bot.importers.text_file import MalformedFileError, TextFile
from whosaid_bot.message import Message, MessageSource
from whosaid_bot.names import NameSpelling, normalize_name
from whosaid_classifier.markup import sanitize_text

NAME = "JSON Lines"

_SUFFIXES = (".json", ".jsonl", ".ndjson")
_KEYS = frozenset({"author", "text", "texts", "id", "channel", "timestamp", "label"})
_FORMAT_HINT = 'Write one JSON object on each line, like {"text": "hello"}.'
_decode_json = json.JSONDecoder(strict=False).raw_decode
# Erasure: it holds only JSON keys.
_find_date_columns = lru_cache(maxsize=64)(find_date_columns)


def can_read(head: FileHead) -> bool:
    """Return whether the file starts with an object, or is named as JSON."""
    return head.text.startswith("{") or head.suffix in _SUFFIXES


def read_messages(file: TextFile, options: ReadOptions) -> Iterator[ReadResult]:
    """Yield each row's message or skip reason. Without "author" and "text" keys, the file is read as a table."""
    remaining_rows = read_objects(file)
    first_row = next(remaining_rows, {})
    rows = chain([first_row], remaining_rows)
    if first_row.keys() >= {"author", "text"} and not options.columns:
        date_parser = create_date_parser(
            file, options.date_order, lambda second_pass: map(_get_date, read_objects(second_pass))
        )
        return _convert_rows(rows, date_parser)
    date_parser = create_date_parser(
        file,
        options.date_order,
        lambda second_pass: (record.date for record in extract_json_records(read_objects(second_pass), options)),
    )
    return convert_records(extract_json_records(rows, options), date_parser)


def read_objects(file: TextFile) -> Iterator[dict[str, Any]]:
    """Yield the object on each line that is not blank, with its keys in lower case."""
    for raw_line in file.read_lines():
        file.end_record()
        if not (line := raw_line.strip()):
            continue
        if line[0] == "[":
            raise MalformedFileError(f"this is a JSON array. {_FORMAT_HINT}")
        try:
            row, end = _decode_json(line)
        except json.JSONDecodeError as error:
            cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
            raise MalformedFileError(f"this is not JSON ({cause} at column {error.colno}). {_FORMAT_HINT}") from None
        except RecursionError, ValueError:
            raise MalformedFileError(f"a value is nested too deeply or has too many digits. {_FORMAT_HINT}") from None
        if not isinstance(row, dict) or end < len(line):
            raise MalformedFileError(f"this is not a single JSON object. {_FORMAT_HINT}")
        yield row if row.keys() <= _KEYS else _fold_keys(row)


def get_text(row: dict[str, Any]) -> str:
    """Return the row's "text"."""
    text = row.get("text")
    if isinstance(text, str):
        return sanitize_text(text)
    raise (
        MalformedFileError('"text" must be a string. Put it in double quotes.')
        if "text" in row
        else _make_missing_key_error("text")
    )


def _convert_rows(rows: Iterator[dict[str, Any]], date_parser: DateParser) -> Iterator[ReadResult]:
    row_ids = RowIdGenerator()
    spellings = set()
    for row in rows:
        if "author" not in row:
            raise _make_missing_key_error("author")
        spelling = parse_id(row["author"], "author")
        if (author := normalize_name(spelling)) != spelling:
            spellings.add(NameSpelling(spelling, author))
        text = "" if row.get("text", "") is None else get_text(row)
        if reason := get_skip_reason(author, text):
            yield reason
            continue
        channel = parse_id(row["channel"], "channel") if "channel" in row else ""
        sent_at = parse_timestamp(_get_date(row), date_parser)
        raw_id = parse_id(row["id"], "id") if "id" in row else ""
        message_id = make_scoped_id(raw_id, channel) if raw_id else row_ids.generate_id(author, text, sent_at)
        yield Message(message_id, author, text, channel, sent_at=sent_at, source=MessageSource.JSON_LINES)
    yield from spellings


def _get_date(row: dict[str, Any]) -> object:
    """Return the row's "timestamp", or else the date that a table with the same column names would have."""
    if "timestamp" in row:
        return row["timestamp"]
    return extract_date(list(row.values()), _find_date_columns(tuple(row)))


def _fold_keys(row: dict[str, Any]) -> dict[str, Any]:
    """Return the row with its keys folded. Of two that then clash, the one written in lower case wins."""
    folded_row = {key.strip().lower(): value for key, value in row.items()}
    return folded_row | {key: value for key, value in row.items() if key in folded_row}


def _make_missing_key_error(key: str) -> MalformedFileError:
    return MalformedFileError(f'there is no "{key}". Give every row one.')
