"""Two runs side by side, paired by item and system name. The queries are warehouse/queries/gate_*.sql."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from statistics import fmean
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from ...parsing.failed_replies import find_failure
from ...readers.slices import UNKNOWN, SliceValues, choose_groups, group_responses, list_columns
from ...schemas.changes import describe_change
from ...schemas.comparison import ChangedResponse, GateResult
from ...schemas.error_text import summarise_error
from ...schemas.images import without_images
from ...schemas.readable_calls import as_values, describe_call, load_trace
from ...schemas.records import readable_input, shown_response
from ...stats.intervals import estimate_mean
from ...warehouse.catalog import connect_to_runs
from ...warehouse.manifest import Manifest
from ...warehouse.migrations import find_failed_answers
from ...warehouse.run import Run
from ...warehouse.scores import create_scores, load_scores
from ...warehouse.sql import run_query
from ...wording import count, listed, name_slice
from ..judge.slices import load_slice
from .questions import match_questions
from .verdict import GateRules, PairedScores

_SIGNIFICANCE = 0.01  # of changed scoring. A false alarm stops the gate, so it must be rare

SlicedItems = dict[str, dict[str, dict[str, list[float]]]]  # by system, value of a slice and item: each run's gap


@contextmanager
def pair_runs(base: Run, new: Run, measure: str) -> Iterator[DuckDBPyConnection]:
    """`measure` is "score", for the raw overall score, or a metric's name."""
    run_ids = {"base": base.run_id, "new": new.run_id}
    with connect_to_runs(new.warehouse, [new.manifest, base.manifest]) as connection:
        create_scores(connection, find_timed_checks(new.manifest), list_failed(base, new))
        match_questions(connection, base, new)
        run_query(connection, "gate_response_pairs", **run_ids, measure=measure, is_sampled=new.manifest.is_sampled)
        run_query(connection, "gate_rubric_pairs", **run_ids, bottom=base.scale.min)
        run_query(connection, "gate_paired_scores")
        yield connection


def find_timed_checks(run: Manifest) -> list[str]:
    """The checks that may score a response's latency or cost, and so may rightly give equal texts other scores."""
    return [code for code, kind in run.state.judge.check_types.items() if kind in ("latency", "cost")]


def list_failed(*runs: Run) -> list[tuple[str, ...]]:
    """The run, item, system and kind of each failure that is stored as an answer."""
    return [
        (run.run_id, *found)
        for run in runs
        for found in find_failed_answers(run.warehouse.rows, run.manifest, find_failure)
    ]


def group_items(
    run: Run, name: str, values: SliceValues, group_of: Callable[[str], str], measure: str = "score"
) -> dict[tuple[str, str], dict[str, float]]:
    """By system and value, each item's gap: the mean of its trials with that value, less that of all its trials."""
    rows = []
    if "metadata" in list_columns(name):
        kind = "score" if measure == "score" else "metric"
        rows = load_scores(run.warehouse, run.manifest, kind, failed=list_failed(run), query="trial_gaps")
    gaps = {(row["item_id"], row["system"], row["trial"]): row["gap"] for row in rows if row["measure"] == measure}
    items = defaultdict(dict)
    for system, groups in group_responses(values, group_of).items():
        for value, held in groups.items():
            for item_id, trials in groupby(sorted(held), itemgetter(0)):
                items[system, value][item_id] = fmean([gaps[asked] for asked in trials if asked in gaps] or [0])
    return items


def pair_slices(base: Run, new: Run, measure: str) -> SlicedItems:
    """An item has the values that it has in either run.

    So it cannot leave a slice by failing, and a response's value that goes with its score favours neither run.
    """
    parts = defaultdict(dict)
    for name in dict.fromkeys(base.slices + new.slices):
        before, after = (load_slice(name, run.warehouse, run.manifest) for run in (base, new))
        values = defaultdict(frozenset[str])
        for (item_id, system, _), found in before.items():
            values[item_id, system, -1] |= found - UNKNOWN  # or the base's failures could hide a fall in any value
        for (item_id, system, _), found in after.items():
            if (item_id, system, -1) in values:
                values[item_id, system, -1] |= found
        group_of = choose_groups(name, values)
        sides = [group_items(run, name, values | own, group_of, measure) for run, own in ((base, before), (new, after))]
        for system, groups in group_responses(values, group_of).items():
            for value in sorted(groups):
                parts[system][name_slice(name, value)] = {
                    item_id: [side[system, value][item_id] for side in sides] for item_id, *_ in sorted(groups[value])
                }
    return parts


