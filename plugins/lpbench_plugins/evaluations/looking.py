"""Many looks at one whole picture."""

from collections.abc import Iterator

import torch
from torch import Tensor

from lpbench import Batch, Gaze
from lpbench.imaging import resize
from lpbench.nn import Network

_PIXELS_AT_ONCE = {"cuda": 2**23}
_PIXELS_AT_ONCE_ELSEWHERE = 2**19


def pictures(images: Tensor, batch: Batch) -> Iterator[Tensor]:
    """Each of `images` [B, ..., R, R] without its padding."""
    for image, (rows, columns) in zip(images, batch.extents.tolist(), strict=True):
        yield image[..., :rows, :columns]


def fixation_grid(picture: Tensor, side: int, ratio: float) -> Tensor:
    """xy [side * side, 2], row by row, spread so that the outermost views just touch the picture's edges."""
    height, width = picture.shape[-2:]
    steps = torch.linspace(-1, 1, side, device=picture.device) * (side > 1)
    y, x = (steps * (1 - ratio * min(height, width) / length) for length in (height, width))
    return torch.cartesian_prod(y, x).flip(1)


def look(model: Network, picture: Tensor, points: Tensor, ratio: float) -> Tensor:
    """Logits [K, classes] for views of `picture` [3, H, W] at `points` [K, 2], a few views at a time."""
    # A view is to span no more source pixels than in training, or its samples would alias.
    source = resize(picture[None], min(round(model.resolution / ratio), *picture.shape[-2:]))
    pixels = _PIXELS_AT_ONCE.get(picture.device.type, _PIXELS_AT_ONCE_ELSEWHERE)
    chunks = points.split(max(pixels // (model.size[0] * model.size[1]), 1))
    return torch.cat([model(source, Gaze.at(chunk[None], ratio)) for chunk in chunks])
