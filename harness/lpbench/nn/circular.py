"""The tensor operations behind circular padding, shaped for a cheap backward pass."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn


def extend(x: Tensor, dim: int, before: int, after: int, *, owns_gradient: bool = False) -> Tensor:
    """Circular padding along `dim`, by any amounts: negative ones crop. Keeps the memory format.

    `owns_gradient` promises that the result feeds one convolution or pool and nothing else. Its gradient
    is then a fresh tensor, which the backward pass may write into.
    """
    size = x.shape[dim]
    if before == after == 0:
        return x
    if owns_gradient and 0 <= before <= size and 0 <= after <= size and _in_eager_autograd(x):
        return _Extend.apply(x, dim, before, after)
    return _join(x, dim, before, after)


def _in_eager_autograd(x: Tensor) -> bool:
    # Compilers fuse plain slices by themselves, and export would keep no custom backward.
    return x.requires_grad and torch.is_grad_enabled() and not torch.compiler.is_compiling()


def _join(x: Tensor, dim: int, before: int, after: int) -> Tensor:
    size = x.shape[dim]
    pieces, at, end = [], -before, size + after
    while at < end:
        start = at % size
        length = min(size - start, end - at)
        pieces.append(x.narrow(dim, start, length))
        at += length
    if x.ndim == 4 and x.shape[1] > 1 and x.stride(1) == 1:
        # The layout of a slice one pixel high is ambiguous, and cat would fall back to channels-first.
        moved = [piece.permute(0, 2, 3, 1) for piece in pieces]
        return torch.cat(moved, dim % 4 - 1).permute(0, 3, 1, 2)
    return torch.cat(pieces, dim)


class _Extend(torch.autograd.Function):
    """Autograd's own backward fills and adds a whole map for each slice. This one touches only the seam."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, dim: int, before: int, after: int) -> Tensor:
        return _join(x, dim, before, after)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.amounts = inputs[1:]

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Tensor:
        return _join(tangents[0], *ctx.amounts)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        (whole,), (dim, before, after) = gradients, ctx.amounts
        size = whole.shape[dim] - before - after
        inner = whole.narrow(dim, before, size)
        if torch.is_grad_enabled():  # a second derivative may still need the gradient as it came
            inner = inner.clone()
        if before:
            inner.narrow(dim, size - before, before).add_(whole.narrow(dim, 0, before))
        if after:
            inner.narrow(dim, 0, after).add_(whole.narrow(dim, before + size, after))
        return inner, None, None, None


@dataclass(frozen=True)
class ThreeRowConvolution:
    """A dense convolution, three rows high and of stride 1, over a map whose rows are already extended.

    On a ring of two rows, the row above is also the row below, so two rows of the kernel can be summed
    first. That is ResNet's last stage at 64 px, where wrapping would otherwise cost a CPU the most.
    Only channels-last training takes the shortcut, on batches that repay the summing.
    """

    column_padding: int

    def __call__(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        is_training = _in_eager_autograd(weight) and x.is_cpu and x.ndim == 4 and weight.stride(1) == 1
        if is_training and x.shape[2] == 4 and x.shape[0] >= 8:
            above, middle, below = weight.permute(0, 2, 3, 1).unbind(1)  # each [out, columns, in]
            x, weight = x[..., 1:, :], torch.stack([middle, above + below], 1).permute(0, 3, 1, 2)
        return nn.functional.conv2d(x, weight, bias, padding=(0, self.column_padding))
