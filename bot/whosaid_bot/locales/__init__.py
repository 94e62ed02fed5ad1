"""The Fluent message catalogues, and formatting of a guess's evidence."""

from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from whosaid_classifier.authors import Clue

LANGUAGES = ("ja", "en", "ko")


class Catalogue:
    """One language's messages. Call it with a message id and that message's Fluent variables."""

    def __init__(self, language: str) -> None:
        # Imported lazily: `--json` output needs no catalogue, and starts faster without the import.
        from fluent.runtime import FluentBundle, FluentResource

        self._bundle = FluentBundle([language], use_isolating=False)
        for file in (files(__name__) / language).iterdir():
            self._bundle.add_resource(FluentResource(file.read_text("utf-8")))

    def __call__(self, key: str, /, **variables: object) -> str:
        pattern = self._bundle.get_message(key).value
        assert pattern is not None
        text, errors = self._bundle.format_pattern(pattern, variables)
        if errors:
            raise errors[0]
        return str(text)

    def format_clue(self, clue: Clue, escaped_text: str) -> str:
        """Return the localized description of `clue`. `escaped_text` is its text, escaped for the output medium."""
        ratio = round(clue.ratio) if clue.ratio >= 10 else round(clue.ratio, 1)
        return self("clue", habit=self.format_habit(clue, escaped_text), ratio=ratio)

    def format_habit(self, clue: Clue, escaped_text: str) -> str:
        """Return `format_clue` without the ratio."""
        return self(f"clue-{clue.kind.replace('_', '-')}", text=escaped_text)


def get_language(locale: str) -> str:
    """Return the language of a Discord locale such as `en-GB`, or English where there is no catalogue."""
    language = locale.partition("-")[0]
    return language if language in LANGUAGES else "en"


# Erasure: the cache contains only catalogue strings.
@cache
def get_catalogue(language: str) -> Catalogue:
    """Return the catalogue of one of `LANGUAGES`."""
    return Catalogue(language)


def format_bar(fraction: float) -> str:
    """Render `fraction`, from 0 to 1, as a bar of ten block characters."""
    filled_count = round(fraction * 10)
    return "█" * filled_count + "░" * (10 - filled_count)
