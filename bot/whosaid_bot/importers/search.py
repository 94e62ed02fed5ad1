"""Discovery of chat exports in the files and directories that the user specifies."""

import os
import re
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from whosaid_bot.errors import WhosaidError
from whosaid_bot.importers.chat_file import ChatFile
from whosaid_bot.importers.kakaotalk import text_export
from whosaid_bot.importers.line import pc, phone
from whosaid_bot.importers.reader import ReadOptions
from whosaid_bot.importers.slack.archive import is_export_directory
from whosaid_bot.importers.text_file import make_read_error

_CHAT_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv")
_OPTIONAL_CHAT_SUFFIXES = (".txt", ".tsv", ".zip", ".html", ".xlsx")
"""A directory may hold such files for other reasons, so one that can't be read doesn't stop the search."""
_TEXT_EXPORT_NAMES = (phone.NAME, pc.NAME, text_export.NAME)
_MEDIA_DIRECTORY_SUFFIX = "_Files"


class SearchResult(NamedTuple):
    """The result of `find_chats`."""

    files: list[ChatFile]
    """Deduplicated, and sorted by path regardless of the order of the arguments."""
    left_out: list[str]
    """An error message for each file in a directory that might be a chat export but can't be read."""


def find_chats(paths: Iterable[str | PathLike[str]], options: ReadOptions | None = None) -> SearchResult:
    """Open each file in `paths`, and the chat files found recursively under each directory in `paths`."""
    files: dict[Path, ChatFile] = {}
    left_out: list[str] = []
    for path in map(Path, paths):
        try:
            chat_files = (
                list(_search_directory(path, options, left_out)) if path.is_dir() else [ChatFile(path, options)]
            )
        except OSError as error:
            raise make_read_error(Path(error.filename or path), error) from None
        if not chat_files:
            reasons = "".join(f" {reason}" for reason in left_out[:1]) or " Name a file or another folder."
            raise WhosaidError(f"There is no chat file that can be read in {path}.{reasons}")
        files = {file.path.resolve(): file for file in chat_files} | files
    return SearchResult([files[path] for path in sorted(files, key=_make_natural_sort_key)], left_out)


def _search_directory(directory: Path, options: ReadOptions | None, left_out: list[str]) -> Iterator[ChatFile]:
    with os.scandir(directory) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    if is_export_directory(directory):
        yield ChatFile(directory, options)
        # It may have been unpacked among other apps' files.
        entries = [entry for entry in entries if entry.is_file() and not entry.name.lower().endswith(".json")]
    for entry in entries:
        path, name = Path(entry), entry.name.lower()
        # The exporter's media directories hold attachments and stickers, some of them JSON.
        if name.startswith(".") or entry.name.endswith(_MEDIA_DIRECTORY_SUFFIX):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _search_directory(path, options, left_out)
        elif entry.is_file() and name.endswith(_CHAT_SUFFIXES):
            yield ChatFile(path, options)
        elif entry.is_file() and name.endswith(_OPTIONAL_CHAT_SUFFIXES):
            try:
                yield from _validate_chat_file(ChatFile(path, options))
            except WhosaidError as error:
                left_out.append(str(error))


def _validate_chat_file(file: ChatFile) -> list[ChatFile]:
    """Return `[file]`, or `[]` if it has no messages. Raises `WhosaidError` unless all of it parses as chat."""
    if file.kind is None:
        return []
    # Notes and READMEs hold tables and JSON too.
    if file.path.suffix.lower() == ".txt" and file.kind not in _TEXT_EXPORT_NAMES:
        raise WhosaidError(f"{file.path}: this is not from LINE or KakaoTalk. To read it as {file.kind}, name it.")
    message_count = sum(1 for _ in file)
    return [file] if message_count else []


def _make_natural_sort_key(path: Path) -> list[tuple[str, str]]:
    """Return a key that puts "chat" before "chat [part 2]", and that before "chat [part 10]"."""
    return [(re.sub(r"\d+", lambda digits: digits[0].zfill(20), Path(part).stem), part) for part in path.parts]
