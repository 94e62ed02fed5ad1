"""Streaming readers for chat exports, labels and texts. `docs/importing.md` shows their use."""

from whosaid_bot.importers.chat_file import ChatFile
from whosaid_bot.importers.dates import DateOrder
from whosaid_bot.importers.reader import ReadOptions
from whosaid_bot.importers.search import find_chats
from whosaid_bot.importers.tabular.texts import read_labels, read_text_groups, read_texts

__all__ = ["ChatFile", "DateOrder", "ReadOptions", "find_chats", "read_labels", "read_text_groups", "read_texts"]
