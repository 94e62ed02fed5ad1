"""Immutable snapshots of the author model at a journal cursor, and the changes that lead from one to the next."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from whosaid_bot.storage import journal, message_queries
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.journal import JournalCursor, Removal
from whosaid_bot.storage.messages import StoredMessage
from whosaid_classifier.authors import AuthorModel, Post, held_out_count


def to_training_post(stored_message: StoredMessage) -> Post:
    """Convert `stored_message` to the classifier's `Post`."""
    return Post(
        stored_message.message.author, stored_message.own_text, stored_message.message.channel, stored_message.words
    )


class JournalChanges(NamedTuple):
    """A contiguous range of journal entries. `cursor` is the position after the last one."""

    removals: list[Removal]
    additions: list[Post]
    cursor: JournalCursor


@dataclass(frozen=True, eq=False)
class AuthorSnapshot:
    """An author model at a journal cursor. The model is never mutated, so predictions need no lock."""

    model: AuthorModel
    cursor: JournalCursor

    def includes_message(self, stored_message: StoredMessage) -> bool:
        """Return whether the model has learned `stored_message`, which must still be in the database."""
        return stored_message.is_counted and stored_message.seq <= self.cursor.seq

    def apply_changes(self, changes: JournalChanges) -> AuthorSnapshot:
        """Return a new snapshot with `changes` applied. CPU-bound: call it in an executor."""
        model = self.model.snapshot()
        counted_removals = [removal for removal in changes.removals if removal.message_seq <= self.cursor.seq]
        if counted_removals:
            model.forget_traces([(removal.author, removal.channel, removal.trace) for removal in counted_removals])
        model.learn_many(changes.additions)
        return AuthorSnapshot(model, changes.cursor)

    def compute_held_out_quotas(self, channels: Collection[str] | None = None) -> dict[str, int]:
        """Return the number of newest messages to hold out for each author. CPU-bound: call it in an executor."""
        message_counts = self.model.message_counts(channels)
        total_count = sum(message_counts.values())
        return {
            author: held_out_count(count, total_count, len(message_counts)) for author, count in message_counts.items()
        }

    async def fetch_newest_messages(
        self, tx: Transaction, quotas: Mapping[str, int], channels: Collection[str] | None = None
    ) -> list[Post]:
        """Return the newest `quotas[author]` learned messages of each author, oldest first."""
        return [
            to_training_post(stored_message)
            for stored_message in await message_queries.list_newest_by_author(tx, quotas, channels, self.cursor.seq)
        ]


async def read_journal_changes(
    tx: Transaction, start: JournalCursor, head: JournalCursor, *, max_removals: int, max_additions: int
) -> JournalChanges:
    """Return up to `max_removals` removals and `max_additions` additions between the cursors `start` and `head`."""
    changes = JournalChanges([], [], start)
    if start.removal_id < head.removal_id:
        removals = await journal.list_removals_after(tx, start.removal_id, max_removals)
        changes = JournalChanges(removals, [], start._replace(removal_id=removals[-1].id))
    # Read additions only after all removals: an unread removal may refer to a message that this model never learned.
    last_seq = min(head.seq, start.seq + max_additions)
    if changes.cursor.removal_id == head.removal_id and start.seq < last_seq:
        additions = [Post(*row) for row in await journal.list_counted_messages(tx, start.seq, last_seq)]
        changes = JournalChanges(changes.removals, additions, changes.cursor._replace(seq=last_seq))
    return changes
