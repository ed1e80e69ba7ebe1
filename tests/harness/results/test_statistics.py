import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from lpbench.results.reducers import area_under_curve, ratio_of_means
from lpbench.results.statistics import estimate_difference, estimate_mean, false_discovery_rates


def simulate(rng, images, accuracies, seed_deviation, seeds=3):
    """Hits [arms, seeds, images]. A photo is hard for all arms or for one, and each run has luck of its own."""
    shape = (len(accuracies), seeds, images)
    hardness = 0.65 * rng.normal(size=images) + 0.53 * rng.normal(size=(shape[0], 1, images))
    hardness = hardness + np.sqrt(1 - 0.65**2 - 0.53**2) * rng.normal(size=shape)
    of_run = np.array(accuracies)[:, None, None] + seed_deviation * rng.normal(size=(*shape[:2], 1))
    return (hardness < stats.norm.ppf(of_run)).astype(float)


@pytest.mark.parametrize("images", [120, 2000])
@pytest.mark.parametrize("seed_deviation", [0.02, 0.02 / 2**0.5], ids=["of each arm", "of the difference"])
def test_intervals_cover_the_true_difference(images, seed_deviation):
    rng, covered = np.random.default_rng(0), []
    for _ in range(2000):
        baseline, arm = simulate(rng, images, [0.8, 0.75], seed_deviation)
        estimate = estimate_difference(arm - baseline, fraction=True)
        covered.append(estimate.low <= -0.05 <= estimate.high)
    print(f"coverage {np.mean(covered):.3f}")
    assert 0.93 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("images", [120, 2000])
def test_true_differences_are_found_after_correction(images):
    rng, found = np.random.default_rng(1), []
    for _ in range(100):
        cells = [simulate(rng, images, [0.45, 0.75 if cell < 10 else 0.45], 0.02) for cell in range(25)]
        p = [estimate_difference(arm - baseline, fraction=True).p for baseline, arm in cells]
        found.append(false_discovery_rates(np.array(p)) < 0.05)
    print(f"found {np.mean(found, axis=0)[:10].mean():.3f}")
    assert np.mean(found, axis=0)[:10].mean() >= 0.9
    assert np.sum(found, axis=0)[10:].sum() <= 0.05 * np.sum(found)


def test_one_seed_is_the_paired_t_test():
    baseline, arm = simulate(np.random.default_rng(2), 200, [0.7, 0.78], 0, seeds=1)
    estimate, truth = estimate_difference(arm - baseline, fraction=True), stats.ttest_rel(arm[0], baseline[0])
    assert (estimate.p, estimate.low, estimate.high) == pytest.approx((truth.pvalue, *truth.confidence_interval()))
    assert estimate.p < stats.ttest_ind(arm[0], baseline[0]).pvalue


@pytest.mark.parametrize("right", [0, 800, 995, 1000])
def test_one_seed_of_hits_is_near_wilson(right):
    estimate = estimate_mean((np.arange(1000) < right)[None].astype(float), fraction=True)
    wilson = stats.binomtest(right, 1000).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(wilson, abs=1e-4)


def test_agreement_on_every_image_is_not_certainty():
    estimate = estimate_difference(np.zeros((3, 100)), fraction=True)
    assert (estimate.value, estimate.p) == (0, 1)
    assert estimate.high == pytest.approx(0.03, abs=0.003)


def test_correction_is_benjamini_hochberg_and_skips_nan():
    p = np.random.default_rng(3).uniform(size=40) ** 3
    q = false_discovery_rates(np.insert(p, 5, np.nan))
    assert np.isnan(q[5])
    assert np.delete(q, 5) == pytest.approx(stats.false_discovery_control(p))


def test_auc_is_scikit_learns_with_the_bootstraps_error():
    rng = np.random.default_rng(4)
    truth = (rng.uniform(size=300) < 0.3).astype(float)
    scores = (truth + rng.normal(size=300)).round(1)
    table = area_under_curve(scores[None], truth[None])
    resampled = [roc_auc_score(truth[pick], scores[pick]) for pick in rng.integers(0, 300, (300, 300))]
    assert table.mean() == pytest.approx(roc_auc_score(truth, scores))
    assert stats.sem(table[0]) == pytest.approx(np.std(resampled), rel=0.15)


def test_a_ratio_is_of_means_with_the_bootstraps_error():
    rng = np.random.default_rng(5)
    above, below = rng.uniform(0.5, 1, 200), rng.uniform(0.05, 0.8, 200)
    table = ratio_of_means(np.append(above, np.nan)[None], np.append(below, 9)[None])
    resampled = [above[pick].mean() / below[pick].mean() for pick in rng.integers(0, 200, (1000, 200))]
    assert np.nanmean(table) == pytest.approx(above.mean() / below.mean())
    assert stats.sem(table[0, :-1]) == pytest.approx(np.std(resampled), rel=0.1)
