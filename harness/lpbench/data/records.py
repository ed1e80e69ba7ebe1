"""A cache file with a checksummed record for each photo, which processes share."""

import os
from collections.abc import Container, Sequence
from contextlib import AbstractContextManager
from typing import IO, Any

import numpy as np
from xxhash import xxh3_64_intdigest

from lpbench.data.cache import Lease
from lpbench.files import locked, replacing

_BYTES_AT_A_TIME = 2**24


def _checksums(records: np.ndarray) -> np.ndarray:
    """Of all of each record but the checksum at its end."""
    rows = records.view(np.uint8).reshape(len(records), records.itemsize)[:, :-8]
    return np.fromiter(map(xxh3_64_intdigest, rows), np.uint64, len(records))


def with_checksums(records: np.ndarray) -> np.ndarray:
    records["checksum"] = _checksums(records)
    return records


class RecordFile:
    """Records are only ever appended, or copied to a new file, so an `array` that was handed out never changes.

    Its lock is held only to write, or to learn the file's length. Records are checked without it.
    """

    def __init__(self, key: str, description: str, fields: Sequence[Any]) -> None:
        self.dtype = np.dtype([("key", "V16"), *fields, ("checksum", "<u8")])
        self._step = max(_BYTES_AT_A_TIME // self.dtype.itemsize, 1)
        self._lease = Lease(key, description)
        self.folder = self._lease.folder
        self._path = self.folder / "records"
        self._parts: list[np.ndarray] = [np.zeros(0, self.dtype)]
        self._rows: dict[bytes, int] = {}
        self._checked = 0
        self._inode: int | None = None
        self._in_memory = False

    def __contains__(self, key: bytes) -> bool:
        return key in self._rows

    @property
    def array(self) -> np.ndarray:
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0]

    def rows(self, keys: Sequence[bytes]) -> np.ndarray:
        return np.fromiter((self._rows[key] for key in keys), np.int64, len(keys))

    def _locked(self) -> AbstractContextManager[None]:
        return locked(self.folder / "lock", private=True)

    def _open(self) -> IO[bytes]:
        """Anew each time, since a network's file system shows another machine's writes only to a later `open`."""
        return open(self._path, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600))

    def _map(self) -> None:
        with self._open() as file:
            status = os.fstat(file.fileno())
            count = status.st_size // self.dtype.itemsize
            if status.st_ino != self._inode or count < self._checked:
                self._rows, self._checked, self._inode = {}, 0, status.st_ino
            self._parts = [np.memmap(file, self.dtype, "r", shape=count) if count else np.zeros(0, self.dtype)]

    def _index(self, records: np.ndarray) -> None:
        """Take in the next records, but for those that are damaged."""
        for start in range(0, len(records), self._step):
            part = records[start : start + self._step]
            self._take(part, np.flatnonzero(_checksums(part) == part["checksum"]))

    def _take(self, records: np.ndarray, sound: np.ndarray) -> None:
        self._rows.update(zip(records["key"][sound].tolist(), (self._checked + sound).tolist(), strict=True))
        self._checked += len(records)

    def refresh(self) -> None:
        """Take in what this process and others have appended."""
        if not self._in_memory:
            with self._locked():
                self._map()
            self._index(np.asarray(self.array)[self._checked :])

    def compact(self, current: Container[bytes]) -> None:
        """Drop the records that are damaged, and those of photos that no longer exist: all but the `current` keys."""
        inode, checked = self._inode, self._checked
        kept = sorted(row for key, row in self._rows.items() if key in current)
        if len(kept) == checked:
            return
        with self._locked():
            self._map()
            if (self._inode, len(self.array)) == (inode, checked):  # or another process got there first
                with replacing(self._path, private=True) as file:
                    for start in range(0, len(kept), self._step):
                        file.write(self.array[kept[start : start + self._step]].view(np.uint8).data)
                    self._parts = [np.zeros(0, self.dtype)]  # Windows replaces no file that is mapped.
                self._inode = None
        self.refresh()

    def keep_in_memory(self) -> None:
        """From now on, for a cache that has no room."""
        self._in_memory = True

    def append(self, parts: Sequence[np.ndarray]) -> None:
        """The records must have been through `with_checksums`. They are in `array` after the next `refresh`."""
        if self._in_memory:
            self._parts += parts
            for records in parts:
                self._index(records)
        elif any(map(len, parts)):
            with self._locked(), self._open() as file:
                # A process that was killed as it wrote has left part of a record, which becomes a damaged one.
                file.write(bytes(-file.seek(0, os.SEEK_END) % self.dtype.itemsize))
                is_mapped_file = os.fstat(file.fileno()).st_ino == self._inode
                is_next = is_mapped_file and file.tell() == self._checked * self.dtype.itemsize
                file.writelines(records.view(np.uint8).data for records in parts)
            # Reading our own records back would only cost time.
            for records in parts if is_next else ():
                self._take(records, np.arange(len(records)))
