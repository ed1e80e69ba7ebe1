"""Each kind of layer, against the unwrapped layer on an endless repetition of its input."""

import itertools
from copy import deepcopy
from functools import partial

import numpy as np
import pytest
import torch
from timm import layers
from timm.layers.pool2d_same import MaxPool2dSame
from timm.models.hgnet import StemV2
from torch import nn

from lpbench.nn.circular import extend
from lpbench.nn.wrapping import wrap_padding

ROWS, COLUMNS, BOTH = (True, False), (False, True), (True, True)


class Routed(nn.Module):
    def __init__(self, **options):
        super().__init__()
        self.conv = layers.CondConv2d(4, 4, 3, num_experts=2, **options)

    def forward(self, x):
        return self.conv(x, x.new_tensor([[0.3, 0.7], [0.9, 0.1]]))


# name: (the layer, its stride)
LAYERS = {
    "conv": (partial(nn.Conv2d, 4, 4, 3, padding=1), 1),
    "strided": (partial(nn.Conv2d, 4, 4, 7, 2, 3), 2),
    "dilated": (partial(nn.Conv2d, 4, 4, 3, padding=4, dilation=4), 1),
    "oblong": (partial(nn.Conv2d, 4, 4, (5, 1), padding=(2, 0), groups=4), 1),
    "reflecting": (partial(nn.Conv2d, 4, 4, 3, padding=1, padding_mode="reflect"), 1),
    "torch same": (partial(nn.Conv2d, 4, 4, 4, padding="same"), 1),
    "transposed": (partial(nn.ConvTranspose2d, 4, 4, 4, 2, 1), 0.5),
    "std": (partial(layers.StdConv2d, 4, 4, 3), 1),
    "std same": (partial(layers.StdConv2dSame, 4, 4, 3, 2), 2),
    "scaled std same": (partial(layers.ScaledStdConv2dSame, 4, 4, 3, 2), 2),
    "same": (partial(layers.Conv2dSame, 4, 4, 5, 2), 2),
    "mixed": (partial(layers.MixedConv2d, 4, 4, [3, 7], stride=2, padding="same"), 2),
    "cond": (Routed, 1),
    "cond same": (partial(Routed, stride=2, padding="same"), 2),
    "max": (partial(nn.MaxPool2d, 3, 2, 1), 2),
    "max ceil": (partial(nn.MaxPool2d, 3, 2, ceil_mode=True), 2),
    "max same": (partial(MaxPool2dSame, 3, 2), 2),
    "avg": (partial(nn.AvgPool2d, 3, 1, 1), 1),
    "avg without pad": (partial(nn.AvgPool2d, 3, 2, 1, count_include_pad=False), 2),
    "avg ceil": (partial(nn.AvgPool2d, 2, ceil_mode=True, count_include_pad=False), 2),
    "avg padded ceil": (partial(nn.AvgPool2d, 3, 2, 1, ceil_mode=True), 2),
    "avg same": (partial(layers.AvgPool2dSame, 3, 2, count_include_pad=False), 2),
    "blur": (partial(layers.BlurPool2d, 4), 2),
    "pad then pool": (lambda: nn.Sequential(nn.ConstantPad2d(1, 0.5), nn.MaxPool2d(3, 2)), 2),
    "shift": (partial(nn.ZeroPad2d, (-1, 1, -1, 1)), 1),
}


def on_repetition(layer, x, axes, stride):
    """Far from the ends of many copies, a layer's own padding plays no part."""
    shape = layer(x).shape
    tiled = layer(x.repeat(1, 1, *(13 if wraps else 1 for wraps in axes)))
    for dim, wraps in zip((2, 3), axes, strict=True):
        if wraps:
            tiled = tiled.narrow(dim, int(6 * x.shape[dim] / stride), shape[dim])
    return tiled


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("axes", [ROWS, COLUMNS, BOTH])
@pytest.mark.parametrize("name", LAYERS)
def test_values_and_gradients_are_those_of_a_repeating_input(name, axes):
    torch.manual_seed(0)
    make, stride = LAYERS[name]
    plain = make().double()
    wrapped = deepcopy(plain)
    wrap_padding(wrapped, axes)
    # The last shape is smaller than most of the pads.
    for shape in [(8, 6), (7, 5), (2, 2)]:
        x = torch.randn(2, 4, *shape, dtype=torch.float64, requires_grad=True)
        expected, found = on_repetition(plain, x, axes, stride), wrapped(x)
        torch.testing.assert_close(found, expected)
        weights = torch.randn_like(found)
        torch.testing.assert_close(*(torch.autograd.grad(y, x, weights) for y in (found, expected)))


