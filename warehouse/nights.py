"""Scheduled runs as a series of nights: their order, and which of them another run has replaced."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime
from typing import Any

from .manifest import Manifest

NIGHT_TABLES = ("history", "drift", "drift_by_slice")


def place_in_time(run: Manifest) -> tuple[date, datetime, datetime]:
    """A key that sorts runs by the day that they stand for, and within it by slot."""
    return run.date, find_slot(run) or run.started_at, run.started_at


def is_same_night(run: Manifest, other: Manifest) -> bool:
    """Whether two scheduled runs stand for the same date and slot of the same project.

    Two runs that were both dated by the clock never do, since an outside scheduler may start several a day.
    """
    if (run.date, run.suite) != (other.date, other.suite) or not (run.is_dated or other.is_dated):
        return False
    if run.due_at and other.due_at and run.due_at != other.due_at:
        return False
    return find_slot(run) == find_slot(other) and bool(_systems(run) & _systems(other))


def find_replaced(runs: Iterable[Manifest]) -> set[str]:
    """The ids of the runs that `history` leaves out. A night keeps its newest complete run, or else its newest."""
    by_slot: dict[tuple[date, datetime | None], list[Manifest]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.status == "complete", run.started_at)):
        if "history" in run.parts:
            by_slot[run.date, find_slot(run)].append(run)
    return {
        run.run_id
        for alike in by_slot.values()
        for number, run in enumerate(alike, 1)
        if any(is_same_night(run, better) for better in alike[number:])
    }


def list_nights(runs: list[Manifest]) -> list[Manifest]:
    """The runs that `history` shows, the latest date first."""
    replaced = find_replaced(runs)
    shown = (run for run in runs if "history" in run.parts and run.run_id not in replaced)
    return sorted(shown, key=place_in_time, reverse=True)


def list_unscored_nights(runs: list[Manifest]) -> list[Manifest]:
    """The scheduled runs that ended or stand without scores, unless their night has a scored or a newer run."""
    by_date: dict[date, list[Manifest]] = defaultdict(list)
    for run in runs:
        if run.kind == "scheduled":
            by_date[run.date].append(run)
    return [
        run
        for alike in by_date.values()
        for run in alike
        if "history" not in run.parts
        and run.status != "complete"
        and not any(
            ("history" in other.parts or other.started_at > run.started_at) and is_same_night(run, other)
            for other in alike
        )
    ]


def find_slot(run: Manifest) -> datetime | None:
    """Which of its day's slots it belongs to. None unless the day has several."""
    schedule = run.schedule
    if not schedule or len(schedule.slots_on(run.date)) < 2:
        return None
    return schedule.slot_on(run.date, run.due_at or run.started_at)


def _systems(run: Manifest) -> set[Any]:
    """As its project file names them. They tell apart two projects that share a suite and a warehouse."""
    return {entry.get("name") or entry.get("model") for entry in run.config.get("systems", [])}
