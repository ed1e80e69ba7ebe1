"""Strict options: what suites and components have in common."""

from os.path import normpath
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator, model_validator

from lpbench.errors import suggest
from lpbench.files import expand_home


class OptionError(ValueError):
    """A wrong option, with the key or keys to point at."""

    def __init__(self, key: str | tuple[str | int, ...], message: str) -> None:
        super().__init__(message)
        self.place = (key,) if isinstance(key, str) else key


class CommandLineText(str):
    """Text typed at the prompt: as a path, it starts from the working folder, not from the suite's."""


def _alternatives(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [kind for member in get_args(annotation) for kind in _alternatives(member)]
    return [] if annotation is NoneType else [annotation]


def _as_typed(value: Any, annotation: Any, folder: Path) -> Any:
    kinds = _alternatives(annotation)
    if value is None:
        return None
    if len(kinds) == 1 and get_origin(kinds[0]) is list:
        items = value if isinstance(value, list | tuple) else [value]
        return [_as_typed(item, get_args(kinds[0])[0], folder) for item in items]
    if isinstance(value, bool) and bool not in kinds and {int, float} & set(kinds):
        raise ValueError("expected a number, not true or false")
    if kinds == [Path] and isinstance(value, str | int | Path):
        start = Path.cwd() if isinstance(value, CommandLineText) else folder
        return Path(normpath(start / expand_home(str(value))))
    return str(value) if isinstance(value, CommandLineText) else value


class Options(BaseModel):
    """A frozen model that refuses unknown keys, takes one item for a list, and makes paths absolute."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        validate_default=True,
        protected_namespaces=(),
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, value: Any) -> Any:
        for key in value if isinstance(value, dict) else ():
            if key not in cls.model_fields:
                advice = suggest(str(key), cls.model_fields) or "It takes no options."
                raise OptionError(str(key), f"unknown key '{key}'. {advice}")
        return value

    @field_validator("*", mode="before")
    @classmethod
    def _read_as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        folder = (info.context or {}).get("folder", Path.cwd())
        return _as_typed(value, cls.model_fields[str(info.field_name)].annotation, folder)
