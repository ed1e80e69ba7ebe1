"""The four stages in a row: gaze, mapping, backbone and readout."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Self

import torch
from torch import Tensor, nn

from lpbench.draws import Draws, seed_from
from lpbench.errors import UserError
from lpbench.gaze import Gaze
from lpbench.imaging import resize, send
from lpbench.nn.body import Body, adapt_channels, per_channel
from lpbench.nn.framing import frame, take_views
from lpbench.nn.gazes import GazeModule
from lpbench.nn.precision import Precision, without_autocast
from lpbench.nn.readout import MeanReadout
from lpbench.nn.small_maps import speed_up_small_maps
from lpbench.nn.stems import speed_up_stems
from lpbench.nn.wrapping import wrap_padding

if TYPE_CHECKING:
    from lpbench.contracts.component import Size
    from lpbench.contracts.dataset import Batch
    from lpbench.contracts.evaluation import Framing
    from lpbench.contracts.gaze import GazePolicy
    from lpbench.contracts.mapping import Mapping
    from lpbench.contracts.readout import Readout

_MOST_COMPILED_VARIANTS = 256
_SPEED_UPS = {"cpu": speed_up_small_maps, "cuda": speed_up_stems}


@contextmanager
def _seeded(seed: int) -> Iterator[Tensor]:
    """Each stage has its own stream, so that no stage moves another's initial weights. Yields the first state."""
    with torch.random.fork_rng([]):
        yield torch.default_generator.manual_seed(seed).get_state()


