"""The optimiser's steps, and the batches that they get."""

from copy import deepcopy

import pytest
import timm
import torch

import lpbench
from lpbench import UserError
from lpbench.devices import Runtime
from lpbench.nn import Classification
from lpbench.training.optimizer import Optimization
from lpbench_plugins.schedules.simple import Plain
from support import run_tiny, write_classes

pytestmark = pytest.mark.usefixtures("no_figures")


class Given(lpbench.nn.Objective):
    """A loss whose gradient in the one weight is the step itself."""

    def forward(self, network, step):
        return {"loss": network.weight.sum() * step}


class Squares(lpbench.nn.Objective):
    def forward(self, network, step):
        return {"loss": network(step).square().mean()}


def test_sgd_under_the_loss_scaler_skips_an_overflow_and_then_follows_its_formula():
    layer = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(layer.weight)
    schedule = Plain(optimizer="sgd", momentum=0.5, weight_decay=0)
    optimization = Optimization(layer, Given(), schedule, Runtime(torch.device("cpu"), "fp16"))
    optimization.step(lambda: torch.inf, 0.1, 1)
    assert optimization.optimizer.state[layer.weight]["momentum_buffer"].item() == 0
    for gradient in (1.0, 2.0):
        optimization.step(lambda gradient=gradient: gradient, 0.1, 1)
    assert layer.weight.item() == pytest.approx(-0.1 * 1 - 0.1 * (0.5 * 1 + 2))


@pytest.mark.parametrize(("name", "stock"), [("adamw", torch.optim.AdamW), ("sgd", torch.optim.SGD)])
def test_channels_last_weights_take_the_steps_of_torchs_own_optimiser(name, stock):
    layer = torch.nn.Conv2d(3, 4, (2, 5), bias=False)
    plain = deepcopy(layer)
    optimization = Optimization(
        layer.to(memory_format=torch.channels_last),
        Squares(),
        Plain(optimizer=name, weight_decay=0.1),
        Runtime(torch.device("cpu"), "fp32"),
    )
    reference = stock(plain.parameters(), 0.01, weight_decay=0.1, **({"momentum": 0.9} if name == "sgd" else {}))
    for images in torch.randn(3, 2, 3, 6, 6):
        optimization.step(lambda images=images: images, 0.01, 1)
        Squares()(plain, images)["loss"].backward()
        reference.step()
        reference.zero_grad()
    torch.testing.assert_close(layer.weight, plain.weight)
    torch.testing.assert_close(optimization.optimizer.state[layer.weight], reference.state[plain.weight])
    assert layer.weight.is_contiguous(memory_format=torch.channels_last)


def test_what_timm_exempts_from_weight_decay_is_exempt():
    network = lpbench.twin(timm.create_model("test_vit"))
    groups = Optimization(
        network, Classification(), Plain(), Runtime(torch.device("cpu"), "fp32")
    ).optimizer.param_groups
    decay = {parameter: group["weight_decay"] for group in groups for parameter in group["params"]}
    model = network.body.model
    assert (decay[model.pos_embed], decay[model.cls_token], decay[model.head.weight]) == (0, 0, 0.01)


def one_pixel_maps(tmp_path, batch_size):
    """Nine training photos, at a size where the last batch norm sees one value an image."""
    return {
        "data": {"use": "image_folder", "path": str(write_classes(tmp_path / "photos"))},
        "backbone": {"use": "timm", "model": "test_resnet", "pretrained": False},
        "size": 32,
        "schedule": {"use": "plain", "epochs": 1, "batch_size": batch_size},
        "arms": {"cartesian": {"mapping": "cartesian"}},
    }


def test_a_lone_image_joins_another_batch(tmp_path):
    results = run_tiny(tmp_path, **one_pixel_maps(tmp_path, 2))
    assert not results.failures
    assert (results.manifest.data.images["train"], results.curves.step.max()) == (9, 4)


def test_batches_of_one_are_refused_beforehand_only_where_batch_norm_would_fail(tmp_path):
    with pytest.raises(UserError, match="Raise `batch_size` to 2"):
        run_tiny(tmp_path, **one_pixel_maps(tmp_path, 1))
    assert not run_tiny(tmp_path, **one_pixel_maps(tmp_path, 1) | {"size": 64}).failures
