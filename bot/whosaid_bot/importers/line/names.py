"""Name boundary detection for LINE's PC export, which separates the name from the text with only a space.

A name is *confirmed* by a line that LINE generated, such as a placeholder or a notice. Other names are inferred from
the common prefix of an author's lines. A line that matches two names is reported to the user.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile

from whosaid_bot.importers.line.notices import CALL, PC_MEDIA, UNSENT_SUFFIX

_MAX_NAME_LENGTH = 40
_MAX_NAME_WORD_COUNT = 8
_MIN_LINE_COUNT_FOR_MULTIWORD_NAME = 5
_MIN_FIRST_WORD_COUNT = 3
_NAME_SUFFIX_MIN_RATIO = 0.3
"""A word that starts this fraction of an author's texts may be the rest of a longer name."""

JOINED_OR_LEFT = (
    r"が(?:グループ|トーク)?に?参加しました。?|が(?:グループ|トーク)?[をか]?ら?退[会出室]しました。?|"
    r" (?:joined|left) the (?:group|chat)\.?|已?(?:加入|退出|離開)(?:群組|聊天)。?"
)
_GENERATED_LINE = re.compile(
    rf"(.{{1,{_MAX_NAME_LENGTH}}}?)(?: (?:{PC_MEDIA}|(?:☎ )?(?:{CALL}))|{UNSENT_SUFFIX}|{JOINED_OR_LEFT})"
)


def extract_confirmed_name(body: str) -> str | None:
    """Return the name in `body`, a line without its time, if LINE generated the line. Otherwise return None."""
    match = _GENERATED_LINE.fullmatch(body)
    return match[1] if match else None


def iter_name_prefixes(body: str) -> Iterator[str]:
    """Yield each word prefix of `body` that could be a name, shortest first."""
    words = body.split(" ", _MAX_NAME_WORD_COUNT)[:_MAX_NAME_WORD_COUNT]
    return (" ".join(words[:count]) for count in range(1, len(words) + 1))


def infer_names(bodies: Iterable[str]) -> set[str]:
    """Return the names that are an unambiguous common prefix of the `bodies` with the same first word."""
    lines_by_first_word: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
    for body in bodies:
        words = tuple(body.split(" ", _MAX_NAME_WORD_COUNT)[:_MAX_NAME_WORD_COUNT])
        lines_by_first_word[words[0]].add(words)
    return {name for lines in lines_by_first_word.values() if (name := _find_common_name(lines))}


def _find_common_name(lines: Collection[tuple[str, ...]]) -> str | None:
    # Every line keeps at least its last word as its text.
    word_columns = zip(*(words[:-1] for words in lines), strict=False)
    common_words = [words[0] for words in takewhile(lambda words: len(set(words)) == 1, word_columns)]
    if not common_words:
        return None
    first_word_counts = Counter(words[len(common_words)] for words in lines)
    if len(common_words) > 1:
        is_unambiguous = (
            len(lines) >= _MIN_LINE_COUNT_FOR_MULTIWORD_NAME and len(first_word_counts) >= _MIN_FIRST_WORD_COUNT
        )
    else:
        has_single_parse = any(len(words) == 2 for words in lines)
        is_unambiguous = has_single_parse or len(first_word_counts) >= _MIN_FIRST_WORD_COUNT
    return " ".join(common_words) if is_unambiguous else None


def find_longer_names(name: str, texts: Collection[str]) -> set[str]:
    """Return `name` extended by each word that starts at least `_NAME_SUFFIX_MIN_RATIO` of its `texts`."""
    first_word_counts = Counter(
        text.split(" ")[0] for text in texts if " " in text and not text.startswith(("@", "<@"))
    )
    min_count = max(_MIN_FIRST_WORD_COUNT, _NAME_SUFFIX_MIN_RATIO * len(texts))
    return {f"{name} {word}" for word, count in first_word_counts.items() if count >= min_count}
