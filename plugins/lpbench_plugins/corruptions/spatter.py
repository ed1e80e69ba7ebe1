"""Spatter: drops of water at severities 1 to 3, and of mud at 4 and 5."""

import cv2
import numpy as np

from lpbench_plugins.corruptions.filters import gaussian
from lpbench_plugins.corruptions.noise import normal
from lpbench_plugins.corruptions.pixels import Bytes, Floats, Frame, truncate

WATER = np.array([175, 238, 238], np.float32)[:, None, None]
MUD = np.array([63, 42, 20], np.float32)[:, None, None]
EMBOSS = np.array([[-2, -1, 0], [-1, 1, 1], [0, 1, 2]], np.float32)


def _water(liquid: Floats) -> Floats:
    """[h, w] from 0 to 1: the drops, shaded by the distance to their rims."""
    # Values over 1 wrap around, as in the authors' cast.
    drops = (liquid * 255).astype(np.int32).astype(np.uint8)
    distance = cv2.distanceTransform(~cv2.Canny(drops, 50, 150), cv2.DIST_L2, 5)
    relief = cv2.equalizeHist(truncate(cv2.blur(np.minimum(distance, 20), (3, 3))))
    shine = drops.astype(np.float32) * cv2.blur(cv2.filter2D(relief, -1, EMBOSS), (3, 3))
    # A small image may get no drop at all, and 0/0 would blacken it.
    return shine / max(float(shine.max()), 1)


def spatter(
    image: Bytes,
    frame: Frame,
    mean: float,
    deviation: float,
    sigma: float,
    threshold: float,
    strength: float,
    kind: str,
) -> Bytes:
    liquid = gaussian(normal(frame, mean, deviation, *frame.canvas), sigma)
    if kind == "water":
        levels = frame.fit(_water(liquid * (liquid >= threshold))) * (strength * WATER)
    else:
        cover = gaussian(liquid > threshold, strength)
        levels = MUD - image
        levels *= frame.fit(cover * (cover >= 0.8))
    levels += image
    return truncate(levels)
