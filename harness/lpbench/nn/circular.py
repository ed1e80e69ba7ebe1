"""The tensor operations behind circular padding, shaped for few kernels and a cheap backward pass."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_WORD = torch.int64


def extend(x: Tensor, dim: int, before: int, after: int, *, owns_gradient: bool = False) -> Tensor:
    """Circular padding along `dim`, by any amounts: negative ones crop. Keeps the memory format.

    `owns_gradient` promises that the result feeds one convolution or pool and nothing else. Its gradient
    is then a fresh tensor, which the backward pass may write into.
    """
    size = x.shape[dim]
    if before == after == 0:
        return x
    if _is_eager() and 0 <= before <= size and 0 <= after <= size:
        return _Extend.apply(x, dim, before, after, owns_gradient)
    return _join(x, dim, before, after)


def _is_eager() -> bool:
    # Compilers fuse plain slices by themselves, and an export or a trace would keep no custom backward.
    # `torch.func` needs another kind of `Function`, which takes longer to call than to run.
    return not (torch.compiler.is_compiling() or torch.jit.is_tracing() or torch._C._are_functorch_transforms_active())


def _repeated(x: Tensor, dim: int, before: int, after: int) -> Tensor:
    size = x.shape[dim]
    pieces, at, end = [], -before, size + after
    while at < end:
        start = at % size
        length = min(size - start, end - at)
        pieces.append(x if length == size else x.narrow(dim, start, length))
        at += length
    return torch.cat(pieces, dim)


def _repeated_in_words(x: Tensor, dim: int, before: int, after: int) -> Tensor:
    """A GPU joins slices one value at a time, so it is four times as fast with wide values. There is no gradient."""
    outer, size, inner = x.shape[:dim], x.shape[dim], x.shape[dim + 1 :]
    line, each = math.prod(inner), _WORD.itemsize // x.itemsize
    if not (each and x.is_contiguous() and line % each == x.storage_offset() % each == 0):
        return _repeated(x, dim, before, after)
    words = x.view(math.prod(outer), size, line).view(_WORD)
    return _repeated(words, 1, before, after).view(x.dtype).view(*outer, before + size + after, *inner)


def _join(x: Tensor, dim: int, before: int, after: int, repeated: Callable[..., Tensor] = _repeated) -> Tensor:
    if x.ndim == 4 and x.shape[1] > 1 and x.stride(1) == 1:
        # The layout of a slice one pixel high is ambiguous, and cat would fall back to channels-first.
        return repeated(x.permute(0, 2, 3, 1), dim % 4 - 1, before, after).permute(0, 3, 1, 2)
    return _repeated(x, dim, before, after)


class _Extend(torch.autograd.Function):
    """Autograd's own backward fills and adds a whole map for each slice. This one touches only the seam."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, dim: int, before: int, after: int, owns_gradient: bool) -> Tensor:
        ctx.amounts, ctx.owns_gradient = (dim, before, after), owns_gradient
        joined = _join(x, dim, before, after, _repeated_in_words)
        # Autograd would let no layer write into a view that was made here.
        return joined if owns_gradient else joined.detach()

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Tensor:
        return _join(tangents[0], *ctx.amounts)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (whole,), (dim, before, after) = gradients, ctx.amounts
        size = whole.shape[dim] - before - after
        inner = whole.narrow(dim, before, size)
        if torch.is_grad_enabled() or not ctx.owns_gradient:  # a second derivative may still need it as it came
            inner = inner.clone()
        if before:
            inner.narrow(dim, size - before, before).add_(whole.narrow(dim, 0, before))
        if after:
            inner.narrow(dim, 0, after).add_(whole.narrow(dim, before + size, after))
        return inner, None, None, None, None
