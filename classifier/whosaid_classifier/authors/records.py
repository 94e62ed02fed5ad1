"""The inputs and results of the authorship model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, cast

ClueKind = Literal[
    "word",
    "starts",
    "ends",
    "symbol",
    "full_width",
    "half_width",
    "lower_case",
    "upper_case",
    "no_end_mark",
    "short",
    "long",
    "lines",
    "mention",
    "link",
]
Verdict = Literal["confident", "toss-up", "stranger"]

CONFIDENCE_THRESHOLD = 0.6
"""A guess is confident when the first of its `chances` reaches this."""
UNKNOWN_AUTHOR_THRESHOLD = 0.5
"""The verdict is "stranger" when its `stranger_probability` reaches this."""


@dataclass(frozen=True, slots=True)
class Post:
    """One message. Give `words` if `split_words(text)` is already known, since tokenizing is slow."""

    author: str
    text: str
    channel: str = ""
    words: Sequence[str] | None = None


@dataclass(frozen=True, slots=True)
class Clue:
    """A word or habit that supports an author."""

    kind: ClueKind
    text: str
    """The word, phrase or symbol; empty for kinds that need none, such as `short`."""
    ratio: float
    """How many times more often it is in this author's messages than in the others'."""
    weight: float
    """The log odds that it adds to this author's lead over the average author."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """An author and the probability that they wrote the text."""

    author: str
    probability: float


class _LazyEvidence:
    """The descriptor of `Guess.evidence`. It also accepts a function, and replaces that by its result on first use."""

    def __get__(self, guess: Guess | None, owner: type | None = None) -> tuple[Clue, ...]:
        if guess is None:
            return ()  # the field's default
        evidence = vars(guess)["evidence"]
        if callable(evidence):
            evidence = vars(guess)["evidence"] = evidence()
        return cast("tuple[Clue, ...]", evidence)

    def __set__(self, guess: Guess, evidence: tuple[Clue, ...] | Callable[[], tuple[Clue, ...]]) -> None:
        guess.__dict__["evidence"] = evidence


@dataclass(frozen=True)
class Guess:
    """The likeliest authors, best first, with the evidence for the first. Empty if no character was ever learned."""

    ranking: tuple[Candidate, ...] = ()
    """The probabilities given that one of the candidates wrote the text, as in a quiz. Otherwise show `chances`."""
    confident: bool = False
    evidence: _LazyEvidence = _LazyEvidence()
    stranger_probability: float = 0.0
    """The probability that none of the candidates wrote it."""

    def __reduce__(self) -> tuple[type[Guess], tuple[object, ...]]:
        """Pickle the clues, not the model snapshot from which they are computed."""
        return Guess, (self.ranking, self.confident, self.evidence, self.stranger_probability)

    @property
    def verdict(self) -> Verdict:
        """The result in one word. It agrees with `chances` and `stranger_probability`."""
        if self.confident:
            return "confident"
        return "toss-up" if self.ranking and self.stranger_probability < UNKNOWN_AUTHOR_THRESHOLD else "stranger"

    @property
    def chances(self) -> tuple[Candidate, ...]:
        """The ranking with every probability scaled by `1 - stranger_probability`."""
        known_probability = 1 - self.stranger_probability
        return tuple(Candidate(each.author, each.probability * known_probability) for each in self.ranking)

    @property
    def contenders(self) -> tuple[Candidate, ...]:
        """Those of `chances` whom the verdict names: one if confident, none for "stranger".

        A toss-up names all who have at least a third of the leader's probability. If that is the leader alone, the
        toss-up is between the leader and someone who is not a candidate.
        """
        if self.verdict != "toss-up":
            return self.chances[:1] if self.confident else ()
        leader, *others = self.chances
        close_candidates = [other for other in others if other.probability >= leader.probability / 3]
        likelier_than_unknown = [other for other in others[:1] if other.probability >= self.stranger_probability]
        return (leader, *(close_candidates or likelier_than_unknown))


@dataclass(frozen=True, slots=True)
class Totals:
    """The number of eligible authors, and of their messages."""

    members: int
    messages: int


@dataclass(frozen=True, slots=True)
class Report:
    """Metrics of the guesses on held-out messages. Every rate is 0 when `messages` is 0."""

    messages: int
    top1: float
    top3: float
    calibration_error: float
    baseline: float
    """Top-1 of always naming the most active member."""
    confident: float
    right_when_confident: float
    confusions: tuple[tuple[str, str, int], ...]
    """(true author, predicted author, count), most frequent first."""
    per_author: Mapping[str, tuple[int, int]]
    """(correct guesses, all guesses) for each author."""
    reliability: tuple[tuple[float, float, int], ...]
    """(mean probability, accuracy, count) for each tenth of the probability range that has guesses."""
