"""Augmentations that move pixels."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from pydantic import Field

from lpbench import Augmentation, Draws

if TYPE_CHECKING:
    from torch import Tensor


class Flip(Augmentation):
    """Mirror left and right."""

    name = "flip"

    p: float = Field(default=0.5, ge=0, le=1)
    """The share of images that are mirrored."""

    def apply(self, images: Tensor, draws: Draws) -> Tensor:
        return images.flip(-1).where(draws.uniform("p")[..., None, None] < self.p, images)


class Rotation(Augmentation):
    """Turn about the centre, leaving black corners."""

    name = "rotation"

    degrees: float = Field(default=15.0, ge=0, le=180)
    """The largest turn either way."""

    def apply(self, images: Tensor, draws: Draws) -> Tensor:
        from lpbench.imaging import warp

        return warp(images, degrees=draws.uniform("degrees", 1, -self.degrees, self.degrees)[:, 0])


class ResizedCrop(Augmentation):
    """A random window, enlarged to the full size."""

    name = "resized_crop"

    area: float = Field(default=0.5, gt=0, le=1)
    """The least share of the image's area that the window covers."""
    aspect: float = Field(default=4 / 3, ge=1)
    """The most that its longer side exceeds its shorter by, as a factor."""

    def apply(self, images: Tensor, draws: Draws) -> Tensor:
        import torch

        from lpbench.imaging import warp

        log_aspect = draws.uniform("aspect", 1, -math.log(self.aspect), math.log(self.aspect))
        stretch = torch.cat([log_aspect / 2, -log_aspect / 2], dim=1).exp()  # [B, 2]
        sides = (draws.uniform("area", 1, self.area, 1).sqrt() * stretch).clamp(max=1)
        return warp(images, scale=1 / sides, center=draws.uniform("xy", 2, -1, 1) * (1 - sides))


class Crop(Augmentation):
    """A random window at its own scale, moved to the centre, with black around it."""

    name = "crop"

    side: float = Field(default=0.8, gt=0, le=1)
    """The window's share of each side."""

    def apply(self, images: Tensor, draws: Draws) -> Tensor:
        from lpbench.imaging import pixel_centers, warp

        count = images.shape[-1]
        # Whole pixels, so that nothing is interpolated.
        center = (draws.uniform("xy", 2, -1, 1) * (1 - self.side) * count / 2).trunc() * 2 / count
        inside = pixel_centers(count, images).abs() <= self.side
        return warp(images, center=center) * (inside[:, None] & inside)


class Zoom(Augmentation):
    """Magnify or shrink about the centre, with black around a shrunken image."""

    name = "zoom"

    least: float = Field(default=0.8, ge=0.4, le=1)
    """The smallest scale. Scales are drawn evenly in their logarithm."""
    most: float = Field(default=1.2, ge=1, le=4)
    """The largest scale."""
    p: float = Field(default=1.0, ge=0, le=1)
    """The share of images that are changed."""

    def apply(self, images: Tensor, draws: Draws) -> Tensor:
        from lpbench.imaging import warp

        log_scale = draws.uniform("scale", 1, math.log(self.least), math.log(self.most))
        return warp(images, scale=(log_scale * (draws.uniform("p") < self.p)).exp())
