"""Choosing who answers the train items."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import asdict, dataclass, field

import numpy as np

from ..delivery.wording import listed
from ..errors import suggest
from ..readers.inputs import Inputs
from ..readers.project import Project
from ..schemas.project import BEST_PER_RUBRIC, BEST_PER_SCENARIO, Export
from ..stats.intervals import Estimate, estimate_mean
from ..warehouse.manifest import Manifest
from .stage import Stage

Contest = dict[str, dict[str, float]]  # each system's raw test scores, by item


@dataclass
class Faculty:
    """The choice, as the run's manifest keeps it. A contest is a scenario, or with best_per_rubric a rubric."""

    rule: str
    winners: dict[str, str] = field(default_factory=dict)  # by contest
    ties: dict[str, list[str]] = field(default_factory=dict)  # by contest: those that its winner does not beat
    teachers: dict[str, list[str]] = field(default_factory=dict)  # by scenario
    foils: dict[str, str] = field(default_factory=dict)  # by scenario: the weakest, for DPO's second answer

    def asked(self, scenario: str) -> list[str]:
        return [*self.teachers.get(scenario, []), *filter(None, [self.foils.get(scenario)])]


def check_teachers(project: Project, inputs: Inputs) -> None:
    """What the project file alone cannot show, since a file of responses names its own systems."""
    if not (settings := project.settings.export):
        return
    choices = [BEST_PER_SCENARIO, BEST_PER_RUBRIC, *inputs.systems]
    if settings.teacher not in choices:
        problem = f'there is no system "{settings.teacher}". {suggest(settings.teacher, choices)}'
        raise project.error(("export", "teacher"), problem)
    if "dpo" in settings.formats and len(inputs.systems) < 2:
        raise project.error(("export", "formats"), "dpo sets two systems' answers against each other. Add a system.")


def find_earlier_faculty(runs: list[Manifest], suite: str, rule: str) -> Faculty:
    stored = (run.state["export"]["faculty"] for run in runs if run.suite == suite and "export" in run.stages)
    return next((Faculty(**one) for one in stored if one["rule"] == rule), Faculty(rule))


def choose_teachers(stage: Stage, settings: Export) -> Faculty:
    """An earlier run's choice stays until it is beaten significantly, since a change buys every train answer again."""
    inputs, faculty = stage.run.inputs, Faculty(settings.teacher)
    earlier = find_earlier_faculty(stage.run.earlier_runs(), stage.suite.name, settings.teacher)
    strata = {item_id: scenario for item_id, scenario, _, split in inputs.scratch.outline() if split == "test"}
    by_scenario, able = _contests(stage, "response_scores", "scenario"), _find_able(stage)
    if settings.teacher == BEST_PER_SCENARIO:
        for name, systems in able.items():
            _hold(faculty, name, _Ranking(by_scenario[name], systems, strata), earlier)
    elif settings.teacher == BEST_PER_RUBRIC:
        for name, contest in _contests(stage, "final_scores", "rubric").items():
            _hold(faculty, name, _Ranking(contest, set().union(*able.values()), strata), earlier)
    for name, systems in able.items():
        chosen = {BEST_PER_SCENARIO: [faculty.winners.get(name)], BEST_PER_RUBRIC: faculty.winners.values()}
        if teachers := [one for one in systems if one in chosen.get(settings.teacher, [settings.teacher])]:
            faculty.teachers[name] = teachers
            others = _Ranking(by_scenario[name], set(systems) - set(teachers), strata, sign=-1)
            if "dpo" in settings.formats and others.names:
                faculty.foils[name] = others.winner(earlier.foils.get(name))
    stage.state["faculty"] = asdict(faculty)
    return faculty


def _contests(stage: Stage, table: str, key: str) -> dict[str, Contest]:
    contests: dict[str, Contest] = defaultdict(lambda: {name: {} for name in stage.run.inputs.systems})
    for row in stage.run.rows(table, [key, "system", "item_id", "raw_score"]):
        if row["raw_score"] is not None:
            contests[row[key]][row["system"]][row["item_id"]] = row["raw_score"]
    return contests


def _find_able(stage: Stage) -> dict[str, list[str]]:
    """For each scenario with train items, the systems that can answer them. A recorded one may have no answers."""
    inputs = stage.run.inputs
    wanted = {scenario for _, scenario, _, split in inputs.scratch.outline() if split == "train"}
    recorded, able = inputs.scratch.answered_in("train"), {}
    for scenario in (name for name in stage.suite.scenarios if name in wanted):
        able[scenario] = [name for name, one in inputs.systems.items() if not one.file or (name, scenario) in recorded]
    if unable := [name for name in inputs.systems if any(name not in systems for systems in able.values())]:
        stage.notice(
            "cannot_teach",
            f"No answer to a train item is recorded for {listed(unable)} in some or all scenarios. There, only the "
            "other systems could be teachers.",
        )
    return able


class _Ranking:
    """The scored systems among `able`, the best first; or with a sign of -1, the worst first."""

    def __init__(self, contest: Contest, able: Collection[str], strata: dict[str, str], sign: int = 1) -> None:
        self._contest, self._strata, self._sign = contest, strata, sign
        scored = [name for name, scores in contest.items() if scores and name in able]
        self.names = sorted(scored, key=lambda name: -self._estimate(contest[name]).value)

    def _estimate(self, values: dict[str, float]) -> Estimate:
        strata = np.array([self._strata[item_id] for item_id in values])
        return estimate_mean(self._sign * np.array(list(values.values())), strata)

    def beats(self, name: str, other: str) -> bool:
        ours, theirs = self._contest[name], self._contest[other]
        lead = self._estimate({item: score - theirs[item] for item, score in ours.items() if item in theirs})
        return lead.value > 0 and lead.p_value < 0.05

    def winner(self, holder: str | None) -> str:
        if holder is None or holder not in self.names:
            return self.names[0]
        return next((name for name in self.names[: self.names.index(holder)] if self.beats(name, holder)), holder)


def _hold(faculty: Faculty, contest: str, ranking: _Ranking, earlier: Faculty) -> None:
    if ranking.names:
        winner = faculty.winners[contest] = ranking.winner(earlier.winners.get(contest))
        faculty.ties[contest] = [name for name in ranking.names if name != winner and not ranking.beats(winner, name)]
