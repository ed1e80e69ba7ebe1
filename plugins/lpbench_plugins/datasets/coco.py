"""Whole pictures with the place of a target, from an annotation file in COCO's form."""

import os
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from pathlib import Path
from typing import Literal

from pydantic import Field

from lpbench import Catalog, Photo, Sample, UserError, suggest
from lpbench.photos import file_stamp, read_header, read_photo
from lpbench_plugins.datasets.coco_file import Annotation, CocoFile, Picture, read_coco
from lpbench_plugins.datasets.coco_truth import KINDS, Kind, Shape, draw_truth, shapes_of, touches
from lpbench_plugins.datasets.files import counted, portable, require, some
from lpbench_plugins.datasets.splitting import SplitDataset, Splits, draw

ABSENT = {"keypoints": "no labelled keypoint", "polygons": "no polygon", "boxes": "no box, or an empty one"}

Remarks = dict[str, list[str]]
"""For a sentence with a place for a count, the photos that it is about."""


@dataclass
class _Kept:
    path: Path
    shapes: list[Shape] = field(default_factory=list)
    category: str | None = None
    """The id of the largest target's category; None for a negative."""


def _notes(remarks: Remarks) -> list[str]:
    return [
        f"{text.format(**{noun: counted(len(names), noun) for noun in ('photo', 'annotation')})}: "
        f"{some(sorted(set(names)), 3)}."
        for text, names in sorted(remarks.items())
    ]


def _groups(coco: CocoFile) -> dict[str, set[str]]:
    """The category ids under each name and supercategory."""
    groups = defaultdict(set)
    for category in coco.categories:
        for name in filter(None, (category.name, category.supercategory)):
            groups[name].add(category.id)
    return groups


class Coco(SplitDataset):
    """Photos with keypoints, polygons or boxes in a COCO annotation file, and photos without the target."""

    name = "coco"

    path: Path
    """The annotation file."""
    images: Path | None = None
    """The folder of the photos. By default `images` beside the file, or else the file's own folder."""
    truth: Literal["auto", "keypoints", "boxes", "polygons"] = "auto"
    """What marks the target. `auto` prefers keypoints, then polygons, then boxes."""
    categories: list[str] = []
    """The names or supercategories that count as the target, such as `animal`. By default all do."""
    without: list[str] = []
    """Names or supercategories that a negative must not show either, such as `person`."""
    positives: int | None = Field(default=None, ge=0)
    """How many photos with the target to keep, drawn by `split_seed`. By default all."""
    negatives: int | None = Field(default=None, ge=0)
    """How many photos without the target to keep, drawn by `split_seed`. By default all."""
    labelled: bool = False
    """With true, each photo's class is the category of its largest target, and negatives are left out."""
    sigma: float = Field(default=0.14, gt=0, le=1)
    """The deviation of each keypoint's Gaussian, as a share of the photo's short side."""
    val: float = Field(default=0.0, ge=0, le=1)
    """The share of the photos that is kept for validation."""
    test: float = Field(default=1.0, ge=0, le=1)
    """The share of the photos that is kept for testing. What `val` and `test` leave is for training."""

    def check(self) -> None:
        require(self.path, "file")
        require(self._folder(), "folder")

    def catalog(self) -> Catalog:
        self.check()
        coco = read_coco(self.path)
        targets = self._ids(coco, "categories") if self.categories else {c.id for c in coco.categories}
        kind = self._kind([a for a in coco.annotations if a.category_id in targets])
        remarks: Remarks = defaultdict(list)
        kept = self._choose(coco, targets, kind, remarks)
        positives = sum(photo.category is not None for photo in kept.values())
        if not kept or (not positives and self.positives != 0):
            raise UserError(
                f"{self.path}: no photo with the target is left to use. {' '.join(_notes(remarks))} "
                f"The photos were looked for in {self._folder()}; the option `images` names another folder."
            )

        target = f"The target is {some(self.categories, 10)}" if self.categories else "Any category is a target"
        notes = [
            *coco.credit(),
            f"{target}, marked by {kind}: {counted(positives, 'photo')} with it and {len(kept) - positives:,} without.",
            *_notes(remarks),
        ]
        for option, found in (("positives", positives), ("negatives", len(kept) - positives)):
            if found < (getattr(self, option) or 0):
                notes.append(f"`{option}` asks for {getattr(self, option):,}, but only {found:,} can be used.")
        classes, splits, how = self._split(kept, {c.id: c.name for c in coco.categories if c.id in targets})

        def read(sample: Sample) -> Photo:
            photo = kept[sample.name]
            pixels = read_photo(photo.path)
            return Photo(pixels, draw_truth(photo.shapes, kind, pixels.shape[1], pixels.shape[0], self.sigma))

        within = {name: targets <= ids for name, ids in _groups(coco).items()}
        return Catalog(classes, splits, read, has_truth=True, truth_within=within, notes=[*notes, how])

    def _folder(self) -> Path:
        beside = self.path.parent / "images"
        return self.images or (beside if beside.is_dir() else self.path.parent)

    def _ids(self, coco: CocoFile, option: str) -> set[str]:
        groups = _groups(coco)
        wanted = [portable(name) for name in getattr(self, option)]
        for name in wanted:
            if name not in groups:
                advice = suggest(name, groups)
                raise UserError(f"`{option}`: {self.path} has no category or supercategory '{name}'. {advice}")
        return {category for name in wanted for category in groups[name]}

    def _kind(self, targets: list[Annotation]) -> Kind:
        offered = (kind for kind in KINDS if any(shapes_of(target, kind) for target in targets))
        for kind in offered:
            if self.truth in ("auto", kind):
                return kind
        if self.truth == "auto" or not targets:
            raise UserError(f"{self.path} has no keypoints, polygons or boxes of the target categories.")
        raise UserError(f"{self.path} has no {self.truth} of the target categories. Set `truth: auto`.")

    def _choose(self, coco: CocoFile, targets: set[str], kind: Kind, remarks: Remarks) -> dict[str, _Kept]:
        folder, known, barred = self._folder(), {c.id for c in coco.categories}, self._ids(coco, "without")
        of_picture: dict[str, list[Annotation]] = {picture.id: [] for picture in coco.images}
        for annotation in coco.annotations:
            if annotation.image_id in of_picture:
                of_picture[annotation.image_id].append(annotation)
            else:
                remarks["Skipped {annotation} with an image id that isn't listed"].append(annotation.image_id)

        pictures: dict[str, Picture] = {}
        for picture in coco.images:
            path = Path(os.path.normpath(folder / picture.file_name))
            if not path.is_relative_to(folder):
                remarks["Left out {photo} with a path outside the folder of photos"].append(path.name)
                continue
            first = pictures.setdefault(portable(path.relative_to(folder).as_posix()), picture)
            if first is not picture:  # Merged files list a photo once for each of their sources.
                of_picture[first.id] += of_picture[picture.id]

        kept: dict[str, _Kept] = {}
        room = {True: self.positives, False: 0 if self.labelled else self.negatives}
        taken = {True: 0, False: 0}
        for name in sorted(pictures, key=lambda name: draw(self.split_seed, f"keep/{name}")):
            annotations = of_picture[pictures[name].id]
            shown = {annotation.category_id for annotation in annotations}
            positive = bool(shown & targets)
            if taken[positive] == room[positive] or (not positive and shown & barred):
                continue
            spellings = (folder / spelt for spelt in (name, unicodedata.normalize("NFD", name)))
            file = next(filter(os.path.isfile, spellings), None)
            if file is None:
                remarks["Left out {photo} whose file is missing"].append(name)
            elif shown - known:  # It could be the target.
                remarks["Left out {photo} annotated with a category id that isn't listed"].append(name)
            else:
                marks = [annotation for annotation in annotations if annotation.category_id in targets]
                photo = _mark(name, file, pictures[name], marks, kind, remarks) if positive else _Kept(file)
                if photo is not None:
                    kept[name] = photo
                    taken[positive] += 1
        return kept

    def _split(self, kept: dict[str, _Kept], names: dict[str, str]) -> tuple[list[str], Splits, str]:
        groups = sorted(set(names.values())) if self.labelled else ["with the target", "without it"]
        index = {name: label for label, name in enumerate(groups)}
        samples = []
        for name, photo in kept.items():
            label = index[names[photo.category]] if self.labelled and photo.category else int(not photo.shapes)
            # The number of corners tells the kind of shape.
            drawn = repr((self.sigma, [shape.tolist() for shape in photo.shapes])).encode()
            samples.append(Sample(name, label, f"{file_stamp(photo.path)}:{blake2b(drawn).hexdigest()[:16]}"))
        splits, how = self.divide(samples, groups)
        if self.labelled:
            return groups, splits, how
        return [], {split: [replace(s, label=-1) for s in part] for split, part in splits.items()}, how


