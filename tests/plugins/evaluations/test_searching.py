"""Likelihood maps and saccades."""

import numpy as np
import pytest
import torch

from lpbench import Batch, Gaze
from lpbench.nn import Body, Network
from lpbench_plugins.evaluations.fixations import Scan, fixation_grid, look
from lpbench_plugins.evaluations.likelihood_maps import LikelihoodMaps
from lpbench_plugins.evaluations.localisation import score_map, truth_over_cells
from lpbench_plugins.evaluations.saccade_answers import Views, answers, policy_order
from lpbench_plugins.evaluations.saccades import Saccades
from lpbench_plugins.mappings.cartesian import Cartesian
from lpbench_plugins.mappings.jeremie2023 import Jeremie2023
from lpbench_plugins.mappings.polar import LogPolar


class Brightness(Body):
    """Class 0 grows likelier with the view's brightness."""

    classes, mean, std = ["bright", "dark"], (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)

    def features(self, views):
        return views.mean(dim=(1, 2, 3))[:, None]

    def classify(self, features):
        return torch.cat([6 * features - 2, 0 * features], dim=1)


def searcher(mapping, framing="full"):
    network = Network(Brightness().requires_grad_(False), mapping, (32, 32), 64, framing, whole_pictures=True)
    return network


@pytest.mark.parametrize("mapping", [Cartesian(), LogPolar(), Jeremie2023()], ids=lambda mapping: mapping.name)
@pytest.mark.parametrize(("height", "width"), [(80, 128), (128, 70)])
def test_the_map_peaks_on_a_target_at_a_known_place(mapping, height, width):
    half, (row, column) = 0.3 * min(height, width) / 2, (1, 5)
    y, x = half + row * (height - 2 * half) / 7, half + column * (width - 2 * half) / 7
    target = torch.hypot(torch.arange(128)[:, None] + 0.5 - y, torch.arange(128) + 0.5 - x) < half * 0.9
    truth = (target * 255).byte()[None]
    batch = Batch(
        truth[:, None].expand(1, 3, -1, -1),
        ["a"],
        torch.tensor([0]),
        ["bright"],
        np.array([[height, width]]),
        truth,
    )
    arrays = LikelihoodMaps(group=None).measure(searcher(mapping), batch.floats(), batch, {"ratio": 0.3})
    assert divmod(int(arrays["map"][0].argmax()), 8) == (row, column)
    assert arrays["pointing"] == arrays["auc"] == 1
    assert arrays["likelihood_absent"].isnan()
    assert arrays["likelihood_in"] > arrays["likelihood_out"]


def test_each_view_is_framed_and_not_the_picture():
    picture = torch.ones(3, 64, 128)
    corner = fixation_grid(picture, 8, 0.3)[:1]
    for framing, share in (("disc", np.pi / 4), ("full", 1)):
        views = searcher(Cartesian(), framing).see(picture[None], Gaze.at(corner[None], 0.3))
        assert views.mean() == pytest.approx(share, abs=0.02)


def test_views_come_in_chunks_from_one_copy_of_the_picture():
    network, calls = searcher(Cartesian()), []
    network.mapper.register_forward_hook(lambda module, inputs, views: calls.append((len(inputs[0]), len(views))))
    picture = torch.ones(3, 64, 128)
    assert len(look(network, [Scan.grid(picture, 48, 0.3)])) == 2304
    assert calls == [(1, 1152), (1, 1152)]


@pytest.mark.parametrize(("most", "passes"), [(None, [20]), (10, [10, 10]), (4, [4, 3, 4, 3, 3, 3])])
def test_small_scans_share_a_pass_and_keep_their_own_logits(most, passes):
    network, calls = searcher(LogPolar()), []
    pictures = [torch.rand(3, *shape) * torch.linspace(0, 1, shape[1]) for shape in ((64, 100), (64, 70))]
    scans = [Scan.grid(picture, side, ratio) for picture in pictures for side, ratio in ((1, 1.0), (3, 0.5))]
    alone = [network(scan.picture[None], Gaze.at(scan.points[None], scan.ratio)) for scan in scans]
    network.most_views, encode = most, network.encode
    network.encode = lambda views: calls.append(len(views)) or encode(views)
    torch.testing.assert_close(look(network, scans), torch.cat(alone))
    assert calls == passes


