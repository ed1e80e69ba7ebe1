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
    batch_limit = 4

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
        from lpbench_plugins.evaluations.fixations import fixation_grid, look, own_look, pictures
        from lpbench_plugins.evaluations.saccade_answers import Views, answers

        logits, places, own = [], [], []
        for picture, name in zip(pictures(images, batch), batch.names, strict=True):
            grids = [(fixation_grid(picture, side, ratio), ratio) for side, ratio in [(1, 1.0), *self.grids]]
            logits.append(torch.cat([look(model, picture, points, ratio) for points, ratio in grids]))
            # In half short sides, so that distances are alike along both axes.
            stretch = picture.new_tensor(picture.shape[:0:-1]) / min(picture.shape[1:])
            places.append(torch.cat([torch.cat([xy * stretch, xy.new_full((len(xy), 1), r)], 1) for xy, r in grids]))
            draws = Draws([name], model.seed, "test", device=images.device)
            own.append(own_look(model, picture, draws, logits[-1][:1]))
        chance = Draws(batch.names, device=images.device).uniform("order", len(places[0]))
        probabilities, targets = torch.stack(logits).softmax(dim=2), model.targets(batch)
        own_logits, own_places = (torch.stack(part) for part in zip(*own, strict=True))
        views = Views(probabilities, torch.stack(places))
        return answers(views, Views(own_logits.softmax(dim=2), own_places), targets, self._looks(), chance)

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
