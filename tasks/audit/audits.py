"""Auditing the judge stage's candidates on a stored run."""

import random
from collections.abc import Iterable
from functools import partial
from itertools import chain, combinations, islice, zip_longest
from typing import Any

import numpy as np

from ...errors import InputError, RunStopped
from ...prompts.pairwise import pad
from ...prompts.texts import texts
from ...schemas.records import Case
from ...scorers.base import Scorer
from ...scorers.pairwise import WIN_FOR_FIRST, PairVerdict
from ...stats.bias import FEWEST_ITEMS, clustered_mean, pooled_deviation
from ...wording import count, listed
from ..judge.scoring import RubricScores, average_scores
from ..run.shards import Work
from ..run.stage import Stage
from .calls import compare_both_ways, score_padded, score_repeats, until_stopped
from .evidence import AuditedText, Evidence
from .findings import AUDITS, UNSEEN_SHARE, Finding, points
from .preferences import NO_REFERENCE, PreferenceAudits

_RECORDED = Finding("it needs new verdicts, and this judge's scores are recorded.")
_STOPPED = Finding("the audit stopped before these calls were made. The same command resumes it.")


class Audit:
    """One pass over every candidate. `size` is how many pairs, and how many responses, each live one is shown.

    A stop is kept, not raised, so that the calls paid for before it are recorded.
    """

    def __init__(self, stage: Stage, size: int) -> None:
        self.stop: RunStopped | None = None
        self._stage = stage
        self._size = size
        self._reach = UNSEEN_SHARE * stage.suite.scale.span
        self._n_repeats = stage.project.settings.judging.repeats
        self._judges = stage.run.judges("judge")
        self._live = {judge.name: judge for judge in self._judges if judge.is_live}
        self._evidence = Evidence(stage.run, size)
        self._preferences = PreferenceAudits(stage.run, self._evidence)
        self._by_item = self._evidence.sample
        self._sample = _take_in_turn(self._by_item, size)
        self._unscored: set[str] = set()  # the judges that were stopped before they had scored the sample
        self._findings: dict[tuple[str, str], Finding] = {}
        self._check_same_evidence()

    def rows(self) -> list[dict[str, Any]]:
        names = [(judge.name, audit) for judge in self._judges for audit in AUDITS]
        return [self._findings.get(name, _RECORDED).to_row(*name) for name in names]

    def score_sample(self) -> None:
        """Get the scores that the run lacks: only its chosen judge scored every response."""
        cases = list(chain(*self._by_item)) if self._preferences.needs_other_judges() else self._sample
        units = [
            (judge, case)
            for name, judge in self._live.items()
            for case in cases
            if len(self._evidence.repeats[name].get(AuditedText.of(case), ())) < self._n_repeats
        ]
        for name, answers in self._ask("audit scores", score_repeats, units).items():
            if not answers:
                self._unscored.add(name)
            for case, repeats in answers:
                self._evidence.add(name, AuditedText.of(case), repeats)

    def measure_scores(self) -> None:
        """The audits that are read off scores."""
        preferences = self._preferences
        lacks_reference = self.stop and preferences.needs_other_judges()
        for measure in (preferences.self_preference, preferences.reasoning_preference, preferences.length):
            for judge in self._judges:
                finding = measure(judge.name)
                is_stopped = lacks_reference and finding is NO_REFERENCE
                self._findings[judge.name, measure.__name__] = _STOPPED if is_stopped else finding
        for judge in self._judges:
            self._findings[judge.name, "instability"] = self._instability(judge)

    def measure_position(self) -> None:
        pairs = _take_in_turn(map(_list_pairs, self._by_item), self._size)
        if len({case.item.item_id for case, _ in pairs}) < FEWEST_ITEMS:
            self._rule_out("position", f"it needs two different responses to each of {FEWEST_ITEMS} items.")
            return
        self._rule_out("position", "it shows two responses in one prompt, and this judge is not a model.")
        units = [(judge, pair) for judge in self._live.values() if judge.model_name for pair in pairs]
        work = partial(compare_both_ways, self._stage.project)
        for name, answers in self._ask("audit position", work, units).items():
            self._findings[name, "position"] = _position(answers) if answers else _STOPPED

    def measure_padding(self) -> None:
        cases = [case for case in self._sample if pad(case.response or "", case.item.language)]
        if len({case.item.item_id for case in cases}) < FEWEST_ITEMS:
            languages = listed(list(texts("audits")["padding"]))
            reason = f"it needs text responses to {FEWEST_ITEMS} items in a language with padding ({languages})."
            self._rule_out("length_padding", reason)
            return
        units = [(judge, case) for judge in self._live.values() for case in cases]
        for name, answers in self._ask("audit padding", score_padded, units).items():
            is_done = answers and name not in self._unscored
            self._findings[name, "length_padding"] = self._padding(name, answers) if is_done else _STOPPED

    def _ask(self, step: str, work: Work, units: list[tuple[Scorer, Any]]) -> dict[str, list[tuple[Any, Any]]]:
        """By judge, each question with its answer. A judge cut short has none: what it finished is no fair sample."""
        answers = {judge.name: [] for judge, _ in units}
        stopped = {}
        results = self._stage.map(step, partial(until_stopped, work), units, len(units))
        for (judge, question), (answer, stop) in results:
            answers[judge.name].append((question, answer))
            if stop:
                self.stop = self.stop or stop
                stopped[judge.name] = []
        return answers | stopped

    def _rule_out(self, audit: str, reason: str) -> None:
        self._findings |= {(name, audit): Finding(reason) for name in self._live}

    def _padding(self, judge: str, answers: list[tuple[Case, list[RubricScores]]]) -> Finding:
        gains = []
        items = []
        for case, repeats in answers:
            plain = self._evidence.scores[judge].get(AuditedText.of(case))
            padded = self._evidence.overall(case.item.scenario, average_scores(repeats))
            if plain is not None and padded is not None:
                gains.append(padded - plain)
                items.append(case.item.item_id)
        lost = _describe_lost(len(gains), len(answers), "response")
        figure = clustered_mean(np.array(gains), np.array(items), self._reach)
        if not figure:
            return Finding(f"too few verdicts.{lost}")
        remark = " Penalising filler may be what your rubrics ask for." if figure.side_of(0) < 0 else ""
        return Finding(f"It gives a response {points(figure.value)} once filler is added.{remark}{lost}", figure)

    def _instability(self, judge: Scorer) -> Finding:
        repeated = {text: scores for text, scores in self._evidence.repeats[judge.name].items() if len(scores) > 1}
        variances = np.array([np.var(scores, ddof=1) for scores in repeated.values()])
        figure = pooled_deviation(variances, np.array([text.item_id for text in repeated]), self._reach)
        if figure:
            spread = f"a standard deviation of {figure.value:.2f} points"
            return Finding(f"Asked again about the same response, its overall score varies with {spread}.", figure)
        lack = f"it needs repeated verdicts on {FEWEST_ITEMS} items or more."
        if not judge.is_live:
            return Finding(f'{lack} Give the file a "repeat" column, and run again.')
        if self._n_repeats == 1:
            return Finding(f"{lack} Set judging.repeats to 2 or more.")
        return _STOPPED if judge.name in self._unscored else Finding(lack)

    def _check_same_evidence(self) -> None:
        """New verdicts are set beside the run's, so the judge must be shown what it was shown then."""
        run = self._stage.run.manifest
        chosen = [judge for judge in self._judges if judge.name in run.state.judge.judges]
        shown = {
            kind for judge in chosen for case in self._sample if case.system for kind in judge.evidence_shown(case)
        }
        if "responses" in run.parts and shown - set(run.state.judge.evidence):
            raise InputError(
                f"The judge of run {run.title} was not shown the answer key, passages or images that it would be "
                "shown now, so an audit would measure another prompt.\nRun `saiten run` first."
            )


