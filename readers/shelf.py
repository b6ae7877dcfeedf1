"""Values that wait in a temporary file, so that memory does not grow with their texts."""

import os
import pickle
import weakref
from array import array
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO, Any

from ..errors import RunStopped


class Shelf:
    """Values go by their numbers, from 0. Each read gives a copy. The file has no name, and goes with the process."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._ends = array("q", [0])
        self._has_unwritten = False
        weakref.finalize(self, _discard, self._file)

    def put(self, value: Any) -> int:
        try:
            self._ends.append(self._ends[-1] + self._file.write(pickle.dumps(value)))
        except OSError as error:
            raise blame_temporary_folder(error) from None
        self._has_unwritten = True
        return len(self._ends) - 2

    def get(self, number: int) -> Any:
        if self._has_unwritten:
            self._flush()
        start = self._ends[number]
        return pickle.loads(os.pread(self._file.fileno(), self._ends[number + 1] - start, start))

    def _flush(self) -> None:
        try:
            self._file.flush()
        except OSError as error:
            raise blame_temporary_folder(error) from None
        self._has_unwritten = False


def blame_temporary_folder(error: Exception) -> RunStopped:
    return RunStopped(f"The temporary folder cannot be written ({error}). Free space there, or set TMPDIR.")


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing writes what is buffered, and the disk may be full
        file.close()
