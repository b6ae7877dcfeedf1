"""Missing and damaged files: what to say about them, and reading on without their runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ..errors import InputError, warn_once
from .manifest import Manifest

RESTORE = "Restore it from a backup"
LostTables = dict[tuple[str, str], str]  # by run and table, why its rows cannot be read
_Result = TypeVar("_Result")


class DamagedFile(InputError):
    """One run's file cannot be read. Other runs are not affected."""

    run_id = ""

    @classmethod
    def of(cls, url: str, run_id: str, problem: str, other_fix: str = "") -> "DamagedFile":
        fixes = f"{RESTORE}, {other_fix}or erase the run with: saiten rm {run_id}"
        error = cls(f"{url}, a file of run {run_id}, {problem}.\n{fixes}")
        error.run_id = run_id
        return error


@dataclass(frozen=True)
class DamagedRun:
    """A run whose current manifest cannot be read. An `earlier` one, if there is any, gives its name and kind."""

    run_id: str
    message: str
    earlier: Manifest | None

    def could_replace(self, found: Manifest | None, name: str | None) -> bool:
        """Whether this could be the run called `name`, or with no name the latest run, in place of `found`."""
        if name and (name == self.run_id or (found and name == found.run_id)):
            return name == self.run_id
        if self.earlier is None:  # an id starts with the second in which the run started
            return found is None or self.run_id[:15] >= found.run_id[:15]
        fits = self.earlier.name == name if name else self.earlier.is_mainline
        return fits and (found is None or self.earlier.started_at >= found.started_at)


def skipping_damaged(runs: list[Manifest], read: Callable[[list[Manifest]], _Result], purpose: str) -> _Result:
    """Call `read` with the runs, and again without any whose files turn out to be damaged."""
    while True:
        try:
            return read(runs)
        except DamagedFile as error:
            if all(run.run_id != error.run_id for run in runs):
                raise
            warn_once(f"Run {error.run_id} is left out of {purpose}. {error}")
            runs = [run for run in runs if run.run_id != error.run_id]
