"""The scores that the audits read, and the sample of responses that judges are asked about."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ...schemas.base import Scale, hash_text
from ...schemas.images import without_images
from ...schemas.records import Case
from ...schemas.suite import OVERALL
from ...warehouse.cases import load_cases, load_items
from ...warehouse.run import Run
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
    length: int

    @classmethod
    def of(cls, case: Case) -> "AuditedText":
        item = case.item
        length = len(without_images(case.shown))
        return cls(item.item_id, case.system, case.response_id, item.scenario, item.language, length)


Compared = dict[AuditedText, tuple[float, float]]  # a judge's overall score, and a reference's


class Evidence:
    """Overall scores by judge and response. Labels that were not drawn at random are left out."""

    def __init__(self, run: ActiveRun) -> None:
        self._run = run
        self._grid = Grid(run.project.suite, "judge")
        self._overalls: dict[tuple, float | None] = {}  # judges give few distinct sets of scores
        self.repeats: dict[str, dict[AuditedText, list[float]]] = defaultdict(dict)  # each repeat's overall score
        self.scores: dict[str, dict[AuditedText, float]] = defaultdict(dict)  # of the rubrics' means over the repeats
        self.labelled: dict[str, Compared] = defaultdict(dict)

        stored = Run(run.warehouse, run.manifest)
        cases = load_cases(run.warehouse, run.manifest)
        answered = {(case.item.item_id, case.system, case.trial): AuditedText.of(case) for case in cases}
        self._answered_items = {item_id for item_id, *_ in answered}
        self.texts = set(answered.values())
        for row in stored.query("audit_scores"):
            text = answered.get((row["item_id"], row["system"], row["trial"]))
            if text:
                self.add(row["judge"], text, list(map(dict, row["repeats"])))

        attach_live_evidence(run.inputs, load_cases(run.warehouse, run.manifest))
        labelled = {text[:3]: text for text in map(AuditedText.of, run.inputs.labels["judge"].cases)}
        scales = self._list_scales()
        for row in stored.query("audit_labels"):
            text = labelled.get((row["item_id"], row["system"], row["response_id"]))
            if text:
                self.texts.add(text)
                human = {code: np.interp(score, *scales[code]) for code, score in row["human"] or () if code in scales}
                pair = self._compare(text.scenario, dict(row["judged"] or ()), human)
                if pair:
                    self.labelled[row["judge"]][text._replace(system=row["author"])] = pair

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

    def draw(self, count: int) -> list[list[Case]]:
        """The responses to `count` items, all in a seeded order, so that a larger sample holds a smaller one."""
        run = self._run
        item_ids = self._answered_items or {text.item_id for text in self.texts}
        by_item = {item_id: [] for item_id in sorted(item_ids, key=hash_text)[:count]}
        cases = run.inputs.labels["judge"].cases
        if self._answered_items:
            items = load_items(run.warehouse, run.manifest, item_id=list(by_item))
            cases = load_cases(run.warehouse, run.manifest, items)
        for case in cases:
            if case.item.item_id in by_item and AuditedText.of(case) in self.texts:
                by_item[case.item.item_id].append(case)
        return [
            sorted(cases, key=lambda case: (case.trial, hash_text(item_id, case.system or case.response_id or "")))
            for item_id, cases in by_item.items()
        ]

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
