"""What the algorithms share. They work on planes, [3, H, W], in grey levels from 0 to 255."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs do not carry dtypes, so these two names only tell the reader.
Bytes = NDArray  # uint8
Floats = NDArray  # float32


@dataclass
class Frame:
    """One image's size, how that relates to the authors' set, and the image's own random numbers."""

    height: int
    width: int
    base: int  # the side that the constants were made for
    scale: float  # image pixels per pixel of that set
    key: tuple[int, ...]

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(np.random.SeedSequence(self.key[0], spawn_key=self.key[1:])))

    @property
    def canvas(self) -> tuple[int, int]:
        """The image's height and width in the set's pixels. Weather is drawn at this size."""
        return round(self.height / self.scale), round(self.width / self.scale)

    def fit(self, layer: NDArray) -> NDArray:
        """Resize a [h, w] layer from the canvas to the image."""
        if layer.shape == (self.height, self.width):
            return layer
        # From 16 px up the scale is at least 1/2, so bilinear sampling skips no pixel.
        return cv2.resize(layer, (self.width, self.height), interpolation=cv2.INTER_LINEAR)

    def words(self, *shape: int) -> NDArray[np.uint16]:
        """Uniform 16-bit numbers, four from each step of the generator."""
        count = int(np.prod(shape))
        return self.rng.bit_generator.random_raw(-(-count // 4)).view(np.uint16)[:count].reshape(shape)


def truncate(levels: Floats) -> Bytes:
    """Clip and round down to 8 bits, as the authors do. Overwrites `levels`."""
    # Without the nudge, float error would turn some whole numbers into the level below.
    levels += 1e-3
    return np.clip(levels, 0, 255, out=levels).astype(np.uint8)


def per_plane(image: NDArray, change: Callable[[NDArray], NDArray]) -> NDArray:
    return np.stack([change(plane) for plane in image])


def interleave(image: NDArray) -> NDArray:
    """[3, H, W] -> [H, W, 3], several times as fast as a NumPy copy."""
    return cv2.merge(list(image))


def planes(image: NDArray) -> NDArray:
    """[H, W, 3] -> [3, H, W]."""
    return np.stack(cv2.split(image))
