"""A metric's figures as text."""

import math

from lpbench.contracts.results import Metric
from lpbench.results.statistics import Estimate
from lpbench.results.summary import Finding
from lpbench.wording import capital


def scale_of(metric: Metric) -> float:
    return 100.0 if metric.percent else 1.0


def number(value: float, metric: Metric, signed: bool = False) -> str:
    if math.isnan(value):
        return "undefined"
    digits = 1 if metric.percent else 3
    # Float error mustn't decide a tie: one score, summed in two orders, would be both 26.2 and 26.3.
    scaled = round(value * scale_of(metric), digits + 3)
    return f"{round(scaled, digits) + 0:{'+' * signed}.{digits}f}".replace("-", "−")


def with_interval(estimate: Estimate, metric: Metric, signed: bool = False) -> str:
    value, low, high = (number(part, metric, signed) for part in (estimate.value, estimate.low, estimate.high))
    return value if math.isnan(estimate.low) else f"{value} [{low}, {high}]"


def title_of(metric: Metric) -> str:
    return metric.title + (" (label-assisted: no accuracy)" if metric.label_assisted else "")


def subject_of(finding: Finding) -> str:
    """Such as "Top-1 accuracy in rotation_sweep"."""
    title, name = title_of(finding.metric), finding.evaluation.id
    return capital(title) + ("" if name in title.split() else f" in {name}")


def unit_of(metric: Metric, difference: bool = False) -> str:
    return (" points" if difference else "%") if metric.percent else ""
