"""Augmentations that move pixels."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from pydantic import Field

from lpbench import Augmentation, Draws, Movement
from lpbench_plugins.augmentations.appearance import for_some

if TYPE_CHECKING:
    from torch import Tensor

    from lpbench.imaging import Canvas


class Flip(Augmentation):
    """Mirror left and right."""

    name = "flip"
    methods_phrase = "mirroring {{ 100 * p }}% of the images"
    keeps_pose = True

    p: float = Field(default=0.5, ge=0, le=1)
    """The share of images that are mirrored."""

    def apply(self, images: Tensor, draws: Draws) -> Tensor:
        return for_some(images.flip(-1), images, draws, self.p)


class Rotation(Movement):
    """Rotate about the centre."""

    name = "rotation"
    methods_phrase = "rotating by up to {{ degrees }}°"

    degrees: float = Field(default=15.0, ge=0, le=180)
    """The largest rotation either way."""

    def apply_to_canvas(self, canvas: Canvas, draws: Draws) -> Canvas:
        return canvas.moved(draws.uniform("degrees", 1, -self.degrees, self.degrees)[:, 0], surround=self.surround)


class ResizedCrop(Augmentation):
    """A random window, enlarged to the full size."""

    name = "resized_crop"
    methods_phrase = "enlarging random windows of at least {{ 100 * area }}% of the area"

    area: float = Field(default=0.5, gt=0, le=1)
    """The least share of the image's area that the window covers."""
    aspect: float = Field(default=4 / 3, ge=1)
    """The most that its longer side exceeds its shorter by, as a factor."""

    def apply(self, images: Tensor, draws: Draws) -> Tensor:
        import torch

        from lpbench.imaging import warp

        draws = draws.cpu()
        log_aspect = draws.uniform("aspect", 1, -math.log(self.aspect), math.log(self.aspect))
        stretch = torch.cat([log_aspect / 2, -log_aspect / 2], dim=1).exp()  # [B, 2]
        sides = (draws.uniform("area", 1, self.area, 1).sqrt() * stretch).clamp(max=1)
        return warp(images, scale=1 / sides, center=draws.uniform("xy", 2, -1, 1) * (1 - sides))


class Crop(Augmentation):
    """A random window at its own scale, moved to the centre, with black around it."""

    name = "crop"
    methods_phrase = "cropping to random windows of {{ 100 * side }}% of the side"

    side: float = Field(default=0.8, gt=0, le=1)
    """The window's share of each side."""

    def apply(self, images: Tensor, draws: Draws) -> Tensor:
        from lpbench.imaging import pixel_centers, warp

        count = images.shape[-1]
        # Whole pixels, so that nothing is interpolated.
        center = (draws.cpu().uniform("xy", 2, -1, 1) * (1 - self.side) * count / 2).trunc() * 2 / count
        inside = pixel_centers(count, images).abs() <= self.side
        return warp(images, center=center) * (inside[:, None] & inside)


class Zoom(Movement):
    """Magnify or shrink about the centre."""

    name = "zoom"
    methods_phrase = "scaling {{ 100 * p }}% of the images by {{ least }} to {{ most }}"

    least: float = Field(default=0.8, ge=0.4, le=1)
    """The smallest scale. Scales are drawn evenly in their logarithm."""
    most: float = Field(default=1.2, ge=1, le=4)
    """The largest scale."""
    p: float = Field(default=1.0, ge=0, le=1)
    """The share of images that are changed."""

    def apply_to_canvas(self, canvas: Canvas, draws: Draws) -> Canvas:
        log_scale = draws.uniform("scale", 1, math.log(self.least), math.log(self.most))
        scale = (log_scale * (draws.uniform("p") < self.p)).exp()[:, 0]
        return canvas.moved(scale=scale, least_scale=self.least, surround=self.surround)


class Shift(Movement):
    """Move the image off the centre."""

    name = "shift"
    methods_phrase = "shifting by up to {{ amount }} half-widths along each axis"

    amount: float = Field(default=0.15, ge=0, le=1)
    """The most that x and y each move, in half-widths of the image."""

    def apply_to_canvas(self, canvas: Canvas, draws: Draws) -> Canvas:
        return canvas.moved(shift=draws.uniform("xy", 2, -self.amount, self.amount), surround=self.surround)
