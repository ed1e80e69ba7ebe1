"""Settings for a process that lpbench owns. Programs that call `lpbench.run` keep their own."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def tune_process() -> None:
    """Call it before torch is imported. Neither setting changes a result."""
    # OpenMP's idle threads spin for milliseconds, which makes steps many times slower when a core is shared.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    if platform.libc_ver()[0] == "glibc":
        # Keep freed tensors' memory: otherwise every step maps it anew, and faults each page in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
