"""Ranking the authors for each query of a batch, and measuring how well the first of them, the leader, matches."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whosaid_classifier.authors.arrays import Doubles, Floats, Integers, Mask
from whosaid_classifier.authors.characters import IS_LETTER, IS_VISIBLE, IS_WORD
from whosaid_classifier.authors.likelihood import ESTIMATE_COUNT, Likelihood
from whosaid_classifier.authors.view import CountView
from whosaid_classifier.authors.weights import ScoredBatch

_MAX_WEIGHTED_MESSAGE_COUNT = 8
"""Further messages refine the mean log likelihood but do not scale it, or any similar author would become certain."""
_POOLING_EXPONENT = 0.85
"""Consecutive messages share a topic and a mood, so n of them weigh as n to this power."""
_MAX_LOG_ODDS = 20.0
_MIN_RIVAL_RATE_RATIO = 0.1
"""A rival is an author who uses the query's letters at least this share as often as the leader does."""
_RATE_PSEUDO_COUNT = 10
"""Messages added to each author's count, so that a single "ok" does not make a rival."""
_MIN_KNOWN_SHARE_WITHOUT_RIVAL = 0.75
"""Any Korean text resembles a guild's only Korean author. To be confident, they must have used this share of it."""
MATCH_FEATURE_COUNT = 19


@dataclass(frozen=True, slots=True)
class Rankings:
    """The eligible authors in order of score, for queries that each consist of `pool_size` messages."""

    columns: Integers
    """(queries, candidates): indexes into the `AuthorGroup`, best first, and in order of name where scores tie."""
    scores: Doubles
    """(queries, candidates), in that order. With a shortlist, one more score stands for all authors not on it."""
    match_features: Doubles
    """(queries, `MATCH_FEATURE_COUNT`): the inputs of the unknown-author detector."""
    pool_size: int
    can_be_confident: Mask
    """(queries,): whether the query has enough known content for a confident guess."""
    has_rival: Mask
    """(queries,): whether another author uses the same letters. If not, the leader may lead by language alone."""


def find_rankable_messages(likelihood: Likelihood) -> Integers:
    """Return the indexes of the messages with a known character. Shape, length and whitespace alone do not count."""
    return (_get_known_properties(likelihood) & IS_VISIBLE).nonzero()[0]


