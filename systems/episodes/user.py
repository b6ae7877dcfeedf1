"""A model that plays the user. It sees the goal and the agent's words, with the two roles swapped."""

from dataclasses import dataclass
from typing import Any

from ...llm.caller import Caller
from ...llm.types import CallFailed, Request
from ...parsing.episodes import STOP
from ...parsing.failed_replies import fail_if_no_answer
from ...parsing.values import as_text
from ...prompts.templates import render, variables_of
from ...prompts.texts import texts
from ...schemas.episodes import UserEntry
from ...schemas.messages import Chat, Message
from ...schemas.model import Model
from ...schemas.records import Item
from ..base import sample_of
from ..model import read_reply

_SWAPPED = {"user": "assistant", "assistant": "user"}
_GUESSED_TOKENS = 100


@dataclass(frozen=True)
class SimulatedUser:
    entry: UserEntry
    model: Model
    prompt: str | None

    async def speak(self, item: Item, spoken: list[Message], caller: Caller, steps_left: int) -> tuple[str, bool]:
        """Its next words, and whether it stops with them. Raises CallFailed, never as the system's failure."""
        request = Request(
            self.model,
            self._swap_roles(item, spoken),
            f"user/{item.item_id}/{caller.system}",
            sample=sample_of(item),
            model_name=self.entry.model,
            guessed_output_tokens=_GUESSED_TOKENS,
            most_later_calls=steps_left,
        )
        try:
            answer = fail_if_no_answer(read_reply(await caller.about(item.item_id, None, caller.trial).ask(request)))
        except CallFailed as failure:
            raise CallFailed("user_error", f"The simulated user failed ({failure.kind}). {failure.detail}") from None
        if answer.failure or answer.finish_reason == "length" or not answer.text:
            cause = answer.detail or "Its reply was cut off, or had no words."
            raise CallFailed("user_error", f"The simulated user failed. {cause}")
        if STOP not in answer.text:
            return answer.text, False
        if not spoken:
            raise CallFailed("user_error", f"The simulated user ended with its first message: {answer.text}")
        words = answer.text.replace(STOP, "").strip()
        return words if any(map(str.isalnum, words)) else "", True

    def _swap_roles(self, item: Item, spoken: list[Message]) -> list[Chat]:
        own = texts("users")
        values: dict[str, Any] = item.context | {"goal": as_text(item.context["goal"]), "language": item.language}
        parts = [self.prompt or own["role"]]
        if "goal" not in variables_of(parts[0]):
            parts.append(own["goal"])
        if STOP not in parts[0]:
            parts.append(own["ending"])
        instructions = "\n\n".join(render(part, values).strip() for part in parts)
        opening = [{"role": "system", "content": instructions}, {"role": "user", "content": own["greeting"]}]
        return opening + [{"role": _SWAPPED[message.role], "content": message.readable} for message in spoken]
