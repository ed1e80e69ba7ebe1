"""Bind a corruption at one severity (a cell) to the constants that suit an image size."""

from collections.abc import Callable
from pathlib import Path

from lpbench_plugins.corruptions import blur, colour, digital, elastic, frost, glass, noise, spatter, weather
from lpbench_plugins.corruptions.constants import CONSTANTS
from lpbench_plugins.corruptions.names import NAMES
from lpbench_plugins.corruptions.pixels import Bytes, Frame
from lpbench_plugins.corruptions.sizes import nearest_set

# Each takes a uint8 [3, H, W] image, a Frame and a row of constants, and leaves the image as it was.
ALGORITHMS: dict[str, Callable[..., Bytes]] = {
    "gaussian_noise": noise.gaussian_noise,
    "shot_noise": noise.shot_noise,
    "impulse_noise": noise.impulse_noise,
    "defocus_blur": blur.defocus_blur,
    "glass_blur": glass.glass_blur,
    "motion_blur": blur.motion_blur,
    "zoom_blur": blur.zoom_blur,
    "snow": weather.snow,
    "frost": frost.frost,
    "fog": weather.fog,
    "brightness": colour.brightness,
    "contrast": colour.contrast,
    "elastic_transform": elastic.elastic_transform,
    "pixelate": digital.pixelate,
    "jpeg_compression": digital.jpeg_compression,
    "speckle_noise": noise.speckle_noise,
    "gaussian_blur": blur.gaussian_blur,
    "spatter": spatter.spatter,
    "saturate": colour.saturate,
}


def prepare(
    name: str, severity: int, height: int, width: int, frost_photos: Path | None
) -> Callable[[Bytes, int, int], Bytes]:
    """A function of (image, seed, stream) that any thread may call."""
    side = min(height, width)
    base = nearest_set(side)
    row = CONSTANTS[name][base][severity - 1]
    arguments: list[object] = list(row) if isinstance(row, tuple) else [row]
    if name == "frost":
        arguments.append(frost.sheets(frost_photos, base))
    if name == "spatter":
        arguments.append("water" if severity <= 3 else "mud")
    algorithm, number = ALGORITHMS[name], NAMES.index(name)

    def cell(image: Bytes, seed: int, stream: int) -> Bytes:
        frame = Frame(height, width, base, side / base, (seed, number, severity, stream))
        return algorithm(image, frame, *arguments)

    return cell
