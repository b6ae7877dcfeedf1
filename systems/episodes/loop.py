"""The one loop in which every kind of system is asked an item."""

from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import find_spec

from ...llm.caller import Caller
from ...llm.types import CallFailed
from ...parsing.conversations import name_call
from ...parsing.episodes import last_words
from ...parsing.failed_replies import fail_if_no_answer
from ...parsing.finish_reasons import MALFORMED_CALL
from ...parsing.values import is_empty
from ...prompts.asking import for_system
from ...prompts.nested_answers import is_goal, without_goal
from ...prompts.question_parts import QUESTION_PARTS, has_only_goal, own_input
from ...prompts.suite import prompt_fields
from ...schemas.base import to_json
from ...schemas.messages import Chat, Message, ToolCall, ToolResult
from ...schemas.plan import FILLER
from ...schemas.records import Answer, Item
from ...schemas.suite import Suite
from ..base import EpisodeStep, LiveSystem
from ..environments.base import Environment, EnvironmentSource, Slots, ToolOutcome, environment_input
from ..model import read_reply
from .replay import CannotReplay, ProgramLink, ServedCalls
from .transcript import find_own_steps, write_reply
from .user import SimulatedUser

_MOST_ENVIRONMENTS = 64  # open at a time in one process


@dataclass(frozen=True)
class EpisodeRules:
    """What all of a project's episodes share."""

    environment: EnvironmentSource | None
    user: SimulatedUser | None
    max_steps: int


async def ask_system(
    system: LiveSystem, suite: Suite, rules: EpisodeRules | None, item: Item, caller: Caller
) -> Answer:
    """The system's answer to the whole item. A call that fails gives an answer with a `failure`."""
    if not (rules or item.n_turns):
        try:
            reply = await system.ask(for_system(suite, item, system.is_program), caller)
            return fail_if_no_answer(read_reply(reply), item.reference)
        except CallFailed as failure:
            return Answer(failure=failure.kind, detail=failure.detail, cost_usd=failure.cost_usd)
    restarts = []
    while True:
        try:
            return await _Episode(system, suite, rules, item, caller, restarts).play()
        except CannotReplay as stop:
            restarts.append(stop.with_traceback(None))


