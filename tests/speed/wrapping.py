"""The speed of a wrapped resnet18's training step on one CPU thread, as a share of the unwrapped one's."""

import statistics
import time
from copy import deepcopy

import timm
import torch

from lpbench.nn.wrapping import wrap_padding


def seconds_per_step(model: torch.nn.Module, optimiser: torch.optim.Optimizer, views: torch.Tensor) -> float:
    start = time.process_time()
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(model(views), torch.arange(len(views))).backward()
    optimiser.step()
    return time.process_time() - start


def main() -> None:
    torch.set_num_threads(1)
    plain = timm.create_model("resnet18", num_classes=40).to(memory_format=torch.channels_last)
    wrapped = deepcopy(plain)
    wrap_padding(wrapped, (True, False))
    arms = [(model, torch.optim.AdamW(model.parameters(), fused=True)) for model in (plain, wrapped)]
    for side, batch, rounds in [(64, 32, 20), (224, 8, 16)]:
        views = torch.randn(batch, 3, side, side).contiguous(memory_format=torch.channels_last)
        # In turns, so that a change in the machine's load reaches both. Each timed step follows one of
        # its own kind, as in training, where the allocator holds blocks of the right sizes.
        pairs = [[[seconds_per_step(*arm, views) for _ in range(2)] for arm in arms] for _ in range(rounds)]
        times = [(first[1], second[1]) for first, second in pairs]
        low, median, high = statistics.quantiles([first / second for first, second in times], n=4)
        step = statistics.median(first for first, _ in times)
        print(f"{side} px, batch {batch}: {median:.2f} (quartiles {low:.2f} to {high:.2f}); {step:.2f} s plain")


if __name__ == "__main__":
    main()
