from functools import cache

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data


@cache
def _originals() -> list[Image.Image]:
    squares = []
    for pixels in (data.astronaut(), data.chelsea(), data.coffee()):
        side = min(pixels.shape[:2])
        top, left = (pixels.shape[0] - side) // 2, (pixels.shape[1] - side) // 2
        squares.append(Image.fromarray(pixels[top : top + side, left : left + side]))
    return squares


@pytest.fixture(scope="session")
def photos():
    """A function of the size that gives three of scikit-image's photos, uint8 [3, 3, H, W]."""

    def at(height: int, width: int | None = None) -> torch.Tensor:
        resized = [photo.resize((width or height, height), Image.Resampling.BILINEAR) for photo in _originals()]
        return torch.from_numpy(np.stack(resized)).permute(0, 3, 1, 2).contiguous()

    return at
