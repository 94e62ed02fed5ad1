"""Spam labels. The newest label on a message is its effective label, which the `rulings` view selects."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from whosaid_bot.clock import DAY
from whosaid_bot.storage import meta
from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.erasure_rules import (
    NOW_SQL,
    RETENTION_CUTOFF_SQL,
    ExportQuery,
    TableRules,
    build_sparse_rules,
    build_superseded_condition,
)

LabelSource = Literal["reaction", "super-reaction", "button", "file"]
REACTION_SOURCES: tuple[LabelSource, ...] = ("reaction", "super-reaction")


class Label(NamedTuple):
    """A spam or not-spam label on a message, set by a moderator or imported from a file."""

    target: str
    """The message's id, or a digest of text that has no message."""
    text: str
    is_spam: bool
    via: LabelSource
    moderator: str = ""
    author: str = ""
    channel: str = ""
    thread: str = ""
    created_at: int = 0
    edited_at: int = 0
    """The edit timestamp of the labelled version of the message."""
    image_hashes: tuple[str, ...] = ()
    """Perceptual hashes of the message's images."""
    id: int = 0


_INSERTED_COLUMNS = "target, text, spam, via, moderator, author, channel, thread, created_at, edited_at, pictures"
_COLUMNS = _INSERTED_COLUMNS.replace("pictures", "json(pictures)") + ", id"
_IN_JSON_ARRAY = "IN (SELECT value FROM json_each(?))"


async def _select_labels(tx: Transaction, from_clause: str, *parameters: object) -> list[Label]:
    labels = [Label(*row) for row in await tx.select_rows(_COLUMNS, from_clause, *parameters)]
    return [label._replace(is_spam=bool(label.is_spam), image_hashes=tuple(label.image_hashes)) for label in labels]


async def insert_labels(tx: Transaction, labels: Sequence[Label]) -> list[Label]:
    """Insert `labels` and return the new ones with their ids. An existing label keeps its id, and so its precedence."""
    previous_max_id = await tx.fetch_value("SELECT coalesce(max(id), 0) FROM labels")
    values = ", ".join(f"value->>{index}" for index in range(len(_INSERTED_COLUMNS.split())))
    sql = f"INSERT OR IGNORE INTO labels ({_INSERTED_COLUMNS}) SELECT {values} FROM jsonb_each(?)"
    await tx.execute(sql, to_json(labels))
    return await _select_labels(tx, "FROM labels WHERE id > ? ORDER BY id", previous_max_id)


async def delete_labels(tx: Transaction, labels: Collection[Label]) -> None:
    """Delete labels."""
    await tx.execute(f"DELETE FROM labels WHERE id {_IN_JSON_ARRAY}", to_json([label.id for label in labels]))


async def list_by_targets(tx: Transaction, targets: Collection[str]) -> list[Label]:
    """Return the labels on `targets`, oldest first."""
    return await _select_labels(tx, f"FROM labels WHERE target {_IN_JSON_ARRAY} ORDER BY id", to_json(list(targets)))


async def find_label(tx: Transaction, label_id: int) -> Label | None:
    """Return the label with id `label_id`, or None."""
    return next(iter(await list_by_ids(tx, [label_id])), None)


async def list_by_ids(tx: Transaction, label_ids: Collection[int]) -> list[Label]:
    """Return the existing labels among `label_ids`."""
    return await _select_labels(tx, f"FROM labels WHERE id {_IN_JSON_ARRAY}", to_json(list(label_ids)))


async def list_newest_labels(tx: Transaction, moderator: str | None, limit: int, offset: int) -> list[Label]:
    """Return a page of the labels set by `moderator`, or by anyone if it is None, newest first."""
    from_clause = "FROM labels WHERE ?1 IS NULL OR moderator = ?1 ORDER BY id DESC LIMIT ?2 OFFSET ?3"
    return await _select_labels(tx, from_clause, moderator, limit, offset)


