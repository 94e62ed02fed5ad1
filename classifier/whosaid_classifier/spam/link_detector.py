"""The link detector. It judges each link on its own, so no other content of the message can lower its evidence."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from whosaid_classifier.spam.host_model import load_host_model
from whosaid_classifier.spam.labels import FlaggedLink, LabelEntry, compute_link_keys
from whosaid_classifier.spam.link_lists import LinkLists
from whosaid_classifier.spam.links import Link
from whosaid_classifier.spam.parser import ParsedMessage
from whosaid_classifier.spam.records import EVIDENCE_WEIGHT, Detector, Evidence, Reason, Strength

_MIN_FLAGGED_PAGE_COUNT_FOR_SITE = 2


def create_link_evidence(strength: Strength, kind: str, text: str, labelled_at: int = 0) -> Evidence:
    """Return link evidence whose reason has `kind` and `text`."""
    return Evidence(Detector.LINK, strength, Reason(kind, text, EVIDENCE_WEIGHT, labelled_at))


def get_display_name(link: Link) -> str:
    """Return what a reason calls `link`: the whole invite, or else the host."""
    return link.page if link.invite_code else link.host


class LinkDetector:
    """An immutable index of flagged links, combined with the imitation rules and the host model."""

    def __init__(self, entries: Iterable[LabelEntry], familiar_keys: frozenset[int]) -> None:
        """Index `entries`, oldest first. `familiar_keys` holds the path and site keys of the guild's own links."""
        self._familiar_keys = familiar_keys
        self._flags_by_path: defaultdict[int, list[tuple[FlaggedLink, int]]] = defaultdict(list)
        self._flags_by_site: defaultdict[int, list[tuple[FlaggedLink, int]]] = defaultdict(list)
        for entry in entries:
            for flag in entry.links:
                self._flags_by_path[flag.keys.path].append((flag, entry.labelled_at))
                if flag.is_on_unknown_site:
                    self._flags_by_site[flag.keys.site].append((flag, entry.labelled_at))

    def mark_trusted_links(self, message: ParsedMessage, link_lists: LinkLists) -> ParsedMessage:
        """Return `message` with its allowed links, and those to the guild's familiar sites, marked as well known."""

        def is_trusted(link: Link) -> bool:
            if link.site_type == "unknown" and not link.is_deceptive:
                is_in_chat = bool(self._familiar_keys) and compute_link_keys(link).site in self._familiar_keys
                if is_in_chat or link.domain in link_lists.familiar:
                    return True
            return not link.is_well_known and link_lists.get_status(link) == "allowed"

        links = [
            Link(link.host, link.domain, link.page, "shared") if is_trusted(link) else link for link in message.links
        ]
        return message._replace(links=tuple(links))

    def detect(self, messages: Sequence[ParsedMessage], link_lists: LinkLists) -> dict[int, Evidence]:
        """Return the strongest evidence for each row that has any."""
        links = [(row, link) for row, message in enumerate(messages) for link in message.links]
        if not links:
            return {}
        hosts = list({link.host for _, link in links if link.site_type == "unknown"})
        scores = load_host_model().score(hosts) if hosts else []
        suspicious_hosts = {host for host, score in zip(hosts, scores, strict=True) if score > 0}
        evidence_by_row: dict[int, Evidence] = {}
        for row, link in links:
            for evidence in self._inspect(link, link_lists, link.host in suspicious_hosts):
                if row not in evidence_by_row or evidence.strength > evidence_by_row[row].strength:
                    evidence_by_row[row] = evidence
        return evidence_by_row

    def _inspect(self, link: Link, link_lists: LinkLists, has_suspicious_host: bool) -> Iterable[Evidence]:
        status, name = link_lists.get_status(link), get_display_name(link)
        if status == "allowed":
            return
        if status == "blocked":
            yield create_link_evidence(Strength.CONFIRMED, "blocked_link", name)
        if self._flags_by_path and (match := max(self._match_flags(link), default=None)):
            yield create_link_evidence(match[0], "flagged_link", name, labelled_at=match[1])
        if link.imitated_site:
            yield create_link_evidence(Strength.STRONG, "imitation", link.imitated_site)
        if link.is_false_mask:
            yield create_link_evidence(Strength.STRONG, "masked_link", link.host)
        if has_suspicious_host:
            yield create_link_evidence(Strength.SUSPICIOUS, "suspicious_host", link.host)

    def _match_flags(self, link: Link) -> Iterable[tuple[Strength, int]]:
        """Yield `(strength, labelled_at)` for the flags on the page of `link`, and on its site."""
        keys = compute_link_keys(link)
        for flag, labelled_at in self._flags_by_path.get(keys.path, ()):
            # An added query parameter does not make another page.
            if set(flag.keys.parameters) <= set(keys.parameters):
                is_certain = flag.is_certain and keys.path not in self._familiar_keys
                yield Strength.CONFIRMED if is_certain else Strength.SUSPICIOUS, labelled_at
        site_flags = self._flags_by_site.get(keys.site, [])
        for flag, labelled_at in site_flags:
            if flag.covers_site:
                yield Strength.CONFIRMED, labelled_at
        page_count = len({(flag.keys.path, *flag.keys.parameters) for flag, _ in site_flags})
        if page_count >= _MIN_FLAGGED_PAGE_COUNT_FOR_SITE and keys.site not in self._familiar_keys:
            yield Strength.SUSPICIOUS, site_flags[-1][1]
