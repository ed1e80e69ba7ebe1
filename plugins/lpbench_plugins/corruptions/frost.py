"""Frost: add a random window of a frosty sheet, which is generated or is one of the user's photos."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np

from lpbench import UserError
from lpbench_plugins.corruptions import ice
from lpbench_plugins.corruptions.pixels import Bytes, Frame, per_plane, planes, truncate

# The authors shrink their photos for the small sets, so that a window still holds whole crystals.
SHRINK = {32: 0.2, 64: 0.3, 224: 1.0}
Sheet = Callable[[], Bytes]  # loads [3, h, w] on first use
_LOADING = threading.Lock()


def _shrink(sheet: Bytes, base: int) -> Bytes:
    height, width = (max(round(length * SHRINK[base]), 1) for length in sheet.shape[1:])
    return per_plane(sheet, lambda plane: cv2.resize(plane, (width, height)))


@lru_cache(maxsize=32)
def _generated(number: int, base: int) -> Bytes:
    return _shrink(ice.pane(number), base)


@lru_cache(maxsize=32)
def _photo(path: Path, stamp: tuple[int, int], base: int) -> Bytes:
    """`stamp` is there for the cache, so that a replaced file is read again."""
    from lpbench.photos import read_photo

    return _shrink(planes(read_photo(path)), base)


def sheets(folder: Path | None, base: int) -> list[Sheet]:
    if folder is None:
        return [partial(_generated, number, base) for number in range(len(ice.PANES))]
    from lpbench.photos import list_photos

    folder = Path(folder).expanduser().absolute()
    if not folder.is_dir():
        raise UserError(f"frost_photos must be a folder of photos, and {folder} is not a folder.")
    files = [(path, path.stat()) for path in list_photos(folder)]
    if not files:
        raise UserError(f"There are no photos in {folder}. Add some, or leave frost_photos out.")
    return [partial(_photo, path, (stat.st_mtime_ns, stat.st_size), base) for path, stat in files]


def frost(image: Bytes, frame: Frame, kept: float, added: float, choices: Sequence[Sheet]) -> Bytes:
    with _LOADING:  # or every thread would make the same sheet at once
        sheet = choices[int(frame.rng.integers(len(choices)))]()
    _, rows, columns = sheet.shape
    height, width = frame.canvas
    # A sheet too small for the window gives the largest window of that shape, which is then enlarged.
    room = min(1, rows / height, columns / width)
    height, width = max(round(height * room), 1), max(round(width * room), 1)
    top, left = frame.rng.integers(rows - height + 1), frame.rng.integers(columns - width + 1)
    levels = per_plane(sheet[:, top : top + height, left : left + width], frame.fit) * np.float32(added)
    levels += image * np.float32(kept)
    return truncate(levels)
