"""Suites: reading, overriding and checking them."""

from lpbench.suite.model import Arm, Suite
from lpbench.suite.request import Request

__all__ = ["Arm", "Request", "Suite"]
