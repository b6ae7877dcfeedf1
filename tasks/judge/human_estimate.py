"""What people would have given each system, from labels on a random sample of its responses."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from ...delivery.wording import listed
from ...readers.scores.quoted import find_quoted
from ...schemas.base import Scale
from ...schemas.records import Case
from ...stats.intervals import Estimate, fit_to_scale
from ...stats.overall import or_none
from ...stats.ppi import estimate_with_predictions, fit_rate, labels_needed
from ..review.order import draw_order
from ..run.stage import Stage
from ..validate.labelled import beside_checks, mean_ratings
from .score_grid import Grid
from .score_table import ScoreTable

_COLUMNS = ("human_score", "human_low", "human_high")
_MOST_SHARED = 0.1  # of a sample whose labels name no system: the texts that another system wrote too
_MOST_MISSED = 0.05  # of the items, under `average: items`: those in scenarios with no label
_CHANGED = (
    "some labelled responses are no longer in this run, and the ones that stayed the same are no random sample of it. "
    "Label the new responses to those items, or replace the labels with a new sample. If the labels came from "
    "`saiten review`, it draws those responses first."
)
_SHARED = (
    "the labels name no system, and many are on responses that several systems wrote, so whose random sample they are "
    'is unknown. Add a "system" column to the labels.'
)


class _NoEstimate(Exception):
    """Why a system has no human_score, and what to do."""


@dataclass(frozen=True)
class _Label:
    """A text that was drawn at random, among the responses to a test item."""

    item: int
    systems: set[int]  # whose samples it belongs to; empty where it names no system of this run
    writers: dict[int, int]  # the systems that wrote this text in this run, each with the item that it answers
    score: float  # overall; NaN where a rubric is unrated
    is_drawn: bool  # by `saiten review`
    turn: int  # its item's place in the order that `saiten review` draws in


def estimate_human_scores(stage: Stage, table: ScoreTable) -> dict[str, dict[str, float | None]]:
    """The human_ columns of each system that has them. Where test items have labels, a notice explains the others."""
    labels, estimates, refused = _find_labels(stage, table), {}, defaultdict(list)
    suite = stage.project.label_suite("judge")
    scale, is_rate = suite.overall_scale, suite.scale.is_pass_fail or suite.has_pass_rate()
    for name, system in table.systems.items() if labels else ():
        try:
            estimates[name] = _estimate(table, system, _sample_of(system, labels), scale, is_rate)
        except _NoEstimate as reason:
            refused[str(reason)].append(name)
    for reason, names in refused.items():
        stage.notice("no_human_score", f"There is no human_score for {listed(names)}: {reason}")
    return estimates


def _find_labels(stage: Stage, table: ScoreTable) -> list[_Label]:
    labels = stage.run.inputs.labels["judge"]
    ratings = mean_ratings(labels.random_ratings, len(labels.cases))
    grid = Grid(stage.project.label_suite("judge"), "judge")
    checked = [_checks_of(table, case) for case in labels.cases]
    applies = grid.without_unknown_checks(grid.applies([one.item.scenario for one in labels.cases]), checked)
    overall = grid.table(list(map(beside_checks, ratings, checked)), applies)[:, -1]
    tested = (row[:3] for row in stage.run.inputs.scratch.outline() if row[0] in table.items)
    turns = {item_id: turn for turn, item_id in enumerate(draw_order(tested))} if labels.drawn_from else {}
    chosen = stage.state["choice"]["judges"]
    judges = {name: entry for name, entry in stage.run.inputs.judges["judge"].items() if name in chosen}
    # A judge that was shown a text's score makes no error on it, which would hide its errors on the others.
    quoted = {at for places in find_quoted(stage.project, "judge", judges, labels.cases).values() for at in places}
    found = []
    for number, (case, rated, score) in enumerate(zip(labels.cases, ratings, overall, strict=True)):
        if rated and number not in quoted and (item := table.items.get(case.item.item_id)) is not None:
            places = table.labelled_places[case.response_id]
            # Two items may ask the same. A label then counts once, for its own item if it can.
            writers = dict(places) | {system: at for system, at in places if at == item}
            named = {case.system, *labels.drawn_from.get(number, ())}
            systems = {at for name, at in table.systems.items() if name in named}
            turn = turns.get(case.item.item_id, 0)
            found.append(_Label(item, systems, writers, score, number in labels.drawn_from, turn))
    return found


def _checks_of(table: ScoreTable, case: Case) -> dict[str, float]:
    """What the checks gave a labelled text in this run."""
    places, system = table.labelled_places[case.response_id], table.systems.get(case.system or "")
    if not (place := next((one for one in places if one[0] == system), places[0] if places else None)):
        return {}
    cells = zip(table.grid.rubrics, table.grid.is_check, table.raw[place][:-1].tolist(), strict=True)
    return {code: score for code, is_check, score in cells if is_check and not np.isnan(score)}


def _sample_of(system: int, labels: list[_Label]) -> list[_Label]:
    """The labels that were drawn from this system's responses, if none has been lost.

    A label drawn from another system does not count where this one wrote the same: agreeing is no random event.
    It does on the items that a workbook drew whole, since a text that had a label was left out of it.
    """
    own = [label for label in labels if system in label.systems]
    reached = max((label.turn for label in own if label.is_drawn), default=-1)
    others = [label for label in labels if system not in label.systems]
    passed = [label for label in others if label.turn <= reached]
    # To a system that no workbook knew, such as a renamed one, a workbook's labels name no system.
    unnamed = [one for one in others if (not own if one.is_drawn else not one.systems) and one.turn > reached]
    own += [label for label in passed if system in label.writers]
    kept = [label for label in own + unnamed if system in label.writers]
    covered = {item for label in kept for item in (label.item, label.writers[system])}
    if any(label.item not in covered for label in own):
        raise _NoEstimate(_CHANGED)
    if doubt := _doubt_about(unnamed, system, covered):
        if not own:
            raise _NoEstimate(doubt)
        drawn = {label.item for label in own}
        return [label for label in kept if label.item in drawn]
    return kept


def _doubt_about(unnamed: list[_Label], system: int, covered: set[int]) -> str | None:
    """Why the labels that name no system, and fit this one, may be no random sample of it."""
    elsewhere = [label for label in unnamed if label.item not in covered]
    if any(not label.writers for label in elsewhere):
        return _CHANGED
    is_shared = [len(label.writers) > 1 for label in unnamed if system in label.writers]
    return _SHARED if elsewhere and sum(is_shared) > _MOST_SHARED * len(is_shared) else None


def _estimate(
    table: ScoreTable, system: int, sample: list[_Label], scale: Scale, is_rate: bool
) -> dict[str, float | None]:
    scores: dict[int, list[float]] = defaultdict(list)
    for label in sample:
        if not np.isnan(label.score):
            scores[label.writers[system]].append(label.score)
    human = np.full(len(table.items), np.nan)
    human[list(scores)] = [np.mean(values) for values in scores.values()]
    raw = np.interp(table.raw[system, :, -1], (table.scale.min, table.scale.max), (scale.min, scale.max))
    among = table.is_answered[system]
    units = table.averaging.units(table.inputs[among], table.scenarios[among])
    human, raw, scenarios = units.means(human[among]), units.means(raw[among]), table.scenarios[among][units.first]
    if table.averaging.average == "items":
        scenarios = _merge_unlabelled(scenarios, ~np.isnan(human))
        _check_spread(table, scenarios, scenarios[~np.isnan(human)])
        found = _estimate_over_items(human, raw, scenarios)
    else:
        _check_spread(table, table.scenarios, scenarios[~np.isnan(human)])
        found = estimate_with_predictions(human, raw, scenarios)
    shown = fit_rate(found) if is_rate else fit_to_scale(found, scale.min, scale.max)
    return dict(zip(_COLUMNS, map(or_none, shown), strict=True))


def _merge_unlabelled(scenarios: np.ndarray, is_labelled: np.ndarray) -> np.ndarray:
    """Scenarios so small that a random sample can miss them join the largest one."""
    is_missed = ~np.isin(scenarios, scenarios[is_labelled])
    if not 0 < is_missed.sum() <= _MOST_MISSED * len(scenarios):
        return scenarios
    return np.where(is_missed, np.bincount(scenarios[~is_missed]).argmax(), scenarios)


def _estimate_over_items(human: np.ndarray, raw: np.ndarray, scenarios: np.ndarray) -> Estimate:
    """Each scenario weighs as its items do, whatever its share of the labels. Unequal shares widen the interval."""
    _, groups, sizes = np.unique(scenarios, return_inverse=True, return_counts=True)
    weights, shares = sizes / sizes.sum(), np.bincount(groups, ~np.isnan(human)) / (~np.isnan(human)).sum()
    factors = (weights * len(sizes))[groups]
    value = estimate_with_predictions(human * factors, raw * factors, groups).value
    pooled = estimate_with_predictions(human, raw, np.zeros_like(groups))
    return replace(pooled, value=value, error=pooled.error * float(np.sqrt((weights**2 / shares).sum())))


def _check_spread(table: ScoreTable, wanted: np.ndarray, labelled: np.ndarray) -> None:
    """`wanted` holds the scenarios that need a label, and `labelled` the scenario of each labelled input."""
    scenarios = set(wanted.tolist())
    if len(labelled) < (needed := labels_needed(len(scenarios))):
        raise _NoEstimate(
            f"too few responses are labelled. It takes {needed} of a system's responses to test items, drawn at random "
            "and labelled on every rubric or overall. Items with the same input count as one."
        )
    unlabelled = scenarios - set(labelled.tolist())
    if names := [name for name, number in table.scenario_names.items() if number in unlabelled]:
        raise _NoEstimate(f"no response is labelled in {listed(names)}. Label some from every scenario.")
