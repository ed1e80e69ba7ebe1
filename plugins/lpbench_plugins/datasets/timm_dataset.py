"""Datasets under timm's names: Hugging Face, WebDataset, torchvision and tar files."""

import re
from importlib.util import find_spec
from pathlib import Path

from lpbench import Catalog, Photo, Sample, UserError, suggest
from lpbench_plugins.datasets.files import counted, require, some
from lpbench_plugins.datasets.splitting import SPLIT_OF, SplitDataset
from lpbench_plugins.datasets.timm_archives import tar_source, wds_source
from lpbench_plugins.datasets.timm_sources import (
    TORCH_ARRAYS,
    TORCH_FILES,
    Entry,
    Source,
    hub_source,
    torch_source,
)

MAX_CLASSES = 1_000_000
REFUSED = {
    "hfids": "hfids/ streams, and lpbench needs random access. Use hfds/ with the same name.",
    "tfds": "tfds/ streams, and lpbench needs random access. Use the set's hfds/, wds/ or torch/ form.",
    "torch/folder": "For a folder of photos, use the dataset image_folder.",
    "torch/image_folder": "For a folder of photos, use the dataset image_folder.",
}


def _natural(name: str) -> tuple[list[int | str], str]:
    """timm's order of classes, so that a head trained with timm keeps its meaning."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name.lower()))], name


def _has_label(entry: Entry) -> bool:
    return entry.label is not None and not (isinstance(entry.label, int) and entry.label < 0)


class TimmDataset(SplitDataset):
    """A Hugging Face dataset, WebDataset shards, a torchvision set or tar files, named as in timm."""

    name = "timm_dataset"

    source: str = "tar"
    """timm's name: `hfds/owner/name`, `hfds/` (the one in `root`), `wds/`, `torch/cifar10`, or `tar`."""
    root: Path | None = None
    """The folder of the data, or one tar file. For `hfds/owner/name` it is the cache, and may be left out."""
    train_split: str | None = None
    """The source's split to train on. If none of the three is set, splits are matched by their names."""
    val_split: str | None = None
    """The source's split to validate on. For `wds/`, each of the three may be a pattern such as `a-*.tar`."""
    test_split: str | None = None
    """The source's split to test on."""
    image_key: str | None = None
    """The column (`hfds/`) or extension (`wds/`) of the photo, where there are several."""
    label_key: str | None = None
    """The column (`hfds/`) or JSON field (`wds/`) of the class, where it isn't `label` or the .cls file."""
    download: bool = False
    """Whether `hfds/` and `torch/` may fetch what isn't on this machine."""

    def check(self) -> None:
        reader, name = self._reader()
        advice = REFUSED.get(reader) or REFUSED.get(f"{reader}/{name}")
        if advice:
            raise UserError(advice)
        if reader not in ("hfds", "tar", "torch", "wds"):
            raise UserError(f"Unknown source '{self.source}'. {suggest(reader, ['hfds/', 'tar', 'torch/', 'wds/'])}")
        if reader == "torch" and name not in TORCH_ARRAYS + TORCH_FILES:
            raise UserError(f"timm has no torchvision set '{name}'. {suggest(name, TORCH_ARRAYS + TORCH_FILES)}")
        if reader in ("tar", "torch") and (self.image_key or self.label_key):
            raise UserError("`image_key` and `label_key` are for hfds/ and wds/ sources only.")
        if reader == "hfds" and find_spec("datasets") is None:
            raise UserError("hfds/ needs the package datasets. Run: pip install datasets")
        named = list(self._named().values())
        if len(set(named)) < len(named):
            raise UserError("`train_split`, `val_split` and `test_split` must name different splits.")
        fetched = reader in ("hfds", "torch") and bool(name)
        if self.root is None:
            if not (reader == "hfds" and name):
                raise UserError(f"The source '{self.source}' needs `root`, the place of its files.")
        elif not (fetched and self.download):
            is_archive = reader in ("tar", "wds") and (self.root.is_file() or self.root.suffix == ".tar")
            require(self.root, "file" if is_archive else "folder")

    def catalog(self) -> Catalog:
        self.check()
        source = self._open()
        chosen = self._choose(list(source.splits))
        parts = {split: sorted(source.splits[name](), key=lambda e: e.name) for split, name in chosen.items()}
        unused = sorted(set(source.splits) - set(chosen.values()))
        notes = [f"Splits of the source that are not used: {some(unused)}."] if unused else []

        labelled = any(_has_label(entry) for part in parts.values() for entry in part)
        for split, part in parts.items() if labelled else ():
            parts[split] = [entry for entry in part if _has_label(entry)]
            if lost := len(part) - len(parts[split]):
                notes.append(f"Left out {counted(lost, 'photo')} without a label in '{chosen[split]}'.")
        parts = {split: part for split, part in parts.items() if part}
        entries = {entry.name: entry for part in parts.values() for entry in part}
        if not entries:
            raise UserError(f"There are no photos in {self.root or self.source}.")
        if len(entries) < sum(map(len, parts.values())):
            raise UserError("Some photos are in two splits. Choose splits or patterns that don't overlap.")
        if not labelled:
            notes.append("The photos are read without classes.")

        classes, index = self._classes(list(entries.values()), source) if labelled else ([], {})
        given = {
            split: [Sample(e.name, index[e.label] if labelled else -1, e.stamp) for e in part]
            for split, part in parts.items()
        }
        whole = {"other": "the source as a whole"} if len(source.splits) == 1 else {}
        sources = {split: whole.get(name, f"the source's '{name}'") for split, name in chosen.items()}
        splits, how = self.complete(given, classes, sources)
        return Catalog(classes, splits, lambda sample: Photo(entries[sample.name].load()), notes=notes + how)

    def _reader(self) -> tuple[str, str]:
        reader, _, name = self.source.partition("/")
        return reader.lower() or "tar", name.lower() if reader.lower() == "torch" else name

    def _named(self) -> dict[str, str]:
        names = {"train": self.train_split, "val": self.val_split, "test": self.test_split}
        return {split: name for split, name in names.items() if name}

    def _open(self) -> Source:
        reader, name = self._reader()
        if reader == "hfds":
            return hub_source(name, self.root, self.image_key, self.label_key, self.download)
        assert self.root is not None
        if reader == "torch":
            return torch_source(name, self.root, self.download)
        if reader == "wds":
            return wds_source(self.root, list(self._named().values()), self.image_key, self.label_key)
        return tar_source(self.root)

    def _choose(self, offered: list[str]) -> dict[str, str]:
        """The source's name for each split that it supplies."""
        chosen = self._named()
        for split, name in chosen.items():
            if name not in offered:
                raise UserError(f"`{split}_split`: the source has no split '{name}'. {suggest(name, offered)}")
        if chosen or not offered:
            return chosen
        known = [name for name in offered if name.lower() in SPLIT_OF]
        if not known and len(offered) == 1:
            return {"train": offered[0]}
        chosen = {SPLIT_OF[name.lower()]: name for name in known}
        if not known or len(chosen) < len(known):
            raise UserError(
                f"The source's splits are {some(offered, 10)}. Say which is which with `train_split`, "
                "`val_split` and `test_split`."
            )
        return chosen

    def _classes(self, entries: list[Entry], source: Source) -> tuple[list[str], dict[object, int]]:
        """Numbered labels keep their numbers, so a missing class doesn't shift the others."""
        kinds = {type(entry.label) for entry in entries}
        if kinds == {str}:
            names = sorted({str(entry.label) for entry in entries}, key=_natural)
            return names, {name: label for label, name in enumerate(names)}
        if kinds not in ({int}, {bool}):
            raise UserError("The labels must be all names or all whole numbers, one a photo. Set `label_key`.")
        count = max(int(entry.label or 0) for entry in entries) + 1
        if count > (limit := len(source.classes) or MAX_CLASSES):
            raise UserError(f"A label is {count - 1}, but labels must be below {limit:,}. Set `label_key`.")
        names = source.classes or [str(label) for label in range(count)]
        return names, {label: label for label in range(len(names))}