def _mark(
    name: str, path: Path, picture: Picture, targets: list[Annotation], kind: Kind, remarks: Remarks
) -> _Kept | None:
    """A positive photo with its shapes, or None where its truth would be wrong or empty."""
    try:
        width, height, orientation = read_header(path)
    except UserError:
        return _Kept(path, category=targets[0].category_id)  # Reading it will report it with all the others.
    stated = (picture.width or width, picture.height or height)
    if stated != (width, height):
        unturned = orientation > 4 and stated == (height, width)
        why = "annotated before the EXIF rotation" if unturned else "whose stated size isn't the file's"
        remarks["Left out {photo} " + why].append(name)
        return None
    if orientation > 1:
        remarks["Took the annotations of {photo} with an EXIF orientation to be upright"].append(name)

    photo = _Kept(path)
    for target in sorted(targets, key=lambda target: (-target.size(), target.category_id)):
        offered = shapes_of(target, kind)
        inside = [shape for shape in offered if touches(shape, width, height)]
        if target.iscrowd:
            remarks["Skipped {annotation} of a crowd"].append(name)
        elif kind == "polygons" and target.segmentation is None:
            remarks["Skipped {annotation} with a run-length mask, for which `truth: boxes` serves"].append(name)
        elif not offered:
            remarks["Skipped {annotation} with " + ABSENT[kind]].append(name)
        elif not inside:
            remarks["Skipped {annotation} lying outside the picture"].append(name)
        else:
            if len(inside) < len(offered):
                remarks["Skipped those " + kind + " of {annotation} that lie outside the picture"].append(name)
            photo.shapes += inside
            photo.category = photo.category or target.category_id
    if photo.shapes:
        return photo
    remarks["Left out {photo} with the target but no annotation of it to draw"].append(name)
    return None
