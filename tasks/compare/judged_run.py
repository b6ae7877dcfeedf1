"""The scores of a stored run that the drift test needs."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from ...schemas.suite import OVERALL
from ...stats.drift import Night
from ...stats.intervals import Estimate, estimate_change
from ...stats.units import Units
from ...warehouse.manifest import Manifest
from ...warehouse.store import Warehouse
from ..judge.averaging import Averaging
from .questions import stored_test_items

_FEWEST_LABELLED = 5


class JudgedRun:
    """One judged run. Each table is read when it is first needed."""

    def __init__(self, warehouse: Warehouse, manifest: Manifest) -> None:
        self._warehouse, self.manifest = warehouse, manifest
        self.averaging = Averaging.of_run(manifest)

    @cached_property
    def leaderboard(self) -> dict[str, dict]:
        return {row["system"]: row for row in self._warehouse.rows(self.manifest, "leaderboard")}

    @cached_property
    def _scores(self) -> dict[tuple[str, str], float]:
        rows = self._warehouse.rows(self.manifest, "response_scores", ["system", "item_id", "raw_score"])
        return {(row["system"], row["item_id"]): row["raw_score"] for row in rows if row["raw_score"] is not None}

    @cached_property
    def _items(self) -> dict[str, tuple[str, str]]:
        """The input's key and the scenario of each test item."""
        items = stored_test_items(self._warehouse, self.manifest)
        return {item.item_id: (self.averaging.input_key(item), item.scenario) for item in items}

    @cached_property
    def _asked(self) -> dict[str, list[str]]:
        asked = defaultdict(list)
        for row in self._warehouse.rows(self.manifest, "responses", ["system", "item_id"]):
            if row["item_id"] in self._items:
                asked[row["system"]].append(row["item_id"])
        return asked

    @cached_property
    def labelled(self) -> dict[tuple[str, str], float]:
        """The overall score of each labelled text, by its response_id and each chosen judge."""
        return {(row["response_id"], row["judge"]): row["score"] for row in self._label_rows}

    @cached_property
    def labelled_items(self) -> dict[str, str]:
        """For each labelled text, what names its item. Test items with the same input share it."""
        return {row["response_id"]: self._items.get(row["item_id"], [row["item_id"]])[0] for row in self._label_rows}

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

    def night(self, system: str, measure: str, averaging: Averaging) -> Night:
        """A value for each distinct input. A score's stratum is its scenario."""
        item_ids = self._asked[system]
        inputs, scenarios = (np.array([self._items[one][at] for one in item_ids], dtype=str) for at in (0, 1))
        scores = np.array([self._scores.get((system, one), np.nan) for one in item_ids])
        if measure != "score":
            units = Units(inputs, np.zeros(len(inputs), dtype=int))
            return Night(units.means((~np.isnan(scores)).astype(float)), units.strata)
        units = averaging.units(inputs, scenarios)
        means = units.means(scores)
        return Night(means[~np.isnan(means)], scenarios[units.first][~np.isnan(means)])


def pool_scenarios(
    tonight: Night, reference: list[Night], window: list[Night]
) -> tuple[Night, list[Night], list[Night]]:
    """The same nights in one stratum each, so that every item weighs the same.

    Scores are moved to tonight's mix of scenarios, so that a night with more of a hard one does not look like a drop.
    Scenarios that tonight or the reference lacks are left out.
    """
    values, strata = (np.concatenate(parts) for parts in zip(*reference, strict=True))
    levels = {name: values[strata == name].mean() for name in np.intersect1d(strata, tonight.strata).tolist()}
    mix = np.mean([levels[name] for name in tonight.strata.tolist() if name in levels] or [0])

    def pool(night: Night) -> Night:
        moved = night.values + np.array([mix - levels.get(name, np.nan) for name in night.strata.tolist()])
        moved = moved[~np.isnan(moved)]
        return Night(moved, np.zeros(len(moved), dtype=int))

    return pool(tonight), list(map(pool, reference)), list(map(pool, window))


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
    return estimate_change(np.array([np.mean(changes) for changes in by_item.values()]), np.zeros(len(by_item)))
