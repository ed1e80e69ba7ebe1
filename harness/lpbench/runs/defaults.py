"""What a suite leaves unsaid, taken from the weights that its arms start from."""

from collections.abc import Mapping
from typing import Any, TypeVar

from lpbench.contracts.backbone import Backbone
from lpbench.contracts.component import Size
from lpbench.contracts.dataset import Dataset
from lpbench.errors import UserError
from lpbench.registry import Registry
from lpbench.runs.own_weights import backbones_in, own_weights
from lpbench.runs.provenance import Setup, source_digest
from lpbench.runs.stored_stages import shared_stages, stored_stage
from lpbench.suite.model import STAGES, Suite, about_arm
from lpbench.wording import listed, setting

T = TypeVar("T")


def _setup_of(backbone: Backbone) -> Setup | None:
    weights = own_weights(backbone)
    return weights.setup if weights else None


def _is_written(suite: Suite, arm: str, key: str) -> bool:
    return getattr(suite.arms[arm], key) is not None or key in suite.model_fields_set


def _has_crop(dataset: Dataset) -> bool:
    return "crop" in dataset.model_fields_set or dataset.crop != 1


def _agreed(values: list[T | None]) -> T | None:
    known = set(values) - {None}
    return known.pop() if len(known) == 1 else None


def _required(key: str, by_arm: Mapping[str, T | None]) -> T | None:
    """The one value that all these arms need."""
    known = {arm: value for arm, value in by_arm.items() if value is not None}
    if len(set(known.values())) > 1:
        values = listed(f"{setting(value)} for {arm}" for arm, value in known.items())
        raise UserError(
            f"The arms need different values of `{key}`: {values}. All arms get the same photos, so score them in "
            f"separate suites, or set `{key}` to choose one value."
        )
    return next(iter(known.values()), None)


def _with_stages(suite: Suite, name: str, registry: Registry) -> Suite:
    recipe, update = suite.recipe(name), dict[str, Any]()
    teachers = {
        key: stored_stage("backbone", value, setup, registry)
        for key, value in recipe.schedule
        if isinstance(value, Backbone) and (setup := _setup_of(value))
    }
    if teachers:
        update["schedule"] = recipe.schedule.model_copy(update=teachers)
    if (setup := _setup_of(recipe.backbone)) is None:
        return suite.with_arm(name, update)
    for key in STAGES:
        if not _is_written(suite, name, key):
            update[key] = stored_stage(key, None, setup, registry)
        elif (given := getattr(recipe, key)) is not None:
            update[key] = stored_stage(key, given, setup, registry)
    suite = suite.with_arm(name, {key: value for key, value in update.items() if value is not None})
    return suite.with_arm(name, {}, shared_stages(suite.recipe(name), setup))


def _with_sizes(suite: Suite, by_arm: Mapping[str, Size | None], shared: Size | None) -> Suite:
    if "size" in suite.model_fields_set:
        return suite
    suite = suite.model_copy(update={"size": shared or suite.size})
    for name, size in by_arm.items():
        if size not in (None, suite.size) and suite.arms[name].size is None:
            suite = suite.with_arm(name, {"size": size})
    return suite


def _resolution(suite: Suite, own: dict[str, Setup], fixed: dict[str, Setup], setups: list[Setup]) -> int | None:
    """That of the weights, unless another arm's view is larger."""
    sizes = {name: suite.recipe(name).size for name in suite.arms}
    others = {name: max(size) for name, size in sizes.items() if name not in own or own[name].size != size}
    needed = {name: setup.resolution for name, setup in fixed.items() if name not in others}
    if resolution := _required("resolution", needed):
        return _required("resolution", needed | {name: side for name, side in others.items() if side > resolution})
    resolution = _agreed([setup.resolution for setup in setups])
    return resolution if resolution and resolution >= max(others.values(), default=0) else None


