"""One system's verdict, from its paired scores and its row of warehouse/queries/gate_counts.sql."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...schemas.comparison import PartChange, SystemChange
from ...schemas.state import GateSample
from ...stats.gate import LEVEL, Decision, corrected_level, decide, put_excess_at_bottom, show_drop
from ...stats.intervals import estimate_mean
from ...stats.overall import or_none
from ...stats.stopping import bound_share, decide_early, look_level, may_scenario_drop
from ...stats.units import Units
from ...warehouse.manifest import SAMPLED_STAGES, Manifest
from ...wording import count, listed
from ..judge.averaging import Averaging

# Shares of the base's items.
_MORE_LOST = 0.05
_MOST_OTHER_QUESTIONS = 0.5


@dataclass(frozen=True)
class GateRules:
    """What all the systems of one comparison are held to."""

    averaging: Averaging
    bottom: float
    span: float
    tolerance: float
    n_systems: int


@dataclass(frozen=True)
class PairedScores:
    """One system's scores in both runs, item by item. queries/gate_response_pairs.sql explains the arrays."""

    rules: GateRules
    system: str
    part: str  # the scenario, slice or rubric, if it is of one alone
    scenario: np.ndarray
    input_number: np.ndarray
    base: np.ndarray
    new: np.ndarray
    any_base: np.ndarray
    any_new: np.ndarray
    base_failed: np.ndarray
    new_failed: np.ndarray
    any_new_failed: np.ndarray
    base_unscored: np.ndarray
    new_unscored: np.ndarray
    base_lost: np.ndarray
    new_lost: np.ndarray
    is_asked: np.ndarray
    is_untouched: np.ndarray  # it was asked, and any response that the base gave is unchanged
    slices: dict[str, np.ndarray] = field(default_factory=dict)  # the places of the items that have each value
    gaps: dict[str, np.ndarray] = field(default_factory=dict)  # for those items, a row of `group_items` for each run

    def within(self, part: str) -> "PairedScores":
        values = {spec.name: getattr(self, spec.name) for spec in fields(self)}
        arrays = {name: array[self.slices[part]] for name, array in values.items() if isinstance(array, np.ndarray)}
        arrays["base"], arrays["new"] = self.gaps[part] + [arrays["base"], arrays["new"]]
        return replace(self, part=part, slices={}, **arrays)

    def cut(self, part: str, differences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places of a value's items, and their differences on the trials that have it."""
        among = self.slices[part]
        return among, differences[among] + self.gaps[part][1] - self.gaps[part][0]

    @cached_property
    def units(self) -> Units:
        return self.rules.averaging.units(self.input_number, self.scenario)

    @cached_property
    def differences(self) -> np.ndarray:
        return self.new - self.base

    @property
    def newly_lost(self) -> np.ndarray:
        return self.new_lost * (1 - self.base_lost)

    def list_worst_cases(self) -> tuple[np.ndarray, np.ndarray]:
        """The differences with the excess of unscored items at the bottom, and with unpaired items counted as well."""
        unscored = self.base_unscored, self.new_unscored
        return (
            put_excess_at_bottom(self.base, self.new, self.new_failed, self.rules.bottom, unscored),
            put_excess_at_bottom(self.any_base, self.any_new, self.any_new_failed, self.rules.bottom, unscored),
        )

    def decide(self, differences: np.ndarray, level: float) -> Decision:
        values, strata, counts = self.units.clustered(differences)
        decision = decide(values, strata, self.rules.span, self.rules.tolerance, level, counts)
        scored = differences[~np.isnan(differences)]
        if self.is_untouched.all() and len(scored) and scored.min() >= 0:  # which leaves nothing to estimate
            high = np.fmax(decision.high, decision.change) if decision.change else 0
            return Decision("pass", decision.change, 0, high)
        return decision

    def find_dropped_parts(self, differences: np.ndarray) -> list[str]:
        """The scenarios and slices whose corrected interval lies wholly beyond the tolerance. A mean can hide them."""
        rules = self.rules

        def has_dropped(among: np.ndarray, changes: np.ndarray, n_tests: int) -> bool:
            units = rules.averaging.units(self.input_number[among], self.scenario[among])
            values, strata, counts = units.clustered(changes)
            return show_drop(values, strata, rules.span, rules.tolerance, corrected_level(n_tests), counts) is not None

        places = {name: self.scenario == name for name in np.unique(self.scenario).tolist()}
        dropped = {
            "scenario": [
                name
                for name, among in places.items()
                if len(places) > 1 and has_dropped(among, differences[among], len(places))
            ],
            "slice": [
                name
                for name in self.slices
                if has_dropped(*self.cut(name, differences), len(self.slices) * rules.n_systems)
            ],
        }
        return [f"the {kind}{'s' * (len(found) > 1)} {listed(found)}" for kind, found in dropped.items() if found]

    def describe(self, decision: Decision) -> dict[str, Any]:
        """The fields of a ScoreChange."""
        is_scored = ~np.isnan(self.differences)
        base, new = (
            estimate_mean(*self.units.clustered(np.where(is_scored, scores, np.nan))).value
            for scores in (self.base, self.new)
        )
        figures = {"base": base, "new": new, "change": decision.change, "low": decision.low, "high": decision.high}
        stored = {name: or_none(value) for name, value in figures.items()}
        return stored | {"system": self.system, "n_paired": int(is_scored.sum())}


def measure_part(pairs: PairedScores) -> PartChange:
    """The change within one scenario or slice, or on one rubric, with no correction."""
    return PartChange(part=pairs.part, **pairs.describe(pairs.decide(pairs.differences, LEVEL)))


def check_system(pairs: PairedScores, counts: dict[str, Any], new: Manifest) -> tuple[SystemChange, str | None]:
    """The system's change, and the problem that fails it whatever its scores are, if it has one."""
    sample = new.state.sample
    if sample:
        decision = _decide_on_sample(pairs, sample, new)
        doubts = []
    else:
        decision, doubts = decide_on_all(pairs, counts["n_other_questions"] + counts["n_revised"])
    problem = _find_problem(pairs, counts, sample)
    if problem:
        decision = replace(decision, verdict="fail", items_needed=None)
        doubts = []
    change = SystemChange(
        **pairs.describe(decision),
        **{name: counts[name] for name in ("n_total", "n_changed", "n_inputs", "n_failed")},
        verdict=decision.verdict,
        items_needed=decision.items_needed,
        doubts=doubts,
    )
    return change, problem


def decide_on_all(pairs: PairedScores, n_unpaired: int) -> tuple[Decision, list[str]]:
    """The decision, and the reasons for withholding a pass that its interval does not show."""
    decision = pairs.decide(pairs.differences, corrected_level(pairs.rules.n_systems))
    doubts = []
    if decision.verdict != "fail" and (dropped := pairs.find_dropped_parts(pairs.differences)):
        doubts = [f"{pairs.system} fell by significantly more than the tolerance in {parts}." for parts in dropped]
    elif decision.verdict == "pass":
        doubts = _try_worst_cases(pairs, n_unpaired)
    return (replace(decision, verdict="inconclusive") if doubts else decision), doubts


def _try_worst_cases(pairs: PairedScores, n_unpaired: int) -> list[str]:
    """Why a pass does not survive the unscored or the unpaired items, if it does not."""
    worst, with_unpaired = pairs.list_worst_cases()
    is_excess = (np.isnan(pairs.differences) & ~np.isnan(worst)) | (worst < pairs.differences)
    as_failures = replace(pairs, is_untouched=pairs.is_untouched & ((pairs.base_failed == 1) | ~is_excess))

    def would_pass(differences: np.ndarray) -> bool:
        decision = as_failures.decide(differences, corrected_level(pairs.rules.n_systems))
        return decision.verdict == "pass" and not pairs.find_dropped_parts(differences)

    doubts = []
    if is_excess.any() and not would_pass(worst):
        n_failed = np.isnan(pairs.base[is_excess]).sum()
        n_unscored = is_excess.sum() - n_failed
        unscored = count(n_unscored, "unscored item")
        if (worst < pairs.differences).any():
            unscored = f"the unscored trials of {count(n_unscored, 'item')}"
        if n_unscored:
            doubts.append(
                f"{pairs.system} would not pass if {unscored} got the lowest score. "
                f"The `failures` view says why there is no score. Run it again to settle the verdict."
            )
        if n_failed:
            doubts.append(
                f"{pairs.system} failed on {count(n_failed, 'item')} that the base left unscored, and would not pass "
                "if the base had its mean score there. The `failures` view says why. Fix those failures, or "
                "run the base again."
            )
    elif n_unpaired and not would_pass(with_unpaired):
        doubts.append(
            f"{pairs.system} would not pass with the scores of {count(n_unpaired, 'unpaired item')} counted. To settle "
            "the verdict, run the base's version of the systems on today's items, and compare with that."
        )
    return doubts


def _decide_on_sample(pairs: PairedScores, sample: GateSample, new: Manifest) -> Decision:
    """The full run's decision as far as a sample settles it. A pass must rule out all that would withhold one."""
    rules = pairs.rules

    def decide_on(differences: np.ndarray) -> Decision:
        return decide_early(
            pairs.units, differences, pairs.is_asked, rules.span, rules.tolerance, sample.n_looks, rules.n_systems
        )

    def find_most(found: np.ndarray) -> float:
        return bound_share(pairs.units, found, pairs.is_asked, look_level(sample.n_looks, 1))[1]

    def may_part_drop(differences: np.ndarray) -> bool:
        cuts = (pairs.cut(name, differences) for name in pairs.slices)
        splits = [(slice(None), differences, pairs.scenario), *((*cut, np.zeros(len(cut[0]))) for cut in cuts)]
        return any(
            may_scenario_drop(pairs.input_number[among], parts, changes, pairs.is_asked[among], rules.tolerance)
            for among, changes, parts in splits
        )

    decision = decide_on(pairs.differences)
    if decision.verdict != "pass":
        return decision
    most_lost = find_most(pairs.newly_lost)
    failure_rates = [find_most(pairs.new_lost) if "leaderboard" in new.parts else most_lost]
    for stage in SAMPLED_STAGES:
        n_failed, n_total = new.state.of(stage).failures.get(pairs.system, (0, 0))
        failure_rates.append(n_failed / max(n_total, 1))
    is_settled = (
        most_lost <= _MORE_LOST
        and max(failure_rates) <= sample.max_failure_rate
        and all(decide_on(worst).verdict == "pass" and not may_part_drop(worst) for worst in pairs.list_worst_cases())
    )
    return decision if is_settled else replace(decision, verdict="inconclusive")


def _find_problem(pairs: PairedScores, counts: dict[str, Any], sample: GateSample | None) -> str | None:
    n_total = counts["n_total"]
    if counts["n_missing"] == counts["n_asked"]:
        return f"The new run has no response from {pairs.system} to any of the base's test items."
    if counts["n_missing"]:
        problem = "The new run lacks {n_missing:,} of {system}'s {n_total:,} test items, such as {first_missing}."
        return problem.format_map(counts)
    if counts["n_other_questions"] > _MOST_OTHER_QUESTIONS * n_total:
        return f"{describe_other_questions(counts)} Run both versions on the same items."
    n_lost = counts["n_lost"]
    if sample:
        level = look_level(sample.n_looks, pairs.rules.n_systems)
        n_lost = n_total * bound_share(pairs.units, pairs.newly_lost, pairs.is_asked, level)[0]
    if n_lost - pairs.base_lost.sum() > _MORE_LOST * n_total:
        return (
            "The new run left {n_lost:,.9g} of {system}'s {n_asked:,} items unscored or failed, and the base "
            "{n_lost_before:,.9g}. The `failures` view says why."
        ).format_map(counts | {name: round(counts[name], 1) for name in ("n_lost", "n_lost_before")})
    return None


def describe_other_questions(counts: dict[str, Any]) -> str:
    return (
        "{n_other_questions:,} of {system}'s {n_total:,} items have the same item_id in both runs but a different "
        "input, such as {first_other_question}. They are different questions, and are not paired."
    ).format_map(counts)
