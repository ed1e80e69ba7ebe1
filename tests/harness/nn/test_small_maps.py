import copy

import pytest
import torch
from torch import nn

from lpbench.execution.diagnostics import measure_cost
from lpbench.nn import ModuleBody, Network, Precision
from lpbench.nn.small_maps import SmallMapConv2d, speed_up_small_maps
from lpbench.nn.wrapping import wrap_padding
from lpbench_plugins.gazes.simple import Jitter
from lpbench_plugins.mappings.cartesian import Cartesian


@pytest.mark.parametrize(("autocast", "batch"), [(False, 13), (True, 12)])
@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((2, 2), {"kernel_size": 3, "padding": 1}),
        ((4, 3), {"kernel_size": 3, "padding": 1, "stride": 2}),
        ((4, 4), {"kernel_size": (3, 1), "padding": (2, 0), "dilation": 2}),
        ((3, 5), {"kernel_size": 2, "stride": 2, "bias": False}),
    ],
)
def test_small_maps_give_the_convolution_and_two_orders_of_gradients(
    shape, options, wrapped, frozen, autocast, batch, monkeypatch
):
    torch.manual_seed(0)
    exact = nn.Conv2d(5, 8, **options).requires_grad_(not frozen).to(memory_format=torch.channels_last)
    if wrapped:
        wrap_padding(exact, (True, False))
    fast = copy.deepcopy(exact)
    fast.__class__ = SmallMapConv2d
    maps = torch.randn(batch, 5, *shape, requires_grad=True)

    def with_gradients(layer, output):
        inputs = [maps, *([] if frozen else layer.parameters())]
        first = torch.autograd.grad(output.float().square().sum(), inputs, create_graph=True)
        return [output, *first, *torch.autograd.grad(sum(one.square().sum() for one in first), inputs)]

    expected = with_gradients(exact, exact(maps).add_(1))
    monkeypatch.delattr("torch.nn.functional.conv2d")
    with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
        output = fast(maps).add_(1)
    assert output.dtype == (torch.bfloat16 if autocast else torch.float32)
    assert output.stride(1) == 1
    for got, wanted in zip(with_gradients(fast, output), expected, strict=True):
        assert got.shape == wanted.shape
        assert torch.dist(got.float(), wanted) < (0.01 if autocast else 1e-5) * wanted.norm()


def test_layers_that_a_volume_cannot_stand_for_are_left_alone():
    layers = nn.Sequential(
        nn.Conv2d(128, 128, 3, groups=2),
        nn.Conv2d(128, 128, 3, padding="same"),
        nn.Conv2d(128, 128, 3, padding=1, padding_mode="reflect"),
    )
    speed_up_small_maps(layers)
    assert {type(layer) for layer in layers} == {nn.Conv2d}


@pytest.mark.skipif("AVX" not in torch.backends.cpu.get_cpu_capability(), reason="needs an x86 CPU")
def test_an_odd_number_of_looks_costs_no_padding():
    def flops(looks):
        layers = nn.Conv2d(3, 128, 1), nn.Conv2d(128, 128, 3, padding=1), nn.Flatten(), nn.Linear(128 * 16, 2)
        body, precision = ModuleBody(nn.Sequential(*layers), (4, 4), ["a", "b"]), Precision(torch.channels_last)
        network = Network(body, Cartesian(), (4, 4), 4, "full", test_gaze=Jitter(looks=looks), precision=precision)
        network.run_on(torch.device("cpu"))
        assert isinstance(layers[1], SmallMapConv2d)
        return measure_cost(network, torch.rand(1, 3, 4, 4)).flops

    assert flops(13) == 13 * flops(1)
