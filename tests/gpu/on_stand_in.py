"""lpbench on the stand-in accelerator. `test_stand_in.py` starts these, and so does `pytest -n0` with this file."""

import gc
import threading
import time
from pathlib import Path

import pytest
import torch

from gpu import components, stand_in
from gpu.device_checks import assert_close, assert_same, no_waits_in_training, run_on, run_with_kills
from gpu.stand_in import NAME, limits, notes
from lpbench import UserError
from lpbench.data import photo_set
from lpbench.devices import Runtime
from lpbench.evaluation import stimuli
from lpbench.evaluation.scoring import Scoring
from lpbench.registry import Registry
from lpbench.training.optimizer import Optimization
from lpbench_plugins.evaluations.corruptions import Corruptions
from support import OUTSIDE, cli, run_tiny, write_suite

pytestmark = pytest.mark.usefixtures("no_figures")

gc.disable()  # This process is short, and each sweep over all that it imports takes long.

PLANTS = Path(__file__).with_name("plants.py")
SMALL = {
    "data": {"use": "tints", "each": 4},
    "schedule": {"use": "plain"} | components.TINY_TRAINING,
    "arms": {"twin": {"mapping": "logpolar"}},
}
ATTACK = {"use": "adversarial", "epsilons": 8, "steps": 1}
NOISE = {"use": "corruptions", "names": "gaussian_noise"}


@pytest.fixture(autouse=True)
def _on_stand_in(monkeypatch):
    monkeypatch.setenv("LPBENCH_DEVICE", NAME)
    notes.waits.clear()
    notes.float64.clear()


@pytest.mark.parametrize("name", ["stages", "evaluations", "people"])
def test_every_component_runs_without_waiting_and_resumes_after_a_kill(suites, name, tmp_path):
    with no_waits_in_training(notes.waits):
        whole = run_on(NAME, tmp_path / "whole", **suites[name])
    assert all(records[0].device == "Stand-in, fp32" for records in whole.records.values())
    assert not notes.float64
    # Starting a command checks every arm, so only the suite with few arms is started again and again.
    keys, has_few_arms = suites[name] | {"photos": False}, name == "evaluations"
    assert_same(run_with_kills(NAME, tmp_path / "killed", has_few_arms, **keys, deterministic=True), whole)
    if has_few_arms:
        assert_close(whole, run_on("cpu", tmp_path / "cpu", **keys), 1e-5, 1)


def test_every_dataset_feeds_it(suites, tmp_path):
    with no_waits_in_training(notes.waits):
        for name in (name for name in suites if name.startswith("dataset")):
            run_on(NAME, tmp_path / name, **suites[name], photos=False)


def test_a_new_component_is_covered_or_says_where_to_add_it(files):
    assert {"use": "leftwards"} in [
        arm.get("gaze") for arm in components.suites(files, Registry.discover([OUTSIDE]))["stages"]["arms"].values()
    ]
    with pytest.raises(AssertionError, match=r"'planted' needs \['fault'\].*tests/gpu/components.py"):
        components.suites(files, Registry.discover([PLANTS]))


def test_a_planted_cpu_tensor_is_found(tmp_path):
    with pytest.raises(AssertionError, match="Expected all tensors to be on the same device"):
        run_on(NAME, tmp_path, PLANTS, **SMALL, augment=[{"use": "planted", "fault": "cpu tensor"}])


@pytest.mark.parametrize("fault", ["read", "mask", "upload"])
def test_a_planted_wait_is_found(tmp_path, fault):
    with pytest.raises(AssertionError, match=r"waits for the device at .*plants.py"), no_waits_in_training(notes.waits):
        run_on(NAME, tmp_path, PLANTS, **SMALL, augment=[{"use": "planted", "fault": fault}])


@pytest.mark.parametrize(("precision", "optimizer"), [("auto", "adamw"), ("fp16", "adamw"), ("fp16", "sgd")])
def test_half_precision_learns_without_waiting(tmp_path, precision, optimizer):
    schedule = SMALL["schedule"] | {"optimizer": optimizer, "epochs": 6}
    with no_waits_in_training(notes.waits):
        results = run_on(NAME, tmp_path, **SMALL | {"schedule": schedule}, precision=precision)
    assert results.records["twin"][0].device == f"Stand-in, {precision.replace('auto', 'bf16')}"
    losses = [epoch.train["loss"] for epoch in results.records["twin"][0].epochs]
    assert losses[-1] < losses[0]


