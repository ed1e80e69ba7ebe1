"""Take the smallest model of every timm family through both arms, and print the table for docs/backbones.md.

    OMP_NUM_THREADS=1 nice python tests/sweep/timm_families.py [FAMILY ...] [--sizes FILE]

It exits with 1 unless 95% of the families run and the rest are refused with a `UserError`.
"""

import argparse
import json
import re
import sys
import warnings
from pathlib import Path
from unittest import mock

import timm
import torch
from torch import Tensor, nn

import lpbench
from lpbench import UserError

SIDE = 128


def count_parameters(name: str) -> int:
    """On the meta device, and without initialising, which takes most of the time there."""
    skipped = {op: lambda tensor, *_, **__: tensor for op in ("uniform_", "normal_", "erfinv_", "clamp_")}
    with torch.device("meta"), mock.patch.multiple(Tensor, **skipped):
        return sum(weight.numel() for weight in timm.create_model(name).parameters())


def smallest(family: str, counts: dict[str, int]) -> str:
    """Toy models that timm keeps for its own tests stand only for their own family, if they have one."""
    names = timm.list_models(module=family)
    names = [name for name in names if not name.startswith("test_")] or names
    for name in names:
        if name not in counts:
            counts[name] = count_parameters(name)
    return min(names, key=counts.__getitem__)


def expose_branches(body: nn.Module) -> None:
    """Fresh models scale many branches by zero or nearly so, which would hide their seams."""
    with torch.no_grad():
        for name, weight in body.named_parameters():
            if weight.abs().max() < 1e-3 and not name.endswith("bias"):
                weight.normal_(0, 0.02) if weight.squeeze().ndim > 1 else weight.uniform_(0.2, 0.5)
            elif (weight == 1).all():  # equal weights would let a wrong mixture of heads pass
                weight.uniform_(0.8, 1.2)


def measure(name: str, side: int, mapping: str) -> list[float]:
    """One training step, then how far a quarter and a half roll of the view's rows move the logits."""
    torch.manual_seed(0)
    network = lpbench.twin(name, mapping=mapping, size=side, pretrained=False)
    expose_branches(network.body)
    # Coarse blobs, since a pooled network barely tells two samples of white noise apart.
    images = nn.functional.interpolate(torch.rand(2, 3, 6, 6), size=network.resolution, mode="bilinear")
    images = 0.8 * images + 0.2 * torch.rand_like(images)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d):
            layer.running_mean.normal_(0, 0.1)  # or a head's norm could be skipped unnoticed
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 0.9  # with the initial statistics, the signal dies out in deep networks
            if layer.affine:
                nn.init.uniform_(layer.bias, 0, 1)  # at zero, they are chaotic and magnify rounding
    nn.functional.cross_entropy(network.train()(images), torch.tensor([0, 1])).backward()
    if not nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
        raise ArithmeticError("the gradient is not finite")
    torch.optim.SGD(network.parameters(), lr=1e-3).step()
    network.zero_grad()

    with torch.no_grad():
        logits, views = network.eval()(images), network.see(images)  # [2, classes], [2, 3, side, side]
        own = network.body.model((views - network.mean) / network.std)
        if not torch.dist(logits, own) <= 1e-4 * own.norm():
            raise ArithmeticError("classify(features(x)) is not the timm model's own output")
        rolled = [network.classify(network.encode(views.roll(side // parts, 2))) for parts in (4, 2)]
    return [float(torch.dist(other, logits) / logits.norm()) for other in rolled]


def run_family(name: str) -> tuple[int, list[float]]:
    """The side that was used, and the changes of the Cartesian arm and then of the log-polar one."""
    side = SIDE
    try:
        plain = measure(name, side, "cartesian")
    except UserError as error:
        named = re.search(r"`size: (\d+)` works", str(error))
        if named is None:
            raise
        side = int(named[1])
        plain = measure(name, side, "cartesian")
    return side, plain + measure(name, side, "logpolar")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=timm.models.list_modules())
    parser.add_argument("--sizes", type=Path, help="a JSON file that keeps parameter counts between runs")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    counts = json.loads(arguments.sizes.read_text()) if arguments.sizes and arguments.sizes.exists() else {}

    print("| family | model | M params | size | Cartesian ¼ | Cartesian ½ | twin ¼ | twin ½ | invariant to |")
    print("|---|---|--:|--:|--:|--:|--:|--:|---|")
    ran = refused = 0
    for family in arguments.families:
        name = smallest(family, counts)
        if arguments.sizes:
            arguments.sizes.write_text(json.dumps(counts))
        try:
            side, changes = run_family(name)
            cells = [str(side), *(f"{change:.0e}" for change in changes), verdict(changes)]
            ran += 1
        except Exception as error:  # one family's failure must not hide the others'
            refused += isinstance(error, UserError)
            outcome = "refused" if isinstance(error, UserError) else f"FAILED, {type(error).__name__}"
            cells = [*[""] * 5, f"{outcome}: {' '.join(str(error).split())[:200]}"]
        print(f"| {family} | {name} | {counts[name] / 1e6:.1f} | {' | '.join(cells)} |", flush=True)
    total = len(arguments.families)
    print(f"\n{ran} of {total} families ran, {refused} were refused and {total - ran - refused} failed.")
    return 0 if ran >= 0.95 * total and ran + refused == total else 1


def verdict(changes: list[float]) -> str:
    """Random weights can all but ignore their input, and then a twin that doesn't move shows nothing."""
    if min(changes[:2]) < 1e-4:
        return "unclear"
    return "¼" if changes[2] < 1e-5 else "½" if changes[3] < 1e-5 else "neither"


if __name__ == "__main__":
    sys.exit(main())
