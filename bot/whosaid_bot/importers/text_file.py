"""Reading of a text file in bounded chunks, with the line number tracked for errors."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from whosaid_bot.errors import WhosaidError

MAX_RECORD_LENGTH = 1_000_000
"""The limit, in characters, on one line, table row or exported message."""
BYTE_ORDER_MARK = "\ufeff"

_CHUNK_LENGTH = 16_384


class MalformedFileError(Exception):
    """A parse error and its remedy. `TextFile.translate_errors` adds the path, and the line if `line` is None."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class TextFile:
    """One pass over a file, on disk or in a zip. Every kind of line ending is read as a line feed."""

    def __init__(self, path: Path | zipfile.Path, encoding: str | None = None) -> None:
        self.path = path
        self.encoding = encoding
        self.line_number = 0
        """The number of the line on which the latest chunk ends."""
        self.position = 0
        """The approximate number of bytes read."""
        self._record_length = 0

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Convert `MalformedFileError` and `OSError` into a `WhosaidError` that names the file."""
        try:
            yield
        except MalformedFileError as error:
            raise WhosaidError(f"{self.path}, line {error.line or max(self.line_number, 1)}: {error}") from None
        except OSError as error:
            raise make_read_error(self.path, error) from None

    @contextmanager
    def open_new_pass(self) -> Iterator[TextFile]:
        """Yield a new `TextFile` for the same path, without changing this one's position."""
        second_pass = TextFile(self.path, self.encoding)
        with second_pass.translate_errors():
            yield second_pass

    def read_lines(self) -> Iterator[str]:
        """Yield each line, with its line feed. Call `end_record` after each record."""
        return self.read_chunks(MAX_RECORD_LENGTH + 1, within_lines=True)

    def read_chunks(self, length: int = _CHUNK_LENGTH, *, within_lines: bool) -> Iterator[str]:
        """Yield chunks of up to `length` characters. `line_number` is accurate only with `within_lines`."""
        is_line_start = True
        try:
            with self.path.open(encoding=self.encoding or "utf-8") as stream:
                read = stream.readline if within_lines else stream.read
                while chunk := read(length):
                    self.line_number += is_line_start
                    self.position += len(chunk) if chunk.isascii() else len(chunk.encode(errors="replace"))
                    self._record_length += len(chunk)
                    if self._record_length > MAX_RECORD_LENGTH:
                        raise MalformedFileError(f"a record is over {MAX_RECORD_LENGTH:,} characters long. Remove it.")
                    # Concatenating files leaves their byte-order marks at the start of lines.
                    yield chunk.removeprefix(BYTE_ORDER_MARK) if is_line_start else chunk
                    is_line_start = chunk[-1] == "\n"
        except LookupError:
            raise WhosaidError(f"There is no encoding called {self.encoding}. Try cp932, cp949 or utf-16.") from None
        except UnicodeError as error:
            # The stream decodes ahead of the line that it returns.
            buffered_line_count = (
                error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
            )
            raise MalformedFileError(
                format_encoding_error(self.encoding), self.line_number + 1 + buffered_line_count
            ) from None

    def end_record(self) -> None:
        """Reset the character count that is checked against `MAX_RECORD_LENGTH`."""
        self._record_length = 0


def format_encoding_error(encoding: str | None) -> str:
    """Return the error message for a file that can't be decoded as `encoding`."""
    return (
        f"this is not {encoding or 'UTF-8'} text. Name its encoding with --encoding (cp932 for Japanese Windows, "
        'cp949 for Korean Windows, or utf-16), or save it as UTF-8 (in Excel, "CSV UTF-8").'
    )


def make_read_error(path: Path | zipfile.Path, error: OSError) -> WhosaidError:
    """Return the `WhosaidError` for an `OSError` raised while opening or reading `path`."""
    return WhosaidError(f"Can't read {path}: {error.strerror or error}. Check the path and its permissions.")
