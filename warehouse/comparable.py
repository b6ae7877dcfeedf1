"""Which runs' raw scores can be compared."""

from collections.abc import Iterable

from .manifest import Manifest


class ScoringHashes:
    """A run stored without a `scoring_hash` takes that of any run with its `judging_hash`.

    So the nights from before an upgrade stay in the history when a label is added after it.
    """

    def __init__(self, runs: Iterable[Manifest]) -> None:
        self._known = {run.judging_hash: run.scoring_hash for run in runs if run.scoring_hash}

    def of(self, run: Manifest) -> str | None:
        return run.scoring_hash or self._known.get(run.judging_hash, run.judging_hash)

    def are_comparable(self, one: Manifest, other: Manifest) -> bool:
        return one.judging_hash == other.judging_hash or self.of(one) == self.of(other)
