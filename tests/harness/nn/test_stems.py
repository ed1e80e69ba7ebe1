"""The first layers' faster forms, against torch's own."""

from copy import deepcopy

import pytest
import torch
from torch import nn

from lpbench.nn import stems
from lpbench.nn.wrapping import wrap_padding

LAYERS = {
    "conv": lambda: nn.Conv2d(3, 5, 7, 2, 3),
    "unpadded conv": lambda: nn.Conv2d(3, 5, 7, 2, (0, 2), bias=False),
    "pool": lambda: nn.MaxPool2d(3, 2, 1),
    "ceil pool": lambda: nn.MaxPool2d(3, 2, ceil_mode=True),
}


@pytest.mark.parametrize("axes", [(False, False), (True, False), (False, True)])
@pytest.mark.parametrize("shape", [(12, 10), (11, 9)])
@pytest.mark.parametrize("name", LAYERS)
def test_values_and_gradients_are_torchs_own(name, shape, axes, monkeypatch):
    monkeypatch.setattr(stems, "_LEAST_VALUES", 0)
    torch.manual_seed(0)
    plain = LAYERS[name]()
    wrap_padding(plain, axes)
    # Small whole numbers, which bf16 multiplies and adds exactly.
    for parameter in plain.parameters():
        parameter.data = torch.randint_like(parameter, -1, 2)
    maps = torch.randint(-1, 2, (2, 3, *shape)).float().contiguous(memory_format=torch.channels_last).requires_grad_()
    fast = deepcopy(plain)
    stems.speed_up_stems(fast)
    assert type(fast) is not type(plain)
    with torch.autocast("cpu", torch.bfloat16):
        found, expected = fast(maps), plain(maps)
    assert torch.equal(found, expected) and found.is_contiguous(memory_format=torch.channels_last)
    weights = torch.randint_like(found, -1, 2)
    gradients = [
        torch.autograd.grad(y, [maps, *x.parameters()], weights) for x, y in ((fast, found), (plain, expected))
    ]
    torch.testing.assert_close(*gradients, rtol=0, atol=0)


def test_other_layers_are_left_alone():
    others = [nn.Conv2d(3, 4, 3, 2), nn.Conv2d(8, 4, 7, 2), nn.Conv2d(3, 4, 7, 2, 3, padding_mode="reflect")]
    layers = nn.Sequential(*others, nn.MaxPool2d(3, return_indices=True))
    stems.speed_up_stems(layers)
    assert {type(layer) for layer in layers} == {nn.Conv2d, nn.MaxPool2d}
