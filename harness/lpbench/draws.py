"""Random numbers that belong to a sample, not to a generator."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor, device

_EMPTY_HASH = blake2b(digest_size=8)


def _seeds(texts: Iterable[str]) -> np.ndarray:
    digests = []
    for text in texts:
        hashed = _EMPTY_HASH.copy()  # faster than making one
        hashed.update(text.encode("utf-8", "surrogatepass"))
        digests.append(hashed.digest())
    return np.frombuffer(b"".join(digests), "<u8") >> np.uint64(1)


def seed_from(*parts: object) -> int:
    """A 63-bit seed that is the same on every machine."""
    return int(_seeds(["\0".join(map(str, parts))])[0])


def _scramble(state: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


class Draws:
    """A draw per image, decided by the image's name and a context such as (seed, epoch).

    Batch size, order, ranks and other draws have no say, so twins get the same numbers.
    """

    def __init__(self, names: Sequence[str], *context: object, device: device | str = "cpu") -> None:
        self.names, self.context, self.device = names, context, device

    @cached_property
    def _keys(self) -> np.ndarray:
        """Each name's `seed_from(name, *context)`."""
        context = "\0".join(["", *map(str, self.context)])
        return _seeds([f"{name}{context}" for name in self.names])

    def within(self, *context: object) -> Draws:
        """Independent draws for the same images."""
        return Draws(self.names, *self.context, *context, device=self.device)

    def cpu(self) -> Draws:
        """The same draws on the host, which does sums with a few numbers faster than it can hand them to a GPU."""
        return Draws(self.names, *self.context)

    def _bits(self, purpose: str, count: int) -> np.ndarray:
        counters = np.array([seed_from(purpose, index) for index in range(count)], dtype=np.uint64)
        return _scramble(self._keys[:, None] + counters)

    def seeds(self, purpose: str) -> list[int]:
        """A non-negative integer per image."""
        return (self._bits(purpose, 1)[:, 0] >> np.uint64(1)).tolist()

    def uniform(self, purpose: str, count: int = 1, low: float = 0.0, high: float = 1.0) -> Tensor:
        """float32 [B, count] in [low, high)."""
        import torch

        from lpbench.imaging import send

        unit = (self._bits(purpose, count) >> np.uint64(40)).astype(np.float32) / np.float32(2**24)
        return send(torch.from_numpy(low + (high - low) * unit), self.device)
