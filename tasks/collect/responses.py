"""The collect stage: each system's answer to each item."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from ...delivery.wording import listed
from ...llm.types import CallFailed, Reply, Request
from ...parsing.conversations import for_provider
from ...parsing.reasoning import split_reasoning
from ...parsing.tool_calls import read_tool_calls
from ...prompts.asking import item_values, system_messages
from ...readers.project import Project
from ...schemas.entries import SystemEntry
from ...schemas.records import Answer, Case, Item, as_chat, response_id_of
from ..run.shards import Caller
from ..run.stage import ActiveRun, Stage

_NOT_RECORDED = "The file of recorded responses has none from this system for this item."


def collect_test_responses(stage: Stage) -> None:
    inputs = stage.run.inputs

    def pairs() -> Iterator[tuple[Item, str]]:
        items = inputs.scratch.items("test")
        return ((item, name) for item in items for name in inputs.systems if inputs.is_asked(item.item_id, name))

    has_called = {}
    for item, system, answer in collect(stage, pairs(), sum(1 for _ in pairs()), stage.run.is_fresh):
        if item.context.get("expected_calls") and not answer.failure:
            has_called[system] = has_called.get(system) or bool(answer.tool_calls)
    if silent := [system for system in inputs.systems if has_called.get(system) is False]:
        stage.notice(
            "no_tool_calls",
            f"{listed(silent)} made no tool call wherever one was expected. A local or self-hosted model is not shown "
            "the tools unless its chat template takes them, and a system of your own must give `tool_calls`.",
        )


def collect(
    stage: Stage, pairs: Iterable[tuple[Item, str]], total: int, is_fresh: bool = False
) -> Iterator[tuple[Item, str, Answer]]:
    """Ask each named system its item, and store the answer. A recorded answer rides along in place of a call."""
    systems, scratch = stage.run.inputs.systems, stage.run.inputs.scratch

    def recorded(item: Item, system: str) -> Answer | None:
        if not systems[system].file:
            return None
        return scratch.answer(item.item_id, system) or Answer(failure="missing", detail=_NOT_RECORDED)

    units = ((item, system, recorded(item, system)) for item, system in pairs)
    n_cut_off = 0
    for (item, system, _), answer in stage.map("", partial(_answer, systems, is_fresh), units, total):
        stage.write("responses", [_row(item, system, answer)])
        stage.n_total += 1
        n_cut_off += answer.finish_reason == "length"
        if answer.failure:
            stage.n_failed += 1
            stage.fail(answer.failure, answer.detail or "", item_id=item.item_id, system=system)
        yield item, system, answer
    if n_cut_off:
        stage.notice(
            "cut_off",
            f"{n_cut_off:,} of {total:,} answers in the {stage.name} stage were cut off at the token limit. They are "
            "never exported, and a test answer is judged as it stands. Raise the model's params.max_tokens.",
        )


def system_request(project: Project, name: str, entry: SystemEntry, item: Item, is_fresh: bool) -> Request:
    assert entry.model
    return Request(
        project.settings.model(entry.model),
        for_provider(system_messages(project.suite, item, project.prompt_of(entry))),
        f"answer/{item.item_id}/{name}",
        tools=item.context.get("tools") or None,
        is_fresh=is_fresh,
    )


def read_reply(reply: Reply) -> Answer:
    """A model's reply as an answer, with its reasoning apart."""
    text, trace = split_reasoning(reply.content)
    try:
        answer = Answer(text, read_tool_calls(reply.tool_calls), reply.reasoning or trace, reply.finish_reason)
    except ValueError:
        return Answer(failure="provider_error", detail=f"The reply's tool calls name no tool: {reply.tool_calls}")
    if reply.finish_reason == "content_filter":
        answer.failure, answer.detail = "filtered", "The provider's content filter stopped the reply."
    elif reply.finish_reason == "length" and not (text or answer.tool_calls):
        answer.failure, answer.detail = "truncated", "The token limit came before any answer. Raise params.max_tokens."
    answer.text = None if answer.failure else text or ""
    return answer


async def _answer(
    systems: dict[str, SystemEntry], is_fresh: bool, caller: Caller, unit: tuple[Item, str, Answer | None]
) -> Answer:
    item, name, answer = unit
    if answer is None:
        entry = systems[name]
        try:
            if entry.is_program:
                values = item_values(caller.project.suite, item) | {"input": as_chat(item.input) or item.input}
                answer = read_reply(await caller.worker.client.ask_system(entry, values))
            else:
                request = system_request(caller.project, name, entry, item, is_fresh)
                answer = read_reply(await caller.ask(entry.model or name, request))
        except CallFailed as failure:
            answer = Answer(failure=failure.kind, detail=failure.detail)
    caller.tally.failed += bool(answer.failure)
    return answer


def _row(item: Item, system: str, answer: Answer) -> dict[str, Any]:
    return {
        "item_id": item.item_id,
        "system": system,
        "response_id": None if answer.failure else response_id_of(item.input, answer.text, answer.tool_calls),
        "response": answer.text,
        "tool_calls": answer.tool_calls,
        "reasoning": answer.reasoning,
        "finish_reason": answer.finish_reason,
        "failure": answer.failure,
    }


def committed_responses(run: ActiveRun) -> Iterator[Case]:
    """The responses that the run has stored, with their items."""
    item = None
    for row in run.rows("responses", ["item_id", "system", "response", "tool_calls", "response_id"]):
        if row["response_id"]:
            if item is None or item.item_id != row["item_id"]:
                item = run.inputs.scratch.item(row["item_id"])
            assert item
            yield Case(item, row["system"], row["response"], row["tool_calls"], row["response_id"])


def count_committed_responses(run: ActiveRun) -> int:
    batches = run.warehouse.scan(run.manifest, "responses", ["failure"], batch_size=50_000)
    return sum(batch.column(0).null_count for batch in batches)
