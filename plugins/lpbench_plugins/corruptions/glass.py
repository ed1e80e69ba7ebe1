"""Glass blur: pixels copy random neighbours, one after another, between two Gaussian blurs."""

from functools import lru_cache

import cv2
import numpy as np

from lpbench_plugins.corruptions.blur import gaussian_blur
from lpbench_plugins.corruptions.pixels import Bytes, Frame


@lru_cache(maxsize=64)
def _offsets(reach: int, scale: float) -> np.ndarray:
    """Equally likely offsets: -reach..reach-1, scaled, and rounded up or down so that the mean is kept."""
    exact = np.arange(-reach, reach)[:, None] * scale
    return np.floor(exact + (np.arange(8) + 0.5) / 8).astype(np.intp).ravel()


@lru_cache(maxsize=64)
def _jumps(reach: int, scale: float, width: int) -> np.ndarray:
    """[65536]: a move through the flattened image for each 16-bit draw."""
    offsets = _offsets(reach, scale)
    pairs = (offsets[:, None] * width + offsets).ravel()
    return pairs[np.arange(2**16) * len(pairs) // 2**16].astype(np.int32)


def sources(jumps: np.ndarray) -> np.ndarray:
    """Where each pixel's value comes from when, last pixel first, pixel i copies pixel i + jumps[i]. [N]."""
    own = np.arange(len(jumps))
    target = own + jumps
    # A forward jump lands on a pixel that has been overwritten already, so follow it to the end of its
    # chain. Each round doubles the distance covered.
    forward = np.flatnonzero(jumps > 0)
    if forward.size == 0:
        return target
    last, ends = own, target.take(forward)
    while True:
        last[forward] = ends
        further = last.take(ends)
        if np.array_equal(further, ends):
            return target.take(last)
        ends = further


def _draw_jumps(frame: Frame, reach: int) -> np.ndarray:
    """[H * W], zero in the margin, whose pixels are never overwritten."""
    height, width = frame.height, frame.width
    if frame.scale > 1:
        # Blocks move together, so that the grain grows with the picture.
        draws = cv2.resize(frame.words(*frame.canvas), (width, height), interpolation=cv2.INTER_NEAREST)
    else:
        draws = frame.words(height, width)
    jumps = _jumps(reach, frame.scale, width).take(np.asarray(draws, np.uint16), mode="wrap")
    offsets = _offsets(reach, frame.scale)
    before, after = 1 - int(offsets.min()), int(offsets.max())
    jumps[:before] = jumps[:, :before] = 0
    jumps[max(height - after, 0) :] = jumps[:, max(width - after, 0) :] = 0
    return jumps.ravel()


def glass_blur(image: Bytes, frame: Frame, sigma: float, reach: int, passes: int) -> Bytes:
    origin = sources(_draw_jumps(frame, reach))
    for _ in range(passes - 1):
        origin = origin.take(sources(_draw_jumps(frame, reach)))
    shuffled = gaussian_blur(image, frame, sigma).reshape(3, -1).take(origin, axis=1)
    return gaussian_blur(shuffled.reshape(image.shape), frame, sigma)
