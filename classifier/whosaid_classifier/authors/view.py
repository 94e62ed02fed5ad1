"""The counts as one query sees them: summed by author, over the channels that it may use."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from whosaid_classifier.authors.arrays import Floats, Integers, Keys, Mask
from whosaid_classifier.authors.index import CellIndex
from whosaid_classifier.authors.lookup import CellRuns
from whosaid_classifier.authors.ngrams import FEATURE_TYPE_COUNT
from whosaid_classifier.authors.slots import SlotRegistry

MESSAGE_COUNT_COLUMN = FEATURE_TYPE_COUNT
"""The column of a slot's totals that counts messages. The preceding ones count the features of each type."""
_MAX_COMPARED_AUTHOR_COUNT = 200
_UNSELECTED_COLUMN = 2**48
"""Beyond the end of any count table."""


@dataclass(frozen=True, slots=True)
class AuthorGroup:
    """The authors who are compared with one another: the columns of a count table.

    They are sorted by name, so that no result depends on the order of learning.
    """

    names: list[str]
    ids: Integers
    """(authors,): their ids in the `SlotRegistry`."""
    message_counts: Integers
    """(authors,)"""
    mean_message_count: float
    log_priors: Floats
    """(authors,)"""
    type_shares: Floats
    """(feature types, authors): each author's share of the group's features of each type."""

    def exclude(self, column: int) -> AuthorGroup:
        """Return the group as if the author in `column` had never been learned."""
        is_kept = np.arange(len(self.names)) != column
        shares = self.type_shares.compress(is_kept, axis=1)
        return AuthorGroup(
            names=self.names[:column] + self.names[column + 1 :],
            ids=self.ids[is_kept],
            message_counts=self.message_counts[is_kept],
            mean_message_count=float(self.message_counts[is_kept].mean()),
            log_priors=self.log_priors[is_kept],
            type_shares=shares / np.maximum(shares.sum(axis=1, keepdims=True), np.float32(1e-9)),
        )


