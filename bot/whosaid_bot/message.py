"""The source-independent representation of a message."""

from dataclasses import dataclass
from enum import StrEnum

MAX_TEXT_LENGTH = 6000


class MessageSource(StrEnum):
    """Where a message came from."""

    DISCORD = "discord"
    JSON_EXPORT = "json"
    CSV_EXPORT = "csv"
    JSON_LINES = "jsonl"
    """A table or JSON file of unknown origin."""
    OTHER_APP = "app"
    """An export of LINE, KakaoTalk or Slack, whose rows were never on Discord."""


@dataclass(frozen=True, slots=True)
class Message:
    """One message. Ids are text, since a file may use any string.

    Times are milliseconds since 1970, and 0 when unknown.
    """

    id: str
    author: str
    text: str
    channel: str = ""
    """For a message in a thread, the thread's parent. Empty when unknown."""
    thread: str = ""
    sent_at: int = 0
    edited_at: int = 0
    source: MessageSource = MessageSource.DISCORD
    author_name: str = ""
    image_hashes: tuple[str, ...] = ()
    """Perceptual hashes of the attached images. Empty until they are downloaded for a spam check or a label."""
    alias: str = ""
    """For an imported row whose author name is mapped to `author`: that name's key in the `aliases` table."""


def is_snowflake(identifier: str) -> bool:
    """Return whether `identifier` has the format of a Discord snowflake id."""
    return identifier.isascii() and identifier.isdigit() and 17 <= len(identifier) <= 20