@pytest.mark.parametrize("name", ["conv", "strided", "same", "max", "max same", "avg", "blur", "shift"])
@pytest.mark.parametrize("side", [2, 8])
def test_channels_last_is_kept(name, side):
    layer = LAYERS[name][0]()
    wrap_padding(layer, BOTH)
    x = torch.randn(2, 4, side, 8).contiguous(memory_format=torch.channels_last)
    assert layer(x).is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("layer", [layers.EcaModule(16), nn.Conv2d(16, 4, 3), nn.MaxPool2d(3, 2)])
def test_layers_without_spatial_padding_are_left_alone(layer):
    x = torch.randn(2, 16, 8, 8)
    expected = layer(x)
    wrap_padding(layer, BOTH)
    assert torch.equal(layer(x), expected)


@pytest.mark.parametrize("name", ["conv", "same", "max ceil", "blur"])
def test_wrapping_again_adds_only_the_new_axis(name):
    once = LAYERS[name][0]()
    thrice = deepcopy(once)
    wrap_padding(once, BOTH)
    for axes in (ROWS, ROWS, BOTH):
        wrap_padding(thrice, axes)
    x = torch.randn(2, 4, 8, 8)
    assert torch.equal(once(x), thrice(x))


def test_a_stem_that_pads_in_its_own_forward():
    plain, x = StemV2(4, 8, 8).eval(), torch.randn(2, 4, 8, 12)
    wrapped = deepcopy(plain)
    for _ in range(2):
        wrap_padding(wrapped, ROWS)
    torch.testing.assert_close(wrapped(x), on_repetition(plain, x, ROWS, 4))


def test_a_pool_that_returns_indices_is_refused():
    with pytest.raises(ValueError, match="indices"):
        wrap_padding(nn.MaxPool2d(3, 2, 1, return_indices=True), ROWS)


@pytest.mark.parametrize("amounts", [(1, 0), (2, 2), (7, 9)])
def test_extend_agrees_with_numpy(amounts):
    x = torch.randn(2, 3, 3, 4)
    expected = np.pad(x.numpy(), [(0, 0), (0, 0), amounts, (0, 0)], mode="wrap")
    assert np.array_equal(extend(x, -2, *amounts).numpy(), expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("dim", [-2, -1])
def test_extend_keeps_the_bits_and_gradients_of_any_channels_last_map(dtype, dim):
    generator = torch.Generator().manual_seed(0)
    for count, channels, height, width, offset in itertools.product((0, 1, 2), (2, 3, 8), (1, 4), (1, 3, 4), (0, 1)):
        memory = torch.randint(-9, 9, [offset + count * height * width * channels], generator=generator).to(dtype)
        x = memory[offset:].view(count, height, width, channels).permute(0, 3, 1, 2).requires_grad_()
        expected = x.index_select(dim, torch.arange(-1, x.shape[dim] + 1) % x.shape[dim])
        found, gradient = extend(x, dim, 1, 1), expected.detach().flip(dim)
        assert torch.equal(found, expected)
        assert found.is_contiguous(memory_format=torch.channels_last)
        (of_x,) = torch.autograd.grad(found.neg_().neg_(), x, gradient)
        assert torch.equal(of_x, torch.autograd.grad(expected, x, gradient)[0])


def test_extend_leaves_a_shared_gradient_alone():
    x, gradient = torch.ones(1, 1, 2, 1, requires_grad=True), torch.ones(1, 1, 4, 1)
    extend(x, -2, 1, 1).backward(gradient)
    assert (x.grad.flatten().tolist(), gradient.flatten().tolist()) == ([2, 2], [1, 1, 1, 1])


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
def test_forward_derivatives_and_a_trace():
    layer = nn.Conv2d(4, 2, 3, padding=1).double()
    wrap_padding(layer, BOTH)
    x = torch.randn(2, 3, 2, 4, dtype=torch.float64).permute(0, 3, 1, 2).requires_grad_()
    assert torch.autograd.gradcheck(layer, x, check_forward_ad=True)
    traced = torch.jit.trace(layer, x)
    assert "PythonOp" not in str(traced.inlined_graph)
    torch.testing.assert_close(traced(2 * x), layer(2 * x))


def test_second_derivatives_and_gradients_per_sample():
    layer = nn.Conv2d(1, 1, 3, padding=1).double()
    wrap_padding(layer, BOTH)
    x = torch.randn(2, 1, 3, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda x: layer(x).tanh(), x)
    each = torch.func.vmap(torch.func.grad(lambda one: layer(one[None]).square().sum()))(x)
    torch.testing.assert_close(each, torch.autograd.grad(layer(x).square().sum(), x)[0])
