import torch

from lpbench.testing import check
from lpbench_fisheye import Fisheye


def test_it_keeps_the_contract():
    check(Fisheye())


def test_the_rim_stays_where_it_is():
    x, y = Fisheye().locate(torch.tensor(0.5), torch.tensor(1.0))
    assert (x, y) == (1, 0)