class Network(nn.Module):
    """RGB [B, 3, H, W] in [0, 1] to logits [B, classes] or, given a gaze of K looks, to [B * K, classes].

    Its stages are the modules `gaze` (or `test_gaze` in eval mode), `mapper`, `body` and `readout`. Without a gaze it
    looks once at the centre, and without a readout it averages the looks' logits. It takes `body` over, and wraps
    its padding if the mapping asks for that.
    """

    mean: Tensor
    std: Tensor
    most_views: int | None = None
    """How many views an evaluation may encode at a time, once memory has run out."""

    def __init__(
        self,
        body: Body,
        mapping: Mapping,
        size: Size,
        resolution: int,
        framing: Framing,
        *,
        gaze: GazePolicy | None = None,
        test_gaze: GazePolicy | None = None,
        readout: Readout | None = None,
        seed: int = 0,
        whole_pictures: bool = False,
        precision: Precision | None = None,
    ) -> None:
        """With `whole_pictures`, images keep their size and outline, and the framing masks each look instead."""
        super().__init__()
        self.size, self.resolution, self.framing, self.seed = size, resolution, framing, seed
        self.whole_pictures, self.precision = whole_pictures, precision or Precision()
        with _seeded(seed_from(seed, "gaze")):
            self.gaze = None if gaze is None else gaze.build(resolution)
        self._one_gaze = gaze is not None and gaze.learns and test_gaze in (None, gaze)
        with _seeded(seed_from(seed, "test gaze")):
            self.test_gaze = None if test_gaze is None or self._one_gaze else test_gaze.build(resolution)
        with _seeded(seed) as before:
            self.mapper = mapping.build(size, resolution)
            self.mapper_is_fixed = torch.equal(before, torch.get_rng_state()) and not self.mapper.state_dict()
            """Whether the mapper is the same for every seed."""
        self.body = adapt_channels(body, mapping.view_channels())
        if any(mapping.wrapped_axes()):
            wrap_padding(body, mapping.wrapped_axes())
        self._features: Callable[[Tensor], Tensor] | None = None
        with _seeded(seed_from(seed, "readout")):
            self.readout = MeanReadout() if readout is None else readout.build(len(body.classes))
        for name, values in (("mean", body.mean), ("std", body.std)):
            each = torch.tensor(per_channel(values, body.channels))
            self.register_buffer(name, each.view(1, -1, 1, 1), persistent=False)

    @property
    def classes(self) -> list[str]:
        """The name of each output."""
        return self.body.classes

    @property
    def gaze_in_tests(self) -> GazeModule | None:
        """The module that looks in eval mode; None for one look at the centre."""
        return self.gaze if self._one_gaze else self.test_gaze

    @property
    def _gaze_now(self) -> GazeModule | None:
        return self.gaze if self.training else self.gaze_in_tests

    @property
    def device(self) -> torch.device:
        return self.mean.device

    def run_on(self, device: torch.device) -> Self:
        """Move to a device, with the weights in the layout that its precision asks for."""
        for parameter in self.to(device).body.parameters():
            if parameter.ndim == 4:
                parameter.data = parameter.data.to(memory_format=self.precision.memory_format)
        if device.type in _SPEED_UPS and self.precision.memory_format == torch.channels_last:
            _SPEED_UPS[device.type](self.body)
        return self

    def compile_backbone(self) -> None:
        """Run the backbone through `torch.compile`. This empties the process's cache of compiled functions."""
        # Backbones of one class share a function, and past its limit of variants torch silently stops compiling it.
        torch.compiler.reset()
        # Shapes turn dynamic once they vary, so a resumed run would get other kernels than an unbroken one.
        dynamic = False if torch.are_deterministic_algorithms_enabled() else None
        compiled = torch.compile(self.body.features, dynamic=dynamic)
        self._features = torch._dynamo.config.patch(recompile_limit=_MOST_COMPILED_VARIANTS)(compiled)

    def targets(self, batch: Batch) -> Tensor:
        """int64 [B]: the output that stands for each image's class, or -1."""
        return self.outputs_of(batch.classes)[batch.labels]

    def outputs_of(self, classes: list[str]) -> Tensor:
        """int64 [len(classes) + 1]: each class's output or -1, and a last -1 for the label -1."""
        position = {name: index for index, name in enumerate(self.classes)}
        return send(torch.tensor([*(position.get(name, -1) for name in classes), -1]), self.device)

    def frame(self, images: Tensor) -> Tensor:
        """The images as this network's framing leaves them."""
        return frame(images, self.framing)

    def _source(self, images: Tensor) -> Tensor:
        if not images.is_floating_point() or images.ndim != 4:
            raise ValueError(f"expected floats [B, 3, H, W] in [0, 1], not {images.dtype} {list(images.shape)}")
        images = images.to(torch.promote_types(images.dtype, torch.float32))
        return images if self.whole_pictures else self.frame(resize(images, self.resolution))

    def default_draws(self, images: Tensor) -> Draws:
        """For images without names: fresh numbers in training, and in tests the same ones for every image."""
        if self.training:
            return Draws([str(number) for number in torch.randint(2**62, [len(images)]).tolist()], device=self.device)
        return Draws([""] * len(images), device=self.device)

    def look(self, images: Tensor, draws: Draws | None = None) -> Gaze:
        """Where the network looks by itself."""
        if (stage := self._gaze_now) is None:
            return Gaze.center(images)
        with without_autocast(images.device):
            return stage(self._source(images), draws or self.default_draws(images))

    def see(self, images: Tensor, gaze: Gaze | None = None) -> Tensor:
        """The views [B * K, channels, *size] in [0, 1], before normalisation."""
        stage = self._gaze_now
        frames_looks = self.whole_pictures or (stage is not None and stage.frames_looks)
        with without_autocast(images.device):
            source = self._source(images)
            if gaze is None:
                gaze = Gaze.center(images) if stage is None else stage(source, self.default_draws(images))
            views = take_views(self.mapper, source, gaze, self.resolution, self.framing if frames_looks else "full")
        if views.shape[1] != self.body.channels:
            raise UserError(
                f"the mapping's views have {views.shape[1]} channels. Return that from its `view_channels()`."
            )
        return views

    def _autocast(self, views: Tensor) -> AbstractContextManager[object]:
        return self.precision.autocast(self.device)

    def encode(self, views: Tensor) -> Tensor:
        """Views in [0, 1] to features [N, D]."""
        normalised = (views - self.mean).div_(self.std).to(self.mean.dtype, memory_format=self.precision.memory_format)
        with self._autocast(views):
            return (self._features or self.body.features)(normalised).to(self.mean.dtype)

    def classify(self, features: Tensor) -> Tensor:
        """Features [N, D] to logits [N, classes]."""
        return self.body.classify(features)

    def read_out(self, logits: Tensor, images: int) -> Tensor:
        """From each look's logits [B * K, classes] to each of the B images' [B, classes]."""
        return self.readout(logits.unflatten(0, (images, -1)))

    def features(self, images: Tensor) -> Tensor:
        """[B, D]: the mean of the features of the network's own looks."""
        return self.encode(self.see(images)).unflatten(0, (images.shape[0], -1)).mean(dim=1)

    def forward(self, images: Tensor, gaze: Gaze | None = None) -> Tensor:
        logits = self.classify(self.encode(self.see(images, gaze)))
        return self.read_out(logits, images.shape[0]) if gaze is None else logits
