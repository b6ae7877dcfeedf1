"""Which replies are erased. An erasure is stored beside the segments, so that every machine's journal follows it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

RowName = tuple[str, str]  # a row's key and its run_id


@dataclass(frozen=True)
class Erasure:
    """The rows of `runs` go, apart from those in `spared`, and so do the rows in `others`. It holds no text.

    It names runs, and not their rows, since a machine may hold rows of theirs that it never copied to the warehouse.
    """

    runs: frozenset[str]
    spared: set[RowName] = field(default_factory=set)
    others: set[RowName] = field(default_factory=set)

    def covers(self, key: str, run_id: str) -> bool:
        return (key, run_id) in self.others or (run_of(run_id) in self.runs and (key, run_id) not in self.spared)

    def owners_among(self, run_ids: Iterable[str]) -> list[str]:
        """Those that may have a row to erase."""
        named = {run_id for _, run_id in self.others}
        return [run_id for run_id in run_ids if run_id in named or run_of(run_id) in self.runs]


def run_of(run_id: str) -> str:
    """The run that a row belongs to. A later command adds `-audit1`, `-explain1` or the like to the run's id."""
    return run_id.partition("-audit")[0].partition("-explain")[0]
