"""Discord markup replaced by placeholders, so that ids, names and URLs never become features."""

import re
import unicodedata
from itertools import groupby

import regex

MENTION = "\ue000"
CHANNEL = "\ue001"
LINK = "\ue002"
TIME = "\ue003"

_REPLACEMENT = "\ufffd"
_LONG_COMBINING_RUN = regex.compile(r"\p{M}{30,}+")
_MAX_UNSORTED_LENGTH = 200
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")

# A URL is ASCII, so it ends where Japanese or Korean begins. Brackets belong to it only in pairs, and
# punctuation at its end belongs to the sentence.
_URL_CHARACTER = r"[A-Za-z0-9\-._~:/?#@!$&'*+,;=%À-ÖØ-öø-ɏЀ-ӿ]"
_BRACKETED = rf"\({_URL_CHARACTER}*+\)|\[{_URL_CHARACTER}*+\]"
LINK_PATTERN = rf"(?ai:https?)://(?:{_URL_CHARACTER}|{_BRACKETED})+(?<![.,:;!?'*~])"

# Exports spell a channel as #name and a member or role as @name. Masking those spellings in live text too makes
# both give the same features. A bare number (#1, @3) is not a name.
_CHANNEL_NAME = r"(?!\d++(?![^\W\d]|-))[^\s!-,./:-@\[-^`{-~、。，．！？…（）「」]{1,100}+(?: \[voice\])?"
_MEMBER_NAME = r"(?!everyone|here(?![a-z])|\d)\w(?:[.-]?\w){0,31}+"

_MARKUP = re.compile(
    rf"""(?P<link>{LINK_PATTERN})"""
    rf"""|(?P<mention><@[!&]?[0-9]+>|(?<![\w@])@{_MEMBER_NAME})"""
    rf"""|(?P<channel><#[0-9]+>|(?<![A-Za-z0-9&#])#{_CHANNEL_NAME})"""
    r"""|(?P<time><t:-?[0-9]+(?::[A-Za-z])?>)"""
    r"""|<a?(?P<emoji>:\w+:)[0-9]+>"""
    r"""|<(?P<command>/[\w -]{1,98}):[0-9]+>"""
    rf"""|(?P<forged>[{MENTION}-{TIME}])"""
)
_PLACEHOLDER_BY_GROUP = {"link": LINK, "mention": MENTION, "channel": CHANNEL, "time": TIME, "forged": _REPLACEMENT}
_MARKUP_INDICATOR = re.compile(f"[<@#/{MENTION}-{TIME}]")


def sanitize_text(text: str) -> str:
    """Replace NUL and lone surrogates, which SQLite and janome reject."""
    return text if text.isprintable() else _UNSTORABLE.sub(_REPLACEMENT, text)


def mask_markup(text: str) -> str:
    """Replace each mention, channel, link and timestamp by a placeholder, and a custom emoji by `:name:`.

    A placeholder that `text` already contains is replaced, so that nobody can forge one. Apply this once, to raw text.

    >>> mask_markup("<@42> 見て https://example.com/aすごい <:neko:7>") == f"{MENTION} 見て {LINK}すごい :neko:"
    True
    """
    # Whether が is one code point or two depends on the program that saved it, not on the author.
    text = _normalize_nfc(sanitize_text(text))
    if _MARKUP_INDICATOR.search(text):
        text = _MARKUP.sub(_replace_markup, text)
    return text.strip()


def _normalize_nfc(text: str) -> str:
    """Return `text` in NFC, in near-linear time.

    Python orders a run of combining marks by insertion sort, so the long runs of a long text are sorted first.
    """
    if len(text) > _MAX_UNSORTED_LENGTH and not text.isascii():
        text = _LONG_COMBINING_RUN.sub(_sort_combining_marks, text, concurrent=False)
    return unicodedata.normalize("NFC", text)


def _sort_combining_marks(run: regex.Match[str]) -> str:
    marks = "".join([unicodedata.normalize("NFD", character) for character in run[0]])
    # A mark of class 0 never moves, and nothing moves past it.
    groups = groupby(marks, key=lambda character: unicodedata.combining(character) > 0)
    return "".join(["".join(sorted(group, key=unicodedata.combining)) for _, group in groups])


def _replace_markup(markup: re.Match[str]) -> str:
    group_name = str(markup.lastgroup)
    return _PLACEHOLDER_BY_GROUP.get(group_name) or markup[group_name]
