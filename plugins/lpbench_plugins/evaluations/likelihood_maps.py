"""Likelihood maps as localisation (Jérémie, Daucé and Perrinet 2023, sections 2.4 and 3.2)."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from lpbench import Batch, Condition, Evaluation, Metric, Scene, Strip, UserError
from lpbench_plugins.evaluations.label_groups import LabelGroup

if TYPE_CHECKING:
    from torch import Tensor

    from lpbench.nn import Network

_PICTURED = 6


class LikelihoodMaps(Evaluation):
    """The likelihood of a label group, or of the true class, on a grid of fixations, set against the truth."""

    name = "likelihood_maps"
    methods_phrase = (
        "maps of the likelihood of {{ 'the group ' ~ group.name if group else 'the true class' }} on {{ grid }} × {{ "
        "grid }} fixations, with views of {{ ratios }} of the short side"
    )
    whole_pictures = True
    batch_limit = 16

    group: LabelGroup | None = LabelGroup(name="animal")
    """Whose likelihood is mapped: `animal`, `{name: ..., classes: [...]}`, or null for each photo's own class."""
    ratios: list[Annotated[float, Field(gt=0, le=1)]] = Field(default=[0.15, 0.3, 0.45, 0.6], min_length=1)
    """The views' widths, as shares of the picture's short side."""
    grid: int = Field(default=8, ge=2, le=64)
    """Fixations along each side."""
    cells: Literal["fixation", "area"] = "fixation"
    """A cell's truth: that at its fixation or, as in the paper, the mean over its equal share of the picture."""
    threshold: float = Field(default=0.2, gt=0, lt=1)
    """A cell is "in" if its truth is above this."""

    def conditions(self) -> list[Condition]:
        return [{"ratio": ratio} for ratio in self.ratios]

    def check_scene(self, scene: Scene) -> None:
        if not scene.has_truth:
            raise UserError("its photos don't say where the target is. Give it `data: {use: coco, path: ...}`.")
        if self.group is None:
            scene.require_labels()
        else:
            self.group.check_outputs(scene)

    def _maps(self, model: Network, pictures: Iterable[Tensor], targets: Tensor, ratio: float) -> Tensor:
        """[B, grid, grid], row 0 at the top."""
        import torch

        from lpbench_plugins.evaluations.fixations import Scan, look

        logits = look(model, [Scan.grid(picture, self.grid, ratio) for picture in pictures])
        if self.group is not None:
            return self.group.likelihood(logits, model.classes).view(-1, self.grid, self.grid)
        each = logits.softmax(dim=1).unflatten(0, (len(targets), self.grid, self.grid))
        return each[torch.arange(len(targets), device=targets.device), :, :, targets]

    def _inside(self, truth: Tensor, ratio: float) -> Tensor:
        """bool [grid, grid] from the truth, uint8 [H, W]."""
        from lpbench_plugins.evaluations.fixations import fixation_grid
        from lpbench_plugins.evaluations.localisation import truth_at, truth_over_cells

        if self.cells == "area":
            return truth_over_cells(truth, self.grid) > self.threshold
        return truth_at(truth, fixation_grid(truth, self.grid, ratio)).view(self.grid, -1) > self.threshold

    def measure(self, model: Network, images: Tensor, batch: Batch, condition: Condition) -> dict[str, Tensor]:
        import torch

        from lpbench_plugins.evaluations.fixations import pictures
        from lpbench_plugins.evaluations.localisation import score_map

        assert batch.truth is not None
        ratio = float(condition["ratio"])
        # Scoring a map takes many small steps, several of which would wait for a GPU.
        maps = self._maps(model, pictures(images, batch), model.targets(batch), ratio).cpu()
        scores = [
            score_map(values, self._inside(truth, ratio), truth.amax() > 0)
            for values, truth in zip(maps, pictures(batch.truth.cpu(), batch), strict=True)
        ]
        return {name: torch.stack([score[name] for score in scores]) for name in scores[0]}

    def metrics(self, scene: Scene) -> list[Metric]:
        sides = ("likelihood_in", "likelihood_out")
        return [
            Metric(
                name="ratio",
                title="likelihood in over out",
                arrays=sides,
                reducer="ratio",
                percent=False,
                bounded=False,
            ),
            Metric(name="likelihood_in", title="mean likelihood in", percent=False),
            Metric(name="likelihood_out", title="mean likelihood out", percent=False, better="lower"),
            Metric(name="pointing", title="pointing game", headline=True),
            Metric(name="pointing_center", title="pointing game, always the centre", reference=True),
            Metric(name="pointing_chance", title="pointing game, by chance", reference=True),
            Metric(name="auc", title="AUC of in against out, per photo", percent=False),
            Metric(
                name="detection_auc",
                title="AUC of the map's peak, photos with against without",
                arrays=("peak", "shown"),
                reducer="auc",
                percent=False,
            ),
            Metric(
                name="likelihood_absent",
                title="mean likelihood in photos without",
                percent=False,
                better="lower",
            ),
        ]

    def notes(self, scene: Scene) -> list[str]:
        target = "each photo's own class" if self.group is None else f"the group '{self.group.name}'"
        rule = "at its fixation" if self.cells == "fixation" else "averaged over its share of the picture"
        return [
            f"A cell is in if the truth {rule} is above {self.threshold:g}.",
            f"Maps hold the likelihood of {target}, on {self.grid} by {self.grid} fixations. "
            "A ratio is a view's share of the picture's short side. "
            "In, out and the pointing game count the photos that have cells of both kinds.",
        ]

    def illustrate(self, model: Network, batch: Batch) -> list[Strip]:
        from lpbench_plugins.evaluations.fixations import fixation_grid, pictures
        from lpbench_plugins.evaluations.localisation import COLOR_MAP, outlined, overlaid

        assert batch.truth is not None
        ratio = self.ratios[(len(self.ratios) - 1) // 2]
        photos = zip(pictures(batch.floats(), batch), pictures(batch.truth, batch), model.targets(batch), strict=True)
        chosen = sorted(photos, key=lambda photo: not photo[1].any())[:_PICTURED]
        caption = (
            f"Likelihood maps at ratio {ratio:g}, with each value drawn around its fixation and the peak ringed. "
            "The truth is outlined in white."
        )
        truths, maps = [], []
        for picture, truth, target in chosen:
            marked, values = truth > 255 * self.threshold, self._maps(model, [picture], target[None], ratio)[0]
            truths.append(outlined(picture, marked))
            maps.append(outlined(overlaid(picture, values, fixation_grid(picture, self.grid, ratio)), marked))
        scale = (COLOR_MAP, 0, 1, "likelihood")
        return [Strip.of(caption, truths, "truth", shared=True), Strip.of(caption, maps, color_scale=scale)]
