"""Deterministic ids for rows and authors, so that importing a row again adds no duplicate."""

import re
from collections import defaultdict
from collections.abc import Iterator
from unicodedata import normalize

from whosaid_bot.importers.reader import Remark
from whosaid_bot.importers.skip_reasons import get_skip_reason
from whosaid_bot.importers.text_file import MalformedFileError
from whosaid_bot.message import Message, MessageSource, is_snowflake
from whosaid_bot.names import NameSpelling, derive_row_id, normalize_name, to_author_key
from whosaid_classifier.markup import sanitize_text

MAX_ID_LENGTH = 256
ROUNDED_ID_HINT = "Export again, and if a spreadsheet must open the file, load the ids as text."

_SCIENTIFIC_SNOWFLAKE = re.compile(r"\d(?:[.,]\d+)?[Ee]\+1[6-9]")
_MAX_EXACT_FLOAT = 2**53
_BUCKET_COUNT = 16_384


def parse_id(value: object, field: str) -> str:
    """Return an author, channel or message id as text. Null becomes the empty string."""
    if isinstance(value, str):
        if len(value) > MAX_ID_LENGTH:
            raise MalformedFileError(f'"{field}" is over {MAX_ID_LENGTH} characters long. Shorten it.')
        if "+" not in value or not _SCIENTIFIC_SNOWFLAKE.fullmatch(value):
            return sanitize_text(value)
    elif value is None:
        return ""
    elif isinstance(value, bool) or not isinstance(value, int | float):
        raise MalformedFileError(f'"{field}" must be a string or a number.')
    elif isinstance(value, int) or abs(value) < _MAX_EXACT_FLOAT:
        return parse_id(str(value).removesuffix(".0"), field)
    raise MalformedFileError(f'"{field}" has been rounded to {value}, which loses the id. {ROUNDED_ID_HINT}')


def make_scoped_id(raw_id: str, channel: str) -> str:
    """Return an id that is unique in the store. Any but a snowflake is trusted only within its channel.

    >>> make_scoped_id("7", "general")
    '7:general:7'
    """
    return raw_id if is_snowflake(raw_id) else f"{len(channel)}:{channel}:{raw_id}"


class RowIdGenerator:
    """Generates ids for one file's rows that have none, from their content and repeat count."""

    def __init__(self) -> None:
        # Packed digests take about a tenth of the memory of a set of them.
        self._digest_buckets: defaultdict[int, bytearray] = defaultdict(bytearray)
        self._repeat_counts: dict[bytes, int] = {}

    def generate_id(self, author: str, text: str, timestamp: int) -> str:
        """Return the row's id, with the suffix `.N` for the Nth repeat of the same content."""
        row_id = derive_row_id(author, text, timestamp)
        digest = bytes.fromhex(row_id[1:])
        bucket = self._digest_buckets[hash(digest) % _BUCKET_COUNT]
        if digest not in bucket:
            bucket += digest
            return row_id
        repeat_count = self._repeat_counts[digest] = self._repeat_counts.get(digest, 0) + 1
        return f"{row_id}.{repeat_count}"


class MessageBuilder:
    """Builds the messages of one file that identifies its authors by name."""

    def __init__(self, source: MessageSource) -> None:
        self._source = source
        self._row_ids = RowIdGenerator()
        self._id_like_name = ""
        self._spellings: set[NameSpelling] = set()

    def build_message(
        self, name: str, text: str, sent_at: int, channel: str = "", *, row_id: str = ""
    ) -> Message | str:
        """Return the row's message, or the reason to skip it."""
        spelling = parse_id(name, "author")
        name, text = normalize_name(spelling), normalize("NFC", sanitize_text(text))
        if reason := get_skip_reason(name, text):
            return reason
        author = to_author_key(name)
        if spelling != name:
            self._spellings.add(NameSpelling(spelling, author))
        if author != name:
            self._id_like_name = name
        return Message(
            row_id or self._row_ids.generate_id(name, text, sent_at),
            author,
            text,
            channel,
            sent_at=sent_at,
            source=self._source,
            author_name=name if author != name else "",
        )

    def iter_remarks(self) -> Iterator[Remark | NameSpelling]:
        """Yield the spellings that were normalized, and a remark if a name could be taken for a Discord id."""
        yield from self._spellings
        if name := self._id_like_name:
            yield Remark(f"{name} is read as a name. If it is a member's id, say so: whosaid map {name}={name}")
