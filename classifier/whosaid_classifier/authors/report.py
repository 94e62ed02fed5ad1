"""Accuracy and calibration metrics of guesses whose true authors are known."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from whosaid_classifier.authors.records import Guess, Report

_BIN_COUNT = 10


class _GuessResult(NamedTuple):
    author: str
    ranked_authors: list[str]
    leader_probability: float
    is_confident: bool

    @property
    def is_correct(self) -> bool:
        return self.ranked_authors[:1] == [self.author]


def build_report(authors: Sequence[str], guesses: Sequence[Guess], most_active: str | None) -> Report:
    """Return the metrics of `guesses` against the true `authors`. An empty ranking is wrong, with probability 0."""
    results = [_create_result(author, guess) for author, guess in zip(authors, guesses, strict=True)]
    reliability = _compute_reliability(results)
    error_sum = sum(abs(probability - accuracy) * count for probability, accuracy, count in reliability)
    query_counts = Counter(authors)
    correct_counts = Counter(result.author for result in results if result.is_correct)
    errors = [result for result in results if result.ranked_authors and not result.is_correct]
    confusion_counts = Counter((result.author, result.ranked_authors[0]) for result in errors)
    confused_pairs = sorted(confusion_counts, key=lambda pair: (-confusion_counts[pair], pair))
    return Report(
        messages=len(results),
        top1=_compute_rate([result.is_correct for result in results]),
        top3=_compute_rate([result.author in result.ranked_authors[:3] for result in results]),
        calibration_error=error_sum / max(len(results), 1),
        baseline=_compute_rate([author == most_active for author in authors]),
        confident=_compute_rate([result.is_confident for result in results]),
        right_when_confident=_compute_rate([result.is_correct for result in results if result.is_confident]),
        confusions=tuple((*pair, confusion_counts[pair]) for pair in confused_pairs),
        per_author={author: (correct_counts[author], query_counts[author]) for author in sorted(query_counts)},
        reliability=reliability,
    )


def _create_result(author: str, guess: Guess) -> _GuessResult:
    leader_probability = guess.ranking[0].probability if guess.ranking else 0.0
    return _GuessResult(author, [candidate.author for candidate in guess.ranking], leader_probability, guess.confident)


def _compute_reliability(results: Sequence[_GuessResult]) -> tuple[tuple[float, float, int], ...]:
    """Return the points of a reliability diagram: the mean probability, the accuracy and the count of each bin."""
    bins: defaultdict[int, list[_GuessResult]] = defaultdict(list)
    for result in results:
        bins[min(int(result.leader_probability * _BIN_COUNT), _BIN_COUNT - 1)].append(result)
    return tuple(
        (
            fmean(result.leader_probability for result in bin_results),
            _compute_rate([result.is_correct for result in bin_results]),
            len(bin_results),
        )
        for _, bin_results in sorted(bins.items())
    )


def _compute_rate(flags: Sequence[bool]) -> float:
    return flags.count(True) / len(flags) if flags else 0.0
