"""What `deterministic` and `compile` do, and that a run leaves torch's settings as it found them."""

import os
from collections import Counter
from functools import partial

import pytest
import torch

from lpbench.device_errors import is_out_of_memory
from lpbench.nn import Network
from lpbench.training.optimizer import Optimization
from support import run_tiny

pytestmark = pytest.mark.usefixtures("no_figures")

BRIEF = {"data": {"use": "tints", "each": 2}, "schedule": {"use": "plain", "epochs": 1}, "photos": False}


def settings():
    workspace = os.environ.get("CUBLAS_WORKSPACE_CONFIG")
    return torch.backends.cudnn.benchmark, torch.are_deterministic_algorithms_enabled(), workspace


@pytest.mark.parametrize("workspace", [None, ":0:0"])
def test_deterministic_holds_while_it_trains_and_the_settings_come_back(tmp_path, monkeypatch, workspace):
    seen, step = [], Optimization.step
    monkeypatch.setattr(Optimization, "step", lambda *arguments: seen.append(settings()) or step(*arguments))
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", bool(workspace))
    monkeypatch.delenv("CUBLAS_WORKSPACE_CONFIG", raising=False)
    if workspace:
        monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", workspace)
    before, state = settings(), torch.get_rng_state()
    # Into one folder: what was trained without the option can't stand for what is asked for with it.
    for deterministic in (False, True):
        run_tiny(tmp_path, **BRIEF, arms={"twin": {"mapping": "logpolar"}}, deterministic=deterministic)
        assert settings() == before and torch.equal(torch.get_rng_state(), state)
    assert seen == [(True, False, workspace), (False, True, ":4096:8")]


@pytest.mark.parametrize("callers", ["tf32", "ieee"])
def test_float32_is_never_tf32_and_the_callers_choice_comes_back(tmp_path, monkeypatch, request, callers):
    convolutions, seen, encode = torch.backends.cudnn.conv, set(), Network.encode
    request.addfinalizer(lambda: setattr(torch.backends.cudnn, "allow_tf32", True))
    convolutions.fp32_precision = callers
    monkeypatch.setattr(Network, "encode", lambda *given: seen.add(convolutions.fp32_precision) or encode(*given))
    attack = {"use": "adversarial", "epsilons": 8, "steps": 1, "limit": 2}
    results = run_tiny(tmp_path, **BRIEF | {"evaluations": [attack]}, arms={"twin": {"mapping": "logpolar"}})
    assert seen and "tf32" not in seen and results.records["twin"][0].turns
    assert convolutions.fp32_precision == callers


def test_every_arm_and_seed_trains_compiled(tmp_path, monkeypatch):
    passes, steps, step = Counter(), [], Optimization.step

    def counting(graph, inputs):
        def run(*arguments):
            passes[torch.is_grad_enabled()] += 1
            return graph(*arguments)

        return run

    def counted_step(*arguments):
        before = passes[True]
        terms = step(*arguments)
        steps.append(passes[True] - before)
        return terms

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=counting))
    monkeypatch.setattr(Optimization, "step", counted_step)
    # Each arm needs two variants, so these lower limits are reached as soon as torch's own are in a large suite.
    monkeypatch.setattr("lpbench.nn.network._MOST_COMPILED_VARIANTS", 3)
    arms = {"cartesian": {"mapping": "cartesian"}, "twin": {"mapping": "logpolar", "size": 24}}
    with torch._dynamo.config.patch(recompile_limit=1):
        assert not run_tiny(tmp_path, **BRIEF, arms=arms, seeds=[0, 1], compile=True).failures
    assert steps == [1] * 4
    assert passes[False] >= 4


def test_the_cpus_lack_of_memory_is_recognised():
    with pytest.raises(RuntimeError) as caught:
        torch.empty(2**60, dtype=torch.uint8)
    assert is_out_of_memory(caught.value)
    assert not is_out_of_memory(RuntimeError("CUDA error: an illegal memory access was encountered"))
