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
    from lpbench.imaging import send

    # Weights of 0 and 1 choose exactly, and twice as fast as `where` does.
    chosen = (draws.cpu().uniform("p") < share).to(images.dtype)
    return images.lerp(changed, send(chosen, images.device).view(-1, 1, 1, 1))


def turn_hue(images: Tensor, turns: Tensor) -> Tensor:
    """Rotate colours about the grey axis by `turns` [B]; a third of a turn takes red to green."""
    from lpbench.imaging import send

    same = turns.new_ones(3, dtype=images.dtype).diag()
    across = (same.roll(1, 0) - same.roll(-1, 0)) / math.sqrt(3)
    angle = (math.tau * turns)[:, None, None]
    matrix = angle.cos() * same + angle.sin() * across + (1 - angle.cos()) / 3  # [B, 3, 3]
    return (send(matrix, images.device) @ images.flatten(2)).view_as(images)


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
        import torch

        from lpbench.imaging import luma, send

        draws = draws.cpu()
        reaches = {"brightness": self.brightness, "contrast": self.contrast, "saturation": self.saturation}
        factors = torch.stack([draws.uniform(purpose, 1, 1 - reach, 1 + reach) for purpose, reach in reaches.items()])
        # Factors of 1 and a turn of 0 leave the other images exactly as they are.
        chosen = draws.uniform("p") < self.p
        factors, turns = factors.where(chosen, 1.0), draws.uniform("hue", 1, -self.hue, self.hue) * chosen
        factors[1:] = 1 - factors[1:]
        brightness, to_mean, to_grey = send(factors, images.device).view(3, -1, 1, 1, 1)
        changed = (images * brightness).clamp_(0, 1)
        # A whole row of it, since `lerp` is ten times slower with two arguments that are one number per image.
        mean = luma(changed.mean(dim=(2, 3), keepdim=True)).repeat(1, 1, 1, images.shape[-1])
        changed.lerp_(mean, to_mean).clamp_(0, 1)
        changed.lerp_(luma(changed), to_grey).clamp_(0, 1)
        return turn_hue(changed, turns[:, 0]).clamp_(0, 1)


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
        from lpbench.imaging import gaussian_blur, send

        most, draws = self.sigma * side / 224, draws.cpu()
        sigma = draws.uniform("sigma", 1, 0, most) * (draws.uniform("p") < self.p)
        return gaussian_blur(images, send(sigma[:, 0], images.device), most).clamp_(0, 1)
