"""An untrained timm model is shown photos as timm shows them."""

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

import lpbench
from lpbench import UserError
from lpbench.data.suite_data import SuiteData
from lpbench.report.verdict import verdict
from lpbench.runs.defaults import apply_pretrained_defaults
from support import load_suite, run_tiny, write_coco, write_imagenet_checkpoint, write_photo, write_suite

pytestmark = pytest.mark.usefixtures("no_figures")


def followed(folder, *models, **changes):
    """The suite of untrained arms, with no size."""
    arms = {model: {"mapping": "cartesian", "backbone": {"model": model}} for model in models}
    path = write_suite(folder, **{"backbone": "timm", "schedule": "none", "arms": arms} | changes)
    path.write_text(path.read_text().replace("size: 16\n", ""))
    return apply_pretrained_defaults(load_suite(path))


def test_the_logits_are_those_of_timms_own_transform(tmp_path):
    photo = tmp_path / "photos/val/n01440764/a.png"
    write_photo(photo, 0, (504, 336))
    pixels = np.array(Image.open(photo))
    pixels[:6], pixels[-6:] = 255, 255  # a border that the crop removes
    Image.fromarray(pixels).save(photo)
    torch.manual_seed(0)
    model = timm.create_model("test_convnext").eval()
    save_file(model.state_dict(), tmp_path / "w.safetensors")
    wanted = timm.data.create_transform(**timm.data.resolve_model_data_config(model))(Image.open(photo))[None]

    def errors(**crop):
        backbone = {"use": "timm", "model": "test_convnext", "checkpoint": "w.safetensors"}
        data = {"use": "image_folder", "path": "photos"} | crop
        suite = followed(tmp_path, "test_convnext", backbone=backbone, data=data)
        images = SuiteData(suite).scored[0].batch(np.arange(1), torch.device("cpu")).floats()
        network = lpbench.load_arm(lpbench.run(tmp_path / "tiny.yaml", tmp_path / "out").folder, "test_convnext")
        views = (network.see(images) - network.mean) / network.std
        return float((views - wanted).abs().mean()), float((network(images) - model(wanted)).abs().max().detach())

    (views, logits), (uncropped_views, uncropped_logits) = errors(), errors(crop=1)
    assert views < 0.01 < 0.05 < uncropped_views
    assert logits < uncropped_logits / 5


@pytest.mark.parametrize(
    ("model", "changes", "expected"),
    [
        ("resnet18.a1_in1k", {}, (224, 0.95)),
        ("resnet18.a1_in1k", {"size": 288}, (288, 1.0)),
        ("vgg16.tv_in1k", {}, (224, 0.875)),
        ("vit_tiny_patch16_384", {}, (384, 1.0)),
        ("vgg16.tv_in1k", {"data": {"use": "tints", "crop": 1}}, (224, 1.0)),
        ("vgg16.tv_in1k", {"schedule": "plain"}, (224, 1.0)),
    ],
)
def test_size_and_crop_are_the_published_ones_unless_they_are_set_or_an_arm_trains(tmp_path, model, changes, expected):
    suite = followed(tmp_path, model, **changes)
    assert (suite.recipe(model).size[0], suite.data.crop) == expected
    assert suite.source_side == expected[0]


def test_each_dataset_is_cropped_but_whole_pictures_stay_whole(tmp_path):
    coco = {"use": "coco", "path": str(write_coco(tmp_path))}
    evaluations = ["accuracy", {"use": "accuracy", "id": "own", "data": "tints"}, "likelihood_maps"]
    suite = followed(tmp_path, "vgg16", data=coco, evaluations=[*evaluations, {"use": "saccades", "data": coco}])
    assert [(each.data or suite.data).crop for each in suite.evaluations] == [0.875, 0.875, 1, 1]


def test_models_that_disagree_are_refused_until_a_crop_is_chosen(tmp_path):
    with pytest.raises(UserError, match=r"`crop`: 0\.95 for resnet18 and 0\.875 for vgg16"):
        followed(tmp_path, "resnet18", "vgg16")
    assert followed(tmp_path, "resnet18", "vgg16", data={"use": "tints", "crop": 0.9}).data.crop == 0.9


def test_beside_an_arm_that_trains_the_verdict_names_the_published_crop(tmp_path):
    for seed, name in enumerate(["n01440764", "n02102040"] * 4):
        write_photo(tmp_path / "photos" / name / f"{seed}.png", seed)
    backbone = {"use": "timm", "model": "test_resnet", "checkpoint": str(write_imagenet_checkpoint(tmp_path / "w"))}
    arms = {
        "published": {"mapping": "cartesian", "schedule": "none", "backbone": backbone},
        "own": {"mapping": "rings"},
    }
    results = run_tiny(tmp_path, data={"use": "image_folder", "path": "photos"}, arms=arms, size=32)
    assert results.manifest.evaluations[0].crop == 1
    assert any(sentence.endswith(": 95% for published.") for sentence in verdict(results))


@pytest.mark.parametrize(
    ("framing", "disc", "expected"), [("disc", None, "disc"), ("full", None, "full"), ("full", True, "disc")]
)
def test_a_rotation_test_shows_the_outline_that_the_networks_know(tmp_path, framing, disc, expected):
    sweep = {"use": "rotation_sweep", "step": 180, "disc": disc}
    results = run_tiny(tmp_path, framing=framing, seeds=0, evaluations=["accuracy", sweep])
    assert results.manifest.evaluations[1].framing == expected
    confidences = results.per_image.groupby("evaluation").confidence.agg(set)
    assert (confidences["accuracy"] <= confidences["rotation_sweep"]) == (expected == framing)
