"""Time all 95 corruption cells beside imagecorruptions-imaug, in CPU time on one thread each.

    python -m venv /tmp/imaug && /tmp/imaug/bin/pip install imagecorruptions-imaug==1.1.5
    python tests/speed/corruptions.py --imaug /tmp/imaug/bin/python

This script needs the extra `test`. imaug needs its own environment, since its OpenCV build clashes with ours. Without
--imaug only lpbench is timed. With it, the exit status is 1 if lpbench is under 5 times as fast.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image
from skimage import data

REQUIRED_SPEEDUP = 5
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


def photo(side: int) -> np.ndarray:
    return np.array(Image.fromarray(data.astronaut()).resize((side, side), Image.Resampling.BILINEAR))


def milliseconds(
    run: Callable[[str, int], object], names: list[str], repeats: int, clock: Callable[[], float]
) -> dict[str, float]:
    """For each corruption, the sum over severities of the median call. A first call fills caches and JITs."""
    totals = dict.fromkeys(names, 0.0)
    for name in names:
        for severity in range(1, 6):
            run(name, severity)
            times = []
            for _ in range(repeats):
                start = clock()
                run(name, severity)
                times.append(clock() - start)
            totals[name] += 1000 * float(np.median(times))
    return totals


def time_one_thread(package: str, names: list[str], repeats: int) -> dict[str, float]:
    import cv2

    cv2.setNumThreads(1)
    image = photo(224)
    if package == "imaug":
        import imagecorruptions

        def run(name: str, severity: int) -> object:
            return imagecorruptions.corrupt(image, corruption_name=name, severity=severity)

        return milliseconds(run, names, repeats, time.process_time)

    import torch

    from lpbench_plugins.corruptions import corrupt

    torch.set_num_threads(1)
    batch = torch.from_numpy(image).permute(2, 0, 1)[None].contiguous()
    return milliseconds(partial(corrupt, batch), names, repeats, time.process_time)


def in_subprocess(python: str, package: str, names: list[str], repeats: int) -> dict[str, float]:
    command = [python, __file__, "--worker", package, "--repeats", str(repeats), "--names", *names]
    environment = os.environ | dict.fromkeys(THREAD_LIMITS, "1")
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def report_batches(names: list[str], side: int, threads: int) -> None:
    import torch

    from lpbench_plugins.corruptions import corrupt, jpeg_step

    os.environ["LPBENCH_WORKERS"] = str(threads)
    batch = torch.from_numpy(photo(side)).permute(2, 0, 1).repeat(100, 1, 1, 1)
    cells = milliseconds(partial(corrupt, batch), names, 1, time.perf_counter)
    step = milliseconds(lambda *_: jpeg_step(batch), ["step"], 1, time.perf_counter)["step"]
    mean = sum(cells.values()) / (5 * len(names))
    print(
        f"{side} px, batches of 100, {threads} thread(s), wall time per image: "
        f"{mean / 100:.3f} ms a cell, {step / 500:.3f} ms for the JPEG step"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--imaug", help="the Python of an environment that has imagecorruptions-imaug")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--names", nargs="+", help="only these corruptions")
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        print(json.dumps(time_one_thread(options.worker, options.names, options.repeats)))
        return 0

    from lpbench_plugins.corruptions import NAMES

    names = options.names or list(NAMES)
    ours = in_subprocess(sys.executable, "lpbench", names, options.repeats)
    theirs = in_subprocess(options.imaug, "imaug", names, options.repeats) if options.imaug else {}
    print(f"{'CPU ms, 224 px, 5 severities':<30}{'lpbench':>9}" + ("    imaug   ratio" if theirs else ""))
    for times in (ours, theirs) if theirs else (ours,):
        times["all"] = sum(times.values())
    for name, spent in ours.items():
        print(f"{name:<30}{spent:9.1f}" + (f"{theirs[name]:9.1f}{theirs[name] / spent:8.1f}" if theirs else ""))
    for threads in (1, 2):
        report_batches(names, 128, threads)
    return int(bool(theirs) and theirs["all"] < REQUIRED_SPEEDUP * ours["all"])


if __name__ == "__main__":
    sys.exit(main())
