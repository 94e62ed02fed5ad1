"""The spam model: pretrained detectors, corrected by one guild's labels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from whosaid_classifier.spam.batch import split_into_batches
from whosaid_classifier.spam.fingerprints import compute_text_key
from whosaid_classifier.spam.labels import compute_link_keys, create_label_entry
from whosaid_classifier.spam.link_lists import LinkLists
from whosaid_classifier.spam.parser import ParsedMessage, parse_message
from whosaid_classifier.spam.pretrained import PretrainedModel, load_pretrained_model
from whosaid_classifier.spam.quotations import is_quote_or_warning
from whosaid_classifier.spam.records import Check, Example
from whosaid_classifier.spam.serialization import deserialize, serialize
from whosaid_classifier.spam.small_talk import is_short_phrase
from whosaid_classifier.spam.text_score import TextScorer
from whosaid_classifier.spam.training import fit_correction
from whosaid_classifier.spam.verdicts import Detectors

MAX_PRESUMED_LENGTH = 1000
"""Longer unlabelled messages are ignored, so that nobody can slow training down by sending them."""

_NO_LINK_LISTS = LinkLists()
_MIN_FAMILIAR_MESSAGE_COUNT = 3
_BYTES_PER_KEY = 80
_BYTES_PER_ENTRY = 600
_BYTES_PER_SHINGLE = 28


class SpamModel:
    """Detects spam, with or without training. Checks may run in several threads while one other thread relabels.

    >>> SpamModel().predict_one("@everyone Free Nitro for 3 months, claim it at https://dlscord.example/gift").verdict
    'spam'
    >>> model = SpamModel.train([Example("my uncle knows a shortcut, ask him", spam=True)])
    >>> [model.predict_one(text).verdict for text in ("My aunt knows a shortcut, ask him!", "それなwww")]
    ['spam', 'ham']
    """

    __slots__ = ("_detectors",)

    def __init__(self, pretrained: PretrainedModel | None = None) -> None:
        self._detectors = Detectors(TextScorer(pretrained or load_pretrained_model()))

    @classmethod
    def train(cls, examples: Sequence[Example], pretrained: PretrainedModel | None = None) -> Self:
        """Return the model for `examples`, oldest first. A text's newest label applies."""
        model = cls(pretrained)
        scorer = model._detectors.scorer
        labelled = list(_parse_examples(example for example in examples if not example.presumed))
        if not labelled:
            return model
        message_by_entry = {create_label_entry(*pair): pair[0] for pair in labelled}
        untrained = Detectors(scorer, message_by_entry)
        chat = _select_ordinary_chat(untrained, examples)
        familiar_keys = _compute_familiar_keys(chat)
        message_by_entry = {
            entry.apply_familiar_keys(familiar_keys): message_by_entry[entry] for entry in untrained.entries.values()
        }
        entries = list(message_by_entry)
        training_set = [(message_by_entry[entry], entry.is_spam) for entry in entries if not entry.is_generic]
        correction = fit_correction(scorer.pretrained, training_set, chat)
        model._detectors = Detectors(TextScorer(scorer.pretrained, correction), entries, familiar_keys)
        return model

    @classmethod
    def load(cls, data: bytes) -> Self:
        """Return the model that `dump` saved. Raises ValueError if `data` is damaged or from another release."""
        model = cls()
        model._detectors = deserialize(data, load_pretrained_model())
        return model

    def dump(self) -> bytes:
        """Return the model as digests and numbers, without any text."""
        return serialize(self._detectors)

    @property
    def nbytes(self) -> int:
        """The approximate memory use, excluding the shared pretrained models."""
        detectors, correction = self._detectors, self._detectors.scorer.correction
        shingle_count = sum(len(entry.shingles) for entry in detectors.entries.values())
        label_bytes = _BYTES_PER_ENTRY * len(detectors.entries) + _BYTES_PER_SHINGLE * shingle_count
        weight_bytes = correction.columns.nbytes + correction.weights.nbytes
        return weight_bytes + label_bytes + _BYTES_PER_KEY * len(detectors.familiar_keys)

    def relabel(self, retracted: Iterable[str] = (), learned: Iterable[Example] = ()) -> None:
        """Atomically remove the labels on the `retracted` texts and add `learned`. Only `train` updates the weights."""
        detectors = self._detectors
        retracted_keys = {compute_text_key(message, message.letters) for message in map(parse_message, retracted)}
        entries = [entry for key, entry in detectors.entries.items() if key not in retracted_keys]
        entries += [
            create_label_entry(*pair).apply_familiar_keys(detectors.familiar_keys) for pair in _parse_examples(learned)
        ]
        self._detectors = Detectors(detectors.scorer, entries, detectors.familiar_keys)

    def predict_one(self, text: str, link_lists: LinkLists = _NO_LINK_LISTS) -> Check:
        """Return the result for one raw message text."""
        return self.predict_many([text], link_lists)[0]

    def predict_many(self, texts: Iterable[str], link_lists: LinkLists = _NO_LINK_LISTS) -> list[Check]:
        """Return the result for each raw message text. Working memory does not depend on the number of texts."""
        detectors = self._detectors
        mark_trusted_links = detectors.link_detector.mark_trusted_links
        messages = (mark_trusted_links(each, link_lists) if each.links else each for each in map(parse_message, texts))
        return [check for batch in split_into_batches(messages) for check in detectors.check(batch, link_lists)]


def _parse_examples(examples: Iterable[Example]) -> Iterator[tuple[ParsedMessage, Example]]:
    return ((message, example) for example in examples if (message := parse_message(example.text)).cased_text)


def _select_ordinary_chat(detectors: Detectors, examples: Sequence[Example]) -> list[ParsedMessage]:
    """Return the distinct presumed examples, except those that are probably unflagged spam."""
    presumed = _parse_examples(each for each in examples if each.presumed and len(each.text) <= MAX_PRESUMED_LENGTH)
    distinct = {compute_text_key(message, message.letters): message for message, _ in presumed}
    return [
        message
        for batch in split_into_batches(distinct.values())
        for message, check in zip(batch.messages, detectors.check(batch, _NO_LINK_LISTS), strict=True)
        if _is_ordinary(message, check)
    ]


def _is_ordinary(message: ParsedMessage, check: Check) -> bool:
    """Return whether `message` is chat. A flag may have caught one of the guild's own phrases or links."""
    if check.text_score > 0:
        return False
    if not check.detections or is_short_phrase(message):
        return True
    has_only_flagged_link = all(each.reason.kind == "flagged_link" for each in check.detections)
    return has_only_flagged_link and not is_quote_or_warning(message.cased_text)


def _compute_familiar_keys(chat: Sequence[ParsedMessage]) -> frozenset[int]:
    """Return the digests of the short phrases, and of the frequent pages and sites, in `chat`."""
    phrases = [compute_text_key(message, message.letters) for message in chat if is_short_phrase(message)]
    link_keys = [list(map(compute_link_keys, message.links)) for message in chat]
    counts = Counter(key for each in link_keys for key in {key for keys in each for key in (keys.path, keys.site)})
    return frozenset([*phrases, *(key for key, count in counts.items() if count >= _MIN_FAMILIAR_MESSAGE_COUNT)])
