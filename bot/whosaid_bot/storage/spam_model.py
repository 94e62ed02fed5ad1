"""The saved spam model. It is deleted in the same transaction as any label or message that it was trained on."""

from typing import NamedTuple

from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.erasure_rules import build_sparse_rules


class TrainingMetadata(NamedTuple):
    """Identifies the data that a model was trained on."""

    revision: int = -1
    """The revision of the `labels` table at training time."""
    trained_at: int = 0
    last_seq: int = 0
    """The sequence number of the newest message that could have been sampled."""
    sampled_ids_json: str = "[]"
    """The ids of the sampled messages, as JSON."""


_METADATA_COLUMNS = "revision, trained_at, last_seq, sampled"


async def load_training_metadata(tx: Transaction) -> TrainingMetadata | None:
    """Return the saved model's training metadata, or None if no model is saved."""
    rows = await tx.fetch_rows(f"SELECT {_METADATA_COLUMNS} FROM spam_model")
    return TrainingMetadata(*rows[0]) if rows else None


async def load_model(tx: Transaction) -> tuple[bytes, TrainingMetadata] | None:
    """Return the serialized model and its training metadata, or None if no model is saved."""
    rows = await tx.fetch_rows(f"SELECT model, {_METADATA_COLUMNS} FROM spam_model")
    return (rows[0][0], TrainingMetadata(*rows[0][1:])) if rows else None


async def save_model(tx: Transaction, serialized_model: bytes, metadata: TrainingMetadata) -> None:
    """Replace the saved model."""
    await tx.execute("DELETE FROM spam_model")
    await tx.execute(
        f"INSERT INTO spam_model (model, {_METADATA_COLUMNS}) VALUES (?, ?, ?, ?, ?)", serialized_model, *metadata
    )


async def get_labelled_channels(tx: Transaction) -> set[str]:
    """Return the ids of the channels that have labels. Imported labels have no channel."""
    return {channel for (channel,) in await tx.fetch_rows("SELECT DISTINCT channel FROM labels WHERE channel != ''")}


ERASURE_RULES = (
    build_sparse_rules(
        "spam_model",
        "It is derived from messages and from labels, whose deletion drops it by a trigger. It has no author.",
        unlearning="DELETE FROM spam_model WHERE EXISTS (SELECT 1 FROM json_each(sampled) WHERE value IN erased)",
        reset="DELETE FROM spam_model",
    ),
)
