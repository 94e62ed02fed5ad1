"""Translated command descriptions: `await bot.tree.set_translator(CatalogueTranslator())` before syncing."""

import discord
from discord import app_commands

from whosaid_bot.locales import get_catalogue, get_language


def make_locale_str(key: str) -> app_commands.locale_str:
    """Return the English text of the message `key`, tagged for translation by `CatalogueTranslator`."""
    return app_commands.locale_str(get_catalogue("en")(key), whosaid_key=key)


class CatalogueTranslator(app_commands.Translator):
    """Translates whosaid's strings, and delegates all others to the host bot's translator, `others`, if given."""

    def __init__(self, others: app_commands.Translator | None = None) -> None:
        self._fallback_translator = others

    async def load(self) -> None:
        if self._fallback_translator:
            await self._fallback_translator.load()

    async def unload(self) -> None:
        if self._fallback_translator:
            await self._fallback_translator.unload()

    async def translate(
        self, string: app_commands.locale_str, locale: discord.Locale, context: app_commands.TranslationContextTypes
    ) -> str | None:
        key = string.extras.get("whosaid_key")
        if key is None:
            return (
                await self._fallback_translator.translate(string, locale, context)
                if self._fallback_translator
                else None
            )
        language = get_language(locale.value)
        return None if language == "en" else get_catalogue(language)(key)