def test_each_photo_of_a_batch_gets_the_map_of_its_own_class():
    images = torch.randint(256, (2, 3, 64, 64), dtype=torch.uint8)[[0, 0, 1]]
    batch = Batch(images, list("abc"), torch.tensor([0, 1, 1]), Brightness.classes, np.full((3, 2), 64), images[:, 0])
    network, points = searcher(Cartesian()), fixation_grid(images, 8, 0.3).expand(3, -1, -1)
    bright = network(batch.floats(), Gaze.at(points, 0.3)).softmax(dim=1)[:, 0].view(3, 64)
    found = LikelihoodMaps(group=None).measure(network, batch.floats(), batch, {"ratio": 0.3})["map"]
    torch.testing.assert_close(found, torch.stack([bright[0], 1 - bright[1], 1 - bright[2]]))


def test_scores_of_a_known_map():
    values, inside = torch.tensor([[0.9, 0.9], [0.1, 0.5]]), torch.tensor([[True, False], [False, True]])
    scores = {name: score.tolist() for name, score in score_map(values, inside, inside.any()).items()}
    expected = {
        "likelihood_in": 0.7,
        "likelihood_out": 0.5,
        "pointing": 0.5,
        "pointing_chance": 0.5,
        "auc": 0.625,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert score_map(values, inside | True, inside.any())["likelihood_in"].isnan()
    assert score_map(values, inside & False, torch.tensor(False))["likelihood_absent"] == pytest.approx(0.6)


def test_cells_are_equal_shares_of_the_picture():
    truth = torch.tensor([[255, 255, 0]] * 5, dtype=torch.uint8)
    torch.testing.assert_close(truth_over_cells(truth, 2), torch.tensor([[1, 1 / 3]] * 2))


def test_the_read_outs_of_table_2():
    probabilities = torch.tensor([[0.6, 0.4], [0.1, 0.9], [0.85, 0.15], [0.8, 0.2]]).expand(2, -1, -1)
    views, own = Views(probabilities, torch.ones(2, 4, 3)), Views(probabilities[:, 1:2], torch.ones(2, 1, 3))
    arrays = answers(views, own, torch.tensor([0, 1]), [1, 4], torch.rand(2, 4))
    assert {name: array.tolist() for name, array in arrays.items()} == {
        "base": [1, 0],
        "top_view": [0, 1],
        "top5_views": [1, 1],
        "top_choice": [1, 1],
        "pooled": [1, 0],
        "policy": [[1, 1], [0, 0]],
        "own_gaze": [[0, 0], [1, 1]],
        "random": [[1, 1], [0, 0]],
    }
    assert Saccades()._looks()[-1] == 59
    assert [metric.name for metric in Saccades().metrics(None) if metric.label_assisted] == [
        "top5_views",
        "top_choice",
    ]


def test_the_policy_reads_only_the_views_that_it_has_seen():
    generator = torch.Generator().manual_seed(0)
    probabilities, other = (5 * torch.rand(2, 6, 20, 4, generator=generator)).softmax(dim=3)
    places = 0.2 + torch.rand(6, 20, 3, generator=generator)
    order = policy_order(probabilities, places)
    seen = torch.zeros(6, 20, dtype=torch.bool).scatter(1, order[:, :5], True)
    again = policy_order(probabilities.where(seen[..., None], other), places)
    assert torch.equal(order.sort().values, torch.arange(20).expand(6, -1))
    assert torch.equal(again[:, :6], order[:, :6])
    assert not torch.equal(again, order)


def test_the_policy_goes_where_the_answer_was_supported():
    """Two pairs of overlapping views lie left and right. A view's small mate comes early if it was supported."""
    places = torch.tensor([[[0, 0, 1.0], [-1.3, 0, 0.6], [1.3, 0, 0.5], [-1.3, 0.7, 0.3], [1.3, 0.7, 0.3]]])
    for supporting, order in ((1, [0, 1, 2, 3, 4]), (2, [0, 1, 2, 4, 3])):
        probabilities = torch.tensor([[[0.9, 0.1], [0.2, 0.8], [0.2, 0.8], [0.5, 0.5], [0.5, 0.5]]])
        probabilities[0, supporting] = torch.tensor([0.99, 0.01])
        assert policy_order(probabilities, places)[0].tolist() == order
        # The same views, listed the other way round, are still taken in the same order.
        listed = [0, 4, 3, 2, 1]
        assert [listed[view] for view in policy_order(probabilities[:, listed], places[:, listed])[0]] == order


def test_the_arms_own_gaze_leads_to_the_views_nearest_to_it():
    places = torch.tensor([[[0, 0, 1.0], [-0.5, 0, 0.5], [0.5, 0, 0.5]]])
    probabilities = torch.tensor([[[0.5, 0.5], [1.0, 0], [0, 1.0]]])
    for x, right in ((-0.4, 1), (0.4, 0)):
        own = Views(probabilities[:, :1], torch.tensor([[[x, 0, 0.5]]]))
        assert answers(Views(probabilities, places), own, torch.tensor([0]), [2], torch.rand(1, 3))["own_gaze"] == right
