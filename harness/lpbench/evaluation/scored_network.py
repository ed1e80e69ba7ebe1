"""The network that evaluations get."""

from collections.abc import Hashable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import torch
from torch import Tensor, nn

from lpbench.draws import Draws
from lpbench.gaze import Gaze
from lpbench.nn import Network

_LEAST_ROOM = 2**22


class Stimulus:
    """Images that every run is shown, with the views that the seeds of each arm share."""

    def __init__(self, images: Tensor, names: list[str], clean: Hashable | None = None) -> None:
        """`clean` identifies the photos, if the images are just those as the networks frame them."""
        self.images, self.names, self.clean = images, names, clean
        self.views: dict[str, Tensor] = {}


def _state_of(module: nn.Module) -> list[object]:
    """Differs after a hook is added, the mode is set, or a layer or tensor is replaced or written to."""
    layers = [(id(one), one.training, len(one._forward_hooks), len(one._forward_pre_hooks)) for one in module.modules()]
    return [*layers, *((id(tensor), tensor._version) for tensor in (*module.parameters(), *module.buffers()))]


class ScoredNetwork(Network):
    """Knows the stimulus that it is being shown, and notes its own answers to it."""

    def __init__(self, *arguments: Any, arm: str, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._arm, self._stimulus = arm, Stimulus(torch.empty(0), [])
        self._shares_views = self.mapper_is_fixed and self.gaze_in_tests is None
        self._finite: Tensor | bool = True
        self._state: list[object] = []
        self._clean_logits: dict[Hashable, Tensor] = {}
        self._room_for_logits = max(sum(parameter.numel() for parameter in self.parameters()), _LEAST_ROOM)
        self.answers: dict[str, Tensor] = {}
        """`predicted_output` and `confidence`, once it has been called on the stimulus with its own gaze."""

    def run_on(self, device: torch.device) -> Self:
        self._state = _state_of(super().run_on(device).requires_grad_(False))
        return self

    def was_changed(self) -> bool:
        """By an evaluation that hooks or adapts it. Earlier answers then don't hold, nor may another get it."""
        return _state_of(self) != self._state

    def show(self, stimulus: Stimulus) -> None:
        self._stimulus, self.answers = stimulus, {}

    def default_draws(self, images: Tensor) -> Draws:
        """A photo gets the same draws in every arm and under every condition."""
        if len(images) != len(self._stimulus.names):
            return super().default_draws(images)
        return Draws(self._stimulus.names, self.seed, "test", device=self.device)

    def _is_own_view(self, images: Tensor, gaze: Gaze | None) -> bool:
        """Whether this is the stimulus itself, seen with the network's own gaze and no gradient."""
        return images is self._stimulus.images and gaze is None and not images.requires_grad

    def see(self, images: Tensor, gaze: Gaze | None = None) -> Tensor:
        if not (self._shares_views and self._is_own_view(images, gaze)):
            return super().see(images, gaze)
        if self._arm not in self._stimulus.views:
            self._stimulus.views[self._arm] = super().see(images)
        return self._stimulus.views[self._arm]

    def _autocast(self, views: Tensor) -> AbstractContextManager[object]:
        # Gradients that underflow in half precision would pass for robustness.
        return nullcontext() if views.requires_grad else super()._autocast(views)

    def _checked(self, values: Tensor) -> Tensor:
        self._finite = values.detach().isfinite().all() & self._finite
        return values

    def encode(self, views: Tensor) -> Tensor:
        return self._checked(super().encode(views))

    def classify(self, features: Tensor) -> Tensor:
        return self._checked(super().classify(features))

    def _logits_of_clean(self, images: Tensor, photos: Hashable) -> Tensor:
        """Most evaluations include the clean photos. Their logits are kept, in as much memory as the weights take."""
        if photos in self._clean_logits:
            return self._clean_logits[photos].clone()
        logits = super().forward(images)
        if logits.numel() <= self._room_for_logits:
            self._clean_logits[photos] = logits.clone()
            self._room_for_logits -= logits.numel()
        return logits

    def _logits(self, images: Tensor, gaze: Gaze | None) -> Tensor:
        if gaze is None or self.most_views is None:
            return super().forward(images, gaze)
        count, forward = max(self.most_views // len(images), 1), super().forward
        chunks = [gaze.looks(start, start + count) for start in range(0, gaze.xy.shape[1], count)]
        return torch.cat([forward(images, one).unflatten(0, (len(images), -1)) for one in chunks], dim=1).flatten(0, 1)

    def forward(self, images: Tensor, gaze: Gaze | None = None) -> Tensor:
        clean = self._stimulus.clean if self._is_own_view(images, gaze) else None
        logits = self._checked(
            self._logits(images, gaze) if clean is None or self.was_changed() else self._logits_of_clean(images, clean)
        )
        if images is self._stimulus.images and gaze is None:
            confidence, prediction = logits.detach().float().softmax(dim=1).max(dim=1)
            self.answers = {"predicted_output": prediction, "confidence": confidence}
        return logits

    def check_finite(self) -> None:
        """The arg-max of NaN is a class like any other, so it would pass for a score."""
        if not self._finite:
            raise FloatingPointError("the network's output isn't finite.")