def _apply_evaluation_defaults(suite: Suite) -> Suite:
    """An evaluation's defaults for its data come before those of any weights."""
    evaluations = []
    for each in suite.evaluations:
        given = each.data or (None if suite.trains else suite.data)
        own = given and each.with_data_defaults(given)
        evaluations.append(each if own is given else each.model_copy(update={"data": own}))
    return suite.model_copy(update={"evaluations": evaluations})


def _apply_checkpoint_defaults(suite: Suite, registry: Registry) -> Suite:
    """The suite with the stages, sizes, framing and crop that its runs' weights were trained with."""
    for name in suite.arms:
        with about_arm(name):
            suite = _with_stages(suite, name, registry)
    recipes = {name: suite.recipe(name) for name in suite.arms}
    setups = [weights.setup for recipe in recipes.values() for _, weights in backbones_in(recipe) if weights.setup]
    own = {name: setup for name, recipe in recipes.items() if (setup := _setup_of(recipe.backbone))}
    # Weights that train on can adapt, and a teacher has a view of its own, so those only say what they prefer.
    fixed = {name: setup for name, setup in own.items() if not recipes[name].trains_backbone}
    if not setups:
        return suite
    suite = _with_sizes(suite, {name: x.size for name, x in own.items()}, _agreed([x.size for x in setups]))
    update: dict[str, Any] = {"resolution": suite.resolution or _resolution(suite, own, fixed, setups)}
    if suite.framing is None:
        framing = _required("framing", {name: setup.framing for name, setup in fixed.items()})
        update["framing"] = framing or _agreed([setup.framing for setup in setups])
    if not _has_crop(suite.data):
        crop = _required("data.crop", {name: setup.crop for name, setup in fixed.items()})
        crop = crop or _agreed([setup.crop for setup in setups if setup.data == source_digest(suite.data)])
        update["data"] = suite.data.model_copy(update={"crop": crop or 1.0})
    return suite.model_copy(update=update)


def _with_crop(suite: Suite, by_arm: Mapping[str, float | None]) -> Suite:
    def cropped(dataset: Dataset) -> Dataset:
        crop = None if _has_crop(dataset) else _required("crop", by_arm)
        return dataset if crop is None else dataset.model_copy(update={"crop": crop})

    uses_data = any(each.data is None and not each.whole_pictures for each in suite.evaluations)
    data, evaluations = cropped(suite.data) if uses_data else suite.data, []
    for each in suite.evaluations:
        if each.whole_pictures:
            own = each.data or (None if data.crop == suite.data.crop else suite.data)
        else:
            own = each.data and cropped(each.data)
        evaluations.append(each.model_copy(update={"data": own}))
    return suite.model_copy(update={"data": data, "evaluations": evaluations})


def apply_pretrained_defaults(suite: Suite) -> Suite:
    """Where no run has trained or will train any arm, the size and the crop that the models were published with."""
    backbones = {name: suite.recipe(name).backbone for name in suite.arms}
    if suite.trains or any(map(_setup_of, backbones.values())):
        return suite
    native = {}
    for name, backbone in backbones.items():
        with about_arm(name):
            native[name] = backbone.native_size()
    suite = _with_sizes(suite, native, _agreed(list(native.values())))
    sizes = {name: suite.recipe(name).size for name in suite.arms}
    if suite.resolution is None and sizes == native:  # so that the photos are resized once, as in publication
        suite = suite.model_copy(update={"resolution": max(map(max, sizes.values()))})
    return _with_crop(suite, {name: backbone.native_crop(sizes[name]) for name, backbone in backbones.items()})


def apply_defaults(suite: Suite, registry: Registry) -> Suite:
    """The defaults that depend on other parts of the suite, except those of published models, which need torch."""
    suite = _apply_checkpoint_defaults(_apply_evaluation_defaults(suite), registry)
    evaluations = [each.with_framing_defaults(suite.source_framing) for each in suite.evaluations]
    return suite.model_copy(update={"evaluations": evaluations})
