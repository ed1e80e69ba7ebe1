"""Accuracy under rotation, scaling and shifts."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Self, cast

from pydantic import Field

from lpbench import Batch, Condition, Evaluation, Framing, Metric, Scene, Surround, condition_label
from lpbench_plugins.evaluations.accuracy import Classifying

if TYPE_CHECKING:
    from torch import Tensor

    from lpbench.nn import Network


_LEAST_CURVE = 4
_SURROUNDS: dict[Surround, str] = {
    "photo": "the photo's own pixels beyond the crop, continued from its edge where the photo ends",
    "edge": "the image's edge, continued",
    "black": "black",
    "grey": "mid grey",
}
_CONTROL_SCALE, _ENLARGEMENTS = 0.875, (1.15, 1.33)


class _Moving(Evaluation):
    surround: Surround = "photo"
    """What fills the room that the image leaves. `photo` is its own pixels beyond `crop`, and then its edge."""


class Rotating(_Moving):
    """Shows the image at a condition's `angle` and `scale`."""

    disc: bool | None = None
    """Show every arm the image's inscribed disc, upright too, so that no corners betray the angle. By default it
    follows the suite's `framing`, since a network loses accuracy on an outline that it wasn't trained on."""

    def with_framing_defaults(self, suite_framing: Framing) -> Self:
        return self.model_copy(update={"disc": suite_framing == "disc"}) if self.disc is None else self

    def framing(self, suite_framing: Framing) -> Framing:
        return "full" if self.disc is False else "disc"

    def stimulus(self, batch: Batch, condition: Condition) -> Tensor:
        from lpbench.imaging import Canvas, disc

        angle, scale = float(condition.get("angle", 0)), float(condition.get("scale", 1))
        surround = cast(Surround, condition.get("surround", self.surround))
        canvas = Canvas.of(batch, self.framing("disc")).moved(angle, scale, surround=surround)
        images = canvas.image() * canvas.coverage(float(condition["rim"])) if "rim" in condition else canvas.image()
        return images * disc(images) if canvas.framing == "disc" else images

    def notes(self, scene: Scene) -> list[str]:
        shape = "its inscribed disc" if scene.framing == "disc" else "the square"
        return [
            f"The source image is rotated anticlockwise before the gaze and the mapping. Every arm is shown {shape}. "
            f"Around a moved image is {_SURROUNDS[self.surround]}."
        ]


def _alone(at: Condition, condition: Condition) -> tuple[Condition, dict[str, float]]:
    return at, {condition_label(condition): 1.0}


class RotationScale(Rotating, Classifying):
    """Accuracy on a grid of rotations and scales; by default the thesis's 25 cells."""

    name = "rotation_scale"
    methods_phrase = "accuracy at rotations of {{ angles }}° crossed with scales of {{ scales }}"

    angles: list[float] = Field(default=[0, 45, 90, 135, 180], min_length=1, max_length=400)
    """In degrees, anticlockwise."""
    scales: list[Annotated[float, Field(gt=0)]] = Field(
        default=[1, 0.875, 0.75, 0.625, 0.5], min_length=1, max_length=400
    )
    """Of the image; 1 is its own size."""
    controls: bool = True
    """If the grid shrinks the image, also score scale 0.875 under every surround, its black rim without any scaling,
    and two enlargements."""

    def _grid(self) -> list[Condition]:
        return [{"angle": angle, "scale": scale} for scale in self.scales for angle in self.angles]

    def _controls(self) -> dict[str, list[tuple[Condition, Condition]]]:
        """For each kind of control, its rows: what the report calls each, and the condition that it is scored in."""
        if not self.controls or min(self.scales) >= 1:
            return {}
        shrunk: Condition = {"angle": 0, "scale": _CONTROL_SCALE}
        others: list[Condition] = [{"surround": surround} for surround in _SURROUNDS if surround != self.surround]
        return {
            "surround": [
                ({"surround": self.surround}, shrunk),
                *((other, shrunk | other) for other in others),
            ],
            "rim": [({"rim": _CONTROL_SCALE}, {"angle": 0, "scale": 1, "rim": _CONTROL_SCALE})],
            "enlarged": [({"scale": scale}, {"angle": 0, "scale": scale}) for scale in _ENLARGEMENTS],
        }

    def conditions(self) -> list[Condition]:
        grid = self._grid()
        return grid + [cell for rows in self._controls().values() for _, cell in rows if cell not in grid]

    def metrics(self, scene: Scene) -> list[Metric]:
        grid = {"view": "heatmap", "x": "angle", "y": "scale", "pools": [_alone(cell, cell) for cell in self._grid()]}
        accuracies = self.accuracies(scene)
        titles = {"surround": f"at scale {_CONTROL_SCALE}", "rim": "with a black rim, unscaled", "enlarged": "enlarged"}
        return [metric.model_copy(update=grid) for metric in accuracies] + [
            Metric(
                name=f"{metric.name}_{kind}",
                title=f"{metric.title} {titles[kind]}",
                arrays=metric.arrays or (metric.name,),
                pools=[_alone(*row) for row in rows],
                variants="surround" if kind == "surround" else "",
            )
            for metric in accuracies
            for kind, rows in self._controls().items()
        ]


