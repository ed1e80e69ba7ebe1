"""Rotating, scaling and shifting photos. Training and tests both do it here, so they show the same thing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from lpbench.imaging.operations import affine_places, disc, filter_separably, gaussian_taps, inverse_affine, repeatably

if TYPE_CHECKING:
    from lpbench.contracts.dataset import Batch
    from lpbench.contracts.evaluation import Framing, Surround

_FILLS = {"black": 0.0, "grey": 0.5}
# The blur before shrinking, in pixels of the result. With the bilinear read it matches Pillow's triangle filter.
_ANTIALIAS_SIGMA = 0.4


def _each(value: Tensor | float, like: Tensor) -> Tensor:
    """[B], from one value for all or one per image."""
    return value if isinstance(value, Tensor) else like.new_full(like.shape[:1], value)


def _sigma(scale: Tensor) -> Tensor:
    return _ANTIALIAS_SIGMA * (scale**-2 - 1).clamp(min=1e-6).sqrt()


def _antialiased(pixels: Tensor, scale: Tensor, least: float) -> Tensor:
    """Blur each image as its own scale [B] needs. No scale is under `least`, which bounds the kernel."""
    reach = int(3 * _sigma(torch.tensor(least)) + 0.5)
    if not reach:
        return pixels
    taps = gaussian_taps(_sigma(scale), reach, 3 * _sigma(scale) + 0.5)
    return filter_separably(F.pad(pixels, [reach] * 4, mode="replicate"), taps, padding=0)


@dataclass(frozen=True)
class Canvas:
    """Square images inside what their photos show around them.

    `moved` only notes a movement, and `image` draws the result, so several movements interpolate once.
    """

    pixels: Tensor
    """float [B, C, W, W] in [0, 1]."""
    side: int
    """The image is the central square of this side."""
    framing: Framing = "disc"
    """The image's outline, beyond which a black or grey surround begins."""
    surround: Surround = "photo"
    matrix: Tensor | None = None
    """[B, 2, 3]: from (x, y, 1) in the moved image to (x, y) in the unmoved one, both from -1 to 1."""
    least_scale: float = 1.0

    @staticmethod
    def of(batch: Batch, framing: Framing = "disc") -> Canvas:
        """A batch's images, with the pixels that the dataset's `crop` cut away."""
        pixels = batch.images if batch.context is None else batch.context
        return Canvas(pixels / 255, batch.images.shape[-1], framing)

    @staticmethod
    def around(images: Tensor, framing: Framing = "disc") -> Canvas:
        """For images [B, C, R, R] with nothing known beyond their edges."""
        return Canvas(images, images.shape[-1], framing)

    def moved(
        self,
        degrees: Tensor | float = 0.0,
        scale: Tensor | float = 1.0,
        shift: Tensor | None = None,
        *,
        surround: Surround = "photo",
        least_scale: float | None = None,
    ) -> Canvas:
        """Rotate anticlockwise and scale about the centre, then shift by [B, 2] half-widths, right and down.

        `degrees` and `scale` are one number or [B]. With a tensor of scales, `least_scale` is a bound below them.
        """
        if isinstance(scale, Tensor) and least_scale is None:
            raise ValueError("a scale per image needs `least_scale`")
        for_all = not (isinstance(degrees, Tensor) or isinstance(scale, Tensor))
        if for_all and degrees % 360 == 0 and scale == 1 and shift is None:
            return self
        linear = inverse_affine(_each(degrees, self.pixels), _each(scale, self.pixels)[:, None])
        offset = torch.zeros_like(linear[..., :1]) if shift is None else -linear @ shift[..., None]
        matrix = torch.cat([linear, offset], dim=2)
        if self.matrix is not None:
            matrix = self.matrix[..., :2] @ matrix + F.pad(self.matrix[..., 2:], (2, 0))
        least = self.least_scale * (least_scale or float(scale))
        return replace(self, matrix=matrix, surround=surround, least_scale=least)

    def changed(self, change: Callable[[Tensor], Tensor]) -> Canvas:
        """Apply what suits a square of any size, such as a mirroring or a change of colour, to the surround too."""
        source = self if self.matrix is None else Canvas.around(self.image(), self.framing)
        return replace(source, pixels=change(source.pixels))

    def _central(self) -> Tensor:
        margin = (self.pixels.shape[-1] - self.side) // 2
        return self.pixels[..., margin : margin + self.side, margin : margin + self.side]

    def _places(self) -> Tensor:
        """[B, R, R, 2]: where each pixel of the moved image lies in the unmoved one."""
        assert self.matrix is not None
        return affine_places(self.matrix, self.side)

    def _scales(self) -> Tensor:
        assert self.matrix is not None
        return 1 / self.matrix[..., 0].norm(dim=1)

    def coverage(self, radius: float = 1.0) -> Tensor:
        """[B, 1, R, R]: 1 within the moved image's outline, or that share of it, falling to 0 a pixel outside."""
        if self.matrix is None:
            return self.moved(_each(0.0, self.pixels)).coverage(radius)
        x, y = self._places().unbind(3)
        distance = torch.hypot(x, y) if self.framing == "disc" else torch.maximum(x.abs(), y.abs())
        return (1 + (radius - distance) * (self._scales() * self.side / 2)[:, None, None]).clamp(0, 1)[:, None]

    def image(self) -> Tensor:
        """Draw the images after all their movements: float [B, C, R, R]."""
        if self.matrix is None:
            return self._central()
        pixels = self.pixels if self.surround == "photo" else self._central()
        places = self._places() * (self.side / pixels.shape[-1])
        pixels = _antialiased(pixels, self._scales(), self.least_scale)
        moved = repeatably(F.grid_sample, pixels, places.to(pixels.dtype), padding_mode="border", align_corners=False)
        if self.surround in _FILLS:
            return torch.full_like(moved, _FILLS[self.surround]).lerp_(moved, self.coverage().to(moved.dtype))
        return moved


def turn_and_zoom(
    images: Tensor, degrees: float, scale: float = 1.0, *, round_: bool = False, fill: float = 0.0
) -> Tensor:
    """Rotate square images by `degrees` anticlockwise and scale them, on a background of grey level `fill`.

    `round_` keeps only their inscribed disc.
    """
    moved = Canvas.around(images, "disc" if round_ else "full").moved(degrees, scale)
    shown = disc(images, min(scale, 1.0)) > 0 if round_ else moved.coverage() >= 1
    return moved.image().where(shown, fill)
