"""Which run is meant when a command or a view names none, or when several have the name."""

from collections.abc import Iterable

from .manifest import Manifest


def newest_first(runs: Iterable[Manifest]) -> list[Manifest]:
    """By the day that they stand for, so that a backfilled night or a rejudged old run does not hide a later one."""
    return sorted(runs, key=lambda run: (run.date, run.started_at), reverse=True)


def find_latest(runs: Iterable[Manifest]) -> Manifest | None:
    """The run that the `latest.` views show."""
    return next((run for run in newest_first(runs) if run.is_mainline and run.has_finished), None)


def find_named(runs: Iterable[Manifest], name: str) -> Manifest | None:
    """Whatever its status, since an older run of that name must not stand in for one that stopped."""
    return next((run for run in newest_first(runs) if name in (run.run_id, run.name)), None)


def find_baseline(runs: Iterable[Manifest], name: str) -> Manifest | None:
    """The run that `drift.baseline` means by this name."""
    return find_named((run for run in runs if run.status == "complete" and run.judging_hash), name)


def find_default(runs: Iterable[Manifest], *, includes_unfinished: bool) -> Manifest | None:
    """The newest that is manual or scheduled and is neither stopped nor running, as far as there is such a run."""

    def rank(run: Manifest) -> tuple[bool, bool]:
        return not includes_unfinished and run.status in ("running", "stopped"), not run.is_mainline

    return min(newest_first(runs), key=rank, default=None)
