"""Stratified splits that depend only on a seed and the photos' names."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Any, Self

from pydantic import Field, model_validator

from lpbench import Dataset, Sample, UserError
from lpbench_plugins.datasets.files import counted, some

Splits = dict[str, list[Sample]]

SPLIT_OF = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def draw(seed: int, name: str) -> bytes:
    """A sort key that shuffles. Unlike a permutation, it keeps the others' order when a photo is added."""
    return blake2b(f"{seed}/{name}".encode(), digest_size=8).digest()


def _by_class(samples: Iterable[Sample], seed: int) -> dict[int, list[Sample]]:
    groups = defaultdict(list)
    for sample in sorted(samples, key=lambda sample: draw(seed, sample.name)):
        groups[sample.label].append(sample)
    return dict(sorted(groups.items()))


def _counts(total: int, shares: dict[str, float]) -> dict[str, int]:
    """At least one for each split. The first split takes what rounding leaves over."""
    first, *others = shares
    counts = {split: max(1, int(total * shares[split] + 0.5 + 1e-9)) for split in others}
    while sum(counts.values()) >= total:
        counts[max(counts, key=lambda split: counts[split])] -= 1
    return {first: total - sum(counts.values()), **counts}


def _deal(groups: Iterable[list[Sample]], shares: dict[str, float]) -> Splits:
    splits: Splits = {split: [] for split in shares}
    for group in groups:
        start = 0
        for split, count in _counts(len(group), shares).items():
            splits[split] += group[start : start + count]
            start += count
    return {split: sorted(samples, key=lambda sample: sample.name) for split, samples in splits.items()}


class SplitDataset(Dataset):
    """A dataset that makes those splits which its source doesn't have."""

    val: float = Field(default=0.1, ge=0, le=1)
    """The share of each class that is kept for validation. With `test: 1` it defaults to 0."""
    test: float = Field(default=0.2, ge=0, le=1)
    """The share of each class that is kept for testing, where the data has no test split of its own."""
    split_seed: int = 0
    """Decides which photo goes to which split. The training seeds have no part in that."""

    @model_validator(mode="before")
    @classmethod
    def _test_may_take_all(cls, value: Any) -> Any:
        if isinstance(value, dict) and value.get("test") in (1, "1", "1.0"):
            return {"val": 0, **value}
        return value

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.val + self.test > 1 + 1e-9:
            raise ValueError(f"val ({self.val:g}) and test ({self.test:g}) add up to more than 1: lower one")
        return self

    def divide(self, samples: Sequence[Sample], classes: Sequence[str]) -> tuple[Splits, str]:
        """Split every class by the shares, and say so in a sentence."""
        wanted = {"train": 1 - self.val - self.test, "val": self.val, "test": self.test}
        shares = {split: share for split, share in wanted.items() if share > 1e-9}
        groups = _by_class(samples, self.split_seed)
        small = [label for label, group in groups.items() if len(group) < len(shares)]
        if small:
            what = f"Too few photos in {counted(len(small), 'class')}" if classes else "Too few photos"
            names = f" ({some([classes[label] for label in small], 10)})" if classes else ""
            two = "`val: 0` to need only 2, " if len(shares) == 3 else ""
            raise UserError(
                f"{what}{names}: it takes {len(shares)} to give one each to {', '.join(shares)}. Add photos, "
                f"or set {two}`test: 1` to score every photo, or `test: 0` and `val: 0` to train on all."
            )
        splits = _deal(groups.values(), shares)
        if len(splits) == 1:
            return splits, f"Every photo is in the {next(iter(splits))} split."
        sizes = ", ".join(f"{len(part):,} {split}" for split, part in splits.items())
        within = " within each class" if classes else ""
        return splits, f"The photos were split at random{within} (split_seed {self.split_seed}): {sizes}."

    def complete(self, given: Splits, classes: Sequence[str], sources: dict[str, str]) -> tuple[Splits, list[str]]:
        """Make train, val and test from the splits that the data came with, which `sources` names."""
        if set(given) == {"train"}:
            splits, note = self.divide(given["train"], classes)
            return splits, [f"All photos come from {sources['train']}.", note]

        # Nothing may be tuned on what is scored, so a val split that stands in for test is replaced.
        scored = "test" if "test" in given else "val"
        splits = {**given, "test": given[scored]}
        notes = [f"The test split is {sources[scored]}, whole; the share `test` is not used."]
        if "val" in given and "test" in given:
            notes.append(f"The val split is {sources['val']}.")
        elif "train" in given:
            splits.pop("val", None)
            splits |= self._carve(given["train"])
            held = counted(len(splits.get("val", [])), "photo")
            notes.append(
                f"The val split is {held} taken out of {sources['train']} (split_seed {self.split_seed})."
                if "val" in splits
                else "There is no val split."
            )
        elif "val" in given:
            notes.append("It is the val split too.")

        if "train" in given:
            labels = {sample.label for split in given.values() for sample in split}
            unseen = [classes[label] for label in sorted(labels - {s.label for s in given["train"]})]
            if unseen:
                notes.append(f"No training photos for {counted(len(unseen), 'class')}: {some(unseen)}.")
        return {split: splits[split] for split in ("train", "val", "test") if split in splits}, notes

    def _carve(self, train: list[Sample]) -> Splits:
        groups = _by_class(train, self.split_seed).values()
        large = [group for group in groups if len(group) > 1]
        if not self.val or not large:
            return {}
        val = _deal(large, {"train": 1 - self.val, "val": self.val})["val"]
        held = {sample.name for sample in val}
        return {"train": [sample for sample in train if sample.name not in held], "val": val}
