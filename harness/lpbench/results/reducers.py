"""Every reducer as a mean.

Each turns a cell's arrays into one table [seeds, images] whose mean is the metric, and whose spread is that of
its first-order expansion. One interval then serves them all, paired or not. NaN marks an image left out.
"""

import numpy as np


def _complete(*tables: np.ndarray) -> np.ndarray:
    """bool [images]: present in every seed of every table."""
    return np.logical_and.reduce([~np.isnan(table).any(axis=0) for table in tables])


def present(table: np.ndarray) -> np.ndarray:
    return table[:, _complete(table)]


def ratio_of_means(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    kept = _complete(above, below)
    if not kept.any() or (denominator := below[:, kept].mean()) == 0:
        return np.full(above.shape, np.nan)
    ratio = above[:, kept].mean() / denominator
    return ratio + (above - ratio * below) / denominator


def _share_below(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    ordered = np.sort(among)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(among))


def area_under_curve(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """By the placements of DeLong, DeLong and Clarke-Pearson (1988)."""
    kept, table = _complete(scores, truth), np.full(scores.shape, np.nan)
    for seed, row in enumerate(scores):
        yes, no = kept & (truth[seed] > 0.5), kept & (truth[seed] <= 0.5)
        if yes.any() and no.any():
            beaten, beating = _share_below(row[yes], row[no]), 1 - _share_below(row[no], row[yes])
            area = beaten.mean()
            table[seed, yes] = area + (beaten - area) * kept.sum() / yes.sum()
            table[seed, no] = area + (beating - area) * kept.sum() / no.sum()
    return table