def read_pairs(
    connection: DuckDBPyConnection, kind: str, rules: GateRules, slices: SlicedItems | None = None
) -> Iterator[PairedScores]:
    """The scores of each system, or of each system on each scenario or rubric, as `kind` says."""
    query = "select * exclude (kind) from paired_scores where kind = ? order by system, part, item_id"
    columns = connection.execute(query, [kind]).fetchnumpy()
    systems = np.asarray(columns["system"])
    parts = np.asarray(columns["part"])
    is_first = np.ones(len(systems), dtype=bool)
    is_first[1:] = (systems[1:] != systems[:-1]) | (parts[1:] != parts[:-1])
    starts = np.flatnonzero(is_first)
    groups = {name: np.split(column, starts)[1:] for name, column in columns.items()}
    for system, part, item_ids, *arrays in zip(*groups.values(), strict=True):
        pairs = PairedScores(rules, system[0], part[0], *arrays)
        for name, held in (slices or {}).get(pairs.system, {}).items():
            pairs.slices[name] = item_ids.searchsorted(list(held))
            pairs.gaps[name] = np.transpose(list(held.values()))
        yield pairs


def describe_changed_scoring(connection: DuckDBPyConnection, new: Run, tolerance: float) -> str | None:
    """The evidence that equal responses got other scores. A check must repeat itself exactly, and a judge on average.

    The runs' hashes cannot cover a data file that a check reads, a module that it imports late, or the model behind
    a name.
    """
    checks = run_query(connection, "gate_changed_checks", new=new.run_id)
    if checks:
        found = listed([f'"{check["rubric"]}" on {count(check["n_responses"], "response")}' for check in checks])
        return (
            f"The same responses to the same items got different scores from the "
            f"check{'s' * (len(checks) > 1)} {found}."
        )
    query = "select avg(new - base) as change from response_pairs where is_equal group by input_number"
    changes = np.asarray(connection.sql(query).fetchnumpy()["change"])
    shift = estimate_mean(changes, np.zeros(len(changes)))
    if shift.p_value < _SIGNIFICANCE and abs(shift.value) > tolerance / 2:
        return (
            f"The responses to {count(shift.n, 'item')} are equal in both runs, but their scores differ by "
            f"{shift.value:+.3g} on average, which is more than noise."
        )
    return None


def find_examples(
    connection: DuckDBPyConnection, result: GateResult, new: Run, limit: int
) -> tuple[list[ChangedResponse], list[ChangedResponse]]:
    """The responses whose scores fell most, and those whose scores rose most."""
    judges = new.final_scorers()
    compared = {"base": result.base.run_id, "new": new.run_id, "measure": result.measure}
    by_sign = {-1: [], 1: []}
    for row in run_query(connection, "gate_largest_changes", **compared, limit=limit, judges=judges):
        row["input"] = readable_input(row["input"])
        before = _describe_evidence(row["base_response"])
        after = _describe_evidence(row["new_response"])
        row["other_changes"] = {part: [before[part], after[part]] for part in after if before[part] != after[part]}
        for side in ("base_response", "new_response"):
            answer = row[side]
            shown = without_images(shown_response(answer["response"], answer["tool_calls"]))
            row[side] = f"(failed: {answer['failure']})" if answer["failure"] else shown
        sign = row.pop("sign")
        by_sign[sign].append(ChangedResponse(**row))
    return by_sign[-1], by_sign[1]


def _describe_evidence(answer: dict[str, Any]) -> dict[str, str]:
    """What a response has beside its text, in words. The ids of calls are left out, since they differ in each run."""
    steps = []
    for message in load_trace(answer["messages"]):
        if message.readable:
            words = as_values(message.readable) if message.role == "tool" else message.readable
            steps.append(f"{message.role}: {words}")
        steps += [f"{message.role} calls {describe_call(call)}" for call in message.tool_calls]
    parts = {
        "Error": summarise_error(answer["error"] or "")[1],
        "Passages": "\n\n".join(filter(None, answer["contexts"] or [])),
        "Conversation": "\n\n".join(steps),
        "State": "\n\n".join(map(describe_change, json.loads(answer["state"] or "[]"))),
    }
    return {part: without_images(text) for part, text in parts.items()}
