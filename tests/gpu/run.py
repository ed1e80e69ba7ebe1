"""All the GPU tests, and then the benchmarks, within 8 minutes and without downloads: `python tests/gpu/run.py`."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
SECONDS_FOR_TESTS, SECONDS_IN_ALL = 240, 465


def run_until(deadline, *arguments):
    """Run Python, and say how it ended. At the deadline it is killed, with all that it has started."""
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "LPBENCH_DEVICE": "cuda", "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen([sys.executable, *arguments], cwd=ROOT, env=environment, start_new_session=True) as process:
        try:
            return "failed" if process.wait(deadline - time.monotonic()) else "passed"
        except subprocess.TimeoutExpired:
            return "ran out of time"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def main():
    start = time.monotonic()
    import torch

    if not torch.cuda.is_available():
        sys.exit(f"There is no GPU: torch {torch.__version__} finds no CUDA device. Nothing was run.")
    # The tests' networks are tiny, so it is the host that takes the time.
    pytest = ["-m", "pytest", "-n", "auto", "--maxprocesses=6", "--dist=load", "-v", "--tb=short"]
    tests = run_until(start + SECONDS_FOR_TESTS, *pytest, "-m", "gpu", "tests/gpu")
    benchmarks = run_until(start + SECONDS_IN_ALL, "tests/speed/run.py", "training", "evaluations")
    print(f"The tests {tests} and the benchmarks {benchmarks}, in {time.monotonic() - start:.0f} s.")
    sys.exit((tests, benchmarks) != ("passed", "passed"))


if __name__ == "__main__":
    main()
