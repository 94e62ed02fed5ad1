"""The registry of file formats, and format detection."""

from itertools import islice
from pathlib import Path

from whosaid_bot.errors import WhosaidError
from whosaid_bot.importers import unsupported
from whosaid_bot.importers.discord import csv_export as discord_csv
from whosaid_bot.importers.discord import json_export as discord_json
from whosaid_bot.importers.kakaotalk import csv_export as kakaotalk_csv
from whosaid_bot.importers.kakaotalk import text_export as kakaotalk_text
from whosaid_bot.importers.line import pc as line_pc
from whosaid_bot.importers.line import phone as line_phone
from whosaid_bot.importers.reader import FileFormat, FileHead, ReadOptions
from whosaid_bot.importers.slack import export as slack
from whosaid_bot.importers.tabular import json_array, json_lines, table
from whosaid_bot.importers.tabular.columns import has_known_names
from whosaid_bot.importers.tabular.delimited import iter_header_candidates
from whosaid_bot.importers.text_file import TextFile
from whosaid_bot.importers.transcript import normalize_line

FORMATS: tuple[FileFormat, ...] = (
    slack,
    json_array,
    discord_json,
    json_lines,
    line_pc,
    line_phone,
    kakaotalk_text,
    discord_csv,
    kakaotalk_csv,
    table,
)
"""The first format whose `can_read` accepts a file is used, so the more specific come first."""

_HEAD_LINE_COUNT = 40
_HEAD_LENGTH = 100_000


def detect_format(path: Path, options: ReadOptions) -> FileFormat | None:
    """Return the format that reads the file, or None if it is empty. Raises `WhosaidError` if there is none."""
    head = FileHead(path, (), options)
    if rejection_reason := unsupported.get_reason_by_suffix(head.suffix):
        raise WhosaidError(f"{path}: {rejection_reason}")
    if not slack.can_read(head):
        head = FileHead(path, _read_first_lines(path, options.encoding), options)
        if not head.lines:
            return None
    rejection_reason = unsupported.get_reason_by_content(head)
    if not rejection_reason and (
        file_format := next((candidate for candidate in FORMATS if candidate.can_read(head)), None)
    ):
        return file_format
    raise WhosaidError(f"{path}: {rejection_reason or unsupported.UNKNOWN_FORMAT_REASON}")


def _read_first_lines(path: Path, encoding: str | None) -> tuple[str, ...]:
    """Return the file's first lines, but none below a table's header: a cell may hold a log in any format."""
    file = TextFile(path, encoding)
    lines: list[str] = []
    with file.translate_errors():
        for line in islice(filter(str.strip, file.read_chunks(_HEAD_LENGTH, within_lines=True)), _HEAD_LINE_COUNT):
            lines.append(normalize_line(line).strip())
            if file.position >= _HEAD_LENGTH:
                break
    header = next((header for header in iter_header_candidates(lines) if has_known_names(header.cells)), None)
    return tuple(lines[: header.line] if header else lines)
