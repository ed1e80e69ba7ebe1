"""The parts of a COCO annotation file that lpbench reads, checked."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from lpbench import UserError
from lpbench_plugins.datasets.files import portable

Id = Annotated[str, BeforeValidator(lambda id: int(id) if isinstance(id, float) and id.is_integer() else id)]
"""Kept as text, since exporters write 7, 7.0 and "7", even in one file."""


class _Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)


class Picture(_Record):
    id: Id
    file_name: str
    width: int | None = None
    height: int | None = None

    @field_validator("file_name")
    @classmethod
    def _as_posix(cls, name: str) -> str:
        return name.replace("\\", "/")


class Category(_Record):
    id: Id
    name: str
    supercategory: str | None = None

    @field_validator("name", "supercategory")
    @classmethod
    def _as_typed(cls, name: str | None) -> str | None:
        return name and portable(name.strip())


class Annotation(_Record):
    image_id: Id
    category_id: Id
    iscrowd: bool | None = None
    area: float | None = None
    bbox: list[float] = Field(default_factory=list)
    keypoints: list[float] = Field(default_factory=list)
    segmentation: list[list[float]] | None = Field(default_factory=list)
    """None stands for a run-length mask."""

    @field_validator("bbox", "keypoints", "segmentation", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        return None if isinstance(value, dict) else [] if value is None else value

    @field_validator("bbox")
    @classmethod
    def _four_numbers(cls, box: list[float]) -> list[float]:
        if len(box) not in (0, 4):
            raise ValueError("expected [x, y, width, height]")
        return box

    @field_validator("keypoints")
    @classmethod
    def _triples(cls, points: list[float]) -> list[float]:
        if len(points) % 3:
            raise ValueError("expected x, y and visibility for each keypoint")
        return points

    @field_validator("segmentation")
    @classmethod
    def _pairs(cls, polygons: list[list[float]] | None) -> list[list[float]] | None:
        if any(len(polygon) % 2 for polygon in polygons or ()):
            raise ValueError("expected x and y for each corner")
        return polygons

    def size(self) -> float:
        """The area in pixels, as stated or else as that of the box."""
        return self.area or (self.bbox[2] * self.bbox[3] if self.bbox else 0)


class CocoFile(_Record):
    images: list[Picture]
    annotations: list[Annotation]
    categories: list[Category]
    info: Any = None

    def credit(self) -> list[str]:
        """A sentence on where the annotations come from, if the file says."""
        info = self.info if isinstance(self.info, dict) else {}
        parts = [str(info[key]) for key in ("description", "contributor", "year") if info.get(key)]
        return [f"Annotations: {', '.join(parts)}."] if parts else []


def read_coco(path: Path) -> CocoFile:
    """Parse a file, or say where it departs from the format."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"{path} can't be read as JSON: {error}.") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} is not a COCO file: expected `images`, `annotations` and `categories`.")
    try:
        coco = CocoFile.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in first["loc"])[1:]
        reason = "it is missing" if first["type"] == "missing" else first["msg"].removeprefix("Value error, ")
        raise UserError(f"{path} is not a COCO file, at {place}: {reason}.") from None
    for what, keys in {
        "images have the id": [picture.id for picture in coco.images],
        "categories have the id": [category.id for category in coco.categories],
    }.items():
        for key, count in Counter(keys).most_common(1):
            if count > 1:
                raise UserError(f"{path}: {count} {what} {key}, so their annotations can't be told apart.")
    return coco
