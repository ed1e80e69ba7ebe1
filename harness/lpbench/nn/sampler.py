"""Reading views from images along a grid."""

import math
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lpbench.contracts.component import Size
from lpbench.contracts.gaze import Gaze
from lpbench.contracts.mapping import GridMapping
from lpbench.imaging import clamp_to_pixels

# A bilinear read spans two pixels, so reads that far apart still miss nothing.
_REACH = 2.0
_MOST_SUBSAMPLES = 8


def _grid(mapping: GridMapping, size: Size, resolution: int, subsamples: Size) -> Tensor:
    """float32 [rows * a, columns * b, 2]: a x b places spread evenly over each sample's cell."""
    indices = [
        (torch.arange(count * each, dtype=torch.float64, device="cpu") + 0.5) / each - 0.5
        for count, each in zip(size, subsamples, strict=True)
    ]
    row, col = torch.meshgrid(*indices, indexing="ij")
    x, y = mapping.place(row, col, size, resolution)
    return torch.stack(torch.broadcast_tensors(x, y), dim=-1).float()


def _subsamples(grid: Tensor, resolution: int, axis: int) -> int:
    """How many reads a cell needs along `axis` where samples that touch the image lie farthest apart."""
    gaps = grid.diff(dim=axis).norm(dim=-1) * resolution / 2
    on_image = (grid.abs() <= 1).all(dim=-1).narrow(axis, 0, gaps.shape[axis])
    widest = float(gaps[on_image].max()) if on_image.any() else 0.0
    return min(max(math.ceil(widest / _REACH - 1e-3), 1), _MOST_SUBSAMPLES)


class GridSampler(nn.Module):
    """(images [B, 3, H, W], Gaze of K looks) -> views [B * K, 3, *size], without copying the images."""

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
        self.size, self.interpolation, self.outside = size, interpolation, outside
        self.subsamples = (1, 1)
        grid = _grid(mapping, size, resolution, self.subsamples)
        if mapping.antialias:
            self.subsamples = (_subsamples(grid, resolution, 0), _subsamples(grid, resolution, 1))
            grid = _grid(mapping, size, resolution, self.subsamples)
        # [a * b, rows, columns, 2], so that averaging a cell adds whole planes.
        planes = grid.view(size[0], self.subsamples[0], size[1], self.subsamples[1], 2)
        planes = planes.permute(1, 3, 0, 2, 4).flatten(0, 1).contiguous()
        # Held as integers, which `.half()` leaves alone: half precision misplaces samples by whole pixels.
        self.register_buffer("grid_bits", planes.view(torch.int32).flatten(1), persistent=False)

    def forward(self, images: Tensor, gaze: Gaze) -> Tensor:
        count, channels, height, width = images.shape
        looks, (rows, columns) = gaze.xy.shape[1], self.size
        dtype = torch.promote_types(images.dtype, torch.float32)
        grid = self.grid_bits.view(torch.float32).view(1, 1, -1, 2).to(dtype)
        ratio, short = gaze.ratio.to(dtype), min(height, width)
        scale = torch.stack([ratio * (short / width), ratio * (short / height)], dim=-1)  # [B, K, 2]
        # Repeating the pair along a row gives the kernel a long inner loop in place of one of 2.
        xy, scale = (pair.to(dtype).repeat(1, 1, columns)[:, :, None] for pair in (gaze.xy, scale))
        places = torch.addcmul(xy, grid.view(1, 1, -1, columns * 2), scale).view(count, -1, columns, 2)
        if self.outside == "edge":
            places = clamp_to_pixels(places, height, width)
        reads = F.grid_sample(images.to(dtype), places, self.interpolation, "zeros", align_corners=False)
        reads = reads.view(count, channels, looks, -1, rows, columns)
        views = reads.mean(dim=3) if reads.shape[3] > 1 else reads[:, :, :, 0]
        return views.transpose(1, 2).flatten(0, 1)
