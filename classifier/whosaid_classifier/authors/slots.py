"""Small integer ids for authors, channels and their pairs, so that arrays can represent sets of them."""

import copy
from collections.abc import Collection, Hashable, Sequence
from typing import Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from whosaid_classifier.authors.arrays import Integers, Mask

type SlotKey = tuple[str, str]
"""An author and a channel. Each such pair with messages has a slot: the id by which cells refer to it."""


class IdAllocator[Key: Hashable]:
    """Assigns each key an id from 0 up, and reuses the ids of removed keys."""

    def __init__(self, keys: Sequence[Key | None] = ()) -> None:
        self.keys = list(keys)
        """By id; None where the id is free."""
        self.ids = {key: key_id for key_id, key in enumerate(keys) if key is not None}
        self._free_ids = [key_id for key_id, key in enumerate(keys) if key is None]

    def add(self, key: Key) -> int:
        """Return the id of `key`, allocating one if it has none."""
        if key not in self.ids:
            if not self._free_ids:
                self._free_ids.append(len(self.keys))
                self.keys.append(None)
            key_id = self.ids[key] = self._free_ids.pop()
            self.keys[key_id] = key
        return self.ids[key]

    def remove(self, ids: Integers) -> None:
        """Free `ids`, and drop their keys."""
        for key_id in ids.tolist():
            del self.ids[self.keys[key_id]]
            self.keys[key_id] = None
            self._free_ids.append(key_id)

    def get_mask(self, keys: Collection[Key]) -> Mask:
        """Return, by id, whether the key is in `keys`."""
        mask = np.zeros(len(self.keys), np.bool_)
        mask[[self.ids[key] for key in keys if key in self.ids]] = True
        return mask

    def copy(self) -> Self:
        """Return an independent copy."""
        clone = copy.copy(self)
        clone.keys, clone.ids, clone._free_ids = self.keys.copy(), self.ids.copy(), self._free_ids.copy()
        return clone


class SlotRegistry:
    """The author and the channel of every slot. The arrays have spare capacity at their ends."""

    def __init__(self, slot_keys: Sequence[SlotKey | None] = ()) -> None:
        self.slots = IdAllocator(slot_keys)
        self.authors = IdAllocator[str]()
        self.channels = IdAllocator[str]()
        self.author_id_by_slot = np.zeros(len(slot_keys), np.int64)
        self.channel_id_by_slot = np.zeros(len(slot_keys), np.int64)
        self.name_hashes = np.zeros(0, np.int64)
        """By author id. They break ties, since an id depends on the order of learning."""
        self._cached_mask: tuple[frozenset[str], Mask] | None = None
        for slot_key, slot in self.slots.ids.items():
            self._register_slot(slot, slot_key)

    def allocate_slot(self, slot_key: SlotKey) -> int:
        """Return the slot of `slot_key`, allocating one if it has none."""
        if slot_key not in self.slots.ids:
            self._register_slot(self.slots.add(slot_key), slot_key)
        return self.slots.ids[slot_key]

    def release_slots(self, slots: Integers, slots_in_use: Integers) -> None:
        """Free `slots`, and drop the name of each author and channel that none of `slots_in_use` refers to."""
        self.slots.remove(slots)
        self.authors.remove(np.setdiff1d(self.author_id_by_slot[slots], self.author_id_by_slot[slots_in_use]))
        self.channels.remove(np.setdiff1d(self.channel_id_by_slot[slots], self.channel_id_by_slot[slots_in_use]))
        self._cached_mask = None

    def get_author_mask(self, names: Collection[str]) -> Mask:
        """Return, by author id, whether the author is in `names`. The result for the last frozenset is cached."""
        name_set = frozenset(names)
        cached_mask = self._cached_mask
        if cached_mask is None or cached_mask[0] is not name_set:
            cached_mask = self._cached_mask = name_set, self.authors.get_mask(name_set)
        return cached_mask[1]

    def copy(self) -> Self:
        """Return an independent copy."""
        clone = copy.copy(self)
        clone.slots, clone.authors, clone.channels = self.slots.copy(), self.authors.copy(), self.channels.copy()
        clone.author_id_by_slot = self.author_id_by_slot.copy()
        clone.channel_id_by_slot = self.channel_id_by_slot.copy()
        clone.name_hashes = self.name_hashes.copy()
        return clone

    def _register_slot(self, slot: int, slot_key: SlotKey) -> None:
        name, channel = slot_key
        if name not in self.authors.ids:
            author_id = self.authors.add(name)
            self.name_hashes = ensure_capacity(self.name_hashes, author_id + 1)
            self.name_hashes[author_id] = crc32(name.encode(errors="replace"))
            self._cached_mask = None
        self.author_id_by_slot = ensure_capacity(self.author_id_by_slot, slot + 1)
        self.channel_id_by_slot = ensure_capacity(self.channel_id_by_slot, slot + 1)
        self.author_id_by_slot[slot] = self.authors.ids[name]
        self.channel_id_by_slot[slot] = self.channels.add(channel)


def ensure_capacity[Scalar: np.generic](array: NDArray[Scalar], row_count: int) -> NDArray[Scalar]:
    """Return `array` if it has `row_count` rows, or else a copy padded with zeros to a quarter more."""
    if len(array) >= row_count:
        return array
    padded = np.zeros((row_count + row_count // 4 + 4, *array.shape[1:]), array.dtype)
    padded[: len(array)] = array
    return padded
