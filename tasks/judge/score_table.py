"""A run's test scores as arrays, from which the leaderboards are worked out."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np

from ...schemas.records import Case
from ...stats.gate import move_to_bottom
from ...stats.intervals import bounded_change, bounded_mean, estimate_mean
from ...stats.overall import or_none
from ...stats.pass_at_k import estimate_passes
from ...stats.units import ratio
from ..run.stage import Stage
from .averaging import Averaging
from .responses import Scored
from .score_grid import Grid


class LabelledResponse(NamedTuple):
    """A response of this run whose text has a label. The system and the item are a ScoreTable's numbers."""

    system: int
    item: int
    trial: int
    raw: np.ndarray
    is_failed: bool


class ScoreTable:
    """The test items' scores, as arrays of system by item by column. Each is a mean over trials. NaN is unscored."""

    def __init__(self, stage: Stage, scored: Iterable[Scored], input_numbers: dict[str, int]) -> None:
        """`input_numbers` has a number for each test item's id, which repeats share."""
        inputs = stage.run.inputs
        self.grid = Grid(stage.suite, "judge")
        self.scale = stage.suite.overall_scale
        self.averaging = Averaging(**vars(stage.state.judge.averaging))
        outline = [row for row in inputs.scratch.outline() if row[3] == "test"]
        self.systems = _number(inputs.systems)
        self.items = _number(row[0] for row in outline)
        self.scenario_names = _number(stage.suite.scenarios)
        self.language_names = _number(row[2] for row in outline)
        self.scenarios = np.array([self.scenario_names[row[1]] for row in outline], int)
        self.languages = np.array([self.language_names[row[2]] for row in outline], int)
        self.inputs = np.array([input_numbers[item_id] for item_id in self.items], int)
        self.units = self.averaging.units(self.inputs, self.scenarios)

        shape = len(self.systems), len(self.items)
        counts = [[inputs.count_trials(item_id, name) for item_id in self.items] for name in self.systems]
        self.n_trials = np.array(counts, int).reshape(shape)
        self.n_answered = np.zeros(shape, int)  # the trials that gave a response, and are no failure
        self.n_failed = np.zeros(shape, int)  # by the system's own fault, and so at the bottom
        self.n_passed = np.zeros(shape)
        self.has_text = np.zeros(len(self.systems), bool)  # whether a system gave any response
        self.failed: set[tuple[str, str | None, int]] = set()  # the item, system and trial of each such failure
        self.labelled: dict[str | None, list[LabelledResponse]] = {
            case.response_id: [] for case in inputs.labels["judge"].cases
        }
        self._has_slices = bool(stage.project.settings.slices)
        self._by_trial: dict[tuple[str, str | None, int], tuple[float, float]] = {}  # overall scores, raw and final
        # Sums, until all trials are in.
        self.raw = self.final = np.zeros((*shape, len(self.grid.columns)))
        self.n_scored = np.zeros(self.raw.shape, np.int32)
        for batch in scored:
            self._add(*batch)
        is_calibrated = self.final is not self.raw
        self.raw = ratio(self.raw, self.n_scored)
        self.final = ratio(self.final, self.n_scored) if is_calibrated else self.raw

    def _add(self, cases: list[Case], raw: np.ndarray, final: np.ndarray) -> None:
        systems = np.array([self.systems[case.system or ""] for case in cases])
        items = np.array([self.items[case.item.item_id] for case in cases])
        is_failed = np.array([bool(case.failure) for case in cases])
        places = systems, items
        if self.final is self.raw and not np.array_equal(raw, final, equal_nan=True):  # saves a copy until then
            self.final = self.raw.copy()
        is_scored = ~np.isnan(raw)
        np.add.at(self.raw, places, np.where(is_scored, raw, 0))
        if self.final is not self.raw:
            np.add.at(self.final, places, np.where(is_scored, final, 0))
        np.add.at(self.n_scored, places, is_scored)
        np.add.at(self.n_passed, places, np.nan_to_num(self.grid.find_passes(raw)))
        np.add.at(self.n_failed, places, is_failed)
        np.add.at(self.n_answered, places, ~is_failed)
        self.has_text[systems[[bool(case.response_id) for case in cases]]] = True
        for at, case in enumerate(cases):
            if self._has_slices:
                self._by_trial[case.item.item_id, case.system, case.trial] = raw[at, -1], final[at, -1]
            if case.failure:
                self.failed.add((case.item.item_id, case.system, case.trial))
            if case.response_id and case.response_id in self.labelled:
                place = int(systems[at]), int(items[at]), case.trial
                self.labelled[case.response_id].append(LabelledResponse(*place, raw[at].copy(), bool(case.failure)))

    def list_trials(self, responses: Iterable[tuple[str, str, int]]) -> np.ndarray:
        """A row for `cut` of each item, system and trial."""
        rows = [
            (self.systems[key[1]], self.items[key[0]], key in self.failed, *self._by_trial.get(key, (np.nan, np.nan)))
            for key in responses
        ]
        return np.array(rows, float).reshape(-1, 5)

    def cut(self, trials: np.ndarray) -> Self:
        """The overall scores, for `summarise` and `lead`, as if only these trials had been asked."""
        systems, items, is_failed, raw, final = trials.T
        places = np.ravel_multi_index((systems.astype(int), items.astype(int)), self.n_trials.shape)

        def add_up(values: np.ndarray) -> np.ndarray:
            return np.bincount(places, np.nan_to_num(values), self.n_trials.size).reshape(self.n_trials.shape)

        part = copy(self)
        part.n_trials = add_up(np.ones(len(trials))).astype(int)
        part.n_failed = add_up(is_failed).astype(int)
        part.n_scored = add_up(np.isfinite(raw))[..., None]
        part.raw = ratio(add_up(raw)[..., None], part.n_scored)
        part.final = ratio(add_up(final)[..., None], part.n_scored)
        return part

    def summarise(self, system: str, among: np.ndarray | slice = slice(None), column: int = -1) -> dict[str, Any]:
        """A row of a leaderboard, over some of the items, in one column of the grid."""
        cells = self.systems[system], among
        units = self.averaging.units(self.inputs[among], self.scenarios[among])
        scores = self.final[..., column][cells]
        scale = self.grid.scales[column]
        means, strata, counts = units.clustered(scores)
        score, low, high = map(or_none, bounded_mean(means, strata, scale.min, scale.max, counts))
        return {
            "system": system,
            "score": score,
            "low": low,
            "high": high,
            "raw_score": or_none(estimate_mean(*units.clustered(self.raw[..., column][cells])).value),
            "n_scored": np.isfinite(scores).sum(),
            "n_total": np.count_nonzero(self.n_trials[cells]),
            "n_failed": self.n_failed[cells].sum(),
        }

    def count_trials(self, system: str) -> dict[str, int]:
        at = self.systems[system]
        return {"n_trials": self.n_trials[at].sum(), "n_trials_scored": self.n_scored[at, :, -1].sum()}

    def list_pass_at_k(self, system: str) -> Iterator[dict[str, Any]]:
        """k ends at the fewest trials of any item, since a figure that left out some items would not compare."""
        at = self.systems[system]
        asked = self.n_trials[at][self.n_trials[at] > 0]
        most_k = asked.min() if len(asked) else 0
        for k, chances in enumerate(estimate_passes(self.n_passed[at], self.n_scored[at, :, -1], most_k), 1):
            row = {"system": system, "k": k, "n_scored": np.isfinite(chances[0]).sum(), "n_total": len(asked)}
            for name, values in zip(("pass_at_k", "pass_all_k"), chances, strict=True):
                means, strata, counts = self.units.clustered(values)
                figures = map(or_none, bounded_mean(means, strata, 0, 1, counts))
                row |= zip((name, f"{name}_low", f"{name}_high"), figures, strict=True)
            yield row

    def lead(self, system: str, other: str) -> dict[str, Any]:
        """From the differences on the items that are scored for both.

        It is a tie unless it is clear both as it is and with the unscored responses at the bottom of the scale.
        """
        pair = [self.systems[system], self.systems[other]]
        scores = self.final[pair, :, -1]
        lead, low, high = self._compare(scores)
        scored_shares = ratio(self.n_scored[pair, :, -1], self.n_trials[pair])
        is_clear = low > 0
        if is_clear and (scored_shares < 1).any():
            is_clear = self._compare(move_to_bottom(np.nan_to_num(scores), 1 - scored_shares, self.scale.min))[1] > 0
        return {"lead": or_none(lead), "low": or_none(low), "high": or_none(high), "is_clear": bool(is_clear)}

    def _compare(self, scores: np.ndarray) -> tuple[float, ...]:
        """The mean of the first row less the second, with its interval."""
        means, strata, counts = self.units.clustered(scores[0] - scores[1])
        return bounded_change(means, strata, self.scale.span, counts)


def _number(names: Iterable[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(dict.fromkeys(names))}
