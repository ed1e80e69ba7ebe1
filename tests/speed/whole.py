"""Whole commands, in processes of their own."""

import contextlib
import io
import math
import os
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import torch
import yaml
from safetensors.numpy import save_file

import lpbench
from fixtures import write_photos
from lpbench.evaluation.partial_results import PartialResults
from lpbench.files import write_json
from lpbench.store import Store

ROOT, RELEASE = Path(__file__).parents[2], "913d281"
OUTSIDE = ROOT / "tests/fixtures/outside_plugin/lpbench_outside.py"


def command(*arguments):
    """Seconds, and the peak in GB of the memory that isn't mapped from files. It needs Linux."""
    start, peak = time.perf_counter(), 0
    words = [sys.executable, "-m", "lpbench", *map(str, arguments)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(IndexError, OSError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max(peak, int(status.split("RssAnon:")[1].split()[0]))
            time.sleep(0.05)
    assert process.returncode == 0, words
    return time.perf_counter() - start, peak * 1024 / 1e9


def _released(folder):
    """The release's source and main suite, from this clone's history."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder / "release", filter="data")
    return folder / "release"


def _main_suite(folder, name, *options, **environment):
    """Seconds for the release's `faces_curriculum.yaml` at its defaults, from an empty cache."""
    suite = (
        folder / "release" if (folder / "release").exists() else _released(folder)
    ) / "suites/faces_curriculum.yaml"
    with mock.patch.dict(os.environ, environment, LPBENCH_CACHE=str(folder / f"cache-{name}")):
        return command("run", suite, "--out", folder / name, *options)[0]


def faces(folder, runtime):
    """The release's main suite: now, at the release, as a private script, and beside a busy core.

    The release needs PyYAML, and the script the packages that it names.
    """
    now = _main_suite(folder, "now")
    yield "the release's faces_curriculum", f"{now:.0f} s; run again, {_main_suite(folder, 'now'):.0f} s"
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            shared = _main_suite(folder, "shared")
        finally:
            busy.kill()
    yield "the same while another process keeps one core busy", f"{shared / now:.2f} times as long ({shared:.0f} s)"
    source = os.pathsep.join(str(folder / "release" / part) for part in ("harness", "plugins"))
    then = _main_suite(folder, "then", PYTHONPATH=source)
    yield f"speed against {RELEASE}", f"{then / now:.2f} ({then:.0f} s)"
    in_fp32 = _main_suite(folder, "fp32", "--set", "precision=fp32")
    yield "the same in fp32", f"{then / in_fp32:.2f} ({in_fp32:.0f} s)"
    script = [sys.executable, Path(__file__).with_name("usual_script.py"), folder / "usual"]
    per_seed = float(subprocess.run(script, capture_output=True, text=True, check=True).stdout.split()[-1])
    yield "speed against the usual script, one seed times 3", f"{3 * per_seed / now:.2f} ({3 * per_seed:.0f} s)"


def _tiny_suite(folder, **changes):
    suite = {"size": 32, "resolution": 32, "seeds": 0, "backbone": "tiny"}
    suite["schedule"] = {"use": "plain", "epochs": 1, "batch_size": 256}
    suite["arms"] = {"cartesian": {"mapping": "cartesian"}, "twin": {"mapping": "logpolar"}}
    (folder / "suite.yaml").write_text(yaml.safe_dump(suite | changes))
    return ["run", folder / "suite.yaml", "--plugin", OUTSIDE]


def many_photos(folder, runtime):
    """From JPEG files and an empty cache to the report."""
    measured = []
    for count in (21_579, 215_790):
        photos = write_photos(folder / str(count), count, 32, classes=128)
        measured.append(command(*_tiny_suite(folder), "--data", photos, "--out", folder / f"out{count}"))
    (few_time, few_memory), (time_taken, memory) = measured
    yield "ten times the photos, time", f"{time_taken / few_time:.1f} times ({few_time:.0f} s to {time_taken:.0f} s)"
    yield "ten times the photos, memory", f"{memory / few_memory:.2f} times ({few_memory:.2f} GB to {memory:.2f} GB)"


def large_report(folder, runtime):
    """A small run's results are replaced by random ones for 50,000 photos, written in parts."""
    photos, batch = 50_000, 500
    grid = {"use": "rotation_scale", "angles": list(range(0, 180, 9)), "scales": [1, 0.9, 0.8, 0.7, 0.6, 0.5]}
    grid["controls"] = False
    command(*_tiny_suite(folder, data="tints", seeds=[0, 1, 2], evaluations=[grid]), "--out", folder / "out")
    store = Store(folder / "out")
    manifest, start = store.read_manifest(), time.perf_counter()
    for run in (run for arm in manifest.arms for run in arm.runs):
        score = store.score(manifest.evaluations[0].key, run)
        parts = PartialResults(score, photos, 120, batch)
        for job in range(math.ceil(photos / batch) * 120):
            parts.add(job, {"top1": torch.rand(batch) < 0.7})
            if job % 120 == 119:
                parts.save()
        arrays, _ = parts.join(lambda _, shape: np.empty(shape, np.float32))
        save_file(arrays, score.arrays, {"seconds": "0", "device": runtime.describe()})
    written = time.perf_counter() - start
    manifest.evaluations[0].images = photos
    store.write_manifest(manifest)
    write_json(store.image_names(manifest.evaluations[0].key), [f"{index}.jpg" for index in range(photos)])
    taken, memory = command("report", folder / "out")
    assert set(lpbench.load(folder / "out").summary.images) == {photos}
    yield (
        "50,000 photos by 120 conditions by 6 models",
        f"{written:.0f} s to store; {taken:.0f} s and {memory:.1f} GB to report",
    )
