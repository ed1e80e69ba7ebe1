"""Where each arm wins, loses, or can't be told from its baseline: in sentences, and at a glance."""

import math
from statistics import fmean

from lpbench.report.blocks import Table
from lpbench.report.numbers import number, title_of, unit_of, with_interval
from lpbench.results import Results
from lpbench.results.summary import Cell, Finding
from lpbench.wording import counted, listed, place


def _one_cell(finding: Finding, arm: str, index: int) -> str:
    metric, baseline, cell = finding.metric, finding.baselines[arm], finding.cells[arm][index]
    if not cell.certain:
        outcome = "can't be told apart from"
    else:
        outcome = "beats" if finding.gain(cell) > 0 else "loses to"
    mine, theirs = (number(finding.cells[name][index].estimate.value, metric) for name in (arm, baseline))
    difference = with_interval(cell.delta, metric, signed=True) + unit_of(metric, difference=True)
    unit = unit_of(metric)
    return f"{arm} {outcome} {baseline}: {mine}{unit} against {theirs}{unit}, a difference of {difference}."


def _many_cells(finding: Finding, arm: str, cells: list[Cell]) -> str:
    wins = [cell for cell in cells if cell.certain and finding.gain(cell) > 0]
    losses = [cell for cell in cells if cell.certain and finding.gain(cell) < 0]
    baseline, undecided = finding.baselines[arm], len(cells) - len(wins) - len(losses)
    if undecided == len(cells):
        return f"{arm} can't be told apart from {baseline} in any of the {len(cells)} conditions."
    text = f"{arm} beats {baseline} in {len(wins)} of {len(cells)} conditions and loses in {len(losses)}"
    text += f"; in {undecided} they can't be told apart." if undecided else "."
    for word, found, pick in (("gain", wins, max), ("loss", losses, min)):
        if found:
            cell = pick(found, key=finding.gain)
            size = number(cell.delta.value, finding.metric, signed=True) + unit_of(finding.metric, difference=True)
            text += f" Its largest {word} is {size}, at {place(cell.at)}."
    return text


def _sentences(finding: Finding) -> list[str]:
    opening = f"In {finding.evaluation.id} ({title_of(finding.metric)}),"
    sentences = []
    for arm in finding.baselines:
        cells = [cell for cell in finding.cells[arm] if not math.isnan(cell.delta.value)]
        if cells:
            single = len(finding.cells[arm]) == 1
            sentences.append(f"{opening} {_one_cell(finding, arm, 0) if single else _many_cells(finding, arm, cells)}")
    if not finding.baselines:
        scores = [f"{arm} scores {_glance(finding, arm)}{unit_of(finding.metric)}" for arm in finding.cells]
        many = len(next(iter(finding.cells.values()))) > 1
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
    if seeds > 1:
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
    return number(fmean(cell.estimate.value for cell in finding.cells[arm]), finding.metric)


def overview(results: Results) -> Table:
    """Every arm's headline figures."""
    findings = [finding for finding in results.findings if finding.headline]
    header = ["arm", "baseline"]
    for finding in findings:
        cells = len(next(iter(finding.cells.values())))
        percent = ", %" if finding.metric.percent else ""
        header.append(f"{finding.evaluation.id}: {finding.metric.name}{percent}" + f", mean of {cells}" * (cells > 1))
    rows = [
        [arm.name, arm.baseline or "", *(_glance(finding, arm.name) for finding in findings)]
        for arm in results.manifest.arms
    ]
    return Table("Overview", header, rows)
