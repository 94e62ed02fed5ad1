"""Not-spam corrections on messages whose text may not be stored. A row has a digest of the text and no author."""

from collections.abc import Collection, Sequence
from hashlib import blake2b
from unicodedata import normalize

from whosaid_bot.message import Message
from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.erasure_rules import RETENTION_CUTOFF_SQL, build_sparse_rules


async def insert_digests(tx: Transaction, messages: Sequence[Message], cleared_at: int) -> None:
    """Record the digest of each non-blank text in `messages` as not spam."""
    rows = [(_hash_text(message.text), message.channel) for message in messages if message.text.strip()]
    sql = "INSERT OR REPLACE INTO cleared_texts SELECT value->>0, value->>1, ? FROM json_each(?)"
    await tx.execute(sql, cleared_at, to_json(rows))


async def delete_digests(tx: Transaction, texts: Collection[str]) -> None:
    """Delete the not-spam corrections on `texts`."""
    digests = [_hash_text(text) for text in texts]
    await tx.execute("DELETE FROM cleared_texts WHERE digest IN (SELECT value FROM json_each(?))", to_json(digests))


async def find_channels(tx: Transaction, texts: Collection[str]) -> dict[str, str]:
    """Return, for each of `texts` that has a not-spam correction, the channel in which it was made."""
    digest_by_text = {text: _hash_text(text) for text in texts}
    sql = "SELECT digest, channel FROM cleared_texts WHERE digest IN (SELECT value FROM json_each(?))"
    channel_by_digest = dict(await tx.fetch_rows(sql, to_json(list(digest_by_text.values()))))
    return {text: channel_by_digest[digest] for text, digest in digest_by_text.items() if digest in channel_by_digest}


def _hash_text(text: str) -> str:
    return blake2b(" ".join(normalize("NFC", text).split()).encode(), digest_size=5).hexdigest()


ERASURE_RULES = (
    build_sparse_rules(
        "cleared_texts",
        "It contains no author and no message text.",
        retention=f"DELETE FROM cleared_texts WHERE cleared_at < {RETENTION_CUTOFF_SQL}",
        channel_removal="DELETE FROM cleared_texts WHERE channel IN erased",
        reset="DELETE FROM cleared_texts",
    ),
)
