"""Shape bias, agreement with people, and scoring over a set's own classes."""

import shutil
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch
from sklearn.metrics import cohen_kappa_score

import made_up_experiments
from lpbench import Scene, UserError
from lpbench_plugins.evaluations.accuracy import Accuracy
from lpbench_plugins.evaluations.error_consistency import consistency_among, consistency_with
from lpbench_plugins.evaluations.label_groups import imagenet_ids
from lpbench_plugins.evaluations.own_classes import CATEGORIES, score_classes
from lpbench_plugins.evaluations.shape_bias import ShapeBias
from made_up_experiments import NAMES, trial, write_stimulus, write_texture_vs_shape, write_trials
from simulated_observers import Consistencies, ShapeBiases
from support import OUTSIDE, cli, load_suite, run_tiny, write_suite

UNTOUCHED = {"backbone": "corner_reader", "schedule": "none", "size": 32, "resolution": 32, "photos": False}


def score(folder, *evaluations, **changes):
    keys = UNTOUCHED | {"arms": {"cartesian": {"mapping": "cartesian"}}, "evaluations": list(evaluations)} | changes
    results = run_tiny(folder, made_up_experiments.__file__, **keys)
    assert not results.failures
    return results, results.summary.set_index(["evaluation", "metric", "condition"]).value.to_dict()


def folder_of(path):
    return {"use": "image_folder", "path": str(path)}


def kappas(network, people):
    """With the people, and of the people with each other."""
    pairs = ([(network, person) for person in people], combinations(people, 2))
    return [np.mean([cohen_kappa_score(*pair) for pair in each]) for each in pairs]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    root = tmp_path_factory.mktemp("texture-vs-shape")
    return root, write_texture_vs_shape(root)


def test_the_authors_folders_give_the_figures_of_the_definitions(repository, tmp_path):
    root, tables = repository
    edges = {"use": "human_agreement", "root": str(root), "experiment": "edge"}
    own = {"use": "accuracy", "own_classes": True, "data": folder_of(root / "stimuli/edges") | {"test": 1, "crop": 1}}
    results, values = score(tmp_path, {"use": "shape_bias", "root": str(root)}, edges, own)

    shape, texture, *answers = tables["cue-conflict"]
    for prefix, given in (("", np.array(answers[:1])), ("people_", np.array(answers[1:]))):
        by_shape, by_texture = ((given == cue) & (shape != texture) for cue in (shape, texture))
        expected = by_shape.sum() / (by_shape.sum() + by_texture.sum())
        assert values["shape_bias", f"{prefix}shape_bias", ""] == pytest.approx(expected)
        for name in NAMES:
            hits, misses = (cue[:, shape == name].sum() for cue in (by_shape, by_texture))
            expected = pytest.approx(hits / (hits + misses) if hits + misses else np.nan, nan_ok=True, abs=1e-6)
            assert values["shape_bias", f"{prefix}shape_bias_by_category", f"category={name}"] == expected
    for evaluation, experiment in (("shape_bias", "cue-conflict"), ("human_agreement", "edge")):
        network, *people = tables[experiment][2:] == tables[experiment][0]
        names = ("error_consistency", "people_error_consistency", "top1", "people_top1")
        expected = [*kappas(network, people), network.mean(), np.mean(people)]
        assert [values[evaluation, name, ""] for name in names] == pytest.approx(expected, abs=1e-6)
    assert values["accuracy", "top1", ""] == pytest.approx(network.mean())

    assert [record.images for record in results.manifest.evaluations] == [48, 48, 48]
    assert not any(record.warnings for record in results.manifest.evaluations[:2])
    report = (results.folder / "report.md").read_text("utf-8")
    assert "shape_bias-shape_bias_by_category.png" in report
    assert "144 trials by 3 people" in report and "Left out as networks" in report


@pytest.mark.usefixtures("no_figures")
def test_stimuli_that_are_the_suites_data_are_shown_whole_and_need_no_trials(repository, tmp_path):
    root, tables = repository
    shape, texture, network = tables["cue-conflict"][:3, tables["cue-conflict"][0] != tables["cue-conflict"][1]]
    results, values = score(tmp_path, "shape_bias", data=folder_of(root / "stimuli/style-transfer-preprocessed-512"))
    assert set(results.summary.metric) == {"shape_bias", "shape_or_texture", "shape_bias_by_category"}
    expected = (network == shape).sum() / ((network == shape) | (network == texture)).sum()
    assert values["shape_bias", "shape_bias", ""] == pytest.approx(expected)
    plan = cli("validate", tmp_path / "tiny.yaml", "--plugin", made_up_experiments.__file__, "--plugin", OUTSIDE)
    assert "copies identical" in plan.out


