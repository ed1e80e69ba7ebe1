"""The device, and the other ranks if torchrun started some."""

from __future__ import annotations

import os
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from lpbench.errors import UserError
from lpbench.files import locked
from lpbench.nn import Precision
from lpbench.wording import counted

T = TypeVar("T")

_DTYPES = {"fp32": None, "bf16": torch.bfloat16, "fp16": torch.float16}
_CUBLAS_WORKSPACE, _REPEATABLE_WORKSPACES = "CUBLAS_WORKSPACE_CONFIG", (":4096:8", ":16:8")


def _of_this_rank(device: torch.device) -> torch.device:
    ranks, count = int(os.environ.get("LOCAL_WORLD_SIZE", 1)), torch.get_device_module(device).device_count()
    if ranks == 1:
        return device
    if device.index is not None:
        raise UserError(f"LPBENCH_DEVICE={device} would put all {ranks} ranks on one GPU. Leave out its number.")
    if ranks > count:
        raise UserError(
            f"torchrun started {ranks} ranks on this machine, which has {counted(count, 'GPU')}. "
            "Lower `--nproc-per-node`, or set LPBENCH_DEVICE=cpu."
        )
    return torch.device(device.type, int(os.environ["LOCAL_RANK"]))


def _find_device() -> torch.device:
    name = os.environ.get("LPBENCH_DEVICE") or (
        "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    )
    try:
        device = torch.device(name)
        return torch.empty(0, device=device if device.type == "cpu" else _of_this_rank(device)).device
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"The device '{name}' can't be used: {error} LPBENCH_DEVICE chooses another.") from None


def _fastest_precision(device: torch.device) -> str:
    """bf16 only where the hardware has it: emulated, it is many times slower than fp32."""
    if has_bf16 := getattr(torch.get_device_module(device), "is_bf16_supported", None):
        return "bf16" if has_bf16(including_emulation=False) else "fp16"
    has_instructions = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return "bf16" if has_instructions and torch.backends.mkldnn.is_available() else "fp32"


@contextmanager
def _kernel_choice(deterministic: bool) -> Iterator[None]:
    """The fastest kernels, or those that repeat exactly. The caller's settings come back afterwards."""
    cudnn, workspace = torch.backends.cudnn, os.environ.get(_CUBLAS_WORKSPACE)
    with ExitStack() as undo:
        if deterministic:
            mode = torch.get_deterministic_debug_mode()
            undo.callback(torch.use_deterministic_algorithms, mode > 0, warn_only=mode == 1)
            torch.use_deterministic_algorithms(True)
        if deterministic and workspace not in _REPEATABLE_WORKSPACES:
            undo.callback(os.environ.update, {} if workspace is None else {_CUBLAS_WORKSPACE: workspace})
            undo.callback(os.environ.pop, _CUBLAS_WORKSPACE)
            os.environ[_CUBLAS_WORKSPACE] = _REPEATABLE_WORKSPACES[0]
        # By default, recent GPUs convolve float32 with 10 bits, which would hide an exact invariance.
        if cudnn.conv.fp32_precision == "tf32":  # type: ignore[attr-defined]
            undo.callback(setattr, cudnn, "allow_tf32", True)
            cudnn.allow_tf32 = False
        undo.callback(setattr, cudnn, "benchmark", cudnn.benchmark)
        # Timing the kernels may pick another one each time.
        cudnn.benchmark = not torch.are_deterministic_algorithms_enabled()
        yield


@contextmanager
def _process_group(device: torch.device) -> Iterator[tuple[int, int]]:
    """This rank, and how many there are. A group that the caller made is used, and left open."""
    with ExitStack() as undo:
        has_ranks = int(os.environ.get("WORLD_SIZE", 1)) > 1
        if has_ranks and not dist.is_initialized():
            # Ranks wait while the first holds out for a lock or decodes a large dataset.
            dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=12))
            undo.callback(dist.destroy_process_group)
        yield (dist.get_rank(), dist.get_world_size()) if has_ranks else (0, 1)


@dataclass(frozen=True)
class Runtime:
    """Where and in what precision this process computes, and its place among the ranks."""

    device: torch.device
    precision: str
    rank: int = 0
    world_size: int = 1

    @staticmethod
    @contextmanager
    def start(precision: str, deterministic: bool = False) -> Iterator[Runtime]:
        with _kernel_choice(deterministic):
            device = _find_device()
            alone = Runtime(device, _fastest_precision(device) if precision == "auto" else precision)
            with alone.selected(), _process_group(device) as (rank, world_size):
                yield replace(alone, rank=rank, world_size=world_size)

    def selected(self) -> AbstractContextManager[None]:
        """Make the device this thread's current one. Every thread starts on the first GPU."""
        return torch.accelerator.device_index(self.device.index)

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    @property
    def backbone_precision(self) -> Precision:
        layout = torch.contiguous_format if self.device.type == "mps" else torch.channels_last
        return Precision(layout, _DTYPES[self.precision])

    def describe(self) -> str:
        return f"{self._describe_device()}, {self.precision}" + f", {self.world_size} ranks" * (self.world_size > 1)

    def _describe_device(self) -> str:
        if self.device.type == "cpu":
            return f"CPU ({platform.machine()}, {counted(torch.get_num_threads(), 'thread')})"
        name_of = getattr(torch.get_device_module(self.device), "get_device_name", None)
        return name_of(self.device) if name_of else self.device.type.upper()

    def locked(self, path: Path) -> AbstractContextManager[None]:
        """The first rank holds locks for all."""
        return locked(path) if self.is_main else nullcontext()

    def all_gather(self, value: T) -> list[T]:
        """Every rank's value. It is also where ranks wait for each other."""
        values = [value] * self.world_size
        if self.world_size > 1:
            dist.all_gather_object(values, value)
        return values

    def broadcast(self, value: T) -> T:
        """The first rank's value."""
        return self.all_gather(value)[0]

    def all_reduce(self, tensor: Tensor) -> Tensor:
        if self.world_size > 1:
            dist.all_reduce(tensor)
        return tensor

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Seed torch's own generators, for initial weights and dropout, and give the caller's state back."""
        devices = [] if self.device.type == "cpu" else [self.device.index or 0]
        with torch.random.fork_rng(devices, device_type=self.device.type if devices else "cuda"):
            # `torch.manual_seed` would also reseed every other GPU.
            torch.default_generator.manual_seed(seed)
            if devices:
                torch.get_device_module(self.device).manual_seed(seed)
            yield
