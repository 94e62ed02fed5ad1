"""Selects the members who appear as choices in a round.

The four choices are selected first, and the author is then picked uniformly among them. So each is the author with
probability 1/4, whatever is known about their message counts or turn order.
"""

import random
from collections.abc import Iterable, Mapping
from heapq import nlargest
from math import log

CHOICE_COUNT = 4
MIN_MESSAGE_COUNT = 3
"""The model must still have messages by the author after the quote is excluded."""

_REGULAR_MIN_MESSAGE_COUNT = 10
_MAX_REGULAR_COUNT = 50
_MAX_CANDIDATE_COUNT = 200
_MAX_SIMILAR_LOG_RATIO = log(2)


def partition_candidates(message_counts: Mapping[str, int]) -> tuple[list[str], list[str]]:
    """Return `(regulars, others)`, each by descending message count: members whom players likely know, and
    fallbacks.
    """
    eligible = (member for member, count in message_counts.items() if count >= MIN_MESSAGE_COUNT)
    ranked_members = nlargest(_MAX_CANDIDATE_COUNT, eligible, key=message_counts.__getitem__)
    if len(ranked_members) < CHOICE_COUNT:
        return [], []
    # The threshold is lower in a new guild, where all message counts are small.
    threshold = min(_REGULAR_MIN_MESSAGE_COUNT, message_counts[ranked_members[CHOICE_COUNT - 1]] / 2)
    regulars = [member for member in ranked_members[:_MAX_REGULAR_COUNT] if message_counts[member] >= threshold]
    return regulars, ranked_members[len(regulars) :]


def select_choices(
    members: Iterable[str], message_counts: Mapping[str, int], last_turns: Mapping[str, int], rng: random.Random
) -> list[str]:
    """Return four of `members` with similar `message_counts`, preferring those with the oldest `last_turns`."""
    members_by_last_turn = sorted(members, key=lambda member: (last_turns[member], rng.random()))
    # The front third of the queue is shuffled, or the same wrong choices would come up round after round.
    front = members_by_last_turn[: len(members_by_last_turn) // 3]
    first, *queue = [*rng.sample(front, len(front)), *members_by_last_turn[len(front) :]]
    return [first, *sort_by_similar_activity(first, queue, message_counts)[: CHOICE_COUNT - 1]]


def sort_by_similar_activity(member: str, others: Iterable[str], message_counts: Mapping[str, int]) -> list[str]:
    """Return `others` by closeness of message count to `member`.

    Those within a factor of two keep their input order.
    """
    return sorted(
        others, key=lambda other: max(abs(log(message_counts[other] / message_counts[member])), _MAX_SIMILAR_LOG_RATIO)
    )