def test_a_twins_step_starts_few_more_kernels_than_a_cartesian_one(tmp_path, monkeypatch):
    """Each takes the host's time, and a fast GPU waits for the host."""
    kernels = []

    def step(*arguments, real=Optimization.step):
        before = notes.kernels
        terms = real(*arguments)
        kernels.append(notes.kernels - before)
        return terms

    monkeypatch.setattr(Optimization, "step", step)
    twin = {"mapping": "logpolar", "augment": ["flip", "resized_crop", "color_jitter"], "gaze": "jitter"}
    keys = SMALL | {"backbone": {"use": "timm", "model": "resnet18", "pretrained": False}, "size": 64, "photos": False}
    run_on(NAME, tmp_path / "cartesian", **keys | {"arms": {"one": {"mapping": "cartesian"}}})
    cartesian = kernels[-1]
    run_on(NAME, tmp_path / "twin", **keys | {"arms": {"one": twin}})
    # 18 wrapped layers take up to 3 each, and the rest is the augmentation's.
    assert 18 < kernels[-1] - cartesian <= 90


def test_photos_stay_on_it_while_it_trains_if_they_fit(tmp_path, monkeypatch):
    sources, assemble = [], photo_set.PhotoSet._batch

    def noting(self, rows, read, *rest):
        sources.append(read.device.type)
        return assemble(self, rows, read, *rest)

    monkeypatch.setattr(photo_set, "_BYTES_SENT_AT_ONCE", 20_000)
    monkeypatch.setattr(photo_set.PhotoSet, "_batch", noting)
    kept = run_on(NAME, tmp_path / "kept", **SMALL)
    # Two epochs of two training and two validation batches. Scoring reads from the host again.
    assert (sources.count(NAME), sources[-1]) == (8, "cpu")
    monkeypatch.setattr(limits, "free_memory", 10_000)
    with no_waits_in_training(notes.waits):
        assert_same(run_on(NAME, tmp_path / "cached", **SMALL), kept)
        monkeypatch.setenv("LPBENCH_CACHE", str(tmp_path / "empty"))
        monkeypatch.setenv("LPBENCH_CACHE_GIB", "0")
        assert_same(run_on(NAME, tmp_path / "decoded", **SMALL), kept)
    assert sources.count(NAME) == 8


def test_the_host_corrupts_a_few_stimuli_ahead_and_never_waits(tmp_path, monkeypatch):
    made, ahead, waits, main = [], [], [], threading.current_thread()

    def stimulus(self, batch, condition, real=Corruptions.stimulus):
        made.append(threading.current_thread())
        return real(self, batch, condition)

    def measure(self, *arguments, real=Corruptions.measure):
        deadline = time.monotonic() + 20
        while not ahead and len(made) <= stimuli.STIMULI_AHEAD and time.monotonic() < deadline:
            time.sleep(0.01)
        ahead.append(len(made) - len(ahead) - 1)
        arrays = real(self, *arguments)
        waits.append(len(notes.waits))
        return arrays

    monkeypatch.setattr(Corruptions, "stimulus", stimulus)
    monkeypatch.setattr(Corruptions, "measure", measure)
    monkeypatch.setattr(Scoring, "images_at_once", lambda *arguments: 6)
    monkeypatch.setattr("lpbench.evaluation.evaluator.SECONDS_BETWEEN_SAVES", 1000)
    run_on(NAME, tmp_path, **SMALL, evaluations=[NOISE], photos=False)
    assert len(made) == 2 * 6 and main not in made
    assert ahead[0] == max(ahead) == stimuli.STIMULI_AHEAD
    assert {wait.thread for wait in notes.waits} == {main}
    assert len(set(waits[6:])) == 1, "The second batch's corruptions waited for the device."


def test_evaluations_halve_their_batch_to_fit_with_the_same_results(tmp_path, monkeypatch, capsys):
    evaluations = [ATTACK, {"use": "rotation_sweep", "step": 120}, {"use": "saccades", "grids": [[4, 0.5]], "limit": 3}]
    keys = SMALL | {"evaluations": evaluations, "test_gaze": "jitter", "seeds": [0, 1], "photos": False}
    whole = run_on(NAME, tmp_path / "whole", **keys)
    run_on(NAME, tmp_path / "halved", **keys | {"evaluations": [{"use": "accuracy", "limit": 1}]})
    monkeypatch.setattr(limits, "largest_tensor", 60_000)
    assert_close(run_on(NAME, tmp_path / "halved", **keys), whole, 1e-5, 1)
    said = capsys.readouterr().err
    assert [said.count(f"{one['use']}: memory ran out") for one in evaluations] == [1, 1, 1]


