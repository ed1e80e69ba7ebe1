"""`verification` in suites: whom it scores, what it shows them, and its file of pairs."""

import re
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import cosine_similarity

import lpbench
from lpbench import UserError
from lpbench.report.methods_prose import methods_paragraph
from lpbench.report.verdict import how_sure, verdict
from lpbench.testing.fixtures import small_batch
from lpbench_plugins.evaluations import strangers
from lpbench_plugins.evaluations.geometry import RotationScale
from lpbench_plugins.evaluations.pairs_file import read_pairs
from lpbench_plugins.evaluations.verification import Verification
from support import OUTSIDE, run_tiny, write_classes, write_imagenet_checkpoint, write_photo

pytestmark = pytest.mark.usefixtures("no_figures")

PEOPLE = [f"Person_{letter}" for letter in "ABCDEF"]
LINES = ["3\t2"] + [
    line
    for a, b in zip(PEOPLE[::2], PEOPLE[1::2], strict=True)
    for line in (f"{a}\t1\t2", f"{b}\t1\t3", f"{a}\t3\t{b}\t2", f"{a}\t1\t{b}\t1")
]
ONE_ARM = {"arms": {"cartesian": {"mapping": "cartesian"}}, "schedule": {"use": "plain", "epochs": 1}}


@pytest.fixture
def faces(tmp_path):
    for label, name in enumerate(PEOPLE):
        for number in (1, 2, 3):
            write_photo(tmp_path / "faces" / name / f"{name}_{number:04}.png", [7, label, number], (32, 32))
    (tmp_path / "pairs.txt").write_text("\n".join(LINES))
    return {"use": "image_folder", "path": str(tmp_path / "faces"), "test": 1, "crop": 1}


def verify(folder, faces, options=None, **changes):
    evaluation = {"use": "verification", "data": faces, **(options or {})}
    results = run_tiny(folder, evaluations=[evaluation], **ONE_ARM | changes)
    assert not results.failures
    return results


def value(results, metric, angle):
    return results.summary.query(f"metric == '{metric}' and condition == 'angle={angle}'").iloc[0]


def cosines_of(results, folder):
    """Upright with upright, turned with turned, and upright with turned, by the loaded network."""
    pixels = np.stack([np.array(Image.open(file)) for file in sorted(folder.glob("faces/*/*.png"))])
    images, network = (
        torch.tensor(pixels).permute(0, 3, 1, 2) / 255,
        lpbench.load_arm(results.folder, "cartesian", plugins=[OUTSIDE]),
    )
    with torch.no_grad():
        upright, turned = (network.features(each).double() for each in (images, images.flip(2, 3)))
    return cosine_similarity(upright), cosine_similarity(turned), cosine_similarity(upright, turned)


def test_an_untrained_encoder_is_scored_on_all_pairs_as_scikit_learn_would(tmp_path, faces):
    weights = safetensors.torch.load_file(file := write_imagenet_checkpoint(tmp_path / "encoder.safetensors"))
    safetensors.torch.save_file({name: x for name, x in weights.items() if not name.startswith("fc.")}, file)
    backbone = {"use": "timm", "model": "test_resnet", "checkpoint": str(file)}
    results = verify(tmp_path, faces, data=faces, backbone=backbone, schedule="none", size=32, resolution=32)
    person, others = np.arange(18) // 3, ~np.eye(18, dtype=bool)
    upright, both, one = (
        roc_auc_score((person[:, None] == person)[others], x[others]) for x in cosines_of(results, tmp_path)
    )
    rows = [("auc", 0), ("auc", 180), ("auc_one_turned", 180), ("auc_drop", 180), ("auc_one_turned_drop", 180)]
    expected = [upright, both, one, upright - both, upright - one]
    assert [value(results, *row).value for row in rows] == pytest.approx(expected, abs=2e-3)
    assert set(results.summary.images) == {6}


def test_a_file_of_pairs_is_scored_as_listed(tmp_path, faces):
    results = verify(tmp_path, faces, {"pairs": "pairs.txt"})
    first, second = ((np.array([0, 6, 12])[:, None] + photos).ravel() for photos in ([0, 3, 2, 0], [1, 5, 4, 3]))
    expected = roc_auc_score([1, 1, 0, 0] * 3, cosines_of(results, tmp_path)[0][first, second])
    assert value(results, "auc", 0).value == pytest.approx(expected, abs=1e-6)

    shutil.copy(tmp_path / "faces/Person_A/Person_A_0001.png", tmp_path / "faces/Person_A/Person_A_0002.png")
    assert (
        "Only 11 of the 12 listed pairs are scored."
        in verify(tmp_path, faces, {"pairs": "pairs.txt"}).manifest.evaluations[0].warnings
    )
    (tmp_path / "faces/Person_D/Person_D_0003.png").unlink()
    with pytest.raises(UserError, match=r"lacks 1 of the 18 photos .*'Person_D/Person_D_0003.jpg'.*`test: 1`"):
        verify(tmp_path, faces, {"pairs": "pairs.txt"})


