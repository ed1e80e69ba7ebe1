"""The three filters that several corruptions share: Gaussian, centre zoom and one-sided streak."""

import math
from functools import lru_cache

import cv2
import numpy as np

from lpbench_plugins.corruptions.pixels import Bytes, Floats


@lru_cache(maxsize=256)
def gaussian_taps(sigma: float, radius: int) -> Floats:
    """[2 radius + 1] weights that sum to 1."""
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    # Subnormal weights would slow every multiplication.
    taps[taps < 1e-12] = 0
    return (taps / taps.sum()).astype(np.float32)


def gaussian(plane: Bytes | Floats, sigma: float) -> Floats:
    """Smooth [H, W], cutting at 4 sigma and repeating edge pixels."""
    taps = gaussian_taps(sigma, int(4 * sigma + 0.5))
    levels = plane.astype(np.float32, copy=False)
    return cv2.sepFilter2D(levels, -1, taps, taps, borderType=cv2.BORDER_REPLICATE)


def zoom_axis(length: int, factor: float) -> tuple[int, float, float]:
    """(crop, start, step): output i of a centre zoom reads position start + i step in the central crop."""
    crop = math.ceil(length / factor)
    enlarged = round(crop * factor)
    step = (crop - 1) / max(enlarged - 1, 1)
    return crop, (enlarged - length) // 2 * step, step


def resample(image: Bytes | Floats, matrix: np.ndarray, height: int, width: int, border: int) -> np.ndarray:
    """Output (x, y) reads `image` bilinearly at matrix @ (x, y, 1)."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (width, height), flags=flags, borderMode=border)


def streak(image: Bytes, radius: float, sigma: float, degrees: float) -> Bytes:
    """Smear [C, H, W] to one side with half a Gaussian, as ImageMagick's motion blur does, and round."""
    steps = np.arange(round(2 * radius) + 1)
    weights = np.exp(-0.5 * (steps / sigma) ** 2)
    weights /= weights.sum()
    # Together the taps left out move a pixel by under 0.05 grey level.
    steps = steps[weights > 2e-5]
    rows = np.ceil(steps * math.sin(math.radians(degrees)) - 0.5).astype(int)
    columns = np.ceil(steps * math.cos(math.radians(degrees)) - 0.5).astype(int)
    up, down, left, right = -int(rows.min()), int(rows.max()), -int(columns.min()), int(columns.max())
    padded = np.stack([cv2.copyMakeBorder(p, up, down, left, right, cv2.BORDER_REPLICATE) for p in image])

    # In the flattened planes a shift is a slice, so each tap is one pass over contiguous memory.
    source = padded.astype(np.float32).reshape(1, -1)
    starts = (rows + up) * padded.shape[2] + columns + left
    length = source.size - int(starts.max())
    total = np.full_like(source, 0.5)
    head = total[:, :length]
    for start, weight in zip(starts.tolist(), weights.tolist(), strict=False):
        cv2.scaleAdd(source[:, start : start + length], weight, head, head)
    return total.astype(np.uint8).reshape(padded.shape)[:, : image.shape[1], : image.shape[2]]