def _take_in_turn(by_item: Iterable[list], size: int) -> list:
    """One from every item before a second from any."""
    return list(islice(filter(None, chain(*zip_longest(*by_item))), size))


def _list_pairs(cases: list[Case]) -> list[tuple[Case, Case]]:
    """Every pair of different responses to one item, in a seeded order."""
    pairs = list(combinations({case.response_id: case for case in cases}.values(), 2))
    random.Random(0).shuffle(pairs)
    return pairs


def _position(answers: list[tuple[tuple[Case, Case], list[PairVerdict]]]) -> Finding:
    """A pair counts only with both verdicts: one order alone would mix its quality into the figure."""
    wins = [[WIN_FOR_FIRST.get(verdict.winner or "") for verdict in verdicts] for _, verdicts in answers]
    shares = np.array(wins, float).mean(axis=1)
    is_whole = ~np.isnan(shares)
    items = np.array([case.item.item_id for (case, _), _ in answers])
    lost = _describe_lost(is_whole.sum(), len(answers), "pair")
    figure = clustered_mean(shares[is_whole], items[is_whole], 0.5)
    if not figure:
        return Finding(f"too few verdicts.{lost}")
    return Finding(
        f"The response shown first wins {figure.value:.0%} of the time, a tie counting half. "
        f"Swapping the two changes the verdict on {(shares[is_whole] != 0.5).mean():.0%} of pairs.{lost}",
        figure.within(0, 1),
    )


def _describe_lost(n_used: int, n_asked: int, noun: str) -> str:
    if n_used == n_asked:
        return ""
    return f" Left out because there was no usable verdict: {n_asked - n_used:,} of {count(n_asked, noun)}."