async def list_effective_labels(tx: Transaction) -> list[Label]:
    """Return the effective labels, oldest first."""
    return await _select_labels(tx, "FROM rulings ORDER BY id")


async def list_channels_by_creation_time(tx: Transaction, timestamps: Collection[int]) -> list[tuple[int, str]]:
    """Return `(created_at, channel)` for each label that was created at one of `timestamps`."""
    from_clause = f"FROM labels WHERE created_at {_IN_JSON_ARRAY}"
    return [tuple(row) for row in await tx.select_rows("created_at, channel", from_clause, to_json(list(timestamps)))]


async def mark_undone(tx: Transaction, labels: Collection[Label], undone_at: int) -> None:
    """Record that the reaction labels among `labels` were undone, so that catch-up does not apply the reactions
    again.
    """
    pairs = [(label.target, label.moderator) for label in labels if label.via in REACTION_SOURCES]
    sql = "INSERT OR REPLACE INTO undone_reactions SELECT value->>0, value->>1, ? FROM json_each(?)"
    await tx.execute(sql, undone_at, to_json(pairs))


async def get_undone_moderators(tx: Transaction, target: str) -> set[str]:
    """Return the ids of the moderators whose reaction label on `target` was undone."""
    return {row[0] for row in await tx.fetch_rows("SELECT moderator FROM undone_reactions WHERE target = ?", target)}


async def get_revision(tx: Transaction) -> int:
    """Return a counter that triggers increment on every change to `labels`, for detecting a stale spam model."""
    return int(await meta.get_value(tx, "labels_revision"))


def _build_delete_ham_sql(condition: str) -> tuple[str, str]:
    """Return statements that delete the not-spam labels matching `condition`.

    The spam labels that they override are deleted too, since those would otherwise become effective again.
    """
    return (
        f"DELETE FROM labels WHERE target IN (SELECT target FROM rulings WHERE NOT spam AND {condition})",
        f"DELETE FROM labels WHERE NOT spam AND {condition}",
    )


# Text labelled spam is kept, or a spammer could erase the filter's training data by opting out.
_ERASE_AUTHOR = (*_build_delete_ham_sql("author IN erased"), "UPDATE labels SET author = '' WHERE author IN erased")
# The labels stay effective. `via` becomes 'button', since a reaction label with no matching reaction is removed.
_ERASE_MODERATOR = "UPDATE OR REPLACE labels SET moderator = '', via = 'button' WHERE moderator IN erased"

ERASURE_RULES = (
    TableRules(
        table="labels",
        edit=_build_delete_ham_sql(build_superseded_condition("target", "edited_at")),
        deletion=_build_delete_ham_sql("target IN erased"),
        opt_out=_ERASE_AUTHOR,
        departure=(*_ERASE_AUTHOR, _ERASE_MODERATOR),
        retention=_build_delete_ham_sql(f"via != 'file' AND created_at < {RETENTION_CUTOFF_SQL}"),
        thread_removal=_build_delete_ham_sql("thread IN erased"),
        channel_deletion=_build_delete_ham_sql("channel IN erased"),
        channel_removal="DELETE FROM labels WHERE channel IN erased",
        reset="DELETE FROM labels",
        # Exclude other members' data: a moderator's export omits the text, and an author's omits the moderator.
        export=(
            ExportQuery(
                "label_on_your_message",
                "labels WHERE author = ?1",
                "target channel thread spam created_at text pictures",
            ),
            ExportQuery("label_you_set", "labels WHERE moderator = ?1", "target channel thread spam via created_at"),
        ),
    ),
    build_sparse_rules(
        "undone_reactions",
        "It contains no message text and no author.",
        departure="DELETE FROM undone_reactions WHERE moderator IN erased",
        retention=f"DELETE FROM undone_reactions WHERE undone_at < {NOW_SQL} - {30 * DAY}",
        reset="DELETE FROM undone_reactions",
        export=ExportQuery(
            "label_you_set_that_was_undone", "undone_reactions WHERE moderator = ?1", "target undone_at"
        ),
    ),
)
