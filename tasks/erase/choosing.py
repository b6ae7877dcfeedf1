"""Which runs `saiten rm` and `saiten prune` erase, and which they must not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import InputError
from ...readers.project import read_baseline
from ...warehouse.manifest import Manifest
from ...warehouse.newest import find_baseline
from ...warehouse.store import Warehouse
from .record import ErasedRun
from .retention import find_old

_DAYS_IN = {"d": 1, "w": 7}


@dataclass(frozen=True)
class Targets:
    """The runs to erase, and a sentence on each that was left out."""

    runs: list[ErasedRun]
    notes: list[str] = field(default_factory=list)


def choose_named(warehouse: Warehouse, config: Path, names: Sequence[str], begun: list[ErasedRun]) -> Targets:
    """`begun` are the runs of an interrupted command, whose manifests may be gone."""
    if not names:
        raise InputError("Name the runs to erase, by id or name: saiten rm RUN. To list them: saiten runs")
    runs, damaged = warehouse.survey()
    names_by_id = {run.run_id: run.earlier and run.earlier.name for run in damaged}
    names_by_id |= {run.run_id: run.name for run in [*runs, *begun]}
    chosen = set[str]()
    for name in names:
        found = [name] if name in names_by_id else [run_id for run_id, own in names_by_id.items() if own == name]
        if len(found) > 1:
            raise InputError(
                f'{len(found)} runs are called "{name}". Give the id of each one to erase: {" ".join(found)}'
            )
        chosen.update(found or [warehouse.find_run(name).run_id])  # which explains that there is none
    baseline = _find_pinned(runs, config)
    if baseline and baseline.run_id in chosen:
        raise InputError(
            f"Run {baseline.title} is pinned as drift.baseline, so nothing was erased.\n"
            "Name another baseline in the project file, or remove that key, and then erase it."
        )
    return Targets([ErasedRun(run_id=run_id, name=names_by_id[run_id]) for run_id in sorted(chosen)])


def choose_old(warehouse: Warehouse, config: Path, keep: int | None, older_than: str | None) -> Targets:
    """By the runs' dates. With both limits, a run is pruned only if it is past both."""
    if keep is None and older_than is None:
        raise InputError("Say which runs to prune: --keep N keeps the newest N, and --older-than 90d the last 90 days.")
    if keep is not None and keep < 0:
        raise InputError(f"--keep {keep}: give a number of runs, 0 or more.")
    runs = warehouse.runs()
    old, reasons = find_old(runs, keep, None if older_than is None else _read_days(older_than))
    baseline = _find_pinned(runs, config)
    if baseline and baseline in old:
        reasons[baseline.run_id] = "it is pinned as drift.baseline"
    kept = [run for run in runs if run.run_id in reasons and not run.pruned_at]
    notes = [f"Run {run.title} is kept whole, because {reasons[run.run_id]}." for run in kept]
    return Targets(
        [ErasedRun(run_id=run.run_id, name=run.name, is_pruned=True) for run in old if run is not baseline], notes
    )


def _read_days(age: str) -> int:
    found = re.fullmatch(r"([0-9]{1,6})([dw])", age.strip())
    if not found:
        raise InputError(f"--older-than {age}: give a number of days or weeks, such as 90d or 12w.")
    return int(found[1]) * _DAYS_IN[found[2]]


def _find_pinned(runs: list[Manifest], config: Path) -> Manifest | None:
    """The run that drift compares with. Without a project file, the newest scheduled run's settings name it."""
    if config.is_file():
        name = read_baseline(config)
    else:
        nights = (run.config.get("drift", {}).get("baseline") for run in runs if run.kind == "scheduled")
        name = next(nights, None)
    return find_baseline(runs, name) if name else None
