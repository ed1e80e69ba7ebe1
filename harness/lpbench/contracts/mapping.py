"""Mappings turn an image and a gaze into what the network sees."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from lpbench.contracts.component import Component, Size

if TYPE_CHECKING:
    from torch import Tensor, nn


class Mapping(Component):
    """Any differentiable way from images to views."""

    kind = "mapping"
    periodic: ClassVar[tuple[bool, bool]] = (False, False)
    """Whether the view's rows and columns close on themselves: a fact of the geometry."""

    wrap: bool = True
    """Make the network's padding circular along the periodic axis, if there is one."""

    @abstractmethod
    def build(self, size: Size, resolution: int) -> nn.Module:
        """A module (images [B, 3, H, W] in [0, 1], Gaze of K looks) -> views [B * K, 3, *size].

        Views are ordered image by image. A view of ratio 1 spans about `resolution` source pixels.
        """

    def build_alignment(self, size: Size) -> nn.Module | None:
        """A module without weights, views -> views, that undoes a roll. It counts as the start of the backbone."""
        return None

    def periodic_axes(self) -> tuple[bool, bool]:
        """`periodic`, for mappings whose geometry depends on their options."""
        return self.periodic

    def wrapped_axes(self) -> tuple[bool, bool]:
        """The axes along which the network's padding is circular."""
        return self.periodic_axes() if self.wrap else (False, False)


class GridMapping(Mapping):
    """A mapping that reads each sample from one place near the fixation. It needs only `locate`."""

    antialias: bool = True
    """Average each sample over its cell where samples lie more than 2 source pixels apart."""

    def locate(self, row: Tensor, col: Tensor) -> tuple[Tensor, Tensor]:
        """From places in the view to places around the fixation.

        `row` and `col` run over [0, 1], without 1 on a periodic axis. The result is x (right) and y (down),
        where 1 is half the view's width.
        """
        raise TypeError(f"mapping '{self.name}' must define locate(row, col)")

    def place(self, row: Tensor, col: Tensor, size: Size, resolution: int) -> tuple[Tensor, Tensor]:
        """`locate` from fractional sample indices. Override it where the geometry depends on the sizes."""
        row, col = (
            index / count % 1 if periodic else (index / max(count - 1, 1)).clamp(0, 1)
            for index, count, periodic in zip((row, col), size, self.periodic_axes(), strict=True)
        )
        return self.locate(row, col)

    def build(self, size: Size, resolution: int) -> nn.Module:
        from lpbench.nn import GridSampler

        return GridSampler(self, size, resolution)
