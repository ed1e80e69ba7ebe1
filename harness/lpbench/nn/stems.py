"""Faster training of a network's first layers on CUDA, where torch's own kernels for them are slow."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_LEAST_VALUES = 2**24
"""Of a layer's input. With fewer, the GPU waits for the host, which has more to do this way."""
_CHANNELS = 4


def _gains(layer: nn.Module, maps: Tensor) -> bool:
    if torch.compiler.is_compiling() or not (layer.training and torch.is_autocast_enabled(maps.device.type)):
        return False
    return maps.ndim == 4 and maps.numel() >= _LEAST_VALUES


def _space_to_depth(maps: Tensor, before: Any, sizes: list[int]) -> Tensor:
    """[N, C, H, W], padded with zeros to `sizes` and to four channels -> [N, 16, sizes[0] / 2, sizes[1] / 2]."""
    (_, channels, height, width), (above, left) = maps.shape, before
    pixels = maps.to(torch.get_autocast_dtype(maps.device.type)).permute(0, 2, 3, 1)
    pixels = F.pad(pixels, (0, _CHANNELS - channels, left, sizes[1] - left - width, above, sizes[0] - above - height))
    cells = pixels.reshape(len(maps), sizes[0] // 2, 2, sizes[1] // 2, 2 * _CHANNELS).transpose(2, 3)
    return cells.flatten(3).permute(0, 3, 1, 2)


class StemConv2d(nn.Conv2d):
    """cuDNN is slow with 3 channels, so each 2 x 2 pixels become one of 16 channels, and the stride becomes 1."""

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if not _gains(self, input):
            return super()._conv_forward(input, weight, bias)
        axes: Any = zip(input.shape[2:], self.padding, strict=True)
        sizes = [(size + 2 * padding + 1) // 2 * 2 for size, padding in axes]
        return F.conv2d(_space_to_depth(input, self.padding, sizes), _space_to_depth(weight, (0, 0), [8, 8]), bias)


class _MaxPool(torch.autograd.Function):
    """torch's backward pass searches each input's windows. This one adds each gradient at its maximum."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, *window: Any) -> Tensor:
        pooled, places = F.max_pool2d(maps, *window, return_indices=True)
        ctx.save_for_backward(places)
        ctx.shape = maps.permute(0, 2, 3, 1).shape
        return pooled

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        gradient, places = (each.permute(0, 2, 3, 1).flatten(1, 2) for each in (*gradients, *ctx.saved_tensors))
        of_maps = gradient.new_zeros(ctx.shape)  # [B, H, W, C]
        of_maps.flatten(1, 2).scatter_add_(1, places, gradient)
        return of_maps.permute(0, 3, 1, 2), None, None, None, None, None


class StemMaxPool2d(nn.MaxPool2d):
    def forward(self, input: Tensor) -> Tensor:
        if not _gains(self, input) or torch.are_deterministic_algorithms_enabled():
            return super().forward(input)
        return _MaxPool.apply(input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode)


def speed_up_stems(module: nn.Module) -> None:
    """In place, for a module with its channels last. Its results change only by rounding."""
    for layer in module.modules():
        if type(layer) is nn.MaxPool2d and not layer.return_indices:
            layer.__class__ = StemMaxPool2d
        elif type(layer) is nn.Conv2d and layer.in_channels <= _CHANNELS and layer.padding_mode == "zeros":
            geometry = (layer.kernel_size, layer.stride, layer.dilation, layer.groups)
            if geometry == ((7, 7), (2, 2), (1, 1), 1) and not isinstance(layer.padding, str):
                layer.__class__ = StemConv2d
