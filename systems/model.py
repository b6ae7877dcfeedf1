"""A model as a system."""

from dataclasses import replace

from ..llm.caller import Caller
from ..llm.routes import is_asked_afresh
from ..llm.types import Reply, Request
from ..parsing.conversations import for_provider
from ..parsing.responses import finished, from_text
from ..prompts.asking import system_messages
from ..schemas.messages import Message, from_chat
from ..schemas.records import Answer, Item
from .base import EpisodeStep, LiveSystem, SystemSetup, sample_of


class ModelSystem(LiveSystem):
    """Sends each item to a model, in the scenario's prompt or in the entry's own."""

    can_retrieve = False
    is_program = False

    def __init__(self, setup: SystemSetup) -> None:
        super().__init__(setup)
        assert setup.model
        self._model = setup.model
        self._is_fresh = is_asked_afresh(self._model)

    def introduce(self, item: Item) -> list[Message]:
        return self.opening + system_messages(self._setup.suite, item, self._setup.prompt)

    async def ask(self, item: Item, caller: Caller, step: EpisodeStep | None = None) -> Reply:
        if step:
            step.written.extend(for_provider(item.messages[len(step.written) :], with_all_reasoning=True))
        request = Request(
            self._model,
            list(step.written) if step else for_provider(self.introduce(item)),
            f"answer/{item.item_id}/{self._setup.name}",
            tools=item.context.get("tools") or None,
            sample=sample_of(item) if step else 0,
            is_fresh=self._is_fresh,
            model_name=self._setup.entry.model or "",
            most_later_calls=step.n_left if step else None,
        )
        return await caller.ask(request)


def read_reply(reply: Reply) -> Answer:
    """A reply as an answer, with the cost and the latency that it had when it was made, or that its program gave."""
    try:
        answer = finished(from_text(reply.content, reply.tool_calls, reply.reasoning), reply.finish_reason)
    except ValueError:
        answer = Answer(failure="malformed_call", detail=f"The reply's tool calls name no tool: {reply.tool_calls}")
    answer.cost_usd = reply.first_cost_usd if reply.is_cached else reply.cost_usd
    answer.latency_ms = reply.latency_ms or None  # 0 where it was not measured
    if not reply.reported:
        return answer
    reported = dict(reply.reported)
    if "messages" in reported:
        reported["messages"] = from_chat(reported["messages"])
    return replace(answer, **reported)
