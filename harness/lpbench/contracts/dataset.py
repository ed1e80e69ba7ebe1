"""Datasets list and read photos. The core resizes, caches, fingerprints and batches them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from lpbench.contracts.component import Component

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor


@dataclass(frozen=True, slots=True)
class Sample:
    """One photo of a dataset, not yet read."""

    name: str
    """Unique in the dataset, and the same wherever its folder lies: random draws derive from it."""
    label: int = -1
    """An index into the catalog's classes, or -1 for none."""
    stamp: str = ""
    """Changes whenever what `read` returns may have. Where it is empty, every run reads the photo anew."""
    group: str = ""
    """Photos with the same group, such as the frames of one video, are never on both sides of a split."""
    drawn: bool = field(default=False, compare=False)
    """Whether the dataset drew this photo's split, and so can draw it again in `Dataset.catalog_with_groups`."""


@dataclass(frozen=True)
class Photo:
    """A decoded photo, upright. `lpbench.photos.read_photo` may have reduced a large one."""

    pixels: np.ndarray
    """uint8 [H, W, 3], RGB."""
    truth: np.ndarray | None = None
    """uint8 [H, W]: 255 on the target and 0 off it, or a heat map. All 0 in a photo without the target."""


@dataclass(frozen=True)
class Catalog:
    """What a dataset holds."""

    classes: list[str]
    """Empty where the photos have no labels."""
    splits: dict[str, list[Sample]]
    """Any of `train`, `val` and `test`, each in an order that doesn't depend on the file system."""
    read: Callable[[Sample], Photo]
    """Called from several threads. Raises `UserError`, naming the file, where it can't be read."""
    has_truth: bool = False
    facts: dict[str, Any] = field(default_factory=dict)
    """Whatever else a dataset tells the evaluations that know it. The core only hands it on, in their `Scene`."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the report: the credit, how the splits were made, what was skipped."""
    warnings: list[str] = field(default_factory=list)
    """Like `notes`, but they bear on a score, so they also stand in the verdict."""


@dataclass(frozen=True)
class Batch:
    """Photos of one split, as squares of the suite's resolution."""

    images: Tensor
    """uint8 [B, 3, R, R]."""
    names: list[str]
    labels: Tensor
    """int64 [B]: indices into `classes`, or -1."""
    classes: list[str]
    extents: np.ndarray
    """int [B, 2]: the rows and columns that each photo fills from the top left. The rest is padding."""
    truth: Tensor | None = None
    """uint8 [B, R, R]."""
    context: Tensor | None = None
    """uint8 [B, 3, W, W]: `images` at the centre, amid the pixels that `crop` cut away, at the same scale.

    W - R is even, and W is at most 2R. None where `crop` is 1, and for whole pictures.
    """

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def host_images(self) -> Tensor:
        """`images` on the CPU. An evaluation's batches bring them along, so this doesn't wait for a GPU."""
        return self.images.cpu()

    def floats(self) -> Tensor:
        """The images as float32 [B, 3, R, R] in [0, 1]."""
        return self.images / 255


class Dataset(Component):
    """A source of photos."""

    kind = "dataset"
    split_options: ClassVar[tuple[str, ...]] = ("split_by",)
    """The options that decide only which split a photo is in. Datasets that differ in no other share a cache."""

    crop: float = Field(default=1.0, gt=0, le=1)
    """The central share of each side that is kept."""
    copies: Literal["similar", "identical"] = "similar"
    """What counts as a copy of a photo: also a resized, mirrored or lightly edited one, or only the same pixels."""
    split_by: Literal["photo", "class"] = "photo"
    """With `class`, the test split is made of whole classes, such as people, that training never sees."""

    @abstractmethod
    def catalog(self) -> Catalog:
        """List the photos without decoding them.

        With `split_by: class`, no class of test may be in train or val. The core refuses a catalog where one is.
        """

    def catalog_with_groups(self, groups: Mapping[str, str]) -> Catalog:
        """The catalog again, once copies are known: `drawn` photos whose names map to one group share a split."""
        return self.catalog()
