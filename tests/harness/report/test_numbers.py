import numpy as np

from lpbench.contracts.results import Metric
from lpbench.report.numbers import number


def test_float_error_does_not_decide_how_a_tie_is_rounded():
    metric = Metric(name="top1", title="top-1 accuracy")
    exact = 63 / 240
    assert len({number(value, metric) for value in (exact, float(np.float32(exact)), exact + 2e-8, exact - 2e-8)}) == 1
    assert [number(value, metric) for value in (0.26249, 0.26251, -1e-9)] == ["26.2", "26.3", "0.0"]