def rank_authors(
    scored: ScoredBatch, queries: Integers, prior_weight: float, view: CountView, eligible: Mask
) -> Rankings:
    """Return the rankings of `queries`, of shape (queries, pool size), which holds distinct message indexes.

    At least one of the compared authors must be `eligible`.
    """
    likelihood, pool_size = scored.likelihood, queries.shape[1]
    authors = likelihood.authors
    candidates = eligible.take(authors.ids).nonzero()[0]
    message_weight = min(pool_size, _MAX_WEIGHTED_MESSAGE_COUNT) ** _POOLING_EXPONENT / pool_size
    log_likelihoods = _sum_by_query(scored.log_likelihoods.take(candidates, axis=1), queries) * message_weight
    scores = log_likelihoods + prior_weight * authors.log_priors.take(candidates)
    order = (-scores).argsort(kind="stable")
    columns = candidates.take(order)
    flat_order = order + np.arange(0, order.size, len(candidates))[:, None]
    scores, log_likelihoods = scores.take(flat_order), log_likelihoods.take(flat_order)

    letter_rates = _sum_by_query(_count_letter_uses(likelihood), queries) / (
        authors.message_counts + _RATE_PSEUDO_COUNT
    )
    letter_rates = letter_rates.take(candidates, axis=1).take(flat_order)
    is_leader_or_rival = letter_rates >= _MIN_RIVAL_RATE_RATIO * letter_rates[:, :1]
    leader_and_rival_counts = is_leader_or_rival.sum(axis=1)
    leader_by_message = np.zeros(len(scored.log_likelihoods), np.int64)
    leader_by_message[queries] = columns[:, :1]

    match_features = np.empty((len(queries), MATCH_FEATURE_COUNT))
    ranking_features = match_features.T
    ranking_features[0] = 1  # the intercept
    ranking_features[1] = log_likelihoods[:, 0]
    ranking_features[2] = log_likelihoods.sum(axis=1) / len(candidates)
    # Authors of other languages inflate the log likelihoods of the leader and the rivals alike.
    ranking_features[3] = (log_likelihoods * is_leader_or_rival).sum(axis=1) / leader_and_rival_counts
    ranking_features[4] = -np.log(np.exp(scores[:, 1:] - scores[:, :1]).sum(axis=1) + math.exp(-_MAX_LOG_ODDS))
    ranking_features[5] = math.log(len(candidates))
    ranking_features[6] = np.log(leader_and_rival_counts)
    ranking_features[7] = math.log(authors.mean_message_count)
    ranking_features[8] = np.log(authors.message_counts.take(columns[:, 0]))
    match_features[:, 9:] = _sum_by_query(_measure_messages(likelihood, leader_by_message), queries) / pool_size
    share_known_to_leader = match_features[:, -3]

    if view.needs_shortlist:
        is_omitted = eligible.copy()
        is_omitted[authors.ids] = False
        if is_omitted.any():
            # They had fewer votes than anyone on the shortlist, so they get its lower quartile of log likelihood.
            lower_quartiles = np.sort(log_likelihoods)[:, len(candidates) // 4]
            prior_sum = np.exp(prior_weight * view.log_priors[is_omitted]).sum(dtype=np.float64)
            scores = np.column_stack([scores, lower_quartiles + math.log(prior_sum)])

    has_known_word = np.logical_or.reduce((_get_known_properties(likelihood) & IS_WORD).take(queries), axis=1)
    has_rival = leader_and_rival_counts > 1
    is_distinctive = has_rival | (share_known_to_leader >= _MIN_KNOWN_SHARE_WITHOUT_RIVAL)
    can_be_confident = has_known_word & is_distinctive & (len(candidates) > 1)
    return Rankings(columns, scores, match_features, pool_size, can_be_confident, has_rival)


def _sum_by_query(values: Floats | Doubles, queries: Integers) -> Doubles:
    """Return `values`, which has a row for each message, summed over the messages of each query."""
    sums: Doubles = np.add.reduce(values.take(queries.T, axis=0), dtype=np.float64)
    return sums


def _get_known_properties(likelihood: Likelihood) -> NDArray[np.uint8]:
    """Return (messages,): the union of the properties of the unigrams that some author has used."""
    return np.bitwise_or.reduceat(likelihood.properties, likelihood.starts)


def _count_letter_uses(likelihood: Likelihood) -> Floats:
    """Return (messages, authors): the counts summed over the distinct letters of each message."""
    is_summed = likelihood.properties & IS_LETTER != 0
    is_summed[likelihood.starts] = True  # `NULL_FEATURE`, so that no sum is empty
    occurrences = is_summed.nonzero()[0]
    letter_counts = likelihood.counts.take(likelihood.feature_ids.take(occurrences), axis=0)
    return np.add.reduceat(letter_counts, occurrences.searchsorted(likelihood.starts))


def _measure_messages(likelihood: Likelihood, leader_by_message: Integers) -> Doubles:
    """Return (messages, 10): the match features of each message. Sums run over occurrences, weighted by damping.

    In order: the leader's log ratios for each estimate, the sum of ones, the features known to the leader and to
    anyone, the log length, and the shares known to the leader, to anyone and to the others.
    """
    author_count = likelihood.counts.shape[1]
    leaders = leader_by_message.repeat(likelihood.lengths)
    leader_counts = likelihood.counts.take(likelihood.feature_ids * author_count + leaders)
    totals = likelihood.totals.take(likelihood.feature_ids)
    terms = np.empty((6, len(leaders)), np.float32)
    light_indexes, log_ratios = (
        likelihood.rows * (ESTIMATE_COUNT * author_count) + leaders,
        likelihood.log_ratios.ravel(),
    )
    for estimate in range(ESTIMATE_COUNT):
        terms[estimate] = log_ratios[estimate * author_count :].take(light_indexes)
    terms[3], terms[4], terms[5] = leader_counts > 0, totals > 0, totals > leader_counts
    terms *= likelihood.damping
    sums = np.add.reduceat(terms, likelihood.starts, axis=1)
    rows = (
        sums[:3],
        likelihood.damping_sums[None],
        sums[3:5],
        likelihood.log_lengths[None],
        sums[3:] / likelihood.damping_sums,
    )
    return np.concatenate(rows, dtype=np.float64).T
