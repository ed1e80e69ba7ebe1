"""A key follows the code that is used, and no other."""

import importlib
import os
import shutil
import sys
import time

import pytest

from lpbench import UserError
from lpbench.registry import Registry
from lpbench.store.keys import content_digest, dataset_key, key_of
from lpbench.store.modules import check_late_imports
from lpbench.store.source_file import parse_source
from support import OUTSIDE, ROOT, python, run_tiny

PLUGIN = """
import lpbench
{top}

class Mine({base}):
    name = "mine"

    def locate(self, row, col):
        {inside}
        return {grid}(row, col)

@lpbench.hookimpl
def lpbench_components():
    return [Mine]
"""
GRID = "GAIN = 2\n\ndef grid(row, col):\n    return GAIN * col - 1, GAIN * row - 1\n"
BASE = "import lpbench\nGAIN = 2\n\nclass Base(lpbench.GridMapping):\n    pass\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path
    forget_helpers()


def forget_helpers():
    """As a new process would."""
    for name in [name for name in sys.modules if name.startswith("my_")]:
        del sys.modules[name]
    importlib.invalidate_caches()


def write(folder, files, top="", inside="pass", grid="grid", base="lpbench.GridMapping"):
    for name, text in (files | {"plugin.py": PLUGIN.format(top=top, inside=inside, grid=grid, base=base)}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    forget_helpers()


def edit(path, old="GAIN = 2", new="GAIN = 3"):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def mine(folder):
    return Registry.discover([folder / "plugin.py"]).find("mapping", "mine")()


def new_key(folder):
    forget_helpers()
    return key_of(mine(folder))


PACKAGE = {
    "my_package/__init__.py": "from .used import grid\nfrom .unused import other\n",
    "my_package/used.py": "from .deep.grids import grid\n",
    "my_package/unused.py": "other = GAIN = 2\n",
    "my_package/deep/grids.py": GRID,
    "my_namesake/__init__.py": "from .grid import grid\n",
    "my_namesake/grid.py": GRID,
    "my_grid.py": GRID,
    "my_base.py": BASE,
    "my_models/__init__.py": "from . import registered\n",
    "my_models/registered.py": "GAIN = 2\n",
    "my_models/table.py": "grid = None\n",
}


@pytest.mark.parametrize(
    ("used", "plugin"),
    [
        ("my_grid.py", {"top": "from my_grid import grid"}),
        ("my_grid.py", {"top": "from my_grid import *"}),
        ("my_grid.py", {"inside": "import my_grid as g", "grid": "g.grid"}),
        ("my_grid.py", {"top": "import importlib", "grid": "importlib.import_module('my_grid').grid"}),
        ("my_base.py", {"top": "import my_base", "base": "my_base.Base"}),
        ("my_package/deep/grids.py", {"top": "from my_package import grid"}),
        ("my_package/deep/grids.py", {"inside": "import my_package", "grid": "my_package.grid"}),
        ("my_package/deep/grids.py", {"inside": "import my_package.used", "grid": "my_package.used.grid"}),
        ("my_namesake/grid.py", {"top": "from my_namesake import grid"}),
        ("my_models/registered.py", {"top": "from my_models.table import grid"}),
    ],
)
def test_only_the_files_that_a_plugin_uses_change_its_key(folder, used, plugin):
    write(folder, PACKAGE, **plugin)
    before = new_key(folder)
    for name, text in PACKAGE.items():
        if name != used and "GAIN = 2" in text:
            edit(folder / name)
    edit(folder / used, "GAIN = 2", '"""A docstring."""\n\n# A comment.\nGAIN = 2')
    assert new_key(folder) == before
    edit(folder / used)
    assert new_key(folder) != before


def test_a_key_is_the_same_wherever_the_plugin_lies_and_whether_or_not_its_helper_has_loaded(folder, monkeypatch):
    write(folder / "here", {"my_grid.py": GRID}, inside="from my_grid import grid")
    shutil.copytree(folder / "here", folder / "there")
    before = new_key(folder / "here")
    monkeypatch.syspath_prepend(folder / "there")
    mapping = mine(folder / "there")
    assert mapping.locate(1, 0) == (-1, 1)
    assert key_of(mapping) == before
    edit(folder / "here/my_grid.py")
    sys.path.remove(str(folder / "there"))
    assert new_key(folder / "here") != before


@pytest.mark.usefixtures("no_figures")
def test_a_mended_helper_is_trained_again(folder):
    write(folder, {"my_grid.py": GRID.replace("- 1", "+ 5")}, inside="from my_grid import grid")
    settings = {"arms": {"mine": {"mapping": "mine"}}, "schedule": {"use": "plain", "epochs": 8, "lr": 0.03}}
    settings["schedule"] |= {"batch_size": 8}
    blind = run_tiny(folder, folder / "plugin.py", **settings).summary
    write(folder, {"my_grid.py": GRID}, inside="from my_grid import grid")
    mended = run_tiny(folder, folder / "plugin.py", **settings).summary
    assert blind[blind.metric == "top1"].value.item() == pytest.approx(1 / 3)
    assert mended[mended.metric == "top1"].value.item() > 0.6


@pytest.mark.parametrize("keyed_before", [True, False])
def test_a_helper_that_was_edited_after_its_import_is_refused_until_it_is_reloaded(folder, keyed_before):
    write(folder, {"my_grid.py": GRID}, top="import my_grid", grid="my_grid.grid")
    mapping = mine(folder)
    before = key_of(mapping) if keyed_before else None
    edit(folder / "my_grid.py")
    os.utime(folder / "my_grid.py", ns=(time.time_ns(), time.time_ns()))  # the file system's clock is coarser
    with pytest.raises(UserError, match=r"my_grid\.py was edited after"):
        key_of(mapping)
    importlib.reload(sys.modules["my_grid"])
    assert key_of(mapping) == new_key(folder) != before


def test_a_helper_that_was_edited_between_the_key_and_its_import_is_noticed(folder):
    write(folder, {"my_grid.py": GRID}, inside="from my_grid import grid")
    mapping = mine(folder)
    key_of(mapping)
    edit(folder / "my_grid.py")
    check_late_imports()
    mapping.locate(0, 0)
    with pytest.raises(UserError, match="edited while the suite ran"):
        check_late_imports()


def test_a_model_that_a_plugin_registers_with_timm_counts(folder):
    import timm

    source = "import timm\nGAIN = 2\n\n@timm.models.register_model\ndef my_net(**options):\n    return GAIN\n"
    write(folder, {"my_net.py": source})
    keys = []
    with pytest.warns(UserWarning, match="Overwriting"):
        for _ in range(2):
            importlib.import_module("my_net")
            keys.append(key_of(Registry.discover().find("backbone", "timm")(model="my_net", pretrained=False)))
            edit(folder / "my_net.py", "return GAIN", "return GAIN + 1")
            forget_helpers()
    del timm.models._registry._model_entrypoints["my_net"]
    assert keys[0] != keys[1]


def test_a_datasets_reader_is_in_the_key_of_its_cache(tmp_path):
    keys = []
    for text in (OUTSIDE.read_text(), OUTSIDE.read_text().replace("+= 50", "+= 40")):
        (tmp_path / "plugin.py").write_text(text)
        keys.append(dataset_key(Registry.discover([tmp_path / "plugin.py"]).find("dataset", "tints")()))
    assert keys[0] != keys[1]


KEYS = """
import sys
sys.path[:0] = sys.argv[1:]
from lpbench.registry import Registry
from lpbench.store.keys import key_of
find = Registry.discover().find
print(key_of(find("mapping", "logpolar")(), find("schedule", "plain")(), code=["lpbench.training.trainer"]))
print(key_of(find("evaluation", "accuracy")(), code=["lpbench.evaluation.evaluator"]))
"""


def test_edits_to_a_checkout_change_the_keys_that_they_bear_on(tmp_path):
    for package in ("harness/lpbench", "plugins/lpbench_plugins"):
        shutil.copytree(ROOT / package, tmp_path / package.partition("/")[2])
    keys = python(KEYS).split()
    unrelated = ["lpbench/report/verdict.py", "lpbench/cli/commands.py", "lpbench_plugins/mappings/kapoor2024.py"]
    for files, expected in [
        ([*unrelated, "lpbench/results/statistics.py", "lpbench_plugins/__init__.py"], [False, False]),
        (["lpbench_plugins/evaluations/accuracy.py", "lpbench/evaluation/evaluator.py"], [False, True]),
        (["lpbench_plugins/mappings/polar.py"], [True, False]),
        (["lpbench/training/optimizer.py"], [True, False]),
        (["lpbench/nn/network.py"], [True, True]),
    ]:
        for file in files:
            (tmp_path / file).write_text((tmp_path / file).read_text("utf-8") + "\nEDITED = True\n", "utf-8")
        before, keys = keys, python(KEYS, tmp_path).split()
        assert [old != new for old, new in zip(before, keys, strict=True)] == expected, files


def test_a_misspelt_core_module_is_an_error():
    with pytest.raises(ModuleNotFoundError):
        key_of(code=["lpbench.training.trainor"])


def test_the_digest_of_a_file_is_the_same_in_every_python():
    source = b"class A:\n    def f(self, x=None, *, y=0):\n        return f'{x!r:>{y}} of {y:{x}}' '\\u00e9'\n"
    assert parse_source(source).digest == "7b39da4f5b2dc5d163a0208c"  # from Python 3.11, 3.12 and 3.13


@pytest.mark.parametrize("damage", [b"", b"\xff\x00", b"0" * 24, "another memo"])
def test_a_damaged_memo_of_a_digest_is_made_again(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("LPBENCH_CACHE", str(tmp_path / "cache"))
    files = [tmp_path / "a", tmp_path / "b"]
    for file in files:
        file.write_text(file.name)
    digests = [content_digest(file) for file in files]
    memos = [memo for memo in (tmp_path / "cache").rglob("results/*") if not memo.suffix]
    assert len(memos) == 2
    for memo, other in zip(memos, [memo.read_bytes() for memo in memos[::-1]], strict=True):
        memo.write_bytes(other if damage == "another memo" else damage)
    assert [content_digest(file) for file in files] == digests


def test_a_folder_counts_by_every_file_but_hidden_ones_and_runs(tmp_path):
    def digest_after(name, text):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(text)
        return content_digest(tmp_path / "in")

    digests = [digest_after(*edit) for edit in [("a.txt", "1"), ("a.txt", "22"), ("deep/weights", "1")]]
    assert len(set(digests)) == 3
    (tmp_path / "in/deep/loop").symlink_to(tmp_path / "in")
    for name in (".DS_Store", "__pycache__/a.pyc", "runs/out/lpbench_store/manifest.json", "runs/out/report.md"):
        assert digest_after(name, "1") == digests[-1]
