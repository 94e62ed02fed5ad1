"""The words and habits that distinguish one author, over all their messages."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from operator import attrgetter

import numpy as np

from whosaid_classifier.authors.evidence import MIN_USAGE_RATIO, compute_usage_ratios
from whosaid_classifier.authors.features import extract_post_features, hash_words, iter_text_batches
from whosaid_classifier.authors.phrases import ClueLabel, PhraseFinder, get_deduplication_key, label_word
from whosaid_classifier.authors.records import Clue, Post
from whosaid_classifier.authors.view import CountView
from whosaid_classifier.words import lemmatize_words

_MIN_USE_COUNT = 2
_MAX_HABIT_CANDIDATE_COUNT = 300
_BATCH_CHARACTER_COUNT = 10_000


def find_distinctive_words(view: CountView, author: str, words: Iterable[str], top: int) -> list[Clue]:
    """Return the `top` whole words among `words` that best distinguish `author`."""
    labels = [label for label in map(label_word, sorted(set(words))) if label and label.kind == "word"]
    keys = hash_words([label.text for label in labels]).tolist()
    clues = _rank_clues(view, author, dict(zip(keys, labels, strict=True)))
    # A stem such as 食べ is not its own dictionary form.
    return list(islice((clue for clue in clues if lemmatize_words(clue.text) == [clue.text]), max(top, 0)))


def find_distinctive_habits(view: CountView, author: str, posts: Sequence[Post], top: int) -> list[Clue]:
    """Return the `top` endings, openings, phrases, symbols and named habits in `posts` that distinguish `author`."""
    use_counts: Counter[tuple[int, ClueLabel]] = Counter()
    for batch in iter_text_batches(posts, attrgetter("text"), _BATCH_CHARACTER_COUNT):
        features = extract_post_features(batch)
        for finder in map(PhraseFinder, map(features.get_message, range(len(batch)))):
            word_phrases = filter(None, (finder.get_word_phrase(*index) for index in finder.iter_word_ngram_indexes()))
            # Single words are left to `find_distinctive_words`.
            others = [phrase for phrase in word_phrases if phrase.label.kind != "word" or len(phrase.words) > 1]
            for phrase in *finder.iter_habits(), *finder.iter_endings(), *others:
                use_counts[features.keys.item(phrase.feature_id), phrase.label] += 1
    label_by_key = dict(key_and_label for key_and_label, _ in use_counts.most_common(_MAX_HABIT_CANDIDATE_COUNT))
    return _rank_clues(view, author, label_by_key)[:top]


def _rank_clues(view: CountView, author: str, label_by_key: Mapping[int, ClueLabel]) -> list[Clue]:
    """Return distinct clues for the features in `label_by_key`, best first.

    A clue's weight is the Poisson KL divergence of the author's rate from the others', rate × (log r - 1 + 1 / r) for a
    ratio r: the log odds that the feature adds to their average message. So frequency matters as well as the ratio.
    """
    author_id = view.find_author_id(author)
    if author_id is None:
        return []
    message_count = view.message_counts.item(author_id)
    keys = np.array(sorted(label_by_key), np.uint32)
    author_counts, totals = view.count_uses(keys, author_id)
    ratios = compute_usage_ratios(author_counts, totals, message_count, view.total_message_count)
    clues = []
    for index in ((author_counts >= _MIN_USE_COUNT) & (ratios >= MIN_USAGE_RATIO)).nonzero()[0]:
        rate, ratio = author_counts.item(index) / message_count, ratios.item(index)
        clues.append(Clue(*label_by_key[keys.item(index)], ratio, rate * (math.log(ratio) - 1 + 1 / ratio)))
    distinct: dict[str, Clue] = {}
    for clue in sorted(clues, key=lambda clue: (-clue.weight, clue.text)):
        distinct.setdefault(get_deduplication_key(clue), clue)
    return list(distinct.values())
