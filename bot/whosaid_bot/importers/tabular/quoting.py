"""Detection of whether a table's quotes are CSV quoting or literal text.

A literal quote at the start of one text and another at the end of a later one are valid CSV, which merges the rows
between them.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from whosaid_bot.importers.text_file import MalformedFileError, TextFile

_ALWAYS_QUOTED = ",;"
"""Texts contain these delimiters so often that even simple scripts quote their cells."""
_MIN_DATE_DIGIT_COUNT = 6


class TableDialect(NamedTuple):
    """How a table's rows are written."""

    header_line: int
    delimiter: str
    has_initial_space: bool
    """Whether a space follows the delimiter."""
    width: int
    author_index: int
    """The index of the author column."""

    def parse_rows(self, lines: Iterable[str], *, quoted: bool) -> Iterator[list[str]]:
        """Yield each row's cells."""
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )

    def split_line(self, line: str) -> list[str]:
        """Return a line's cells, ignoring quotation marks, and the commas of prose and of numbers such as 1,000."""
        is_prose = self.delimiter in _ALWAYS_QUOTED and not self.has_initial_space
        negative_lookahead = r"(?! |(?<=\d,)\d{3}(?!\d))" if is_prose else ""
        return [cell.strip() for cell in re.split(re.escape(self.delimiter) + negative_lookahead, line)]


class _AmbiguousCell(NamedTuple):
    """A quoted cell whose lines could each be a row."""

    first_line: int
    last_line: int
    authors: set[str]
    """The authors of the rows that would be merged into the cell."""
    has_dates: bool
    fits_width: bool


def find_literal_quote_line(file: TextFile, dialect: TableDialect) -> int | None:
    """Return the number of a line that shows quotes to be literal, or None if they are CSV quoting.

    Raises `MalformedFileError` if both interpretations fit.
    """
    authors: set[str] = set()
    ambiguous_cells: list[_AmbiguousCell] = []
    has_quoted_cell, unescaped_quote_line = False, None
    start_line = dialect.header_line + 1
    try:
        for cells, lines in _read_quoted_rows(file, dialect):
            authors.update(map(str.strip, cells[dialect.author_index : dialect.author_index + 1]))
            if len(lines) > 1 and (ambiguous_cell := _detect_ambiguous_cell(dialect, start_line, lines, cells)):
                ambiguous_cells.append(ambiguous_cell)
            elif '"' in lines[0]:
                # Quotes around a cell that needs none are no evidence: a user may have typed them.
                if lines[0].count('"') == "".join(cells).count('"') and len(lines) == 1:
                    unescaped_quote_line = unescaped_quote_line or start_line
                elif not has_quoted_cell:
                    has_quoted_cell = any(
                        character in cell for cell in cells for character in ('"', "\n", dialect.delimiter)
                    )
            start_line += len(lines)
    except csv.Error, MalformedFileError:
        return start_line if dialect.delimiter not in _ALWAYS_QUOTED or _is_valid_unquoted(file, dialect) else None
    if (
        unescaped_quote_line
        and not has_quoted_cell
        and any(ambiguous_cell.fits_width for ambiguous_cell in ambiguous_cells)
    ):
        return unescaped_quote_line
    for ambiguous_cell in ambiguous_cells:
        if (
            ambiguous_cell.has_dates
            or ambiguous_cell.authors & authors
            or (ambiguous_cell.fits_width and not has_quoted_cell)
        ):
            raise MalformedFileError(
                f"a quotation mark opens here and closes on line {ambiguous_cell.last_line}, but the lines "
                "between look like "
                "rows. If they are, remove the first mark. If they are one text, put a space before its last line.",
                ambiguous_cell.first_line,
            )
    return None


def _read_quoted_rows(file: TextFile, dialect: TableDialect) -> Iterator[tuple[list[str], list[str]]]:
    """Yield each row's cells, and the lines that they were read from."""
    second_pass = TextFile(file.path, file.encoding)
    consumed_lines: list[str] = []

    def record_lines() -> Iterator[str]:
        for line in islice(second_pass.read_lines(), dialect.header_line, None):
            consumed_lines.append(line)
            yield line

    for cells in dialect.parse_rows(record_lines(), quoted=True):
        second_pass.end_record()
        yield cells, consumed_lines.copy()
        consumed_lines.clear()


def _detect_ambiguous_cell(
    dialect: TableDialect, start_line: int, lines: list[str], cells: list[str]
) -> _AmbiguousCell | None:
    """Return an `_AmbiguousCell` if each of `lines` also parses as a row under `dialect`, else None."""
    # More than two quotes are escaped ones or enclose other cells, so the program that wrote the file quotes correctly.
    if "".join(lines).count('"') != 2 or (lines[-1].startswith(" ") and not lines[0].startswith(" ")):
        return None
    if f'{dialect.delimiter} "' in lines[0]:
        dialect = dialect._replace(has_initial_space=True)
    first_row, *other_rows = rows = [dialect.split_line(line) for line in lines if line.strip()]
    if any(len(row) < max(len(cells), dialect.author_index + 1) for row in rows):
        return None
    date_shapes = {_mask_digits(cell) for cell in first_row if sum(map(str.isdigit, cell)) >= _MIN_DATE_DIGIT_COUNT}
    has_dates = any(_mask_digits(cell) in date_shapes for row in other_rows for cell in row)
    is_text_before_author = any("\n" in cell for cell in cells[: dialect.author_index])
    authors = {row[dialect.author_index] for row in (rows[:-1] if is_text_before_author else other_rows)} - {""}
    fits_width = not any(cell for row in rows for cell in row[dialect.width :])
    return _AmbiguousCell(start_line, start_line + len(lines) - 1, authors, has_dates, fits_width) if authors else None


def _mask_digits(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _is_valid_unquoted(file: TextFile, dialect: TableDialect) -> bool:
    """Return whether every line is a whole row as it stands, with no cell in quotation marks."""
    with file.open_new_pass() as second_pass:
        for line in filter(str.strip, islice(second_pass.read_lines(), dialect.header_line, None)):
            second_pass.end_record()
            cells = dialect.split_line(line)
            is_complete_row = len(cells) == line.count(dialect.delimiter) + 1 == dialect.width
            if not is_complete_row or re.search(rf'(?:^|{dialect.delimiter}) *".*" *(?:{dialect.delimiter}|$)', line):
                return False
    return True