class RotationSweep(Rotating, Classifying):
    """Accuracy against the angle, all the way round, and at each image's worst angle."""

    name = "rotation_sweep"
    methods_phrase = "accuracy at rotations all the way round in steps of {{ step }}°"

    step: float = Field(default=15.0, ge=0.5, le=180)
    """Degrees between angles, which run from -180 to 180 through 0."""

    def _points(self) -> list[Condition]:
        last = math.floor(180 / self.step)
        return [{"angle": index * self.step} for index in range(-last, last + 1)]

    def conditions(self) -> list[Condition]:
        # -180 and 180 degrees are one stimulus, which is scored once and drawn at both ends.
        return [cell for cell in self._points() if cell["angle"] != -180]

    def metrics(self, scene: Scene) -> list[Metric]:
        turns = {condition_label(cell): 1.0 for cell in self.conditions()}
        points = [_alone(cell, {"angle": 180} if cell["angle"] == -180 else cell) for cell in self._points()]
        metrics = []
        for metric in self.accuracies(scene):
            curve = {"view": "curve", "x": "angle", "pools": points, "uncounted": [{"angle": -180}]}
            metrics.append(metric.model_copy(update=curve))
            arrays, name, title = metric.arrays or (metric.name,), metric.name, metric.title
            pooled = Metric(name=f"{name}_mean", title=f"{title} over all angles", arrays=arrays, pools=[({}, turns)])
            worst = {
                "name": f"{name}_worst",
                "title": f"{title} at each image's worst angle",
                "reducer": "worst",
            }
            metrics += [pooled, pooled.model_copy(update=worst), self._drop(metric)]
        return metrics

    def _drop(self, metric: Metric) -> Metric:
        """Upright less turned, paired by photo. At 180 degrees it is the inversion effect."""
        upright = condition_label({"angle": 0})
        turned = [cell for cell in self.conditions() if cell["angle"] != 0]
        drop = Metric(
            name=f"{metric.name}_drop",
            title=f"{metric.title} lost by rotating",
            arrays=metric.arrays or (metric.name,),
            pools=[(cell, {upright: 1.0, condition_label(cell): -1.0}) for cell in turned],
            better="lower",
            bounded=False,
        )
        if len(turned) < _LEAST_CURVE:
            return drop
        # Without its point at 0, the line would bridge the gap and show a loss there.
        zero: Condition = {"angle": 0}
        pools = sorted([*drop.pools, (zero, {upright: 0.0})], key=lambda pool: float(pool[0]["angle"]))
        return drop.model_copy(update={"pools": pools, "view": "curve", "x": "angle"})


class Translation(_Moving, Classifying):
    """Accuracy with the image shifted off the centre, averaged over directions."""

    name = "translation"
    methods_phrase = "accuracy under shifts of {{ shifts }} half-widths, averaged over {{ directions }} directions"

    shifts: list[Annotated[float, Field(ge=0, le=1)]] = Field(default=[0, 0.05, 0.1, 0.15, 0.2, 0.3], min_length=1)
    """Distances from the centre, in half-widths of the image."""
    directions: int = Field(default=4, ge=1, le=64)
    """Evenly spaced, starting to the right."""

    def conditions(self) -> list[Condition]:
        return [{"shift": shift} for shift in self.shifts]

    def measure(self, model: Network, images: Tensor, batch: Batch, condition: Condition) -> dict[str, Tensor]:
        from lpbench.imaging import Canvas, send

        if not (shift := float(condition["shift"])):
            return self.score(model(images), model, batch)
        angles = [math.tau * index / self.directions for index in range(self.directions)]
        points = send(images.new_tensor([[math.cos(a), -math.sin(a)] for a in angles], device="cpu"), images.device)
        canvas = Canvas.of(batch, model.framing)
        moved = (canvas.moved(shift=shift * xy.expand(len(batch), 2), surround=self.surround) for xy in points)
        scores = [self.score(model(one.image()), model, batch) for one in moved]
        return {
            name: sum((score[name].float() for score in scores), images.new_zeros(())) / len(scores)
            for name in scores[0]
        }

    def metrics(self, scene: Scene) -> list[Metric]:
        return [metric.model_copy(update={"view": "curve", "x": "shift"}) for metric in self.accuracies(scene)]

    def notes(self, scene: Scene) -> list[str]:
        return [
            f"The image moves, and each arm looks by its own gaze. Around the image is {_SURROUNDS[self.surround]}. "
            f"Each shift is the mean of {self.directions} directions."
        ]
