"""Invented chat of any length, as load for speed and memory. It says nothing about accuracy.

python -m benchmarks.generated_chat 100000 --members 2000 --channels 20 > chat.jsonl
"""

import argparse
import json
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from whosaid_classifier.authors import Post

VOCABULARY_SIZE = 30_000
_HIRAGANA = "いんうしかのとたてなくきすこるにはもりつでまがらっれあさおけだちよそせ"
_KATAKANA = "ンースルトラリイクッタシドアレフカマロコテ"
_KANJI = "".join(map(chr, range(0x4E00, 0x9FA0, 14)))
_HANGUL = "".join(map(chr, range(0xAC00, 0xD7A0, 14)))
_LATIN = "etaoinshrdlcumwfgypbvkjxqz"


class ZipfSampler:
    """Samples from a sequence, the nth item 1/n as often as the first."""

    def __init__(self, items: Sequence[str], rng: random.Random) -> None:
        self._items, self._rng = items, rng
        self._weights = list(accumulate(1 / rank for rank in range(1, len(items) + 1)))

    def sample(self, count: int = 1) -> list[str]:
        return self._rng.choices(self._items, cum_weights=self._weights, k=count)


@dataclass(frozen=True)
class Language:
    words: ZipfSampler
    separator: str
    endings: Sequence[str]


def _create_languages(rng: random.Random) -> list[Language]:
    hiragana, katakana, kanji, hangul, latin = (
        ZipfSampler(letters, rng) for letters in (_HIRAGANA, _KATAKANA, _KANJI, _HANGUL, _LATIN)
    )

    def create_vocabulary(spell_word: Callable[[bool], list[str]]) -> ZipfSampler:
        return ZipfSampler(["".join(spell_word(rank < 60)) for rank in range(VOCABULARY_SIZE)], rng)

    def spell_japanese(is_common: bool) -> list[str]:
        if is_common:
            return hiragana.sample(rng.randint(1, 2))
        return rng.choice([kanji.sample(2), kanji.sample() + hiragana.sample(2), katakana.sample(rng.randint(3, 5))])

    english = create_vocabulary(lambda is_common: latin.sample(rng.randint(1, 4) if is_common else rng.randint(3, 8)))
    korean = create_vocabulary(lambda is_common: hangul.sample(rng.randint(1, 2) if is_common else rng.randint(2, 4)))
    return [
        Language(create_vocabulary(spell_japanese), "", ["。", "！", "？", "ｗｗ", "…", "〜", "笑"]),
        Language(english, " ", [".", "!", "?", "...", "lol", "😂"]),
        Language(korean, " ", [".", "!", "?", "ㅋㅋㅋ", "ㅠㅠ", "~"]),
    ]


def generate_chat(message_count: int, member_count: int = 50, channel_count: int = 1, seed: int = 0) -> Iterator[Post]:
    """Yield posts by members "1", "2", … in channels "1", "2", …, about three fifths in Japanese.

    Members, channels and words are all Zipfian, except that every member writes one of the first messages. A message's
    `words` are those it was made from, which lets a benchmark leave the tokenizer out; janome may tokenize otherwise.
    """
    rng = random.Random(seed)
    names = [str(index) for index in range(1, member_count + 1)]
    language_by_author = dict(zip(names, rng.choices(_create_languages(rng), (6, 3, 1), k=member_count), strict=True))
    endings_by_author = {name: rng.sample(language.endings, 2) for name, language in language_by_author.items()}
    authors, channels = ZipfSampler(names, rng), ZipfSampler([str(index) for index in range(1, channel_count + 1)], rng)
    for index in range(message_count):
        author = names[index] if index < member_count else authors.sample()[0]
        language = language_by_author[author]
        words = language.words.sample(min(1 + int(rng.lognormvariate(1.8, 0.7)), 100))
        if rng.random() < 0.7:
            words.append(rng.choice(endings_by_author[author]))
        yield Post(author, language.separator.join(words), channels.sample()[0], words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", type=int)
    parser.add_argument("--members", type=int, default=50)
    parser.add_argument("--channels", type=int, default=1)
    arguments = parser.parse_args()
    for row_id, post in enumerate(generate_chat(arguments.messages, arguments.members, arguments.channels), 1):
        print(json.dumps({"id": str(row_id), "author": post.author, "channel": post.channel, "text": post.text}))


if __name__ == "__main__":
    main()
