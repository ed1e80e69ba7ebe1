"""What a run tells the terminal."""

import os
import sys

from tqdm import tqdm


def _is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"


def say(text: str) -> None:
    if _is_first_rank():
        tqdm.write(text, file=sys.stderr)


def bar(title: str, total: int, unit: str) -> tqdm:
    """A bar with the time left. In a log file it is drawn twice a minute."""
    interval = 0.3 if sys.stderr.isatty() else 30
    return tqdm(
        desc=title,
        total=total,
        unit=unit,
        leave=False,
        smoothing=0.02,
        dynamic_ncols=True,
        mininterval=interval,
        maxinterval=60,
        disable=not (total and _is_first_rank()),
    )
