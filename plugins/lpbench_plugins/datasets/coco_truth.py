"""From COCO annotations to a mask or a heat map. Pixel (i, j) covers x from j to j + 1, y from i to i + 1."""

from typing import Literal

import numpy as np
from PIL import Image, ImageDraw

from lpbench_plugins.datasets.coco_file import Annotation

Kind = Literal["keypoints", "polygons", "boxes"]
KINDS: tuple[Kind, ...] = ("keypoints", "polygons", "boxes")
Shape = np.ndarray
"""float [N, 2], as x and y: one keypoint, two corners of a box, or the corners of a polygon."""


def shapes_of(annotation: Annotation, kind: Kind) -> list[Shape]:
    """What an annotation offers of this kind."""
    if kind == "keypoints":
        return [np.array([[x, y]]) for x, y, seen in np.reshape(annotation.keypoints, (-1, 3)) if seen > 0]
    if kind == "polygons":
        return [np.reshape(polygon, (-1, 2)) for polygon in annotation.segmentation or () if len(polygon) >= 6]
    x, y, width, height = annotation.bbox or (0, 0, 0, 0)
    return [np.array([[x, y], [x + width, y + height]])] if width > 0 and height > 0 else []


def touches(shape: Shape, width: int, height: int) -> bool:
    """Whether any of a shape lies in a picture of this size."""
    low, high, size = shape.min(0), shape.max(0), np.array([width, height])
    if len(shape) == 1:
        return bool((low >= 0).all() and (high <= size).all())
    if not ((high > 0).all() and (low < size).all()):
        return False
    if len(shape) == 2 or ((shape >= 0) & (shape <= size)).all(1).any():
        return True
    return bool(_polygons([shape], width, height).any())  # It may surround the picture, or pass a corner.


def draw_truth(shapes: list[Shape], kind: Kind, width: int, height: int, sigma: float) -> np.ndarray:
    """uint8 [height, width]. Every shape that touches the picture marks at least one pixel."""
    if not shapes:
        return np.zeros((height, width), np.uint8)
    if kind == "keypoints":
        return _heat(np.concatenate(shapes), width, height, sigma)
    return _boxes(shapes, width, height) if kind == "boxes" else _polygons(shapes, width, height)


def _heat(points: Shape, width: int, height: int, sigma: float) -> np.ndarray:
    deviation = max(sigma * min(width, height), 0.5)  # A narrower one could fall between the pixels.
    across = np.exp(-0.5 * ((np.arange(width) + 0.5 - points[:, :1]) / deviation) ** 2)
    down = np.exp(-0.5 * ((np.arange(height) + 0.5 - points[:, 1:]) / deviation) ** 2)
    heat = down.T @ across  # A round Gaussian is separable, so one product sums them all.
    return np.rint(heat * (255 / heat.max())).astype(np.uint8)


def _boxes(boxes: list[Shape], width: int, height: int) -> np.ndarray:
    mask, size = np.zeros((height, width), np.uint8), np.array([width, height])
    for box in boxes:
        start = np.clip(np.floor(box[0] + 0.5), 0, size - 1).astype(int)
        end = np.clip(np.floor(box[1] + 0.5), start + 1, size).astype(int)
        mask[start[1] : end[1], start[0] : end[0]] = 255
    return mask


def _polygons(polygons: list[Shape], width: int, height: int) -> np.ndarray:
    canvas, size = Image.new("L", (width, height)), np.array([width, height])
    pen = ImageDraw.Draw(canvas)
    for polygon in polygons:
        # A corner on the far border belongs to the last pixel, and Pillow counts in 32 bits.
        corners = np.where(polygon == size, size - 1, np.floor(polygon)).clip(-1e6, 1e6).ravel().tolist()
        pen.polygon(corners, fill=255)
        pen.point(corners, fill=255)
    return np.array(canvas)
