"""`compare` and `preview`."""

from PIL import Image

import lpbench
from lpbench.suite import Request
from lpbench.suite.comparison import Comparison
from lpbench_plugins.backbones.timm_backbone import Timm
from support import cli, write_classes, write_photo


def test_compare_sets_each_model_against_its_own_twin_and_saves_the_suite(tmp_path):
    options = ["--no-pretrained", "--seeds=1", "--epochs=1", "--size=32", "--evaluation=accuracy"]
    done = cli(
        "compare",
        "test_resnet",
        "test_vit",
        *options,
        "--data",
        write_classes(tmp_path / "d"),
        "--out",
        tmp_path / "o",
    )
    assert done.status == 0, done.err
    assert "test_vit logpolar" in done.out
    results = lpbench.load(tmp_path / "o")
    assert {arm.name: arm.baseline for arm in results.manifest.arms} == {
        "test_resnet cartesian": None,
        "test_resnet logpolar": "test_resnet cartesian",
        "test_vit cartesian": None,
        "test_vit logpolar": "test_vit cartesian",
    }
    assert [arm.settings["schedule"]["lr"] for arm in results.manifest.arms] == [3e-3, 3e-3, 3e-4, 3e-4]
    assert "Each differs from its baseline only in: mapping." in (tmp_path / "o/report.md").read_text("utf-8")
    again = cli("run", tmp_path / "o/suite.yaml", "--out", tmp_path / "o")
    assert "4 of 4 runs are finished already" in again.err


def test_compare_takes_pretrained_weights_only_where_they_exist(monkeypatch):
    monkeypatch.setattr(Timm, "working_size", lambda self, wanted: wanted)  # it would download them
    monkeypatch.setattr(Timm, "has_batch_norm", lambda self, side: True)
    mappings = ["polar, {use: polar, outer: 2}"]
    suite = Comparison(["resnet10t", "resnet34d", "resnet200"], mappings, None, 1, None, None, True).suite(
        Request("compare")
    )
    assert [suite.recipe(arm).backbone.pretrained for arm in suite.arms][::3] == [True, True, False]
    assert list(suite.arms)[:3] == ["resnet10t cartesian", "resnet10t polar 1", "resnet10t polar 2"]


def test_set_reaches_every_model():
    request = Request("compare", overrides=("schedule.lr=1e-5",))
    suite = Comparison(["test_resnet", "test_vit"], None, 32, 1, None, None, False).suite(request)
    assert {suite.recipe(arm).schedule.lr for arm in suite.arms} == {1e-5}


def test_without_a_network_the_message_says_how_to_go_on(tmp_path):
    done = cli("compare", "test_resnet", "--out", tmp_path / "o")
    assert done.status == 2
    assert "pretrained" in done.err
    assert "checkpoint" in done.err
    assert not (tmp_path / "o").exists()


def test_preview_draws_a_row_per_mapping_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_photo(tmp_path / "a.jpg", 0, (90, 60))
    one = cli("preview", "a.jpg", "--size=32", "--mapping", "{use: kapoor2024, mask: false}").out.strip()
    every = cli("preview", "a.jpg", "--size=32").out.strip()
    assert (one, every) == ("a-preview.png", "a-preview-2.png")
    assert Image.open(every).height > 3 * Image.open(one).height
    assert cli("preview", "missing.jpg").status == cli("preview", "a.jpg", "--out", one).status == 2
