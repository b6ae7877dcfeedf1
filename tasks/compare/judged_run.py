"""The scores of a stored run that the drift test needs."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from ...schemas.suite import OVERALL
from ...stats.drift import Night
from ...stats.intervals import Estimate, estimate_mean
from ...warehouse.manifest import Manifest
from ...warehouse.store import Warehouse

_FEWEST_LABELLED = 5


class JudgedRun:
    """One judged run. Each table is read when it is first needed."""

    def __init__(self, warehouse: Warehouse, manifest: Manifest) -> None:
        self._warehouse, self.manifest = warehouse, manifest

    @cached_property
    def leaderboard(self) -> dict[str, dict]:
        return {row["system"]: row for row in self._warehouse.rows(self.manifest, "leaderboard")}

    @cached_property
    def _scores(self) -> dict[str, list[tuple[float, str]]]:
        scores = defaultdict(list)
        for row in self._warehouse.rows(self.manifest, "response_scores", ["system", "scenario", "split", "raw_score"]):
            if row["split"] == "test" and row["raw_score"] is not None:
                scores[row["system"]].append((row["raw_score"], row["scenario"]))
        return scores

    @cached_property
    def labelled(self) -> dict[tuple[str, str], float]:
        """The overall score of each labelled text, by its response_id and each chosen judge."""
        return {(row["response_id"], row["judge"]): row["score"] for row in self._label_rows}

    @cached_property
    def labelled_items(self) -> dict[str, str]:
        return {row["response_id"]: row["item_id"] for row in self._label_rows}

    @cached_property
    def _label_rows(self) -> list[dict]:
        judges = self.manifest.state["judge"]["choice"]["judges"]
        columns = ["item_id", "response_id", "judge", "score"]
        rows = self._warehouse.rows_where(
            self.manifest, "label_scores", columns, stage=["judge"], rubric=[OVERALL], judge=judges
        )
        return [row for row in rows if row["score"] is not None]

    @property
    def shows_examples(self) -> bool:
        """Whether a chosen judge has labelled examples in its prompt."""
        chosen, entries = self.manifest.state["judge"]["choice"]["judges"], self.manifest.config.get("judging", {})
        return any(
            one.get("examples") and one.get("name", one.get("model")) in chosen for one in entries.get("judges", [])
        )

    def n_scored(self, system: str) -> int:
        return self.leaderboard.get(system, {}).get("n_scored", 0)

    def has_dropped(self, system: str) -> bool:
        return system in self.manifest.state.get("drift", {}).get("dropped", [])

    def night(self, system: str, measure: str) -> Night:
        if measure == "score":
            scores = self._scores[system]
            return Night(np.array([score for score, _ in scores]), np.array([name for _, name in scores], dtype=str))
        n_total = self.leaderboard.get(system, {}).get("n_total", 0)
        return Night((np.arange(n_total) < self.n_scored(system)).astype(float), np.zeros(n_total, dtype=int))


def measure_judge_change(current: JudgedRun, reference: list[JudgedRun]) -> Estimate | None:
    """How the judge's scores of the same texts changed. An item's texts are averaged, being correlated.

    Only texts that were labelled both times count, so added labels move nothing. But they do change the examples
    that a judge is shown beside a labelled text, so such a judge is compared only where the labels are the same.
    """
    if current.shows_examples:
        reference = [one for one in reference if one.manifest.judging_hash == current.manifest.judging_hash]
    by_item = defaultdict(list)
    for key, score in current.labelled.items():
        if before := [night.labelled[key] for night in reference if key in night.labelled]:
            by_item[current.labelled_items[key[0]]].append(score - np.mean(before))
    if len(by_item) < _FEWEST_LABELLED:
        return None
    return estimate_mean(np.array([np.mean(changes) for changes in by_item.values()]), np.zeros(len(by_item)))
