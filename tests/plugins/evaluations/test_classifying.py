"""Evaluations of one look, against networks whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from lpbench import Scene, UserError
from lpbench.results.summary import summarise_arm
from lpbench.testing.fixtures import small_batch, small_network
from lpbench_plugins.corruptions import ALEXNET_ERRORS, NAMES
from lpbench_plugins.datasets.coco import Coco
from lpbench_plugins.evaluations.accuracy import hits
from lpbench_plugins.evaluations.attacks import attack
from lpbench_plugins.evaluations.corruptions import Corruptions
from lpbench_plugins.evaluations.geometry import RotationScale, RotationSweep
from lpbench_plugins.evaluations.label_groups import LabelGroup, imagenet_ids
from support import run_tiny, write_classes, write_coco, write_imagenet_checkpoint

IMAGENET = Scene(imagenet_ids(), ["a"], [imagenet_ids()], False, 224, "full")


def test_hits_count_ranks_and_skip_unlabelled_photos():
    logits, targets = torch.arange(8.0).expand(4, 8), torch.tensor([7, 3, 2, -1])
    np.testing.assert_array_equal(hits(logits, targets), [1, 0, 0, np.nan])
    np.testing.assert_array_equal(hits(logits, targets, 5), [1, 1, 0, np.nan])


def test_chance_is_among_the_trained_classes_where_a_head_keeps_others():
    four = replace(IMAGENET, classes=imagenet_ids()[:4])
    assert four.chance == 1 / 1000
    assert replace(four, trained_classes=frozenset(four.classes)).chance == 1 / 4
    assert replace(IMAGENET, trained_classes=frozenset(four.classes)).chance == 1 / 1000


def test_a_uniform_output_is_0_398_animal():
    assert LabelGroup(name="animal").likelihood(torch.zeros(1, 1000), imagenet_ids()) == pytest.approx(0.398)
    with pytest.raises(UserError, match=r"no class 'n0144076' .* Did you mean 'n01440764'"):
        LabelGroup(name="fish", classes=["n0144076"]).check_outputs(IMAGENET)


def test_the_default_grids_are_the_papers():
    cells = RotationScale(controls=False).conditions()
    assert (len(cells), cells[0], cells[-1]) == (25, {"angle": 0, "scale": 1}, {"angle": 180, "scale": 0.5})
    assert [at["angle"] for at, _ in RotationSweep().metrics(IMAGENET)[0].pools] == list(range(-180, 181, 15))


def summarise(evaluation, scene, name, array, baseline=None):
    metric = next(metric for metric in evaluation.metrics(scene) if metric.name == name)
    return summarise_arm(metric, evaluation.conditions(), [array], None if baseline is None else [baseline], False)[0]


def test_the_worst_case_is_per_image():
    right = np.ones((1, 4, 4), np.float32)
    right[0, 1, 0] = right[0, 2, 1] = 0
    assert summarise(RotationSweep(step=90), IMAGENET, "top1_worst", right)[0].estimate.value == 0.5


def test_the_drop_is_upright_less_turned_photo_by_photo():
    from scipy.stats import ttest_rel

    right = (np.random.default_rng(0).random((1, 2, 200)) < np.array([0.9, 0.4])[:, None]).astype(np.float32)
    (cell,) = summarise(RotationSweep(step=180), IMAGENET, "top1_drop", right)
    paired = ttest_rel(right[0, 0], right[0, 1]).confidence_interval()
    assert cell.at == {"angle": 180}
    # The differences' long tail is the lower one, so only that end moves out.
    assert paired.low - 0.01 < cell.estimate.low < paired.low
    assert cell.estimate.high == pytest.approx(paired.high, abs=1e-6)


def test_a_drop_that_no_photo_shows_is_still_uncertain():
    (cell,) = summarise(RotationSweep(step=180), IMAGENET, "top1_drop", np.ones((3, 2, 100), np.float32))
    rule_of_three = 3 / 100
    assert (cell.estimate.low, cell.estimate.high) == pytest.approx((-rule_of_three, rule_of_three), rel=0.1)


def test_the_drops_curve_passes_through_0_upright():
    right = np.zeros((1, 8, 4), np.float32)
    right[0, 3] = 1
    cells = summarise(RotationSweep(step=45), IMAGENET, "top1_drop", right)
    assert [cell.estimate.value for cell in cells] == [1, 1, 1, 0, 1, 1, 1, 1]


def test_alexnets_own_errors_give_an_mce_of_100():
    evaluation, batch = Corruptions(), small_batch([0])

    class AlwaysWrong:
        def __call__(self, images):
            return torch.tensor([[0.0, 1]])

        def targets(self, batch):
            return batch.labels

    rows = []
    for cell in evaluation.conditions():
        name = cell.get("corruption")
        rate = ALEXNET_ERRORS[name][cell["severity"] - 1] if name in NAMES[:15] else 0.123
        rows.append([rate * float(evaluation.measure(AlwaysWrong(), None, batch, cell)["error_over_alexnet"])] * 2)
    assert summarise(evaluation, IMAGENET, "mce_alexnet", np.array([rows]))[0].estimate.value == pytest.approx(1)
    faces = Scene(["a", "b"], ["a"], [["a", "b"]], False, 224, "full")
    assert "mce_alexnet" not in [metric.name for metric in evaluation.metrics(faces)]


def test_mce_is_a_mean_of_ratios_over_the_first_fifteen():
    baseline = np.full((2, 96, 6), 0.4)
    baseline[:, 1:6] = 0.1
    arm = np.full((2, 96, 6), 0.2)
    arm[:, 76:] = 1
    (cell,) = summarise(Corruptions(), IMAGENET, "mce", arm, baseline)
    assert (cell.estimate.value, cell.delta.value) == pytest.approx((0.6, -0.4))


def test_the_notes_say_whether_jpeg_ran_and_which_frost(tmp_path):
    batch, cell = small_batch([0, 1]), {"corruption": "gaussian_noise", "severity": 3}
    on, off = Corruptions(jpeg=True), Corruptions(jpeg=False, frost_photos=tmp_path)
    assert (on.stimulus(batch, cell) - batch.floats()).std() < (off.stimulus(batch, cell) - batch.floats()).std()
    assert "(quality 85) was applied. Frost used a texture that lpbench generates" in " ".join(on.notes(IMAGENET))
    assert "(quality 85) was not applied. Frost used the suite's own photos" in " ".join(off.notes(IMAGENET))


def test_severity_0_is_the_clean_path_and_released_files_are_not_cropped(tmp_path):
    batch = small_batch([0])
    batch.names[0] = "val/a/0.png"
    marked = np.zeros((32, 32, 3), np.uint8)
    marked[0, :] = 255
    (tmp_path / "weather/fog/2/a").mkdir(parents=True)
    Image.fromarray(marked).save(tmp_path / "weather/fog/2/a/0.png")
    evaluation = Corruptions(released=tmp_path, names="fog", severities=2)
    clean, released = (evaluation.stimulus(batch, cell) for cell in evaluation.conditions())
    assert torch.equal(clean, batch.floats())
    assert torch.equal(released[0], torch.from_numpy(marked).permute(2, 0, 1) / 255)
    with pytest.raises(UserError, match="Set `resolution: 32`"):
        evaluation.check_scene(Scene(["a"], batch.names, [["a"]], False, 64, "full"))


def test_attacks_on_a_linear_model_succeed_exactly_past_its_margin():
    weights = torch.tensor([1.0, -2, 1]).view(3, 1, 1)
    margins = torch.tensor([0.1, 0.3, 0.5, -0.1])
    images = 0.5 + margins.view(-1, 1, 1, 1) * weights / 6

    def model(images):
        score = 1e4 * ((images - 0.5) * weights).sum(dim=(1, 2, 3))  # so sure that its softmax saturates
        return torch.stack([score, -score], dim=1)

    survived = attack(model, images, torch.zeros(4, dtype=torch.long), 0.1, 10, [0, 1, 2, 3])
    assert survived["pgd"].tolist() == survived["fgsm"].tolist() == [0, 0, 1, 0]
    assert not survived["masking"].any()


def test_a_masked_gradient_is_flagged():
    network, batch = small_network(), small_batch([0, 1, 2, 3])

    def stepped(images):
        moved = (images - batch.floats()).abs().mean(dim=(1, 2, 3)) > 0.08
        return torch.stack([1.0 - 2 * moved, moved * 0.0], dim=1) + 0 * network(images)[:, :2]

    assert attack(stepped, batch.floats(), batch.labels * 0, 0.1, 3, [0, 1, 2, 3])["masking"].all()


@pytest.mark.usefixtures("no_figures")
def test_wordnet_folders_get_imagenets_indices_and_other_names_are_refused(tmp_path):
    from safetensors.torch import load_file, save_file

    weights = load_file(write_imagenet_checkpoint(tmp_path / "w.safetensors"))
    weights["fc.bias"][217] = 100  # the English springer, whatever it sees
    save_file(weights, tmp_path / "w.safetensors")
    write_classes(tmp_path / "imagenet/val", ["n02102040", "n03888257"], each=2)
    write_classes(tmp_path / "other/val", ["dog", "parachute"], each=2)
    suite = {
        "backbone": {"use": "timm", "model": "test_resnet", "checkpoint": "w.safetensors"},
        "schedule": "none",
        "size": 32,
    }
    evaluations = [{"use": "accuracy", "group": "animal"}]
    results = run_tiny(tmp_path, **suite, data={"use": "image_folder", "path": "imagenet"}, evaluations=evaluations)
    assert results.per_image.top1.tolist() == results.per_image.group_right.tolist() == [1, 1, 0, 0] * 2
    with pytest.raises(UserError, match="no output for 2 of the data's classes"):
        run_tiny(tmp_path, **suite, data={"use": "image_folder", "path": "other"})
    with pytest.raises(UserError, match="head is random"):
        run_tiny(tmp_path, schedule="none")


@pytest.mark.usefixtures("no_figures")
def test_own_checkpoints_are_scored_as_they_are_and_told_apart(tmp_path):
    import timm

    arms = {}
    for label, name in enumerate("AB"):
        weights = timm.create_model("test_resnet", num_classes=3).state_dict()
        weights["fc.bias"][label] = 100
        (tmp_path / name).mkdir()
        torch.save(weights, tmp_path / name / "best.pth")
        arms[name] = {"mapping": "cartesian", "backbone": {"checkpoint": f"{name}/best.pth"}}
    backbone = {"use": "timm", "model": "test_resnet", "head": "keep"}
    results = run_tiny(tmp_path, arms=arms, backbone=backbone, schedule="none", size=32)
    assert results.per_image.groupby("arm").head(3).top1.tolist() == [1, 0, 0, 0, 1, 0]
    one, other = (arm.settings["backbone"] for arm in results.manifest.arms)
    assert (one["checkpoint"] != other["checkpoint"], one["pretrained"]) == (True, False)


def test_a_truth_that_marks_more_than_the_group_is_refused(tmp_path):
    path = write_coco(tmp_path)
    path.write_text(path.read_text().replace('"animal"}', '"animal"}, {"id": 2, "name": "car"}'))
    scenes = [replace(IMAGENET, facts=Coco(path=path, categories=c).catalog().facts) for c in ([], "dog")]
    LabelGroup(name="animal").check_outputs(scenes[1])
    with pytest.raises(UserError, match="categories: animal"):
        LabelGroup(name="animal").check_outputs(scenes[0])


@pytest.mark.usefixtures("no_figures")
def test_the_verdict_counts_upside_down_once(tmp_path):
    sweep = run_tiny(tmp_path, evaluations=[{"use": "rotation_sweep", "step": 90}]).findings[0]
    assert [cell.at["angle"] for cell in sweep.counted()] == [-90, 0, 90, 180]


@pytest.mark.usefixtures("no_figures")
def test_each_backbone_normalises_the_same_corrupted_pixels_its_own_way(tmp_path, monkeypatch):
    from lpbench_plugins.backbones.timm_body import TimmBody

    seen, features = {}, TimmBody.features
    monkeypatch.setattr(
        TimmBody,
        "features",
        lambda self, x: (seen.setdefault((self.mean, self.std), []).append(x), features(self, x))[1],
    )
    arms = {
        model: {"mapping": "cartesian", "backbone": {"use": "timm", "model": model, "pretrained": False}}
        for model in ("resnet10t", "test_vit")
    }
    evaluations = [{"use": "corruptions", "names": "impulse_noise", "severities": 5}]
    run_tiny(
        tmp_path,
        arms=arms,
        size=32,
        resolution=32,
        framing="full",
        evaluations=evaluations,
        schedule={"use": "plain", "epochs": 1},
    )
    assert {mean for mean, _ in seen} == {(0.485, 0.456, 0.406), (0.5, 0.5, 0.5)}
    one, other = (
        views[-1] * torch.tensor(std)[:, None, None] + torch.tensor(mean)[:, None, None]
        for (mean, std), views in seen.items()
    )
    torch.testing.assert_close(one, other)
    assert (one > 0.999).float().mean() == pytest.approx(0.035, abs=0.01)
