"""Fixations drawn from a saliency map."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from lpbench import Draws, Gaze, GazePolicy

if TYPE_CHECKING:
    from torch import Tensor


class Saliency(GazePolicy):
    """A point drawn from the spectral-residual saliency map (Hou and Zhang, 2007), taken as a distribution."""

    name = "saliency"

    margin: float = Field(default=0.2, ge=0, lt=0.48)
    """The share of the image left out on each side."""
    center: float = Field(default=0.4, ge=0, le=1)
    """The share of draws that take the centre."""

    def choose(self, images: Tensor, draws: Draws) -> Gaze:
        from lpbench_plugins.gazes.spectral_residual import distribution, draw_points

        points = draw_points(distribution(images, self.margin), draws.uniform("point", 3))
        return Gaze.at(points * (draws.uniform("center") >= self.center))
