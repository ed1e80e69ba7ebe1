"""The elastic transform: a random affine warp, then a smooth random displacement."""

from functools import lru_cache

import cv2
import numpy as np
from scipy import fft

from lpbench_plugins.corruptions.filters import gaussian_taps, resample
from lpbench_plugins.corruptions.pixels import Bytes, Floats, Frame, interleave, per_plane, planes, truncate

# The length that each set's constants multiply. 244 is the authors' slip for 224, and their files have it.
UNITS = {32: 32, 64: 64, 224: 244}
LONGEST_DIRECT_RADIUS = 24


@lru_cache(maxsize=64)
def _cosine_gains(length: int, sigma: float, radius: int) -> Floats:
    """[length]: what the Gaussian multiplies each DCT-II coefficient by."""
    phases = np.pi / length * np.arange(length)[:, None] * np.arange(-radius, radius + 1)
    return (np.cos(phases) * gaussian_taps(sigma, radius)).sum(axis=1).astype(np.float32)


def smooth(fields: Floats, sigma: float) -> Floats:
    """Gaussian smoothing of [C, H, W], cut at 3 sigma, mirrored with the edge repeated."""
    radius = int(3 * sigma + 0.5)
    if radius <= LONGEST_DIRECT_RADIUS:
        taps = gaussian_taps(sigma, radius)
        return per_plane(fields, lambda p: cv2.sepFilter2D(p, -1, taps, taps, borderType=cv2.BORDER_REFLECT))
    # The DCT assumes this very mirroring, and costs no more for a kernel wider than the image.
    spectrum = fft.dctn(fields, axes=(1, 2))
    spectrum *= _cosine_gains(fields.shape[1], sigma, radius)[:, None]
    spectrum *= _cosine_gains(fields.shape[2], sigma, radius)
    return fft.idctn(spectrum, axes=(1, 2), overwrite_x=True)


def _affine(frame: Frame, jitter: float) -> np.ndarray:
    """[2, 3], from output to input: undoes a random move of three points around the centre."""
    arm = max(min(frame.height, frame.width) // 3, 1)
    old = np.array([frame.width // 2, frame.height // 2]) + arm * np.array([[1, 1], [1, -1], [-1, -1]])
    new = old + frame.rng.uniform(-jitter, jitter, (3, 2))
    return cv2.getAffineTransform(new.astype(np.float32), old.astype(np.float32))


def elastic_transform(image: Bytes, frame: Frame, strength: float, sigma: float, jitter: float) -> Bytes:
    height, width = frame.height, frame.width
    unit = UNITS[frame.base] * frame.scale
    matrix = _affine(frame, jitter * unit)
    levels = resample(interleave(image).astype(np.float32), matrix, height, width, cv2.BORDER_REFLECT_101)
    if strength:
        fields = frame.rng.random((2, height, width), dtype=np.float32) - 0.5
        # A wider Gaussian averages more draws and so shrinks the field by `scale`, which is put back here.
        x, y = smooth(fields, sigma * unit) * (2 * strength * unit * frame.scale)
        x += np.arange(width, dtype=np.float32)
        y += np.arange(height, dtype=np.float32)[:, None]
        levels = cv2.remap(levels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return planes(truncate(levels))
