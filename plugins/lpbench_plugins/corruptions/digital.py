"""Pixelation and JPEG compression."""

from functools import lru_cache

import cv2
import numpy as np
from PIL import Image

from lpbench_plugins.corruptions.pixels import Bytes, Frame, interleave, planes


@lru_cache(maxsize=64)
def _blocks(coarse: int, fine: int) -> np.ndarray:
    """[fine]: the pixel that Pillow's box enlargement copies. A gather then does its work, faster."""
    ramp = Image.fromarray(np.arange(coarse, dtype=np.int32)[None])
    return np.asarray(ramp.resize((fine, 1), Image.Resampling.BOX))[0].astype(np.intp)


def pixelate(image: Bytes, frame: Frame, fraction: float) -> Bytes:
    coarse = max(int(frame.width * fraction), 1), max(int(frame.height * fraction), 1)
    small = Image.fromarray(interleave(image)).resize(coarse, Image.Resampling.BOX)
    wide = planes(np.asarray(small)).take(_blocks(small.width, frame.width), axis=2)
    return wide.take(_blocks(small.height, frame.height), axis=1)


def jpeg_round_trip(image: Bytes, quality: int) -> Bytes:
    """OpenCV gives the pixels that Pillow's defaults give, and lets other threads run meanwhile."""
    _, encoded = cv2.imencode(".jpg", interleave(image[::-1]), [cv2.IMWRITE_JPEG_QUALITY, quality])
    decoded = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    assert decoded is not None
    return planes(decoded)[::-1]


def jpeg_compression(image: Bytes, frame: Frame, quality: int) -> Bytes:
    return jpeg_round_trip(image, quality)
