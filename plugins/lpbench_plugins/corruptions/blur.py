"""Defocus, motion, zoom and Gaussian blur."""

import math
from functools import lru_cache

import cv2
import numpy as np

from lpbench_plugins.corruptions.filters import gaussian, gaussian_taps, resample, streak, zoom_axis
from lpbench_plugins.corruptions.pixels import Bytes, Floats, Frame, interleave, per_plane, planes, truncate


def _rescale_kernel(kernel: np.ndarray, scale: float) -> np.ndarray:
    """Stretch a square kernel about its centre, sharing each weight among the pixels it comes to cover."""
    old = (np.arange(len(kernel)) - len(kernel) // 2) * scale
    reach = math.ceil(len(kernel) * scale / 2 - 0.5)
    new = np.arange(-reach, reach + 1)[:, None]
    overlap = np.minimum(new + 0.5, old + scale / 2) - np.maximum(new - 0.5, old - scale / 2)
    shares = overlap.clip(min=0) / scale  # [new, old]
    return np.einsum("ai,ib->ab", shares, np.einsum("ij,bj->ib", kernel, shares))


@lru_cache(maxsize=64)
def disc(radius: float, softness: float, scale: float) -> Floats:
    """The defocus kernel. It sums to about 1.01 where the disc touches the border, as the authors' does."""
    reach = max(8, int(radius))
    squares = np.arange(-reach, reach + 1) ** 2
    inside = squares[:, None] + squares <= radius**2
    taps = gaussian_taps(softness, 2 if radius > 8 else 1)
    kernel = cv2.sepFilter2D(inside / inside.sum(), -1, taps, taps, borderType=cv2.BORDER_REFLECT_101)
    # Scaling the radius instead would turn a small disc into one pixel, and the blur into nothing.
    kernel = _rescale_kernel(kernel, scale)
    kernel[kernel < 1e-8] = 0
    margin = int(np.flatnonzero(kernel.any(axis=0))[0])
    return kernel[margin : len(kernel) - margin, margin : len(kernel) - margin].astype(np.float32)


def defocus_blur(image: Bytes, frame: Frame, radius: float, softness: float) -> Bytes:
    kernel = disc(radius, softness, frame.scale)
    levels = image.astype(np.float32)
    return truncate(per_plane(levels, lambda p: cv2.filter2D(p, -1, kernel, borderType=cv2.BORDER_REFLECT_101)))


def motion_blur(image: Bytes, frame: Frame, radius: float, sigma: float) -> Bytes:
    return streak(image, radius * frame.scale, sigma * frame.scale, frame.rng.uniform(-45, 45))


@lru_cache(maxsize=64)
def _zooms(height: int, width: int, step: float, count: int) -> list[np.ndarray]:
    """The [2, 3] matrices of every zoom but the first, which changes nothing."""
    matrices = []
    for k in range(1, count):
        rows, top, down = zoom_axis(height, 1 + k * step)
        columns, left, across = zoom_axis(width, 1 + k * step)
        matrices.append(np.array([[across, 0, (width - columns) // 2 + left], [0, down, (height - rows) // 2 + top]]))
    return matrices


def zoom_blur(image: Bytes, frame: Frame, step: float, count: int) -> Bytes:
    source = interleave(image)
    total = source * np.uint16(2)
    # Each zoom is rounded to 8 bits, which is faster; the errors all but cancel in the mean.
    for matrix in _zooms(frame.height, frame.width, step, count):
        total += resample(source, matrix, frame.height, frame.width, cv2.BORDER_REPLICATE)
    return planes((total // (count + 1)).astype(np.uint8))


def gaussian_blur(image: Bytes, frame: Frame, sigma: float) -> Bytes:
    return truncate(per_plane(image, lambda plane: gaussian(plane, sigma * frame.scale)))
