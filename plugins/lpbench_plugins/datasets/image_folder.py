"""A folder of photos per class, with or without folders for the splits."""

from collections import defaultdict
from pathlib import Path

from lpbench import Catalog, Photo, Sample, UserError
from lpbench.photos import file_stamp, list_photos, read_photo
from lpbench_plugins.datasets.files import by_name, counted, require, some
from lpbench_plugins.datasets.splitting import SPLIT_OF, SplitDataset

WITHOUT_CLASSES = "set `labelled: false` to read every photo without classes"


def _subfolders(names: list[str], depth: int) -> tuple[dict[str, list[str]], list[str]]:
    """The names under each folder at this depth, and those of photos that lie beside the folders."""
    folders: dict[str, list[str]] = defaultdict(list)
    loose: list[str] = []
    for name in names:
        parts = name.split("/", depth + 1)
        (folders[parts[depth]] if len(parts) > depth + 1 else loose).append(name)
    return dict(folders), loose


def _left_out(names: list[str], why: str) -> list[str]:
    return [f"Left out {counted(len(names), 'photo')} {why}: {some(names, 3)}."] if names else []


class ImageFolder(SplitDataset):
    """Your own photos: a folder per class, inside train, val and test folders or not."""

    name = "image_folder"

    path: Path
    """The folder that holds the class folders, or the split folders."""
    labelled: bool = True
    """With false, every photo below `path` is read without a class, and folder names mean nothing."""

    def check(self) -> None:
        require(self.path, "folder")

    def catalog(self) -> Catalog:
        self.check()
        paths = by_name(list_photos(self.path), self.path)
        if not paths:
            raise UserError(f"There are no photos in {self.path} or below it.")

        notes: list[str] = []
        names = list(paths)
        folders = self._split_folders(names, notes) if self.labelled else {}
        if folders:
            below = _subfolders(names, 0)[0]
            parts = {split: below[folder] for split, folder in folders.items()}
        else:
            parts = {"train": names}
        class_of = self._class_of(parts, int(bool(folders)), notes) if self.labelled else {}
        if not class_of:
            notes.append("The photos are read without classes.")

        classes = sorted(set(class_of.values()))
        index = {name: label for label, name in enumerate(classes)}
        given = {
            split: [
                Sample(name, index[class_of[name]] if classes else -1, file_stamp(paths[name]))
                for name in part
                if name in class_of or not classes
            ]
            for split, part in parts.items()
        }
        if folders:
            sources = {split: f"the folder '{folder}'" for split, folder in folders.items()}
            splits, how = self.complete(given, classes, sources)
            notes += how
        else:
            splits, note = self.divide(given["train"], classes)
            notes.append(note)
        return Catalog(classes, splits, lambda sample: Photo(read_photo(paths[sample.name])), notes=notes)

    def _split_folders(self, names: list[str], notes: list[str]) -> dict[str, str]:
        """The folder of each split. Empty where the top level holds classes."""
        below, loose = _subfolders(names, 0)
        others = [folder for folder in below if folder.lower() not in SPLIT_OF]
        folders: dict[str, str] = {}
        for folder in below:
            split = SPLIT_OF.get(folder.lower())
            if split and folders.setdefault(split, folder) != folder:
                raise UserError(
                    f"{self.path} has both '{folders[split]}' and '{folder}', and either could be the "
                    f"{split} split. Merge them, or move one away."
                )
        if not folders:
            return {}
        if others and set(folders) == {"train"} and not _subfolders(below[folders["train"]], 1)[0]:
            # Trains are a class in VOC, COCO and CIFAR-100.
            notes.append(f"The folder '{folders['train']}' holds no folders, so it is read as a class.")
            return {}
        if others and not ("train" in folders and len(folders) > 1):
            raise UserError(
                f"{self.path} mixes split folders ({some(list(folders.values()))}) with other folders of "
                f"photos ({some(others)}). Name the splits train, val and test, point `path` at one folder "
                f"of classes, or {WITHOUT_CLASSES}."
            )
        notes += _left_out(loose + [name for f in others for name in below[f]], "outside the split folders")
        return folders

    def _class_of(self, parts: dict[str, list[str]], depth: int, notes: list[str]) -> dict[str, str]:
        """Each photo's class, from the folder at this depth. Empty where there are no such folders."""
        found = [_subfolders(part, depth) for part in parts.values()]
        class_of = {name: folder for below, _ in found for folder, names in below.items() for name in names}
        if not class_of:
            return {}
        for below, loose in found:
            if not below:
                raise UserError(
                    f"{self.path / loose[0].split('/')[0]} has no class folders, though another split has. "
                    f"Sort its photos into class folders, point `path` at one split, or {WITHOUT_CLASSES}."
                )
        notes += _left_out([name for _, loose in found for name in loose], "beside the class folders")

        classes = set(class_of.values())
        nested = [name for name in class_of if name.count("/") > depth + 1]
        inner = {name.split("/")[depth + 1] for name in nested}
        if len(classes) == 1 and len(inner) > 1:
            only = self.path.joinpath(*nested[0].split("/")[: depth + 1])
            raise UserError(
                f"{only} would be the only class, and it holds more folders ({some(sorted(inner))}). "
                f"If those are the classes or splits, point `path` at it. Otherwise {WITHOUT_CLASSES}."
            )
        if not depth and len(inner) > 1 and all(folder.lower() in SPLIT_OF for folder in inner):
            raise UserError(
                f"{self.path} has its split folders inside other folders, as in '{nested[0]}'. Arrange them "
                f"as split/class/photo, point `path` at a folder that is, or {WITHOUT_CLASSES}."
            )
        if len(classes) == 1:
            notes.append(f"There is only one class, {some(list(classes))}.")
        if nested:
            notes.append(
                f"Folders inside a class folder count toward that class: {counted(len(nested), 'photo')}, "
                f"such as '{nested[0]}'."
            )
        return class_of
