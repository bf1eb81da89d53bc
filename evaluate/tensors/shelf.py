"""Keeping tensors of one shape for later, within a budget."""

from torch import Tensor


class Shelf:
    """They share one block. Apart, they would leave the heap too broken up to give memory back."""

    def __init__(self, most_items: int, most_bytes: int) -> None:
        self._most_items, self._most_bytes = most_items, max(most_bytes, 0)
        self._block: Tensor | None = None
        self._kept: dict[str, Tensor] = {}

    def get(self, name: str) -> Tensor | None:
        return self._kept.get(name)

    def offer(self, name: str, item: Tensor) -> None:
        """Keep a copy, if there is room."""
        if self._block is None:
            count = min(self._most_items, self._most_bytes // item.nbytes)
            self._block = item.new_empty(count, item.numel())
        if len(self._kept) < len(self._block):
            slot = self._block[len(self._kept)].as_strided(item.shape, item.stride())
            self._kept[name] = slot.copy_(item)
