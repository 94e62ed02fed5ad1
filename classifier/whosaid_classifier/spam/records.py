"""The spam model's input and output types."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum
from functools import cached_property
from typing import Literal, Self

from whosaid_classifier.spam.links import Link

type Verdict = Literal["spam", "ham", "unsure", "empty"]
type Grounds = Literal["flagged_text", "flagged_link", "very_high_score", "score", "cleared", "none"]

EVIDENCE_WEIGHT = 2.0
"""The minimum `Check.score` with evidence other than the text score, and the weight of that evidence's reason."""


class Strength(IntEnum):
    """How certain a detector is."""

    SUSPICIOUS = 1
    STRONG = 2
    CONFIRMED = 3


class Detector(StrEnum):
    """The source of a piece of evidence. The caller implements `IMAGE` and `BEHAVIOUR`."""

    TEXT_SCORE = "text_score"
    FLAGGED_COPY = "flagged_copy"
    LINK = "link"
    IMAGE = "image"
    BEHAVIOUR = "behaviour"


@dataclass(frozen=True, slots=True)
class Example:
    """A training text. A `presumed` example is unlabelled chat, so it may be unflagged spam."""

    text: str
    spam: bool
    presumed: bool = False
    labelled_at: int = 0
    """The label's Unix time in milliseconds, or 0. Reasons based on the label repeat it."""


@dataclass(frozen=True, slots=True)
class Reason:
    """One cause of a verdict. A `weight` above 0 leans spam.

    `text` is a phrase or link from the checked text, or for `imitation` the imitated site. It never comes from a label.
    """

    kind: str
    text: str = ""
    weight: float = 1.0
    labelled_at: int = 0
    """`Example.labelled_at` of the matching label, or 0."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """One detector's finding about one message."""

    detector: Detector
    strength: Strength
    reason: Reason


# Treat it as immutable. It is not frozen because that would make constructing it a tenth of a check's time.
@dataclass(unsafe_hash=True)
class Check:
    """The result for one message. The verdict is "spam" if and only if there are `detections`."""

    verdict: Verdict
    score: float
    """Above 0 leans spam. It is not a probability."""
    detections: tuple[Evidence, ...] = ()
    """Strongest first."""
    text_score: float = 0.0
    """The text perceptron's score alone."""
    links: tuple[Link, ...] = ()
    is_cleared: bool = False
    """Whether exactly this text is labelled as not spam."""
    invite_codes: tuple[str, ...] = ()
    """The codes of its Discord invites, except allowed ones."""
    explain: Callable[[], list[Reason]] = field(default=list, compare=False, repr=False)
    """Computes the reasons that `detections` does not hold."""

    @property
    def strength(self) -> Strength | None:
        """The strength of the strongest evidence, or None if there is none."""
        return self.detections[0].strength if self.detections else None

    @cached_property
    def evidence(self) -> tuple[Reason, ...]:
        """The reasons to display, computed on first use: those of `detections`, then the parts of the text score."""
        detected = [each.reason for each in self.detections if each.detector != Detector.TEXT_SCORE]
        named_texts = {reason.text for reason in detected if reason.text}
        explained = [reason for reason in self.explain() if reason.text not in named_texts]
        return tuple([*detected, *explained] or [each.reason for each in self.detections])

    @property
    def grounds(self) -> Grounds:
        """A one-word summary of the strongest evidence."""
        match self.detections:
            case ():
                return "cleared" if self.is_cleared else "none"
            case (Evidence(Detector.LINK, Strength.CONFIRMED), *_):
                return "flagged_link"
            case (Evidence(Detector.FLAGGED_COPY, Strength.CONFIRMED), *_):
                return "flagged_text"
        return "score" if self.strength == Strength.SUSPICIOUS else "very_high_score"

    def clear(self, labelled_at: int = 0) -> Self:
        """Return the result under a not-spam label on this text, which overrides everything but a blocked link."""
        reasons = [Reason("labelled", "", -EVIDENCE_WEIGHT, labelled_at)]
        cleared = replace(self, verdict="ham", score=-EVIDENCE_WEIGHT, detections=(), is_cleared=True)
        blocked_links = [each for each in self.detections if each.reason.kind == "blocked_link"]
        return replace(cleared, explain=list if blocked_links else reasons.copy).add_evidence(*blocked_links)

    def add_evidence(self, *evidence: Evidence) -> Self:
        """Return a copy with `evidence` merged into `detections`. Earlier evidence wins a tie in strength."""
        if not evidence:
            return self
        detections = tuple(sorted([*self.detections, *evidence], key=lambda each: -each.strength))
        has_only_text_score = all(each.detector == Detector.TEXT_SCORE for each in detections)
        score = self.score if has_only_text_score else max(self.score, EVIDENCE_WEIGHT)
        return replace(self, verdict="spam", score=score, detections=detections)
