"""A mapping for lpbench, in a package of its own."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from lpbench import Component, GridMapping, hookimpl

if TYPE_CHECKING:
    from torch import Tensor


class Fisheye(GridMapping):
    """Rows and columns, magnified around the fixation."""

    name = "fisheye"

    strength: float = Field(default=0.5, ge=0, lt=1)
    """0 leaves the image as it is; 0.5 magnifies the centre twice."""

    def locate(self, row: Tensor, col: Tensor) -> tuple[Tensor, Tensor]:
        x, y = 2 * col - 1, 2 * row - 1
        shrink = 1 - self.strength + self.strength * x.hypot(y)
        return x * shrink, y * shrink


@hookimpl
def lpbench_components() -> list[type[Component]]:
    return [Fisheye]
