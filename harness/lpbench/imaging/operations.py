"""Resizing, warping, masking and blurring of float images [B, C, H, W]."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def send(tensor: Tensor, device: torch.device | str) -> Tensor:
    """Copy from the host without waiting for the device, through pinned memory. MPS can't do that safely."""
    if tensor.is_cpu and torch.device(device).type not in ("cpu", "mps", "meta"):
        return tensor.contiguous().pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def repeatably(operation: Callable[..., Tensor], *tensors: Tensor, **options: Any) -> Tensor:
    """Call `F.grid_sample` or `F.interpolate`, on the CPU if a GPU is asked for gradients that repeat exactly.

    A GPU's backward passes for them add in no fixed order.
    """
    is_differentiated = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
    if tensors[0].is_cpu or not (is_differentiated and torch.are_deterministic_algorithms_enabled()):
        return operation(*tensors, **options)
    return operation(*(tensor.cpu() for tensor in tensors), **options).to(tensors[0].device)


def _half_pixels(count: int, like: Tensor) -> Tensor:
    """How far each pixel's centre is from the middle of an axis."""
    return torch.arange(1 - count, count, 2, device=like.device, dtype=torch.float32)


def pixel_centers(count: int, like: Tensor) -> Tensor:
    """The centres of `count` pixels along an axis that runs from -1 to 1, on the device of `like`."""
    return _half_pixels(count, like) / count


def disc(images: Tensor, radius: float = 1.0) -> Tensor:
    """[H, W]: 1 within `radius` of the centre, where 1 is half the short side, and 0 outside."""
    height, width = images.shape[-2:]
    y, x = _half_pixels(height, images)[:, None], _half_pixels(width, images)
    return (torch.addcmul(y * y, x, x) <= (radius * min(height, width)) ** 2).to(images.dtype)


