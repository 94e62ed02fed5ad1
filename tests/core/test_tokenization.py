"""Tests that quotes, code and commands are excluded, and that stored messages are retokenized after a change."""

import asyncio
from collections import Counter

import pytest

from tests.support.databases import query_database
from tests.support.messages import ANN, BEN, make_message, open_test_guild, to_imported_row
from whosaid_bot.core import messages, tokenization
from whosaid_bot.core.ingestion import HISTORY
from whosaid_bot.storage import message_queries, row_positions
from whosaid_classifier.authors import AuthorModel, Post
from whosaid_classifier.own_words import own_words
from whosaid_classifier.tokenizers import use_tokenizer
from whosaid_classifier.words import split_words

TEXTS = [
    "!play never gonna give you up",
    "> are you coming?\nyes of course",
    "look ```print(1)``` it works",
    "公園で花見したｗｗ",
    "ヴぁヴぃぎゃーすぴえん超えてぱおん",
    "きゃわたんすぎてむりぽよ",
    "좋네요ㅋㅋ",
]
SAMPLE_MESSAGES = [make_message(number, text, (ANN, BEN)[number % 2]) for number, text in enumerate(TEXTS * 2)]


async def assert_matches_fresh_model(guild_context, expected_messages):
    training_posts = [Post(message.author, own_words(message.text), message.channel) for message in expected_messages]
    stored_counts = {
        (author, word): count
        for author, word, count in query_database("1", "SELECT author, word, count FROM word_counts")
    }
    assert stored_counts == Counter(
        (training_post.author, word) for training_post in training_posts for word in split_words(training_post.text)
    )
    expected_model, model = AuthorModel(), (await guild_context.author_sync.sync()).model.snapshot()
    expected_model.learn_many([training_post for training_post in training_posts if training_post.text])
    model.load_weights(expected_model.dump_weights())
    assert model.message_counts() == expected_model.message_counts()
    assert [model.predict_one(text) for text in TEXTS] == [expected_model.predict_one(text) for text in TEXTS]


async def test_commands_quotes_and_code_are_not_a_members_words(guild_registry):
    guild_context = await open_test_guild(guild_registry)
    await messages.ingest_messages(guild_context, SAMPLE_MESSAGES, HISTORY)
    assert not {"play", "coming", "print"} & {word for (word,) in query_database("1", "SELECT word FROM word_counts")}
    await guild_context.author_sync.sync()
    await messages.erase_deleted_messages(guild_context, [message.id for message in SAMPLE_MESSAGES[:4]])
    await assert_matches_fresh_model(guild_context, SAMPLE_MESSAGES[4:])


@pytest.mark.parametrize(("first_tokenizer", "second_tokenizer"), [("janome", "fugashi"), ("fugashi", "janome")])
async def test_a_database_that_has_seen_both_tokenizers_unlearns_exactly(
    guild_registry, first_tokenizer, second_tokenizer
):
    guild_context = await open_test_guild(guild_registry)
    with use_tokenizer(first_tokenizer):
        await messages.ingest_messages(guild_context, SAMPLE_MESSAGES[:10], HISTORY)
        await guild_context.author_sync.sync()
    with use_tokenizer(second_tokenizer):
        await messages.ingest_messages(guild_context, SAMPLE_MESSAGES[10:], HISTORY)
        await messages.erase_deleted_messages(guild_context, [message.id for message in SAMPLE_MESSAGES[:5]])
        await tokenization.retokenize_messages(guild_context)
        assert query_database("1", "SELECT DISTINCT splitter FROM messages") == [
            (tokenization.get_tokenizer_version(),)
        ]
        await assert_matches_fresh_model(guild_context, SAMPLE_MESSAGES[5:])


async def test_interrupted_retokenization_resumes_at_its_cursor(guild_registry, monkeypatch):
    guild_context = await open_test_guild(guild_registry)
    with monkeypatch.context() as patch:
        patch.setattr(tokenization, "WORDS_VERSION", 0)
        patch.setattr(tokenization, "own_words", str)
        patch.setattr(tokenization, "tokenize_words", lambda texts: [text.split() for text in texts])
        await messages.ingest_messages(guild_context, SAMPLE_MESSAGES, HISTORY)
    await guild_context.author_sync.sync()
    learned_at = query_database("1", "SELECT id, learned_at FROM messages ORDER BY id")
    tokenized_batches, original_run_in_executor = [], tokenization.run_in_executor

    async def stop_at_the_second_batch(guild_context, function, texts):
        if len(tokenized_batches) == 1:
            tokenized_batches.append([])
            await messages.erase_deleted_messages(guild_context, [SAMPLE_MESSAGES[0].id])
            raise asyncio.CancelledError
        if len(tokenized_batches) == 2:
            await messages.erase_deleted_messages(guild_context, [SAMPLE_MESSAGES[5].id])
        tokenized_batches.append(texts)
        return await original_run_in_executor(guild_context, function, texts)

    monkeypatch.setattr(tokenization, "_BATCH_SIZE", 4)
    monkeypatch.setattr(tokenization, "run_in_executor", stop_at_the_second_batch)
    with pytest.raises(asyncio.CancelledError):
        await tokenization.retokenize_messages(guild_context)
    await tokenization.retokenize_messages(guild_context)
    await tokenization.retokenize_messages(guild_context)
    assert [text for batch in tokenized_batches for text in batch] == [message.text for message in SAMPLE_MESSAGES]
    await assert_matches_fresh_model(guild_context, SAMPLE_MESSAGES[1:5] + SAMPLE_MESSAGES[6:])
    assert set(query_database("1", "SELECT id, learned_at FROM messages")) < set(learned_at)


@pytest.mark.parametrize("has_positions", [True, False])
async def test_undated_rows_keep_their_order_when_retokenized(guild_registry, monkeypatch, has_positions):
    guild_context = await open_test_guild(guild_registry)
    rows = [to_imported_row(make_message(0, text), "undated") for text in ("first", "> a quote\nsecond", "third")]
    with monkeypatch.context() as patch:
        patch.setattr(tokenization, "WORDS_VERSION", 0)
        patch.setattr(tokenization, "own_words", str)
        await messages.ingest_messages(guild_context, rows[::-1] if has_positions else rows, HISTORY)
    if has_positions:
        async with guild_context.database.begin_write() as tx:
            await row_positions.save_positions(tx, [(row.id, position) for position, row in enumerate(rows)])
    await tokenization.retokenize_messages(guild_context)
    async with guild_context.database.begin_read() as tx:
        newest_messages = await message_queries.list_newest_by_author(tx, {ANN: 3}, None, 100)
    assert [stored_message.own_text.strip() for stored_message in newest_messages] == ["first", "second", "third"]
