"""Any CSV or TSV table with an author and a text column."""

from collections.abc import Iterator

from whosaid_bot.importers.reader import FileHead, ReadOptions, ReadResult, Remark
from whosaid_bot.importers.tabular.columns import (
    Columns,
    find_columns,
    has_known_names,
    make_missing_columns_error,
    parse_column_numbers,
)
from whosaid_bot.importers.tabular.delimited import TableHeader, find_header, iter_header_candidates, read_rows
from whosaid_bot.importers.tabular.records import RawRecord, convert_records, create_date_parser, extract_record
from whosaid_bot.importers.text_file import MalformedFileError, TextFile

NAME = "a table"

_SUFFIXES = (".csv", ".tsv")


def can_read(head: FileHead) -> bool:
    """Return whether the file has a table's suffix or header, or `--columns` was passed."""
    if head.suffix in _SUFFIXES or head.options.columns:
        return True
    return any(has_known_names(header.cells) for header in iter_header_candidates(head.lines))


def read_messages(file: TextFile, options: ReadOptions) -> Iterator[ReadResult]:
    """Yield each row's message, or the reason to skip it."""
    header, columns = _detect_layout(file, options.columns)
    if not header.line:
        yield Remark("It has no header that --columns names, so its first row is read as a message.")

    def read_records(source: TextFile) -> Iterator[RawRecord]:
        min_cell_count = max(columns["author"], columns["text"]) + 1
        return (
            extract_record(cells, columns)
            for cells in read_rows(source, header, author_index=columns["author"], min_cell_count=min_cell_count)
        )

    date_parser = create_date_parser(
        file, options.date_order, lambda second_pass: (record.date for record in read_records(second_pass))
    )
    yield from convert_records(read_records(file), date_parser)


def _detect_layout(file: TextFile, columns_option: str | None) -> tuple[TableHeader, Columns]:
    header = find_header(file, lambda header: find_columns(header.cells, columns_option))
    if header and (columns := find_columns(header.cells, columns_option)):
        return header, columns
    guessed_header = _guess_header(file)
    if not (numbered_columns := parse_column_numbers(columns_option)):
        raise MalformedFileError(
            str(make_missing_columns_error(guessed_header.cells, columns_option)), guessed_header.line
        )
    if max(numbered_columns.values()) >= len(guessed_header.cells):
        raise MalformedFileError(
            f"the table has only {len(guessed_header.cells)} columns. Check --columns.", guessed_header.line
        )
    has_header = has_known_names(guessed_header.cells)
    return (guessed_header if has_header else guessed_header._replace(line=0)), numbered_columns


def _guess_header(file: TextFile) -> TableHeader:
    """Return the first row with the most common delimiter and column count."""
    with file.open_new_pass() as second_pass:
        rows = [
            header for header in iter_header_candidates(second_pass.read_lines()) if sum(map(bool, header.cells)) > 1
        ]
    shapes = [(row.delimiter, len(row.cells)) for row in rows]
    return rows[shapes.index(max(shapes, key=shapes.count))] if rows else TableHeader([], ",", 1)
