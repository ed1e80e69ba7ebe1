"""The runs and scorings of a suite, with their keys."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

from lpbench.contracts.evaluation import Evaluation
from lpbench.contracts.schedule import Task
from lpbench.data.opened_dataset import EXAMPLES
from lpbench.data.photo_set import PhotoSet
from lpbench.data.suite_data import SuiteData, dataset_label
from lpbench.devices import Runtime
from lpbench.errors import UserError
from lpbench.evaluation.scoring import Scoring
from lpbench.execution.files_read import with_files_read
from lpbench.execution.seen_photos import SeenPhotos, seen_photos
from lpbench.registry import Registry
from lpbench.runs.defaults import apply_defaults, apply_pretrained_defaults
from lpbench.runs.own_weights import backbones_in, own_weights
from lpbench.runs.provenance import merged
from lpbench.runs.run import Run
from lpbench.runs.teachers import restore_teacher, stored_stages
from lpbench.store.keys import key_of
from lpbench.store.manifest import Manifest
from lpbench.suite import Suite
from lpbench.suite.model import Recipe, about_arm

NAME_AND_DATA = ("id", "data", "split")
"""An evaluation's options that are no part of its method."""

# With all that they import, these modules decide a run's weights and its scores.
_TRAINING_CODE = ("lpbench.runs.run", "lpbench.runs.teachers", "lpbench.training.trainer")
_SCORING_CODE = ("lpbench.evaluation.evaluator",)


@dataclass(frozen=True)
class Plan:
    suite: Suite
    """With the defaults that its weights give filled in."""
    data: SuiteData
    runs: list[Run]
    """Arm by arm, and within an arm seed by seed. Each try of a tuned arm is an arm here."""
    scorings: list[Scoring]
    seen: dict[str, SeenPhotos]
    """By arm: the photos that its checkpoints were trained on."""
    recipe_keys: dict[str, str]
    """By arm: the part of its runs' keys that doesn't depend on the photos, the seed or the devices."""

    @property
    def trained_classes(self) -> frozenset[str]:
        return self.data.trained_classes.union(*(photos.classes for photos in self.seen.values()))

    def runs_of(self, arm: str) -> list[Run]:
        return [run for run in self.runs if run.arm == arm]

    def chosen(self, manifest: Manifest) -> "Plan":
        """What is tested: a tuned arm as its chosen try, and not at all until it has one."""
        names = {
            (arm.name if arm.chosen is None else arm.tries[arm.chosen].name): arm.name
            for arm in manifest.arms
            if not arm.is_undecided
        }
        arms = {name: self.suite.arms[own] for own, name in names.items()}
        source = {"resolution": self.suite.source_side, "framing": self.suite.source_framing}
        return replace(
            self,
            suite=self.suite.model_copy(update={"arms": arms} | source),
            runs=[replace(run, arm=names[run.arm]) for run in self.runs if run.arm in names],
            seen={name: self.seen[own] for own, name in names.items()},
        )


def distinct(runs: list[Run]) -> list[Run]:
    """Arms that differ only in name are one run."""
    first: dict[str, Run] = {}
    return [run for run in runs if first.setdefault(run.key, run) is run]


def _inherited(recipe: Recipe, registry: Registry) -> list[object]:
    """What decides a run through its checkpoints, besides the content of their files."""
    decisive: list[object] = []
    for _, weights in backbones_in(recipe):
        decisive.append(weights.provenance)  # for format 1 it comes from the folder around the file
        if weights.setup is not None and recipe.trains_backbone:
            with suppress(UserError):  # a schedule that needs them as a teacher will say what is wrong
                decisive.append(stored_stages(weights.setup, registry))
    return decisive


def _recipe_key(suite: Suite, arm: str, registry: Registry) -> str:
    recipe = suite.recipe(arm).in_effect()
    with about_arm(arm):
        return key_of(recipe, *_inherited(recipe, registry), code=_TRAINING_CODE)


