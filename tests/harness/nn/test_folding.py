import pytest
import timm
import torch
from timm.layers import StdConv2d
from torch import nn

from lpbench.nn.folding import fold_batch_norm
from lpbench.nn.wrapping import wrap_padding


def norms(model):
    return [layer for layer in model.modules() if isinstance(layer, nn.BatchNorm2d)]


def as_if_trained(model):
    torch.manual_seed(0)
    with torch.no_grad():
        for norm in norms(model):
            for tensor in (norm.weight, norm.running_var):
                tensor.uniform_(0.7, 1.3)
            for tensor in (norm.bias, norm.running_mean):
                tensor.normal_(0, 0.1)
    return model


@pytest.mark.parametrize("name", ["test_resnet", "tf_mobilenetv3_small_minimal_100"])
def test_a_wrapped_model_keeps_its_outputs_and_input_gradients(name):
    model = as_if_trained(timm.create_model(name))
    wrap_padding(model, (True, False))
    with torch.inference_mode():
        folded = fold_batch_norm(model, torch.randn(1, 3, 64, 64))
    assert not norms(folded) and not folded.training
    assert norms(model) and model.training and all(weight.requires_grad for weight in model.parameters())

    x = torch.randn(2, 3, 64, 64, dtype=torch.float64, requires_grad=True)
    expected, found = model.eval().double()(x), folded.double()(x)
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-4)
    gradients = [torch.autograd.grad(y.square().sum(), x)[0] for y in (found, expected)]
    assert torch.dist(*gradients) < 1e-3 * gradients[1].norm()


class Block(nn.Module):
    """A safe pair, then a second one that `use` combines."""

    def __init__(self, use, kind=nn.Conv2d):
        super().__init__()
        self.safe = nn.Sequential(nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3))
        self.conv, self.norm, self.use = kind(3, 3, 1), nn.BatchNorm2d(3), use

    def forward(self, x):
        return self.use(self, self.safe(x))


UNSAFE = {
    "read twice": Block(lambda m, x: m.norm(y := m.conv(x)) + y),
    "called twice": Block(lambda m, x: m.norm(m.conv(m.conv(x)))),
    "changed in place": Block(lambda m, x: m.norm(m.conv(x).relu_())),
    "standardised": Block(lambda m, x: m.norm(m.conv(x)), StdConv2d),
}


@pytest.mark.parametrize("name", UNSAFE)
def test_only_the_unsafe_pair_stays(name):
    model, x = as_if_trained(UNSAFE[name]).eval(), torch.randn(2, 3, 4, 4)
    folded = fold_batch_norm(model, x)
    assert norms(folded) == [folded.norm]
    torch.testing.assert_close(folded(x), model(x))


@pytest.mark.parametrize(
    "use",
    [lambda m, x: m.norm(y := m.conv(x)) + y.detach(), lambda m, x: m.norm(m.conv(x)) * m.norm.weight.sum()],
)
def test_a_fold_that_disagrees_is_given_up(use):
    model, x = as_if_trained(Block(use)).eval(), torch.randn(2, 3, 4, 4)
    folded = fold_batch_norm(model, x)
    assert len(norms(folded)) == 2
    assert torch.equal(folded(x), model(x))
