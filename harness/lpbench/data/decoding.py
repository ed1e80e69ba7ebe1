"""Photos to signatures, which tell what a photo is, and to uint8 squares, which networks see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image
from xxhash import xxh3_64

from lpbench.contracts.dataset import Catalog, Photo, Sample
from lpbench.data import hashing
from lpbench.errors import UserError
from lpbench.photos import reduced_to
from lpbench.wording import counted

SIGNATURE = [
    ("pixels", "<i8"),
    ("truth", "<i8"),
    *hashing.FIELDS,
    ("thumbnail", "u1", (hashing.SIDE, hashing.SIDE)),
]
"""Digests of a photo's pixels and truth, and what copies of it are found by."""

_SIGNATURE_SIDE = 512
"""Signatures come from photos decoded at this side, whatever the suite, so that no split depends on the suite."""

_LARGE_SIDE = 256
"""From this many pixels across, a crop is cut at whole pixels, which moves its edges by at most 0.2% of its side."""


def _resized(pixels: np.ndarray, size: tuple[int, int], box: tuple[float, ...], is_large: bool) -> Sequence[np.ndarray]:
    """The three planes of Pillow's bicubic `resize`, for uint8 [H, W, 3]."""
    left, top, right, bottom = box
    if not is_large:
        small = Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC, (left, top, right, bottom))
        return cv2.split(np.asarray(small))
    # torch has the same filter and is several times as fast, most with four channels, but can't start within a pixel.
    padded = cv2.cvtColor(pixels[int(top) : int(bottom), int(left) : int(right)], cv2.COLOR_RGB2RGBA)
    centre = torch.from_numpy(padded)[None]
    resized = torch.nn.functional.interpolate(centre.permute(0, 3, 1, 2), size[::-1], mode="bicubic", antialias=True)
    return cv2.split(resized.numpy()[0].transpose(1, 2, 0))[:3]


@dataclass(frozen=True)
class Preprocessing:
    """How a photo becomes a square."""

    side: int
    crop: float
    whole: bool
    """Keep the whole photo, never enlarged, at the top left. Otherwise its central square fills the side."""

    @property
    def has_context(self) -> bool:
        return self.crop < 1 and not self.whole

    @property
    def margin(self) -> int:
        """The pixels that are kept on each side of the crop, as far as the central square reaches."""
        reach = min(self.side / self.crop, 2 * self.side)
        return int((reach - self.side) / 2 + 1e-9) if self.has_context else 0

    @property
    def outer_side(self) -> int:
        return self.side + 2 * self.margin

    @property
    def decoded_side(self) -> int:
        """The short side to decode at: at least twice what is kept, so that the last resize decides the quality."""
        return max(math.ceil(2 * self.side / self.crop), _SIGNATURE_SIDE)

    def apply(self, photo: Photo, with_truth: bool) -> tuple[np.ndarray, tuple[int, int]]:
        """uint8 [3, outer_side, outer_side], with the truth as a fourth channel if asked, and the extent."""
        if photo.pixels.shape[:2] == (self.side, self.side) and self.crop == 1 and not with_truth:
            return photo.pixels.transpose(2, 0, 1).copy(), (self.side, self.side)
        height, width = full = photo.pixels.shape[:2]
        kept = [self.crop * (length if self.whole else min(full)) for length in full]
        scale = min(self.side / max(kept), 1.0) if self.whole else self.side / kept[0]
        kept = [min(part * (self.outer_side / self.side), length) for part, length in zip(kept, full, strict=True)]
        rows, columns = (max(round(length * scale), 1) for length in kept)
        margins, is_large = ((height - kept[0]) / 2, (width - kept[1]) / 2), min(kept) >= _LARGE_SIDE
        top, left = map(round, margins) if is_large else margins
        box = (left, top, width - left, height - top)
        square = np.zeros((3 + with_truth, self.outer_side, self.outer_side), np.uint8)
        for channel, plane in enumerate(_resized(photo.pixels, (columns, rows), box, is_large)):
            square[channel, :rows, :columns] = plane
        if with_truth and photo.truth is not None:
            truth = Image.fromarray(photo.truth).resize((columns, rows), Image.Resampling.BOX, box)
            square[3, :rows, :columns] = np.asarray(truth)
            if self.whole and self.crop == 1 and photo.truth.any():
                square[3, 0, 0] |= not square[3].any()  # a target too small to survive is still no negative
        return square, (rows - 2 * self.margin, columns - 2 * self.margin)


class UnreadablePhotos(UserError):
    def __init__(self, problems: list[str]) -> None:
        super().__init__("\n  ".join([f"{counted(len(problems), 'photo')} can't be read. Mend or remove:", *problems]))
        self.problems = problems


def square_fields(preprocessing: Preprocessing, with_truth: bool) -> list[Any]:
    """What `Preprocessing.apply` gives."""
    return [
        ("square", "u1", (3 + with_truth, preprocessing.outer_side, preprocessing.outer_side)),
        ("extent", "<i4", 2),
    ]


def _array_digest(array: np.ndarray | None) -> int:
    """Weights carry these digests, so a change to how they are made needs a new name for their array."""
    if array is None:
        return 0
    hashed = xxh3_64(repr(array.shape).encode())
    hashed.update(np.ascontiguousarray(array).data)
    return int.from_bytes(hashed.digest(), "little", signed=True)


def _read(catalog: Catalog, sample: Sample, side: int) -> Photo:
    with reduced_to(side):
        return catalog.read(sample)


def decode_square(catalog: Catalog, sample: Sample, preprocessing: Preprocessing) -> tuple[np.ndarray, tuple[int, int]]:
    """What `Preprocessing.apply` gives."""
    return preprocessing.apply(_read(catalog, sample, preprocessing.decoded_side), catalog.has_truth)


def decode(
    catalog: Catalog, sample: Sample, preprocessing: Preprocessing, signature: np.void | None, square: np.void | None
) -> None:
    """Fill in whichever of the two records are given, but for the hash, which is made for many photos at once."""
    photo = None
    if signature is not None:
        photo = _read(catalog, sample, _SIGNATURE_SIDE)
        signature["pixels"], signature["truth"] = _array_digest(photo.pixels), _array_digest(photo.truth)
        signature["size"] = np.minimum(photo.pixels.shape[:2], 2**15 - 1)
        signature["thumbnail"] = hashing.thumbnail(photo.pixels)
    if square is not None:
        # A photo that came back smaller than was asked for is at its full size, and serves any side.
        if photo is None or (
            preprocessing.decoded_side > _SIGNATURE_SIDE and min(photo.pixels.shape[:2]) >= _SIGNATURE_SIDE
        ):
            photo = _read(catalog, sample, preprocessing.decoded_side)
        square["square"], square["extent"] = preprocessing.apply(photo, catalog.has_truth)
