"""Evaluations say what is shown and what is measured. The core owns the loop."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from lpbench.contracts.component import Component
from lpbench.contracts.dataset import Batch, Dataset
from lpbench.contracts.results import Condition, Metric, Strip
from lpbench.errors import UserError

if TYPE_CHECKING:
    from torch import Tensor

    from lpbench.nn import Network

Framing = Literal["disc", "full"]


@dataclass(frozen=True)
class Scene:
    """What an evaluation knows before it sees an image."""

    classes: list[str]
    """The dataset's classes; empty where it has no labels."""
    names: list[str]
    """The photos that will be scored."""
    outputs: list[list[str]]
    """The names of the outputs of each arm."""
    has_truth: bool
    resolution: int
    framing: Framing
    truth_within: dict[str, bool] = field(default_factory=dict)
    """As in `Catalog`."""

    def require_labels(self) -> None:
        """Refuse data whose classes some arm can't name."""
        if not self.classes:
            raise UserError("its photos have no labels. Give it `data` with a folder per class.")
        for outputs in self.outputs:
            if unknown := sorted(set(self.classes) - set(outputs)):
                raise UserError(
                    f"the network has no output for {len(unknown)} of the data's classes, such as "
                    f"'{unknown[0]}' (its own are like '{outputs[0]}'). Name the folders as its classes "
                    "are named (WordNet ids for ImageNet), or use a schedule that trains a head on them."
                )


class Evaluation(Component):
    """A test that every arm and seed takes on the same stimuli."""

    kind = "evaluation"
    whole_pictures: ClassVar[bool] = False
    """Get whole photos of up to twice the resolution, padded to squares, and have each view framed."""
    batch_limit: ClassVar[int | None] = None
    """The most images in a batch, for evaluations that take many looks at each."""

    id: str | None = None
    """Its name in the results, so that one evaluation can appear twice."""
    data: Dataset | None = None
    """Another dataset than the suite's."""
    split: Literal["test", "val"] | None = None
    """Another split than the suite's."""
    limit: int | None = Field(default=None, ge=1)
    """Score at most this many photos, spread evenly over the split."""

    def conditions(self) -> list[Condition]:
        return [{}]

    def check_scene(self, scene: Scene) -> None:
        """Raise `UserError`, before any training, if these networks can't be scored on this data."""
        scene.require_labels()

    def framing(self, suite_framing: Framing) -> Framing:
        """The framing that models apply during this evaluation."""
        return suite_framing

    def stimulus(self, batch: Batch, condition: Condition) -> Tensor:
        """float [B, 3, R, R] in [0, 1]. Made once, and shown to every arm and seed."""
        return batch.floats()

    @abstractmethod
    def measure(self, model: Network, images: Tensor, batch: Batch, condition: Condition) -> dict[str, Tensor]:
        """Named arrays [B] or [B, M] for one model on the stimulus `images`, which it must not change.

        It may call `model(images, gaze)` any number of times, under `torch.enable_grad()` for gradients.
        """

    @abstractmethod
    def metrics(self, scene: Scene) -> list[Metric]:
        """What the report makes of the arrays."""

    def notes(self, scene: Scene) -> list[str]:
        """Sentences on the method, for the report."""
        return []

    def illustrate(self, model: Network, batch: Batch) -> list[Strip]:
        """Pictures for the report, from a few images spread over the split."""
        return []
