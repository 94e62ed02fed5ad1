"""Asks the author model whether a message is clearly in its author's style. A stolen account's message seldom is."""

import asyncio
from collections.abc import Collection, Sequence

from whosaid_bot.core import ingestion
from whosaid_bot.message import Message
from whosaid_bot.runtime.author_snapshot import to_training_post
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import messages as stored_messages
from whosaid_classifier.authors import AuthorModel, Post
from whosaid_classifier.own_words import own_words

MIN_MESSAGE_COUNT = 50
_MAX_LOAD_SECONDS = 3
_MIN_CUTOFF = 0.4
"""Above a third, so that three members who share the odds never reach it."""
_MIN_AUTHOR_COUNT = 3.5
_EVEN_ODDS_AUTHOR_COUNT = 14
"""Chosen on the training chats, so that about 1% of scams pass as their sender's style in guilds of any size."""


async def find_own_style_ids(guild_context: GuildContext, messages: Sequence[Message]) -> set[str]:
    """Return the ids of `messages` that are clearly in their author's style, each left out of the model's counts."""
    # The model ignores quotes and code, so it can't vouch for a message that mostly consists of them.
    messages = [message for message in messages if 2 * len(own_words(message.text)) > len(message.text)]
    if not messages or not await _load_model(guild_context):
        return set()
    snapshot = await guild_context.author_sync.get_snapshot()
    async with guild_context.database.begin_read(urgent=True) as tx:
        stored = await stored_messages.find_messages(tx, [message.id for message in messages])
        # The snapshot may not reflect an opt-out yet.
        opted_out_ids = await ingestion.find_ids_erased_with_author(tx, messages)
    messages = [message for message in messages if message.id not in opted_out_ids]
    learned_posts = {
        message.id: to_training_post(stored[message.id])
        for message in messages
        if message.id in stored and snapshot.includes_message(stored[message.id])
        if (stored[message.id].message.author, stored[message.id].message.text) == (message.author, message.text)
    }
    return await guild_context.executors.run_background(_select_own_style_ids, snapshot.model, messages, learned_posts)


def compute_cutoff(message_counts: Collection[int]) -> float:
    """Return the probability that an author must exceed, given each author's message count. It is 1 in a tiny guild.

    With few authors, any text is likely to be attributed to the sender by chance.
    """
    # The inverse Simpson index, to which members who seldom write add almost nothing.
    author_count = sum(message_counts) ** 2 / max(1, sum(count**2 for count in message_counts))
    if author_count < _MIN_AUTHOR_COUNT:
        return 1.0
    return max(_MIN_CUTOFF, 1 / (1 + (author_count / _EVEN_ODDS_AUTHOR_COUNT) ** 2))


async def _load_model(guild_context: GuildContext) -> bool:
    """Return whether the author model loaded within `_MAX_LOAD_SECONDS`. Alerts don't wait longer; loading goes on."""
    name = f"Loading the author model of {guild_context.name}"
    guild_context.tasks.start(name, guild_context.author_sync.get_snapshot)
    try:
        await asyncio.wait_for(guild_context.tasks.wait(name), _MAX_LOAD_SECONDS)
    except TimeoutError:
        return False
    return True


def _select_own_style_ids(model: AuthorModel, messages: Sequence[Message], learned_posts: dict[str, Post]) -> set[str]:
    counts = model.message_counts()
    cutoff = compute_cutoff(counts.values())
    return {
        message.id
        for message in messages
        if counts.get(message.author, 0) >= MIN_MESSAGE_COUNT
        and model.predict_author_probabilities(
            [learned_posts.get(message.id) or Post(message.author, message.text)],
            leave_one_out=message.id in learned_posts,
        )[0]
        > cutoff
    }
