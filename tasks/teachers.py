"""Choosing each scenario's teacher."""

from collections import defaultdict

import numpy as np

from ..stats.intervals import estimate_mean
from ..warehouse.manifest import Manifest
from .stage import Stage

ByItem = dict[str, float]


def find_earlier_teachers(runs: list[Manifest], suite: str) -> dict[str, str]:
    stored = (run.state["export"]["teachers"] for run in runs if run.suite == suite and "export" in run.stages)
    return next(stored, {})


def choose_teachers(stage: Stage) -> dict[str, str]:
    """The best system on each scenario's test items.

    An earlier run's teacher stays until it is beaten significantly, since a change buys every train answer again.
    """
    scores: dict[str, dict[str, ByItem]] = defaultdict(lambda: {name: {} for name in stage.run.inputs.systems})
    for row in stage.run.rows("response_scores"):
        if row["raw_score"] is not None:
            scores[row["scenario"]][row["system"]][row["item_id"]] = row["raw_score"]
    earlier = find_earlier_teachers(stage.run.earlier_runs(), stage.suite.name)
    teachers = {name: _choose(scores[name], earlier.get(name)) for name in stage.suite.scenarios if name in scores}
    stage.state["teachers"] = teachers
    return teachers


def _choose(scores: dict[str, ByItem], holder: str | None) -> str:
    ranked = sorted(filter(scores.get, scores), key=lambda name: -np.mean(list(scores[name].values())))
    if holder not in ranked:
        return ranked[0]
    return next((name for name in ranked[: ranked.index(holder)] if _beats(scores[name], scores[holder])), holder)


def _beats(challenger: ByItem, holder: ByItem) -> bool:
    differences = np.array([score - holder[item_id] for item_id, score in challenger.items() if item_id in holder])
    estimate = estimate_mean(differences, np.zeros(len(differences)))
    return estimate.value > 0 and estimate.p_value < 0.05
