"""Deleting a run's files, or its texts alone. After every step the warehouse opens, and every step can be repeated."""

from collections import defaultdict
from contextlib import suppress

from . import catalog
from .damage import DamagedFile
from .manifest import Manifest
from .store import Warehouse

_SHARED_FOLDERS = ("manifests", "reports", "published")  # each name in them starts with its run's id
_OWN_FOLDERS = ("parts", "exports")


class RunFiles:
    """The files of every run, drafts and superseded ones included. The folders that runs share are listed once."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self._shared: dict[tuple[str, str], list[str]] = defaultdict(list)
        for folder in _SHARED_FOLDERS:
            for name in warehouse.names_in(folder):
                self._shared[folder, name.lstrip(".").partition(".")[0]].append(f"{folder}/{name}")

    def named_for(self, folder: str, run_id: str) -> list[str]:
        """In the order of their names, which for manifests is the oldest first."""
        if folder in _SHARED_FOLDERS:
            return self._shared[folder, run_id]
        return [f"{folder}/{run_id}/{name}" for name in self._warehouse.names_in(f"{folder}/{run_id}")]

    def remove_run(self, run_id: str) -> None:
        """The newest manifest outlives the others and the parts outlive it, so the run is either whole or gone."""
        manifests = self.named_for("manifests", run_id)
        self._warehouse.remove_all(manifests[:-1])
        self._warehouse.remove_all(manifests[-1:])
        self._remove_contents(run_id, set())
        self._warehouse.remove_all(self.named_for("published", run_id))

    def remove_superseded(self, run: Manifest) -> None:
        """Everything but this manifest and its parts: the report, the export, and all that earlier commits wrote."""
        self._warehouse.remove_all(set(self.named_for("manifests", run.run_id)) - {run.path})
        self._remove_contents(run.run_id, set(run.all_parts))

    def _remove_contents(self, run_id: str, kept: set[str]) -> None:
        warehouse = self._warehouse
        for folder in (*_OWN_FOLDERS, "reports"):
            warehouse.remove_all(set(self.named_for(folder, run_id)) - kept)
        if warehouse.bucket:
            warehouse.drop_cached(run_id)
        for folder in _OWN_FOLDERS:
            with suppress(OSError):  # it holds a pruned run's parts, or was never made
                (warehouse.local_dir / folder / run_id).rmdir()


def find_unused_images(warehouse: Warehouse, going: set[str]) -> set[str]:
    """The files of the images that no other run has. Raises DamagedFile if that cannot be told of some run."""
    unused = set(warehouse.names_in("images"))
    runs, damaged = warehouse.survey()
    for run in damaged:
        if unused and run.run_id not in going:
            raise DamagedFile(run.message)
    unused = unused.difference(*(warehouse.list_images(run) for run in runs if run.run_id not in going))
    return {f"images/{name}" for name in unused}


def remove_calibrations(warehouse: Warehouse, gone: set[str]) -> None:
    """Those of the removed runs, unless a run that is left uses one. They hold scores and no text."""
    choices = (run.state.judge.choice for run in warehouse.runs())
    used = {choice.calibration for choice in choices if choice}
    names = (name for name in warehouse.names_in("calibrations") if name.lstrip(".").partition(".")[0] in gone)
    warehouse.remove_all({f"calibrations/{name}" for name in names} - used)


def remove_catalog(warehouse: Warehouse) -> None:
    """The file holds only views, unless someone has copied rows into it. So it goes, with its logs."""
    for pattern in ("{}", "{}.wal", "{}.wal.old", ".{}.*.tmp"):
        for path in warehouse.local_dir.glob(pattern.format(catalog.FILE_NAME)):
            path.unlink(missing_ok=True)
