"""A format 2 database holds words from janome 0.5, which tokenized runs of unknown kanji differently."""

import shutil
from pathlib import Path

import pytest

from tests.storage.formats.make import KEY
from tests.support.databases import query_database
from tests.support.messages import ANN, BEN, make_message, open_test_guild
from whosaid_bot.core import messages, tokenization
from whosaid_bot.core.ingestion import HISTORY
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.settings import Settings
from whosaid_bot.storage.data_directory import DataDirectory, find_database_names
from whosaid_classifier.authors import AuthorModel, Post
from whosaid_classifier.tokenizers import use_tokenizer
from whosaid_classifier.words import split_words

FORMAT_2 = Path(__file__).parent / "formats" / "2-data"
JANOME_05_WORDS = {
    "髙﨑鷗外さん": ["髙﨑鷗", "外", "さん"],
    "蕭邦薔薇鬱": ["蕭邦薔", "薇", "鬱"],
    "魑魅魍魎饕餮鵺": ["魑魅魍魎", "饕餮鵺"],
}


@pytest.mark.parametrize("is_retokenized_first", [False, True])
async def test_words_from_janome_05_are_retokenized_and_unlearned_exactly(is_retokenized_first, monkeypatch):
    monkeypatch.setenv("WHOSAID_KEY", KEY)
    shutil.copytree(FORMAT_2, Settings.from_environment().data_dir)
    [name] = find_database_names(FORMAT_2)
    old_messages = [
        make_message(index, text, (ANN, BEN)[index % 2]) for index, text in enumerate([*JANOME_05_WORDS] * 2)
    ]
    async with GuildRegistry(DataDirectory.from_settings(Settings.from_environment())) as guild_registry:
        guild_context = await open_test_guild(guild_registry, name)
        with use_tokenizer("janome"):
            with monkeypatch.context() as release:
                release.setattr(tokenization, "WORDS_VERSION", 1)
                release.setattr(tokenization, "tokenize_words", lambda texts: [JANOME_05_WORDS[text] for text in texts])
                await messages.ingest_messages(guild_context, old_messages, HISTORY)
            await guild_context.author_sync.sync()
            if is_retokenized_first:
                await tokenization.retokenize_messages(guild_context)
            await messages.erase_deleted_messages(guild_context, [message.id for message in old_messages[:2]])
            await tokenization.retokenize_messages(guild_context)

            assert all(split_words(text) != words for text, words in JANOME_05_WORDS.items())
            rows = query_database(name, "SELECT author, coalesce(own_text, text), channel FROM messages WHERE counted")
            expected = AuthorModel()
            expected.learn_many([Post(*row) for row in rows])
            model = (await guild_context.author_sync.sync()).model.snapshot()
            model.load_weights(expected.dump_weights())
            assert model.message_counts() == expected.message_counts()
            assert model.predict_many(JANOME_05_WORDS) == expected.predict_many(JANOME_05_WORDS)
            old_words = [word for words in JANOME_05_WORDS.values() for word in words]
            for author in (ANN, BEN):
                assert model.word_counts(author, old_words) == expected.word_counts(author, old_words)
