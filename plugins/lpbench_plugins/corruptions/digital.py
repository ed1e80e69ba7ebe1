"""Pixelation and JPEG compression."""

import cv2
import numpy as np
from PIL import Image

from lpbench_plugins.corruptions.pixels import Bytes, Frame, interleave, planes


def pixelate(image: Bytes, frame: Frame, fraction: float) -> Bytes:
    coarse = max(int(frame.width * fraction), 1), max(int(frame.height * fraction), 1)
    small = Image.fromarray(interleave(image)).resize(coarse, Image.Resampling.BOX)
    return planes(np.asarray(small.resize((frame.width, frame.height), Image.Resampling.BOX)))


def jpeg_round_trip(image: Bytes, quality: int) -> Bytes:
    """OpenCV gives the pixels that Pillow's defaults give, and lets other threads run meanwhile."""
    _, encoded = cv2.imencode(".jpg", interleave(image[::-1]), [cv2.IMWRITE_JPEG_QUALITY, quality])
    decoded = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    assert decoded is not None
    return planes(decoded)[::-1]


def jpeg_compression(image: Bytes, frame: Frame, quality: int) -> Bytes:
    return jpeg_round_trip(image, quality)
