"""KakaoTalk's CSV, from macOS."""

from collections.abc import Iterator

from whosaid_bot.importers.kakaotalk.notices import NOTICE, convert_kakaotalk_entries, is_notice
from whosaid_bot.importers.reader import FileHead, ReadOptions, ReadResult
from whosaid_bot.importers.tabular.columns import is_known_name
from whosaid_bot.importers.tabular.delimited import TableHeader, find_header, iter_header_candidates, read_rows
from whosaid_bot.importers.tabular.records import create_date_parser
from whosaid_bot.importers.text_file import TextFile
from whosaid_bot.importers.transcript import TranscriptEntry, normalize_line

NAME = "KakaoTalk's CSV"

_HEADERS = (("date", "user", "message"), ("날짜", "사용자", "메시지"), ("日付", "ユーザー", "メッセージ"))


def can_read(head: FileHead) -> bool:
    """Return whether the header is KakaoTalk's. With `--columns`, such a file is read as a plain table."""
    return not head.options.columns and any(map(_find_column_indexes, iter_header_candidates(head.lines)))


def read_messages(file: TextFile, options: ReadOptions) -> Iterator[ReadResult]:
    """Yield each row's message, or the reason to skip it."""
    dates = create_date_parser(
        file, options.date_order, lambda second_pass: (entry.day for entry in _read_entries(second_pass))
    )
    return convert_kakaotalk_entries(_read_entries(file), dates, options)


def _find_column_indexes(header: TableHeader) -> list[int]:
    """Return the indexes of the date, user and message columns, or an empty list for a generic table's header."""
    names = header.names
    known_header = next((known_header for known_header in _HEADERS if set(known_header) <= set(names)), ())
    has_other_roles = any(is_known_name(name) for name in names if name not in known_header)
    return [] if has_other_roles else [names.index(name) for name in known_header]


def _read_entries(file: TextFile) -> Iterator[TranscriptEntry]:
    header = find_header(file, _find_column_indexes)
    assert header is not None
    date_index, user_index, message_index = _find_column_indexes(header)
    for cells in read_rows(
        file, header, author_index=user_index, min_cell_count=max(date_index, user_index, message_index) + 1
    ):
        name, text = normalize_line(cells[user_index]), normalize_line(cells[message_index])
        # A notice may carry the name of the member whom it is about.
        is_about_member = text.startswith(name) and is_notice(text.partition("\n")[0], [name])
        is_system = is_about_member or NOTICE.fullmatch(text)
        yield TranscriptEntry(file.line_number, cells[date_index], "", "" if is_system else name, [text])