def test_trained_people_and_copies_are_left_out_and_counted(tmp_path, faces):
    training = {"use": "image_folder", "path": str(write_classes(tmp_path / "training", ["pérson a", "other"]))}
    original = tmp_path / "faces/Person_B/Person_B_0001.png"
    Image.open(original).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(original.with_name("again.png"))
    results = run_tiny(tmp_path, data=training, evaluations=[{"use": "verification", "data": faces}], **ONE_ARM)
    (record,), warnings = results.manifest.evaluations, " ".join(results.manifest.evaluations[0].warnings)
    assert (record.images, set(results.summary.images)) == (15, {5})
    assert "1 of 6 people ('Person_A')" in warnings and "1 photo, such as 'Person_B/again.png'" in warnings
    assert not results.per_image.image.str.contains("Person_A|again").any()

    (tmp_path / "training/pérson a").rename(tmp_path / "training/PERSON-C")
    results = run_tiny(tmp_path, data=training, evaluations=[{"use": "verification", "data": faces}], **ONE_ARM)
    assert results.manifest.evaluations[0].key != record.key
    options = {"use": "verification", "data": faces, "pairs": "pairs.txt"}
    (record,) = run_tiny(tmp_path, data=training, evaluations=[options], **ONE_ARM).manifest.evaluations
    assert "Only 9 of the 12 listed pairs are scored." in record.warnings


def test_the_report_counts_people_and_not_their_classes(tmp_path, faces):
    for number in range(4):
        write_photo(tmp_path / f"faces/Person_A/more{number}.png", number)
    results = verify(tmp_path, faces)
    for text in (how_sure(results), methods_paragraph(results)):
        assert re.search("(between|over) people only", text)
    assert not any("imbalanced" in sentence for sentence in verdict(results))


def test_what_cannot_be_scored_is_refused_before_training(tmp_path, faces, monkeypatch, work):
    with pytest.raises(UserError, match=r"are trained on\. Set the data's `split_by: class`"):
        run_tiny(tmp_path, data=faces | {"test": 0.3}, evaluations=["verification"])
    with pytest.raises(UserError, match="needs 4 or more people with a pair of unrelated photos, and has 3"):
        run_tiny(tmp_path, data=faces | {"test": 0.5, "split_by": "class"}, evaluations=["verification"])
    monkeypatch.setattr(strangers, "MOST_PHOTOS", 12)
    with pytest.raises(UserError, match="at most 12 photos, and has 18"):
        verify(tmp_path, faces)
    assert not work()
    assert verify(tmp_path, faces, {"per_person": 2, "angles": 0}).manifest.evaluations[0].images == 12


def test_it_turns_photos_as_rotation_scale_does():
    batch = small_batch([0, 1])
    assert torch.equal(
        Verification().stimulus(batch, {"angle": 30}), RotationScale().stimulus(batch, {"angle": 30, "scale": 1})
    )


@pytest.mark.parametrize(
    "save",
    [
        lambda lines: "\ufeff" + "\r\n".join(lines) + "\r\n\r\n",
        lambda lines: "My pairs\n\n" + "\n".join(line.replace("\t", "  ") for line in lines),
        lambda lines: "\r".join(line.replace("\t", ";").replace("_", " ") + ";" for line in lines),
        lambda lines: "\n".join('"' + line.replace("\t", '","').replace("2", "2.0") + '"' for line in lines),
    ],
)
def test_a_file_of_pairs_is_read_as_people_save_it(save, tmp_path):
    (tmp_path / "pairs.txt").write_bytes(save(LINES).encode())
    pairs = read_pairs(tmp_path / "pairs.txt")
    assert [(pair.fold, pair.same) for pair in pairs] == [(fold, same) for fold in range(3) for same in (1, 1, 0, 0)]
    assert (pairs[6].first.key, pairs[6].second.key) == (("personc", 3), ("persond", 2))


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("\n".join(LINES[1:]).encode(), "must start with the number of folds"),
        ("\n".join(["6", *LINES[1:]]).encode(), "only pairs.txt has folds"),
        ("\n".join(LINES[:-1]).encode(), "has 11 pairs, but its header promises 3 folds"),
        ("\n".join([LINES[0], *sorted(LINES[1:], key=len)]).encode(), "4 same-person pairs in fold 1"),
        ("\n".join([*LINES[:2], "Person_B\t1"]).encode(), "line 3: expected `name i j`"),
        ("\n".join([*LINES[:2], "Person_B\t1\t1"]).encode(), "line 3: it pairs a photo with itself"),
        ("\n".join(LINES).encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_faulty_file_of_pairs_is_refused_with_the_cause(content, complaint, tmp_path):
    (tmp_path / "pairs.txt").write_bytes(content)
    with pytest.raises(UserError, match=complaint):
        Verification(pairs=tmp_path / "pairs.txt").check()
