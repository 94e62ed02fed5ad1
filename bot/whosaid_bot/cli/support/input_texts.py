"""Reads the input of `guess` and `spam check`: a TEXT argument or a JSON Lines file."""

from collections.abc import Iterator
from pathlib import Path

import click

from whosaid_bot.cli.support.terminal import show_progress
from whosaid_bot.errors import WhosaidError
from whosaid_bot.message import MAX_TEXT_LENGTH
from whosaid_classifier.markup import sanitize_text

_BATCH_SIZE = 500


def read_queries(text: str | None, file: Path | None, encoding: str | None = None) -> list[str]:
    """Return `[text]`, or the text of each row of `file`. Exactly one of the two must be given."""
    if file is None or text is not None:
        return [_validate_text_argument(text, file)]
    from whosaid_bot.importers import read_texts

    return list(read_texts(file, encoding))


def read_pooled_queries(text: str | None, file: Path | None, encoding: str | None) -> list[tuple[str, ...]]:
    """Return a tuple of texts for each query. A row of `file` may contain several texts."""
    if file is None or text is not None:
        return [(_validate_text_argument(text, file),)]
    from whosaid_bot.importers import read_text_groups

    return list(read_text_groups(file, encoding))


def iter_batches[T](queries: list[T], description: str) -> Iterator[list[T]]:
    """Yield `queries` in batches of `_BATCH_SIZE`.

    For more than one query, show a progress bar labelled `description`.
    """
    if len(queries) == 1:
        yield queries
        return
    with show_progress(description, len(queries)) as advance:
        for start in range(0, len(queries), _BATCH_SIZE):
            yield queries[start : start + _BATCH_SIZE]
            advance(start + _BATCH_SIZE)


def _validate_text_argument(text: str | None, file: Path | None) -> str:
    if text is None or file is not None:
        raise click.UsageError("Give either TEXT or --file.")
    if len(text) > MAX_TEXT_LENGTH:
        raise WhosaidError(f"The text has {len(text):,} characters. Shorten it to {MAX_TEXT_LENGTH:,} or fewer.")
    return sanitize_text(text)
