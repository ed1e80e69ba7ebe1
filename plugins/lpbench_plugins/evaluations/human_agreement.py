"""Accuracy and error consistency against people's trials, after Geirhos et al. (2021)."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import ValidationInfo, model_validator

from lpbench import Batch, Condition, Dataset, Evaluation, Measurements, Metric, Scene, UserError
from lpbench_plugins.datasets.files import some
from lpbench_plugins.datasets.image_folder import ImageFolder
from lpbench_plugins.datasets.splitting import SplitDataset
from lpbench_plugins.evaluations.error_consistency import consistency_among, consistency_with
from lpbench_plugins.evaluations.experiment_folders import ExperimentFolders, check_same_experiment
from lpbench_plugins.evaluations.own_classes import (
    CATEGORIES,
    outputs_for,
    require_answers,
    score_classes,
    untrained_categories,
)
from lpbench_plugins.evaluations.stimulus_names import parse_name
from lpbench_plugins.evaluations.trial_files import read_trials
from lpbench_plugins.evaluations.trial_matching import Responses, join_trials

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from torch import Tensor

    from lpbench.nn import Network

_AUTHORS_SIDE = 224


def mean_where_shown(shares: np.ndarray) -> np.ndarray:
    """Over the first axis, without NaN. It is NaN where all are."""
    counts = (~np.isnan(shares)).sum(axis=0)
    return np.nansum(shares, axis=0) / np.where(counts, counts, np.nan)


def of_people(metric: Metric, title: str) -> Metric:
    """The same metric of people's answers, as a yardstick."""
    arrays = tuple(f"people_{name}" for name in metric.arrays)
    own = {"name": f"people_{metric.name}", "title": title, "arrays": arrays, "view": "table", "chance": None}
    return metric.model_copy(update=own | {"reference": True, "headline": False})


