"""Find a module's file without importing it, and read the version of it that this process runs."""

import sys
import sysconfig
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import machinery, metadata, util
from pathlib import Path

from lpbench.errors import UserError
from lpbench.imports import import_time
from lpbench.store.source_file import SourceFile, parse_source

# Also where they are installed from a checkout.
_LIBRARIES = {"torch", "torchvision", "timm", *sys.stdlib_module_names}
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


@dataclass(frozen=True)
class Module:
    name: str
    file: Path | None
    """None for a package without an `__init__.py`."""
    folders: tuple[Path, ...] = ()
    """Where a package's modules lie."""

    @classmethod
    def loaded(cls, name: str) -> "Module":
        members = vars(sys.modules[name])
        file = members.get("__file__")
        return cls(name, Path(file) if file else None, tuple(map(Path, members.get("__path__", ()))))

    @classmethod
    def top_level(cls, name: str, also_in: Iterable[Path] = ()) -> "Module | None":
        if sys.modules.get(name) is not None:
            return cls.loaded(name)
        spec = None if name in sys.modules else util.find_spec(name)
        if spec is None:
            return _look_in(also_in, name)
        file = Path(spec.origin) if spec.has_location and spec.origin else None
        return cls(name, file, tuple(map(Path, spec.submodule_search_locations or ())))

    def child(self, name: str) -> "Module | None":
        return _look_in(self.folders, f"{self.name}.{name}")

    @property
    def package(self) -> str:
        """Where its relative imports start."""
        return self.name if self.folders else self.name.rpartition(".")[0]

    @property
    def is_library(self) -> bool:
        """Whether it is installed code that belongs neither to lpbench nor to a plugin."""
        top, place = self.name.partition(".")[0], self.file or next(iter(self.folders), None)
        if place is None or top in _LIBRARIES:
            return True
        is_installed = {"site-packages", "dist-packages"} & set(place.parts)
        return bool(is_installed or place.is_relative_to(_STANDARD_LIBRARY)) and top not in _plugin_names()


def _look_in(folders: Iterable[Path], name: str) -> Module | None:
    for folder in folders:
        path = folder / name.rpartition(".")[2]
        if (path / "__init__.py").is_file():
            return Module(name, path / "__init__.py", (path,))
        for suffix in (*machinery.EXTENSION_SUFFIXES, ".py"):
            if (file := folder / f"{path.name}{suffix}").is_file():
                return Module(name, file)
        if path.is_dir():
            return Module(name, None, (path,))
    return None


@cache
def _plugin_names() -> frozenset[str]:
    """The top-level modules of lpbench, and of every distribution that has a plugin."""
    points = metadata.entry_points(group="lpbench")
    files = [file for point in points if point.dist for file in point.dist.files or ()]
    names = [*(point.module for point in points), *(file.parts[0] for file in files)]
    return frozenset({"lpbench", *(name.partition(".")[0] for name in names)})


_as_imported: dict[tuple[str, int], str] = {}
"""The digest of each module that is loaded, by its name and the time of its import."""
_not_yet_imported: dict[Module, str] = {}


def read_source(module: Module) -> SourceFile:
    """The module's source. Raises `UserError` if this process runs another version than the file now holds."""
    if module.file is None or not module.file.is_file():
        return parse_source(b"")
    source, imported = parse_source(module.file.read_bytes()), import_time(module.name)
    if imported is None:
        _not_yet_imported[module] = source.digest
        return source
    expected = _not_yet_imported.pop(module, None)
    # A time in the future is a wrong clock, not an edit.
    if not imported < module.file.stat().st_mtime_ns <= time.time_ns():
        expected = source.digest
    if _as_imported.setdefault((module.name, imported), expected or "unknown") != source.digest:
        raise UserError(
            f"{module.file} was edited after this Python process imported it, so the process still runs the old "
            "code. Start Python again, or reload that module and those that import it."
        )
    return source


def check_late_imports() -> None:
    """Raise `UserError` if a module that a key describes was edited before its first import, and has now run."""
    for module, expected in _not_yet_imported.items():
        imported = import_time(module.name)
        if imported is None or module.file is None or not module.file.is_file():
            continue
        if module.file.stat().st_mtime_ns <= imported and parse_source(module.file.read_bytes()).digest != expected:
            raise UserError(f"{module.file} was edited while the suite ran. Run it again.")
