"""An LRU cache that bounds the total memory of all guilds' models."""

from collections import defaultdict
from typing import Protocol

MODEL_BUDGET_BYTES = 128 * 2**20
_MODEL_OVERHEAD_BYTES = 128 * 2**10


class ModelHolder(Protocol):
    """The owner of an in-memory model that can be evicted and reloaded."""

    def release(self) -> bool:
        """Evict the model unless it is in use, and return whether it was evicted."""


class ModelCache:
    """Evicts the least recently used models until the rest fit in `budget_bytes`.

    A holder may decline eviction, which cachetools does not support. Each holder class has its own budget, or large
    author models would evict the small spam models that every message needs. The largest model is not counted, or small
    guilds would evict it repeatedly.
    """

    def __init__(self, budget_bytes: int = MODEL_BUDGET_BYTES) -> None:
        self._budget_bytes = budget_bytes
        self._sizes: defaultdict[type, dict[ModelHolder, int]] = defaultdict(dict)

    def touch(self, holder: ModelHolder, size_bytes: int) -> None:
        """Mark `holder` as most recently used, record its model's `size_bytes`, and evict others if over budget."""
        self.discard(holder)
        sizes = self._sizes[type(holder)]
        sizes[holder] = size_bytes + _MODEL_OVERHEAD_BYTES
        excess_bytes = sum(sizes.values()) - max(sizes.values()) - self._budget_bytes
        for lru_holder in list(sizes)[:-1]:
            if excess_bytes <= 0:
                return
            if lru_holder.release():
                excess_bytes -= sizes.pop(lru_holder)

    def discard(self, holder: ModelHolder) -> None:
        """Stop tracking `holder`, whose model is no longer in memory."""
        self._sizes[type(holder)].pop(holder, None)
