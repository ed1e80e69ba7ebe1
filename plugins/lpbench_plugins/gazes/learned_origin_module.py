"""The layers of `learned_origin`."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lpbench import Draws, Gaze
from lpbench.imaging import pixel_centers, resize
from lpbench.nn import GazeModule

_MOST_SIDE = 32
"""Of the heat map's input, so that three blocks see a good part of the image at any resolution."""


class LearnedOriginModule(GazeModule):
    def __init__(self, width: int, jitter: float, lr: float) -> None:
        super().__init__()
        self.jitter, self.lr = jitter, lr
        layers: list[nn.Module] = []
        for index in range(3):
            # An even kernel keeps the strided map centred on the image.
            shape = (3, width, 4, 2) if index == 0 else (width, width, 3, 1)
            layers += [nn.Conv2d(*shape, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
        self.blocks = nn.Sequential(*layers).to(memory_format=torch.channels_last)
        # A flat heat map at first, whose centroid is the centre.
        self.heat = nn.Parameter(torch.zeros(1, width, 1, 1))

    def forward(self, images: Tensor, draws: Draws) -> Gaze:
        small = resize(images, min(_MOST_SIDE, *images.shape[-2:])).to(self.heat.dtype)
        heat = F.conv2d(self.blocks(small.contiguous(memory_format=torch.channels_last)), self.heat)[:, 0].float()
        heat = heat.flatten(1).softmax(dim=1).view_as(heat)  # [B, H, W], summing to 1
        x, y = (heat.sum(dim=other) @ pixel_centers(heat.shape[3 - other], heat) for other in (1, 2))
        origin = torch.stack([x, y], dim=1)
        return Gaze.at(origin + draws.uniform("xy", 2, -self.jitter, self.jitter) if self.training else origin)
