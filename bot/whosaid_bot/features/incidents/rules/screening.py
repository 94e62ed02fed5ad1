"""Keeps spam out of the history that backfill and catch-up learn."""

from collections.abc import Sequence

from whosaid_bot.features.incidents.rules.assessment import check_texts
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_classifier.spam import Strength


async def drop_spam(guild_context: GuildContext, messages: Sequence[Message]) -> list[Message]:
    """Return `messages` without those whose text is strong or confirmed evidence."""
    checks = await check_texts(guild_context, messages)
    return [message for message, check in zip(messages, checks, strict=True) if (check.strength or 0) < Strength.STRONG]
