"""Augmentations that change pixels in place."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from pydantic import Field

from lpbench import Augmentation, Draws

if TYPE_CHECKING:
    from torch import Tensor

    from lpbench.imaging import Canvas


def for_some(changed: Tensor, images: Tensor, draws: Draws, share: float) -> Tensor:
    """`changed` for this share of the images, and the others as they are."""
    # Weights of 0 and 1 choose exactly, and twice as fast as `where` does.
    return images.lerp(changed, (draws.uniform("p")[..., None, None] < share).to(images.dtype))


def turn_hue(images: Tensor, turns: Tensor) -> Tensor:
    """Rotate colours about the grey axis by `turns` [B]; a third of a turn takes red to green."""
    same = images.new_ones(3).diag()
    across = (same.roll(1, 0) - same.roll(-1, 0)) / math.sqrt(3)
    angle = (math.tau * turns)[:, None, None]
    matrix = angle.cos() * same + angle.sin() * across + (1 - angle.cos()) / 3  # [B, 3, 3]
    return (matrix @ images.flatten(2)).view_as(images)


class ColorJitter(Augmentation):
    """Change brightness, contrast, saturation and hue, in that order."""

    name = "color_jitter"
    methods_phrase = "jittering the colours of {{ 100 * p }}% of the images"
    keeps_pose = True

    brightness: float = Field(default=0.4, ge=0, le=1)
    """Its factor is drawn within this of 1."""
    contrast: float = Field(default=0.4, ge=0, le=1)
    """Its factor is drawn within this of 1."""
    saturation: float = Field(default=0.4, ge=0, le=1)
    """Its factor is drawn within this of 1."""
    hue: float = Field(default=0.1, ge=0, le=0.5)
    """The largest turn of the colour wheel, as a share of the whole."""
    p: float = Field(default=0.8, ge=0, le=1)
    """The share of images that are changed."""

    def apply(self, images: Tensor, draws: Draws) -> Tensor:
        from lpbench.imaging import luma

        def factor(purpose: str, reach: float) -> Tensor:
            return draws.uniform(purpose, 1, 1 - reach, 1 + reach)[..., None, None]

        changed = (images * factor("brightness", self.brightness)).clamp_(0, 1)
        # A whole row of it, since `lerp` is ten times slower with two arguments that are one number per image.
        mean = luma(changed.mean(dim=(2, 3), keepdim=True)).repeat(1, 1, 1, images.shape[-1])
        changed.lerp_(mean, 1 - factor("contrast", self.contrast)).clamp_(0, 1)
        changed.lerp_(luma(changed), 1 - factor("saturation", self.saturation)).clamp_(0, 1)
        changed = turn_hue(changed, draws.uniform("hue", 1, -self.hue, self.hue)[:, 0]).clamp_(0, 1)
        return for_some(changed, images, draws, self.p)


class Grayscale(Augmentation):
    """Remove the colour."""

    name = "grayscale"
    methods_phrase = "turning {{ 100 * p }}% of the images grey"
    keeps_pose = True

    p: float = Field(default=0.2, ge=0, le=1)
    """The share of images that are changed."""

    def apply(self, images: Tensor, draws: Draws) -> Tensor:
        from lpbench.imaging import luma

        return for_some(luma(images), images, draws, self.p)


class Blur(Augmentation):
    """A Gaussian blur of random width."""

    name = "blur"
    methods_phrase = "blurring {{ 100 * p }}% of the images"
    keeps_pose = True

    sigma: float = Field(default=2.0, gt=0)
    """The largest width, in pixels of a 224 px image; it is scaled to the suite's resolution."""
    p: float = Field(default=0.5, ge=0, le=1)
    """The share of images that are changed."""

    def apply(self, images: Tensor, draws: Draws) -> Tensor:
        return self._blurred(images, draws, images.shape[-1])

    def apply_to_canvas(self, canvas: Canvas, draws: Draws) -> Canvas:
        return canvas.changed(lambda pixels: self._blurred(pixels, draws, canvas.side))

    def _blurred(self, images: Tensor, draws: Draws, side: int) -> Tensor:
        from lpbench.imaging import gaussian_blur

        most = self.sigma * side / 224
        sigma = draws.uniform("sigma", 1, 0, most) * (draws.uniform("p") < self.p)
        return gaussian_blur(images, sigma[:, 0], most).clamp_(0, 1)
