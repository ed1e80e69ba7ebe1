"""A digest of the code that some classes and modules use, following their imports."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from lpbench.files import digest
from lpbench.imports import remembered_source
from lpbench.store.modules import Module, read_source
from lpbench.store.source_file import SourceFile, parse_source

# The parts of the core that plan, store and present results, but compute none. Imports aren't followed into them.
_NO_EFFECT_ON_NUMBERS = (
    *("api", "cli", "errors", "execution", "failures", "files", "imports", "process", "progress", "registry"),
    *("report", "results", "store", "suite", "testing", "wording", "workers"),
    *("contracts.component", "contracts.options"),
)


def code_digest(definitions: Iterable[Any], core_modules: Iterable[str] = ()) -> str:
    """Of the files that define these classes or functions, of the named modules, and of all that they import."""
    walk = _ImportWalk()
    for definition in definitions:
        walk.add_definition(definition)
    for name in core_modules:
        walk.add_core_module(name)
    return digest(sorted(walk.found))


def _counts(module: Module) -> bool:
    skipped = tuple(f"lpbench.{name}." for name in _NO_EFFECT_ON_NUMBERS)
    return not module.is_library and not f"{module.name}.".startswith(skipped)


class _ImportWalk:
    """Whole files count. A package's `__init__.py` that merely passes a name on doesn't, nor do its other imports."""

    def __init__(self) -> None:
        self.found: set[tuple[str, str]] = set()
        self._visited: set[str] = set()
        self._followed: set[str] = set()
        self._sources: dict[str, SourceFile] = {}
        # A plugin file may put its own folder on the path only when a function is called.
        self._script_folders: list[Path] = []

    def add_definition(self, definition: Any) -> None:
        for part in getattr(definition, "__mro__", [definition]):
            if part.__module__ not in sys.modules or not _counts(module := Module.loaded(part.__module__)):
                continue
            if module.file and module.file.stem not in (module.name.rpartition(".")[2], "__init__"):
                self._add_script(module, part)
            else:
                self._follow(module.name)  # through its packages, whose `__init__.py` may count
                self._add(module)

    def _add_script(self, module: Module, definition: Any) -> None:
        """A file that was executed under a made-up name, which mustn't count since it depends on the path."""
        assert module.file is not None
        content = remembered_source(definition)
        if content is None and module.name in self._visited:
            return
        source = parse_source(content or module.file.read_bytes())
        self._script_folders.append(module.file.parent)
        self._visited.add(module.name)
        self.found.add(("", source.digest))
        self._follow_all(source.uses, module)

    def add_core_module(self, name: str) -> None:
        top, *parts = name.split(".")
        module = Module.top_level(top)
        for part in parts:
            module = module and module.child(part)
        if module is None:
            raise ModuleNotFoundError(f"No module named '{name}'")
        self._add(module)

    def _source(self, module: Module) -> SourceFile:
        if module.name not in self._sources:
            self._sources[module.name] = read_source(module)
        return self._sources[module.name]

    def _add(self, module: Module) -> None:
        if module.file and module.name not in self._visited:
            self._visited.add(module.name)
            self.found.add((module.name, self._source(module).digest))
            self._follow_all(self._source(module).uses, module)

    def _follow_all(self, paths: Iterable[str], importer: Module) -> None:
        for path in paths:
            with suppress(ImportError):  # a relative import outside a package, which its file may well catch
                self._follow(resolve_name(path, importer.package))

    def _follow(self, path: str) -> None:
        """Add the module that a dotted path, such as `lpbench.nn.Body.forward`, leads to."""
        if path in self._followed:
            return
        self._followed.add(path)
        top, *parts = path.split(".")
        module = Module.top_level(top, self._script_folders) if top.isidentifier() else None
        while module is not None and _counts(module):
            if not (module.folders and parts):
                self._add(module)
                return
            module = self._enter(module, parts.pop(0), parts)

    def _enter(self, package: Module, name: str, rest: list[str]) -> Module | None:
        """Follow `name` through a package's `__init__.py`, and return the submodule of that name if there is one."""
        source, child = self._source(package), package.child(name)
        origin = source.reexports.get(name)
        if origin is not None:
            self.found.add((f"{package.name}.{name}", origin))
            # After `from .lens import lens`, the origin leads through this same name again, and on into the child.
            if child is None or not origin.startswith((f".{name}.", f"{child.name}.")):
                self._follow_all([".".join([origin, *rest])], package)
        if not source.only_declares or (origin is None and child is None):
            self._add(package)
        self._follow_all(_submodules(source.side_effects, package), package)
        return child


def _submodules(paths: Iterable[str], package: Module) -> list[str]:
    """Those of the paths that name a module of the package, and not something in one."""
    names = (path.removeprefix(package.name).removeprefix(".") for path in paths)
    return [f".{name}" for name in names if name.isidentifier() and package.child(name)]
