"""Generate panes of window frost: fern-like crystals over a cloudy, grainy film of ice.

The authors' photographs come with no terms of use, so lpbench cannot ship them.
"""

from functools import cache

import cv2
import numpy as np

from lpbench_plugins.corruptions.filters import gaussian
from lpbench_plugins.corruptions.pixels import Bytes, Floats, truncate
from lpbench_plugins.corruptions.weather import plasma

SIDE = 512
# (mean RGB, standard deviation, a frond's length in pixels, fronds). Brightness and contrast follow
# the five photographs that the authors draw from, since both decide how much of a picture is hidden.
PANES = (
    ((108, 134, 160), 17, 170, 120),
    ((190, 208, 220), 21, 90, 330),
    ((192, 208, 218), 21, 130, 160),
    ((140, 153, 163), 28, 55, 900),
    ((103, 125, 145), 38, 150, 130),
)
JOINTS = 12
SUBPIXEL_BITS = 4


def _grow(rng: np.random.Generator, roots: np.ndarray, shoots: np.ndarray, curl: float) -> np.ndarray:
    """Curved stems, [N, JOINTS + 1], from [N] roots along [N] shoots. Points are complex numbers."""
    turns = rng.normal(0, curl, (len(roots), 1)) + rng.normal(0, curl / 2, (len(roots), JOINTS))
    steps = shoots[:, None] / JOINTS * np.exp(1j * turns.cumsum(axis=1))
    return np.concatenate([roots[:, None], steps], axis=1).cumsum(axis=1)


def _sprout(rng: np.random.Generator, stems: np.ndarray, count: int, share: float) -> tuple[np.ndarray, ...]:
    """Roots and shoots, [N * count] each, of branches on both sides of the stems, shorter near the tips."""
    along = rng.uniform(0.03, 1, (len(stems), count))
    joint = (along * JOINTS).astype(int)
    start, step = np.take_along_axis(stems, joint, 1), np.take_along_axis(np.diff(stems), joint, 1)
    # Ice branches at 60 degrees, and frost on glass leans somewhat forward of that.
    angle = rng.normal(0.85, 0.09, along.shape) * rng.choice([-1, 1], along.shape)
    length = share * JOINTS * (1.08 - along) * rng.uniform(0.4, 1, along.shape)
    return (start + step * (along * JOINTS - joint)).ravel(), (step * length * np.exp(1j * angle)).ravel()


def _draw(lines: np.ndarray, level: int, canvas: Bytes) -> None:
    points = (np.stack([lines.real, lines.imag], axis=-1) * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(canvas, list(points), False, (level,), 1, cv2.LINE_AA, SUBPIXEL_BITS)


def _crystals(rng: np.random.Generator, length: float, count: int) -> Floats:
    """[SIDE, SIDE] from 0 to 1, in three coats, of which the last is brightest."""
    canvas = np.zeros((SIDE, SIDE), np.uint8)
    for level in (110, 180, 255):
        roots = rng.uniform(-20, SIDE + 20, count // 3) + 1j * rng.uniform(-20, SIDE + 20, count // 3)
        shoots = length * rng.uniform(0.5, 1.3, len(roots)) * np.exp(2j * np.pi * rng.random(len(roots)))
        stems = _grow(rng, roots, shoots, 0.06)
        roots, shoots = _sprout(rng, stems, int(length / 4), 0.36)
        branches = _grow(rng, roots, shoots, 0.025)
        roots, shoots = _sprout(rng, branches, int(length / 14), 0.3)
        _draw(np.stack([roots, roots + shoots], axis=1), int(level * 0.7), canvas)
        _draw(branches[:, ::4], int(level * 0.85), canvas)
        _draw(stems, level, canvas)
    return canvas / np.float32(255)


@cache
def pane(number: int) -> Bytes:
    """uint8 [3, SIDE, SIDE], the same on every call."""
    colour, deviation, length, count = PANES[number]
    rng = np.random.default_rng(number)
    crystals = _crystals(rng, length, count)
    grain = gaussian(rng.standard_normal((SIDE, SIDE), dtype=np.float32), 0.7)
    haze = gaussian(crystals, 4)
    light = crystals * (0.8 + 0.35 * grain) + 0.6 * haze + 0.8 * plasma(rng, SIDE, 1.35) + 0.12 * grain
    light = (light - light.mean()) * (deviation / light.std())
    # Thick ice is white, so the channels draw together as it brightens.
    tint = np.array(colour, np.float32)[:, None, None]
    return truncate(tint + light * ((300 - tint) / (300 - tint.mean())))
