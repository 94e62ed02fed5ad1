"""The mapping from reactions to labels."""

import pytest

from whosaid_bot.core import labels
from whosaid_bot.features.spam.rules import flags
from whosaid_bot.features.spam.rules.flags import LabelReaction, get_emoji_verdict
from whosaid_bot.message import Message
from whosaid_bot.storage.config import Config

MESSAGE = Message("1", "author", "buy gold", "channel")
FLAG, SUPER_FLAG = LabelReaction("ann", True, "reaction"), LabelReaction("ann", True, "super-reaction")
CORRECTION = LabelReaction("bob", False, "reaction")


@pytest.fixture
async def guild_context(guild_registry):
    context = await guild_registry.open("1")
    for reaction in (FLAG, SUPER_FLAG, CORRECTION):
        await labels.label_message(context, MESSAGE, spam=reaction.spam, moderator=reaction.member, via=reaction.via)
    await labels.label_message(context, MESSAGE, spam=True, moderator="ann", via="button")
    return context


async def get_remaining_reactions(guild_context):
    return {
        LabelReaction(label.moderator, label.is_spam, label.via)
        for label in await labels.list_newest_labels(guild_context, None)
    }


def test_emoji_matches_without_its_variation_selector_and_after_renaming():
    config = Config(spam_emoji="<:bin:123456789012345678>")
    emoji = ["<a:renamed:123456789012345678>", "🕊", "🕊️", "<:bin:876543210987654321>", "🚫"]
    assert [get_emoji_verdict(config, variant) for variant in emoji] == [True, False, False, None, None]


async def test_removing_a_reaction_removes_only_its_own_label(guild_context):
    before = await get_remaining_reactions(guild_context)
    await flags.remove_reaction(guild_context, MESSAGE.id, LabelReaction("carl", True, "reaction"))
    await flags.remove_reaction(guild_context, MESSAGE.id, SUPER_FLAG)
    assert before - await get_remaining_reactions(guild_context) == {SUPER_FLAG}


async def test_clearing_reactions_leaves_the_labels_by_button(guild_context):
    await flags.clear_reactions(guild_context, MESSAGE.id, spam=True)
    assert await get_remaining_reactions(guild_context) == {CORRECTION, LabelReaction("ann", True, "button")}
    await flags.clear_reactions(guild_context, MESSAGE.id)
    assert await get_remaining_reactions(guild_context) == {LabelReaction("ann", True, "button")}


async def test_reconcile_removes_stale_labels_and_returns_new_reactions_except_undone_ones(guild_context):
    await labels.remove_labels(guild_context, await labels.list_newest_labels(guild_context, "bob"))
    new_reaction = LabelReaction("carl", True, "reaction")
    assert await flags.reconcile_labels(guild_context, MESSAGE.id, {FLAG, CORRECTION, new_reaction}) == [new_reaction]
    assert await get_remaining_reactions(guild_context) == {FLAG, LabelReaction("ann", True, "button")}


async def test_labels_created_with_a_previous_emoji_are_kept(guild_context):
    before = await get_remaining_reactions(guild_context)
    await guild_context.update_config(emoji_changed_at=guild_context.clock() + 1)
    await flags.reconcile_labels(guild_context, MESSAGE.id, set())
    assert await get_remaining_reactions(guild_context) == before
