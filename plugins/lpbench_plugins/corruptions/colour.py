"""Brightness, contrast and saturation. The HSV edits are solved for RGB, so hue is never computed."""

import cv2
import numpy as np

from lpbench_plugins.corruptions.pixels import Bytes, Frame, truncate


def brightness(image: Bytes, frame: Frame, lift: float) -> Bytes:
    value = image.max(axis=0)
    # Black has no hue and becomes grey, as (1, 1, 1) would.
    black = (value == 0).view(np.uint8)
    gain = np.minimum(value + np.float32(255 * lift), 255) / (value | black)
    return truncate((image | black) * gain)


def contrast(image: Bytes, frame: Frame, factor: float) -> Bytes:
    means = np.array([cv2.mean(plane)[0] for plane in image])[:, None]
    tables = truncate(means + factor * (np.arange(256) - means))  # [3, 256]
    return np.stack([cv2.LUT(plane, table) for plane, table in zip(image, tables, strict=True)])


def saturate(image: Bytes, frame: Frame, factor: float, offset: float) -> Bytes:
    value = image.max(axis=0)
    spread = value - image.min(axis=0)
    new_spread = np.minimum(spread * np.float32(factor) + value * np.float32(offset), value)
    below = value - image
    # Grey has hue 0, so any saturation added to it is red: green and blue fall, red stays.
    grey = (spread == 0).view(np.uint8)
    below[1:] |= grey
    levels = below * (new_spread / (spread | grey))
    return truncate(np.subtract(value, levels, out=levels))
