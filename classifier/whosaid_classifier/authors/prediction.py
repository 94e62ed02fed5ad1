"""The prediction pipeline from raw texts to guesses: extract features, compare, score, rank and calibrate."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched

import numpy as np

from whosaid_classifier.authors.arrays import Integers, Mask
from whosaid_classifier.authors.comparison import compare_authors, iter_query_batches
from whosaid_classifier.authors.evidence import find_clues
from whosaid_classifier.authors.features import FeatureBatch, extract_features
from whosaid_classifier.authors.parameters import Parameters
from whosaid_classifier.authors.ranking import find_rankable_messages, rank_authors
from whosaid_classifier.authors.records import Candidate, Clue, Guess, Post
from whosaid_classifier.authors.view import CountView
from whosaid_classifier.authors.weights import ScoredBatch
from whosaid_classifier.markup import mask_markup
from whosaid_classifier.own_words import own_words

_NO_GUESS = Guess()


@dataclass(frozen=True, slots=True)
class Predictor:
    """Guesses among the `eligible` authors of `view`, of whom there must be at least one."""

    view: CountView
    eligible: Mask
    parameters: Parameters
    top: int
    compute_evidence_later: Callable[[Sequence[str]], tuple[Clue, ...]] | None
    """Called with a query's texts when its `Guess.evidence` is first read. If None, evidence is computed at once."""

    def predict_each(self, items: Iterable[str | Post]) -> list[Guess]:
        """Return a guess for each text or post of `items`, in batches of bounded memory."""
        guesses: list[Guess] = []
        for batch in iter_query_batches(self.view, items, _get_text):
            texts = list(map(_get_text, batch))
            own_texts = list(map(_extract_own_text, texts))
            query_texts = [own_text or text for own_text, text in zip(own_texts, texts, strict=True)]
            word_lists = [
                item.words if isinstance(item, Post) and item.text == text else None
                for item, text in zip(batch, query_texts, strict=True)
            ]
            scored = self._score_batch(extract_features(query_texts, word_lists))
            messages = find_rankable_messages(scored.likelihood)
            has_own_text = np.fromiter(map(bool, own_texts), np.bool_).take(messages)
            queries = [(texts[message],) for message in messages.tolist()]
            ranked_guesses = self._create_guesses(scored, messages[:, None], has_own_text, queries)
            guess_by_message = dict(zip(messages.tolist(), ranked_guesses, strict=True))
            guesses += [guess_by_message.get(message, _NO_GUESS) for message in range(len(batch))]
        return guesses

    def predict_pooled(self, texts: Sequence[str]) -> Guess:
        """Return one guess for the distinct `texts`, of which there must be at least one."""
        own_texts = list(filter(None, map(_extract_own_text, texts)))
        text_by_masked_text = {mask_markup(text): text for text in own_texts or texts}
        scored = self._score_batch(extract_features([text for _, text in sorted(text_by_masked_text.items())]))
        messages = find_rankable_messages(scored.likelihood)
        guesses = self._create_guesses(scored, messages[None], np.array([bool(own_texts)]), [tuple(texts)])
        return guesses[0] if guesses else _NO_GUESS

    def _score_batch(self, features: FeatureBatch) -> ScoredBatch:
        return self.parameters.network.score_batch(compare_authors(self.view, features, self.eligible))

    def _create_guesses(
        self, scored: ScoredBatch, messages: Integers, has_own_text: Mask, queries: Sequence[Sequence[str]]
    ) -> list[Guess]:
        """Return a guess for each row of `messages`, which holds the message indexes of one of `queries`."""
        if not messages.size:
            return []
        rankings = rank_authors(scored, messages, self.parameters.network.prior.item(), self.view, self.eligible)
        # A bare quote or command is ranked as it stands, but it shows nobody's style.
        np.logical_and(rankings.can_be_confident, has_own_text, out=rankings.can_be_confident)
        probabilities, unknown_probabilities, is_confident = self.parameters.confidence.predict(rankings)
        columns = rankings.columns[:, : self.top]
        names = map(scored.likelihood.authors.names.__getitem__, columns.ravel().tolist())
        candidates = map(Candidate, names, probabilities[:, : columns.shape[1]].ravel().tolist(), strict=True)
        evidence: Iterable[tuple[Clue, ...] | Callable[[], tuple[Clue, ...]]]
        if self.compute_evidence_later:
            evidence = [partial(self.compute_evidence_later, texts) for texts in queries]
        else:
            evidence = map(
                partial(find_clues, self.view, scored), messages.tolist(), columns[:, 0].tolist(), strict=True
            )
        all_candidates = batched(candidates, columns.shape[1], strict=True)
        return list(
            map(Guess, all_candidates, is_confident.tolist(), evidence, unknown_probabilities.tolist(), strict=True)
        )


def _get_text(item: str | Post) -> str:
    return item if isinstance(item, str) else item.text


def _extract_own_text(text: str) -> str:
    """Return `own_words(text)`, or an empty string if that is only whitespace."""
    own_text = own_words(text)
    return "" if own_text.isspace() else own_text
