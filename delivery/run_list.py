"""The list of a warehouse's runs, for `saiten runs` and `saiten.open`."""

import datetime
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..warehouse.manifest import Manifest
from ..warehouse.store import Warehouse
from .results import Run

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


@dataclass(frozen=True)
class RunFilter:
    """A run must match every field that is set. `since` and `until` include their own day."""

    name: str | None = None
    kind: str | None = None
    status: str | None = None
    since: datetime.date | None = None
    until: datetime.date | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    last: int | None = None

    def matches(self, run: Manifest) -> bool:
        equal = ((self.name, run.name), (self.kind, run.kind), (self.status, run.status))
        return (
            all(wanted in (None, found) for wanted, found in equal)
            and (self.since or datetime.date.min) <= run.date <= (self.until or datetime.date.max)
            and self.tags.items() <= run.tags.items()
        )


def list_runs(warehouse: Warehouse, wanted: RunFilter | None = None) -> list[ListedRun]:
    """The most recently started first. Of each run's parts, only the leaderboard is read."""
    wanted = wanted or RunFilter()
    runs = [run for run in warehouse.runs() if wanted.matches(run)][: wanted.last]
    warehouse.fetch(part for run in runs for part in run.parts.get("leaderboard", []))
    sizes = Counter[str]()
    for folder in _RUN_FOLDERS:
        for name, size in warehouse.sizes_in(folder).items():
            sizes[name.partition("/")[0].partition(".")[0]] += size
    return [_describe(Run(warehouse, run), sizes[run.run_id]) for run in runs]


def _describe(run: Run, size_bytes: int) -> ListedRun:
    manifest = run.manifest
    rows: list[dict[str, Any]] = run.rows("leaderboard", ["system", "score"])
    rows.sort(key=lambda row: (row["score"] is None, -(row["score"] or 0)))
    return ListedRun(
        run_id=run.run_id,
        name=manifest.name,
        kind=manifest.kind,
        status=run.status,
        date=manifest.date,
        started_at=manifest.started_at,
        scores={row["system"]: row["score"] for row in rows},
        is_pass_rate=run.scale_of().is_pass_fail,
        cost_usd=manifest.cost_usd,
        size_bytes=size_bytes,
        status_detail=manifest.status_detail,
    )
