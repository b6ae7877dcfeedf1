"""The scores that the audits read, and the sample of responses that judges are asked about."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...schemas.base import Scale, hash_text
from ...schemas.check import CHECK_JUDGE
from ...schemas.images import without_images
from ...schemas.records import Case
from ...schemas.suite import OVERALL
from ...warehouse.cases import list_response_ids, load_cases, load_items
from ...warehouse.catalog import connect_to_runs
from ...warehouse.sql import run_query
from ..judge.score_grid import Grid
from ..judge.scoring import RubricScores, average_scores
from ..run.stage import ActiveRun
from ..validate.labelled import attach_live_evidence


class AuditedText(NamedTuple):
    """What the audits need to know of a response, without holding its text."""

    item_id: str
    system: str | None
    response_id: str | None
    scenario: str
    language: str

    @classmethod
    def of(cls, case: Case) -> "AuditedText":
        item = case.item
        return cls(item.item_id, case.system, case.response_id, item.scenario, item.language)


Compared = dict[AuditedText, tuple[float, float]]  # a judge's overall score, and a reference's


class Evidence:
    """Overall scores by judge and response. Labels that were not drawn at random are left out.

    `sample` has the responses to `size` items, all in a seeded order, so that a larger sample holds a smaller one.
    Only those and the labelled texts are read.
    """

    def __init__(self, run: ActiveRun, size: int) -> None:
        self._run = run
        self._grid = Grid(run.project.suite, "judge")
        self._overalls: dict[tuple, float | None] = {}  # judges give few distinct sets of scores
        self.repeats: dict[str, dict[AuditedText, list[float]]] = defaultdict(dict)  # each repeat's overall score
        self.scores: dict[str, dict[AuditedText, float]] = defaultdict(dict)  # of the rubrics' means over the repeats
        self.labelled: dict[str, Compared] = defaultdict(dict)
        self.lengths: dict[str | None, int] = {}  # of the labelled texts, by response_id

        items = run.warehouse.rows(run.manifest, "items", ["item_id", "scenario", "language"], split=["test"])
        strata = {row["item_id"]: (row["scenario"], row["language"]) for row in items}
        answered = {
            (item_id, system, trial): AuditedText(item_id, system, response_id, *strata[item_id])
            for item_id, system, trial, response_id in list_response_ids(run.warehouse, run.manifest)
            if item_id in strata
        }
        with connect_to_runs(run.warehouse, [run.manifest]) as db:
            labelled = self._add_labels(run_query(db, "audit_labels"))
            item_ids = {item_id for item_id, *_ in answered} or {case.item.item_id for case in labelled}
            drawn = sorted(item_ids, key=hash_text)[:size]
            for row in run_query(db, "audit_scores", drawn=drawn, checks=CHECK_JUDGE):
                text = answered.get((row["item_id"], row["system"], row["trial"]))
                if text:
                    self.add(row["judge"], text, list(map(dict, row["repeats"])))
        self.systems = sorted({text.system for text in (*answered.values(), *labelled) if text.system})
        self.sample = _group_by_item(self._load_cases(drawn) if answered else labelled, drawn)

    def _load_cases(self, item_ids: Iterable[str]) -> Iterator[Case]:
        run = self._run
        return load_cases(run.warehouse, run.manifest, load_items(run.warehouse, run.manifest, item_id=list(item_ids)))

    def _add_labels(self, rows: list[dict[str, Any]]) -> list[Case]:
        """Returns the labelled texts. The project's files give those that are not among the run's responses."""
        inputs = self._run.inputs
        stored = list(self._load_cases({row["item_id"] for row in rows}))
        attach_live_evidence(inputs, load_cases(self._run.warehouse, self._run.manifest))
        known = {(case.item.item_id, case.response_id): case for case in (*stored, *inputs.labels["judge"].cases)}
        scales = self._list_scales()
        found = {}
        for row in rows:
            case = known.get((row["item_id"], row["response_id"]))
            if not case:
                continue
            text = AuditedText.of(case)._replace(system=row["system"])
            found[text] = replace(case, system=text.system)
            self.lengths[text.response_id] = len(without_images(case.shown))
            human = {code: np.interp(score, *scales[code]) for code, score in row["human"] or () if code in scales}
            pair = self._compare(text.scenario, dict(row["judged"] or ()), human)
            if pair:
                self.labelled[row["judge"]][text._replace(system=row["author"])] = pair
        return list(found.values())

    def add(self, judge: str, text: AuditedText, repeats: list[RubricScores]) -> None:
        each = (self.overall(text.scenario, scores) for scores in repeats)
        self.repeats[judge][text] = [score for score in each if score is not None]
        score = self.overall(text.scenario, average_scores(repeats))
        if score is not None:
            self.scores[judge][text] = score

    def overall(self, scenario: str, scores: RubricScores) -> float | None:
        """By the suite's rule, without the checks. None if a rubric is unscored."""
        key = (scenario, *map(scores.get, self._grid.columns))
        if key not in self._overalls:
            judged = self._grid.without_unknown_checks(self._grid.applies([scenario]), [{}])
            score = self._grid.table([scores], judged)[0, -1]
            self._overalls[key] = None if np.isnan(score) else float(score)
        return self._overalls[key]

    def _compare(self, scenario: str, judged: RubricScores, human: RubricScores) -> tuple[float, float] | None:
        """Both overall scores. Where people rated only some rubrics, both means over those, on the overall scale."""
        theirs = self.overall(scenario, human)
        if theirs is not None:
            own = self.overall(scenario, judged)
            return None if own is None else (own, theirs)
        if not human or human.keys() - judged.keys() - {OVERALL}:
            return None
        rule = self._grid.rule
        columns = [self._grid.columns[code] for code in human]
        scores = np.array([(judged[code], human[code]) for code in human]).T
        return tuple((rule.shifts[columns] + rule.slopes[columns] * scores).mean(axis=1))

    def _list_scales(self) -> dict[str, tuple[list[float], list[float]]]:
        """For each judged rubric and for overall, the ends of the labels' scale and of the judge's."""
        suite = self._run.project.suite
        given = self._run.manifest.config["judging"].get("label_scale") or suite.scale
        label_scales = suite.model_copy(update={"scale": Scale.model_validate(given)}).scales("judge")
        return {
            code: ([label_scales[code].min, label_scales[code].max], [scale.min, scale.max])
            for code, scale in suite.scales("judge").items()
            if code not in suite.checks
        }


def _group_by_item(cases: Iterable[Case], item_ids: list[str]) -> list[list[Case]]:
    by_item = {item_id: [] for item_id in item_ids}
    for case in cases:
        if case.item.item_id in by_item:
            by_item[case.item.item_id].append(case)
    return [
        sorted(cases, key=lambda case: (case.trial, hash_text(item_id, case.system or case.response_id or "")))
        for item_id, cases in by_item.items()
    ]
