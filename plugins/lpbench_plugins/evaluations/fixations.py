"""Many looks at one whole picture."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from lpbench import Batch, Draws, Gaze
from lpbench.imaging import resize
from lpbench.nn import Network

_PIXELS_AT_ONCE_ON_CPU, _PIXELS_AT_ONCE_ON_GPU = 2**21, 2**23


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


def _in_short_sides(picture: Tensor, points: Tensor, ratios: Tensor) -> Tensor:
    """[K, 3] from `points` [K, 2] and `ratios` [K]. Distances are then alike along both axes."""
    (height, width), (x, y) = picture.shape[-2:], points.unbind(1)
    short = min(height, width)
    return torch.stack([x * (width / short), y * (height / short), ratios], dim=1)


class Scan(NamedTuple):
    """Looks of one size at one picture."""

    picture: Tensor
    """[3, H, W]."""
    points: Tensor
    """[K, 2]."""
    ratio: float

    @staticmethod
    def grid(picture: Tensor, side: int, ratio: float) -> "Scan":
        return Scan(picture, fixation_grid(picture, side, ratio), ratio)

    def places(self) -> Tensor:
        """[K, 3]: x, y and size, in half short sides."""
        return _in_short_sides(self.picture, self.points, self.points.new_full([len(self.points)], self.ratio))


def _views(model: Network, scans: Sequence[Scan], most: int) -> Iterator[Tensor]:
    """All their views, at most `most` at a time. Small scans come together, or a GPU would stand idle."""
    waiting: list[Tensor] = []
    for picture, points, ratio in scans:
        # A view is to span no more source pixels than in training, or its samples would alias.
        source = resize(picture[None], min(round(model.resolution / ratio), *picture.shape[-2:]))
        for chunk in points.chunk(math.ceil(len(points) / most)):
            if sum(map(len, waiting)) + len(chunk) > most:
                yield _joined(waiting)
            waiting.append(model.see(source, Gaze.at(chunk[None], ratio)))
    yield _joined(waiting)


def _joined(waiting: list[Tensor]) -> Tensor:
    """Empties the list."""
    views = torch.cat(waiting) if len(waiting) > 1 else waiting[0]
    waiting.clear()
    return views


def look(model: Network, scans: Sequence[Scan]) -> Tensor:
    """Logits [views, classes] for each scan's views in turn."""
    pixels = _PIXELS_AT_ONCE_ON_CPU if scans[0].picture.is_cpu else _PIXELS_AT_ONCE_ON_GPU
    most = min(max(pixels // math.prod(model.size), 1), model.most_views or pixels)
    return torch.cat([model.classify(model.encode(views)) for views in _views(model, scans, most)])


def own_look(model: Network, picture: Tensor, draws: Draws, central: Tensor) -> tuple[Tensor, Tensor]:
    """Logits [1, classes] by the network's own gaze, and its first look's x, y and size [1, 3] in half short sides.

    `central` are the logits [1, classes] of the look at the centre, which is that of a network without a gaze.
    """
    source = resize(picture[None], min(model.resolution, *picture.shape[-2:]))
    gaze = model.look(source, draws)
    place = _in_short_sides(picture, gaze.xy[:, 0], gaze.ratio[:, 0])
    return model.read_out(central if model.gaze_in_tests is None else model(source, gaze), 1), place
