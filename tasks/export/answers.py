"""The export stage's calls: the teachers answer the train items, and the judge scores the usable answers."""

import json
import re
from collections import Counter

import numpy as np

from ...parsing.values import as_json
from ...schemas.records import Answer
from ...schemas.state import TeacherChoice
from ...scorers.checks.scorer import CheckScorer
from ...stats.overall import or_none
from ...wording import count, listed
from ..collect.responses import collect
from ..judge.responses import score_responses
from ..judge.score_grid import Grid
from ..judge.scoring import record_failures, score
from ..run.stage import Stage
from .answer_pool import AnswerPool
from .leaks import find_leaked_items

# Most refusals come as ordinary text. Only a short answer counts, since a long one goes on to help in another way.
_LONGEST_REFUSAL = 300
_REFUSAL = re.compile(
    r"\bI(?: can(?:no|['’])t| won['’]t| am (?:unable|not able) to|['’]m (?:unable|not able) to) "
    r"(?:help (?:you )?with|assist|comply|fulfil|provide (?:that|this|help|assistance)|answer (?:that|this))"
    r"|(?:抱歉|对不起).{0,20}(?:无法|不能).{0,6}(?:提供|帮|协助|回答|满足)"
    r"|(?:申し訳|すみません).{0,40}(?:お手伝い|お答え|お応え|対応|回答).{0,8}(?:できません|かねます)",
    re.IGNORECASE,
)


def ask_teachers(stage: Stage, teacher_choice: TeacherChoice, pool: AnswerPool) -> Counter[str]:
    """Puts the usable answers in the pool. Returns how many items and answers were dropped, by reason."""
    scratch = stage.run.inputs.scratch
    leaked = find_leaked_items(stage.suite, scratch)
    outline = (row for row in scratch.outline() if row[0] not in leaked)
    train = {item_id: scenario for item_id, scenario, _, split in outline if split == "train"}
    untaught = [scenario for scenario in train.values() if scenario not in teacher_choice.teachers]
    for kind, message in teacher_choice.cautions().items():
        stage.notice(kind, message)
    if leaked:
        stage.notice("leaked", f"Not exported: {count(len(leaked), 'train item')}, for copying a test item.")
    if untaught:
        stage.notice(
            "no_teacher",
            f"Not exported: the train items of {listed(sorted(set(untaught)))}. They have no teacher, since no "
            f"system that can answer them has a scored test item in that scenario.",
        )
    if not train:
        stage.notice("nothing_to_export", "No train item could be exported. Set items.test below the number of items.")
    items = (item for item in scratch.items("train") if item.item_id in train)
    asked = ((item, name) for item in items for name in teacher_choice.asked(item.scenario))
    trials = ((item, name, trial) for item, name in asked for trial in range(_count_trials(stage, item.item_id, name)))
    total = sum(
        _count_trials(stage, item_id, name) for item_id in train for name in teacher_choice.asked(train[item_id])
    )
    dropped = Counter(leaked=len(leaked), no_teacher=len(untaught))
    for item, system, answer in collect(stage, trials, total):
        flaw = _find_flaw(answer)
        if flaw:
            dropped[flaw] += 1
        else:
            pool.add(item, system, answer)
    return dropped


def _count_trials(stage: Stage, item_id: str, system: str) -> int:
    """One answer is enough, but every trial of an episode is another conversation, and only some pass."""
    inputs = stage.run.inputs
    settings = stage.project.settings
    recorded = inputs.scratch.answer(item_id, system)
    is_episode = recorded.ending if recorded else settings.environment or settings.user
    return max(1, inputs.count_trials(item_id, system)) if is_episode else 1


def _find_flaw(answer: Answer) -> str | None:
    """Why an answer may not be exported, as either side of a pair."""
    text = (answer.text or "").strip()
    calls = json.loads(answer.tool_calls or "[]")
    if answer.finish_reason == "length":
        return "cut_off"
    if answer.finish_reason in ("refusal", "content_filter") or answer.failure == "filtered":
        return "refused"
    if answer.failure:
        return {"empty": "empty", "malformed_call": "broken_call"}.get(answer.failure, "failed")
    if answer.ending:  # to refuse may be what the policy asks
        steps = [message for message in answer.messages or () if message.role == "assistant"]
        is_sound = all(isinstance(as_json(call.arguments, False), dict) for step in steps for call in step.tool_calls)
        return "empty" if not steps else None if is_sound else "broken_call"
    if calls:
        return None if all(isinstance(call["arguments"], dict) for call in calls) else "broken_call"
    return "refused" if len(text) <= _LONGEST_REFUSAL and _REFUSAL.search(text) else None


def judge_answers(stage: Stage, pool: AnswerPool) -> None:
    """Score the answers as far as the export needs: with the judge of the test items, or with the required checks.

    The stage's failure rate is the answers' or the rubric cells', whichever is worse: in a sum, cells drown answers.
    """
    of_answers = stage.n_failed, stage.n_total
    stage.n_failed = stage.n_total = 0
    checks = stage.evaluation.checks and stage.evaluation.checks.only_required()
    if stage.project.judges_train_answers or (pool.has_episodes and stage.state.judge.choice):
        _judge(stage, pool)
    elif checks:
        _check(stage, pool, checks)
    counts = of_answers, (stage.n_failed, stage.n_total)
    stage.n_failed, stage.n_total = max(counts, key=lambda count: count[0] / max(count[1], 1))


def _judge(stage: Stage, pool: AnswerPool) -> None:
    """Give each answer its raw overall score, and its flaw if it has one."""
    choice = stage.state.judge.choice
    grid = Grid(stage.suite, "judge")
    assert choice and stage.project.settings.export
    has_bar = stage.project.settings.export.min_score is not None
    must_pass = np.array([scale.is_pass_fail for scale in grid.scales[:-1]]) & (grid.rule.weights > 0)
    for responses, raw, _ in score_responses(stage, choice, pool.cases(), len(pool)):
        is_required = grid.applies([response.item.scenario for response in responses]) & grid.rule.is_required
        for response, scores, wanted in zip(responses, raw, is_required, strict=True):
            overall = or_none(scores[-1])
            required = scores[:-1][wanted]
            if overall is not None:  # a judge that gives only an overall score has no verdict on any rubric
                required = required[~np.isnan(required)]
            flaw = "failed" if response.failure else _find_required_flaw(list(map(or_none, required)))
            if response.ending and not (flaw or has_bar):
                has_failed = (scores[:-1][must_pass] <= 0.5).any() or (grid.has_pass_rate and scores[-1] <= 0.5)
                flaw = "unscored" if overall is None else "failed_episode" if has_failed else None
            pool.set_score(response, overall, flaw)


def _check(stage: Stage, pool: AnswerPool, checks: CheckScorer) -> None:
    for response, verdicts in score(stage, [checks], pool.cases(), len(pool), "checking"):
        (verdict,) = verdicts[checks.name]
        record_failures(stage, response, checks.name, [verdict])
        scores = [result.score for result in verdict.scores.values()]
        stage.count(response.system or "", scores.count(None), len(scores))
        pool.set_score(response, None, _find_required_flaw(scores))


def _find_required_flaw(scores: list[float | None]) -> str | None:
    """A required rubric fails unless more than half of the verdicts on it pass."""
    if any(passed is not None and passed <= 0.5 for passed in scores):
        return "failed_required"
    return "unscored" if None in scores else None
