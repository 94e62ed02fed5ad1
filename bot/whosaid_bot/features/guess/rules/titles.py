"""Derives a member's playful title from their habits."""

from collections.abc import Iterable

import regex

from whosaid_bot.locales import Catalogue
from whosaid_classifier.authors import Clue

_TRAIT_PATTERNS = {
    "laughter": regex.compile(r"[笑草ㅋㅎ]|^[wｗ]+$|(?i)\b(?:lol|lmao|ha(?:ha)+|hehe)\b"),
    "emoji": regex.compile(r"\p{Extended_Pictographic}(?<![‼⁉])|^:\w+:$|[♪☆♡]"),
    "emoticon": regex.compile(r"[:;]-?[()DPp3/]|\^|[ㅠㅜ]|[>＞][_<＜]|<3|^[xX]D$"),
    "drawl": regex.compile(r"[〜～~]|[ーぁぇぉ]$"),
    "ellipsis": regex.compile(r"…|[.・。、]{2}"),
    "question": regex.compile(r"[?？]"),
    "exclamation": regex.compile(r"[!！‼]"),
    "polite": regex.compile(r"で[すし]|ま[すしせ]|니다|요$|(?i)\b(?:please|thanks?|sorry)\b"),
    "punctuation": regex.compile(r"^\p{P}+$"),
}
"""In order of precedence. They apply to a habit's text."""
_NAMED_HABITS = ("lower_case", "upper_case", "no_end_mark", "short", "long", "lines", "mention", "link")
_CATCHPHRASE = "catchphrase"
TRAITS = (*_TRAIT_PATTERNS, *(kind.replace("_", "-") for kind in _NAMED_HABITS), _CATCHPHRASE)


def format_title(translate: Catalogue, habits: Iterable[Clue]) -> str:
    """Return a noun for the trait of the first of `habits`, with an adjective for the next different trait."""
    match list(dict.fromkeys(map(_get_trait, habits))):
        case [first, second, *_]:
            return translate(
                "title", noun=translate(f"title-{first}"), adjective=translate(f"title-{second}-adjective")
            )
        case [only]:
            return translate(f"title-{only}")
    return translate("title-none")


def _get_trait(habit: Clue) -> str:
    if habit.kind in _NAMED_HABITS:
        return habit.kind.replace("_", "-")
    return next((trait for trait, pattern in _TRAIT_PATTERNS.items() if pattern.search(habit.text)), _CATCHPHRASE)
