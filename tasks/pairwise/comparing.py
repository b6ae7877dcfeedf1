"""Deciding each comparison: by rule, by the judge or by a vote."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ...llm.caller import Caller
from ...readers.scores.votes import Vote
from ...schemas.failures import is_system_failure
from ...schemas.images import without_images
from ...schemas.records import Case
from ...scorers.pairwise import WIN_FOR_FIRST, PairJudge, PairVerdict, share_won
from ...wording import count, listed
from ..run.stage import Stage
from .pairs import load_responses, plan_pairs

Pair = tuple[Case, Case]
_MOST_FLIPS = 0.3
_OTHER_TEXT = PairVerdict(None, "The vote is about a text that is not the system's response in this run.", "other_text")


class MatchResult(NamedTuple):
    """A comparison, without its texts. The last three are as in `Matches`."""

    item_id: str
    systems: list[str]
    share: float
    weight: float = 1.0
    length_ratio: float = np.nan


async def decide(judge: PairJudge, caller: Caller, pair: Pair) -> list[PairVerdict]:
    """A verdict for each order. The judge is asked only about two different responses."""
    first, second = pair
    if first.failure or second.failure:
        return [_decide_by_failure(pair), _decide_by_failure((second, first))]
    if first.response_id == second.response_id:
        return [PairVerdict("tie", "The responses are the same.")] * 2
    return await judge.compare_both_ways(caller.about(first.item.item_id, None).for_step("pairwise/"), pair)


def _decide_by_failure(pair: Pair) -> PairVerdict:
    """A system's own failure loses to a response, and ties with another. Someone else's leaves no verdict."""
    failed = [case for case in pair if case.failure]
    reason = f"No response from {listed([f'{case.system} ({case.failure})' for case in failed])}."
    for case in failed:
        if not is_system_failure(case.failure):
            return PairVerdict(None, reason, case.failure)
    return PairVerdict("tie" if len(failed) == 2 else "b" if pair[0].failure else "a", reason)


def judge_pairs(stage: Stage, judge: PairJudge, against: str | None) -> list[MatchResult]:
    """Each item weighs 1 for a pair of systems, however many trials it has."""
    plan = partial(plan_pairs, stage.evaluation, against=against)
    total = sum(1 for item_id in stage.run.inputs.scratch.item_ids("test") for _ in plan(item_id))
    pairs = (
        (cases[first], cases[second]) for item_id, cases in load_responses(stage.run) for first, second in plan(item_id)
    )
    outcomes = []
    n_asked = n_flipped = n_failed = 0
    for pair, verdicts in stage.map("pairwise", partial(decide, judge), pairs, total):
        item_id = pair[0].item.item_id
        for order, verdict in zip((pair, pair[::-1]), verdicts, strict=True):
            _write(stage, item_id, [(case.system, case.trial) for case in order], judge.model_name, verdict)
        systems = [case.system or "" for case in pair]
        outcomes.append(MatchResult(item_id, systems, share_won(verdicts), length_ratio=length_ratio(pair)))
        if any(case.failure for case in pair) or pair[0].response_id == pair[1].response_id:
            continue
        n_asked += 1
        n_flipped += {verdict.winner for verdict in verdicts} in ({"a"}, {"b"})
        for verdict in [verdict for verdict in verdicts if verdict.failure][:1]:
            n_failed += 1
            stage.fail(verdict.failure or "", verdict.reason or "", item_id=item_id, judge=judge.model_name)
    stage.count("the pairwise judge", n_failed, n_asked)
    if n_flipped > _MOST_FLIPS * n_asked:
        stage.notice(
            "pairwise_flips",
            f"{judge.model_name} chose the other response when the two were swapped, in {n_flipped:,} of "
            f"{count(n_asked, 'pair')}. Those count as ties, which pulls win rates towards 50%.",
        )
    n_trials = Counter((outcome.item_id, *outcome.systems) for outcome in outcomes)
    return [outcome._replace(weight=1 / n_trials[outcome.item_id, *outcome.systems]) for outcome in outcomes]


def count_votes(stage: Stage, against: str | None) -> Iterator[MatchResult]:
    """Every vote weighs 1. Where the project has systems, only votes on its test items count."""
    by_item = defaultdict(list)
    for vote in stage.run.inputs.votes:
        if against in (None, *vote.systems):
            by_item[vote.item_id].append(vote)
    for item_id, cases in load_responses(stage.run) if stage.run.inputs.systems else ((key, {}) for key in [*by_item]):
        for vote in by_item.pop(item_id, ()):
            verdict = PairVerdict(vote.winner)
            ratio = np.nan
            trials = [0, 0]
            if cases:
                first, second = (_find_voted(cases, vote, side) for side in (0, 1))
                trials = [case.trial if case else 0 for case in (first, second)]
                if not (first and second):
                    verdict = _OTHER_TEXT
                elif first.failure or second.failure:
                    verdict = _decide_by_failure((first, second))
                else:
                    ratio = length_ratio((first, second))
            _write(stage, item_id, list(zip(vote.systems, trials, strict=True)), vote.rater or "people", verdict)
            yield MatchResult(
                item_id, vote.systems, WIN_FOR_FIRST.get(verdict.winner or "", np.nan), length_ratio=ratio
            )
    if by_item:
        n_left = sum(map(len, by_item.values()))
        stage.notice("unused_votes", f"Win rates leave out {count(n_left, 'vote')} on what is no test item of the run.")


def _find_voted(cases: dict[tuple[str, int], Case], vote: Vote, side: int) -> Case | None:
    """The response that was read, or else the failure that has taken its place."""
    trials = [case for case in cases.values() if case.system == vote.systems[side]]
    found = [case for case in trials if case.words_id == vote.words_ids[side]]
    return next(iter(found or [case for case in trials if case.failure]), None)


def length_ratio(pair: Pair) -> float:
    if any(case.failure for case in pair):
        return np.nan
    first, second = (len(without_images(case.shown)) + 1 for case in pair)
    return first / second


def _write(stage: Stage, item_id: str, sides: list[tuple[str | None, int]], judge: str, verdict: PairVerdict) -> None:
    row = {"item_id": item_id, "judge": judge, **verdict._asdict()}
    for side, (system, trial) in zip("ab", sides, strict=True):
        row |= {f"system_{side}": system, f"trial_{side}": trial}
    stage.write("comparisons", [row])
