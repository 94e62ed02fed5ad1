"""From features to likelihoods: choosing the authors to compare, and fetching their counts.

Up to 200 authors, all are compared. Beyond that, a cheap vote selects a shortlist, which is compared as if it were the
whole guild. Both depend only on the counts in the view.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from whosaid_classifier.authors.arrays import Integers, Mask
from whosaid_classifier.authors.features import FeatureBatch, iter_text_batches
from whosaid_classifier.authors.likelihood import Likelihood, compute_likelihood
from whosaid_classifier.authors.lookup import CellRuns
from whosaid_classifier.authors.ngrams import EXTENT_COUNT, FEATURE_TYPE_COUNT, FeatureType
from whosaid_classifier.authors.view import CountView

SHORTLIST_SIZE = 48
_BATCH_SIZE = 1_200_000
"""The characters of a batch × (its authors + `_AUTHOR_OVERHEAD`), to which its memory is proportional."""
_AUTHOR_OVERHEAD = 20
_MIN_VOTING_LENGTHS = np.full(FEATURE_TYPE_COUNT + 1, EXTENT_COUNT)
"""By feature type, the symbols that a feature needs to vote. Shorter ones are common: slow to read, and no help."""
_MIN_VOTING_LENGTHS[[FeatureType.WORDS, FeatureType.PHRASES]] = 1
_MIN_VOTING_LENGTHS[[FeatureType.LONG_NGRAMS, FeatureType.STARTS, FeatureType.ENDS]] = 4
_VOTE_UNIT = 2**24


def iter_query_batches[T](view: CountView, queries: Iterable[T], get_text: Callable[[T], str]) -> Iterator[list[T]]:
    """Yield lists of `queries` that `compare_authors` can take together. With a shortlist, each is a single query."""
    max_character_count = 0 if view.needs_shortlist else _BATCH_SIZE // (view.author_count + _AUTHOR_OVERHEAD)
    return iter_text_batches(queries, get_text, max_character_count)


def compare_authors(view: CountView, features: FeatureBatch, eligible: Mask) -> Likelihood:
    """Return the likelihood of a batch. If `view` needs a shortlist, all its messages vote for the same one."""
    runs = view.find_runs(features.keys)
    if view.needs_shortlist:
        selection = view.select_authors(_find_shortlist(view, features, runs, eligible))
    else:
        selection = view.all_authors
    return compute_likelihood(features, selection.authors, selection.read_counts(runs))


def _find_shortlist(view: CountView, features: FeatureBatch, runs: CellRuns, eligible: Mask) -> Integers:
    """Return the ids of the `SHORTLIST_SIZE` authors with the highest vote scores.

    Each voting feature divides its vote among the authors in proportion to their counts, so a rare word goes to the
    few who use it. An author's score is their votes over the square root of their message count, which leaves active
    authors part of their advantage. Ineligible authors come last, and only fill a list that would be too short to
    estimate the expected counts.
    """
    positions = features.occurrence_positions
    can_vote = positions % EXTENT_COUNT + 1 >= _MIN_VOTING_LENGTHS.take(features.feature_types.take(positions))
    vote_counts = np.bincount(features.feature_ids.take(positions[can_vote]), minlength=runs.key_count)
    key_indexes, slots, counts = runs.select(vote_counts.take(runs.key_indexes) > 0).read_cells()
    counts_in_view = (counts * view.is_slot_in_view.take(slots)).astype(np.float64)
    totals = np.bincount(key_indexes, counts_in_view, runs.key_count)
    # Integers add up exactly in any order, so the cells of forgotten posts cancel.
    votes_per_use = (vote_counts * _VOTE_UNIT / np.maximum(totals, 1)).round()
    slot_votes = np.bincount(slots, counts_in_view * votes_per_use.take(key_indexes), len(view.author_id_by_slot))
    votes = np.bincount(view.author_id_by_slot, slot_votes, len(view.message_counts))

    tie_breakers = view.message_counts + view.registry.name_hashes[: len(votes)] / 2**32
    scores = votes / np.sqrt(np.maximum(view.message_counts, 1)) + tie_breakers / view.total_message_count
    scores = np.where(eligible, scores, -1 / np.maximum(scores, 1e-9))
    scores[~view.is_present] = -np.inf
    return np.argpartition(scores, -SHORTLIST_SIZE)[-SHORTLIST_SIZE:]
