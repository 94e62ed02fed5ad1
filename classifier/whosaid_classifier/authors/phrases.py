"""The parts of a message that a reader would recognise as clues, and their labels.

The model counts every run of characters, but 「すね」 or a lone 「で」 means nothing to a reader. A clue is a whole
word, a phrase of two, a sentence ending, an emoji or a run of symbols, and always one that has a count of its own.
"""

import re
from bisect import bisect, bisect_left
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import regex

from whosaid_classifier.authors.features import NULL_FEATURE, MessageFeatures
from whosaid_classifier.authors.ngrams import MAX_NGRAM_LENGTH
from whosaid_classifier.authors.records import Clue, ClueKind
from whosaid_classifier.authors.streams import Stream, find_named_habits
from whosaid_classifier.markup import CHANNEL, LINK, MENTION, TIME

_PLACEHOLDERS = frozenset(MENTION + CHANNEL + LINK + TIME)
_KIND_BY_PLACEHOLDER: dict[str, ClueKind] = {MENTION: "mention", LINK: "link"}
_FULL_WIDTH = re.compile("[！-～]+")
_HALF_WIDTH = re.compile("[!?()~,.]+|[｡-ﾟ]+")
_MEANINGLESS_SYMBOL = regex.compile(r"[\p{Ps}\p{Pe}_:;/ﾞﾟ]?|[\p{C}\p{M}]+")
"""Half a pair of brackets, part of an emoticon, or invisible characters."""
_JAPANESE = re.compile("[ぁ-ヺ一-鿿]")
_KANJI_OR_DIGIT = re.compile(r"[一-鿿々\d]")
_SHORT_WORDS = re.compile(
    "[私僕俺笑草헐음걍넘짱굿]|うん|はい|ええ|おお|まあ|でも|あと|もう|ほぼ|ぜひ|まじ|うち|わい|[あえおかなねへほまよわ][ーぁぇぉ]"
)
"""Whole words, though as short as a fragment."""
_FRAGMENT = re.compile(
    r"""[ぁ-ゖー]{1,2} | [ァ-ー一-鿿가-힣々] | \d+                     # too short, or only a number
      | [ぁぃぅぇぉっゃゅょんー].*                                    # no word starts so
      | .*(?:[^あえおわ]っ|まし|ませ|でし|でしょ|ましょ|だろ)          # a stem: 行っ(た), まし(た)""",
    re.VERBOSE,
)
_PARTICLES = re.compile(
    "という|っ?ていう|として|について|によって|にとって|に対して|けれども?|[くぐ]らい|ながら|ばかり|なんて|られる|させる"
    "|[은는이가을를의에도로와과만]|에서|으로|(?i:an?|the|to|of|in|on|at|for|be|is|are|was|it|and|that|[st])"
)
_COMPLETE_SUFFIXES = re.compile("[ただて]|ます|ない|た[いら]|てる|ちゃう|ら?れる|そう|すぎる")
_SUFFIXES = re.compile(
    f"{_COMPLETE_SUFFIXES.pattern}|[うんばずぬれせ]|ま(?:しょ?|せ)|[なた](?:かっ|く|きゃ|けれ)|たり|ちゃっ?|られ|せる|させ|ながら|すぎ"
)
"""Inflectional suffixes of verbs and adjectives. The tokenizer splits 食べたい into 食べ and たい."""
_ENDING_OR_EMOTICON = re.compile(
    r"""(?P<emoticon>
        [:;]-?[)(] | (?<!\S)[:;][DPp3/](?!\S) | \(?\^[_o-]?\^\)? | [>＞][_<＜]<? | <3 | [(（][笑泣汗][)）] | [!！][?？]
    )
    | (?:
        (?:です|でした|でしょう?|ます|ました|ません|ましょう?|っす|だった|だろう?|じゃん|かも|けど)[かよねなわぞ]{0,2}[ーぁぇぉ]*
      | [かなねよわ][ーぁぇぉ]+
      | (?:[だや][よねなわぞで]|よ[ねな]|か[なね]|の[よね]|わ[よね]|っけ|やん|もん)[ねな]?[ーぁぇぉ]*
      | 습니다|[입합]니다|[네어아해에예세군지데까나]요|는데|구나|잖아|거든|더라|[했있없였었았][다음어]|[하한인]듯
    )(?![ぁ-ヺ一-鿿가-힣])""",
    re.VERBOSE,
)


