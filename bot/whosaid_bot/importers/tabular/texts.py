"""Readers for JSON Lines files that are not chat: spam labels, and texts to classify."""

from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from whosaid_bot.importers.tabular.json_lines import get_text, read_objects
from whosaid_bot.importers.text_file import MalformedFileError, TextFile
from whosaid_bot.message import MAX_TEXT_LENGTH
from whosaid_classifier.authors import MAX_POOLED_TEXTS


def read_labels(path: str | PathLike[str], encoding: str | None = None) -> Iterator[tuple[str, bool]]:
    """Yield each row's text, and whether it is spam."""
    return _read_rows(path, encoding, _parse_label)


def read_texts(path: str | PathLike[str], encoding: str | None = None) -> Iterator[str]:
    """Yield each row's text, even if empty, so that answers line up with rows."""
    return _read_rows(path, encoding, _get_bounded_text)


def read_text_groups(path: str | PathLike[str], encoding: str | None = None) -> Iterator[tuple[str, ...]]:
    """Yield each row's "texts", or its one "text"."""
    return _read_rows(path, encoding, _parse_text_group)


def _read_rows[T](
    path: str | PathLike[str], encoding: str | None, convert: Callable[[dict[str, Any]], T]
) -> Iterator[T]:
    file = TextFile(Path(path), encoding)
    with file.translate_errors():
        yield from map(convert, read_objects(file))


def _parse_label(row: dict[str, Any]) -> tuple[str, bool]:
    label = str(row.get("label")).strip().lower()
    if label not in ("spam", "ham"):
        raise MalformedFileError('"label" must be "spam" or "ham".')
    return _get_bounded_text(row), label == "spam"


def _parse_text_group(row: dict[str, Any]) -> tuple[str, ...]:
    if "text" in row or "texts" not in row:
        return (_get_bounded_text(row),)
    texts = row["texts"]
    if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
        raise MalformedFileError('"texts" must be a list of strings, like ["hello", "again"].')
    if len(texts) > MAX_POOLED_TEXTS:
        raise MalformedFileError(f'"texts" has {len(texts):,} texts. Give at most {MAX_POOLED_TEXTS}.')
    return tuple(_get_bounded_text({"text": text}) for text in texts)


def _get_bounded_text(row: dict[str, Any]) -> str:
    text = get_text(row)
    if len(text) > MAX_TEXT_LENGTH:
        raise MalformedFileError(f'"text" has {len(text):,} characters. Shorten it to {MAX_TEXT_LENGTH:,}.')
    return text
