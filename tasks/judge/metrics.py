"""Metrics: figures that need no judge, worked out from each system's responses and what the items expect."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from ...delivery.wording import listed
from ...errors import InputError
from ...schemas.records import Case, Item
from ...scorers.metrics.correction import (
    ERRANT_NAMES,
    has_english_reference,
    has_reference,
    measure_errant,
    measure_gleu,
)
from ...stats import tool_calls
from ..collect.responses import committed_responses
from ..run.stage import Stage

Measured = tuple[float, Sequence[float]]  # the value of the whole, and of each response in turn
Measure = Callable[[Sequence[Case]], Sequence[Measured]]


@dataclass(frozen=True)
class Metric:
    """One computation, which gives a figure for each of `names`.

    `measure` gets one system's responses to the items that it `applies` to, in the items' order: at least one, and no
    failed one. It raises InputError if something must be installed first.
    """

    names: tuple[str, ...]
    needs: str  # completes "no test item has ..."
    applies: Callable[[Item], bool]
    measure: Measure


def _matching(match: Callable[[list[tool_calls.Call], list[tool_calls.Call]], float]) -> Measure:
    def measure(responses: Sequence[Case]) -> list[Measured]:
        values = [match(one.item.context["expected_calls"], json.loads(one.tool_calls or "[]")) for one in responses]
        return [(fmean(values), values)]

    return measure


def _expects_calls(item: Item) -> bool:
    return "expected_calls" in item.context


# A suite may name those that are also in METRIC_NAMES, in schemas/suite.py.
METRICS = (
    Metric(("tool_name_f1",), "`expected_calls`", _expects_calls, _matching(tool_calls.name_f1)),
    Metric(("tool_arguments_match",), "`expected_calls`", _expects_calls, _matching(tool_calls.arguments_match)),
    Metric(("gleu",), "a `reference`", has_reference, measure_gleu),
    Metric(ERRANT_NAMES, "a `reference` in English", has_english_reference, measure_errant),
)


def write_metrics(stage: Stage) -> None:
    """Writes `metrics` and `item_metrics`. A metric that cannot be had is a notice, and the run goes on."""
    # In the suite's order, since with no judge the gate rests on the first.
    applicable = sorted(_applicable(stage), key=lambda one: stage.suite.metrics.index(_wanted(stage, one[0])[0]))
    for metric, item_ids in applicable:
        try:
            for system in stage.run.inputs.systems:
                _write_system(stage, metric, system, item_ids)
        except InputError as missing:
            stage.notice("no_metric", f"This run has no {listed(_wanted(stage, metric))}. {missing}")


def _wanted(stage: Stage, metric: Metric) -> list[str]:
    return [name for name in dict.fromkeys(stage.suite.metrics) if name in metric.names]


def _applicable(stage: Stage) -> Iterator[tuple[Metric, list[str]]]:
    """Each metric that the suite names, with the ids of the items that it applies to."""
    unmet: dict[str, list[str]] = {}
    for metric in METRICS:
        if stage.run.inputs.systems and (names := _wanted(stage, metric)):
            if item_ids := [item.item_id for item in stage.run.inputs.scratch.items("test") if metric.applies(item)]:
                yield metric, item_ids
            else:
                wider = (needs for needs in unmet if metric.needs.startswith(needs))  # one cause, so one notice
                unmet.setdefault(next(wider, metric.needs), []).extend(names)
    for needs, names in unmet.items():
        stage.notice("no_metric", f"This run has no {listed(names)}, because no test item has {needs}.")


def _write_system(stage: Stage, metric: Metric, system: str, item_ids: list[str]) -> None:
    responses = [one for one in committed_responses(stage.run) if one.system == system and metric.applies(one.item)]
    item_ids = [one for one in item_ids if stage.run.inputs.is_asked(one, system)]
    responses.sort(key=lambda one: one.item.position)
    measured = dict(zip(metric.names, metric.measure(responses), strict=True)) if responses else {}
    for name in _wanted(stage, metric):
        value, values = measured.get(name, (None, []))
        by_item = dict(zip((one.item.item_id for one in responses), values, strict=True))
        about = {"system": system, "metric": name}
        stage.write("metrics", [about | {"value": value, "n_scored": len(responses), "n_total": len(item_ids)}])
        stage.write("item_metrics", (about | {"item_id": one, "value": by_item.get(one)} for one in item_ids))
