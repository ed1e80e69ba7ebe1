"""Which of the authors' three sets of constants an image gets, given its shorter side."""

import math
from numbers import Integral

from lpbench import UserError

SETS = (32, 64, 224)


def nearest_set(side: int) -> int:
    """The set nearest by ratio: 32 up to 45 px, 64 up to 119 px, then 224."""
    if not isinstance(side, Integral) or side < 1:
        raise UserError(f"An image's side is a whole number of pixels, at least 1, not {side!r}.")
    return min(SETS, key=lambda base: abs(math.log(side / base)))


def uses_jpeg_step(side: int) -> bool:
    """Whether the authors saved this size's set as JPEG. They stored the 32 px set losslessly."""
    return nearest_set(side) != 32


def describe_constants(side: int) -> str:
    """One sentence for a report."""
    base = nearest_set(side)
    sentence = f"Images of {side} px are corrupted with Hendrycks and Dietterich's constants for {base} px"
    if side == base:
        return f"{sentence}."
    return (
        f"{sentence}, with blurs, warps and weather scaled by {side}/{base} to keep their size "
        "relative to the picture, and noise, colour, pixelation and JPEG unchanged."
    )
