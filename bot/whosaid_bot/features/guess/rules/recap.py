"""A guild's topics and the candidates for its awards, from each author's newest messages."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

import regex

from whosaid_bot.features.guess.rules import topics, vocabulary
from whosaid_classifier.authors import Post, Report
from whosaid_classifier.markup import mask_markup

AwardType = Literal["recognizable", "disguised", "talkative", "laughing", "curious", "verbose"]

_SAMPLE_SIZE = 4000
_MAX_SAMPLED_AUTHOR_COUNT = 100
_MAX_TOPIC_COUNT = 45
_MAX_AWARD_COUNT = 4
_CANDIDATES_PER_AWARD = 3
"""A winner may have left the guild."""
_MIN_TEST_COUNT = 5
_MIN_MESSAGE_COUNT = 10
_LAUGHTER = regex.compile(r"(?i)笑|草$|ㅋ|ㅎㅎ|(?<![a-z])[wｗ]+(?![a-z./])|\b(?:lol\b|lmao|haha)|[😂🤣]")
_QUESTION_MARK = regex.compile("[?？]")


class Award(NamedTuple):
    """An author's result in one category: a count for "talkative" and "verbose", else a fraction."""

    type: AwardType
    author: str
    value: float


class Recap(NamedTuple):
    """The topics, most frequent first, and the best few authors for each award, in order of precedence."""

    topics: Sequence[str] = ()
    award_candidates: Sequence[Award] = ()


def compute_sample_quotas(message_counts: Mapping[str, int]) -> dict[str, int]:
    """Return how many of each author's newest messages `compute_recap` needs."""
    top_counts = Counter(message_counts).most_common(_MAX_SAMPLED_AUTHOR_COUNT)
    return {author: min(count, _SAMPLE_SIZE // len(top_counts)) for author, count in top_counts}


def compute_recap(sample: Sequence[Post], message_counts: Mapping[str, int], report: Report) -> Recap:
    """Return the recap of the authors in `message_counts`."""
    texts_by_author = defaultdict(list)
    for message in sample:
        texts_by_author[message.author].append(mask_markup(message.text))

    def average_by_author(measure: Callable[[str], float]) -> dict[str, float]:
        return {
            author: mean
            for author, texts in texts_by_author.items()
            if len(texts) >= _MIN_MESSAGE_COUNT and (mean := fmean(map(measure, texts)))
        }

    test_results = report.per_author.items()
    recall = {author: correct / tested for author, (correct, tested) in test_results if tested >= _MIN_TEST_COUNT}
    values_by_award: dict[AwardType, Mapping[str, float]] = {
        "recognizable": recall,
        "disguised": recall,
        "talkative": message_counts,
        "laughing": average_by_author(lambda text: bool(_LAUGHTER.search(text))),
        "curious": average_by_author(lambda text: bool(_QUESTION_MARK.search(text))),
        "verbose": average_by_author(len),
    }
    candidates = [award for item in values_by_award.items() for award in _list_candidates(*item)]
    return Recap(topics.rank_topics(vocabulary.find_whole_words(sample), _MAX_TOPIC_COUNT), candidates)


def select_awards(candidates: Sequence[Award], names: Mapping[str, str]) -> list[Award]:
    """Return a few awards among `candidates`, each for its best author who is in `names`.

    An author's further awards come after everyone's first, so that more members are named.
    """
    awards: dict[AwardType, Award] = {}
    for candidate in candidates:
        if candidate.author in names:
            awards.setdefault(candidate.type, candidate)
    first_awards = {award.author: award for award in reversed(awards.values())}
    return sorted(awards.values(), key=lambda award: award != first_awards[award.author])[:_MAX_AWARD_COUNT]


def _list_candidates(award_type: AwardType, values: Mapping[str, float]) -> list[Award]:
    """Return the best authors by `values`, among those who beat the average, so that a tie of all has no winner."""
    sign, mean = -1 if award_type == "disguised" else 1, fmean(values.values()) if values else 0
    authors = sorted(
        (author for author in values if sign * (values[author] - mean) > 1e-9),
        key=lambda author: (-sign * values[author], author),
    )
    return [Award(award_type, author, values[author]) for author in authors[:_CANDIDATES_PER_AWARD]]
