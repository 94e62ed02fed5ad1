"""Author keys for the names in imported files. Only a Discord id identifies a member, so no name may look like one."""

import re
from collections.abc import Iterable, Iterator, Mapping
from copy import replace
from hashlib import blake2b
from typing import NamedTuple
from unicodedata import normalize

from whosaid_bot.message import Message

_NAME_PREFIX = "name:"
_MIN_SNOWFLAKE_LENGTH = 17
# Soft hyphen, direction marks, zero-width space, word joiner and BOM. Zero-width joiners stay: they affect spelling.
_INVISIBLE_CHARACTERS = re.compile(r"[\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
# The ideographic space stays: it is visibly different, and usual between a Japanese family name and given name.
_WHITESPACE_RUN = re.compile(r"[^\S\u3000]+")


class ImportedAccount(NamedTuple):
    """An author in an app that has its own user ids, with the name that one export gives them."""

    id: str
    """The prefix of the ids of the account's messages. It ends in a slash."""
    author: str
    named_at: int
    """The latest timestamp at which the export shows that the account had this name."""


class NameSpelling(NamedTuple):
    """A name as a file writes it, which differs from the normalized key `author`."""

    spelling: str
    author: str


def normalize_name(name: str) -> str:
    """Return `name` in NFC, without invisible characters, and with its whitespace stripped and collapsed.

    A name that has only invisible characters keeps them, since an empty name means that there is no author.

    >>> normalize_name("\\u200eAnn\\xa0 Lee ")
    'Ann Lee'
    """
    visible_name = _WHITESPACE_RUN.sub(" ", _INVISIBLE_CHARACTERS.sub("", name)).strip()
    return normalize("NFC", visible_name or name.strip())


def hash_name(name: str) -> str:
    """Return the 64-bit BLAKE2b digest of the NFC-normalized `name`, in hex."""
    return blake2b(normalize("NFC", name).encode(), digest_size=8).hexdigest()


def derive_row_id(name: str, text: str, timestamp: int) -> str:
    """Return the id of the first row with this content. Databases store these ids, so the formula must not change."""
    return "r" + blake2b(normalize("NFC", f"{name}\0{timestamp}\0{text}").encode(), digest_size=10).hexdigest()


def to_author_key(name: str) -> str:
    """Return the author that a name's messages are stored under.

    >>> to_author_key("mugi"), to_author_key("110000000000000011")
    ('mugi', 'name:110000000000000011')
    """
    return _add_prefix(normalize_name(name))


def hash_unnormalized_keys(spelling: str) -> set[str]:
    """Return the digests of the author keys that format 2 gave to the name `spelling`, by file format."""
    return {hash_name(spelling), hash_name(_add_prefix(spelling.strip()))}


def _add_prefix(name: str) -> str:
    return _NAME_PREFIX + name if name.isdigit() and len(name) >= _MIN_SNOWFLAKE_LENGTH else name


def to_author_name(author: str) -> str:
    """Return the name for the key `author`: the inverse of `to_author_key`."""
    name = author.removeprefix(_NAME_PREFIX)
    return name if to_author_key(name) == author else author


def assign_author(message: Message, author: str) -> Message:
    """Return a copy of `message` attributed to the key `author`, with its alias cleared."""
    name = to_author_name(author)
    return replace(message, author=author, alias="", author_name=name if name != author else "")


def rename_authors(messages: Iterable[Message], authors_by_account: Mapping[str, str | None]) -> Iterator[Message]:
    """Yield `messages`, reassigning those whose account id is in `authors_by_account`. A None author drops them."""
    for message in messages:
        account_id = message.id[: message.id.rfind("/") + 1]
        if account_id not in authors_by_account:
            yield message
        elif author := authors_by_account[account_id]:
            yield assign_author(message, author)
