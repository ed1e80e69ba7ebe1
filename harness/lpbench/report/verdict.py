"""Where each arm wins, loses, or can't be told from its baseline: in sentences, and at a glance."""

import math
from statistics import fmean

from lpbench.report.blocks import Table
from lpbench.report.numbers import number, title_of, unit_of, with_interval
from lpbench.results import Results
from lpbench.results.summary import Cell, Finding
from lpbench.wording import capital, counted, listed, place

_MOST_CONDITIONS_NAMED = 4


def _one_cell(finding: Finding, arm: str) -> str:
    metric, baseline, cell = finding.metric, finding.baselines[arm], finding.counted(arm)[0]
    direction = "beats" if finding.gain(cell) > 0 else "loses to"
    outcome = direction if cell.certain else "can't be told apart from"
    mine, theirs = (_glance(finding, name) + unit_of(metric) for name in (arm, baseline))
    difference = with_interval(cell.delta, metric, signed=True) + unit_of(metric, difference=True)
    return f"{arm} {outcome} {baseline}, with {mine} against {theirs}, a difference of {difference}."


def _where(finding: Finding, found: list[Cell]) -> str:
    """All of a few cells, or the largest of many."""
    largest = sorted(found, key=lambda cell: -abs(cell.delta.value))
    named = found if len(found) <= _MOST_CONDITIONS_NAMED else largest[:1]
    places = "; ".join(f"{number(c.delta.value, finding.metric, signed=True)} at {place(c.at)}" for c in named)
    return f" ({'most, ' * (named is not found)}{places})" if found else ""


def _many_cells(finding: Finding, arm: str, cells: list[Cell]) -> str:
    wins = [cell for cell in cells if cell.certain and finding.gain(cell) > 0]
    losses = [cell for cell in cells if cell.certain and finding.gain(cell) < 0]
    baseline, undecided = finding.baselines[arm], len(cells) - len(wins) - len(losses)
    if undecided == len(cells):
        text = f"{arm} can't be told apart from {baseline} in any single one of the {len(cells)} conditions."
    else:
        text = f"{arm} beats {baseline} in {len(wins) or 'none'} of {len(cells)} conditions{_where(finding, wins)}"
        text += f" and loses in {len(losses) or 'none'}{_where(finding, losses)}."
        text += f" In the other {undecided} they can't be told apart." * bool(undecided)
    mean = number(fmean(cell.delta.value for cell in cells), finding.metric, signed=True)
    return f"{text} The measured differences average {mean}{unit_of(finding.metric, difference=True)}."


def _sentences(finding: Finding) -> list[str]:
    title, name = title_of(finding.metric), finding.evaluation.id
    opening = capital(title) + ("" if name in title.split() else f" in {name}") + ":"
    many = len(finding.counted()) > 1
    sentences = []
    for arm in finding.baselines:
        if cells := [cell for cell in finding.counted(arm) if not math.isnan(cell.delta.value)]:
            sentences.append(f"{opening} {_many_cells(finding, arm, cells) if many else _one_cell(finding, arm)}")
    if not finding.baselines:
        scores = [f"{arm} scores {_glance(finding, arm)}{unit_of(finding.metric)}" for arm in finding.cells]
        sentences.append(f"{opening} {listed(scores)}{' on average' * many}.")
    return sentences


def verdict(results: Results) -> list[str]:
    sentences = []
    for gaps, state in ((results.failures, "Failed"), (results.unfinished, "Not finished")):
        if arms := dict.fromkeys(f"{gap.arm} ({gap.stage})" for gap in gaps):
            sentences.append(f"{state}, and left out below: {listed(arms)}.")
    return sentences + [text for finding in results.findings if finding.headline for text in _sentences(finding)]


def how_sure(results: Results) -> str:
    seeds = len(results.manifest.seeds)
    if not any(arm.trains for arm in results.manifest.arms):
        counts = "count the variation between images; nothing was trained"
    elif seeds > 1:
        counts = f"count the variation between images and between {counted(seeds, 'seed')}"
    else:
        counts = "count the variation between images only: with one seed, they leave out the luck of training"
    return (
        f"Brackets are 95% intervals, which {counts}. Differences are paired by image and seed. A win or a loss "
        "has q < 0.05, corrected for false discoveries over its conditions. Arms that can't be told apart "
        "aren't thereby equal: the interval says how far apart they may be."
    )


def _glance(finding: Finding, arm: str) -> str:
    if arm not in finding.cells:
        return "no result"
    return number(fmean(cell.estimate.value for cell in finding.counted(arm)), finding.metric)


def overview(results: Results) -> Table:
    """Every arm's headline figures."""
    findings = [finding for finding in results.findings if finding.headline]
    header = ["arm", "baseline"]
    for finding in findings:
        cells = len(finding.counted())
        percent = ", %" if finding.metric.percent else ""
        header.append(f"{finding.evaluation.id}: {finding.metric.name}{percent}" + f", mean of {cells}" * (cells > 1))
    rows = [
        [arm.name, arm.baseline or "", *(_glance(finding, arm.name) for finding in findings)]
        for arm in results.manifest.arms
    ]
    return Table("Overview", header, rows)
