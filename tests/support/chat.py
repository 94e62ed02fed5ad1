"""Synthetic chat in which each member has distinctive words."""

import json
import random

_COMMON_WORDS = "今日 明日 公園 電車 仕事 映画 ご飯 天気 the and today really maybe later game coffee 오늘 진짜".split()  # noqa: SIM905
_WORDS_BY_AUTHOR = [
    ["花見", "桜餅", "ですね", "散歩"],
    ["ramen", "lol", "omg", "gonna"],
    ["배고프다", "ㅋㅋㅋ", "치킨", "대박"],
    ["Indeed,", "compiler", "however", "therefore"],
]
MEMBERS = ("aki", "ben", "chul", "dana")
QUERY_TEXTS = ["公園で花見ですね", "omg ramen later lol", "진짜 치킨 ㅋㅋㅋ", "the compiler however", "今日 coffee"]
DISTINCTIVE_WORDS = [word for habits in _WORDS_BY_AUTHOR for word in habits]


def generate_chat_lines(count, seed=0):
    """Yield `count` pairs of an index into `MEMBERS` and a text."""
    rng = random.Random(seed)
    for _ in range(count):
        author_index = rng.randrange(len(MEMBERS))
        # Mixing in other authors' words keeps probabilities away from 0 and 1, where a wrong count would go undetected.
        words = [
            *rng.choices(_COMMON_WORDS, k=5),
            rng.choice(_WORDS_BY_AUTHOR[author_index]),
            rng.choice(DISTINCTIVE_WORDS),
        ]
        yield author_index, " ".join([*rng.sample(words, len(words)), str(rng.randrange(1000))])


def write_chat(path, count, seed=0, authors=MEMBERS):
    rows = ({"author": authors[author_index], "text": text} for author_index, text in generate_chat_lines(count, seed))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path