class ClueLabel(NamedTuple):
    """How a clue is shown."""

    kind: ClueKind
    text: str


class Phrase(NamedTuple):
    """A part of a message that can be a clue."""

    label: ClueLabel
    feature_id: int
    words: range
    """The indexes of the words that it covers."""


def get_deduplication_key(clue: ClueLabel | Clue) -> str:
    """Return a key that is equal for clues that say the same: ㅋㅋ and ㅋㅋㅋ, or "writes ！" and "ends with ！"."""
    is_one_character_repeated = len(set(clue.text)) == 1
    return clue.text[0] if is_one_character_repeated else clue.text or clue.kind


def label_word(word: str, *, in_japanese: bool = False) -> ClueLabel | None:
    """Return the label of a word or a run of symbols, or None if it means nothing alone."""
    if not _PLACEHOLDERS.isdisjoint(word):
        return ClueLabel(_KIND_BY_PLACEHOLDER[word], "") if word in _KIND_BY_PLACEHOLDER else None
    if _MEANINGLESS_SYMBOL.fullmatch(word):
        return None
    if _FULL_WIDTH.fullmatch(word):
        return ClueLabel("full_width", word)
    if in_japanese and _HALF_WIDTH.fullmatch(word):
        return ClueLabel("half_width", word)
    if not any(map(str.isalnum, word)):
        return ClueLabel("symbol", word)
    is_fragment = _PARTICLES.fullmatch(word) or _FRAGMENT.fullmatch(word)
    return None if is_fragment and not _SHORT_WORDS.fullmatch(word) else ClueLabel("word", word)


