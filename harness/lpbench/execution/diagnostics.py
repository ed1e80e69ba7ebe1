"""Measuring a network itself: what it costs, what it sees, what it learned, and how far a rotation moves its output."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from lpbench.contracts.mapping import Mapping
from lpbench.contracts.results import Strip
from lpbench.imaging import Canvas, turn_and_zoom
from lpbench.nn import Network
from lpbench.store.manifest import Cost, RotationChange

_DEGREES_TRIED = (20, 45, 90, 180)
_MOST_VALUES_SHOWN = 4
_MOST_LOOKS_SHOWN = 3


def _sampling_flops(*shapes: Any, out_shape: Any, **options: Any) -> int:
    """A bilinear read is four multiply-adds."""
    return 8 * math.prod(out_shape)


def _counter() -> FlopCounterMode:
    return FlopCounterMode(display=False, custom_mapping={torch.ops.aten.grid_sampler_2d: _sampling_flops})


@contextmanager
def _plain_kernels() -> Iterator[None]:
    """Fused attention would hide its work from the counter, and the convolution of small maps may pad the batch."""
    was_enabled = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with sdpa_kernel(SDPBackend.MATH), torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_enabled)


def measure_cost(network: Network, images: Tensor) -> Cost:
    """Of testing one image."""
    with _counter() as in_gaze, _plain_kernels():
        gaze = network.eval().look(images[:1])
    with _counter() as in_rest, _plain_kernels():
        network.read_out(network(images[:1], gaze), 1)
    parameters, looks = list(network.parameters()), gaze.xy.shape[1]
    return Cost(
        parameters=sum(parameter.numel() for parameter in parameters),
        trainable=sum(parameter.numel() for parameter in parameters if parameter.requires_grad),
        flops=in_gaze.get_total_flops() + in_rest.get_total_flops(),
        gaze_flops=in_gaze.get_total_flops(),
        looks=looks,
        samples=looks * math.prod(network.size),
    )


def rolled_axis(network: Network, mapping: Mapping) -> int | None:
    """The view's axis that a rotation rolls, unless the network chooses where it looks."""
    return mapping.angle_axis() if network.gaze_in_tests is None else None


@torch.no_grad()
def measure_invariance(network: Network, images: Tensor, axis: int | None) -> list[RotationChange]:
    """Roll the view along `axis`, or rotate the image if there is none. `network` is in float32 and eval mode."""
    rotated = partial(turn_and_zoom, images[:2], round_=True)
    turned: dict[float, Tensor]
    if axis is None:
        upright, turned = network(rotated(0)), {degrees: network(rotated(degrees)) for degrees in _DEGREES_TRIED}
    else:
        views = network.see(rotated(0))
        count = views.shape[2 + axis]
        shifts = sorted({0} | {2**power for power in range(7) if 2**power < count} | {count // 4, count // 2})
        turned = {360 * s / count: network.classify(network.encode(views.roll(s, 2 + axis))) for s in shifts}
        upright = turned.pop(0)
    spread = (upright - upright.mean(dim=1, keepdim=True)).abs().max().clamp(min=1e-12)
    return [
        RotationChange(degrees=at, change=float((logits - upright).abs().max() / spread))
        for at, logits in turned.items()
    ]


@torch.no_grad()
def picture_views(network: Network, mapping: Mapping, canvas: Canvas) -> list[Strip]:
    caption = "The source image, and the view that each arm's backbone gets."
    titles = ["upright", "rotated 45°", "rotated 180°", "half size", "shifted", "another photo"]
    shift = canvas.pixels.new_tensor([-0.3, 0.2]).expand(len(canvas.pixels), 2)
    moved = [canvas, canvas.moved(45), canvas.moved(180), canvas.moved(scale=0.5), canvas.moved(shift=shift)]
    sources = torch.cat([*(one.image()[:1] for one in moved), canvas.image()[-1:]])
    gaze = network.look(sources)
    strips = [Strip.of(caption, network.frame(sources), "source", titles, shared=True)]
    looks = gaze.xy.shape[1]
    for index in range(min(looks, _MOST_LOOKS_SHOWN)):
        label = f"look {index + 1} of {looks}" if looks > 1 else ""
        strips.append(Strip.of(caption, mapping.draw(network.see(sources, gaze.look(index))), label))
    gazes = [stage for stage in (network.gaze, network.test_gaze) if stage is not None]
    return strips + [strip for stage in gazes for strip in stage.illustrate(canvas)]


def _values(module: nn.Module, prefix: str = "") -> dict[str, float]:
    """What a module says it has learned, or else those of its parameters that are a few numbers."""
    if hasattr(module, "learned_values"):
        return dict(module.learned_values())  # type: ignore[operator]
    values = {
        prefix + name + f"[{index}]" * (parameter.numel() > 1): value
        for name, parameter in module.named_parameters(recurse=False)
        if parameter.requires_grad and parameter.numel() <= _MOST_VALUES_SHOWN
        for index, value in enumerate(parameter.flatten().tolist())
    }
    for name, child in module.named_children():
        values |= _values(child, f"{prefix}{name}.")
    return values


def learned_values(network: Network) -> dict[str, float]:
    """Of the stages other than the backbone."""
    stages = {
        "gaze": network.gaze,
        "test gaze": network.test_gaze,
        "mapping": network.mapper,
        "readout": network.readout,
    }
    return {
        f"{stage}: {name}": value
        for stage, module in stages.items()
        if module is not None
        for name, value in _values(module).items()
    }
