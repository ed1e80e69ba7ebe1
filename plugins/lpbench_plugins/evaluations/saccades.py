"""Accuracy after saccades (Jérémie, Daucé and Perrinet 2023, section 3.3), and read-outs that need no label."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from lpbench import Batch, Condition, Evaluation, Metric, Scene

if TYPE_CHECKING:
    from torch import Tensor

    from lpbench.nn import Network

_LOOKS = (1, 2, 3, 5, 10, 20, 40)


class Saccades(Evaluation):
    """One look at the whole picture and grids of closer ones: by default the paper's 59 views."""

    name = "saccades"
    methods_phrase = "accuracy from one look at the whole picture and from grids of closer looks"
    whole_pictures = True
    batch_limit = 16

    grids: list[tuple[Annotated[int, Field(ge=1, le=32)], Annotated[float, Field(gt=0, le=1)]]] = Field(
        default=[(3, 0.6), (7, 0.33)], min_length=1
    )
    """After the central view: each grid's fixations per side, and its views' share of the short side."""

    def _looks(self) -> list[int]:
        views = 1 + sum(side**2 for side, _ in self.grids)
        return [*(count for count in _LOOKS if count < views), views]

    def measure(self, model: Network, images: Tensor, batch: Batch, condition: Condition) -> dict[str, Tensor]:
        import torch

        from lpbench import Draws
        from lpbench_plugins.evaluations.fixations import Scan, look, own_look, pictures
        from lpbench_plugins.evaluations.saccade_answers import Views, answers

        wholes, grids = list(pictures(images, batch)), [(1, 1.0), *self.grids]
        scans = [Scan.grid(picture, side, ratio) for picture in wholes for side, ratio in grids]
        logits = look(model, scans).unflatten(0, (len(batch), -1))
        places = torch.cat([scan.places() for scan in scans]).unflatten(0, (len(batch), -1))
        own = [
            own_look(model, picture, Draws([name], model.seed, "test", device=images.device), central)
            for picture, name, central in zip(wholes, batch.names, logits[:, :1], strict=True)
        ]
        chance = Draws(batch.names, device=images.device).uniform("order", places.shape[1])
        own_logits, own_places = (torch.stack(part) for part in zip(*own, strict=True))
        views, own_views = Views(logits.softmax(dim=2), places), Views(own_logits.softmax(dim=2), own_places)
        return answers(views, own_views, model.targets(batch), self._looks(), chance)

    def metrics(self, scene: Scene) -> list[Metric]:
        guided = Metric(
            name="policy",
            title="accuracy pooling the looks that the policy picks",
            along=("looks", self._looks()),
            view="curve",
            x="looks",
        )
        return [
            Metric(name="base", title="Base: the central view"),
            Metric(name="top_view", title="Top 1: the most confident view"),
            Metric(name="top5_views", title="Top 5: any of the five most confident views", label_assisted=True),
            Metric(name="top_choice", title="Top choice: Base or Top 1, whichever is right", label_assisted=True),
            Metric(name="pooled", title="all views pooled", headline=True),
            guided,
            guided.model_copy(update={"name": "own_gaze", "title": "accuracy pooling looks, led by the arm's gaze"}),
            guided.model_copy(update={"name": "random", "title": "accuracy pooling looks in a random order"}),
        ]

    def notes(self, scene: Scene) -> list[str]:
        return [
            f"{self._looks()[-1]} views of each whole picture. Pooling sums the views' softmax, each weighted by its "
            "width. The policy starts with the central view, and looks next where the views seen so far agreed most "
            "with their pooled answer, favouring wide views and new ground. 'own_gaze' starts with the look that the "
            "arm itself chooses, which is the centre for an arm with a fixed gaze, and goes on to the views nearest to "
            "it. None of these consults the label."
        ]
