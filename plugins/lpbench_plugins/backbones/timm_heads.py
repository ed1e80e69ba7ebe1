"""Decide whether the weights' own classifier stays."""

from dataclasses import dataclass
from typing import Any

from lpbench import UserError
from lpbench_plugins.backbones.timm_checkpoint import Checkpoint
from lpbench_plugins.backbones.timm_weights import head_labels, imagenet_labels


@dataclass(frozen=True)
class Head:
    labels: list[str]
    loaded: bool
    """Whether its weights come with the rest."""


def choose_head(
    mode: str, classes: list[str] | None, cfg: dict[str, Any], pretrained: bool, checkpoint: Checkpoint | None
) -> Head:
    """The outputs to build, for `mode` auto, keep or new."""
    has_weights = pretrained or checkpoint is not None
    count = cfg["num_classes"] if checkpoint is None else checkpoint.outputs
    own = head_labels(cfg, count)
    if checkpoint is not None and count:
        in_order = classes if mode == "keep" and classes is not None and len(classes) == count else None
        own = checkpoint.classes or imagenet_labels(count) or in_order or own
    unknown = sorted(set(classes or ()) - set(own))

    if mode == "keep":
        if not own:
            raise UserError("head: keep, but these weights come without a classifier. Set `head: new`.")
        if unknown:
            raise UserError(
                f"head: keep, but {len(unknown)} of the data's classes, such as '{unknown[0]}', are not "
                f"among the head's {count} labels, such as '{own[0]}'. "
                "Name the classes as the head does, or set `head: new`."
            )
        return Head(own, has_weights)
    if mode == "auto" and has_weights and own and not unknown:
        return Head(own, True)
    return Head(list(classes or own or head_labels(cfg, 1000)), False)
