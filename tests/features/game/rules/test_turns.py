import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from whosaid_bot.features.game.rules import turns

MESSAGE_COUNTS = st.lists(st.integers(1, 5000), min_size=4, max_size=30).map(
    lambda counts: {str(number): count for number, count in enumerate(counts)}
)


def test_low_activity_members_are_only_a_fallback():
    message_counts = {f"regular{n}": 30 + n for n in range(24)} | {f"quiet{n}": 1 + n % 5 for n in range(60)}
    regulars, others = turns.partition_candidates(message_counts)
    assert set(regulars) == {member for member in message_counts if member.startswith("regular")}
    assert {message_counts[member] for member in others} == {3, 4, 5}


def test_new_guild_can_play_with_four_members_of_three_messages():
    assert turns.partition_candidates(dict.fromkeys("abcd", 3)) == (list("abcd"), [])
    assert turns.partition_candidates(dict.fromkeys("abc", 90) | {"d": 2}) == ([], [])


@given(MESSAGE_COUNTS, st.randoms(use_true_random=False))
def test_choices_are_the_closest_in_activity(message_counts, rng):
    first, *others = turns.select_choices(message_counts, message_counts, dict.fromkeys(message_counts, 0), rng)
    assert len({first, *others}) == 4

    def compute_activity_ratio(member):
        return max(message_counts[member] / message_counts[first], message_counts[first] / message_counts[member], 2)

    unselected = message_counts.keys() - {first, *others}
    assert all(
        compute_activity_ratio(selected) <= compute_activity_ratio(other) * 1.0001
        for selected in others
        for other in unselected
    )


def test_authors_take_turns():
    rng, message_counts = random.Random(0), {str(number): 100 + number for number in range(24)}
    last_turns, authors = dict.fromkeys(message_counts, 0), []
    for now in range(1, 241):
        authors.append(rng.choice(turns.select_choices(message_counts, message_counts, last_turns, rng)))
        last_turns[authors[-1]] = now
    assert all(len(set(authors[index : index + 12])) == 12 for index in range(228))
    assert min(Counter(authors).values()) >= 7 and len(set(authors)) == 24
