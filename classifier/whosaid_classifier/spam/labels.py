"""A moderator's label reduced to digests and shingles, without its text."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from whosaid_classifier.spam.batch import MessageBatch
from whosaid_classifier.spam.fingerprints import compute_shingles, compute_text_key
from whosaid_classifier.spam.hashing import Hashes, compute_digest, sort_unique
from whosaid_classifier.spam.keywords import find_keyword_groups
from whosaid_classifier.spam.links import ATTACHMENT_PREFIX, INVITE_HOST, Link, normalize_page_case, parse_link
from whosaid_classifier.spam.parser import ParsedMessage
from whosaid_classifier.spam.records import Example
from whosaid_classifier.spam.sites import find_lure_words, has_cheap_tld
from whosaid_classifier.spam.small_talk import has_generic_wording

_MAX_STORED_SHINGLE_COUNT = 128
_MAX_LETTER_COUNT_BESIDE_SHARED_LINK = 60
_CONTACT_GROUPS = frozenset({"contact", "messenger"})


class LinkKeys(NamedTuple):
    """The digests of a link's parts."""

    path: int
    """The page without its query."""
    parameters: list[int]
    site: int


def compute_link_keys(link: Link) -> LinkKeys:
    """Return the digests of `link`."""
    path, _, query = normalize_page_case(link.page).partition("?")
    parameters = [compute_digest(parameter) for parameter in query.split("&") if parameter]
    return LinkKeys(compute_digest(path), parameters, compute_digest(f"*.{link.domain}"))


class FlaggedLink(NamedTuple):
    """A link that a spam label applies to."""

    keys: LinkKeys
    is_certain: bool
    """False if the spam may only have cited it."""
    is_on_unknown_site: bool
    covers_site: bool
    """Whether the registrable domain itself is an imitation. A subdomain may belong to one tenant of a host."""


@dataclass(frozen=True, slots=True, eq=False)
class LabelEntry:
    """One label."""

    text_key: int
    is_spam: bool
    labelled_at: int
    shingles: Hashes
    """The lowest hashes, which are a random sample. Empty unless it is spam with distinctive wording."""
    shingle_count: int
    letter_count: int
    has_external_link: bool
    links: list[FlaggedLink]

    @property
    def is_generic(self) -> bool:
        """Whether it is a flag on something that anybody might send, and therefore about its author."""
        return self.is_spam and not self.shingle_count and not self.links

    def apply_familiar_keys(self, familiar_keys: frozenset[int]) -> Self:
        """Return the entry without its shingles if its text is one of the guild's everyday phrases."""
        return replace(self, shingles=self.shingles[:0], shingle_count=0) if self.text_key in familiar_keys else self


def has_external_link(message: ParsedMessage) -> bool:
    """Return whether `message` has a link that leaves the well-known sites."""
    return any(not link.is_well_known for link in message.links)


def create_label_entry(message: ParsedMessage, example: Example) -> LabelEntry:
    """Return the entry for `example`, whose parsed text is `message`."""
    text_key = compute_text_key(message, message.letters)
    shingles = sort_unique(compute_shingles(MessageBatch([message]))[0])
    if not example.spam or has_generic_wording(message):
        shingles = shingles[:0]
    return LabelEntry(
        text_key=text_key,
        is_spam=example.spam,
        labelled_at=example.labelled_at,
        shingles=shingles[:_MAX_STORED_SHINGLE_COUNT].copy(),
        shingle_count=len(shingles),
        letter_count=len(message.letters),
        has_external_link=has_external_link(message),
        links=_select_flagged_links(message) if example.spam and message.links else [],
    )


def _select_flagged_links(message: ParsedMessage) -> list[FlaggedLink]:
    """Return the most suspect links of a flagged message. Spam cites real sites to look legitimate."""
    links = [
        link
        for link in message.links
        if link.site_type != "official" and (link.page != link.host or link.site_type == "unknown")
        if link.page != INVITE_HOST
    ]
    is_short = len(message.letters) <= _MAX_LETTER_COUNT_BESIDE_SHARED_LINK
    selected_links = (
        [link for link in links if link.is_deceptive]
        or [link for link in links if not link.is_well_known or _is_file(link)]
        or (links if is_short else [])
    )
    has_other_channel = any(map(_is_risky, links)) or not _CONTACT_GROUPS.isdisjoint(find_keyword_groups(message))
    return [
        FlaggedLink(
            compute_link_keys(link),
            is_certain=_is_risky(link) or not has_other_channel,
            is_on_unknown_site=link.site_type == "unknown",
            covers_site=bool(link.imitated_site and (site := parse_link(link.domain)) and site.imitated_site),
        )
        for link in selected_links
    ]


def _is_file(link: Link) -> bool:
    return link.is_download or link.page.startswith(ATTACHMENT_PREFIX)


def _is_risky(link: Link) -> bool:
    """Return whether `link` is more likely the payload of a scam than a source that the scam cites."""
    if link.is_deceptive or _is_file(link):
        return True
    if link.site_type == "unknown":
        return bool(find_lure_words(link.domain)) or has_cheap_tld(link.host)
    return not link.is_well_known
