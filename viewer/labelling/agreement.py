"""How each candidate's stored scores agree with a labels file. The file is read, and measured, by a run's own code."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from ...llm.cost.prices import estimate_tokens, find_rates
from ...llm.types import Request
from ...parsing.verdicts import Score
from ...prompts.judging import JudgePrompt
from ...readers.project import Project
from ...schemas.check import CHECK_JUDGE
from ...schemas.entries import JudgeEntry
from ...schemas.records import Case
from ...schemas.source import FileSource
from ...schemas.suite import OVERALL, POOLED
from ...scorers.base import Verdict
from ...scorers.llm_judge import GUESSED_TOKENS_PER_RUBRIC
from ...tasks.judge.scoring import Verdicts
from ...tasks.review.run_labels import RunLabels
from ...tasks.validate.agreement import Agreement
from ...tasks.validate.sample import Sample
from ...warehouse.run import Run
from ...warehouse.sql import read_sql

MIN_TEXTS = 3  # with fewer, an error gives the judge's score away
_MOST_PRICED = 20  # prompts, whose mean cost stands for the rest
_CANDIDATES = "select judge from scores union select judge from label_scores where stage = 'judge' order by judge"


def measure_agreement(
    reader: RunLabels, run: Run, db: DuckDBPyConnection, path: Path, hidden: Collection[str]
) -> dict[str, Any]:
    """The pooled rows of `judge_agreement`, each with `n_scored`, or a note on why there are none.

    `unasked` has each of the project's judges that has yet to score some of the texts: how many, and their cost.
    The labels of the `hidden` texts, which the rater has before them, are left out.
    """
    project = reader.project
    live = {entry.title: entry for entry in project.settings.judging.judges if not entry.file}
    candidates = sorted({*live, *(name for (name,) in db.execute(_CANDIDATES).fetchall())} - {CHECK_JUDGE})
    scales = project.suite.scales("judge")
    if scales.pop(OVERALL).span != run.scale.span or run.scales() not in ({}, scales):
        return _note("The suite's rubrics have changed since this run. Run it again to see the agreement.")
    source = FileSource.model_validate({"file": [str(path)], "encoding": "utf-8"})
    labels, responses = reader.read(run, [source] if path.exists() and path.stat().st_size else [])
    shown = {number for number, case in enumerate(labels.cases) if case.response_id in hidden}
    labels.ratings = [rating for rating in labels.ratings if rating.case not in shown]
    labels.preferences = [choice for choice in labels.preferences if shown.isdisjoint((choice.a, choice.b))]
    cases = labels.random_cases
    if len(cases) < MIN_TEXTS:
        return _note(f"The judges' agreement with people appears once {MIN_TEXTS} responses are labelled.")
    verdicts = _load_verdicts(db, cases, responses, [*candidates, CHECK_JUDGE])
    agreement = Agreement(Sample(project, "judge", labels, candidates, verdicts))
    rows = []
    for predictor in (*agreement.judges, agreement.constant, agreement.length):
        rows.append(agreement.row(predictor) | {"n_scored": int(np.isfinite(predictor.table).any(axis=1).sum())})
        del rows[-1]["cost_usd"]  # only a run knows it
    rated = [*labels.random_ratings, *labels.random_preferences]
    raters = sorted({label.rater or "(no name)" for label in rated})
    if raters[1:]:
        n_raters = sum(np.isfinite(table).any(axis=1) for table in agreement.sample.raters)
        rows.append(agreement.row_of_raters(POOLED) | {"n_scored": int(np.sum(n_raters > 1))})
    unasked = []
    for name, entry in live.items():
        missing = [case for case, given in zip(cases, verdicts, strict=True) if not given[name][0].scores]
        if missing:
            unasked.append({"judge": name, "n": len(missing), "cost_usd": _estimate_cost(project, entry, missing)})
    counts = {"n_texts": len(cases), "n_items": agreement.sample.n_items}
    return counts | {"rows": rows, "raters": raters, "unasked": unasked}


def _estimate_cost(project: Project, entry: JudgeEntry, cases: list[Case]) -> float | None:
    """At list prices, and without any examples. None if the judge is no model, or its price is unknown."""
    model = project.model_of(entry)
    rates = model and find_rates(model)
    if not (model and rates):
        return None
    costs = []
    for case in cases[:_MOST_PRICED]:
        prompt = JudgePrompt(project.suite, "judge", case.item.scenario, case.item.language, project.prompt_of(entry))
        request = Request(model, [{"role": "user", "content": prompt.fill(case).content}], "")
        costs.append(rates.cost(estimate_tokens(request), GUESSED_TOKENS_PER_RUBRIC * len(prompt.rubrics)))
    return fmean(costs) * len(cases) * project.settings.judging.repeats


def _note(text: str) -> dict[str, Any]:
    return {"rows": [], "note": text}


def _load_verdicts(
    db: DuckDBPyConnection, cases: list[Case], responses: list[Case], judges: list[str]
) -> list[Verdicts]:
    """The scores of each text: as the response of the system that its label names, or else of any."""
    places = defaultdict(list)
    for response in responses:
        places[response.response_id].append((response.item.item_id, response.system, response.trial))
    texts = []
    for number, case in enumerate(cases):
        own = case.item.item_id, case.system, case.trial
        others = places[case.response_id] or [(None, None, None)]
        texts += [(number, *place, case.response_id) for place in ([own] if own in others else others)]
    names = ("numbers", "item_ids", "systems", "trials", "response_ids")
    columns = dict(zip(names, zip(*texts, strict=True), strict=True))
    verdicts = [{judge: [Verdict({})] for judge in judges} for _ in cases]
    for number, judge, rubric, score in db.execute(read_sql(__file__, "stored_scores"), columns).fetchall():
        verdicts[number][judge][0].scores[rubric] = Score(score, None)
    return verdicts
