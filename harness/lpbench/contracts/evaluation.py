"""Evaluations say what is shown and what is measured. The core owns the loop."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field

from lpbench.contracts.component import Component
from lpbench.contracts.dataset import Batch, Dataset, Sample
from lpbench.contracts.results import Condition, Metric, Strip
from lpbench.errors import UserError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike
    from torch import Tensor

    from lpbench.nn import Layers, Network

Framing = Literal["disc", "full"]
"""Whether an image is masked to its inscribed disc, or shown as the full square."""

Surround = Literal["photo", "edge", "black", "grey"]
"""What fills the room that a moved image leaves: the photo's own pixels beyond `crop`, continued from its edge where
the photo ends; the cropped image's edge, continued; or a plain colour."""


@dataclass(frozen=True)
class Candidates:
    """The photos of a split, for an evaluation to choose from."""

    samples: list[Sample]
    left_out: list[Sample]
    """The split's other photos, which are related to training or validation photos."""
    classes: list[str]
    trained_classes: frozenset[str]
    """As in `Scene`."""
    relatives: Callable[[Sequence[int]], np.ndarray]
    """From positions in `samples` to a number for each, which copies and the photos of one group share."""


@dataclass(frozen=True)
class Selection:
    """The photos that an evaluation scores."""

    kept: Sequence[int]
    """Positions in the candidates' `samples`, in rising order."""
    warnings: list[str] = field(default_factory=list)
    """Sentences for the verdict, on what was left out."""


@dataclass(frozen=True)
class Scene:
    """What an evaluation knows before it sees an image: the data's classes and photos, and the arms' outputs."""

    classes: list[str]
    """The dataset's classes; empty where it has no labels. With `split_by: class`, those of the scored split."""
    names: list[str]
    """The photos that will be scored."""
    outputs: list[list[str]]
    """The names of the outputs of each arm. An arm whose head is random, as a plain encoder's is, has none."""
    has_truth: bool
    resolution: int
    framing: Framing
    facts: dict[str, Any] = field(default_factory=dict)
    """As in `Catalog`."""
    labels: list[int] = field(default_factory=list)
    """For each of `names`, an index into `classes`, or -1."""
    trained_classes: frozenset[str] = frozenset()
    """The classes whose photos some arm is trained on, in this suite or in the runs that its checkpoints come from.

    Those of published weights aren't known.
    """
    held_out: bool = False
    """Whether these are the classes that `split_by: class` keeps from training."""
    layers: dict[str, Layers] = field(default_factory=dict)
    """By arm, for an evaluation that `reads_layers`."""

    def require_heads(self) -> None:
        """Refuse arms whose logits mean nothing. Their features may still be measured."""
        if not all(self.outputs):
            raise UserError(
                "it needs a classifier, but an arm's head is random, and its schedule trains nothing. Use weights "
                "with a trained head, or train one."
            )

    @property
    def chance(self) -> float:
        """The top-1 accuracy of guessing among the fewest outputs of any arm, or among the classes of training."""
        choices = [len(outputs) for outputs in self.outputs] or [len(self.classes) or 1]
        if self.classes and self.trained_classes.issuperset(self.classes):
            choices.append(len(self.trained_classes))  # a kept head soon learns that its other classes never come
        return 1 / min(choices)

    def require_labels(self) -> None:
        """Refuse data whose classes some arm can't name."""
        self.require_heads()
        if not self.classes:
            raise UserError("its photos have no labels. Give it `data` with a folder per class.")
        if self.held_out:  # even where a pretrained head has outputs for them, since training suppresses those
            raise UserError(
                f"it asks the networks to name classes, such as '{self.classes[0]}', that `split_by: class` holds out "
                "of training. Score those with `verification`, give this evaluation `split: val` to score the classes "
                "that are trained on, or set `split_by: photo`."
            )
        for outputs in self.outputs:
            if unknown := sorted(set(self.classes) - set(outputs)):
                raise UserError(
                    f"the network has no output for {len(unknown)} of the data's classes, such as "
                    f"'{unknown[0]}' (its own are like '{outputs[0]}'). Name the folders as its classes "
                    "are named (WordNet ids for ImageNet), or use a schedule that trains a head on them."
                )


