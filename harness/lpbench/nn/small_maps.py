"""Faster convolutions of small maps on x86 CPUs.

oneDNN works along one row of the output at a time, which leaves it mostly idle on a row of a few pixels. So the
batch is made the last axis of a 3D convolution, whose rows are then long, and which skips every tap on the padding.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.grad import conv3d_input

_MOST_PIXELS, _LEAST_BATCH, _LEAST_CHANNELS = 49, 12, 128
"""The largest output, the smallest batch and the narrowest layer that gain."""

Pairs = tuple[Any, Any, Any]
"""The stride, the padding and the dilation."""


def _as_volumes(maps: Tensor) -> Tensor:
    """[B, C, H, W] -> [2, C, H, W, B / 2], with B rounded up. torch wouldn't give a single small volume to oneDNN."""
    even = F.pad(maps, (0, 0, 0, 0, 0, 0, 0, 1)) if len(maps) % 2 else maps
    return even.unflatten(0, (2, -1)).permute(0, 2, 3, 4, 1).contiguous(memory_format=torch.channels_last_3d)


def _as_maps(volumes: Tensor, count: int) -> Tensor:
    # A copy and no view, because the next layer may work in place.
    return volumes.permute(0, 4, 2, 3, 1).flatten(0, 1)[:count].permute(0, 3, 1, 2).clone()


def _in_3d(geometry: Pairs) -> Pairs:
    stride, padding, dilation = geometry
    return (*stride, 1), (*padding, 0), (*dilation, 1)


def _as_kernel(weight: Tensor) -> Tensor:
    """[out, C, h, w] -> [out, C, h, w, 1], with strides that still say that the channels are last."""
    return weight.permute(0, 2, 3, 1)[:, :, :, None].permute(0, 4, 1, 2, 3)


def _convolve(maps: Tensor, weight: Tensor, bias: Tensor | None, geometry: Pairs) -> Tensor:
    return _as_maps(F.conv3d(_as_volumes(maps), _as_kernel(weight), bias, *_in_3d(geometry)), len(maps))


def _weight_gradient(gradient: Tensor, maps: Tensor, weight: Tensor, geometry: Pairs) -> Tensor:
    """In bf16 it is one matrix product. In fp32 torch leaves those to a library that may be slower than oneDNN."""
    if maps.dtype != torch.bfloat16:
        wanted = (False, True, False)
        return torch.ops.aten.convolution_backward(gradient, maps, weight, None, *geometry, False, [0], 1, wanted)[1]
    shape, (stride, (above, beside), dilation) = weight.shape, geometry
    windows = F.pad(maps.permute(0, 2, 3, 1), (0, 0, beside, beside, above, above))
    for axis, taps, step, gap in zip((1, 2), shape[2:], stride, dilation, strict=True):
        windows = windows.unfold(axis, (taps - 1) * gap + 1, step)[..., ::gap]
    rows = windows.permute(0, 1, 2, 4, 5, 3).reshape(-1, shape[1:].numel())  # [B * output pixels, h * w * C]
    return (gradient.transpose(0, 1).flatten(1) @ rows).view(shape[0], *shape[2:], -1).permute(0, 3, 1, 2)


class _Trained(torch.autograd.Function):
    """`_convolve` for weights that learn, whose gradient is slow in 3D."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor, geometry: Pairs) -> Tensor:
        ctx.save_for_backward(maps, weight)
        ctx.geometry = geometry
        return _convolve(maps, weight, None, geometry)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (gradient,), (maps, weight) = gradients, ctx.saved_tensors
        volumes = _as_volumes(gradient)
        shape = (2, *maps.shape[1:], volumes.shape[-1])
        of_maps = conv3d_input(shape, _as_kernel(weight), volumes, *_in_3d(ctx.geometry))
        return _as_maps(of_maps, len(maps)), _weight_gradient(gradient, maps, weight, ctx.geometry), None


class SmallMapConv2d(nn.Conv2d):
    def _gains(self, maps: Tensor) -> bool:
        if torch.compiler.is_compiling() or not (maps.is_cpu and torch.backends.mkldnn.enabled):
            return False
        if maps.ndim != 4 or len(maps) < _LEAST_BATCH:
            return False
        axes: Any = zip(maps.shape[2:], self.kernel_size, self.stride, self.padding, self.dilation, strict=True)
        rows, columns = ((size + 2 * pad - gap * (taps - 1) - 1) // step + 1 for size, taps, step, pad, gap in axes)
        return min(rows, columns) > 0 and rows * columns <= _MOST_PIXELS

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if not self._gains(input):
            return super()._conv_forward(input, weight, bias)
        geometry = (self.stride, self.padding, self.dilation)
        if torch.is_autocast_enabled("cpu"):
            input, weight = (tensor.to(torch.get_autocast_dtype("cpu")) for tensor in (input, weight))
        if not (weight.requires_grad and torch.is_grad_enabled()):
            return _convolve(input, weight, bias, geometry)
        output = _Trained.apply(input, weight, geometry)
        return output if bias is None else output + bias.to(output.dtype)[:, None, None]


def speed_up_small_maps(module: nn.Module) -> None:
    """In place, for a module on the CPU with its channels last. Its results change only by rounding."""
    if not (torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")):
        return
    for layer in module.modules():
        if type(layer) is not nn.Conv2d or isinstance(layer.padding, str):
            continue
        is_plain = layer.groups == 1 and layer.padding_mode == "zeros" and layer.kernel_size == (3, 3)
        if is_plain and min(layer.in_channels, layer.out_channels) >= _LEAST_CHANNELS:
            layer.__class__ = SmallMapConv2d
