"""Reading views from images along a grid."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Literal, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lpbench.errors import UserError
from lpbench.gaze import Gaze
from lpbench.imaging import clamp_to_pixels, repeatably
from lpbench.nn.learned_options import LearnedOptions

if TYPE_CHECKING:
    from lpbench.contracts.component import Size
    from lpbench.contracts.mapping import GridMapping

# A bilinear read spans two pixels, so reads that far apart still miss nothing.
_REACH = 2.0
_MOST_SUBSAMPLES = 8


def _grid(mapping: GridMapping, size: Size, resolution: int, subsamples: Size, like: Tensor) -> Tensor:
    """float32 [a * b, rows, columns, 2]: a x b places spread evenly over each sample's cell."""
    indices = [
        (torch.arange(count * each, dtype=like.dtype, device=like.device) + 0.5) / each - 0.5
        for count, each in zip(size, subsamples, strict=True)
    ]
    row, col = torch.meshgrid(*indices, indexing="ij")
    grid = torch.stack(torch.broadcast_tensors(*mapping.place(row, col, size, resolution)), dim=-1).float()
    # A plane per place in the cell, so that averaging a cell adds whole planes.
    return grid.view(size[0], subsamples[0], size[1], subsamples[1], 2).permute(1, 3, 0, 2, 4).flatten(0, 1)


def _subsamples(grid: Tensor, resolution: int, axis: int) -> int:
    """How many reads a cell needs along `axis` where samples that touch the image lie farthest apart."""
    gaps = grid.diff(dim=axis).norm(dim=-1) * resolution / 2
    on_image = (grid.abs() <= 1).all(dim=-1).narrow(axis, 0, gaps.shape[axis])
    widest = float(gaps[on_image].max()) if on_image.any() else 0.0
    return min(max(math.ceil(widest / _REACH - 1e-3), 1), _MOST_SUBSAMPLES)


def place_looks(grid: Tensor, gaze: Gaze, height: int, width: int) -> Tensor:
    """From places around a fixation [rows, columns, 2] to each look's places in the image [B, K, rows, columns, 2]."""
    rows, columns, _ = grid.shape
    short = min(height, width)

    def along_row(*pairs: Tensor) -> tuple[Tensor, ...]:
        """The fixations, and each x and y [B, K], as [B, K, 1, columns * 2]. An inner loop of 2 would be slow."""
        stacked = torch.stack([*gaze.xy.to(grid.dtype).unbind(2), *pairs], dim=-1).unflatten(2, (-1, 1, 1, 2))
        return stacked.expand(-1, -1, -1, 1, columns, 2).contiguous().flatten(4).unbind(2)

    ratio, flat = gaze.ratio.to(grid.dtype), grid.reshape(rows, columns * 2)
    across, down = (ratio if side == short else ratio * (short / side) for side in (width, height))
    if gaze.angle is None:
        fixations, scales = along_row(across, down)
        return torch.addcmul(fixations, flat, scales).unflatten(3, (columns, 2))
    radians = torch.deg2rad(gaze.angle.to(grid.dtype))
    sin, cos = radians.sin(), radians.cos()
    fixations, sines, cosines = along_row(across * sin, -down * sin, across * cos, down * cos)
    places = torch.addcmul(fixations, grid.flip(2).view_as(flat), sines)
    return places.addcmul_(flat, cosines).unflatten(3, (columns, 2))


def _mean_plane(reads: Tensor) -> Tensor:
    """[B, C, K, planes, rows, columns] -> [B, C, K, rows, columns]."""
    if reads.shape[3] > 1 and not reads.is_cpu:
        return reads.mean(dim=3)
    # A large view has few planes, and a CPU adds those faster than it takes their `mean`.
    first, *others = reads.unbind(3)
    return sum(others, first).div_(len(others) + 1) if others else first


class GridSampler(nn.Module):
    """(images [B, C, H, W], Gaze of K looks) -> views [B * K, C, *size], without copying the images."""

    grid_bits: Tensor

    def __init__(
        self,
        mapping: GridMapping,
        size: Size,
        resolution: int,
        interpolation: Literal["bilinear", "nearest"] = "bilinear",
        outside: Literal["black", "edge"] = "black",
    ) -> None:
        super().__init__()
        self.size, self.resolution, self.interpolation, self.outside = size, resolution, interpolation, outside
        self.options = LearnedOptions(mapping) if mapping.learn else None
        if self.options is not None:
            if interpolation == "nearest":
                raise UserError(f"'{mapping.name}' reads the nearest pixel, which gives `learn` no gradient.")
            self._follow_options()
            self.register_load_state_dict_post_hook(GridSampler._follow_options)
            return
        exact = torch.empty(0, dtype=torch.float64, device="cpu")
        self._count_subsamples(mapping, exact)
        with torch.enable_grad():
            grid = _grid(mapping, size, resolution, self.subsamples, exact)
        if grid.requires_grad:
            raise UserError(
                f"the mapping '{mapping.name}' uses a parameter that would never be trained or saved. "
                "Make it a number among its options, and name that option in `learn`."
            )
        # Held as integers, which `.half()` leaves alone: half precision misplaces samples by whole pixels.
        self.register_buffer("grid_bits", grid.contiguous().view(torch.int32).flatten(1), persistent=False)

    def _count_subsamples(self, mapping: GridMapping, like: Tensor) -> None:
        self.subsamples = (1, 1)
        if mapping.antialias:
            grid = _grid(mapping, self.size, self.resolution, self.subsamples, like)[0].detach()
            self.subsamples = (_subsamples(grid, self.resolution, 0), _subsamples(grid, self.resolution, 1))

    def _follow_options(self, *_: Any) -> None:
        if self.options is not None:
            self._count_subsamples(self.options(), self.options.like())

    def train(self, mode: bool = True) -> Self:
        # Once an epoch, not at every step, because counting waits for the device.
        self._follow_options()
        return super().train(mode)

    def _places(self) -> Tensor:
        """float32 [a * b * rows, columns, 2]."""
        if self.options is None:
            return self.grid_bits.view(torch.float32).view(-1, self.size[1], 2)
        return _grid(self.options(), self.size, self.resolution, self.subsamples, self.options.like()).flatten(0, 1)

    def forward(self, images: Tensor, gaze: Gaze) -> Tensor:
        count, channels, height, width = images.shape
        looks, (rows, columns) = gaze.xy.shape[1], self.size
        dtype = torch.promote_types(images.dtype, torch.float32)
        places = place_looks(self._places().to(dtype), gaze, height, width).flatten(1, 2)
        if self.outside == "edge":
            places = clamp_to_pixels(places, height, width)
        reads = repeatably(F.grid_sample, images.to(dtype), places, mode=self.interpolation, align_corners=False)
        return _mean_plane(reads.view(count, channels, looks, -1, rows, columns)).transpose(1, 2).flatten(0, 1)
