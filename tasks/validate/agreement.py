"""The rows of `judge_agreement` and `judge_pairs`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from ...delivery.wording import listed
from ...schemas.images import without_images
from ...schemas.suite import OVERALL, POOLED
from ...stats.calibration import constant_out_of_fold
from ...stats.overall import or_none
from .calibrating import Trial
from .comparing import Comparison, against_each, against_mean, among_raters
from .labelled import Sample
from .ranking import rank

_ON_ONE_SCALE = ("mae", "mae_low", "mae_high", "bias", "mae_one_rater")


@dataclass(frozen=True)
class Predictor:
    """Anything that is set against the labels."""

    name: str
    kind: str
    table: np.ndarray
    cost_usd: float | None = None
    detail: str | None = None


def constant_table(sample: Sample) -> np.ndarray:
    rows, columns = np.nonzero(~np.isnan(sample.human))
    scenarios = np.unique([case.item.scenario for case in sample.cases], return_inverse=True)[1]
    groups = scenarios[rows] * len(sample.grid.columns) + columns
    table = np.full(sample.human.shape, np.nan)
    table[rows, columns] = constant_out_of_fold(sample.human[rows, columns], groups, sample.items[rows])
    return table


def list_predictors(sample: Sample, trial: Trial) -> list[Predictor]:
    lengths = np.array(
        [len(without_images((one.response or "") + (one.tool_calls or ""))) for one in sample.cases], float
    )
    calibrated = f"None: {trial.obstacle}." if trial.obstacle else f"Fitted on {listed(trial.judges)}."
    return [
        *(Predictor(name, "judge", table, sample.costs[name]) for name, table in sample.judges.items()),
        Predictor("panel", "panel", sample.panel, sample.cost_of(sample.members), f"Of {listed(sample.members)}."),
        Predictor("calibrated", "calibrated", trial.table, sample.cost_of(trial.judges), calibrated),
        Predictor("constant", "baseline", constant_table(sample), 0, "The median label of the scenario and rubric."),
        Predictor("length", "baseline", lengths[:, None] + 0 * sample.human, 0, "The longer response wins."),
    ]


def agreement_rows(
    sample: Sample, predictors: list[Predictor], select: str, chosen: tuple[str, str]
) -> Iterator[dict[str, Any]]:
    """`chosen` is a name and its kind."""
    mean, (single, rows), (raters, rated) = against_mean(sample), against_each(sample), among_raters(sample)
    labelled = [code for code, at in sample.grid.columns.items() if not np.isnan(sample.human[:, at]).all()]
    hidden = {} if sample.is_same_scale else dict.fromkeys(_ON_ONE_SCALE)
    for rubric in [POOLED, *sorted(labelled, key=lambda code: code != OVERALL)]:
        tied = rank(sample, mean, select, rubric).tied
        for one in predictors:
            row = {"judge": one.name, "kind": one.kind, "rubric": rubric, "is_chosen": (one.name, one.kind) == chosen}
            figures = _figures(mean, one.table, rubric) | _against_one(single, one.table[rows], rubric) | hidden
            if (one.name, one.kind) == ("length", "baseline"):
                figures = {name: figures[name] for name in ("n", "order_agreement", "order_one_rater")}
            if one.kind == "judge" and tied:
                row |= {"is_tied": one.name in tied, "is_best": one.name == tied[0]}
            yield row | figures | {"cost_usd": one.cost_usd, "detail": one.detail}
        figures = _figures(raters, rated, rubric) | _against_one(raters, rated, rubric) | hidden
        detail = "One rater against another." if len(rated) else "None: no text has two raters."
        row = {"judge": "humans", "kind": "human", "rubric": rubric, "is_chosen": False, "detail": detail}
        n = len(raters.cells(rated, rubric)[0]) // 2  # each pair was taken both ways round
        yield row | figures | {"n": n, "bias": None}


def _figures(comparison: Comparison, table: np.ndarray, rubric: str) -> dict[str, Any]:
    mae = comparison.measure("mae", table, rubric)
    low, high = mae.interval()
    figures = {
        "mae": mae.value,
        "mae_low": np.maximum(low, 0),
        "mae_high": high,
        **{name: comparison.measure(name, table, rubric).value for name in ("bias", "pearson", "spearman")},
        "kendall_w": comparison.kendall_w(table, rubric),
        "order_agreement": comparison.measure("order", table, rubric).value,
    }
    return {"n": len(comparison.cells(table, rubric)[0])} | {name: or_none(value) for name, value in figures.items()}


def _against_one(comparison: Comparison, table: np.ndarray, rubric: str) -> dict[str, float | None]:
    return {f"{name}_one_rater": or_none(comparison.measure(name, table, rubric).value) for name in ("mae", "order")}


def pair_rows(sample: Sample) -> Iterator[dict[str, Any]]:
    for one, other in combinations(sample.judges, 2):
        figures = _figures(
            Comparison(sample, sample.judges[other], sample.items, sample.items), sample.judges[one], POOLED
        )
        yield {"judge": one, "other_judge": other} | {
            key: figures[key] for key in ("n", "mae", "spearman", "kendall_w")
        }
