"""The learned state: how many of each author's messages in each channel had each feature."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from whosaid_classifier.authors.arrays import Integers, iter_batches
from whosaid_classifier.authors.index import CellIndex
from whosaid_classifier.authors.ngrams import FEATURE_TYPE_COUNT
from whosaid_classifier.authors.records import Post
from whosaid_classifier.authors.segment import Segment, pack_cells
from whosaid_classifier.authors.slots import SlotRegistry, ensure_capacity
from whosaid_classifier.authors.trace_format import decode_traces, traces
from whosaid_classifier.authors.view import MESSAGE_COUNT_COLUMN, CountView

type TracedPost = tuple[str, str, bytes]
"""A post's author, channel and trace."""

_BATCH_BYTE_COUNT = 1 << 20


def trace_posts(posts: Sequence[Post]) -> list[TracedPost]:
    """Return the author, channel and trace of each post."""
    return [(post.author, post.channel, trace) for post, trace in zip(posts, traces(posts), strict=True)]


class Counts:
    """The count of each feature in each slot, and each slot's totals."""

    def __init__(
        self, registry: SlotRegistry | None = None, totals: Integers | None = None, index: CellIndex | None = None
    ) -> None:
        self.registry = registry or SlotRegistry()
        self.index = index or CellIndex()
        self._totals = np.zeros((0, FEATURE_TYPE_COUNT + 1), np.int64) if totals is None else totals
        self._cached_view: CountView | None = None
        self._is_registry_shared = self._are_totals_shared = False

    @property
    def totals(self) -> Integers:
        """(slots, feature types + 1): the number of features of each type, then the number of messages."""
        return self._totals[: len(self.registry.slots.keys)]

    def copy(self) -> Counts:
        """Return independent counts. The segments are shared, and the registry and totals are copied on write."""
        clone = Counts(self.registry, self._totals, self.index.copy())
        self._is_registry_shared = clone._is_registry_shared = True
        self._are_totals_shared = clone._are_totals_shared = True
        return clone

    def add(self, posts: Sequence[TracedPost]) -> None:
        """Count `posts`."""
        self._prepare_write()
        slot_keys = [(author, channel) for author, channel, _ in posts]
        if not all(slot_key in self.registry.slots.ids for slot_key in slot_keys):
            self._unshare_registry()
        slots = np.array(list(map(self.registry.allocate_slot, slot_keys)), np.int64)
        self._totals = ensure_capacity(self._totals, len(self.registry.slots.keys))
        np.add.at(self._totals, slots, _get_post_totals(posts))
        _add_cells(self.index, posts, slots, +1)

    def subtract(self, posts: Sequence[TracedPost]) -> None:
        """Undo `add`. Raises ValueError, and changes nothing, if the totals show that a post was never added."""
        self._prepare_write()
        slots = self._subtract_totals(self.totals, posts)
        _add_cells(self.index, posts, slots, -1)
        # The cells of an emptied slot sum to zero, merged or not, so the slot can be reused at once.
        message_counts = self.totals[:, MESSAGE_COUNT_COLUMN]
        emptied_slots = np.unique(slots[message_counts[slots] == 0])
        if len(emptied_slots):
            self._unshare_registry()
            self.registry.release_slots(emptied_slots, slots_in_use=message_counts.nonzero()[0])

    def get_view(self, channels: Collection[str] | None = None, without: Sequence[Post] = ()) -> CountView:
        """Return the counts of `channels`, or of all, as if the posts `without` had not been added."""
        scope = None if channels is None else frozenset(channels)
        if without:
            posts = trace_posts([post for post in without if scope is None or post.channel in scope])
            totals, negative_index = self.totals.copy(), CellIndex()
            _add_cells(negative_index, posts, self._subtract_totals(totals, posts), -1)
            negative_index.optimize()
            return CountView(self.registry, totals, (self.index, negative_index), scope)
        view = self._cached_view
        if view is None or view.channels != scope:
            view = self._cached_view = CountView(self.registry, self.totals, (self.index,), scope)
        return view

    def _prepare_write(self) -> None:
        self._cached_view = None
        if self._are_totals_shared:
            self._totals, self._are_totals_shared = self._totals.copy(), False

    def _unshare_registry(self) -> None:
        if self._is_registry_shared:
            self.registry, self._is_registry_shared = self.registry.copy(), False

    def _subtract_totals(self, totals: Integers, posts: Sequence[TracedPost]) -> Integers:
        """Subtract `posts` from `totals` and return their slots, or raise ValueError and change nothing."""
        slot_by_key = self.registry.slots.ids
        if all((author, channel) in slot_by_key for author, channel, _ in posts):
            slots = np.array([slot_by_key[author, channel] for author, channel, _ in posts], np.int64)
            distinct_slots, inverse = np.unique(slots, return_inverse=True)
            remaining = totals[distinct_slots]
            np.subtract.at(remaining, inverse, _get_post_totals(posts))
            has_features_without_messages = remaining[remaining[:, MESSAGE_COUNT_COLUMN] == 0].any()
            if (remaining >= 0).all() and not has_features_without_messages:
                totals[distinct_slots] = remaining
                return slots
        raise ValueError("Only a post that was learned, with the same author, channel and words, can be subtracted.")


def _iter_decoded_traces(posts: Sequence[TracedPost]) -> Iterator[tuple[slice, Integers, np.ndarray]]:
    """Yield slices of `posts` with their `decode_traces`, so that working memory does not grow with `len(posts)`."""
    start = 0
    for batch in iter_batches([trace for _, _, trace in posts], len, _BATCH_BYTE_COUNT):
        yield slice(start, start + len(batch)), *decode_traces(batch)
        start += len(batch)


def _get_post_totals(posts: Sequence[TracedPost]) -> Integers:
    """Return (posts, feature types + 1): what each post adds to the totals of its slot."""
    totals = np.ones((len(posts), FEATURE_TYPE_COUNT + 1), np.int64)
    for batch, feature_counts, _ in _iter_decoded_traces(posts):
        totals[batch, :FEATURE_TYPE_COUNT] = feature_counts
    return totals


def _add_cells(index: CellIndex, posts: Sequence[TracedPost], slots: Integers, count: int) -> None:
    """Add `count` to the cell of every feature of every post."""
    for batch, feature_counts, keys in _iter_decoded_traces(posts):
        slot_by_key = slots[batch].astype(np.uint32).repeat(feature_counts.sum(axis=1))
        cells = pack_cells(keys, slot_by_key, np.array([count], np.int8))
        cells.sort()
        index.add(Segment.from_sorted(cells))