def resize(images: Tensor, short_side: int) -> Tensor:
    """Scale to a short side, with anti-aliasing, keeping the shape."""
    height, width = images.shape[-2:]
    short = min(height, width)
    if short == short_side:
        return images
    shape = [(side * short_side + short // 2) // short for side in (height, width)]
    return repeatably(F.interpolate, images, size=shape, mode="bilinear", antialias=True)


def clamp_to_pixels(places: Tensor, height: int, width: int) -> Tensor:
    """Move places [..., 2] onto the outermost pixel centres, so that reads outside repeat the edge."""
    x, y = 1 - 1 / width, 1 - 1 / height
    return torch.stack([places[..., 0].clamp(-x, x), places[..., 1].clamp(-y, y)], dim=-1)


def affine_places(matrix: Tensor, side: int) -> Tensor:
    """[B, side, side, 2]: each pixel's (x, y, 1) times `matrix` [B, 2, 3]."""
    axis, (across, down, origin) = pixel_centers(side, matrix), matrix.unbind(2)
    first_row = (origin[:, None] + axis[:, None] * across[:, None]).flatten(1)  # [B, side * 2]
    return torch.addcmul(first_row[:, None], axis[:, None], down.repeat(1, side)[:, None]).view(-1, side, side, 2)


def inverse_affine(degrees: Tensor, scale: Tensor) -> Tensor:
    """[B, 2, 2]: the inverse of rotating by `degrees` [B] anticlockwise and then scaling by [B, 1] or [B, 2]."""
    radians = torch.deg2rad(degrees)
    cos, sin = radians.cos(), radians.sin()
    return torch.stack([cos, -sin, sin, cos], dim=1).view(-1, 2, 2) / scale[:, None]


def warp(
    images: Tensor, degrees: Tensor | None = None, scale: Tensor | None = None, center: Tensor | None = None
) -> Tensor:
    """Rotate and magnify each square image by its own amounts; black where it ends. To shrink, use `Canvas`.

    `degrees` [B] is anticlockwise; `scale` is [B, 1], or [B, 2] for x and y; `center` [B, 2] is the point
    of the source that lands in the middle. They are all on the images' device, or all on the CPU.
    """
    device = next(given.device for given in (degrees, scale, center, images) if given is not None)
    zeros = images.new_zeros(images.shape[0], 2, device=device)
    linear = inverse_affine(zeros[:, 0] if degrees is None else degrees, zeros + 1 if scale is None else scale)
    matrix = torch.cat([linear, (zeros if center is None else center)[..., None]], dim=2)
    places = affine_places(send(matrix, images.device), images.shape[-1])
    return repeatably(F.grid_sample, images, places, align_corners=False)


def gaussian_taps(sigma: Tensor, reach: int, cut: Tensor) -> Tensor:
    """[B, 2 * reach + 1], summing to 1, for widths [B]. They are 0 beyond `cut` [B] pixels."""
    offsets = torch.arange(-reach, reach + 1, device=sigma.device)
    exponent = -0.5 * (offsets / sigma[:, None]) ** 2
    return exponent.masked_fill(offsets.abs() > cut[:, None], -math.inf).softmax(dim=1)


def filter_separably(images: Tensor, taps: Tensor, padding: int) -> Tensor:
    """Filter each image along both axes with its own `taps` [B, T], after adding `padding` zeros on every side."""
    taps = taps.to(images.dtype)[:, None].expand(-1, images.shape[1], -1).flatten(0, 1)

    def filtered(planes: Tensor) -> Tensor:
        """[1, B * C, H, W] -> [B * C, H, W]: every plane is a channel of one image."""
        planes = F.conv2d(planes, taps[:, None, None], padding=(0, padding), groups=len(taps))
        return F.conv2d(planes, taps[:, None, :, None], padding=(padding, 0), groups=len(taps))[0]

    if not images.is_cpu:
        return filtered(images.flatten(0, 1)[None].contiguous()).unflatten(0, images.shape[:2])
    # A CPU filters four times as fast with the channels last, and a GPU four times as slowly. Both changes of
    # layout go through rows [H, B * C, W], which transpose within the cache.
    rows = images.flatten(0, 1).transpose(0, 1).contiguous()
    rows = filtered(rows.mT.contiguous()[None].permute(0, 3, 1, 2)).transpose(0, 1).contiguous()
    return rows.transpose(0, 1).contiguous().unflatten(0, images.shape[:2])


def gaussian_blur(images: Tensor, sigma: float | Tensor, most_sigma: float = math.inf) -> Tensor:
    """Blur by `sigma` pixels, one for all or one per image [B]. Weights are renormalised at the edges.

    `most_sigma` is a bound on a tensor of widths, with which a narrow blur is faster.
    """
    if not isinstance(sigma, Tensor):
        return gaussian_blur(images, images.new_full([1], sigma), sigma)
    widths, (height, width) = sigma.reshape(-1).clamp(min=1e-3), images.shape[-2:]
    # Cut at 5 sigma: the denormal numbers beyond it are very slow on CPUs.
    reach = int(min(5 * most_sigma, max(height, width) - 1))
    taps = gaussian_taps(widths, reach, 5 * widths.detach()).to(images.dtype)

    def along_both(of_axis: Callable[[int], Tensor]) -> tuple[Tensor, Tensor]:
        down = of_axis(height)
        return down, down if width == height else of_axis(width)

    def weights(count: int) -> Tensor:
        """[B or 1, 1, count, count]: of each source pixel, along a row, in each result."""
        padded = F.pad(taps, (count - 1 - reach,) * 2)
        return padded.unfold(1, count, 1).flip(1)[:, None]

    def inside(count: int) -> Tensor:
        """[B or 1, 1, 1, count]: the share of each result's taps that lie on the image."""
        return F.conv1d(taps.new_ones(1, count), taps[:, None], padding=reach)[:, None, None]

    # A GPU multiplies matrices faster than it filters, even for a narrow blur.
    if images.is_cpu and 6 * reach < min(height, width):
        blurred = filter_separably(images, taps.expand(len(images), -1), reach)
    else:
        down, across = along_both(weights)
        blurred = down @ images @ across.mT
    down, across = along_both(inside)
    return blurred.div_(down.mT * across)


def luma(images: Tensor) -> Tensor:
    """RGB images as grey ones [B, 1, H, W], by the weights of Rec. 601."""
    return (0.299 * images[:, :1]).add_(images[:, 1:2], alpha=0.587).add_(images[:, 2:], alpha=0.114)
