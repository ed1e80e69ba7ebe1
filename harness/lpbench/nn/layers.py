"""A backbone's layers by name, and their outputs as one vector per image."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from lpbench.errors import UserError
from lpbench.nn.layer_trace import Shapes, trace_layers, watching
from lpbench.nn.network import Network

DEPTHS = ("depth1", "depth2", "depth3", "depth4")
"""The blocks that end each quarter of any backbone."""
FINAL = "final"
"""The features that the classifier reads."""

_WEIGHTED = (nn.Conv2d, nn.Linear)
_MOST_IN_ONE_BLOCK = 0.75


@dataclass(frozen=True)
class Layers:
    """The layers of one backbone that can be read."""

    axes: dict[str, int]
    """By module: the axis of its output's channels."""
    depths: dict[str, str]
    """What each of `DEPTHS` stands for."""
    unreadable: frozenset[str]

    def module(self, name: str) -> str:
        """The module that a layer's name stands for, or `FINAL`. Raises `UserError` for a wrong name."""
        if name == FINAL or name in self.depths or name in self.axes:
            return self.depths.get(name, name)
        nearest = ", ".join(get_close_matches(name, [*self.axes, *DEPTHS, FINAL], 5, cutoff=0.4))
        problem = f"the backbone has no layer '{name}'."
        if name in self.unreadable:
            problem = f"the layer '{name}' doesn't give exactly one output for each view on the way to the features."
        choices = f"Any backbone has {', '.join(DEPTHS)} (here {', '.join(self.depths.values())}) and {FINAL}."
        raise UserError(" ".join([problem, *[f"The nearest are {nearest}."] * bool(nearest), choices]))


def _modules(network: Network) -> dict[str, nn.Module]:
    """By the names that they have in their own library, which a body keeps under `model`."""
    found = {name: module for name, module in network.body.named_modules() if name not in ("", "model")}
    taken = {*found, *DEPTHS, FINAL}
    return {name if (short := name.removeprefix("model.")) in taken else short: x for name, x in found.items()}


def _blocks(modules: Mapping[str, nn.Module], shapes: Shapes, classes: int) -> list[str]:
    """The coarsest modules with weights that split the backbone into enough parts, in the order in which they run."""
    names = [name for name, (shape, _) in shapes.items() if len(shape) > 1] or list(shapes)
    if names and shapes[head := names[-1]][0] == (classes, 1, 1):  # SqueezeNet's classifier is a convolution
        names = [name for name in names if not f"{name}.".startswith(f"{head}.")]
    weights = {name: sum(isinstance(part, _WEIGHTED) for part in modules[name].modules()) for name in names}

    def outermost(prefix: str) -> list[str]:
        inside = [name for name in names if name.startswith(prefix)]
        return [name for name in inside if not any(name.startswith(f"{other}.") for other in inside)]

    parts = outermost("")
    while divisible := [name for name in parts if weights[name] > 1 and outermost(f"{name}.")]:
        largest, counts = max(divisible, key=weights.__getitem__), [weights[name] for name in parts if weights[name]]
        if len(counts) >= len(DEPTHS) and weights[largest] <= _MOST_IN_ONE_BLOCK * sum(counts):
            break
        parts[parts.index(largest) : parts.index(largest) + 1] = outermost(f"{largest}.")
    blocks: list[str] = []
    is_open = False
    for name in parts:
        if weights[name]:
            blocks.append(name)
            is_open = isinstance(modules[name], _WEIGHTED)
        elif is_open := is_open and shapes[name][0] == shapes[blocks[-1]][0]:
            blocks[-1] = name  # the norm and the activation belong to a bare convolution's block
    return blocks


def _find_layers(network: Network) -> Layers:
    modules = _modules(network)
    shapes = trace_layers(network, modules)
    # timm lists the ends of a model's stages.
    listed = getattr(getattr(network.body, "model", None), "feature_info", [])
    stages = list(dict.fromkeys(stage["module"] for stage in listed))
    blocks = (
        stages
        if len(stages) >= len(DEPTHS) and set(stages) <= set(shapes)
        else _blocks(modules, shapes, len(network.classes))
    )
    blocks = blocks or [FINAL]
    depths = {name: blocks[math.ceil(at * len(blocks) / len(DEPTHS)) - 1] for at, name in enumerate(DEPTHS, 1)}
    return Layers({name: axis for name, (_, axis) in shapes.items()}, depths, frozenset(modules.keys() - shapes.keys()))


_FOUND: WeakKeyDictionary[Network, tuple[object, Layers]] = WeakKeyDictionary()
"""With each network's architecture, so that the seeds of an arm are traced once."""


def layers_of(network: Network) -> Layers:
    """Of a network in eval mode."""
    if network not in _FOUND:
        architecture = repr(network.body), [type(module) for module in network.body.modules()], network.size
        alike = (layers for theirs, layers in _FOUND.values() if theirs == architecture)
        _FOUND[network] = architecture, next(alike, None) or _find_layers(network)
    return _FOUND[network][1]


def layer_features(network: Network, images: Tensor, names: Sequence[str]) -> dict[str, Tensor]:
    """float32 [B, channels] by name: each channel's mean over positions or tokens, and over the network's own looks.

    The views of two mappings share no positions, so only such means can be compared.
    """
    layers, modules = layers_of(network), _modules(network)
    chosen = {name: layers.module(name) for name in names}
    outputs: dict[str, list[Tensor]] = defaultdict(list)

    def note(name: str, output: Tensor) -> None:
        channels = output.float().movedim(layers.axes[name], 1).unsqueeze(-1)  # [N, C, ..., 1]
        outputs[name].append(channels.mean(tuple(range(2, channels.ndim))))

    with watching({name: modules[name] for name in chosen.values() if name != FINAL}, note):
        outputs[FINAL].append(network.features(images).float())
    return {name: torch.cat(outputs[own]).unflatten(0, (len(images), -1)).mean(1) for name, own in chosen.items()}
