"""The peers that the authorship model is measured against. They use the same tokenizer as it does."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from river.naive_bayes import MultinomialNB
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.svm import LinearSVC

from whosaid_classifier.markup import mask_markup
from whosaid_classifier.words import split_words


def _add_boundary_marks(text: str) -> str:
    return f"\x02{mask_markup(text)}\x03"


def get_max_ngram_length(set_name: str) -> int:
    """Return the character n-gram length at which the LinearSVC does best on a data set."""
    return 5 if set_name.startswith("en") else 4


def fit_linear_svc(texts: Sequence[str], authors: Sequence[str], max_ngram_length: int) -> Any:
    """Return a pipeline on sublinear tf-idf of character n-grams, and of word 1–2-grams at half weight."""
    characters = TfidfVectorizer(
        analyzer="char", ngram_range=(1, max_ngram_length), preprocessor=_add_boundary_marks, sublinear_tf=True
    )
    words = TfidfVectorizer(
        tokenizer=split_words, token_pattern=None, lowercase=False, ngram_range=(1, 2), sublinear_tf=True
    )
    features = FeatureUnion([("characters", characters), ("words", words)], transformer_weights={"words": 0.5})
    classifier = LinearSVC(C=0.2, random_state=0)
    pipeline = Pipeline([("features", features), ("classifier", classifier)]).fit(texts, authors)
    # Any other layout makes scipy copy all the coefficients for every prediction.
    classifier.coef_ = np.asfortranarray(classifier.coef_)
    return pipeline


class RiverPeer:
    """river's MultinomialNB over word counts."""

    def __init__(self) -> None:
        self._model: Any = MultinomialNB()

    def learn_one(self, text: str, author: str, words: Sequence[str] | None = None) -> None:
        self._model.learn_one(Counter(split_words(text) if words is None else words), author)

    def predict_one(self, text: str) -> str:
        return str(self._model.predict_one(Counter(split_words(text))))
