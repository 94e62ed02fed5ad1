"""Tokenizes messages, and retokenizes stored messages when the tokenizer or its rules change."""

from collections.abc import Sequence

from whosaid_bot.core.unlearning import reinsert_messages, run_in_executor
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import message_queries, messages
from whosaid_bot.storage.messages import Tokenization
from whosaid_classifier.own_words import own_words
from whosaid_classifier.tokenizers import tokenizer_name
from whosaid_classifier.words import WORDS_VERSION
from whosaid_classifier.words import tokenize_texts as tokenize_words

_BATCH_SIZE = 250


def get_tokenizer_version() -> str:
    """Return a version string that changes whenever any text may be tokenized differently."""
    return f"{tokenizer_name()} {WORDS_VERSION}"


def tokenize_texts(texts: Sequence[str]) -> list[Tokenization]:
    """Strip quotes, code and commands from each of `texts` and tokenize the rest. May run in a worker process."""
    own_texts, tokenizer_version = [own_words(text) for text in texts], get_tokenizer_version()
    return [
        Tokenization(words, None if own_text == text else own_text, tokenizer_version)
        for text, own_text, words in zip(texts, own_texts, tokenize_words(own_texts), strict=True)
    ]


def schedule_retokenize(guild_context: GuildContext) -> None:
    """Run `retokenize_messages` in the background."""
    guild_context.tasks.start(
        f"Retokenizing the messages of {guild_context.name}", lambda: retokenize_messages(guild_context)
    )


async def retokenize_messages(guild_context: GuildContext) -> None:
    """Retokenize the messages stored with another tokenizer version.

    Progress is saved, so it resumes after a restart.
    """
    tokenizer_version = get_tokenizer_version()
    async with guild_context.database.begin_read() as tx:
        checked_seq, last_seq = (
            await message_queries.get_retokenize_progress(tx, tokenizer_version),
            await messages.get_last_seq(tx),
        )
    while checked_seq < last_seq:
        async with guild_context.database.begin_read() as tx:
            outdated_messages, checked_seq = await message_queries.list_messages_to_retokenize(
                tx, tokenizer_version, checked_seq, last_seq, _BATCH_SIZE
            )
        async with guild_context.retokenize_lock:
            tokenized_texts = await run_in_executor(
                guild_context, tokenize_texts, [stored_message.message.text for stored_message in outdated_messages]
            )
        retokenized_by_seq = {
            stored_message.seq: stored_message._replace(tokenization=tokenized_text)
            for stored_message, tokenized_text in zip(outdated_messages, tokenized_texts, strict=True)
        }
        async with guild_context.database.begin_write() as tx:
            remaining_seqs = await messages.filter_stored_seqs(tx, retokenized_by_seq)
            changed_messages = [
                old_message
                for old_message in outdated_messages
                if old_message.seq in remaining_seqs
                and _has_different_tokens(old_message.tokenization, retokenized_by_seq[old_message.seq].tokenization)
            ]
            await reinsert_messages(
                guild_context,
                tx,
                changed_messages,
                [retokenized_by_seq[old_message.seq] for old_message in changed_messages],
            )
            await messages.set_tokenizer_id(tx, list(remaining_seqs), tokenizer_version)
            await message_queries.save_retokenize_progress(tx, tokenizer_version, checked_seq)
        if changed_messages:
            guild_context.author_sync.schedule_update()


def _has_different_tokens(old: Tokenization, new: Tokenization) -> bool:
    return (old.words, old.own_text) != (new.words, new.own_text)
