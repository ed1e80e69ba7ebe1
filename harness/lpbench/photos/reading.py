"""Decoding a photo to upright 8-bit sRGB."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageCms, JpegImagePlugin, TiffImagePlugin

from lpbench.photos.depth import deep_values, to_eight_bits
from lpbench.photos.opening import Source, opened

_LARGE = 16_000_000
"""Pixels above which a photo that had to be decoded whole is reduced before it is copied."""

_BYTES_PER_READ = 2**20
"""After each read, a thread must wait for Python's lock."""

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


_least_side: ContextVar[int | None] = ContextVar("least_side", default=None)


@contextmanager
def reduced_to(side: int | None) -> Iterator[None]:
    """Within it, `read_photo` on this thread may decode at a reduced size whose short side is at least `side`."""
    token = _least_side.set(side)
    try:
        yield
    finally:
        _least_side.reset(token)


class Header(NamedTuple):
    """A photo's size once it is upright, and the EXIF orientation (1 to 8) that makes it so."""

    width: int
    height: int
    orientation: int


def read_header(source: Source) -> Header:
    """The full size of the upright photo. A JPEG isn't decoded for it."""
    with opened(source, None) as image:
        width, height = image.size
        if isinstance(image, TiffImagePlugin.TiffImageFile):  # Only some Pillow releases swap a TIFF's size.
            width, height = image.tag_v2[ExifTags.Base.ImageWidth], image.tag_v2[ExifTags.Base.ImageLength]
        orientation = _orientation(image)
    return Header(height, width, orientation) if orientation > 4 else Header(width, height, orientation)


def read_peak(source: Source) -> int | None:
    """The highest value in a 16-bit photo. Any other gives None."""
    with opened(source, None) as image:
        values = None if image.mode == "F" else deep_values(image, source)
        return None if values is None else int(values.max())


def read_photo(source: Source, name: str | None = None, white_level: float | None = None) -> np.ndarray:
    """Decode a file to upright sRGB, uint8 [H, W, 3]. `name` stands for it in messages.

    `white_level` is the value of white in a file of more than 8 bits. Without it, a 16-bit photo that stays
    within 14 bits is refused.
    """
    side = _least_side.get()
    with opened(source, name) as image:
        padded = _decode_jpeg(image, side) if isinstance(image, JpegImagePlugin.JpegImageFile) else None
        viewed = _viewed(image, deep_values(image, source), white_level, side)
        return _without_padding(padded if viewed is image and padded is not None else _padded(viewed))


def as_viewed(image: Image.Image) -> np.ndarray:
    """What `read_photo` gives, for an image that Pillow has opened already."""
    return _without_padding(_padded(_viewed(image, deep_values(image, None), None, None)))


def _decode_jpeg(image: JpegImagePlugin.JpegImageFile, side: int | None) -> np.ndarray | None:
    """For a colour photo, what `_padded` would give. Pillow decodes into it, which spares two copies."""
    if side:
        image.draft(None, (side, side))
    if image.mode != "RGB":
        return None
    padded = np.zeros((image.height, image.width, 4), np.uint8)
    # This is how Pillow maps an uncompressed file.
    image.im = memory = Image.core.map_buffer(padded, image.size, "raw", 0, ("RGB", 0, 1))
    image.decodermaxblock = _BYTES_PER_READ
    image.load()
    return padded if image.im is memory else None


def _viewed(image: Image.Image, deep: np.ndarray | None, white_level: float | None, side: int | None) -> Image.Image:
    """Upright and in sRGB. An image that is so already is returned itself."""
    image.load()  # First, because Pillow turns a TIFF upright as it loads, and then drops the tag.
    turn = _UPRIGHT.get(_orientation(image))
    profile = image.info.get("icc_profile")
    if deep is not None:
        image = to_eight_bits(image, deep, white_level)
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    if alpha is not None:
        image = image.convert("LA" if image.mode in ("1", "L", "LA") else "RGBA")
    mode = {"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    if image.mode != mode:
        image = image.convert(mode)
    if side and image.width * image.height > _LARGE and (factor := min(image.size) // (2 * side)) > 1:
        image, alpha = image.reduce(factor), None if alpha is None else alpha.reduce(factor)
    to_srgb = _to_srgb(profile, mode) if isinstance(profile, bytes) else None
    if to_srgb is not None:
        image = to_srgb.apply(image)
    elif mode != "RGB":
        image = image.convert("RGB")
    if alpha is not None:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    return image if turn is None else image.transpose(turn)


def _padded(image: Image.Image) -> np.ndarray:
    """uint8 [H, W, 4], with the spare byte that Pillow keeps per pixel."""
    return np.frombuffer(image.tobytes("raw", "RGBX"), np.uint8).reshape(image.height, image.width, 4)


def _without_padding(padded: np.ndarray) -> np.ndarray:
    """Pillow would hold up all other threads while it dropped that byte."""
    import cv2

    # NumPy allocates, so that a lack of memory is a MemoryError.
    return cv2.cvtColor(padded, cv2.COLOR_RGBA2RGB, np.empty((*padded.shape[:2], 3), np.uint8))


def _orientation(image: Image.Image) -> int:
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, struct.error):  # Viewers show a photo whose EXIF block is damaged.
        return 1
    return int(orientation) if orientation in _UPRIGHT else 1


@lru_cache(maxsize=32)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.ImageCmsProfile(BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB"):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None  # Viewers ignore a profile that is damaged or meant for another colour space.
