"""The clues that explain why an author leads: words, phrases, endings and habits."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from whosaid_classifier.authors.arrays import Doubles, Floats, Integers
from whosaid_classifier.authors.likelihood import ESTIMATE_COUNT
from whosaid_classifier.authors.ngrams import EXTENT_COUNT
from whosaid_classifier.authors.phrases import ClueLabel, Phrase, PhraseFinder, get_deduplication_key
from whosaid_classifier.authors.records import Clue
from whosaid_classifier.authors.streams import STREAM_COUNT, Stream
from whosaid_classifier.authors.view import CountView
from whosaid_classifier.authors.weights import ScoredBatch

MIN_USAGE_RATIO = 1.3
_MAX_CLUE_COUNT = 5


class _ClueCandidate(NamedTuple):
    weight: float
    label: ClueLabel
    key: int
    ratio: float


def compute_usage_ratios(
    author_counts: Floats | Integers, totals: Floats | Integers, author_message_count: int, total_message_count: int
) -> Doubles:
    """Return each feature's rate in the author's messages over its rate in the others'. No uses count as one."""
    other_message_count = total_message_count - author_message_count
    ratios = author_counts / np.maximum(totals - author_counts, 1) * (other_message_count / author_message_count)
    return np.asarray(ratios)


def find_clues(view: CountView, scored: ScoredBatch, messages: Sequence[int], column: int) -> tuple[Clue, ...]:
    """Return the distinct clues in `messages` that contribute most to the lead of the author in `column`."""
    candidates = [candidate for message in messages for candidate in _iter_candidates(scored, message, column)]
    distinct: dict[str, _ClueCandidate] = {}
    for candidate in sorted(candidates, reverse=True):
        distinct.setdefault(get_deduplication_key(candidate.label), candidate)
    best = list(distinct.values())[:_MAX_CLUE_COUNT]
    ratios = [candidate.ratio for candidate in best]
    if view.needs_shortlist:
        # The candidates' ratios are relative to the shortlist, but a clue compares the author with everyone.
        author_id = scored.likelihood.authors.ids.item(column)
        uses = view.count_uses(np.array([candidate.key for candidate in best], np.uint32), author_id)
        ratios = compute_usage_ratios(*uses, view.message_counts.item(author_id), view.total_message_count).tolist()
    clues = (Clue(*candidate.label, ratio, candidate.weight) for candidate, ratio in zip(best, ratios, strict=True))
    return tuple(clue for clue in clues if clue.ratio >= MIN_USAGE_RATIO)


def _iter_candidates(scored: ScoredBatch, message: int, column: int) -> Iterator[_ClueCandidate]:
    """Yield the best phrases of `message` that share no word, each credited with all the n-grams centred on it."""
    likelihood, features = scored.likelihood, scored.likelihood.features.get_message(message)
    occurrences = slice(start := likelihood.starts.item(message), start + likelihood.lengths.item(message))
    feature_ids, message_counts = likelihood.feature_ids[occurrences], likelihood.authors.message_counts
    uses = likelihood.counts[feature_ids, column], likelihood.totals.take(feature_ids)
    ratios = compute_usage_ratios(*uses, message_counts.item(column), message_counts.sum().item())

    # A lead is what an occurrence adds to the author's score, minus what it adds to the average author's.
    contrast = np.full(len(message_counts), -1 / len(message_counts), np.float32)
    contrast[column] += 1
    log_ratios = likelihood.log_ratios.take(likelihood.rows[occurrences], axis=0)
    weights = scored.occurrence_weights[occurrences]
    leads = (log_ratios.reshape(-1, len(contrast)).dot(contrast).reshape(-1, ESTIMATE_COUNT) * weights).sum(axis=1)
    supporting = ((leads > 0) & (ratios >= MIN_USAGE_RATIO)).nonzero()[0]
    occurrence_by_feature = dict(zip(feature_ids.take(supporting).tolist(), supporting.tolist(), strict=True))

    starts, extents = np.divmod(likelihood.positions[occurrences], EXTENT_COUNT)
    centres = starts + extents // 2 - likelihood.features.stream_starts[message * STREAM_COUNT]
    credit_by_column = np.bincount(centres, leads, features.stream_starts[-1]).data
    finder = PhraseFinder(features)

    def sum_credit(words: range) -> float:
        # Every stream begins with a start symbol. A phrase at the end also gets the end symbol's credit.
        end_symbol_count = 1 if words.stop == len(features.words) else 0
        start, stop = finder.word_starts[words[0]], finder.word_starts[words[-1]] + len(features.words[words[-1]])
        total: float = sum(credit_by_column[start + 1 : stop + 1 + end_symbol_count])
        for stream in Stream.WORDS, Stream.FRAME:
            first_column = features.stream_starts[stream] + 1
            total += sum(credit_by_column[first_column + words.start : first_column + words.stop + end_symbol_count])
        return total

    covered_words: set[int] = set()
    for phrase in _iter_supporting_phrases(finder, occurrence_by_feature, leads):
        if covered_words.isdisjoint(phrase.words):
            occurrence = occurrence_by_feature[phrase.feature_id]
            weight = sum_credit(phrase.words) if phrase.words else leads.item(occurrence)
            if weight > 0:
                covered_words.update(phrase.words)
                key = likelihood.features.keys.item(phrase.feature_id)
                yield _ClueCandidate(weight, phrase.label, key, ratios.item(occurrence))
        if len(covered_words) >= 2 * _MAX_CLUE_COUNT:
            return


def _iter_supporting_phrases(
    finder: PhraseFinder, occurrence_by_feature: Mapping[int, int], leads: Floats
) -> Iterator[Phrase]:
    """Yield the phrases whose features are in `occurrence_by_feature`: habits, endings, then words by lead."""
    for phrase in *finder.iter_habits(), *finder.iter_endings():
        if phrase.feature_id in occurrence_by_feature:
            yield phrase
    word_ngrams = [
        (-leads.item(occurrence_by_feature[feature_id]), extent, column)
        for extent, feature_ids in enumerate(finder.word_ngram_ids)
        for column, feature_id in enumerate(feature_ids)
        if feature_id in occurrence_by_feature
    ]
    for _, extent, column in sorted(word_ngrams):
        if word_phrase := finder.get_word_phrase(extent, column):
            yield word_phrase
