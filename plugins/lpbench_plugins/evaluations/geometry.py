"""Accuracy under rotation, scaling and an off-centre gaze."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from lpbench import Batch, Condition, Framing, Gaze, Metric, Scene, condition_label
from lpbench_plugins.evaluations.accuracy import Classifying

if TYPE_CHECKING:
    from torch import Tensor

    from lpbench.nn import Network


_LEAST_CURVE = 4


class _Turning(Classifying):
    disc: bool = True
    """Show every arm the image's inscribed disc, upright too, since empty corners would betray the angle."""

    def framing(self, suite_framing: Framing) -> Framing:
        return "disc" if self.disc else "full"

    def stimulus(self, batch: Batch, condition: Condition) -> Tensor:
        from lpbench.imaging import turn_and_zoom

        angle, scale = float(condition["angle"]), float(condition.get("scale", 1))
        return turn_and_zoom(batch.floats(), angle, scale, round_=self.disc)

    def notes(self, scene: Scene) -> list[str]:
        shape = "its inscribed disc, black outside" if self.disc else "the square, black where the source ends"
        return [f"The source image is turned anticlockwise before the mapping. Every arm is shown {shape}."]


class RotationScale(_Turning):
    """Accuracy on a grid of rotations and scales; by default the thesis's 25 cells."""

    name = "rotation_scale"

    angles: list[float] = Field(default=[0, 45, 90, 135, 180], min_length=1, max_length=400)
    """In degrees, anticlockwise."""
    scales: list[Annotated[float, Field(gt=0)]] = Field(
        default=[1, 0.875, 0.75, 0.625, 0.5], min_length=1, max_length=400
    )
    """Of the image; 1 is its own size."""

    def conditions(self) -> list[Condition]:
        return [{"angle": angle, "scale": scale} for scale in self.scales for angle in self.angles]

    def metrics(self, scene: Scene) -> list[Metric]:
        grid = {"view": "heatmap", "x": "angle", "y": "scale"}
        return [metric.model_copy(update=grid) for metric in self.accuracies(scene)]


class RotationSweep(_Turning):
    """Accuracy against the angle, all the way round, and at each image's worst angle."""

    name = "rotation_sweep"

    step: float = Field(default=15.0, ge=0.5, le=180)
    """Degrees between angles, which run from -180 to 180 through 0."""

    def conditions(self) -> list[Condition]:
        last = math.floor(180 / self.step)
        return [{"angle": index * self.step} for index in range(-last, last + 1)]

    def metrics(self, scene: Scene) -> list[Metric]:
        # -180 and 180 degrees are one stimulus, which would otherwise count twice.
        turns = {condition_label(cell): 1.0 for cell in self.conditions() if cell["angle"] != -180}
        metrics = []
        for metric in self.accuracies(scene):
            chance = 1 / min(map(len, scene.outputs), default=1) if metric.name == "top1" else 0.5
            curve = {"view": "curve", "x": "angle", "chance": chance, "uncounted": [{"angle": -180}]}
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
        turned = [cell for cell in self.conditions() if cell["angle"] not in (0, -180)]
        drop = Metric(
            name=f"{metric.name}_drop",
            title=f"{metric.title} lost by turning",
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


class Translation(Classifying):
    """Accuracy with the gaze off the centre, averaged over directions."""

    name = "translation"

    shifts: list[Annotated[float, Field(ge=0, le=1)]] = Field(default=[0, 0.05, 0.1, 0.15, 0.2, 0.3], min_length=1)
    """Distances from the centre, in half-widths of the image."""
    directions: int = Field(default=4, ge=1, le=64)
    """Evenly spaced, starting to the right."""

    def conditions(self) -> list[Condition]:
        return [{"shift": shift} for shift in self.shifts]

    def measure(self, model: Network, images: Tensor, batch: Batch, condition: Condition) -> dict[str, Tensor]:
        shift = float(condition["shift"])
        angles = [math.tau * index / self.directions for index in range(self.directions if shift else 1)]
        points = images.new_tensor([[shift * math.cos(angle), -shift * math.sin(angle)] for angle in angles])
        scores = [self.score(model(images, Gaze.at(xy.expand(len(batch), 2))), model, batch) for xy in points]
        return {
            name: sum((score[name].float() for score in scores), images.new_zeros(())) / len(scores)
            for name in scores[0]
        }

    def metrics(self, scene: Scene) -> list[Metric]:
        return [metric.model_copy(update={"view": "curve", "x": "shift"}) for metric in self.accuracies(scene)]

    def notes(self, scene: Scene) -> list[str]:
        return [f"The gaze moves and the image stays. Each shift is the mean of {self.directions} directions."]
