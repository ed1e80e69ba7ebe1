"""Line figures: a metric along one axis, and the course of training."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Drawing
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from lpbench.contracts.results import level_label
from lpbench.report.blocks import Figure
from lpbench.report.numbers import scale_of, title_of
from lpbench.report.plotting import finish, line_style, new_drawing, wrapped
from lpbench.results.summary import Cell, Finding
from lpbench.store.manifest import RunRecord
from lpbench.wording import capital, place

_MOST_LEVEL_LETTERS = 50


def _legend(drawing: Drawing, arms: list[str], shown: list[str], extra: dict[str, Line2D]) -> None:
    handles = [Line2D([], [], markersize=3, **line_style(arms.index(arm))) for arm in shown]
    labels = [wrapped(arm, 30) for arm in shown]
    drawing.legend([*handles, *extra.values()], [*labels, *extra], loc="outside right upper")


def _band_alpha(arms: int) -> float:
    """Bands that lie over each other mustn't hide the lines."""
    return min(0.18, 0.5 / arms)


def _point_with_bar(axes: Axes, x: Any, ends: tuple[float, float, float], places: float, look: dict[str, Any]) -> None:
    """For a curve of one point, whose band would have no width. It stands `places` aside, clear of other arms'."""
    value, low, high = ends
    (line,) = axes.plot([x] * 3, [low, value, high], markevery=[1], markersize=4, linewidth=1.2, **look)
    # Only now, so that the line has counted towards the limits of the axes.
    line.set_transform(axes.transData + ScaledTranslation(places / 12, 0, axes.figure.dpi_scale_trans))


def metric_curve(finding: Finding, arms: list[str], ceiling: Finding | None = None) -> Figure:
    """A panel for each combination of the axes other than x."""
    metric, scale = finding.metric, scale_of(finding.metric)
    panels: dict[str, dict[tuple[str, str], list[Cell]]] = {}
    for drawn, dashes in [(finding, "-"), (ceiling, "--")]:
        for arm, cells in drawn.cells.items() if drawn else ():
            for cell in cells:
                others = place({axis: level for axis, level in cell.at.items() if axis != metric.x})
                panels.setdefault(others, {}).setdefault((arm, dashes), []).append(cell)
    across = min(len(panels), 3)
    down = math.ceil(len(panels) / across)
    drawing = new_drawing(max(2.6 * across, 4.4) + 1.5, 2.6 * down)
    for index, (title, lines) in enumerate(panels.items(), 1):
        axes = drawing.add_subplot(down, across, index, sharey=drawing.axes[0] if drawing.axes else None)
        for order, ((arm, dashes), cells) in enumerate(lines.items()):
            worded = any(isinstance(cell.at[metric.x], str) for cell in cells)
            cells = cells if worded else sorted(cells, key=lambda cell: cell.at[metric.x])
            xs = [level_label(cell.at[metric.x]) if metric.even else cell.at[metric.x] for cell in cells]
            look = line_style(arms.index(arm))
            look.update(linestyle=dashes, fillstyle="full" if dashes == "-" else "none")
            value, low, high = np.array([[c.estimate.value, c.estimate.low, c.estimate.high] for c in cells]).T * scale
            if len(xs) == 1:
                _point_with_bar(axes, xs[0], (value[0], low[0], high[0]), order - (len(lines) - 1) / 2, look)
                axes.set_xticks(xs)
            else:
                axes.fill_between(xs, low, high, color=look["color"], alpha=_band_alpha(len(lines)), linewidth=0)
                axes.plot(xs, value, markersize=2.5, linewidth=1.2, **look)
        if metric.chance is not None:
            axes.axhline(metric.chance * scale, color="grey", linestyle=":", linewidth=1)
        if sum(letters := [len(x) for x in xs if isinstance(x, str)]) * across > _MOST_LEVEL_LETTERS:
            drawing.set_figheight((2.6 + 0.04 * max(letters)) * down)
            for label in axes.get_xticklabels():
                label.set(rotation=35, horizontalalignment="right")
        axes.set(title=title, xlabel=metric.x)
        axes.grid(alpha=0.25, linewidth=0.5)
    drawing.axes[0].set_ylabel(wrapped(metric.title + ", %" * metric.percent, 36))
    keys = {} if metric.chance is None else {"chance": Line2D([], [], color="grey", linestyle=":")}
    caption = f"{capital(title_of(metric))} against {metric.x}, with 95% intervals."
    if ceiling:
        keys["ceiling"] = Line2D([], [], color="grey", linestyle="--")
        caption += f" Dashed lines are the ceiling: {title_of(ceiling.metric)}."
    _legend(drawing, arms, [arm for arm in arms if arm in finding.cells or (ceiling and arm in ceiling.cells)], keys)
    return finish(drawing, f"{finding.evaluation.id}-{metric.name}", caption)


