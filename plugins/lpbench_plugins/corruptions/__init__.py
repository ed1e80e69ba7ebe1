"""The 19 common corruptions of Hendrycks and Dietterich (2019). Importing this loads no torch or OpenCV."""

from lpbench_plugins.corruptions.batches import corrupt, jpeg_step
from lpbench_plugins.corruptions.names import ALEXNET_ERRORS, FAMILIES, NAMES
from lpbench_plugins.corruptions.sizes import describe_constants, uses_jpeg_step

__all__ = [
    "ALEXNET_ERRORS",
    "FAMILIES",
    "NAMES",
    "corrupt",
    "describe_constants",
    "jpeg_step",
    "uses_jpeg_step",
]
