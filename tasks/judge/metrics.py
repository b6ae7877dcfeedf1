"""Working out the metrics that the suite names. They need no judge."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import chain

from ...errors import InputError
from ...schemas.failures import ECHOED
from ...schemas.records import Case
from ...scorers.metrics.registry import Metric, list_metrics
from ...scorers.unmasking import unmask_case
from ...wording import listed
from ..collect.responses import committed_failures, committed_responses
from ..run.stage import Stage

Place = tuple[str, str | None, int]  # a response's item, system and trial


def write_metrics(stage: Stage, failed: Collection[Place] = ()) -> None:
    """Writes `metrics`, `item_metrics` and `confusion`. A metric that cannot be had is a notice, and the run goes on.

    `failed` has the responses that were found to be failures only as they were judged.
    """
    inputs = stage.run.inputs
    metrics = list_metrics(stage.suite)
    wanted = defaultdict(list)  # in the suite's order, since with no judge the gate rests on the first
    for name in dict.fromkeys(stage.suite.metrics if inputs.systems else ()):
        wanted[next(metric for metric in metrics if name in metric.names)].append(name)
    unmet = defaultdict(list)
    for metric, names in wanted.items():
        item_ids = [item.item_id for item in inputs.scratch.items("test") if metric.applies(item)]
        if not item_ids:
            cause = next((needs for needs in unmet if metric.needs.startswith(needs)), metric.needs)
            unmet[cause] += names  # one cause, so one notice
            continue
        stage.state.judge.metric_versions = stage.state.judge.metric_versions | dict.fromkeys(names, metric.version)
        try:
            for system in inputs.systems:
                asked = [
                    (item_id, trial) for item_id in item_ids for trial in range(inputs.count_trials(item_id, system))
                ]
                _write_system(stage, metric, names, system, asked, failed)
        except InputError as missing:
            stage.notice("no_metric", f"This run has no {listed(names)}. {missing}")
    for needs, names in unmet.items():
        stage.notice("no_metric", f"This run has no {listed(names)}, because no test item has {needs}.")


def _write_system(
    stage: Stage, metric: Metric, names: list[str], system: str, asked: list[tuple[str, int]], failed: Collection[Place]
) -> None:
    item_ids = {item_id for item_id, _ in asked}
    stored = chain(committed_responses(stage.run, system=[system]), committed_failures(stage.run, system=[system]))
    cases = [unmask_case(case) for case in stored if case.item.item_id in item_ids]
    cases.sort(key=_natural_order)  # a corpus figure depends on the order
    for case in cases:
        if (case.item.item_id, system, case.trial) in failed:
            case.failure = case.failure or ECHOED
    counts = {
        "n_scored": len({case.item.item_id for case in cases}),
        "n_total": len(item_ids),
        "n_failed": sum(bool(case.failure) for case in cases),
    }
    try:
        measured = dict(zip(metric.names, metric.measure(cases), strict=True)) if cases else {}
    except (ValueError, ArithmeticError) as error:  # the run has paid for its scores, which stand without this
        stage.notice("no_metric", f"{system} has no {listed(names)}, since that could not be computed ({error}).")
        measured, cases = {}, []
        counts["n_scored"] = 0
    for name in names:
        value, values = measured.get(name, (None, []))
        by_trial = dict(zip(((case.item.item_id, case.trial) for case in cases), values, strict=True))
        about = {"system": system, "metric": name}
        stage.write("metrics", [dict(about, value=value, **counts)])
        rows = (
            dict(about, item_id=item_id, trial=trial, value=by_trial.get((item_id, trial))) for item_id, trial in asked
        )
        stage.write("item_metrics", rows)
    if metric.count_confusion:
        for (expected, predicted), n in sorted(metric.count_confusion(cases).items()):
            stage.write("confusion", [{"system": system, "expected": expected, "predicted": predicted, "n": n}])


def _natural_order(case: Case) -> tuple[str, str, str]:
    """Puts line-2 before line-10, so that numbered lines keep the order of their file. Trials go by their texts."""
    item_id = case.item.item_id
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), item_id), item_id, case.shown
