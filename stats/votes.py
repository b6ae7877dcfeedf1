"""People's choices between two texts."""

from dataclasses import dataclass, replace

import numpy as np

from .agreement import credit_order
from .units import ratio


@dataclass(frozen=True)
class Votes:
    """Each vote sets two rows of a table of scores against each other, in one of its columns."""

    first: np.ndarray
    second: np.ndarray
    columns: np.ndarray
    signs: np.ndarray  # 1 for the first, -1 for the second and 0 for a tie
    raters: np.ndarray

    @classmethod
    def of(cls, votes: list[tuple[int, int, int, int, int]]) -> "Votes":
        """From the fields of each vote. A pair is the same pair in either order."""
        a, b, columns, signs, raters = np.array(votes, dtype=int).reshape(-1, 5).T
        return cls(np.minimum(a, b), np.maximum(a, b), columns, np.where(a > b, -signs, signs), raters)

    def __len__(self) -> int:
        return len(self.signs)

    def __getitem__(self, among: np.ndarray) -> "Votes":
        return Votes(*(field[among] for field in vars(self).values()))

    def _groups(self, *more: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keys = np.column_stack([self.first, self.second, self.columns, *more])
        _, firsts, groups = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return firsts, groups.ravel()

    def _net(self, *more: np.ndarray) -> "Votes":
        firsts, groups = self._groups(*more)
        return replace(self[firsts], signs=np.sign(np.bincount(groups, self.signs)))

    def by_rater(self) -> "Votes":
        """One vote for each rater and pair."""
        return self._net(self.raters)

    def by_majority(self) -> "Votes":
        """One vote for each pair: for the text that more raters preferred."""
        return self.by_rater()._net()

    def credits(self, table: np.ndarray) -> np.ndarray:
        """For each vote, the credit of the table's order of that pair."""
        scored = np.sign(np.round(table[self.first, self.columns] - table[self.second, self.columns], 9))
        return credit_order(self.signs, scored)

    def peer_credits(self) -> np.ndarray:
        """For each vote, the mean credit of the other votes on its pair. NaN for a tie, or where there is no other."""
        groups = self._groups()[1]
        others = np.bincount(groups)[groups] - 1
        net = np.bincount(groups, self.signs)[groups] - self.signs
        return credit_order(self.signs, ratio(net, others))