def _mark_stages(axes: Axes, record: RunRecord) -> None:
    stages = [epoch.stage for epoch in record.epochs]
    starts = [index for index, stage in enumerate(stages) if not index or stage != stages[index - 1]]
    if len(starts) < 2:
        return
    for number, (start, end) in enumerate(pairwise([*starts, len(stages)])):
        if number % 2:
            axes.axvspan(start + 0.5, end + 0.5, color="0.93", zorder=0, linewidth=0)
        label = record.stages[stages[start]].replace(", ", "\n")
        is_narrow = end - start < len(stages) / 9  # its label would run into the next
        style = {"ha": "center", "va": "bottom", "fontsize": 5.5, "color": "0.3", "rotation": 90 * is_narrow}
        axes.text((start + end + 1) / 2, 1.0, label, style, transform=axes.get_xaxis_transform())


def _term_table(runs: list[RunRecord], split: str, term: str) -> np.ma.MaskedArray:
    """[seeds, epochs], masked where a seed hasn't got yet."""
    table = np.ma.masked_all((len(runs), max(len(run.epochs) for run in runs)))
    for row, run in enumerate(runs):
        table[row, : len(run.epochs)] = [getattr(epoch, split).get(term, np.nan) for epoch in run.epochs]
    return table


def training_curves(records: dict[str, list[RunRecord]], arms: list[str], name: str) -> Figure:
    """A panel per term of the objective, for arms that share their stages."""
    epochs = [runs[0].epochs[-1] for runs in records.values()]
    terms = list(dict.fromkeys(term for epoch in epochs for term in [*epoch.train, *epoch.val]))
    across = min(len(terms), 2)
    down = math.ceil(len(terms) / across)
    drawing, alpha = new_drawing(3.4 * across + 1.4, 2.5 * down), _band_alpha(len(records))
    for index, term in enumerate(terms, 1):
        # Terms such as "error" and "error, shuffled" are there to be compared.
        kin = next((axes for axes in drawing.axes if axes.get_label() == term.partition(",")[0]), None)
        axes = drawing.add_subplot(down, across, index, label=term, sharey=kin)
        for arm, runs in records.items():
            look = line_style(arms.index(arm))
            for split, dashes, fill in (("train", "--", "none"), ("val", "-", "full")):
                table = _term_table(runs, split, term)
                xs = np.arange(1, table.shape[1] + 1)
                last: dict[str, Any] = {"markevery": [-1], "markersize": 3.5}
                axes.plot(xs, table.mean(axis=0), linestyle=dashes, linewidth=1.1, fillstyle=fill, **look, **last)
                if split == "val":
                    band, width = (axes.fill_between, 0) if len(xs) > 1 else (axes.vlines, 6)
                    band(xs, table.min(0), table.max(0), color=look["color"], alpha=alpha, linewidth=width)
        _mark_stages(axes, max((runs[0] for runs in records.values()), key=lambda run: len(run.epochs)))
        axes.set(xlabel="epoch", ylabel=wrapped(term, 30))
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    grey: dict[str, Any] = {"color": "0.3", "marker": "o", "markersize": 3.5}
    keys = {"training": Line2D([], [], linestyle="--", fillstyle="none", **grey)}
    if epochs[0].val:
        keys["validation"] = Line2D([], [], **grey)
    _legend(drawing, arms, list(records), keys)
    caption = "The course of training, as means over seeds." + " Bands span the seeds' validation curves." * bool(
        epochs[0].val
    )
    if epochs[0].val and len(next(iter(records.values()))[0].stages) > 1:
        caption += " Each stage is validated under its own conditions, which stand above it."
    return finish(drawing, name, caption)
