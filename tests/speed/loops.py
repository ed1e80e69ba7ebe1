"""The training and evaluation loops, against the bare backbone."""

import itertools
import json
import shutil
import statistics
from unittest import mock

import timm
import torch
from tqdm import tqdm

from fixtures import plan_of, seconds, speeds_against, write_photos
from lpbench.evaluation.evaluator import Evaluator
from lpbench.execution.manifest_building import build_manifest
from lpbench.execution.training_runs import train_all
from lpbench.nn import Network
from lpbench.store import Store
from lpbench.store.manifest import PhotoChoice
from lpbench.training.phases import phases_of
from lpbench.training.trainer import Trainer

AUGMENT = ["flip", "resized_crop", "color_jitter"]


def bare_training(runtime, size, batch, steps, classes=8):
    """A loop over a ready tensor, with torch's fused AdamW, and lpbench's precision and memory format."""
    model = timm.create_model("resnet18", num_classes=classes).to(
        runtime.device, memory_format=runtime.backbone_precision.memory_format
    )
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    views = torch.randn(batch, 3, size, size, device=runtime.device).contiguous(
        memory_format=runtime.backbone_precision.memory_format
    )
    labels = torch.arange(batch, device=runtime.device) % classes

    def work():
        for _ in range(steps):
            with runtime.backbone_precision.autocast(runtime.device):
                loss = torch.nn.functional.cross_entropy(model(views), labels)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()

    return work


def training(folder, runtime):
    """The active arm's step is its backbone's; the gaze's own steps come before and are the same at any size."""
    on_gpu = runtime.device.type != "cpu"
    for size, batch, steps, rounds in [(64, 32, 4, 12), (224, 16, 4, 10)]:
        batch, steps = (256, 8) if on_gpu else (batch, steps)
        arms = {"cartesian": {"mapping": "cartesian"}}
        arms["twin with augmentation"] = {"mapping": "logpolar", "augment": AUGMENT, "gaze": "jitter"}
        arms["active arm"] = {"mapping": "logpolar", "augment": ["flip"], "gaze": "active"}
        schedule = {"use": "plain", "epochs": 1000, "batch_size": batch}
        plan = plan_of(folder / str(size), runtime, size, batch * steps, 8, arms=arms, schedule=schedule)

        def epochs(run, plan=plan):
            phase, numbers = phases_of(run.recipe, len(plan.data.train))[-1], itertools.count()
            trainer = Trainer(run, phase, run.build(runtime), plan.data.train, None, runtime)
            return lambda: trainer.train_epoch(next(numbers), 0, 0, tqdm(disable=True))

        loops = {run.arm: epochs(run) for run in plan.runs}
        for arm, speed in speeds_against(bare_training(runtime, size, batch, steps), loops, rounds).items():
            yield f"training at {size} px, {arm}, speed against the bare loop", speed


def _write_coco(folder, count):
    photos = write_photos(folder, count, 448, classes=1)
    images = [{"id": n, "file_name": f"0/{n}.jpg", "width": 448, "height": 448} for n in range(count)]
    boxes = [{"id": n, "image_id": n, "category_id": 1, "bbox": [40, 40, 200, 200]} for n in range(count)]
    content = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "dog"}]}
    (photos / "annotations.json").write_text(json.dumps(content))
    return {"use": "coco", "path": str(photos / "annotations.json"), "images": str(photos), "test": 1}


def _write_strangers(folder, count):
    for person in list(write_photos(folder, count, 256, classes=10).iterdir()):
        person.rename(folder / f"stranger {person.name}")
    return {"use": "image_folder", "path": str(folder), "test": 1}


def evaluations(folder, runtime):
    """Two arms by two seeds at 224 px, with the stimuli, the mappings and the storing, but not loading the networks."""
    many = 1 if runtime.device.type == "cpu" else 16
    group = {"name": "first", "classes": ["0"]}
    measured = [
        {"use": "accuracy"},
        {"use": "rotation_scale", "angles": 45, "scales": [1, 0.75], "controls": False, "limit": 20 * many},
        {"use": "rotation_sweep", "step": 120, "limit": 20 * many},
        {"use": "translation", "shifts": 0.15, "directions": 2, "limit": 20 * many},
        {"use": "corruptions", "severities": 3, "limit": 20 * many},
        {"use": "likelihood_maps", "ratios": 0.3, "group": group, "data": _write_coco(folder / "coco", many)},
        {"use": "saccades", "limit": many},
        {"use": "verification", "angles": [0, 180], "data": _write_strangers(folder / "strangers", 40 * many)},
        {"use": "similarity"},
    ]
    schedule = {"use": "plain", "epochs": 1}
    plan = plan_of(folder, runtime, 224, 8, max(120, 40 * many), evaluations=measured, seeds=[0, 1], schedule=schedule)
    store = Store(folder / "out")
    store.choose_photos(PhotoChoice(shown=False))
    train_all(plan, plan.runs, build_manifest(plan, folder, runtime), store, runtime)
    stock_model = timm.create_model("resnet18", num_classes=8).to(runtime.device).eval()
    stock_views = torch.randn(20 * many, 3, 224, 224, device=runtime.device)

    @torch.no_grad()
    @torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=True)  # as timm's validate.py has them
    def stock_seconds_per_view():
        return min(seconds(lambda: stock_model(stock_views)) for _ in range(2)) / len(stock_views)

    views = []

    def encode(self, batch, real=Network.encode):
        views.append(len(batch))
        return real(self, batch)

    for scoring in plan.scorings:
        speeds = []
        for _ in range(1 if len(scoring.evaluation.conditions()) > 10 else 3):
            evaluator = Evaluator(scoring, set(), plan.runs, store, runtime)
            views.clear()
            with mock.patch.object(Network, "encode", encode):
                taken = seconds(evaluator.evaluate)
            assert not evaluator.errors, evaluator.errors
            shutil.rmtree(store.root / "evaluations")
            speeds.append(sum(views) * stock_seconds_per_view() / taken)
        yield f"{scoring.id} at 224 px, speed against timm's stock fp32 passes", f"{statistics.median(speeds):.2f}"
