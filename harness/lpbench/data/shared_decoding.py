"""Decoding the photos that the cache lacks, on this process's workers and with any process that wants them too."""

from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import cv2
import numpy as np
import torch
from filelock import FileLock
from tqdm import tqdm

from lpbench.contracts.dataset import Catalog, Sample
from lpbench.data.claims import Claims
from lpbench.data.decoding import Preprocessing, decode
from lpbench.data.hashing import hash_thumbnails
from lpbench.data.records import RecordFile, with_checksums
from lpbench.errors import UserError
from lpbench.progress import bar
from lpbench.workers import worker_count

Block = Mapping[bytes, Sample]
"""Photos by their keys."""

_PART = 16
"""The photos that a worker takes at a time."""
_PARTS_PER_WRITE = 4


class _Missing(NamedTuple):
    key: bytes
    sample: Sample
    signature: bool
    square: bool


class _Decoded(NamedTuple):
    signatures: np.ndarray
    squares: np.ndarray
    problems: dict[bytes, str]


@contextmanager
def _without_library_threads() -> Iterator[None]:
    """The workers keep every CPU busy already, and OpenCV's and torch's own threads would only spin beside them."""
    of_opencv, of_torch = cv2.getNumThreads(), torch.get_num_threads()
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(of_opencv)
        torch.set_num_threads(of_torch)


class SharedDecoder:
    """Without `squares`, only signatures are made."""

    def __init__(
        self,
        catalog: Catalog,
        preprocessing: Preprocessing,
        signatures: RecordFile,
        squares: RecordFile | None,
        claims: Claims,
    ) -> None:
        self._catalog, self._preprocessing, self._claims = catalog, preprocessing, claims
        self._signatures, self._squares = signatures, squares
        self._problems: dict[bytes, str] = {}

    def decode_missing(self, blocks: Mapping[int, Block]) -> list[str]:
        """Returns once the files hold every photo that can be read, with the problem of each other one."""
        if waiting := self._waiting(blocks):
            total = sum(waiting.values())
            with bar("reading photos", total, "photo") as progress, _without_library_threads():
                while waiting:
                    # Where another process has a block, wait for it. If it was killed, the next round takes over.
                    if (theirs := self._decode_unclaimed(blocks, waiting, progress)) is not None:
                        self._claims.wait_for(theirs)
                    self._refresh()
                    waiting = self._waiting(blocks)
                    progress.update(total - sum(waiting.values()) - progress.n)
        return sorted(self._problems.values())

    def _refresh(self) -> None:
        self._signatures.refresh()
        if self._squares is not None:
            self._squares.refresh()

    def _missing(self, block: Block) -> list[_Missing]:
        missing = []
        for key, sample in block.items():
            lacks = key not in self._signatures, self._squares is not None and key not in self._squares
            if any(lacks) and key not in self._problems:
                missing.append(_Missing(key, sample, *lacks))
        return missing

    def _waiting(self, blocks: Mapping[int, Block]) -> dict[int, int]:
        """How many photos each unfinished block lacks."""
        return {number: count for number in sorted(blocks) if (count := len(self._missing(blocks[number])))}

    def _decode_unclaimed(self, blocks: Mapping[int, Block], waiting: dict[int, int], progress: tqdm) -> int | None:
        """Decode each waiting block that no other process has claimed. Gives the last of those that one had."""
        theirs, workers = None, worker_count()
        running: deque[tuple[FileLock, list[Future[_Decoded]]]] = deque()
        pool = ThreadPoolExecutor(workers)
        try:
            for number, count in waiting.items():
                if (claim := self._claims.take(number)) is None:
                    theirs = number
                else:
                    running.append((claim, parts := []))
                    self._refresh()
                    missing = self._missing(blocks[number])
                    for start in range(0, len(missing), _PART):
                        parts.append(pool.submit(self._decode, missing[start : start + _PART]))
                    if not parts:
                        running.pop()[0].release()
                # A block is stored once the later ones can keep the workers busy meanwhile.
                while running and sum(len(parts) for _, parts in running) - len(running[0][1]) >= 2 * workers:
                    self._store_first(running)
                progress.update(count)
            while running:
                self._store_first(running)
        finally:
            pool.shutdown(cancel_futures=True)
            for claim, _ in running:
                claim.release()
        return theirs

    def _store_first(self, running: deque[tuple[FileLock, list[Future[_Decoded]]]]) -> None:
        parts = running[0][1]
        if self._squares is not None:
            # A few parts at a time, so that little is left to write when the workers end.
            for start in range(0, len(parts), _PARTS_PER_WRITE):
                self._squares.append([part.result().squares for part in parts[start : start + _PARTS_PER_WRITE]])
        self._signatures.append([part.result().signatures for part in parts])
        for part in parts:
            self._problems |= part.result().problems
        running.popleft()[0].release()

    def _decode(self, photos: list[_Missing]) -> _Decoded:
        signatures = np.zeros(len(photos), self._signatures.dtype)
        squares = np.zeros(len(photos), (self._squares or self._signatures).dtype)
        signatures["key"] = squares["key"] = [photo.key for photo in photos]
        wanted, problems = np.array([(photo.signature, photo.square) for photo in photos]), {}
        for at, photo in enumerate(photos):
            records = (signatures[at] if photo.signature else None, squares[at] if photo.square else None)
            try:
                decode(self._catalog, photo.sample, self._preprocessing, *records)
            except UserError as error:
                wanted[at], problems[photo.key] = False, str(error)
        signatures["hash"], signatures["levels"] = hash_thumbnails(signatures["thumbnail"])
        if not wanted.all():
            signatures, squares = signatures[wanted[:, 0]], squares[wanted[:, 1]]
        return _Decoded(with_checksums(signatures), with_checksums(squares), problems)
