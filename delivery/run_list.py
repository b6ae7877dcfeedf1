"""The list of a warehouse's runs, for `saiten runs` and `saiten.open`."""

import datetime
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ..errors import warn_once
from ..schemas.base import PASS_FAIL, Scale
from ..warehouse.damage import DamagedFile
from ..warehouse.manifest import Manifest
from ..warehouse.run import Run
from ..warehouse.store import Warehouse
from ..wording import on_scale

DAMAGED = "damaged"
_RUN_FOLDERS = ("parts", "manifests", "reports", "exports", "calibrations")  # what is in them starts with a run's id


class ListedRun(NamedTuple):
    """`scores` is the leaderboard, best first. `size_bytes` leaves out the journal, which runs share."""

    run_id: str
    name: str | None
    kind: str | None
    status: str
    date: datetime.date | None
    started_at: datetime.datetime | None
    scores: dict[str, float | None]
    is_pass_rate: bool
    cost_usd: float | None
    size_bytes: int
    status_detail: str | None
    drift_alarm: str | None = None

    def shown_scores(self) -> list[tuple[str, str]]:
        scale = PASS_FAIL if self.is_pass_rate else Scale()
        return [(system, on_scale(scale, score)) for system, score in self.scores.items()]


class RunFilter(NamedTuple):
    """A run must match every field that is set. `since` and `until` include their own day."""

    name: str | None = None
    kind: str | None = None
    status: str | None = None
    since: datetime.date | None = None
    until: datetime.date | None = None
    tags: Mapping[str, str] = {}
    last: int | None = None

    def matches(self, run: Manifest) -> bool:
        """Apart from the status, which may turn out to be `damaged`."""
        return (
            self.name in (None, run.name)
            and self.kind in (None, run.kind)
            and (self.since or run.date) <= run.date <= (self.until or run.date)
            and self.tags.items() <= run.tags.items()
        )


_EVERY_RUN = RunFilter()


def list_runs(warehouse: Warehouse, wanted: RunFilter = _EVERY_RUN) -> list[ListedRun]:
    """The most recently started first. A run of which nothing can be read is at the top, if no filter needs more."""
    readable, damaged = warehouse.survey()
    problems = {run.run_id: run.message for run in damaged}
    known = {run.run_id: run for run in readable + [run.earlier for run in damaged if run.earlier]}
    runs = sorted(filter(wanted.matches, known.values()), key=lambda run: run.started_at, reverse=True)
    runs = runs if wanted.status else runs[: wanted.last]
    warehouse.fetch(part for run in runs for part in run.parts.get("leaderboard", []))
    files = {f"{folder}/{name}": size for folder in _RUN_FOLDERS for name, size in warehouse.sizes_in(folder).items()}
    sizes = Counter()
    for path, size in files.items():
        sizes[path.split("/")[1].partition(".")[0]] += size
    rows = []
    if wanted._replace(status=None, last=None) == _EVERY_RUN:
        rows = [
            ListedRun(run_id, None, None, DAMAGED, None, None, {}, False, None, sizes[run_id], problem)
            for run_id, problem in problems.items()
            if run_id not in known
        ]
    for manifest in runs:
        run = Run(warehouse, manifest)
        scores = {}
        try:
            if run.run_id not in problems:
                scores = _read_scores(run, files)
        except DamagedFile as error:
            problems[run.run_id] = str(error)
        rows.append(
            ListedRun(
                run.run_id,
                manifest.name,
                manifest.kind,
                DAMAGED if run.run_id in problems else run.status,
                manifest.date,
                manifest.started_at,
                scores,
                run.scale_of().is_pass_fail,
                manifest.cost_usd,
                sizes[run.run_id],
                problems.get(run.run_id, manifest.status_detail),
                run.drift_alarm,
            )
        )
    for problem in problems.values():
        warn_once(problem)
    return [row for row in rows if wanted.status in (None, row.status)][: wanted.last]


def _read_scores(run: Run, file_sizes: Mapping[str, int]) -> dict[str, float | None]:
    """Raises DamagedFile, also for any other part of the run. A bucket's are not downloaded just to check them."""
    if not run.warehouse.bucket:
        run.warehouse.verify_changed(run.manifest)
    for part in run.manifest.all_parts:
        if not file_sizes.get(part):
            run.warehouse.verify(run.manifest, part)
    rows = run.rows("leaderboard", ["system", "score"])
    rows.sort(key=lambda row: (row["score"] is None, -(row["score"] or 0)))
    return {row["system"]: row["score"] for row in rows}
