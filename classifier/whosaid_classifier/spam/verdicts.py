"""Runs the independent detectors on a batch and collects their evidence. None can lower another's."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from whosaid_classifier.spam.batch import SEPARATOR, MessageBatch
from whosaid_classifier.spam.fingerprints import compute_text_key
from whosaid_classifier.spam.flagged_copies import FlaggedCopyDetector
from whosaid_classifier.spam.labels import LabelEntry
from whosaid_classifier.spam.link_detector import LinkDetector
from whosaid_classifier.spam.link_lists import LinkLists
from whosaid_classifier.spam.links import Link
from whosaid_classifier.spam.parser import ParsedMessage
from whosaid_classifier.spam.reasons import explain_score
from whosaid_classifier.spam.records import EVIDENCE_WEIGHT, Check, Detector, Evidence, Reason, Strength, Verdict
from whosaid_classifier.spam.sites import find_lure_words
from whosaid_classifier.spam.text_score import STRONG_MARGIN, TextScorer


class Detectors:
    """Everything that a guild's model knows. Immutable, so threads can share it."""

    def __init__(
        self, scorer: TextScorer, entries: Iterable[LabelEntry] = (), familiar_keys: frozenset[int] = frozenset()
    ) -> None:
        """`entries` are oldest first, and a text's newest label replaces the others."""
        self.scorer = scorer
        self.familiar_keys = familiar_keys
        """The digests of the everyday phrases, pages and sites in the guild's ordinary chat."""
        self.entries: dict[int, LabelEntry] = {}
        for entry in entries:
            self.entries.pop(entry.text_key, None)
            self.entries[entry.text_key] = entry
        self.copy_detector = FlaggedCopyDetector(self.entries.values())
        self.link_detector = LinkDetector(self.entries.values(), familiar_keys)

    def check(self, batch: MessageBatch, link_lists: LinkLists) -> list[Check]:
        """Return the result for each message of `batch`."""
        text_scores, excerpt_by_row = self.scorer.score(batch)
        copy_evidence = self.copy_detector.detect(batch)
        link_evidence = self.link_detector.detect(batch.messages, link_lists)
        entry_by_row = self._find_exact_labels(batch)
        checks = [Check("ham", score, (), score) for score in text_scores.scores.tolist()]
        # Most rows are finished. The others have a link, a positive score, evidence, a label or no text.
        rows = [row for row, message in enumerate(batch.messages) if message.links or not message.cased_text]
        for row in {*rows, *(text_scores.scores > 0).nonzero()[0].tolist(), *copy_evidence, *entry_by_row}:
            message, entry = batch.messages[row], entry_by_row.get(row)
            if not message.cased_text:
                checks[row] = Check("empty", 0.0)
                continue
            score, correction, margin, _ = (float(values[row]) for values in text_scores)
            evidence = [by_row[row] for by_row in (copy_evidence, link_evidence) if row in by_row]
            if margin > 0:
                # A score that only the guild's labels explain may come from one mistaken flag.
                is_very_high = margin > STRONG_MARGIN + self.scorer.correction.discount and score > correction
                is_strong = is_very_high and row in link_evidence and any(map(_is_harmful, message.links))
                strength = Strength.STRONG if is_strong else Strength.SUSPICIOUS
                evidence.append(Evidence(Detector.TEXT_SCORE, strength, Reason("text_score", "", score)))
            check = _create_check(message, score, link_lists, has_evidence=bool(evidence))
            if score > 0:
                excerpt = excerpt_by_row.get(row, message)
                check = replace(check, explain=partial(explain_score, self.scorer, excerpt, correction))
            elif entry and entry.is_generic:
                reasons = [Reason("labelled", "", EVIDENCE_WEIGHT, entry.labelled_at)]
                check = replace(check, verdict="unsure", explain=reasons.copy)
            check = check.add_evidence(*evidence)
            checks[row] = check.clear(entry.labelled_at) if entry and not entry.is_spam else check
        return checks

    def _find_exact_labels(self, batch: MessageBatch) -> dict[int, LabelEntry]:
        if not self.entries:
            return {}
        text_keys = map(compute_text_key, batch.messages, batch.letters.split(SEPARATOR)[:-1], strict=True)
        return {row: self.entries[text_key] for row, text_key in enumerate(text_keys) if text_key in self.entries}


def _is_harmful(link: Link) -> bool:
    """Return whether `link` is made to deceive. Real giveaways also have scam-like wording and unusual hosts."""
    return link.is_deceptive or (link.site_type == "unknown" and bool(find_lure_words(link.domain)))


def _create_check(message: ParsedMessage, score: float, link_lists: LinkLists, *, has_evidence: bool) -> Check:
    """Return the result for `message` before evidence and labels apply."""
    links = [link for link in message.links if link_lists.get_status(link) != "allowed"]
    invite_codes = tuple(dict.fromkeys(link.invite_code for link in links if link.invite_code))
    unknown_hosts = [] if has_evidence else [link.host for link in links if link.site_type in ("unknown", "shortener")]
    reasons = [Reason("unknown_site", host, 0.0) for host in unknown_hosts[:1]]
    verdict: Verdict = "unsure" if score > 0 or (reasons and message.is_bare_link) else "ham"
    return Check(verdict, score, (), score, message.links, invite_codes=invite_codes, explain=reasons.copy)