def test_conditions_come_from_long_file_names_and_strays_are_counted(tmp_path):
    rng, rows, right = np.random.default_rng(0), [], {}
    for level in ("0.10", "0.03"):
        right[level] = rng.random((4, 12)) < 0.6
        for number, (network, *people) in enumerate(right[level].T):
            # Both conditions have the same names, and each name's last part occurs twice.
            stem, category = f"n0{number // 6}_{number % 6}", "dog"
            file = tmp_path / f"datasets/noise/dnn/session-1/{number:04}_nse_dnn_{level}_dog_10_{stem}.png"
            write_stimulus(file, category if network else "knife")
            for n, person in enumerate(people):
                rows.append(trial(f"subject-0{n}", category if person else "cat", category, stem, level, "nse"))
    write_stimulus(file.with_name("0099_nse_dnn_0.03_cat_10_n09_9.png"), "cat")
    write_trials(tmp_path / "raw-data/noise/all.csv", [*rows, trial("subject-01", "dog", "dog", "n08_8", "0.10")])
    results, values = score(tmp_path, {"use": "human_agreement", "root": str(tmp_path), "experiment": "noise"})
    for level, (network, *people) in right.items():
        names = ("error_consistency", "people_error_consistency", "top1")
        found = [values["human_agreement", name, f"level={float(level)}"] for name in names]
        assert found == pytest.approx([*kappas(network, people), network.mean()], abs=1e-6)
    report = (results.folder / "report.md").read_text("utf-8")
    notes = " ".join(results.manifest.evaluations[0].notes)
    assert (
        "1 trial without a scored stimulus, such as 'all.csv, row 74'" in notes and "1 photo without a trial" in notes
    )
    assert results.manifest.data.notes == ["Only the example views and the measured invariance use tints."]
    assert "human_agreement-error_consistency.png" in report and "only one class" not in report


def test_a_head_without_imagenets_classes_is_refused_before_training(repository, tmp_path, work):
    with pytest.raises(UserError, match="needs an ImageNet head, but an arm has 3 outputs such as 'red'"):
        run_tiny(tmp_path, evaluations=[{"use": "shape_bias", "root": str(repository[0])}])
    assert not work()


def test_mistakes_in_the_folders_are_named(repository, tmp_path):
    root = shutil.copytree(repository[0], tmp_path / "copy")
    swapped = {"data": folder_of(root / "stimuli/edges"), "trials": str(root / "raw-data/silhouette-filled-experiment")}
    for options, cause in (
        ({"root": str(root)}, "name an `experiment`"),
        ({"root": str(root), "experiment": "edges2"}, "holds no stimuli of 'edges2'"),
        ({"trials": str(root / "raw-data")}, "Name the folder of one experiment: 'edge-experiment'"),
        (swapped, "are of two experiments"),
        ({}, "needs people's answers"),
    ):
        with pytest.raises(UserError, match=cause):
            load_suite(write_suite(tmp_path, evaluations=[{"use": "human_agreement"} | options]))


def test_scenes_that_would_mislead_are_refused_or_noted():
    scene = Scene(["cat", "dog"], ["cat/cat1-dog1.png"], [imagenet_ids()], False, 224, "full", labels=[0])
    with pytest.raises(UserError, match="Set `own_classes: true`"):
        Accuracy().check_scene(scene)
    with pytest.raises(UserError, match="no output for 2"):
        Accuracy(own_classes=True).check_scene(replace(scene, classes=["cat", "sofa"]))
    with pytest.raises(UserError, match="doesn't name a shape and a texture"):
        ShapeBias().check_scene(replace(scene, names=["cat/cat1.png"]))
    assert Accuracy(own_classes=True).metrics(scene)[0].chance == 0.5
    notes = " ".join(ShapeBias().notes(replace(scene, framing="disc", trained_classes=frozenset(imagenet_ids()[:9]))))
    assert "masked to a disc" in notes and "no class of 'cat'" in notes
    assert "published" not in " ".join(ShapeBias().notes(scene))


def test_classes_are_scored_by_their_mean_softmax():
    assert sum(map(len, CATEGORIES.values())) == 207
    logits, ids = torch.randn(50, 1000, generator=torch.Generator().manual_seed(0)), imagenet_ids()
    for classes, members in ((NAMES, list(CATEGORIES.values())), ([ids[7], ids[3], ids[900]], [[7], [3], [900]])):
        scores, prediction = score_classes(logits, ids, classes)
        means = torch.stack([logits.softmax(dim=1)[:, own].mean(dim=1) for own in members], dim=1)
        torch.testing.assert_close(scores.softmax(dim=1), means / means.sum(dim=1, keepdim=True))
        for row, chosen, output in zip(logits, means.argmax(dim=1), prediction["predicted_output"], strict=True):
            assert output == members[chosen][row[members[chosen]].argmax()]


def test_each_pair_counts_on_the_stimuli_that_both_saw():
    rng = np.random.default_rng(0)
    network, *people = np.where(rng.random((4, 60)) < 0.2, np.nan, rng.random((4, 60)) < 0.7)

    def kappa(one, other):
        both = ~np.isnan(one + other)
        return cohen_kappa_score(one[both], other[both])

    with_people, among = consistency_with(network, np.array(people)), consistency_among(np.array(people))
    assert np.nanmean(with_people) == pytest.approx(np.mean([kappa(network, person) for person in people]))
    assert np.nanmean(among) == pytest.approx(np.mean([kappa(*pair) for pair in combinations(people, 2)]))
    assert np.isnan(with_people[np.isnan(network)]).all()


def test_a_network_that_never_errs_has_an_uncertain_consistency_of_0():
    values = consistency_with(np.ones(160), 1.0 * (np.random.default_rng(0).random((4, 160)) < 0.9))
    assert values.mean() == pytest.approx(0) and values.std() / 160**0.5 > 0.01


@pytest.mark.parametrize("scenario", [ShapeBiases((0.2, 0.25), (0.7, 0.65)), Consistencies((0.85, 0.9), 0.9, (0.2, 0))])
def test_the_intervals_cover(scenario):
    assert scenario.coverage(np.random.default_rng(0), 300, 1, 160).min() >= 0.93