def _runs(suite: Suite, arm: str, recipe_key: str, data: SuiteData, runtime: Runtime, registry: Registry) -> list[Run]:
    recipe = suite.recipe(arm).in_effect()
    for backbone, weights in backbones_in(recipe):
        backbone.set_restorer(partial(restore_teacher, backbone, weights, registry))
    decisive: list[object] = [recipe_key, suite.source_side, suite.source_framing, suite.precision]
    decisive += [suite.deterministic, data.examples.fingerprint]
    if recipe.trains:
        decisive += [photos.fingerprint for photos in (data.train, data.val) if photos is not None]
        decisive += [runtime.world_size, suite.compile]
    key = key_of(*decisive)
    # An arm that trains nothing is one network, whatever the seed. A random mapping or gaze keeps its weights' seed.
    start = own_weights(recipe.backbone)
    seeds = suite.seeds if recipe.trains else [start.seed if start else 0] * len(suite.seeds)
    classes, side = data.catalog.classes, suite.source_side
    tasks = [Task(classes, seed, recipe.size, side, recipe.backbone, runtime.device) for seed in seeds]
    return [Run(arm, recipe, task, suite.source_framing, key_of(key, task.seed), start) for task in tasks]


@contextmanager
def about_evaluation(evaluation: Evaluation, photos: PhotoSet) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        where = f"evaluation '{evaluation.id or evaluation.name}' on {dataset_label(photos.dataset)}"
        raise UserError(f"{where}: {error}") from None


def _scoring(
    suite: Suite, evaluation: Evaluation, photos: PhotoSet, trained: frozenset[str], runtime: Runtime
) -> Scoring:
    with about_evaluation(evaluation, photos):
        selection = evaluation.select(photos.candidates(trained))
        if not len(selection.kept):
            raise UserError(" ".join(["it leaves out every photo.", *selection.warnings]))
    photos, framing = photos.subset(selection.kept).limited(evaluation.limit), evaluation.framing(suite.source_framing)
    method = with_files_read(evaluation, photos.names, runtime).model_copy(update=dict.fromkeys(NAME_AND_DATA))
    key = key_of(method, photos.fingerprint, framing, code=_SCORING_CODE)
    return Scoring(evaluation.id or evaluation.name, evaluation, photos, framing, key, tuple(selection.warnings))


def _keep_to_validation(data: SuiteData) -> None:
    """For `tune`, which needs validation photos and shows its tries no test photo."""
    if data.val is None:
        raise UserError(
            f"`tune` chooses on the validation split, and {dataset_label(data.examples.dataset)} has no photos in it. "
            "Give the data a share `val`, or a val split that doesn't repeat its training photos."
        )
    # The examples were picked before copies were known, and joining its copy may have moved one to the test split.
    if set(data.examples.names) & {sample.name for sample in data.catalog.splits.get("test", [])}:
        data.examples = data.val.limited(EXAMPLES)


def make_plan(suite: Suite, runtime: Runtime, registry: Registry | None = None) -> Plan:
    """`registry` finds the stages that weights name. By default it has the installed plugins."""
    registry = registry or Registry.discover()
    suite = apply_pretrained_defaults(apply_defaults(suite, registry))
    seen = seen_photos(suite, registry)
    identities = merged([photos.identities for photos in seen.values()])
    data = SuiteData(suite, [identities] if identities else [])
    if suite.tunes:
        _keep_to_validation(data)
    keys = {arm: _recipe_key(suite, arm, registry) for arm in suite.arms}
    runs = [run for arm, key in keys.items() for run in _runs(suite, arm, key, data, runtime, registry)]
    plan = Plan(suite, data, runs, [], seen, keys)
    scored = zip(suite.evaluations, data.scored, strict=True)
    return replace(plan, scorings=[_scoring(suite, *pair, plan.trained_classes, runtime) for pair in scored])
