"""The torch modules that plugins build on."""

from lpbench.nn.body import Body

__all__ = ["Body"]
