"""The grade, headline and percentages of a guess, shared by Discord replies and terminal output."""

from math import floor
from typing import Literal, NamedTuple

from whosaid_bot.locales import Catalogue
from whosaid_classifier.authors import Guess

Grade = Literal["wild", "hunch", "likely", "confident"]
"""In ascending order of accuracy, which `benchmarks/guess_grades.py` measures."""

# Chosen on slices of the training files, with 5 and 15 members.
_MIN_HUNCH_PROBABILITY = 0.3
_MIN_LIKELY_PROBABILITY = 0.5
_MIN_RUNNER_UP_PROBABILITY = 0.01
"""A runner-up below this is not listed: it would only associate a name with someone else's text."""
_MAX_PERCENT = 99
"""Style is never proof, so no candidate is shown at 100%."""


class Percentages(NamedTuple):
    """Integer percentages that sum to 100 over all members."""

    by_author: dict[str, int]
    """The listed candidates, in ranking order."""
    remainder: int
    """The total of the members who are not listed."""


def get_grade(guess: Guess) -> Grade:
    """Return the confidence grade of the first candidate. `guess.ranking` must not be empty."""
    if guess.confident:
        return "confident"
    probability = guess.ranking[0].probability
    if guess.verdict == "stranger" or probability < _MIN_HUNCH_PROBABILITY:
        return "wild"
    return "hunch" if probability < _MIN_LIKELY_PROBABILITY else "likely"


def format_headline(translate: Catalogue, guess: Guess, name: str) -> str:
    """Return the sentence that names the first candidate. `name` is already escaped for the output format."""
    if guess.verdict == "stranger":
        return translate("guess-closest", name=name)
    return translate(f"guess-grade-{get_grade(guess)}", name=name)


def compute_percentages(guess: Guess, max_count: int | None = None) -> Percentages:
    """Return the percentages of up to `max_count` candidates, rounded by the largest remainder method."""
    first_candidate, *runners_up = guess.ranking[:max_count]
    listed_candidates = [
        first_candidate,
        *(candidate for candidate in runners_up if candidate.probability >= _MIN_RUNNER_UP_PROBABILITY),
    ]
    exact_percents = [min(100 * candidate.probability, _MAX_PERCENT) for candidate in listed_candidates]
    exact_percents.append(max(100 - sum(exact_percents), 0))
    rounded_percents = [floor(percent) for percent in exact_percents]
    indexes_by_fraction = sorted(
        range(len(exact_percents)), key=lambda index: rounded_percents[index] - exact_percents[index]
    )
    for index in indexes_by_fraction[: 100 - sum(rounded_percents)]:
        rounded_percents[index] += 1
    remainder = rounded_percents.pop()
    return Percentages(
        {candidate.author: percent for candidate, percent in zip(listed_candidates, rounded_percents, strict=True)},
        remainder,
    )
