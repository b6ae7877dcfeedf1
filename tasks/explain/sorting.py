"""Giving each low-scoring response to a test item one row of `failure_kinds`."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from heapq import nsmallest
from operator import itemgetter
from typing import Any

from ...llm.checks import describe_model
from ...prompts.texts import texts
from ...schemas.base import hash_value
from ...schemas.failures import ECHOED, OTHER_KIND, UNSORTED_KIND
from ...warehouse.cases import load_cases, load_items
from ...warehouse.run import Run
from ..run.stage import Stage
from .asking import KindAsker, LowResponse
from .kinds import Kinds, keep_kinds, read_kinds

_SAMPLE_SIZE = 40
_KEY = ("item_id", "system", "trial")
_key_of = itemgetter(*_KEY)
_STAND_IN_KINDS = {f"kind {number}": "A sentence that describes what went wrong in a response." for number in range(10)}

ResponseKey = tuple[Any, ...]


def sort_failures(stage: Stage) -> Iterator[dict[str, Any]]:
    """The rows. The system's own failures need no call, and a response that cannot be sorted still has its row."""
    run = Run(stage.run.warehouse, stage.run.manifest)
    settings = stage.project.settings.explain
    assert settings
    state = stage.state.explain
    state.rule, low = _find_low(stage, run, settings.below)
    state.key = None
    failed_items = [item_id for (item_id, *_), is_failed in low.items() if is_failed]
    for row in run.warehouse.rows(run.manifest, "responses", [*_KEY, "failure"], item_id=failed_items):
        if low.get(_key_of(row)):
            kind = f"(failed: {row['failure'] or ECHOED})"
            yield {name: row[name] for name in _KEY} | {"kind": kind, "description": "The system's own failure."}
    wanted = {key for key, is_failed in low.items() if not is_failed}
    stage.n_total = len(wanted)
    if not wanted:
        return

    asker = KindAsker(stage.project.settings.model(settings.model), settings.model)
    kinds = read_kinds(stage.project) or _propose(stage, asker, _load(run, wanted))
    sorter = describe_model(asker.model, stage.project.base_dir)
    state.key = hash_value([kinds, sorter, texts("explain")["sort"], run.calibration()])
    if isinstance(kinds, str):
        cause = f"no_kinds ({kinds})"
        results = ((response, cause) for response in _load(run, wanted))
        kinds = {}
    else:
        kinds.setdefault(OTHER_KIND, "None of the listed kinds fits.")
        results = stage.map("sorting", partial(asker.sort, kinds), _load(run, wanted), len(wanted))
    for response, result in results:
        if isinstance(result, str):
            stage.n_failed += 1
            found = {"kind": UNSORTED_KIND, "description": "The model gave no usable answer.", "failure": result}
        else:
            kind, quote = result
            failure = None if quote else "quote_not_found"
            found = {"kind": kind, "description": kinds[kind], "quote": quote, "failure": failure}
        yield response.case.key_columns | found


def _find_low(stage: Stage, run: Run, below: float | None) -> tuple[str, dict[ResponseKey, bool]]:
    """The rule in words, and for each response that it picks, whether that is the system's own failure."""
    is_by_passing = below is None and run.scale_of().is_pass_fail
    if below is None:
        below = round(run.scale.min + run.scale.span * 2 / 3, 2)
    low = {}
    columns = [*_KEY, "score", "is_passed", "is_failed"]
    for row in run.warehouse.rows(run.manifest, "response_scores", columns, split=["test"]):
        if row["score"] is None:
            is_low = "judge" in stage.run.guessed_stages  # `check` prices the worst case
        elif is_by_passing and row["is_passed"] is not None:
            is_low = not row["is_passed"]
        else:
            is_low = round(row["score"], 9) < below
        if is_low or row["is_failed"]:
            low[_key_of(row)] = bool(row["is_failed"])
    return "do not pass" if is_by_passing else f"score under {below:g}", low


def _load(run: Run, wanted: set[ResponseKey]) -> Iterator[LowResponse]:
    reasons = defaultdict(set)
    item_ids = list({item_id for item_id, *_ in wanted})
    filters = {"item_id": item_ids, "judge": run.final_scorers(), "repeat": [0]}
    for row in run.warehouse.rows(run.manifest, "scores", [*_KEY, "rubric", "reason"], **filters):
        if row["reason"] and _key_of(row) in wanted:
            reasons[_key_of(row)].add((row["rubric"], row["reason"]))
    for case in load_cases(run.warehouse, run.manifest, load_items(run.warehouse, run.manifest, item_id=item_ids)):
        key = _key_of(case.key_columns)
        if key in wanted:
            yield LowResponse(case, sorted(reasons[key]))


def _propose(stage: Stage, asker: KindAsker, responses: Iterator[LowResponse]) -> Kinds | str:
    """A `response_id` is a hash, so the smallest are a random sample that no order of rows changes."""
    sample = nsmallest(_SAMPLE_SIZE, responses, key=lambda low: low.case.response_id or "")
    [(_, proposed)] = stage.map("kinds", asker.propose, [sample], 1)
    if stage.run.is_rehearsal:
        return dict(_STAND_IN_KINDS) if isinstance(proposed, str) else proposed
    return proposed if isinstance(proposed, str) else keep_kinds(stage.project, proposed)
