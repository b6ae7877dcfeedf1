"""What people would have given each system, from labels on a random sample of its responses."""

from collections import defaultdict
from typing import Any

import numpy as np

from ...schemas.base import Scale
from ...schemas.labels import BALANCED
from ...schemas.suite import Suite
from ...stats.intervals import estimate_mean, fit_to_scale
from ...stats.overall import or_none
from ...stats.ppi import count_failures_in, estimate_lead, estimate_weighted, fit_rate, labels_needed
from ...stats.sample_bias import find_chosen_mix, find_sample_bias
from ...stats.tails import effective_size
from ...stats.units import mean_by_group, ratio
from ...wording import listed
from ..run.stage import Stage
from .random_labels import NoEstimate, RandomLabel, find_random_labels, find_sample
from .score_table import ScoreTable

_MOST_MISSED = 0.05  # of the items, under `average: items`: those in scenarios with no label
_LEAST_SHARED = 0.9  # of the items labelled for either of two systems: those labelled for both
_SIGNIFICANCE = 0.01
_DRAW_ONE = "They still show how far the judge agrees with people. For an estimate, label what `saiten review` draws."
_BALANCED = f"the labels are a balanced sample, which says nothing of how common good responses are. {_DRAW_ONE}"
_BIASES = {
    "level": "the judge gives them {labelled:.3g} on average, and the others {others:.3g}",
    "spread": "the judge's scores of them are distributed differently from the others'",
}
_MIXES = {
    "even": "about half of them are passes",
    "fails": "nearly all are fails, while the judge passes most responses",
    "passes": "nearly all are passes, while the judge fails most responses",
}


class HumanEstimates:
    """`scores` has the human_ columns of the leaderboard. Where labels give a system none, a notice says why."""

    def __init__(self, stage: Stage, table: ScoreTable) -> None:
        self._table = table
        self._suite = stage.project.label_suite("judge")
        self._labelled: dict[str, np.ndarray] = {}  # by system: people's score of each item's labelled trials
        self.scores: list[dict[str, Any]] = []
        labels = find_random_labels(stage, table)
        refused = defaultdict(list)
        if not labels and any(rating.selection == BALANCED for rating in stage.run.inputs.labels["judge"].ratings):
            refused[_BALANCED] = list(table.systems)
        for name, system in table.systems.items() if labels else ():
            try:
                sample = find_sample(table, system, labels)
                score, low, high = map(or_none, _estimate(table, system, sample, self._suite))
            except NoEstimate as reason:
                refused[str(reason)].append(name)
                continue
            self.scores.append({"system": name, "human_score": score, "human_low": low, "human_high": high})
            self._labelled[name] = _average_labelled_trials(table, system, sample)[0]
        for reason, names in refused.items():
            stage.notice("no_human_score", f"There is no human_score for {listed(names)}: {reason}")

    def lead(self, system: str, other: str) -> dict[str, float | None]:
        """The human_ columns of `leads`. There are none unless both samples are random and share enough items."""
        if not self._labelled.keys() >= {system, other}:
            return {}
        pair = [self._table.systems[system], self._table.systems[other]]
        labelled = np.array([self._labelled[system], self._labelled[other]])
        try:
            figures = _estimate_lead(self._table, pair, labelled, self._suite.overall_scale)
        except NoEstimate:
            return {}
        return dict(zip(("human_lead", "human_low", "human_high"), map(or_none, figures), strict=True))


def _estimate_lead(table: ScoreTable, pair: list[int], labelled: np.ndarray, scale: Scale) -> tuple[float, ...]:
    """On the labels' `scale`. `labelled` has a row for each of the two systems. A failure is at the bottom."""
    n_answered = table.n_answered[pair]
    answered_shares = ratio(n_answered, n_answered + table.n_failed[pair])
    is_counted = np.isfinite(answered_shares.sum(axis=0))
    among = is_counted & n_answered.any(axis=0)
    has_both = n_answered.min(axis=0) > 0
    is_labelled = np.isfinite(labelled[:, has_both])
    is_same_sample = is_labelled.all(axis=0).sum() >= _LEAST_SHARED * is_labelled.any(axis=0).sum()
    # An item that one system failed needs one label, not two, so different samples would hold too many of those.
    if not among.any() or (not has_both[among].all() and not is_same_sample):
        raise NoEstimate
    above_bottom = np.where(n_answered > 0, (labelled - scale.min) * answered_shares, 0)[:, among]
    raw = table.raw[pair, :, -1][:, among] * scale.span / table.scale.span
    units = table.averaging.units(table.inputs[among], table.scenarios[among])
    human = units.means(above_bottom[0] - above_bottom[1])
    scenarios = _find_strata(table, table.scenarios[among][units.first], human)
    weights = units.sums(_weigh_items(table, is_counted)[among])
    return estimate_lead(human, units.means(raw[0] - raw[1]), scenarios, weights, scale.span)


def _find_strata(table: ScoreTable, scenarios: np.ndarray, human: np.ndarray) -> np.ndarray:
    """From each unit's scenario and label. Raises NoEstimate unless the labels are enough, and in all of them."""
    if table.averaging.average == "items":
        scenarios = _merge_unlabelled(scenarios, ~np.isnan(human))
    _check_spread(table, scenarios, scenarios[~np.isnan(human)])
    return scenarios


