"""The libraries that split a run of Japanese into words, behind one interface.

Both find the cheapest path through IPADIC, so they agree on nearly every word. fugashi, the `fast` extra, is tens of
times faster. Neither is imported until the first Japanese text, so a guild that has none never loads a dictionary.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any, Literal, Protocol

TokenizerName = Literal["janome", "fugashi"]


class Tokenizer(Protocol):
    """Splits a run of kana and kanji. It may be called from several threads."""

    def tokenize(self, run: str) -> list[str]:
        """Return the words of `run` as written."""

    def lemmatize(self, run: str) -> list[str]:
        """Return the words of `run` in their dictionary forms."""

    def tag(self, run: str) -> list[str]:
        """Return each word's part of speech and its subtype, such as 名詞,一般, or "*" if it is not in IPADIC."""


class JanomeTokenizer:
    """janome, in pure Python. Its own caches hold entries of its dictionary and single characters, never a text."""

    def __init__(self) -> None:
        import janome.tokenizer

        self._janome: Any = janome.tokenizer.Tokenizer()
        # janome reads its prefix cache outside its own lock.
        self._lock = threading.Lock()

    def tokenize(self, run: str) -> list[str]:
        with self._lock:
            return list(self._janome.tokenize(run, wakati=True))

    def lemmatize(self, run: str) -> list[str]:
        with self._lock:
            return [token.base_form for token in self._janome.tokenize(run)]

    def tag(self, run: str) -> list[str]:
        with self._lock:
            return [
                "*" if token.node_type == "UNKNOWN" else ",".join(token.part_of_speech.split(",")[:2])
                for token in self._janome.tokenize(run)
            ]


class FugashiTokenizer:
    """MeCab through fugashi. It asks for text output, since fugashi keeps every word of the nodes that it returns."""

    def __init__(self) -> None:
        import fugashi
        import ipadic

        self._surface_tagger = fugashi.GenericTagger(f"{ipadic.MECAB_ARGS} -Owakati")
        # Field 6 of an entry is its base form. An unknown word has none, and stands for itself (%m).
        self._lemma_tagger = fugashi.GenericTagger(rf"{ipadic.MECAB_ARGS} -F '%f[6]\s' -U '%m\s' -E '\s'")
        self._part_tagger = fugashi.GenericTagger(rf"{ipadic.MECAB_ARGS} -F '%f[0],%f[1]\s' -U '*\s' -E '\s'")
        self._lock = threading.Lock()

    def tokenize(self, run: str) -> list[str]:
        with self._lock:
            return str(self._surface_tagger.parse(run)).split()

    def lemmatize(self, run: str) -> list[str]:
        with self._lock:
            return str(self._lemma_tagger.parse(run)).split()

    def tag(self, run: str) -> list[str]:
        with self._lock:
            # MeCab prints an absent subtype as an empty string.
            return [f"{tag}*" if tag.endswith(",") else tag for tag in str(self._part_tagger.parse(run)).split()]


_CLASS_BY_NAME: dict[TokenizerName, type[Tokenizer]] = {"janome": JanomeTokenizer, "fugashi": FugashiTokenizer}
_tokenizer_by_name: dict[TokenizerName, Tokenizer] = {}
_load_lock = threading.Lock()
_selected_name: TokenizerName | None = None


@cache
def list_installed_tokenizers() -> tuple[TokenizerName, ...]:
    """Return the names of the tokenizers that can be used, fastest first."""
    return ("fugashi", "janome") if find_spec("fugashi") and find_spec("ipadic") else ("janome",)


def tokenizer_name() -> TokenizerName:
    """Return the name of the tokenizer in use, without loading it."""
    return _selected_name or list_installed_tokenizers()[0]


@contextmanager
def use_tokenizer(name: TokenizerName) -> Iterator[None]:
    """Make every thread of this process use the tokenizer `name`, until the block ends."""
    global _selected_name
    if name not in list_installed_tokenizers():
        raise ValueError(
            f"The tokenizer {name!r} is not installed. Choose from: {', '.join(list_installed_tokenizers())}."
        )
    previous_name, _selected_name = _selected_name, name
    try:
        yield
    finally:
        _selected_name = previous_name


def get_tokenizer() -> Tokenizer:
    """Return the tokenizer in use, loading it the first time."""
    name = tokenizer_name()
    with _load_lock:
        if name not in _tokenizer_by_name:
            _tokenizer_by_name[name] = _CLASS_BY_NAME[name]()
        return _tokenizer_by_name[name]
