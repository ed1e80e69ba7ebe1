"""Conformance checks for plugin authors: `check(MyComponent())` raises AssertionError, saying what is wrong."""

import inspect

from lpbench.contracts.component import Component
from lpbench.suite.plain import to_plain
from lpbench.testing import kinds

__all__ = ["check"]


def check(component: Component) -> None:
    """Hold a component, with the options it was given, to the contract of its kind. It takes a few seconds."""
    declared = type(component)
    kinds.require(inspect.getdoc(declared) and declared.__doc__, "give the class a docstring: users see it")
    written = to_plain(component)
    written.pop("use")
    if not any(isinstance(value, dict | list) for value in written.values()):
        kinds.require(declared(**written) == component, "its options don't survive being written to a suite")
    component.check()
    getattr(kinds, f"check_{component.kind}")(component)
