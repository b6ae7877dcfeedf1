"""A student against its base and its teachers, item by item, within one run."""

from collections import Counter, defaultdict

import numpy as np

from ...schemas.suite import OVERALL
from ...schemas.training import StudentChange, StudentEvaluation
from ...stats.intervals import bounded_change, estimate_mean
from ...stats.overall import or_none
from ...stats.units import Units
from ...warehouse.cases import load_items
from ...warehouse.run import Run
from ...warehouse.scores import load_scores
from ...wording import listed
from ..judge.averaging import Averaging
from .student_run import Lineup

ByItem = dict[str, float | None]


def compare_student(run: Run, lineup: Lineup) -> StudentEvaluation:
    """Compares raw scores, with the same 95% interval as a lead."""
    (student, base) = lineup.names
    averaging = Averaging.of_run(run.manifest)
    items = [
        (item.item_id, averaging.input_key(item), item.scenario)
        for item in load_items(run.warehouse, run.manifest, split=["test"])
    ]
    item_ids, inputs, scenarios = map(list, zip(*items, strict=True))
    units = averaging.units(np.array(inputs), np.array(scenarios))
    over_items = Averaging("items").units(np.array(inputs), np.array(scenarios))
    scores = _gather(run, "rubric") | {OVERALL: _gather(run, "score")["score"]}
    scales = {rubric: run.scale_of(rubric) for rubric in (*sorted(scores.keys() - {OVERALL}), OVERALL)}
    changes = {
        other: {
            rubric: _pair(scores[rubric][student], scores[rubric][other], item_ids, units, scale.span)
            for rubric, scale in scales.items()
        }
        for other in (base, *lineup.teachers)
    }
    values = _gather(run, "metric")
    metrics = {
        name: _pair(by_system[student], by_system[base], item_ids, over_items, 1) for name, by_system in values.items()
    }
    responses = run.rows("responses", ["system", "trial", "finish_reason"])
    n_items = sum(row["system"] == student and row["trial"] == 0 for row in responses)
    result = StudentEvaluation(student, base, changes, metrics, n_items, scales=scales)
    cut = Counter(row["system"] for row in responses if row["finish_reason"] == "length")
    if cut:
        counts = listed([f"{n:,} from {system}" for system, n in cut.items()])
        result.notes.append(f"Answers cut off at the token limit, and judged as they stand: {counts}.")
    if run.manifest.judging_hash != lineup.exporting.manifest.judging_hash:
        result.notes.append(
            f"The judging has changed since run {lineup.exporting.manifest.title}, which made the export. These "
            "scores can be compared with one another, but not with that run's."
        )
    return result


def _gather(run: Run, kind: str) -> dict[str, dict[str, ByItem]]:
    """By measure, then by system, each item's mean over its trials. It is None if no trial was scored."""
    gathered: dict[str, dict[str, ByItem]] = defaultdict(lambda: defaultdict(dict))
    for row in load_scores(run.warehouse, run.manifest, kind):
        gathered[row["measure"]][row["system"]][row["item_id"]] = row["value"]
    return gathered


def _pair(student: ByItem, other: ByItem, item_ids: list[str], units: Units, span: float) -> StudentChange:
    """`units` are those of the `item_ids`."""
    scores = np.array([[side.get(item_id) for item_id in item_ids] for side in (other, student)], dtype=float)
    is_paired = ~np.isnan(scores).any(axis=0)
    before, after = np.where(is_paired, scores, np.nan)
    differences, strata, counts = units.clustered(after - before)
    change, low, high = bounded_change(differences, strata, span, counts)
    means = (estimate_mean(*units.clustered(side)).value for side in (before, after))
    figures = map(or_none, (*means, change, low, high))
    return StudentChange(*figures, n_paired=int(is_paired.sum()))
