import shutil
from collections import Counter

import pytest
from PIL import Image

from lpbench import UserError
from lpbench_plugins.datasets.image_folder import ImageFolder


@pytest.fixture
def catalog(tmp_path):
    """Make folders of so many photos, and list them. Listing decodes nothing, so the files stay empty."""

    def make(folders, **options):
        for folder, count in folders.items():
            (tmp_path / "data" / folder).mkdir(parents=True, exist_ok=True)
            for number in range(count):
                (tmp_path / "data" / folder / f"{number}.png").touch()
        found = ImageFolder(path=tmp_path / "data", **options).catalog()
        assert str(tmp_path) not in " ".join(found.notes)
        return found

    return make


def sizes(catalog):
    return {split: dict(Counter(s.label for s in samples)) for split, samples in catalog.splits.items()}


def names(catalog):
    return {split: [sample.name for sample in samples] for split, samples in catalog.splits.items()}


def test_a_class_missing_from_one_split_shifts_no_other(catalog):
    found = catalog({"train/a": 10, "train/b": 1, "train/c": 20, "val/a": 2, "val/c": 3})
    assert found.classes == ["a", "b", "c"]
    assert sizes(found) == {"train": {0: 9, 1: 1, 2: 18}, "val": {0: 1, 2: 2}, "test": {0: 2, 2: 3}}
    assert all(name.startswith("train/") for name in names(found)["val"])
    assert not set(names(found)["val"]) & set(names(found)["train"])


@pytest.mark.parametrize(
    ("folders", "options", "origins"),
    [
        (["Training", "VALID", "Testing"], {}, {"train": "Training", "val": "VALID", "test": "Testing"}),
        (["train", "test"], {}, {"train": "train", "val": "train", "test": "test"}),
        (["train", "validation"], {"val": 0}, {"train": "train", "test": "validation"}),
        (["val", "test"], {}, {"val": "val", "test": "test"}),
        (["val"], {}, {"val": "val", "test": "val"}),
        (["test"], {}, {"test": "test"}),
        (["train"], {}, {"train": "train", "val": "train", "test": "train"}),
    ],
)
def test_where_each_split_comes_from(catalog, folders, options, origins):
    found = catalog({f"{folder}/{label}": 5 for folder in folders for label in "ab"}, **options)
    tops = {split: {name.split("/")[0] for name in part} for split, part in names(found).items()}
    assert tops == {split: {folder} for split, folder in origins.items()}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"train": {0: 14, 1: 1}, "val": {0: 2, 1: 1}, "test": {0: 4, 1: 1}}),
        ({"test": 1}, {"test": {0: 20, 1: 3}}),
        ({"test": 0, "val": 0}, {"train": {0: 20, 1: 3}}),
        ({"test": 0.7, "val": 0.3}, {"val": {0: 6, 1: 1}, "test": {0: 14, 1: 2}}),
        ({"test": 0.89, "val": 0.1}, {"train": {0: 1, 1: 1}, "val": {0: 2, 1: 1}, "test": {0: 17, 1: 1}}),
    ],
)
def test_every_class_reaches_every_split_with_a_share(catalog, options, expected):
    found = catalog({"a": 20, "b": 3}, **options)
    assert sizes(found) == expected
    assert len({name for part in names(found).values() for name in part}) == 23


def test_shares_above_one_are_refused(tmp_path):
    with pytest.raises(ValueError, match="more than 1"):
        ImageFolder(path=tmp_path, test=1, val=0.1)


def test_the_split_depends_on_the_seed_and_names_only(catalog, tmp_path):
    first = names(catalog({"b": 20, "c": 20}))
    shutil.copytree(tmp_path / "data", tmp_path / "copy")
    assert names(ImageFolder(path=tmp_path / "copy").catalog()) == first
    assert names(catalog({}, split_seed=1)) != first
    assert names(catalog({"a": 5}))["test"][1:] == first["test"]


def test_hidden_and_system_files_change_nothing(catalog, tmp_path):
    before = catalog({"a": 4, "b": 4})
    for name in (".DS_Store", "a/._0.png", "b/Thumbs.db"):
        (tmp_path / "data" / name).touch()
    after = catalog({".ipynb_checkpoints": 1, "__MACOSX/a": 4, "a/.ipynb_checkpoints": 1})
    assert (after.classes, after.splits, after.notes) == (before.classes, before.splits, before.notes)


def test_names_are_composed_and_still_find_their_files(catalog, tmp_path):
    catalog({"Zoe\u0308 B": 1, "猫": 1}, test=1)
    Image.new("RGB", (3, 2), (1, 2, 3)).save(tmp_path / "data/Zoe\u0308 B/0.png")
    found = catalog({}, test=1)
    good, empty = found.splits["test"]
    assert (found.classes, good.name) == (["Zo\u00eb B", "猫"], "Zo\u00eb B/0.png")
    assert found.read(good).pixels.tolist() == [[[1, 2, 3]] * 3] * 2
    with pytest.raises(UserError, match=r"猫.0\.png"):
        found.read(empty)


@pytest.mark.parametrize(
    ("folders", "options", "expected"),
    [
        ({"": 10}, {}, {"train": 7, "val": 1, "test": 2}),
        ({"": 2, "a": 3, "val/b/c": 5}, {"labelled": False, "test": 0, "val": 0}, {"train": 10}),
        ({"train": 10, "test": 4}, {}, {"train": 9, "val": 1, "test": 4}),
    ],
)
def test_photos_without_classes(catalog, folders, options, expected):
    found = catalog(folders, **options)
    assert found.classes == []
    assert sizes(found) == {split: {-1: count} for split, count in expected.items()}


@pytest.mark.parametrize(
    ("folders", "classes", "note"),
    [
        ({"a": 3, "b": 3, "": 2}, ["a", "b"], "Left out 2 photos beside the class folders"),
        ({"train/a": 3, "test/a": 1, "extra": 4}, ["a"], "Left out 4 photos outside the split folders"),
        ({"car": 3, "train": 3}, ["car", "train"], "read as a class"),
        ({"a/2019": 3, "b": 3}, ["a", "b"], "count toward that class: 3 photos"),
        ({"train/a": 3, "test/b": 1}, ["a", "b"], "No training photos for 1 class: 'b'"),
    ],
)
def test_odd_layouts_are_noted(catalog, folders, classes, note):
    found = catalog(folders)
    assert found.classes == classes
    assert note in " ".join(found.notes)


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        ({"a": 0}, "no photos"),
        ({"a": 9, "rare": 2}, "'rare'.*`val: 0`.*`test: 1`"),
        ({"val/a": 3, "validation/a": 3}, "both 'val' and 'validation'"),
        ({"train/a": 3, "holdout/a": 3}, "mixes split folders.*'holdout'"),
        ({"train/a": 3, "test": 3}, "test has no class folders"),
        ({"Images/a": 3, "Images/b": 3}, "Images would be the only class"),
        ({"a/train": 3, "a/test": 3, "b/train": 3}, "split folders inside"),
    ],
)
def test_ambiguous_layouts_are_refused(catalog, folders, message):
    with pytest.raises(UserError, match=message):
        catalog(folders)


@pytest.mark.parametrize("path", ["face", "face/train"])
def test_a_missing_folder_gets_the_nearest_name(tmp_path, path):
    (tmp_path / "faces").mkdir()
    with pytest.raises(UserError, match="Did you mean 'faces'"):
        ImageFolder(path=tmp_path / path).check()
