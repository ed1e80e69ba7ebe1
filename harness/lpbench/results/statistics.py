"""Intervals and tests for a table of seeds by images."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

LEVEL = 0.95

# With three seeds, their spread is often underestimated just when it looks unimportant, and plain
# Welch-Satterthwaite then covers under 93%. Counting it at 1.5 times, for the degrees of freedom only, mends that.
_SEED_CAUTION = 1.5


@dataclass(frozen=True)
class Estimate:
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan


def _error(table: np.ndarray, least_image_variance: float = 0.0) -> tuple[float, float]:
    """The standard error of the mean of [seeds, images], and its degrees of freedom."""
    seeds, images = table.shape
    by_image = max(float(table.mean(axis=0).var(ddof=1)) / images, least_image_variance)
    by_seed = float(table.mean(axis=1).var(ddof=1)) / seeds if seeds > 1 else 0.0
    if by_image + by_seed == 0:
        return 0.0, images - 1
    seed_share = _SEED_CAUTION * by_seed / (_SEED_CAUTION * by_seed + by_image)
    freedom = 1 / (seed_share**2 / max(seeds - 1, 1) + (1 - seed_share) ** 2 / (images - 1))
    return math.sqrt(by_image + by_seed), freedom


def _critical(freedom: float) -> float:
    return float(stdtrit(freedom, (1 + LEVEL) / 2))


def estimate_mean(table: np.ndarray, fraction: bool) -> Estimate:
    """A fraction gets Wilson's interval at its effective sample size, so 100% of a few images stays uncertain."""
    images = table.shape[1]
    if images < 2:
        return Estimate(float(table.mean()) if images else math.nan)
    value, (error, freedom) = float(table.mean()), _error(table)
    critical = _critical(freedom)
    if not fraction:
        return Estimate(value, value - critical * error, value + critical * error)
    spread = max(value * (1 - value), 0.0)
    weight = critical**2 * (error**2 / spread if spread > 1e-12 else 1 / images)
    middle = (value + weight / 2) / (1 + weight)
    reach = math.sqrt(weight * spread + weight**2 / 4) / (1 + weight)
    return Estimate(value, min(max(middle - reach, 0.0), value), max(min(middle + reach, 1.0), value))


def estimate_difference(table: np.ndarray, fraction: bool) -> Estimate:
    """From paired differences [seeds, images]: the same seed and image in both arms."""
    images = table.shape[1]
    if images < 2:
        return Estimate(float(table.mean()) if images else math.nan)
    # Arms that agree on every one of N images may still differ on about 3 in N others.
    value, (error, freedom) = float(table.mean()), _error(table, 2 / images**2 if fraction else 0.0)
    p = 2 * float(stdtr(freedom, -abs(value) / error)) if error else float(value == 0)
    # Two contrasts can differ by more than 1.
    reach, bound = _critical(freedom) * error, max(float(np.abs(table).max()), 1.0) if fraction else math.inf
    return Estimate(value, max(value - reach, -bound), min(value + reach, bound), p)


def false_discovery_rates(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's q for each p. NaN stays NaN, and doesn't count."""
    q = np.full(len(p), np.nan)
    descending = np.argsort(p)[: np.isfinite(p).sum()][::-1]
    ranks = np.arange(len(descending), 0, -1)
    q[descending] = np.minimum.accumulate(p[descending] * len(descending) / ranks).clip(max=1)
    return q
