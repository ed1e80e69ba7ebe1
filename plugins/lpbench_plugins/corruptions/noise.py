"""The four noises. Looking uniform bits up in a table of quantiles is far faster than NumPy's samplers."""

from functools import cache

import numpy as np
from scipy import special

from lpbench_plugins.corruptions.pixels import Bytes, Floats, Frame, truncate

POISSON_BITS = 12  # a table of 1 MB, which stays in the processor's cache


def _midpoints(bits: int) -> np.ndarray:
    return (np.arange(2**bits) + 0.5) / 2**bits


@cache
def _normal_quantiles() -> Floats:
    return special.ndtri(_midpoints(16)).astype(np.float32)


def normal(frame: Frame, mean: float, deviation: float, *shape: int) -> Floats:
    """Independent normal draws, each one of 65,536 equally likely values."""
    draws = _normal_quantiles().take(frame.words(*shape), mode="wrap")
    draws *= deviation
    draws += mean
    return draws


@cache
def _shot_levels(photons: float) -> Bytes:
    """[256 * 2**POISSON_BITS]: the noisy level for each clean level and quantile."""
    # Counts from `photons` up are all white, so the distribution is needed only below that.
    below = special.pdtr(np.arange(photons), np.arange(256)[:, None] * photons / 255)
    counts = np.stack([np.searchsorted(row, _midpoints(POISSON_BITS)) for row in below])
    return (counts * 255 // photons).astype(np.uint8).ravel()


def gaussian_noise(image: Bytes, frame: Frame, deviation: float) -> Bytes:
    levels = normal(frame, 0, 255 * deviation, *image.shape)
    levels += image
    return truncate(levels)


def shot_noise(image: Bytes, frame: Frame, photons: float) -> Bytes:
    index = image.astype(np.int32)
    index <<= POISSON_BITS
    index |= frame.words(*image.shape) >> (16 - POISSON_BITS)
    return _shot_levels(photons).take(index, mode="wrap")


def impulse_noise(image: Bytes, frame: Frame, share: float) -> Bytes:
    draws = frame.words(*image.shape)
    each = round(share / 2 * 2**16)
    kept, white = (draws >= each).view(np.uint8), (draws >= 2**16 - each).view(np.uint8)
    return image * kept | white * np.uint8(255)


def speckle_noise(image: Bytes, frame: Frame, deviation: float) -> Bytes:
    levels = normal(frame, 1, deviation, *image.shape)
    levels *= image
    return truncate(levels)
