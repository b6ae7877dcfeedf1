"""The collect stage: each system's answer to each item."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial

from ...llm.caller import Caller
from ...readers.inputs import Inputs
from ...schemas.failures import is_system_failure
from ...schemas.records import Answer, Case, Item, response_columns
from ...schemas.suite import Suite
from ...scorers.metrics.tool_use import list_calls_made
from ...systems.base import LiveSystem
from ...systems.episodes.loop import EpisodeRules, ask_system
from ...systems.recorded import RecordedSystem
from ...wording import listed
from ..run.stage import ActiveRun, Stage
from .passages import fail_without_passages

# An item, a system's name, a trial, and either who answers or what was recorded.
_Unit = tuple[Item, str, int, LiveSystem | Answer]


def _list_test_trials(inputs: Inputs) -> Iterator[tuple[Item, str, int]]:
    """Each test item, with each system that is asked it, and each trial."""
    for item in inputs.scratch.items("test"):
        for name in inputs.systems:
            for trial in range(inputs.count_trials(item.item_id, name)):
                yield item, name, trial


def collect_test_responses(stage: Stage) -> None:
    inputs = stage.run.inputs
    tested = inputs.scratch.item_ids("test")
    total = sum(inputs.count_trials(item_id, name) for item_id in tested for name in inputs.systems)
    has_called = {}
    for item, system, answer in collect(stage, _list_test_trials(inputs), total, stage.run.is_fresh):
        if item.context.get("expected_calls") and not answer.failure:
            has_called[system] = has_called.get(system) or bool(list_calls_made(item, answer))
    silent = [system for system in inputs.systems if has_called.get(system) is False]
    if silent:
        stage.notice(
            "no_tool_calls",
            f"{listed(silent)} made no tool call wherever one was expected. A local or self-hosted model is not shown "
            "the tools unless its chat template takes them, and a system of your own must give `tool_calls`.",
        )


def collect(
    stage: Stage, trials: Iterable[tuple[Item, str, int]], total: int, is_fresh: bool = False
) -> Iterator[tuple[Item, str, Answer]]:
    """Ask each named system its item, and store the answer."""
    n_cut_off = 0
    for answered in _ask_in_shards(stage, trials, total, is_fresh):
        stage.write_columns("responses", response_columns(answered))
        failed = Counter[str]()
        for item, system, answer in answered:
            if answer.failure:
                failed[system] += 1
                stage.fail(answer.failure, answer.detail or "", item_id=item.item_id, system=system, trial=answer.trial)
            elif answer.finish_reason == "length":
                n_cut_off += 1
        for system, n_answers in Counter(system for _, system, _ in answered).items():
            stage.count(system, failed[system], n_answers)
        yield from answered
    if n_cut_off:
        stage.notice(
            "cut_off",
            f"{n_cut_off:,} of {total:,} answers in the {stage.name} stage were cut off at the token limit. They are "
            "never exported, and a test answer is judged as it is. Raise the model's params.max_tokens.",
        )


def _ask_in_shards(
    stage: Stage, trials: Iterable[tuple[Item, str, int]], total: int, is_fresh: bool
) -> Iterator[list[tuple[Item, str, Answer]]]:
    """Only a live system's answer is waited for. A recorded one is there as its shard is made."""
    systems = stage.evaluation.systems
    needs_passages = stage.suite.needs_passages and not stage.run.is_rehearsal
    ask = partial(_ask, is_fresh, stage.suite, stage.evaluation.episodes)
    recorded = {name: system for name, system in systems.items() if isinstance(system, RecordedSystem)}
    units = (
        (item, name, trial, recorded[name].answer(item, trial) if name in recorded else systems[name])
        for item, name, trial in trials
    )
    for shard, outcome in stage.map_shards("", ask if len(recorded) < len(systems) else None, units, total):
        answered = []
        for (item, name, trial, given), asked in zip(shard.units, outcome.results, strict=True):
            answer = asked or given
            if needs_passages:
                answer = fail_without_passages(item, answer, systems[name])
            answer.trial = trial
            answered.append((item, name, answer))
        outcome.tally.failed = sum(bool(answer.failure) for *_, answer in answered)
        yield answered


async def _ask(is_fresh: bool, suite: Suite, rules: EpisodeRules | None, caller: Caller, unit: _Unit) -> Answer | None:
    item, name, trial, system = unit
    if isinstance(system, Answer):
        return None
    caller = caller.about(item.item_id, name, trial).for_step(is_fresh=is_fresh)
    answer = await ask_system(system, suite, rules, item, caller)
    caller.tally.failed += bool(answer.failure)
    return answer


def committed_cases(run: ActiveRun, **wanted: list[str]) -> Iterator[Case]:
    """The run's stored responses and failures, with their items. `wanted` filters by column, as in `system=[...]`."""
    find_item = lru_cache(1)(partial(_find_item, run))  # an item's responses mostly follow one another
    rows = run.warehouse.rows(run.manifest, "responses", None, **wanted)
    return (Case.from_row(find_item(row["item_id"]), row) for row in rows)


def committed_responses(run: ActiveRun, **wanted: list[str]) -> Iterator[Case]:
    return (case for case in committed_cases(run, **wanted) if case.response_id)


def committed_failures(run: ActiveRun, **wanted: list[str]) -> Iterator[Case]:
    """The stored failures that are their system's own."""
    for row in run.warehouse.rows(run.manifest, "responses", ["item_id", "system", "trial", "failure"], **wanted):
        if is_system_failure(row["failure"]):
            yield Case(_find_item(run, row["item_id"]), row["system"], "", failure=row["failure"], trial=row["trial"])


def _find_item(run: ActiveRun, item_id: str) -> Item:
    item = run.inputs.scratch.item(item_id)
    assert item
    return item


def count_committed_responses(run: ActiveRun) -> int:
    batches = run.warehouse.scan(run.manifest, "responses", ["failure"], batch_size=50_000)
    return sum(batch.column(0).null_count for batch in batches)
