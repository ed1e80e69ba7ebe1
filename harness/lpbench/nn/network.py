"""A mapping and a backbone as one module."""

from contextlib import nullcontext
from typing import Self

import torch
from torch import Tensor, nn

from lpbench.contracts.component import Size
from lpbench.contracts.dataset import Batch
from lpbench.contracts.evaluation import Framing
from lpbench.contracts.gaze import Gaze
from lpbench.contracts.mapping import Mapping
from lpbench.imaging import disc, resize, send
from lpbench.nn.body import Body
from lpbench.nn.wrapping import wrap_padding


class Network(nn.Module):
    """RGB [B, 3, H, W] in [0, 1], and optionally a gaze of K looks, to logits [B * K, classes].

    It takes `body` over, and wraps its padding if the mapping asks for that.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, body: Body, mapping: Mapping, size: Size, resolution: int, framing: Framing) -> None:
        super().__init__()
        if any(mapping.wrapped_axes()):
            wrap_padding(body, mapping.wrapped_axes())
        with torch.random.fork_rng([]):
            # A grid that is drawn at random must be the same one when the network is loaded again.
            torch.default_generator.manual_seed(0)
            self.mapper = mapping.build(size, resolution)
        self.align = mapping.build_alignment(size) or nn.Identity()
        self.body = body
        self.size, self.resolution, self.framing = size, resolution, framing
        self.frames_views = False
        """Frame each view around its fixation, and leave the picture whole."""
        self.mixed_precision: torch.dtype | None = None
        self.memory_format = torch.preserve_format
        self.register_buffer("mean", torch.tensor(body.mean).view(1, -1, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(body.std).view(1, -1, 1, 1), persistent=False)

    @property
    def classes(self) -> list[str]:
        """The name of each output."""
        return self.body.classes

    def run_on(
        self, device: torch.device, memory_format: torch.memory_format, mixed_precision: torch.dtype | None
    ) -> Self:
        """Move to a device, and run the backbone there in this layout and precision."""
        self.to(device)
        for parameter in self.parameters():
            if parameter.ndim == 4:
                parameter.data = parameter.data.to(memory_format=memory_format)
        self.memory_format, self.mixed_precision = memory_format, mixed_precision
        return self

    def run_like(self, other: "Network") -> Self:
        return self.run_on(other.mean.device, other.memory_format, other.mixed_precision)

    def targets(self, batch: Batch) -> Tensor:
        """int64 [B]: the output that stands for each image's class, or -1."""
        return self.outputs_of(batch.classes)[batch.labels]

    def outputs_of(self, classes: list[str]) -> Tensor:
        """int64 [len(classes) + 1]: each class's output or -1, and a last -1 for the label -1."""
        position = {name: index for index, name in enumerate(self.classes)}
        outputs = torch.tensor([*(position.get(name, -1) for name in classes), -1])
        return send(outputs, self.mean.device)

    def frame(self, images: Tensor) -> Tensor:
        """The images as this network's framing leaves them."""
        return images * disc(images) if self.framing == "disc" else images

    def see(self, images: Tensor, gaze: Gaze | None = None) -> Tensor:
        """The views [B * K, 3, *size] in [0, 1], before normalisation."""
        if not images.is_floating_point() or images.ndim != 4:
            raise ValueError(f"expected floats [B, 3, H, W] in [0, 1], not {images.dtype} {list(images.shape)}")
        gaze = Gaze.center(images) if gaze is None else gaze
        if gaze.xy.shape != (*gaze.ratio.shape, 2) or gaze.xy.ndim != 3 or gaze.xy.shape[0] != images.shape[0]:
            shapes = f"{list(gaze.xy.shape)} and {list(gaze.ratio.shape)}"
            raise ValueError(f"{images.shape[0]} images need a gaze of xy [B, K, 2] and ratio [B, K], not {shapes}")
        with nullcontext() if images.is_meta else torch.autocast(images.device.type, enabled=False):
            images = images.to(torch.promote_types(images.dtype, torch.float32))
            if not self.frames_views:
                return self.mapper(self.frame(resize(images, self.resolution)), gaze)
            views = self.mapper(images, gaze)
            if self.framing == "full":
                return views
            window = self.frame(images.new_ones(1, 3, self.resolution, self.resolution))
            return views * self.mapper(window, Gaze.center(window))

    def encode(self, views: Tensor) -> Tensor:
        """Views in [0, 1] to features [N, D]."""
        normalised = ((self.align(views) - self.mean) / self.std).to(self.mean.dtype, memory_format=self.memory_format)
        with self._autocast():
            return self.body.features(normalised).to(self.mean.dtype)

    def classify(self, features: Tensor) -> Tensor:
        """Features [N, D] to logits [N, classes]."""
        return self.body.classify(features)

    def forward(self, images: Tensor, gaze: Gaze | None = None) -> Tensor:
        return self.classify(self.encode(self.see(images, gaze)))

    def _autocast(self) -> torch.autocast | nullcontext[None]:
        if self.mixed_precision is None:
            return nullcontext()
        return torch.autocast(self.mean.device.type, self.mixed_precision)