class PhraseFinder:
    """Finds the recognisable parts of one message."""

    def __init__(self, features: MessageFeatures) -> None:
        self._features = features
        self._words = features.words
        self._in_japanese = bool(_JAPANESE.search(features.text))
        self.word_starts = self._find_word_starts()
        columns = slice(*features.stream_starts[Stream.WORDS : Stream.WORDS + 2])
        self.word_ngram_ids: list[list[int]] = features.feature_ids[columns, :2].T.tolist()
        """(2, words + 2): the feature id of each word and pair of words. Column 0 is the start symbol."""

    def iter_word_ngram_indexes(self) -> Iterator[tuple[int, int]]:
        """Yield every extent and column of `word_ngram_ids`."""
        return product(range(2), range(len(self._words) + 2))

    def iter_habits(self) -> Iterator[Phrase]:
        """Yield the named habits of the whole message."""
        feature_ids = self._features.feature_ids[self._features.stream_starts[Stream.HABITS] :, 0].tolist()
        for habit, feature_id in zip(find_named_habits(self._features.text), feature_ids, strict=False):
            yield Phrase(ClueLabel(habit, ""), feature_id, range(0))

    def iter_endings(self) -> Iterator[Phrase]:
        """Yield sentence endings and emoticons such as :), the last with its closing symbols if they are few."""
        text, feature_ids = self._features.text, self._features.feature_ids
        for ending in _ENDING_OR_EMOTICON.finditer(text):
            start, stop = ending.span()
            tail = text[start:]
            is_last = not any(map(str.isalnum, text[stop:])) and _PLACEHOLDERS.isdisjoint(tail)
            if is_last and len(tail) < MAX_NGRAM_LENGTH and tail.isprintable():
                label, feature_id, stop = ClueLabel("ends", tail), feature_ids.item(start + 1, len(tail)), len(text)
            elif stop - start < MAX_NGRAM_LENGTH:
                kind: ClueKind = "symbol" if ending["emoticon"] else "word"
                label, feature_id = ClueLabel(kind, ending[0]), feature_ids.item(start + 1, stop - start - 1)
            else:
                continue
            yield Phrase(
                label, feature_id, range(bisect(self.word_starts, start) - 1, bisect_left(self.word_starts, stop))
            )

    def get_word_phrase(self, extent: int, column: int) -> Phrase | None:
        """Return the word or pair at `word_ngram_ids[extent][column]`, or None if a reader would not recognise it."""
        first, last = column - 1, column - 1 + extent
        is_at_start, is_at_end = first < 0, last >= len(self._words)
        first, last = max(first, 0), min(last, len(self._words) - 1)
        feature_id = self.word_ngram_ids[extent][column]
        if feature_id == NULL_FEATURE or first > last or self._is_stem(last):
            return None
        label = self._label_word(first) if first == last else self._label_pair(first)
        if label and (is_at_start or is_at_end):
            label = ClueLabel("starts" if is_at_start else "ends", label.text) if label.text else None
        return Phrase(label, feature_id, range(first, last + 1)) if label else None

    def _label_word(self, index: int) -> ClueLabel | None:
        word, start = self._words[index], self.word_starts[index]
        if len(word) == 1 and word.isalpha() and word.isascii() and self._features.text.endswith((":", ";"), 0, start):
            return None  # The letter of an emoticon.
        if "一" <= word[:1] <= "鿿":
            before, after = "".join(self._words[max(index - 1, 0) : index]), "".join(self._words[index + 1 : index + 2])
            # 猫 in 猫が好き is a word, but neither 三 in 三月 nor 更かし in 夜更かし is.
            if len(word) == 1:
                return None if _KANJI_OR_DIGIT.search(before[-1:] + after[:1]) else ClueLabel("word", word)
            if _KANJI_OR_DIGIT.fullmatch(before):
                return None
        return label_word(word, in_japanese=self._in_japanese)

    def _label_pair(self, index: int) -> ClueLabel | None:
        first, second = self._words[index : index + 2]
        start, stop = self.word_starts[index], self.word_starts[index + 1] + len(second)
        text = " ".join(self._features.text[start:stop].split())
        if not _PLACEHOLDERS.isdisjoint(text) or not (first[-1:].isalnum() and second[:1].isalnum()):
            return None
        if not _JAPANESE.search(text):
            # An English article or preposition leads its phrase, while a Korean particle trails the word before.
            is_empty_phrase = _PARTICLES.fullmatch(first) and (_PARTICLES.fullmatch(second) or not first.isascii())
            return None if is_empty_phrase else ClueLabel("word", text)
        is_word_start = not "ぁ" <= first[0] <= "ゖ" or first in ("お", "ご")
        is_inflected = _COMPLETE_SUFFIXES.fullmatch(second) and _can_inflect(first)
        is_compound = not "ぁ" <= second[0] <= "ゖ" and not "ぁ" <= second[-1] <= "ゖ"
        return ClueLabel("word", text) if is_word_start and (is_inflected or is_compound) else None

    def _is_stem(self, index: int) -> bool:
        """Return whether the word at `index` is a stem that the next word completes."""
        is_last = index + 1 == len(self._words)
        return not is_last and _can_inflect(self._words[index]) and bool(_SUFFIXES.fullmatch(self._words[index + 1]))

    def _find_word_starts(self) -> list[int]:
        """Return the offset of each word in the masked text."""
        starts, offset = [], 0
        for word in self._words:
            offset = max(self._features.text.find(word, offset), offset)
            starts.append(offset)
            offset += len(word)
        return starts


def _can_inflect(word: str) -> bool:
    return "ぁ" <= word[-1:] <= "ゖ" or word in ("見", "来", "寝", "出", "着", "似", "居")