class _Episode:
    """Without `rules` it is only an item's `turns`: nothing runs the calls, and there is no limit or ending."""

    def __init__(
        self,
        system: LiveSystem,
        suite: Suite,
        rules: EpisodeRules | None,
        item: Item,
        caller: Caller,
        restarts: list[CannotReplay],
    ) -> None:
        self._system = system
        self._suite = suite
        self._rules = rules
        self._item = item
        self._caller = caller
        self._mask = caller.client.charges.secrets.mask_reply
        self._user = rules and rules.user
        self._environment: Environment | None = None
        name = f"{caller.client.settings.run_id}/{caller.system}/{item.item_id}/{caller.trial}"
        self._link = ProgramLink(name, restarts)
        self._visible = for_system(suite, item, system.is_program)
        self._answers: list[Answer] = []
        self._history: list[Message] = []  # what the system is sent
        self._written: list[Chat] = []
        self._transcript: list[Message] = []
        self._spoken: list[Message] = []  # what the user has said and heard
        self._turns: list[Message] = []  # what a scripted user has yet to say
        self._is_user_done = False

    async def play(self) -> Answer:
        outcome = Answer()
        try:
            async with AsyncExitStack() as stack:
                await self._open(stack)
                try:
                    outcome.ending = await self._converse()
                except CallFailed:
                    with suppress(CallFailed):
                        outcome.state = await self._read_state()
                    raise
                outcome.state = await self._read_state()
        except CallFailed as failure:
            outcome.failure, outcome.detail = failure.kind, failure.detail
        return self._sum_up(outcome)

    async def _open(self, stack: AsyncExitStack) -> None:
        for name in ("turns", QUESTION_PARTS) if self._rules else ("turns",):
            self._visible.context.pop(name, None)
        if self._rules:
            tools = {name: value for name, value in self._visible.context.items() if name == "tools"}
            self._visible.context = without_goal(self._visible.context, self._item.context.get("goal")) | tools
        if not (self._rules and self._rules.environment):
            return
        client = self._caller.client
        await stack.enter_async_context(client.keep_open("episodes", lambda: Slots(_MOST_ENVIRONMENTS)))
        client.stop_signal.check()
        opening = self._rules.environment.open(environment_input(self._item), client)
        self._environment = await stack.enter_async_context(opening)
        self._visible.context["tools"] = self._environment.tools
        if self._system.is_program and not self._caller.is_rehearsal and find_spec("mcp"):
            serving = import_module("..environments.serving", __package__)
            self._link.served = await stack.enter_async_context(serving.serve_tools(self._environment))

    async def _converse(self) -> str:
        """Returns the ending."""
        opening = await self._begin()
        self._spoken = [message for message in opening if message.role in ("user", "assistant") and message.text]
        self._append(*(self._system.introduce(replace(self._visible, question=opening)) if self._rules else opening))
        while True:
            ending = await self._take_turn()
            if ending or self._is_user_done:
                return ending or "user"
            turn = await self._hear_user()
            if turn is None:
                return "user" if self._user else "agent"
            self._append(turn)
            self._spoken.append(turn)
            if self._user and self._is_user_done and (self._user.entry.last_word or not self._steps_left):
                return "user"

    async def _begin(self) -> list[Message]:
        """The conversation up to the system's first step. An item's own input opens it, unless that is the goal."""
        item = self._item
        if not self._user:
            n_opening = len(item.messages) - max(0, item.n_turns - 1)
            self._turns = item.messages[n_opening:]
            return item.messages[:n_opening]
        if is_empty(item.context.get("goal")):
            raise CallFailed("user_error", 'The item has no "goal".')
        asked = prompt_fields(self._suite.scenarios[item.scenario], item.language)
        texts = [item.messages[-1].text, own_input(item), *map(item.context.get, asked)]
        if not (has_only_goal(item) or any(is_goal(text, item.context["goal"]) for text in texts)):
            return item.messages
        words, _ = await self._user.speak(item, [], self._caller, self._steps_left)
        return [*item.messages[:-1], item.messages[-1].with_text(words)]

    async def _hear_user(self) -> Message | None:
        if not self._user:
            return self._turns.pop(0) if self._turns else None
        words, self._is_user_done = await self._user.speak(self._item, self._spoken, self._caller, self._steps_left)
        is_guesswork = self._caller.is_rehearsal and FILLER.search(self._spoken[-1].text)
        return Message.of("user", words) if words and not is_guesswork else None

    async def _take_turn(self) -> str | None:
        """Ask the system until it speaks to the user. Returns the ending, if the episode ends before that."""
        while not self._rules or self._steps_left:
            message, has_ended = await self._step()
            for call in () if has_ended else message.tool_calls:
                assert self._environment
                outcome = await self._environment.call(call.name, call.arguments)
                self._append(self._write_result(call, outcome))
                if outcome.ends_episode:
                    return "environment"
            if has_ended:
                return "environment"
            if not message.tool_calls:
                self._spoken.append(message)
                return None
        detail = f"The episode had not ended after {len(self._answers)} calls to the system (max_steps)."
        raise CallFailed("max_steps", detail)

    async def _step(self) -> tuple[Message, bool]:
        """Ask the system once. Returns its reply, and whether a tool that it ran itself has ended the episode."""
        question = replace(self._visible, question=list(self._history), turn=len(self._answers) + 1)
        step = EpisodeStep(self._link, self._steps_left - 1, self._written) if self._rules else None
        try:
            reply = await self._system.ask(question, self._caller, step)
        except CallFailed:
            self._append_served(self._link.take_calls())
            raise
        served = self._link.take_calls() + await self._link.replay(reply, self._environment)
        has_ended = any(outcome.ends_episode for _, outcome in served)
        answer = read_reply(reply)
        self._answers.append(answer)
        self._refuse_failure(answer, may_be_silent=has_ended or self._is_user_done)

        # Where nothing runs them, calls go back as text, since providers refuse a call with no result.
        is_as_given = self._environment or (self._rules and not answer.tool_calls)
        position = len(self._history) + 2 * len(served)
        message = write_reply(reply, answer, position) if is_as_given else Message.of("assistant", answer.shown)
        own_steps = find_own_steps(answer.messages or [], self._history, message)
        if sum(len(own.tool_calls) for own in own_steps) < len(served):
            self._append_served(served)
        elif self._rules:
            self._append(*own_steps)
        else:
            self._transcript += own_steps
        self._append(message)
        return message, has_ended

    def _refuse_failure(self, answer: Answer, may_be_silent: bool) -> None:
        """A call with broken arguments is none where there is an environment, which answers it with an error."""
        checked = fail_if_no_answer(answer, self._item.reference)
        is_bad_call = checked.failure == MALFORMED_CALL and answer.tool_calls and self._environment
        if checked.failure and not (is_bad_call or (checked.failure == "empty" and may_be_silent)):
            raise CallFailed(checked.failure, checked.detail or "")

    @property
    def _steps_left(self) -> int:
        assert self._rules
        return self._rules.max_steps - len(self._answers)

    def _append(self, *messages: Message) -> None:
        self._history += messages
        self._transcript += messages

    def _append_served(self, calls: ServedCalls) -> None:
        for call, outcome in calls:
            masked = replace(call, arguments=self._mask(call.arguments))
            named = name_call(masked, len(self._history))
            self._append(Message.of("assistant", named), self._write_result(named, outcome))

    def _write_result(self, call: ToolCall, outcome: ToolOutcome) -> Message:
        return Message.of("tool", ToolResult(self._mask(outcome.text), call.call_id))

    async def _read_state(self) -> str | None:
        """An agent's word for its state counts only where there is no environment."""
        if self._environment:
            return self._mask(await self._environment.read_changes())
        state = next((answer.state for answer in reversed(self._answers) if answer.state), None)
        rubrics = self._suite.rubrics_for("judge", self._item.scenario).values()
        is_checked = any(rubric.check and rubric.check.type == "state" for rubric in rubrics)
        if state is None and is_checked and not self._caller.is_rehearsal:  # unscored, it could raise the mean
            raise CallFailed("unreadable", 'With no `environment`, the `state` check needs the system\'s own "state".')
        return state

    def _sum_up(self, outcome: Answer) -> Answer:
        """The last reply, with the whole conversation, and the passages, cost and time of all steps."""
        answers = self._answers
        last = answers[-1] if answers else Answer()
        retrieved = [answer.contexts for answer in answers if answer.contexts is not None]
        is_cut_off = any(answer.finish_reason == "length" for answer in answers)
        whole = replace(
            last,
            failure=outcome.failure,
            detail=outcome.detail,
            finish_reason="length" if is_cut_off else last.finish_reason,
            contexts=list(dict.fromkeys(text for texts in retrieved for text in texts)) if retrieved else None,
            messages=self._transcript or None,
            state=outcome.state,
            cost_usd=_total([answer.cost_usd for answer in answers]),
            latency_ms=_total([answer.latency_ms for answer in answers]),
        )
        if self._rules:
            whole.text = last_words(self._transcript)
            whole.tool_calls = None
            whole.ending = "max_steps" if outcome.failure == "max_steps" else outcome.ending
            whole.n_steps = len(answers)
            whole.tools = self._mask(to_json(self._environment.tools)) if self._environment else None
        elif whole.failure:
            whole.detail = f"Turn {self._item.n_turns - len(self._turns)} of {self._item.n_turns}: {whole.detail}"
        return replace(whole, text=None, tool_calls=None) if whole.failure else whole


def _total(values: list[float | None]) -> float | None:
    """Unknown if any of them is."""
    return sum(filter(None, values)) if values and None not in values else None
