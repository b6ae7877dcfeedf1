"""Getting several scorers' verdicts on many cases, and averaging them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from operator import itemgetter

from ...llm.caller import Caller, gather_all
from ...parsing.verdicts import Score
from ...schemas.check import CHECK_JUDGE
from ...schemas.records import Case
from ...schemas.suite import OVERALL
from ...scorers.base import Scorer, Verdict
from ...scorers.unmasking import unmask_case
from ..run.stage import Stage

Verdicts = dict[str, list[Verdict]]  # by judge, with one for each repeat
RubricScores = dict[str, float]


def score(
    stage: Stage,
    scorers: list[Scorer],
    cases: Iterable[Case],
    total: int,
    step: str = "",
    fresh: Collection[str] = (),
) -> Iterator[tuple[Case, Verdicts]]:
    """Every scorer's verdicts on every case, in no set order. The scorers in `fresh` ignore earlier runs' replies."""
    for batch, verdicts in score_batches(stage, scorers, cases, total, step, fresh):
        yield from zip(batch, verdicts, strict=True)


def score_batches(
    stage: Stage,
    scorers: list[Scorer],
    cases: Iterable[Case],
    total: int,
    step: str = "",
    fresh: Collection[str] = (),
) -> Iterator[tuple[list[Case], list[Verdicts]]]:
    """The same, for a shard's cases at a time. Only the scorers that wait go to the event loop or to a worker."""
    prefix = f"{'quality' if stage.name == 'quality' else 'judge'}/{step}/"
    waiting = [scorer for scorer in scorers if not scorer.is_immediate]
    work = partial(_ask_scorers, waiting, prefix, fresh) if waiting else None
    for shard, outcome in stage.map_shards(step, work, cases, total):
        batch: list[Verdicts] = [{} for _ in shard.units]
        for scorer in scorers:
            if scorer.is_immediate:
                found = list(map(scorer.score_now, map(unmask_case, shard.units) if _is_code(scorer) else shard.units))
                if scorer.is_live:
                    outcome.tally.failed += sum(repeats[0].has_failure for repeats in found)
            else:
                found = map(itemgetter(waiting.index(scorer)), outcome.results)
            for verdicts, repeats in zip(batch, found, strict=True):
                verdicts[scorer.name] = repeats
        yield shard.units, batch


async def _ask_scorers(
    scorers: list[Scorer], prefix: str, fresh: Collection[str], caller: Caller, case: Case
) -> list[list[Verdict]]:
    caller = caller.about(case.item.item_id, case.system, case.trial)
    asked = []
    for scorer in scorers:
        step_caller = caller.for_step(prefix, is_fresh=scorer.name in fresh)
        asked.append(scorer.score(unmask_case(case) if _is_code(scorer) else case, step_caller))
    return await gather_all(asked)


def _is_code(scorer: Scorer) -> bool:
    return scorer.is_live and scorer.model_name is None


def drop_failures(results: dict[str, Score]) -> RubricScores:
    return {code: result.score for code, result in results.items() if result.score is not None}


def average_scores(tables: list[RubricScores]) -> RubricScores:
    """For each rubric that any of them has, the mean of those that do. It serves for repeats and for a panel."""
    if len(tables) == 1:
        return tables[0]
    by_rubric = defaultdict(list)
    for scores in tables:
        for code, value in scores.items():
            by_rubric[code].append(value)
    return {code: sum(values) / len(values) for code, values in by_rubric.items()}


def average_repeats(repeats: list[Verdict]) -> dict[str, Score]:
    """One score for each rubric: the mean of the repeats that scored it, or else the first one's failure."""
    if len(repeats) == 1:
        return repeats[0].scores
    means = average_scores([drop_failures(verdict.scores) for verdict in repeats])
    reasons = {
        code: result.reason
        for verdict in reversed(repeats)  # so that the first reason stays
        for code, result in verdict.scores.items()
        if not result.failure
    }
    first = repeats[0].scores
    return {code: Score(means[code], reasons.get(code)) if code in means else first[code] for code in first}


def average_judges(verdicts: Verdicts, judges: list[str]) -> RubricScores:
    """A panel's overall score comes from its rubrics, unless its judges give nothing else."""
    tables = []
    for judge in judges:
        codes = verdicts[judge][0].scores.keys()
        if len(judges) > 1 and len(codes) > 1:
            codes -= {OVERALL}
        means = average_scores([drop_failures(verdict.scores) for verdict in verdicts[judge]])
        tables.append({code: value for code, value in means.items() if code in codes})
    return average_scores(tables)


def check_scores(verdicts: Verdicts) -> RubricScores:
    """For each check that gave a score."""
    return drop_failures(verdicts[CHECK_JUDGE][0].scores) if CHECK_JUDGE in verdicts else {}


def record_failures(stage: Stage, case: Case, judge: str, repeats: list[Verdict]) -> None:
    where = case.key_columns | {"judge": judge}
    for verdict in repeats:
        for code, result in verdict.scores.items():
            if result.failure:
                stage.fail(result.failure, result.detail or "", verdict.raw_reply, rubric=code, **where)
