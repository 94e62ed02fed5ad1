"""A JSON array of rows with an author and a text."""

import re
from collections.abc import Iterator

from whosaid_bot.importers.json_stream import JsonStream, read_json
from whosaid_bot.importers.reader import FileHead, ReadOptions, ReadResult
from whosaid_bot.importers.tabular.records import RawRecord, convert_records, create_date_parser, extract_json_records
from whosaid_bot.importers.text_file import TextFile

NAME = "a JSON array"

_START = re.compile(r'\[\s*(?:[\]\[{"]|null|$)')


def can_read(head: FileHead) -> bool:
    """Return whether the file starts as an array does."""
    return bool(_START.match(head.text))


def read_messages(file: TextFile, options: ReadOptions) -> Iterator[ReadResult]:
    """Yield each row's message, or the reason to skip it."""

    def parse_records(stream: JsonStream) -> Iterator[RawRecord]:
        return extract_json_records(stream.iter_elements(), options)

    date_parser = create_date_parser(
        file, options.date_order, lambda second_pass: (record.date for record in read_json(second_pass, parse_records))
    )
    return read_json(file, lambda stream: convert_records(parse_records(stream), date_parser))
