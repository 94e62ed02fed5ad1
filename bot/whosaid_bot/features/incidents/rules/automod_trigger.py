"""Translates the block list into the trigger of an AutoMod keyword rule.

The trigger may miss a link, which the bot's own filter then finds, but must not match another site. Discord's word
boundaries are not specified for URLs, so every keyword for a site or page has "/" or "." before the host and "/" after
it. A link without that final "/" needs a regular expression, and only the newest entries fit in those.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from whosaid_bot.storage.link_lists import ListedLink
from whosaid_classifier.spam.links import INVITE_HOST, normalize_page_case

MAX_KEYWORD_COUNT = 1000
MAX_KEYWORD_LENGTH = 60
MAX_ALLOWED_COUNT = 100
MAX_PATTERN_COUNT = 10
MAX_PATTERN_LENGTH = 260

_LITERAL_KEY = re.compile(r"[A-Za-z0-9._~/@-]+")
_SITE_PREFIX = r"://(?:[a-z0-9-]+\.)*"
_PAGE_PREFIX = r"://(?:www\.)?"
_PATTERN_SUFFIX = r")(?:[\s?#>)]|$)"


@dataclass
class Trigger:
    """An AutoMod trigger within Discord's limits."""

    keywords: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    allowed_keywords: list[str] = field(default_factory=list)
    skipped_count: int = 0
    """The number of blocked entries that are not in the trigger."""


def build_trigger(entries: Sequence[ListedLink]) -> Trigger:
    """Return the trigger for the blocked `entries`, which are given in order of priority.

    An entry is skipped if it has an allowed entry within it, has a query string or non-ASCII text, or does not fit.
    """
    keys_with_exceptions = {key for entry in entries if not entry.is_blocked for key in _iter_covering_keys(entry.key)}
    trigger = Trigger()
    for key in (entry.key for entry in entries if entry.is_blocked):
        keywords, allowed_keywords = _build_keywords(key)
        if (
            normalize_page_case(key) in keys_with_exceptions
            or not _LITERAL_KEY.fullmatch(key)
            or max(map(len, keywords)) > MAX_KEYWORD_LENGTH
            or len(trigger.keywords) + len(keywords) > MAX_KEYWORD_COUNT
            or len(trigger.allowed_keywords) + len(allowed_keywords) > MAX_ALLOWED_COUNT
        ):
            trigger.skipped_count += 1
            continue
        trigger.keywords += keywords
        trigger.allowed_keywords += allowed_keywords
        if not allowed_keywords:
            _add_to_patterns(trigger.patterns, key)
    return trigger


def _build_keywords(key: str) -> tuple[list[str], list[str]]:
    """Return `(blocked keywords, allowed keywords)` for `key`."""
    host, _, path = key.partition("/")
    if host == INVITE_HOST and path:
        # An invite has no final "/". The allowed keyword spares longer vanity codes, such as "CODE-jp".
        return [key, f"*/{key}", f"*/discord.com/invite/{path}"], [f"*/{path}-*"]
    return [f"*://{key}/*", f"*://www.{key}/*" if path else f"*.{key}/*"], []


def _add_to_patterns(patterns: list[str], key: str) -> None:
    """Add `key` as an alternative to the first pattern of its type that has room, or else to a new pattern."""
    prefix = (_PAGE_PREFIX if "/" in key else _SITE_PREFIX) + "(?:"
    alternative = key.replace(".", r"\.")
    for index, pattern in enumerate(patterns):
        if pattern.startswith(prefix) and len(pattern) + len(alternative) < MAX_PATTERN_LENGTH:
            patterns[index] = f"{pattern.removesuffix(_PATTERN_SUFFIX)}|{alternative}{_PATTERN_SUFFIX}"
            return
    if len(patterns) < MAX_PATTERN_COUNT:
        patterns.append(prefix + alternative + _PATTERN_SUFFIX)


def _iter_covering_keys(key: str) -> Iterator[str]:
    segments = normalize_page_case(key).partition("?")[0].split("/")
    yield from ("/".join(segments[:depth]) for depth in range(1, len(segments) + 1))
    labels = segments[0].split(".")
    yield from (".".join(labels[start:]) for start in range(len(labels)))
