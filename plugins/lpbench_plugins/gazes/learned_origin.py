"""The Polar Transformer's origin (Esteves et al., 2018)."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from lpbench import GazePolicy

if TYPE_CHECKING:
    from lpbench.nn import GazeModule


class LearnedOrigin(GazePolicy):
    """Looks at the centroid of a heat map, which a small network learns through the backbone's loss."""

    name = "learned_origin"
    methods_phrase = "a fixation at the centroid of a learned heat map"

    width: int = Field(default=20, ge=1, le=1024)
    """The channels of its three blocks."""
    jitter: float = Field(default=0.05, ge=0, le=1)
    """The most that x and y are each moved in training, in half-widths of the image."""
    lr: float = Field(default=1e-3, gt=0)
    """Its own peak learning rate."""

    def build(self, resolution: int) -> GazeModule:
        from lpbench_plugins.gazes.learned_origin_module import LearnedOriginModule

        return LearnedOriginModule(self.width, self.jitter, self.lr)
