"""Snow and fog. Each draws a layer at the size its constants were made for, then fits it to the image."""

import cv2
import numpy as np

from lpbench_plugins.corruptions.filters import resample, streak, zoom_axis
from lpbench_plugins.corruptions.noise import normal
from lpbench_plugins.corruptions.pixels import Bytes, Floats, Frame, truncate


def snow(
    image: Bytes,
    frame: Frame,
    mean: float,
    deviation: float,
    zoom: float,
    threshold: float,
    radius: float,
    sigma: float,
    kept: float,
) -> Bytes:
    height, width = frame.canvas
    rows, top, down = zoom_axis(height, zoom)
    columns, left, across = zoom_axis(width, zoom)
    # The zoom reads only the centre of the field, so only that is drawn.
    field = normal(frame, 255 * mean, 255 * deviation, rows, columns)
    field = resample(field, np.array([[across, 0, left], [0, down, top]]), height, width, cv2.BORDER_REPLICATE)
    field *= field >= 255 * threshold
    flakes = streak(truncate(field)[None], radius, sigma, frame.rng.uniform(-135, -45))[0]
    layer = frame.fit(flakes.astype(np.float32))

    levels = image.astype(np.float32)
    glare = 1.5 * (0.299 * levels[0] + 0.587 * levels[1] + 0.114 * levels[2]) + 127.5
    whitened = np.maximum(levels, glare)
    whitened *= 1 - kept
    levels *= kept
    levels += whitened
    levels += layer + layer[::-1, ::-1]
    return truncate(levels)


def _next(grid: Floats, axis: int) -> Floats:
    """Each point's next neighbour on the torus. np.roll takes several times as long on small grids."""
    return np.concatenate((grid[1:], grid[:1]) if axis == 0 else (grid[:, 1:], grid[:, :1]), axis)


def _previous(grid: Floats, axis: int) -> Floats:
    return np.concatenate((grid[-1:], grid[:-1]) if axis == 0 else (grid[:, -1:], grid[:, :-1]), axis)


def plasma(rng: np.random.Generator, side: int, decay: float) -> Floats:
    """A diamond-square fractal on a torus, [side, side] from 0 to 1. `side` is a power of two."""
    grid = np.zeros((1, 1), np.float32)
    amplitude = 1.0
    while (size := len(grid)) < side:
        centres, tops, lefts = (rng.random((3, size, size), dtype=np.float32) - 0.5) * amplitude
        across, down = grid + _next(grid, 1), grid + _next(grid, 0)
        centres += (across + _next(across, 0)) * 0.25
        finer = np.empty((2 * size, 2 * size), np.float32)
        finer[::2, ::2] = grid
        finer[1::2, 1::2] = centres
        finer[::2, 1::2] = tops + (across + centres + _previous(centres, 0)) * 0.25
        finer[1::2, ::2] = lefts + (down + centres + _previous(centres, 1)) * 0.25
        grid = finer
        amplitude /= decay**2
    grid -= grid.min()
    return grid / grid.max()


def fog(image: Bytes, frame: Frame, density: float, decay: float) -> Bytes:
    height, width = frame.canvas
    side = 1 << (frame.base - 1).bit_length()
    cloud = plasma(frame.rng, side, decay)
    if max(height, width) > side:
        # A torus repeats without a seam; a larger one would have larger, fainter clouds.
        cloud = np.tile(cloud, (-(-height // side), -(-width // side)))
    peak = int(image.max()) / 255
    levels = image + frame.fit(cloud[:height, :width]) * (255 * density)
    levels *= peak / (peak + density)
    return truncate(levels)
