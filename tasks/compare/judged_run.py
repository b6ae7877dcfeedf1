"""The scores of a stored run that the drift test needs."""

from collections import defaultdict
from copy import copy
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from ...schemas.base import hash_value
from ...schemas.suite import OVERALL
from ...stats.drift import Night, has_moved
from ...stats.gate import find_excess, move_to_bottom
from ...stats.intervals import Estimate, estimate_change
from ...stats.units import Units
from ...warehouse.cases import load_items
from ...warehouse.manifest import Manifest
from ...warehouse.run import Run
from ...warehouse.scores import load_scores
from ...warehouse.store import Warehouse
from ..judge.averaging import Averaging
from .pairing import find_timed_checks, list_failed

_FEWEST_UNCHANGED = 5

ScoredTexts = dict[Any, tuple[Any, float]]  # by what names a text: the group of texts that are alike, and its score


class JudgedRun(Run):
    """A judged run, read as `tonight` asks: with its averaging and its checks. A table is read when first needed."""

    def __init__(self, warehouse: Warehouse, manifest: Manifest, tonight: Manifest) -> None:
        super().__init__(warehouse, manifest)
        self.averaging = Averaging.of_run(tonight)
        self._timed_checks = find_timed_checks(tonight)

    @cached_property
    def _item_keys(self) -> dict[str, tuple[str, str]]:
        """For each test item, a hash that repeats share, and one of all that a scorer may read of it."""
        return {
            item.item_id: (self.averaging.input_key(item), hash_value([item.scenario, item.context, item.reference]))
            for item in load_items(self.warehouse, self.manifest, split=["test"])
        }

    @cached_property
    def _responses(self) -> dict[str, list[dict[str, Any]]]:
        by_system = defaultdict(list)
        for row in load_scores(self.warehouse, self.manifest, "score", self._timed_checks, list_failed(self)):
            row["input_key"], row["content_key"] = self._item_keys[row["item_id"]]
            by_system[row["system"]].append(row)
        return by_system

    @cached_property
    def answers(self) -> ScoredTexts:
        """The responses that were judged, by all that their scorers may have read."""
        scores = {
            (row["text_key"], row["content_key"]): row["value"]
            for rows in self._responses.values()
            for row in rows
            if None not in (row["text_key"], row["value"])
        }
        return {key: (key, score) for key, score in scores.items()}

    @cached_property
    def labelled(self) -> ScoredTexts:
        """The labelled texts, by their id and each chosen judge. Those to the same input are alike."""
        judges = self.chosen_judges("judge")
        rows = self.rows("label_scores", stage=["judge"], rubric=[OVERALL], judge=judges)
        inputs = {item_id: input_key for item_id, (input_key, _) in self._item_keys.items()}
        return {
            (row["response_id"], row["judge"]): (inputs.get(row["item_id"], row["item_id"]), row["score"])
            for row in rows
            if row["score"] is not None
        }

    def within(self, system: str, gaps: dict[str, float]) -> "JudgedRun":
        """The run as if it had asked only this system, and only the trials of one value of `group_items`."""
        part = copy(self)
        rows = [dict(row) for row in self._responses[system] if row["item_id"] in gaps]
        for row in rows:
            if gaps[row["item_id"]]:
                row["value"] = round(row["value"] + gaps[row["item_id"]], 12)
        part._responses = {system: rows}
        return part

    def n_scored(self, system: str) -> int:
        return sum(row["value"] is not None for row in self._responses[system])

    def unscored_share(self, system: str) -> float:
        return fmean([row["unscored"] for row in self._responses[system]] or [1])

    def has_dropped(self, system: str) -> bool:
        return system in self.manifest.state.drift.dropped

    def night(self, system: str, measure: str, usual_unscored_share: float = 1) -> Night:
        """A value for each distinct input. A score's stratum is its scenario.

        Unscored responses beyond the usual share are put at the bottom of the scale.
        """
        rows = self._responses[system]
        inputs = np.array([row["input_key"] for row in rows], str)
        scenarios = np.array([row["scenario"] for row in rows], str)
        scores = np.array([row["value"] for row in rows], float)
        unscored = np.array([row["unscored"] for row in rows], float)
        if measure != "score":
            return Night(*Units(inputs, np.zeros(len(inputs), int)).clustered(1 - unscored))
        bottom = self.manifest.scale_min
        excess = find_excess(unscored, round(usual_unscored_share * len(scores)))
        scores = np.where(excess > 0, move_to_bottom(np.nan_to_num(scores, nan=bottom), excess, bottom), scores)
        units = self.averaging.units(inputs, scenarios)
        night = Night(units.means(scores), scenarios[units.first], units.counts(scores))
        return night.where(night.weights > 0)


def measure_judge_change(current: JudgedRun, reference: list[JudgedRun], tolerance: float) -> Estimate | None:
    """How the scores of unchanged texts changed: those of the labelled sample, or of responses that came again.

    The second shows a check whose data changed. It counts only if it moved, since a model's verdicts on it are cached.
    """
    repeated = _measure_change(current.answers, [run.answers for run in reference])
    chosen = current.chosen_judges("judge")
    entries = current.manifest.config.get("judging", {}).get("judges", [])
    if any(entry.get("examples") and entry.get("name", entry.get("model")) in chosen for entry in entries):
        # Added labels change the examples that such a judge is shown beside a labelled text.
        reference = [run for run in reference if run.manifest.judging_hash == current.manifest.judging_hash]
    labelled = _measure_change(current.labelled, [run.labelled for run in reference])
    return next((change for change in (labelled, repeated) if change and has_moved(change, tolerance)), labelled)


def _measure_change(tonight: ScoredTexts, reference: list[ScoredTexts]) -> Estimate | None:
    """On the texts that both have. Those that are alike are averaged, since their scores are correlated."""
    by_group = defaultdict(list)
    for key, (group, score) in tonight.items():
        before = [night[key][1] for night in reference if key in night]
        if before:
            by_group[group].append(score - fmean(before))
    changes = np.array(list(map(fmean, by_group.values())))
    return estimate_change(changes, np.zeros(len(changes))) if len(changes) >= _FEWEST_UNCHANGED else None
