"""`ChatFile`: one chat export, with its format detected from the content."""

import stat
from collections import Counter
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from whosaid_bot.errors import WhosaidError
from whosaid_bot.importers.discord import json_export
from whosaid_bot.importers.formats import detect_format
from whosaid_bot.importers.reader import ReadOptions, Remark
from whosaid_bot.importers.slack.archive import get_directory_size, is_export_directory
from whosaid_bot.importers.text_file import TextFile, make_read_error
from whosaid_bot.message import Message
from whosaid_bot.names import ImportedAccount, NameSpelling


class ChatFile:
    """An iterable of the learnable messages in one file or Slack export. Each iteration starts from the beginning.

    Construction and iteration raise `WhosaidError`, with the path, the line number and the cause.
    """

    def __init__(self, path: str | PathLike[str], options: ReadOptions | None = None) -> None:
        self.path = Path(path)
        self.size = _get_size(self.path)
        self.skipped: Counter[str] = Counter()
        """The number of rows that the latest iteration skipped, by reason."""
        self.remarks: list[str] = []
        """Warnings for the user from the latest iteration."""
        self.accounts: list[ImportedAccount] = []
        """The latest iteration's authors, if the app has user ids that survive a rename."""
        self.spellings: list[NameSpelling] = []
        """The names that the latest iteration normalized."""
        self._options = options or ReadOptions()
        self._file = TextFile(self.path, self._options.encoding)
        self._format = detect_format(self.path, self._options)
        self.guild_id = json_export.read_channel(self._file).guild_id if self._format is json_export else None

    @property
    def kind(self) -> str | None:
        """Return the format's name, or None for an empty file."""
        return self._format.NAME if self._format else None

    @property
    def position(self) -> int:
        """Return the approximate number of bytes read, at most `size`."""
        return min(self._file.position, self.size)

    def __iter__(self) -> Iterator[Message]:
        self.skipped, self.remarks, self.accounts, self.spellings = Counter(), [], [], []
        self._file = TextFile(self.path, self._options.encoding)
        if self._format is None:
            self.remarks.append("It is empty, and was skipped.")
            return
        with self._file.translate_errors():
            for row in self._format.read_messages(self._file, self._options):
                if isinstance(row, Message):
                    yield row
                elif isinstance(row, Remark):
                    self.remarks.append(row.text)
                elif isinstance(row, ImportedAccount):
                    self.accounts.append(row)
                elif isinstance(row, NameSpelling):
                    self.spellings.append(row)
                else:
                    self.skipped[row] += 1


def _get_size(path: Path) -> int:
    try:
        stat_result = path.stat()
        if stat.S_ISDIR(stat_result.st_mode) and is_export_directory(path):
            return get_directory_size(path)
    except OSError as error:
        raise make_read_error(path, error) from None
    if stat.S_ISDIR(stat_result.st_mode):
        raise WhosaidError(f"{path} is a folder, and not a Slack export. Search it with find_chats.")
    if not stat.S_ISREG(stat_result.st_mode):
        raise WhosaidError(f"{path} is not a regular file, so it can't be read twice. Save the chat to a file first.")
    return stat_result.st_size
