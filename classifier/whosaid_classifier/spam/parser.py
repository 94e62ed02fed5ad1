"""Parsing of a raw message into folded text and links."""

import re
from typing import NamedTuple, Self

from whosaid_classifier.spam.folding import (
    fold_keeping_case,
    is_obfuscated,
    needs_unicode_folding,
    normalize_width,
    remove_invisible,
    remove_markdown_in_words,
)
from whosaid_classifier.spam.links import Link, split_links
from whosaid_classifier.spam.spacing import has_letter_spacing, remove_letter_spacing

MENTION_MARK = "\ue000"
EVERYONE_MARK = "\ue001"
LINK_MARK = "\ue002"
STROKE_LETTERS = "ーㅡㆍ丨"
"""Letters by Unicode category that also serve as separators, and therefore do not count as letters."""

# The first character of any markdown, Discord markup, link or file name.
_SYNTAX = re.compile(r"[*_~|`\\<@#%/.](?:(?<!\.)|[a-zA-Z0-9])")
_FORGED_MARK = re.compile(f"[{MENTION_MARK}-{LINK_MARK}]")
_MENTION = re.compile(r"<@[!&]?[0-9]+>")
_EVERYONE = re.compile(r"@(?i:everyone|here)(?![a-zA-Z])")
_OTHER_MARKUP = re.compile(r"<(?:#|a?:\w+:|t:-?|(/[\w -]{1,98}):)[0-9]+(?::[a-zA-Z])?>")
_MEDIA_EXTENSION = re.compile(r"\.(?i:png|jpe?g|gif|webp|heic|mp4|mov|ogg|txt)(?!\S)")
_DEFAULT_FILE_NAME = re.compile(
    r"(?<!\S)(?:spoiler)?(?:image|img|unknown|untitled|photo|video|file|download|message|voice-message|pxl|dsc"
    rf"|screen ?shot|スクリーンショット|스크린샷|kakaotalk|[0-9])[0-9 ()-]{{0,30}}{_MEDIA_EXTENSION.pattern}",
    re.IGNORECASE,
)
_STYLES = {
    "bold": re.compile(r"\*\*[^*\n]{6}"),
    "underline": re.compile(r"__[^\W_]++ "),
    "heading": re.compile(r"#(?:(?<=^#)|(?<=^> #))#{0,2} ", re.MULTILINE),
    "spacer": re.compile("_ _"),
}
_NON_LETTERS = re.compile(rf"[\W_{STROKE_LETTERS}]+")
_MIN_LETTER_COUNT_BESIDE_LINK = 4


class ParsedMessage(NamedTuple):
    """A message as a reader sees it."""

    cased_text: str
    """One line of folded text, with a mark for each link, mention and `@everyone`."""
    links: tuple[Link, ...] = ()
    """One for each `LINK_MARK`."""
    styles: tuple[str, ...] = ()
    """The types of prominent markdown that folding removed."""
    is_obfuscated: bool = False
    has_letter_spacing: bool = False
    """Whether single letters were separated, so that word boundaries are unknown."""

    @property
    def text(self) -> str:
        """`cased_text` in lower case, which has the same length."""
        return self.cased_text.lower()

    @property
    def letters(self) -> str:
        """The letters and digits of `text`."""
        return _NON_LETTERS.sub("", self.text)

    @property
    def is_bare_link(self) -> bool:
        """Whether it consists of links and almost no words."""
        return bool(self.links) and len(self.letters) < _MIN_LETTER_COUNT_BESIDE_LINK

    def slice(self, start: int, end: int) -> Self:
        """Return `cased_text[start:end]` as a message of its own."""
        text, first_link = self.cased_text[start:end].strip(), self.cased_text.count(LINK_MARK, 0, start)
        return self._replace(cased_text=text, links=self.links[first_link : first_link + text.count(LINK_MARK)])


def parse_message(raw_text: str) -> ParsedMessage:
    """Fold `raw_text` and extract its links.

    >>> message = parse_message("Ｃ.l.a.i.m [here](https://Gift.example/a)")
    >>> message.letters, message.links[0].host
    ('claimhere', 'gift.example')
    """
    text = _replace_markup(raw_text if raw_text.isascii() else normalize_width(_FORGED_MARK.sub("", raw_text)))
    has_unicode_variants, has_spacing = needs_unicode_folding(text), has_letter_spacing(text)
    if has_unicode_variants or has_spacing or _SYNTAX.search(text):
        return _parse_syntax(text, has_unicode_variants, has_unicode_variants or has_spacing)
    return ParsedMessage(" ".join(text.split()))


def _parse_syntax(text: str, has_unicode_variants: bool, may_have_spacing: bool) -> ParsedMessage:
    joined_text = remove_markdown_in_words(text)
    visible_text = remove_invisible(joined_text) if has_unicode_variants else joined_text
    parts: list[str | Link] = []
    has_spacing = False
    # Links are extracted before folding, which would turn a homoglyph host into the host that it imitates.
    for part in split_links(visible_text):
        if isinstance(part, Link):
            parts.append(part)
            continue
        is_spaced = may_have_spacing and has_letter_spacing(part)
        has_spacing |= is_spaced
        folded = fold_keeping_case(remove_letter_spacing(part) if is_spaced else part)
        # Folding can reveal a link that was itself obfuscated.
        parts += [folded] if folded == part.strip() else split_links(folded)
    pieces = [LINK_MARK if isinstance(part, Link) else part.strip() for part in parts]
    cased_text = _EVERYONE.sub(EVERYONE_MARK, _replace_markup(" ".join(filter(None, pieces))))
    if _MEDIA_EXTENSION.search(cased_text):
        cased_text = _DEFAULT_FILE_NAME.sub("", cased_text)
    return ParsedMessage(
        cased_text.strip(),
        tuple([part for part in parts if isinstance(part, Link)]),
        tuple([name for name, pattern in _STYLES.items() if pattern.search(joined_text)]),
        has_spacing or joined_text != text or (has_unicode_variants and is_obfuscated(text)),
        has_spacing,
    )


def _replace_markup(text: str) -> str:
    """Replace mentions with a mark and commands with their name, and remove channels, custom emoji and timestamps."""
    return _OTHER_MARKUP.sub(r" \1 ", _MENTION.sub(MENTION_MARK, text)) if "<" in text else text
