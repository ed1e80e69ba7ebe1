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
from lpbench.nn.wrapping import wrap_padding
from lpbench_plugins.backbones.timm_backbone import Timm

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


def make_arm(name: str, side: int, wrapped: bool) -> nn.Module:
    torch.manual_seed(0)
    body = Timm(model=name, pretrained=False).build((side, side), None)
    wrap_padding(body, (wrapped, False))
    return body


def expose_branches(body: nn.Module) -> None:
    """Fresh models scale many branches by zero or nearly so, which would hide their seams."""
    with torch.no_grad():
        for name, weight in body.named_parameters():
            if weight.abs().max() < 1e-3 and not name.endswith("bias"):
                weight.normal_(0, 0.02) if weight.squeeze().ndim > 1 else weight.uniform_(0.2, 0.5)


def measure(name: str, side: int, wrapped: bool) -> list[float]:
    """One training step, then how far a quarter and a half roll of the view move the logits."""
    body = make_arm(name, side, wrapped)
    expose_branches(body)
    # Coarse blobs, since a pooled network tells two samples of white noise apart only barely.
    views = nn.functional.interpolate(torch.randn(2, 3, 5, 5), size=side, mode="bilinear")
    views += 0.3 * torch.randn_like(views)
    for layer in body.modules():
        if isinstance(layer, nn.modules.batchnorm._BatchNorm):
            layer.momentum = 0.5  # with the initial statistics, the signal dies out in deep networks
    loss = nn.functional.cross_entropy(body.train()(views), torch.tensor([0, 1]))
    loss.backward()
    if not nn.utils.clip_grad_norm_(body.parameters(), 1.0).isfinite():
        raise ArithmeticError("the gradient is not finite")
    torch.optim.SGD(body.parameters(), lr=1e-3).step()
    body.zero_grad()

    with torch.no_grad():
        logits = body.eval()(views)  # [2, classes]
        torch.testing.assert_close(
            logits, body.model(views), rtol=1e-4, atol=1e-5 * float(logits.abs().max())
        )
        rolled = [body(views.roll(side // parts, 2)) for parts in (4, 2)]
    return [float((other - logits).norm() / logits.norm()) for other in rolled]


def run_family(name: str) -> tuple[int, list[float]]:
    """The side that was used, and the changes of the plain arm and then of the wrapped one."""
    side = SIDE
    try:
        plain = measure(name, side, wrapped=False)
    except UserError as error:
        named = re.search(r"`size: (\d+)` works", str(error))
        if named is None:
            raise
        side = int(named[1])
        plain = measure(name, side, wrapped=False)
    return side, plain + measure(name, side, wrapped=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=timm.models.list_modules())
    parser.add_argument("--sizes", type=Path, help="a JSON file that keeps parameter counts between runs")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    counts = json.loads(arguments.sizes.read_text()) if arguments.sizes and arguments.sizes.exists() else {}

    print("| family | model | M params | size | plain ¼ | plain ½ | wrapped ¼ | wrapped ½ | invariant to |")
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
    """A small change shows nothing if the plain arm's is as small: random weights can ignore their input."""
    for label, plain, wrapped in (("¼", *changes[0::2]), ("½", *changes[1::2])):
        if wrapped < 1e-5:
            return label if plain > 100 * wrapped and plain > 1e-5 else f"{label}, as is the plain arm"
    return "neither"


if __name__ == "__main__":
    sys.exit(main())