def _estimate(table: ScoreTable, system: int, sample: list[RandomLabel], suite: Suite) -> tuple[float, ...]:
    """The score and its interval, on the scale of the labels' `suite`."""
    n_answered = table.n_answered[system]
    n_failed = table.n_failed[system]
    among = n_answered > 0
    units = table.averaging.units(table.inputs[among], table.scenarios[among])
    labelled, judged = _average_labelled_trials(table, system, sample)
    answered = _average_answered_trials(table, system)
    human = units.means(labelled[among])
    raw = units.means(answered[among])
    scenarios = _find_strata(table, table.scenarios[among][units.first], human)
    is_rate = suite.scale.is_pass_fail or suite.has_pass_rate()
    _check_random(table, human, raw, scenarios, is_rate and not all(label.is_known_random for label in sample))
    _check_random_trials(judged, answered)

    scale = suite.overall_scale
    predictions = np.interp(raw, (table.scale.min, table.scale.max), (scale.min, scale.max))
    weights = _weigh_items(table, n_answered + n_failed > 0)
    answered_weights = (weights * ratio(n_answered, n_answered + n_failed))[among]
    answered_share = answered_weights.sum()
    estimate = estimate_weighted(human, predictions, scenarios, units.sums(answered_weights) / answered_share)
    shown = fit_rate(estimate) if is_rate else fit_to_scale(estimate, scale.min, scale.max)
    if not n_failed.any():
        return shown
    return count_failures_in(shown, answered_share, effective_size(table.units.sums(weights)), scale.min)


def _average_labelled_trials(table: ScoreTable, system: int, sample: list[RandomLabel]) -> list[np.ndarray]:
    """People's score of each item and the judge's, both over the trials that have a label. Each trial counts once."""
    by_trial = defaultdict(list)
    for label in sample:
        for response in label.find_trials(system) if not np.isnan(label.score) else ():
            by_trial[response.item, response.trial].append((label.score, response.raw[-1]))
    items = np.array([item for item, _ in by_trial], int)
    means = np.array([np.mean(scores, axis=0) for scores in by_trial.values()]).reshape(-1, 2)
    return [mean_by_group(side, items, len(table.items)) for side in means.T]


def _average_answered_trials(table: ScoreTable, system: int) -> np.ndarray:
    """The judge's raw score of each item, without the trials that failed."""
    n_scored = table.n_scored[system, :, -1]
    n_failed = table.n_failed[system]
    return ratio(table.raw[system, :, -1] * n_scored - table.scale.min * n_failed, n_scored - n_failed)


def _weigh_items(table: ScoreTable, is_counted: np.ndarray) -> np.ndarray:
    """Each item's share of a system's score."""
    weights = is_counted * 1.0
    if table.averaging.average == "scenarios":
        weights /= np.maximum(np.bincount(table.scenarios, weights), 1)[table.scenarios]
    return weights / weights.sum()


def _check_random(
    table: ScoreTable, human: np.ndarray, raw: np.ndarray, scenarios: np.ndarray, checks_mix: bool
) -> None:
    is_labelled = ~np.isnan(human)
    levels = (raw - table.scale.min) / table.scale.span
    bias = find_sample_bias(levels, is_labelled, scenarios)
    if bias:
        cause = _BIASES[bias].format(labelled=np.nanmean(raw[is_labelled]), others=np.nanmean(raw[~is_labelled]))
        raise NoEstimate(f"the labelled responses do not look like a random sample: {cause}. {_DRAW_ONE}")
    if not checks_mix or is_labelled.all():
        return
    judged_rate = 0.5 if np.isnan(levels).all() else float(np.nanmean(levels))
    mix = find_chosen_mix(human[is_labelled] > 0.5, judged_rate)
    if mix:
        raise NoEstimate(
            f"the labels may have been chosen by their verdict: {_MIXES[mix]}. {_DRAW_ONE} "
            'If they were drawn at random, give the file a "selection" column that says "random".'
        )


def _check_random_trials(judged: np.ndarray, answered: np.ndarray) -> None:
    """Both have the judge's mean score of each item: over its labelled trials, and over all."""
    gaps = (judged - answered).round(9)
    if estimate_mean(gaps, np.zeros(len(gaps))).p_value < _SIGNIFICANCE:
        raise NoEstimate(
            f"the labelled trials do not look like a random sample: the judge gives them {np.nanmean(judged):.3g} on "
            f"average, and all trials of their items {np.nanmean(judged - gaps):.3g}. {_DRAW_ONE}"
        )


def _merge_unlabelled(scenarios: np.ndarray, is_labelled: np.ndarray) -> np.ndarray:
    """Scenarios so small that a random sample can miss them join the largest one."""
    is_missed = ~np.isin(scenarios, scenarios[is_labelled])
    if not 0 < is_missed.sum() <= _MOST_MISSED * len(scenarios):
        return scenarios
    return np.where(is_missed, np.bincount(scenarios[~is_missed]).argmax(), scenarios)


def _check_spread(table: ScoreTable, wanted: np.ndarray, labelled: np.ndarray) -> None:
    """`wanted` holds the scenarios that need a label, and `labelled` the scenario of each labelled input."""
    needed = labels_needed(len(np.unique(wanted)))
    if len(labelled) < needed:
        raise NoEstimate(
            f"too few responses are labelled. It takes {needed} of a system's responses to test items, drawn at random "
            "and labelled on every rubric or overall. Items with the same input count as one."
        )
    names = [name for name, number in table.scenario_names.items() if number in wanted and number not in labelled]
    if names:
        raise NoEstimate(f"no response is labelled in {listed(names)}. Label some from every scenario.")
