"""From a result per image to figures with intervals. Nothing here needs torch."""

from lpbench.results.reading import Failure, Results

__all__ = ["Failure", "Results"]
