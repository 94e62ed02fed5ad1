"""The header and the rows of a CSV or TSV file, also after a spreadsheet has saved it."""

import csv
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from whosaid_bot.importers.tabular.columns import fold_column_name
from whosaid_bot.importers.tabular.quoting import TableDialect, find_literal_quote_line
from whosaid_bot.importers.text_file import MalformedFileError, TextFile

HEADER_SEARCH_LINE_COUNT = 20
DELIMITERS = ",;\t|，、"

_MAX_HEADER_LENGTH = 10_000
_MARKDOWN_FENCE = "```"
_QUOTING_HINT = 'A text such as 5" nail is written "5"" nail".'


class TableHeader(NamedTuple):
    """A table's first row, and how to read the rows below it."""

    cells: list[str]
    delimiter: str
    line: int
    """0 for a table that has no header."""
    has_initial_space: bool = False
    """Whether a space follows the first delimiter."""

    @property
    def names(self) -> list[str]:
        return [fold_column_name(cell) for cell in self.cells]


def iter_header_candidates(lines: Iterable[str]) -> Iterator[TableHeader]:
    """Yield each of the first lines that are not blank, split at each delimiter that it has."""
    nonblank_lines = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    for number, line in islice(nonblank_lines, HEADER_SEARCH_LINE_COUNT):
        for delimiter in DELIMITERS:
            if delimiter in line:
                [cells] = csv.reader([line[:_MAX_HEADER_LENGTH]], delimiter=delimiter, skipinitialspace=True)
                yield TableHeader(cells, delimiter, number, line.partition(delimiter)[2].startswith(" "))


def find_header(file: TextFile, predicate: Callable[[TableHeader], object]) -> TableHeader | None:
    """Return the first header candidate that satisfies `predicate`, skipping any title or `sep=` line."""
    with file.open_new_pass() as second_pass:
        return next(filter(predicate, iter_header_candidates(second_pass.read_lines())), None)


def read_rows(file: TextFile, header: TableHeader, *, author_index: int, min_cell_count: int) -> Iterator[list[str]]:
    """Yield each non-empty row's cells, padded to the header's width. Fewer than `min_cell_count` is an error."""
    width, names = len(header.cells), header.names
    dialect = TableDialect(header.line, header.delimiter, header.has_initial_space, width, author_index)
    literal_quote_line = find_literal_quote_line(file, dialect)
    row_start = header.line + 1
    try:
        for raw_cells in dialect.parse_rows(
            islice(file.read_lines(), header.line, None), quoted=not literal_quote_line
        ):
            file.end_record()
            cells = [cell.strip() for cell in raw_cells]
            row_end, file.line_number = file.line_number, row_start  # A problem is reported where its row starts.
            if any(cells) and cells != [_MARKDOWN_FENCE] and not (header.line and _is_repeated_header(cells, names)):
                if len(cells) < min_cell_count or any(cells[width:]):
                    raise MalformedFileError(
                        f"the table has {width} columns and this row has {len(cells)}. "
                        f"{_get_width_hint(literal_quote_line)}"
                    )
                yield cells + [""] * (width - len(cells))
            file.line_number, row_start = row_end, row_end + 1
    except csv.Error as error:
        cause = f"this row is not valid CSV ({error}). Look for a stray quotation mark. {_QUOTING_HINT}"
        raise MalformedFileError(cause, row_start) from None


def _get_width_hint(literal_quote_line: int | None) -> str:
    """Return the advice for a row of the wrong width."""
    if literal_quote_line:
        return (
            "Remove the row or, if it is part of a quoted text, mend the stray quotation mark on line "
            f"{literal_quote_line}."
        )
    return "Remove the row, or put double quotes round its text."


def _is_repeated_header(cells: list[str], names: list[str]) -> bool:
    """Return whether the row is the header again, as in joined files, or the rule under a Markdown header."""
    if len(cells) < 2:
        return False
    is_rule = "---" in cells[1] and not "".join(cells).strip("-:")
    return is_rule or all(fold_column_name(cell) == name for cell, name in zip(cells, names, strict=False))
