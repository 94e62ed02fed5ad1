"""Learned messages and word counts. Invariant: `word_counts` equals the sum over the counted messages."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from whosaid_bot.message import Message, MessageSource
from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.erasure_rules import ExportQuery, build_sparse_rules

_COLUMNS = """seq, counted, json(words), own_text, splitter, learned_at,
    id, author, text, channel, thread, sent_at, edited_at, source, alias"""
_IN_JSON_ARRAY = "IN (SELECT value FROM json_each(?))"


class Tokenization(NamedTuple):
    """The result of tokenizing a message for the author model."""

    words: list[str]
    own_text: str | None
    """The text without commands, quotes and code, or None if that equals the full text."""
    tokenizer_id: str
    """Identifies the tokenizer and preprocessing version that produced `words` and `own_text`."""


class StoredMessage(NamedTuple):
    """A message with its stored tokenization, so that unlearning subtracts exactly what was learned."""

    seq: int
    """A sequence number that increases with every insert and is never reused."""
    is_counted: bool
    """False while the message has no words of its author's own, or is labelled spam."""
    tokenization: Tokenization
    learned_at: int
    message: Message

    @property
    def words(self) -> list[str]:
        return self.tokenization.words

    @property
    def own_text(self) -> str:
        return self.message.text if self.tokenization.own_text is None else self.tokenization.own_text


class NewMessage(NamedTuple):
    """A tokenized message that has not been inserted yet."""

    message: Message
    tokenization: Tokenization
    learned_at: int


async def select_messages(tx: Transaction, condition: str, *parameters: object) -> list[StoredMessage]:
    """Return the messages that match the SQL `condition`, with `parameters` bound."""
    rows: list[Any] = await tx.select_rows(_COLUMNS, f"FROM messages WHERE {condition}", *parameters)
    stored_messages = []
    for seq, is_counted, words, own_text, tokenizer_id, learned_at, *fields in rows:
        message_id, author, text, channel, thread, sent_at, edited_at, source, alias = fields
        message = Message(
            message_id, author, text, channel, thread, sent_at, edited_at, MessageSource(source), alias=alias
        )
        stored_messages.append(
            StoredMessage(seq, bool(is_counted), Tokenization(words, own_text, tokenizer_id), learned_at, message)
        )
    return stored_messages


async def find_messages(tx: Transaction, message_ids: Collection[str]) -> dict[str, StoredMessage]:
    """Return the stored messages among `message_ids`, by id."""
    return {
        stored_message.message.id: stored_message
        for stored_message in await select_messages(tx, f"id {_IN_JSON_ARRAY}", to_json(list(message_ids)))
    }


async def filter_stored_seqs(tx: Transaction, seqs: Collection[int]) -> set[int]:
    """Return the subset of `seqs` whose messages have been neither erased nor replaced."""
    return {
        seq for (seq,) in await tx.select_rows("seq", f"FROM messages WHERE seq {_IN_JSON_ARRAY}", to_json(list(seqs)))
    }


async def get_last_seq(tx: Transaction) -> int:
    """Return the highest sequence number ever allocated, or 0."""
    return await tx.fetch_value("SELECT seq FROM sqlite_sequence WHERE name = 'messages'") or 0


async def insert_messages(tx: Transaction, new_messages: Sequence[NewMessage]) -> None:
    """Insert `new_messages`, and add the words of those not labelled spam to `word_counts`."""
    if not new_messages:
        return
    previous_last_seq = await get_last_seq(tx)
    rows = [
        (
            m.id,
            m.author,
            m.text,
            m.channel,
            m.thread,
            m.sent_at,
            m.edited_at,
            m.source,
            m.alias,
            learned_at,
            *tokenization,
        )
        for m, tokenization, learned_at in new_messages
    ]
    await tx.execute(
        """INSERT INTO messages (id, author, text, channel, thread, sent_at, edited_at, source, alias, learned_at,
            words, own_text, splitter, counted)
        SELECT value->>0, value->>1, value->>2, value->>3, value->>4, value->>5, value->>6, value->>7, value->>8,
            value->>9, value->10, value->>11, value->>12,
            value->10 != '[]' AND NOT EXISTS (SELECT 1 FROM rulings WHERE target = value->>0 AND spam)
        FROM jsonb_each(?)""",
        to_json(rows),
    )
    await _update_word_counts(tx, 1, "seq > ?", previous_last_seq)


async def delete_messages(tx: Transaction, seqs: Sequence[int]) -> None:
    """Delete the messages with sequence numbers `seqs`, and subtract their words from `word_counts`."""
    await _update_word_counts(tx, -1, f"seq {_IN_JSON_ARRAY}", to_json(seqs))
    await tx.execute("DELETE FROM word_counts WHERE count = 0")
    await tx.execute(f"DELETE FROM messages WHERE seq {_IN_JSON_ARRAY}", to_json(seqs))


async def set_tokenizer_id(tx: Transaction, seqs: Sequence[int], tokenizer_id: str) -> None:
    """Set `tokenizer_id` on the messages `seqs`, for which that tokenizer produces the words already stored."""
    await tx.execute(f"UPDATE messages SET splitter = ? WHERE seq {_IN_JSON_ARRAY}", tokenizer_id, to_json(seqs))


async def _update_word_counts(tx: Transaction, sign: int, condition: str, parameter: object) -> None:
    # Without NOT INDEXED, SQLite scans the whole author index to avoid a sort.
    await tx.execute(
        f"""INSERT INTO word_counts
        SELECT author, channel, word.value, ? * count(*) FROM messages NOT INDEXED, json_each(words) word
        WHERE counted AND {condition} GROUP BY 1, 2, 3
        ON CONFLICT DO UPDATE SET count = count + excluded.count""",
        sign,
        parameter,
    )


_UNLEARNING_REASON = "Every cause unlearns its messages in batches, to keep the author model in sync."
_EXPORTED_COLUMNS = "id channel thread sent_at edited_at learned_at source counted text"

ERASURE_RULES = (
    build_sparse_rules(
        "messages", _UNLEARNING_REASON, export=ExportQuery("message", "messages WHERE author = ?1", _EXPORTED_COLUMNS)
    ),
    build_sparse_rules(
        "word_counts",
        _UNLEARNING_REASON,
        export=ExportQuery("word_count", "word_counts WHERE author = ?1", "channel word count"),
    ),
)
