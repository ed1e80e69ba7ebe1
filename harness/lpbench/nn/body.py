"""What a backbone builds."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class Body(nn.Module, ABC):
    """Normalised views to logits, by way of one feature vector."""

    mean: tuple[float, ...] = (0.5, 0.5, 0.5)
    std: tuple[float, ...] = (0.5, 0.5, 0.5)
    classes: list[str]
    """The name of each output. Datasets' labels find their outputs by name."""
    head_is_trained: bool = False
    """Whether the outputs mean anything before training."""

    @abstractmethod
    def features(self, views: Tensor) -> Tensor:
        """[N, 3, H, W] -> [N, D]."""

    @abstractmethod
    def classify(self, features: Tensor) -> Tensor:
        """[N, D] -> [N, classes]."""

    def forward(self, views: Tensor) -> Tensor:
        return self.classify(self.features(views))
