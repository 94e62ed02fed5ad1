"""The interface that every format module implements, and its argument and result types."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from whosaid_bot.importers.dates import DateOrder
from whosaid_bot.importers.text_file import TextFile
from whosaid_bot.message import Message
from whosaid_bot.names import ImportedAccount, NameSpelling


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """Settings that can't be detected from a file. Each corresponds to the command-line option of that name."""

    encoding: str | None = None
    date_order: DateOrder | None = None
    columns: str | None = None
    names: tuple[str, ...] = ()
    """Authors' full names, for LINE's PC export, which has no delimiter after the name."""
    you: str | None = None
    """The name of whoever saved a KakaoTalk file that calls them "you"."""


@dataclass(frozen=True, slots=True)
class FileHead:
    """The start of a file, by which its format is recognised."""

    path: Path
    lines: tuple[str, ...]
    """The first lines that are not blank, without white space at their ends."""
    options: ReadOptions

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()


@dataclass(frozen=True, slots=True)
class Remark:
    """A warning for the user about how a file was read."""

    text: str


ReadResult = Message | str | Remark | ImportedAccount | NameSpelling
"""A message, a skip reason, a remark, an author's account, or a spelling that was normalized."""


class FileFormat(Protocol):
    """A module that reads one file format."""

    NAME: str

    def can_read(self, head: FileHead) -> bool:
        """Return whether a file that starts with `head` has this format."""

    def read_messages(self, file: TextFile, options: ReadOptions) -> Iterator[ReadResult]:
        """Yield the file's results, or raise `MalformedFileError`."""