def test_what_no_batch_fits_fails_and_training_says_what_to_lower(tmp_path, monkeypatch):
    run_on(NAME, tmp_path / "trained", **SMALL, photos=False)
    monkeypatch.setattr(limits, "largest_tensor", 40_000)
    (failure,) = run_tiny(tmp_path / "new", **SMALL).failures
    assert "Lower `schedule.batch_size`" in failure.message
    assert (
        "Lower `schedule.batch_size`"
        in cli("run", write_suite(tmp_path, **SMALL), "--plugin", OUTSIDE, "--dry-run").err
    )
    monkeypatch.setattr(Corruptions, "measure", lambda self, model, images, *rest: images.repeat(9, 1, 1, 1))
    (failure,) = run_tiny(tmp_path / "trained", **SMALL, evaluations=["accuracy", NOISE], photos=False).failures
    assert "out of memory" in failure.message


@pytest.mark.parametrize(
    ("kernel", "keys", "message"),
    [
        ("grid_sampler_2d_backward", {"evaluations": [ATTACK]}, "LPBENCH_DEVICE=cpu, or leave out 'adversarial'"),
        (
            "grid_sampler_2d_backward",
            {"arms": {"twin": {"mapping": {"use": "logpolar", "learn": "fovea"}}}},
            "training",
        ),
        ("convolution_backward", {}, r"training needs a kernel .*aten::convolution_backward"),
        ("grid_sampler_2d", {}, "arm 'twin' needs a kernel"),
    ],
)
def test_a_missing_kernel_is_refused_before_training(tmp_path, monkeypatch, kernel, keys, message):
    monkeypatch.setattr(limits, "missing", [getattr(torch.ops.aten, kernel)])
    with pytest.raises(UserError, match=message):
        run_tiny(tmp_path, **SMALL | keys)
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_missing_kernel_that_nothing_needs_is_no_obstacle(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "missing", [torch.ops.aten.grid_sampler_2d_backward])
    run_on(NAME, tmp_path, **SMALL)


def test_deterministic_refuses_a_backbone_that_cant_repeat(tmp_path):
    with pytest.raises(UserError, match=r"reflection_pad2d_backward.*Set `deterministic: false`"):
        run_tiny(tmp_path, PLANTS, backbone="reflecting", arms={"plain": {"mapping": "cartesian"}}, deterministic=True)


def test_each_rank_takes_its_own_device_and_gives_it_back(monkeypatch):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    for rank in (0, 1):
        monkeypatch.setenv("LOCAL_RANK", str(rank))
        with Runtime.start("fp32") as runtime:
            assert runtime.device.index == stand_in.backend.current_device() == rank
        assert stand_in.backend.current_device() == -1
    for device, ranks, message in ((f"{NAME}:1", "2", "all 2 ranks on one GPU"), (NAME, "3", "which has 2 GPUs")):
        monkeypatch.setenv("LPBENCH_DEVICE", device)
        monkeypatch.setenv("LOCAL_WORLD_SIZE", ranks)
        with pytest.raises(UserError, match=message), Runtime.start("fp32"):
            pass


def test_a_dry_run_says_when_the_host_would_be_the_bottleneck(tmp_path, monkeypatch):
    """Time is counted in the device's operations, and decoding or corrupting takes very many."""

    def slowly(work):
        def slow(*arguments, **options):
            notes.operations += 10_000
            return work(*arguments, **options)

        return slow

    def bottlenecks():
        suite = write_suite(tmp_path, **SMALL, evaluations=["accuracy", NOISE])
        done = cli("run", suite, "--plugin", OUTSIDE, "--out", tmp_path / "out", "--dry-run")
        assert done.status == 0, done.err
        return [line for line in done.out.splitlines() if "bottleneck" in line]

    monkeypatch.setattr("lpbench.execution.probes.perf_counter", lambda: notes.operations * 1e-5)
    monkeypatch.setattr(photo_set, "decode_square", slowly(photo_set.decode_square))
    assert not bottlenecks()
    monkeypatch.setattr(Corruptions, "stimulus", slowly(Corruptions.stimulus))
    (corrupting,) = bottlenecks()
    assert "'corruptions': making the stimuli" in corrupting and "more CPUs" in corrupting
    monkeypatch.setenv("LPBENCH_CACHE", str(tmp_path / "empty"))
    monkeypatch.setenv("LPBENCH_CACHE_GIB", "0")
    decoding, *_ = bottlenecks()
    assert all(words in decoding for words in ("'accuracy'", "the training of 'twin'", "LPBENCH_CACHE_GIB=1 "))
