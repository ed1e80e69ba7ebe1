"""Optimiser steps on a network and its objective."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from timm.optim import param_groups_weight_decay
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from lpbench.contracts.schedule import Step, TrainingSchedule
from lpbench.devices import Runtime
from lpbench.nn import Network, Objective


class _Loss(nn.Module):
    """One module, so that DDP sees all that is trained, the choice of the gaze included."""

    def __init__(self, network: Network, objective: Objective) -> None:
        super().__init__()
        self.network, self.objective = network, objective

    def forward(self, make_step: Callable[[], Step]) -> dict[str, Tensor]:
        return self.objective(self.network, make_step())


def _parameter_groups(module: nn.Module, schedule: TrainingSchedule) -> list[dict[str, Any]]:
    """`lr_factor` is a group's peak rate over the schedule's. A module may set its own peak as `lr`."""
    exempt: list[str] = []
    factors: dict[Tensor, float] = {}
    for prefix, part in module.named_modules():
        if hasattr(part, "no_weight_decay"):
            exempt += [f"{prefix}.{name}" for name in part.no_weight_decay()]
        if isinstance(peak := getattr(part, "lr", None), float | int):
            factors |= dict.fromkeys(part.parameters(), peak / schedule.lr)
    return [
        group | {"params": members, "lr_factor": factor}
        for group in param_groups_weight_decay(module, schedule.weight_decay, no_weight_decay_list=exempt)
        for factor in dict.fromkeys([1.0, *factors.values()])
        if (members := [parameter for parameter in group["params"] if factors.get(parameter, 1.0) == factor])
    ]


def _build_optimizer(module: nn.Module, schedule: TrainingSchedule) -> torch.optim.Optimizer:
    groups = _parameter_groups(module, schedule)
    if schedule.optimizer == "sgd":
        # Only fused optimisers skip an overflow without waiting for the device. Left to itself, this one has no
        # momentum after skipping its first step, and fails on a parameter whose first gradient comes late.
        sgd = torch.optim.SGD(groups, schedule.lr, schedule.momentum, fused=True)
        for parameter in (one for group in groups for one in group["params"] if schedule.momentum):
            sgd.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        return sgd
    adam = torch.optim.AdamW if schedule.optimizer == "adamw" else torch.optim.Adam
    return adam(groups, schedule.lr, (schedule.momentum, 0.999), fused=True)


@contextmanager
def _in_memory_order(optimizer: torch.optim.Optimizer) -> Iterator[None]:
    """Show it channels-last weights as [out, h, w, in]. A CPU's fused step copies all that isn't contiguous."""
    every = (one for group in optimizer.param_groups for one in group["params"])
    weights = [one for one in every if one.is_cpu and one.ndim == 4 and not one.is_contiguous()]

    def permute(*axes: int) -> None:
        for weight in weights:
            for tensor in (weight, weight.grad, *optimizer.state.get(weight, {}).values()):
                if tensor is not None and tensor.ndim == 4:
                    tensor.data = tensor.data.permute(axes)

    permute(0, 2, 3, 1)
    try:
        yield
    finally:
        permute(0, 3, 1, 2)


class Optimization:
    """`module` holds all that is trained, and gives the objective's terms for a function that makes the step."""

    def __init__(self, network: Network, objective: Objective, schedule: TrainingSchedule, runtime: Runtime) -> None:
        self.module = _Loss(network, objective.to(runtime.device))
        self.scaler = torch.amp.GradScaler(runtime.device.type, enabled=runtime.precision == "fp16")
        self.optimizer = _build_optimizer(self.module, schedule)
        self._forward: nn.Module = self.module
        if runtime.world_size > 1:
            self._forward = DistributedDataParallel(self.module, find_unused_parameters=True)

    def step(self, make_step: Callable[[], Step], lr: float, weight: float) -> dict[str, Tensor]:
        """`weight` is this rank's part of the batch, times the number of ranks."""
        for group in self.optimizer.param_groups:
            group["lr"] = lr * group["lr_factor"]
        terms = self._forward(make_step)
        self.scaler.scale(terms["loss"] * weight).backward()
        with _in_memory_order(self.optimizer):
            self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        return terms
