"""What the viewer's routes share: the warehouse, the project, and the runs that are open."""

from pathlib import Path

from ..delivery.report.response_list import ResponseList
from ..flows.reporting import compare_or_explain
from ..schemas.comparison import GateResult
from ..tasks.compare.questions import find_other_questions
from ..warehouse.run import Run
from ..warehouse.store import Warehouse

_MOST_OPEN = 3  # each has a DuckDB of its own


class Site:
    """Not safe for several threads at once: the app gives a site one request at a time."""

    def __init__(self, location: str, config: Path, labels_path: Path) -> None:
        self.warehouse = Warehouse(location, is_read_only=True)
        self.config = config
        self.labels_path = labels_path
        self._open: dict[tuple, ResponseList] = {}  # the least recently used first
        self._compared: dict[tuple, GateResult | str] = {}  # the last one

    def with_nothing_open(self) -> "Site":
        return Site(self.warehouse.location, self.config, self.labels_path)

    def find_run(self, run_id: str | None) -> Run:
        """A run as it is now, by its id or name. Raises InputError if it is gone or damaged."""
        return Run(self.warehouse, self.warehouse.find_run(run_id))

    def reread_manifests(self) -> None:
        """A manifest never changes, so it is read only once. But in a folder, looking again for damage is cheap."""
        if not self.warehouse.bucket:
            self.warehouse = Warehouse(self.warehouse.location, is_read_only=True)

    def responses(self, run: Run, base: Run | None = None) -> ResponseList:
        """Kept open until one of the runs changes or others are opened. Raises InputError if one was pruned."""
        key = _state_of(run), base and _state_of(base)
        found = self._open.pop(key, None)
        if not found:
            for shown in filter(None, (run, base)):
                shown.manifest.require_texts("read in the viewer")
            found = ResponseList(run, base, find_other_questions(base, run) if base else ())
        self._open[key] = found
        if len(self._open) > _MOST_OPEN:
            self._open.pop(next(iter(self._open))).close()
        return found

    def compare(self, base: Run, run: Run, tolerance: float | None) -> GateResult | str:
        """The gate's result, or why there is none. It can take seconds, so the last one is kept for a reload."""
        key = _state_of(base), _state_of(run), tolerance
        if key not in self._compared:
            self._compared = {key: compare_or_explain(base, run, tolerance)}
        return self._compared[key]

    def check_last_used(self) -> None:
        """Raise DamagedFile if a part of the runs that were last read cannot be read any more."""
        for last in list(self._open.values())[-1:]:
            for run in filter(None, (last.run, last.base)):
                self.warehouse.verify_changed(run.manifest)

    def close(self) -> None:
        """Close the open runs. The next request opens its own again."""
        while self._open:
            self._open.popitem()[1].close()


def _state_of(run: Run) -> tuple:
    """Changes with a commit, and when a part is damaged or restored."""
    return run.run_id, run.manifest.sequence, run.status, *map(run.warehouse.stamp, run.manifest.all_parts)
