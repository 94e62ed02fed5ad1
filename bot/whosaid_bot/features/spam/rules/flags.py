"""Maps moderators' reactions to spam labels."""

import re
from collections.abc import Set
from typing import NamedTuple

from whosaid_bot.core import labels
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.config import Config
from whosaid_bot.storage.labels import Label, LabelSource

_CUSTOM_EMOJI = re.compile(r"<?(?:a?:)?\w+:(\d{13,20})>?")
_VARIATION_SELECTOR = "\ufe0f"


class LabelReaction(NamedTuple):
    """One member's reaction with the spam or the not-spam emoji."""

    member: str
    spam: bool
    via: LabelSource


def get_emoji_key(emoji: object) -> str:
    """Return a stable key for `emoji`. Custom emoji can be renamed, and clients differ on the variation selector."""
    custom_match = _CUSTOM_EMOJI.fullmatch(str(emoji))
    return custom_match[1] if custom_match else str(emoji).replace(_VARIATION_SELECTOR, "")


def get_emoji_verdict(config: Config, emoji: object) -> bool | None:
    """Return True for the spam emoji, False for the not-spam emoji, and None for any other."""
    return {get_emoji_key(config.ham_emoji): False, get_emoji_key(config.spam_emoji): True}.get(get_emoji_key(emoji))


async def remove_reaction(guild_context: GuildContext, message_id: str, reaction: LabelReaction) -> None:
    """Remove the label that `reaction` created on the message, if any."""
    await labels.remove_reaction_labels(guild_context, message_id, lambda label: _get_reaction(label) == reaction)


async def clear_reactions(guild_context: GuildContext, message_id: str, *, spam: bool | None = None) -> None:
    """Remove the message's reaction labels whose verdict equals `spam`, or all of them if `spam` is None."""
    await labels.remove_reaction_labels(guild_context, message_id, lambda label: spam is None or label.is_spam == spam)


async def reconcile_labels(
    guild_context: GuildContext, message_id: str, current_reactions: Set[LabelReaction]
) -> list[LabelReaction]:
    """Remove the labels that have no reaction in `current_reactions`, and return the reactions that have no label yet.

    A label created before the emoji setting changed cannot be matched, and is kept. A reaction whose label was manually
    undone is not returned.
    """
    reaction_labels, undone_moderator_ids = await labels.get_reaction_labels(guild_context, message_id)

    def is_reaction_removed(label: Label) -> bool:
        return (
            _get_reaction(label) not in current_reactions and label.created_at >= guild_context.config.emoji_changed_at
        )

    await labels.remove_reaction_labels(guild_context, message_id, is_reaction_removed)
    unlabelled_reactions = current_reactions - {_get_reaction(label) for label in reaction_labels}
    return sorted(reaction for reaction in unlabelled_reactions if reaction.member not in undone_moderator_ids)


def _get_reaction(label: Label) -> LabelReaction:
    return LabelReaction(label.moderator, label.is_spam, label.via)
