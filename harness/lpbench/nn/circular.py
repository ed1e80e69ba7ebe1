"""The tensor operations behind circular padding, shaped for a cheap backward pass."""

import inspect
from typing import Any

import torch
from torch import Tensor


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
        pieces.append(x if length == size else x.narrow(dim, start, length))
        at += length
    if x.ndim == 4 and x.shape[1] > 1 and x.stride(1) == 1:
        # The layout of a slice one pixel high is ambiguous, and cat would fall back to channels-first.
        moved = [piece.permute(0, 2, 3, 1) for piece in pieces]
        if not x.is_cpu:  # A GPU joins contiguous pieces four times as fast.
            moved = [piece.contiguous() for piece in moved]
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


# torch asks for it at every call, which would take longer than the call itself.
_Extend.forward.__signature__ = inspect.signature(_Extend.forward)  # type: ignore[attr-defined]