class CountView:
    """The counts of some channels. It is valid until the counts change. Arrays by author use registry ids."""

    def __init__(
        self, registry: SlotRegistry, totals: Integers, indexes: Sequence[CellIndex], channels: frozenset[str] | None
    ) -> None:
        self.registry = registry
        self.channels = channels
        self._totals = totals
        self._indexes = indexes
        slot_message_counts = totals[:, MESSAGE_COUNT_COLUMN]
        self.author_id_by_slot = registry.author_id_by_slot[: len(totals)]
        self.is_slot_in_view = slot_message_counts > 0
        if channels is not None:
            self.is_slot_in_view &= registry.channels.get_mask(channels)[registry.channel_id_by_slot[: len(totals)]]
        weights = slot_message_counts * self.is_slot_in_view
        message_counts = np.bincount(self.author_id_by_slot, weights, len(registry.authors.keys))
        self.message_counts: Integers = message_counts.astype(np.int64)
        """(authors,): 0 for those who have no message in `channels`."""
        self.is_present: Mask = self.message_counts > 0
        self.author_count = int(np.count_nonzero(self.is_present))
        self.total_message_count = int(self.message_counts.sum())
        self.needs_shortlist = self.author_count > _MAX_COMPARED_AUTHOR_COUNT

    @cached_property
    def log_priors(self) -> Floats:
        """(authors,): the log of each message count, raised to at least half the median.

        A new author's few messages say little about how often they will write.
        """
        median_index = (self.author_count - 1) // 2
        median = np.partition(self.message_counts[self.is_present], median_index)[median_index]
        log_priors: Floats = np.log(np.maximum(self.message_counts, median / 2), dtype=np.float32)
        return log_priors

    @cached_property
    def all_authors(self) -> AuthorSelection:
        """The selection of every author in the view."""
        return self.select_authors(self.is_present.nonzero()[0])

    def get_names(self, author_ids: Integers) -> list[str]:
        """Return the name of each of `author_ids`."""
        return cast("list[str]", list(map(self.registry.authors.keys.__getitem__, author_ids.tolist())))

    def find_author_id(self, name: str) -> int | None:
        """Return the id of the author `name`, or None if they have no message in the view."""
        author_id = self.registry.authors.ids.get(name)
        return author_id if author_id is not None and self.is_present[author_id] else None

    def get_eligible_mask(self, exclude: Collection[str] = (), among: Collection[str] | None = None) -> Mask:
        """Return (authors,): whether each is in the view, in `among` and not in `exclude`."""
        eligible = self.is_present
        if exclude:
            eligible = eligible & ~self.registry.get_author_mask(exclude)
        if among is not None:
            eligible = eligible & self.registry.authors.get_mask(among)
        return eligible

    def select_authors(self, author_ids: Integers) -> AuthorSelection:
        """Return the authors with `author_ids`, who must be in the view, and the slots that hold their counts."""
        names = sorted(self.get_names(author_ids))
        ids = np.array([self.registry.authors.ids[name] for name in names], np.int64)
        column_by_id = np.full(len(self.message_counts), _UNSELECTED_COLUMN)
        column_by_id[ids] = np.arange(len(ids))
        column_by_slot = column_by_id.take(self.author_id_by_slot)
        column_by_slot[~self.is_slot_in_view] = _UNSELECTED_COLUMN
        is_slot_selected = column_by_slot != _UNSELECTED_COLUMN
        slots = is_slot_selected.nonzero()[0]

        columns, slot_totals = column_by_slot.take(slots), self._totals[slots, :FEATURE_TYPE_COUNT].T
        type_totals = np.array([np.bincount(columns, totals, len(names)) for totals in slot_totals])
        shares = (type_totals / np.maximum(type_totals.sum(axis=1, keepdims=True), 1)).astype(np.float32)
        message_counts = self.message_counts[ids]
        authors = AuthorGroup(names, ids, message_counts, float(message_counts.mean()), self.log_priors[ids], shares)
        return AuthorSelection(authors, column_by_slot, is_slot_selected if self.needs_shortlist else None)

    def find_runs(self, keys: Keys) -> CellRuns:
        """Return the locations of the cells of the sorted `keys`."""
        return CellRuns.find(keys, [search for index in self._indexes for search in index.plan_searches(keys)])

    def count_uses(self, keys: Keys, author_id: int) -> tuple[Integers, Integers]:
        """Return, for each of `keys`, how many of the author's messages had the feature, and how many of anyone's."""
        distinct_keys, inverse = np.unique(keys, return_inverse=True)
        author_counts, totals = np.zeros((2, len(distinct_keys)))
        for runs in self.find_runs(distinct_keys).iter_blocks():
            key_indexes, slots, counts = runs.read_cells()
            counts = counts * self.is_slot_in_view.take(slots)
            is_own = (self.author_id_by_slot == author_id).take(slots)
            author_counts += np.bincount(key_indexes[is_own], counts[is_own], len(distinct_keys))
            totals += np.bincount(key_indexes, counts, len(distinct_keys))
        return author_counts.astype(np.int64)[inverse], totals.astype(np.int64)[inverse]


@dataclass(frozen=True, slots=True)
class AuthorSelection:
    """An `AuthorGroup`, and the slots that hold its counts."""

    authors: AuthorGroup
    column_by_slot: Integers
    """`_UNSELECTED_COLUMN` for a slot of another author or outside the view."""
    is_slot_selected: Mask | None
    """Given when most cells belong to other authors, so that skipping them is faster than reading them."""

    def read_counts(self, runs: CellRuns) -> Floats:
        """Return (keys + 1, authors): how many of each author's messages had each feature. The last row is zeros."""
        author_count = len(self.authors.names)
        table_size = (runs.key_count + 1) * author_count
        flat_table = np.zeros(table_size + 1, np.float32)  # the extra element collects the unselected slots
        for block in runs.iter_blocks():
            indexes, slots, counts = block.read_cells(self.is_slot_selected)
            indexes *= author_count
            indexes += self.column_by_slot.take(slots)
            np.add.at(flat_table, np.minimum(indexes, table_size, out=indexes), counts.astype(np.float32))
        # Only forgetting a post that was never learned can leave a negative count.
        return flat_table.clip(0, np.inf, out=flat_table)[:-1].reshape(-1, author_count)