class AgainstPeople(Evaluation):
    """Has the networks answer as people did in an experiment, and compares the answers if there are trials."""

    trials: Path | None = None
    """A folder of CSV files, or one file, with the columns subj, object_response, category and imagename, and
    optionally condition. Observers without times in `rt` are taken for networks, unless called `subject...`."""
    root: Path | None = None
    """Short for `data` and `trials`: a copy of texture-vs-shape or model-vs-human, or a folder that holds
    `EXPERIMENT` and `trials/EXPERIMENT`."""
    experiment: str | None = None
    """The experiment in `root`, as model-vs-human names it: `cue-conflict`, `edge`, `silhouette`, `contrast`, ..."""

    @model_validator(mode="before")
    @classmethod
    def _expand_root(cls, value: Any, info: ValidationInfo) -> Any:
        """`root` itself is dropped, or every file below it would count in the results' keys."""
        if not isinstance(value, dict) or value.get("root") is None:
            return value
        rest = {key: item for key, item in value.items() if key not in ("root", "experiment")}
        source = {"root": value["root"], "experiment": value.get("experiment", cls.model_fields["experiment"].default)}
        if source["experiment"] is None:
            raise ValueError("with `root`, name an `experiment`, such as edge")
        try:
            stimuli, trials = ExperimentFolders.model_validate(source, context=info.context).find()
        except UserError as error:
            raise ValueError(f"`root`: {error}") from None
        data = rest.get("data") or {}
        if isinstance(data, dict) and "use" not in data:
            data = {"use": ImageFolder.name, "path": stimuli} | data
        return {"trials": trials} | rest | {"data": data}

    def check(self) -> None:
        if self.experiment != type(self).model_fields["experiment"].default:
            raise UserError("`experiment` names folders in `root`. Give `root` too, or remove it.")
        if self.trials is not None:
            read_trials(self.trials)
            if isinstance(self.data, ImageFolder):
                check_same_experiment(self.data.path, self.trials)

    def with_data_defaults(self, dataset: Dataset) -> Dataset:
        """Every stimulus is shown, and shown whole. Drawings resemble each other without being copies."""
        written, defaults = dataset.model_fields_set, dict[str, Any](crop=1.0, copies="identical")
        if isinstance(dataset, SplitDataset) and not written & {"val", "test", "split_by"}:
            defaults |= {"val": 0.0, "test": 1.0}
        if isinstance(dataset, ImageFolder) and any(any(dataset.path.glob(f"{d}session-*/")) for d in ("", "dnn/")):
            defaults["labelled"] = False  # these folders are no classes: the files' names have those
        return dataset.model_copy(update={key: value for key, value in defaults.items() if key not in written})

    def choices(self, classes: list[str]) -> list[str]:
        """What a network may answer: the data's classes and, if they are among the 16 categories, the rest of those."""
        own = {name.lower() for name in classes}
        return [*classes, *(name for name in CATEGORIES if name not in own and own <= CATEGORIES.keys())]

    def categories(self, names: Sequence[str], labels: Iterable[int], classes: list[str]) -> list[str]:
        """The right answer to each stimulus, in lower case."""
        if classes:
            return [classes[label].lower() if label >= 0 else "" for label in labels]
        return [parse_name(name).category for name in names]

    def _categories(self, photos: Scene | Measurements) -> list[str]:
        return self.categories(photos.names, photos.labels, photos.classes)

    def responses(self, photos: Scene | Measurements) -> Responses | None:
        if self.trials is None:
            return None
        return join_trials(read_trials(self.trials), photos.names, self._categories(photos))

    def check_scene(self, scene: Scene) -> None:
        categories = self._categories(scene)
        if "" in categories:
            name = scene.names[categories.index("")]
            raise UserError(f"'{name}' has no category. Give it `data` with a folder for each category.")
        if not scene.classes and (unknown := set(categories) - CATEGORIES.keys()):
            raise UserError(f"'{min(unknown)}' is none of the 16 categories. Give it `data` with a folder for each.")
        require_answers(scene, scene.classes or sorted(set(categories)))
        self.responses(scene)

    def measure(self, model: Network, images: Tensor, batch: Batch, condition: Condition) -> dict[str, Tensor]:
        scores, prediction = score_classes(model(images), model.classes, self.choices(batch.classes))
        return prediction | {"choice": scores.argmax(dim=1)}

    def answers(self, photos: Measurements) -> np.ndarray:
        """[N]: the network's, in lower case."""
        return np.array([name.lower() for name in self.choices(photos.classes)])[photos["choice"].astype(int)]

    def measure_set(self, photos: Measurements, condition: Condition) -> dict[str, ArrayLike]:
        if (responses := self.responses(photos)) is None:
            return {}
        categories = self._categories(photos)
        right, levels = (self.answers(photos) == np.array(categories)).astype(float), responses.shares(categories)
        by_level = {
            "top1": [right + 0 * mean_where_shown(people) for people in levels],
            "people_top1": list(map(mean_where_shown, levels)),
            "error_consistency": [consistency_with(right, people) for people in levels],
            "people_error_consistency": list(map(consistency_among, levels)),
        }
        return {name: np.stack(each, axis=1) if len(each) > 1 else each[0] for name, each in by_level.items()}

    def metrics(self, scene: Scene) -> list[Metric]:
        if (responses := self.responses(scene)) is None:
            return []
        drawn: dict[str, Any] = {"along": ("level", responses.levels), "view": "beside_people", "x": "level"}
        shared: dict[str, Any] = {"headline": True, "labels": ""} | (drawn if len(responses.levels) > 1 else {})
        consistency = Metric(
            name="error_consistency",
            title="error consistency with people",
            descriptive=True,
            bounded=False,
            limits=(-1, 1),
            percent=False,
            **shared,
        )
        offered = [sum(map(bool, outputs_for(self.choices(scene.classes), own))) for own in scene.outputs]
        top1 = Metric(name="top1", title="accuracy", chance=1 / min(offered, default=len(CATEGORIES)), **shared)
        ceiling = [of_people(consistency, "people's error consistency with each other")] * (responses.people > 1)
        return [consistency, *ceiling, top1, of_people(top1, "people's accuracy")]

    def notes(self, scene: Scene) -> list[str]:
        notes = ["A network answers with the category whose outputs have the highest mean softmax."]
        categories = set(self._categories(scene))
        if categories <= CATEGORIES.keys() and (scene.resolution, scene.framing) != (_AUTHORS_SIDE, "full"):
            masked = " and masked to a disc" * (scene.framing == "disc")
            notes.append(
                f"The stimuli are shown at {scene.resolution} px{masked}, so the scores may differ from those "
                f"published, which are for the whole stimuli at {_AUTHORS_SIDE} px."
            )
        if untrained := untrained_categories(sorted(categories), scene.trained_classes):
            notes.append(
                f"The training photos have no class of {some(untrained)}. An arm that was trained on their labels "
                "will seldom give those answers, and its scores here mean little."
            )
        if responses := self.responses(scene):
            notes += [
                *responses.notes,
                "Error consistency (Geirhos et al., 2020) is Cohen's kappa of being right or wrong, averaged over "
                "the people: 0 is chance, and their consistency with each other is the ceiling. Its interval holds "
                "for these people, and not for new ones.",
            ]
        return notes


class HumanAgreement(AgainstPeople):
    """Error consistency with people, and accuracy beside theirs, in each condition of their trials."""

    name = "human_agreement"
    methods_phrase = "accuracy and error consistency (Geirhos et al., 2020) against people's trials in {{ trials }}"

    def check(self) -> None:
        super().check()
        if self.trials is None:
            raise UserError("it needs people's answers. Give it `trials`, or `root` and `experiment`.")
