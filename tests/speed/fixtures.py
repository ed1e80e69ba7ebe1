"""What the benchmarks share: generated photos, plans, and timing in turns."""

import statistics
import time
from pathlib import Path

import numpy as np
import torch
import yaml
from PIL import Image

from lpbench.execution.plan import make_plan
from lpbench.suite import Request


def write_photos(folder: Path, count: int, side: int, classes: int = 8) -> Path:
    """Smooth noise, which compresses and corrupts more like a photo than white noise does."""
    rng = np.random.default_rng(list(folder.name.encode()))
    for label in range(classes):
        (folder / str(label)).mkdir(parents=True)
    for index in range(count):
        coarse = Image.fromarray(rng.integers(0, 256, (12, 12, 3), dtype=np.uint8))
        coarse.resize((side, side), Image.Resampling.BICUBIC).save(folder / f"{index % classes}/{index}.jpg")
    return folder


def plan_of(folder, runtime, size, train, test, **suite):
    """ResNet-18 and its twin on `train` and `test` generated photos."""
    write_photos(folder / "photos/train", train, 256)
    write_photos(folder / "photos/test", test, 256)
    settings = {
        "data": {"use": "image_folder", "path": "photos", "val": 0},
        "size": size,
        "seeds": 0,
        "backbone": {"use": "timm", "model": "resnet18", "pretrained": False},
        "arms": {"cartesian": {"mapping": "cartesian"}, "twin": {"mapping": "logpolar"}},
    }
    (folder / "suite.yaml").write_text(yaml.safe_dump(settings | suite, sort_keys=False))
    return make_plan(Request(str(folder / "suite.yaml")).load(), runtime)


def seconds(work) -> float:
    start = time.perf_counter()
    work()
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter() - start


def speeds_against(reference, others: dict, rounds: int, prepare=lambda: None) -> dict[str, str]:
    """Each of `others`' speed as a share of the reference's, which is timed before and after it in every round.

    `prepare` comes before the others in each round, and isn't timed.
    """
    for work in (reference, *others.values()):
        work()
    ratios = {name: [] for name in others}
    before = seconds(reference)
    for _ in range(rounds):
        prepare()
        taken = {name: seconds(work) for name, work in others.items()}
        after = seconds(reference)
        for name, time_taken in taken.items():
            ratios[name].append((before + after) / 2 / time_taken)
        before = after
    quartiles = {name: statistics.quantiles(values, n=4) for name, values in ratios.items()}
    return {name: f"{mid:.2f} (quartiles {low:.2f} to {high:.2f})" for name, (low, mid, high) in quartiles.items()}