@dataclass(frozen=True)
class Measurements:
    """What `measure` returned for all the photos, in one run and under one condition."""

    names: list[str]
    labels: np.ndarray
    """int64 [N]: indices into `classes`, or -1."""
    classes: list[str]
    conditions: list[Condition]
    condition: Condition
    arrays: dict[str, np.ndarray]
    """Each is [conditions, N, ...]."""

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, name: str) -> np.ndarray:
        """float32 [N] or [N, M], read-only. It is mapped from disk, so slices of it take little memory."""
        return self.arrays[name][self.conditions.index(self.condition)]

    def under(self, condition: Condition) -> Measurements:
        """The same run's, under another of the evaluation's conditions."""
        return replace(self, condition=condition)


class Evaluation(Component):
    """A test that every arm and seed takes on the same stimuli."""

    kind = "evaluation"
    whole_pictures: ClassVar[bool] = False
    """Get whole photos of up to twice the resolution, padded to squares, and have each view framed."""
    batch_limit: ClassVar[int | None] = None
    """The most images in a batch, for evaluations that take many looks at each."""
    uses_gradients: ClassVar[bool] = False
    """Whether it takes gradients through the network, which then runs in float32 in all its passes."""
    reads_layers: ClassVar[bool] = False
    """Whether it reads inner layers. Batch norm then isn't merged into the convolutions."""

    id: str | None = None
    """Its name in the results, so that one evaluation can appear twice."""
    data: Dataset | None = None
    """Another dataset than the suite's."""
    split: Literal["test", "val"] | None = None
    """Another split than the suite's."""
    limit: int | None = Field(default=None, ge=1)
    """Score at most this many photos, spread evenly over the split."""

    def conditions(self) -> list[Condition]:
        """The cells that every photo is scored in, such as one for each angle. By default there is one."""
        return [{}]

    def select(self, photos: Candidates) -> Selection:
        """Which photos to score, before `limit` applies; by default all. The result's key covers the choice."""
        return Selection(range(len(photos.samples)))

    def with_data_defaults(self, dataset: Dataset) -> Dataset:
        """A copy of `dataset` with this evaluation's values for options that aren't written, or `dataset` itself.

        It gets its own `data`, or the suite's where no arm trains.
        """
        return dataset

    def with_framing_defaults(self, suite_framing: Framing) -> Self:
        """A copy in which the options that follow the suite's framing are set, or this evaluation itself."""
        return self

    def check_scene(self, scene: Scene) -> None:
        """Raise `UserError`, before any training, if these networks can't be scored on this data."""
        scene.require_labels()

    def files_read(self, names: list[str]) -> dict[str, Iterable[list[str]]]:
        """For each option that names a large folder: the paths within it that scoring these photos reads, in groups.

        Only those count in the result's key, and each group is hashed once. Other folders count by all their files.
        """
        return {}

    def framing(self, suite_framing: Framing) -> Framing:
        """The framing that models apply during this evaluation."""
        return suite_framing

    def stimulus(self, batch: Batch, condition: Condition) -> Tensor:
        """float [B, 3, R, R] in [0, 1]. Made once, and shown to every arm and seed."""
        return batch.floats()

    @abstractmethod
    def measure(self, model: Network, images: Tensor, batch: Batch, condition: Condition) -> dict[str, Tensor]:
        """Named arrays [B] or [B, M] for one model on the stimulus `images`, which it must not change.

        `model(images)` is the arm's own answer [B, classes]; `model(images, gaze)` gives each look's logits. Call them
        any number of times, under `torch.enable_grad()` for gradients. A row must not depend on the rest of the
        batch: that is what `measure_set` is for.
        """

    def measure_set(self, photos: Measurements, condition: Condition) -> dict[str, ArrayLike]:
        """More arrays [N] or [N, M], from one run's measurements of all N photos."""
        return {}

    def measure_pair(self, photos: Measurements, baseline: Measurements, condition: Condition) -> dict[str, ArrayLike]:
        """Arrays [N] or [N, M] from a run and its partner, by default its baseline's run, for `paired` metrics."""
        return {}

    @property
    def uses_pairs(self) -> bool:
        return type(self).measure_pair is not Evaluation.measure_pair

    @property
    def uses_whole_set(self) -> bool:
        return self.uses_pairs or type(self).measure_set is not Evaluation.measure_set

    @abstractmethod
    def metrics(self, scene: Scene) -> list[Metric]:
        """What the report makes of the arrays."""

    def notes(self, scene: Scene) -> list[str]:
        """Sentences on the method, for the report."""
        return []

    def illustrate(self, model: Network, batch: Batch) -> list[Strip]:
        """Pictures for the report, from a few images spread over the split."""
        return []
