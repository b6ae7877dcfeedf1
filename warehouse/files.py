"""The files of a warehouse, in a folder or a bucket."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..paths import cache_dir, flush_to_disk, is_url
from ..schemas.base import hash_text
from .bucket import Bucket, StorageError
from .damage import DamagedFile, SoundFiles

_IMMUTABLE_FOLDERS = ("parts/", "images/")
_REQUESTS_AT_ONCE = 10

md5 = partial(hashlib.md5, usedforsecurity=False)  # the quickest checksum that DuckDB also has, for the views


class WarehouseFiles:
    """Each file is named by its path from `location`. For a bucket, `local_dir` is this machine's cache of it."""

    def __init__(self, location: str) -> None:
        self.location = location
        self.bucket = Bucket(location) if is_url(location) else None
        self.local_dir = cache_dir() / "warehouses" / hash_text(location) if self.bucket else Path(location)
        self.sound_files = SoundFiles(location)

    def url(self, relative: str) -> str:
        return f"{self.location}/{relative}"

    def names_in(self, folder: str) -> list[str]:
        if self.bucket:
            return sorted(self.bucket.list(folder))
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            return sorted(os.listdir(self.local_dir / folder))  # noqa: PTH208 (a Path for each costs far more)
        return []

    def sizes_in(self, folder: str) -> dict[str, int]:
        """The bytes of every file in a folder or below it, by its path from there."""
        if self.bucket:
            return self.bucket.list_sizes(folder)
        root = f"{self.local_dir}/{folder}/"
        sizes = {}
        for parent, _, names in os.walk(root):
            for name in names:
                with suppress(FileNotFoundError):  # a live run's draft
                    path = os.path.join(parent, name)  # noqa: PTH118 (a Path costs more than the call)
                    sizes[path.removeprefix(root)] = os.lstat(path).st_size
        return sizes

    def size(self, relative: str) -> int | None:
        """In bytes, or None if there is no such file."""
        if self.bucket:
            return self.bucket.size(relative)
        stamp = self.stamp(relative)
        return stamp[0] if stamp else None

    def stamp(self, relative: str) -> tuple[int, int] | None:
        """Changes when the local file is written, replaced or deleted."""
        with suppress(OSError):
            status = os.stat(f"{self.local_dir}/{relative}")  # noqa: PTH116 (a Path costs more than the call)
            return status.st_size, status.st_ctime_ns

    def for_each(self, action: Callable[[str], Any], relatives: Iterable[str]) -> None:
        """In a bucket, several files are worked on at once."""
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            list((pool.map if self.bucket else map)(action, relatives))

    def fetch(self, relatives: Iterable[str]) -> None:
        """Make these files current under `local_dir`. A part or an image never changes, so it is downloaded only once.

        A file that the bucket lacks is left missing, for its reader to report as it would in a folder.
        """
        if self.bucket:
            self.for_each(partial(self._download, self.bucket), relatives)

    def _download(self, bucket: Bucket, relative: str) -> None:
        if relative.startswith(_IMMUTABLE_FOLDERS) and self.stamp(relative):
            return
        try:
            with WarehouseFiles(str(self.local_dir)).writing(relative) as draft:
                bucket.download(relative, draft)
        except FileNotFoundError:
            (self.local_dir / relative).unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"{self.local_dir} cannot be written ({error}). Set SAITEN_CACHE elsewhere.") from None

    def open(self, relative: str) -> Any:
        self.fetch([relative])
        return (self.local_dir / relative).open("rb")

    @contextmanager
    def reading(self, run_id: str, relative: str, *errors: type[Exception]) -> Iterator[Any]:
        """Open one of a run's files. If it is missing, or the block cannot parse it, this raises DamagedFile."""
        try:
            with self.open(relative) as file:
                yield file
        except FileNotFoundError:
            raise DamagedFile.of(self.url(relative), run_id, "is missing") from None
        except MemoryError:
            raise
        except (OSError, ValueError, *errors) as error:
            if self.bucket:  # so that the next reader downloads it again, and sees a restored file
                (self.local_dir / relative).unlink(missing_ok=True)
            cause = getattr(error, "strerror", None)
            problem = f"cannot be read ({cause})" if cause else "is damaged"
            raise DamagedFile.of(self.url(relative), run_id, problem) from None

    def draft_path(self, relative: str) -> Path:
        """A temporary local path to write a file at. `place` then moves it to `relative` in one step."""
        target = self.local_dir / relative
        target.parent.mkdir(parents=True, exist_ok=True)
        return target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")

    def place(self, draft: Path, relative: str) -> None:
        if self.bucket:
            self.bucket.upload(draft, relative)
            if not relative.startswith(_IMMUTABLE_FOLDERS):
                draft.unlink()
                return
        flush_to_disk(draft)
        draft.replace(self.local_dir / relative)

    @contextmanager
    def writing(self, relative: str) -> Iterator[Path]:
        """Write one file atomically. If that fails, nothing is left."""
        draft = self.draft_path(relative)
        try:
            yield draft
            self.place(draft, relative)
        finally:
            draft.unlink(missing_ok=True)

    def link(self, source: str, target: str) -> bool:
        """Give a file a second name without writing it: a hard link, or a copy in the bucket. False if it cannot."""
        if self.bucket:
            self.bucket.copy(source, target)
            return True
        with suppress(OSError):
            with self.writing(target) as draft:
                draft.hardlink_to(self.local_dir / source)
            return True
        return False

    def drop_cached(self, run_id: str) -> None:
        """Drop this machine's copies of a run's files in a bucket. Those that are left there are downloaded again."""
        for folder in (f"parts/{run_id}", f"exports/{run_id}", "images"):
            shutil.rmtree(self.local_dir / folder, ignore_errors=True)
        for report in self.local_dir.glob(f"reports/*{run_id}.html*"):
            report.unlink(missing_ok=True)

    def remove_all(self, relatives: Iterable[str]) -> None:
        self.for_each(self.remove, relatives)

    def remove(self, relative: str) -> None:
        """Delete a file, and this machine's copy of it. One that is gone already is no error."""
        (self.local_dir / relative).unlink(missing_ok=True)
        if self.bucket:
            self.bucket.remove(relative)
