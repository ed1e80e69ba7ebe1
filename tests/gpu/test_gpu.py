"""lpbench on a real GPU. `python tests/gpu/run.py` runs these, and then the benchmarks."""

import subprocess
import sys
import warnings
from copy import deepcopy

import pytest
import timm
import torch

import lpbench
from gpu.device_checks import assert_close, assert_same, no_waits_in_training, run_on, run_with_kills
from lpbench.devices import Runtime
from lpbench.imaging import gaussian_blur
from lpbench.nn.stems import StemConv2d
from support import OUTSIDE, weights_of, write_suite

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
    pytest.mark.usefixtures("no_figures"),
]


@pytest.fixture
def waits():
    """Grows with each wait for the GPU."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.filterwarnings("always", "called a synchronizing CUDA operation")
        torch.cuda.set_sync_debug_mode("warn")
        yield caught
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("name", ["stages", "evaluations", "people"])
def test_every_component_gives_the_cpus_results_without_waiting(suites, name, tmp_path, waits):
    with no_waits_in_training(waits):
        results = run_on("cuda", tmp_path / "gpu", **suites[name])
    assert waits, "torch noted no wait at all, not even for the results."
    assert_close(results, run_on("cpu", tmp_path / "cpu", **suites[name], photos=False), 0.01, 0.9)


@pytest.mark.parametrize("name", ["stages", "evaluations", "people"])
def test_with_deterministic_every_component_resumes_to_the_same_bits(suites, name, tmp_path):
    keys = suites[name] | {"deterministic": True, "photos": False}
    killed = run_with_kills("cuda", tmp_path / "killed", name == "evaluations", **keys)
    assert_same(killed, run_on("cuda", tmp_path / "whole", **keys))


@pytest.mark.parametrize(("precision", "compiled"), [("auto", False), ("fp16", False), ("fp32", False), ("auto", True)])
def test_it_learns(tmp_path, precision, compiled):
    results = run_on(
        "cuda",
        tmp_path,
        precision=precision,
        compile=compiled,
        gaze="saliency",
        augment=["flip", "resized_crop", "blur"],
        schedule={"use": "multitask", "epochs": 20, "batch_size": 8, "lr": 0.03},
        arms={"twin": {"mapping": "logpolar"}},
        evaluations=["accuracy", "rotation_scale", "saccades", "adversarial"],
    )
    assert results.summary.query("evaluation == 'accuracy' and metric == 'top1'").value.min() > 0.8


def test_a_large_batch_gets_the_gradients_of_torchs_own_layers(monkeypatch):
    """Only such a batch takes the faster first layers."""
    monkeypatch.setenv("LPBENCH_DEVICE", "cuda")
    with Runtime.start("auto") as runtime:
        plain = lpbench.twin(timm.create_model("resnet18"), "logpolar").train().cuda()
        plain.precision = runtime.backbone_precision
        fast, images = deepcopy(plain).run_on(runtime.device), torch.rand(128, 3, 224, 224, device="cuda")
        assert isinstance(fast.body.model.conv1, StemConv2d)
        for network in (plain, fast):
            network(images).logsumexp(1).mean().backward()
    for layer in ("conv1", "bn1", "fc"):
        found, expected = (getattr(network.body.model, layer).weight.grad.flatten() for network in (fast, plain))
        assert torch.cosine_similarity(found, expected, 0) > 0.95, layer
        assert float(found.norm() / expected.norm()) == pytest.approx(1, abs=0.05), layer


@pytest.mark.parametrize("sigma", [1.5, torch.tensor([0, 0.7, 4])])
def test_it_blurs_as_the_cpu_does(sigma):
    images = torch.rand(3, 3, 70, 50)
    with Runtime.start("auto"):
        found = gaussian_blur(images.cuda(), sigma.cuda() if torch.is_tensor(sigma) else sigma)
    torch.testing.assert_close(found.cpu(), gaussian_blur(images, sigma))


def test_an_attack_halves_its_batch_to_fit_with_the_same_results(tmp_path, capsys):
    keys = {"data": {"use": "tints", "each": 56}, "size": 112, "arms": {"twin": {"mapping": "logpolar"}}}
    attack = {"evaluations": [{"use": "adversarial", "epsilons": 8, "steps": 2}]}
    whole = run_on("cuda", tmp_path / "whole", **keys, **attack, deterministic=True)
    run_on("cuda", tmp_path / "halved", **keys, deterministic=True)
    torch.cuda.empty_cache()
    # The attack holds about ten copies of its batch, which takes 100 MB.
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 4e8) / torch.cuda.mem_get_info()[1])
    try:
        assert_close(run_on("cuda", tmp_path / "halved", **keys, **attack, deterministic=True), whole, 1e-3, 0.99)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "memory ran out" in capsys.readouterr().err


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA devices")
def test_two_gpus_train_the_weights_of_one(tmp_path, monkeypatch):
    keys = {"backbone": {"use": "tiny", "norm": False}, "schedule": {"use": "plain", "optimizer": "sgd", "epochs": 2}}
    one = run_on("cuda", tmp_path / "one", **keys)
    monkeypatch.setenv("LPBENCH_DEVICE", "cuda")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    torchrun += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "lpbench"]
    arguments = ["run", write_suite(tmp_path, **keys), "--plugin", OUTSIDE, "--out", tmp_path / "two"]
    subprocess.run([*torchrun, *arguments], check=True, timeout=90)
    two = lpbench.load(tmp_path / "two")
    torch.testing.assert_close(weights_of(two, "logpolar"), weights_of(one, "logpolar"), atol=1e-4, rtol=0)
