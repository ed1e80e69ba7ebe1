"""Running a backbone once to learn which of its modules give one output per view, and where their channels lie."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from lpbench.nn.module_body import SkippedHead
from lpbench.nn.network import Network

Shapes = dict[str, tuple[tuple[int, ...], int]]
"""By module, in the order in which they finish: the shape of its output for one view, and the axis of its channels."""


def _first_tensor(output: Any) -> Tensor | None:
    """Modules also return tuples, and transformers' return dicts."""
    while output is not None and not isinstance(output, Tensor):
        parts = output.values() if isinstance(output, Mapping) else output if isinstance(output, tuple | list) else ()
        output = next(iter(parts), None)
    return output


@contextmanager
def watching(modules: Mapping[str, nn.Module], note: Callable[[str, Tensor], None]) -> Iterator[None]:
    """`note` gets each output as it is made, since a later layer may overwrite it."""

    def watch(name: str, output: Any) -> None:
        if (tensor := _first_tensor(output)) is not None:
            note(name, tensor)

    with ExitStack() as hooks:
        for name, module in modules.items():
            hooks.enter_context(module.register_forward_hook(lambda _, __, output, name=name: watch(name, output)))
        yield


def _channel_axis(output: Tensor, maker: nn.Module | None, made: torch.Size) -> int:
    """1 or -1. Maps [N, C, H, W] and tokens [N, L, C] are usual, but Swin's maps are [N, H, W, C].

    `maker` is the last convolution or linear layer that has run, and `made` the shape of its output.
    """
    if isinstance(maker, nn.Conv2d):
        if output.ndim == 3:
            return 1 if output.shape[1] == made[1] != output.shape[2] else -1
        return -1 if output.shape[1:] == (*made[2:], made[1]) != made[1:] else 1
    if output.ndim == 4 and maker is not None and output.shape[-1] == made[-1]:
        # Where sizes tie, the strides show whether the linear layer's output was permuted.
        return 1 if output.shape[1] == made[-1] and output.stride(1) == 1 else -1
    return -1 if output.ndim == 3 else 1


@torch.no_grad()
def _trace(network: Network, modules: Mapping[str, nn.Module], views: int) -> Shapes:
    shapes: Shapes = {}
    calls: Counter[str] = Counter()
    maker, made = None, torch.Size()

    def note(name: str, output: Tensor) -> None:
        nonlocal maker, made
        calls[name] += 1
        if isinstance(modules[name], nn.Conv2d | nn.Linear) and output.ndim > 2:
            maker, made = modules[name], output.shape
        if output.ndim > 1 and len(output) == views and output.is_floating_point():
            shapes[name] = tuple(output.shape[1:]), _channel_axis(output, maker, made)

    with watching(modules, note), network.precision.autocast(network.device):
        network.body.features(network.mean.new_zeros(views, network.body.channels, *network.size))
    return {name: shape for name, shape in shapes.items() if calls[name] == 1}


def trace_layers(network: Network, modules: Mapping[str, nn.Module]) -> Shapes:
    """Of those `modules` that run once, and whose output has a row for each view. `network` is in eval mode."""
    # An axis of another kind could have the length of one batch, but not of two.
    shapes, again = (_trace(network, modules, views) for views in (1, 2))
    return {
        name: shape
        for name, shape in again.items()
        if name in shapes and not any(isinstance(part, SkippedHead) for part in modules[name].modules())
    }
