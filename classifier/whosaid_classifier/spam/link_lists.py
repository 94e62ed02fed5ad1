"""Moderators' block and allow lists of sites, pages and invites."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from whosaid_classifier.spam.folding import normalize_width, remove_invisible
from whosaid_classifier.spam.links import INVITE_HOST, Link, normalize_page_case, parse_link
from whosaid_classifier.spam.sites import get_public_suffix

_MAX_PATH_DEPTH = 16


class LinkEntry(NamedTuple):
    """One entry of a list."""

    key: str
    """The canonical form, to store and to display."""
    type: Literal["site", "page", "invite"]
    is_shared_host: bool
    """Whether it is a whole site that many unrelated people link to, such as youtube.com, bit.ly or github.io."""


@dataclass(frozen=True)
class LinkLists:
    """Sets of `LinkEntry.key`. A site covers its subdomains and pages, and a page covers the paths below it."""

    blocked: frozenset[str] = frozenset()
    allowed: frozenset[str] = frozenset()
    familiar: frozenset[str] = frozenset()
    """Registrable domains that established members link to. They count as well known unless a link is deceptive."""

    @cached_property
    def _is_blocked_by_key(self) -> dict[str, bool]:
        return {normalize_page_case(key): key in self.blocked for key in [*self.allowed, *self.blocked]}

    def get_status(self, link: Link) -> Literal["blocked", "allowed"] | None:
        """Return the list that has the most specific entry for `link`, or None. `blocked` wins a tie."""
        if self._is_blocked_by_key:
            for key in _generate_covering_keys(link):
                if key in self._is_blocked_by_key:
                    return "blocked" if self._is_blocked_by_key[key] else "allowed"
        return None


def _generate_covering_keys(link: Link) -> Iterator[str]:
    """Yield every key that covers `link`, most specific first."""
    page = normalize_page_case(link.page)
    yield page
    segments = page.partition("?")[0].split("/")
    for depth in range(min(len(segments), _MAX_PATH_DEPTH), 0, -1):
        yield "/".join(segments[:depth])
    # An invite belongs to discord.gg in every spelling, so that allowing discord.com allows no invite.
    labels = (INVITE_HOST if link.invite_code else link.host).split(".")
    for start in range(len(labels)):
        yield ".".join(labels[start:])


def parse_link_entry(text: str) -> LinkEntry:
    """Return the list entry for a site, page or invite as a moderator types it. Raises ValueError for other text.

    >>> parse_link_entry("https://WWW.Shop.example/"), parse_link_entry("discord.com/invite/_example_").key
    (LinkEntry(key='shop.example', type='site', is_shared_host=False), 'discord.gg/_example_')
    """
    url_text = remove_invisible(normalize_width(text)).strip().strip("<>`").removeprefix("*.")
    link = parse_link(url_text) if len(url_text.split()) == 1 else None
    if link is None or "." not in link.host:
        raise ValueError(f"Expected one site, page or invite, such as example.com, but got {text!r}.")
    if link.invite_code:
        return LinkEntry(link.page, "invite", is_shared_host=False)
    if link.page != link.host:
        return LinkEntry(link.page, "page", is_shared_host=False)
    is_shared_host = link.site_type != "unknown" or link.host in (INVITE_HOST, get_public_suffix(link.host))
    return LinkEntry(link.host, "site", is_shared_host)
