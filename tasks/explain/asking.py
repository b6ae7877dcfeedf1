"""The two questions to the model: which kinds of failure there are, and which of them one response shows."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...llm.caller import Caller
from ...llm.types import CallFailed, Request
from ...parsing.reply_json import Unreadable, pick_fields, read_fields, read_json
from ...prompts.asking import strict_object
from ...prompts.evidence import fence, number_passages
from ...prompts.texts import say
from ...schemas.column_names import plain_name
from ...schemas.failures import OTHER_KIND
from ...schemas.messages import to_chat
from ...schemas.model import Model
from ...schemas.records import Case, readable_input
from ...scorers.llm_judge import ATTEMPTS
from ...wording import excerpt, readable_text
from .kinds import Kinds

_MOST_KINDS = 10
_SAMPLED_CHARACTERS = 600  # of each text, when many cases share a prompt
_TEXT = {"type": "string"}


@dataclass
class LowResponse:
    """A low-scoring response, with each rubric and reason of its final scorers."""

    case: Case
    reasons: list[tuple[str, str]]

    def show(self, is_sampled: bool = False) -> str:
        case = self.case
        parts = {
            "goal": case.item.context.get("goal"),
            "input": readable_input(case.item.input),
            "contexts": number_passages(case.passages),
            "messages": to_chat(case.trace),
            "reference": "\n".join(case.item.reference),
            "response": case.shown,
            "reasons": "\n".join(f"{rubric}: {reason}" for rubric, reason in self.reasons),
        }
        texts = {name: readable_text(part) for name, part in parts.items() if part}
        return "\n".join(
            fence(name, excerpt(text, _SAMPLED_CHARACTERS) if is_sampled else text) for name, text in texts.items()
        )

    def find_quote(self, quote: Any) -> str | None:
        """The words as they stand in the response or in one reason. Only white space may differ."""
        words = quote.split() if isinstance(quote, str) else []
        pattern = re.compile(r"\s+".join(map(re.escape, words)))
        replies = [message for message in self.case.trace if message.role == "assistant"]
        sources = [self.case.shown, *(reason for _, reason in self.reasons), *(reply.readable for reply in replies)]
        return next((found[0] for found in map(pattern.search, sources) if found), None) or None


@dataclass
class KindAsker:
    """Each method returns why it failed, in place of raising."""

    model: Model
    name: str

    async def propose(self, caller: Caller, sample: list[LowResponse]) -> Kinds | str:
        entry = strict_object({"name": _TEXT, "description": _TEXT})
        fields = {"kinds": {"type": "array", "items": entry, "minItems": 5, "maxItems": _MOST_KINDS}}
        prompt = say("explain.propose", "en", cases=[low.show(is_sampled=True) for low in sample])
        return await self._ask(caller, prompt, fields, _read_proposal, 500)

    async def sort(self, kinds: Kinds, caller: Caller, low: LowResponse) -> tuple[str, str | None] | str:
        """The kind, and the quote if that is found."""
        by_plain_name = {plain_name(name): name for name in kinds}

        def read(content: str | None, finish_reason: str | None) -> tuple[str, str | None]:
            given = read_fields(content, finish_reason, ["kind"])["kind"]
            kind = given if given in kinds else by_plain_name.get(plain_name(given))
            if not kind:
                raise Unreadable("unknown_kind", "The reply names none of the kinds.")
            return kind, low.find_quote(pick_fields(read_json(content, finish_reason)[1], ["quote"]).get("quote"))

        prompt = say("explain.sort", "en", kinds=kinds, case=low.show())
        fields = {"quote": _TEXT, "kind": _TEXT | {"enum": list(kinds)}}
        case = low.case
        return await self._ask(caller.about(case.item.item_id, case.system, case.trial), prompt, fields, read, 60)

    async def _ask(
        self, caller: Caller, prompt: str, fields: dict[str, Any], read: Callable[..., Any], n_tokens: int
    ) -> Any:
        failure = None
        for attempt in range(ATTEMPTS):
            note = f"\n\n{say('explain.retry', 'en', attempt=attempt + 1)}" if attempt else ""
            request = Request(
                self.model,
                [{"role": "user", "content": prompt + note}],
                f"{caller.system}/{caller.item_id}",
                strict_object(fields),
                attempt=attempt,
                model_name=self.name,
                guessed_output_tokens=n_tokens,
            )
            try:
                reply = await caller.for_step("explain/").ask(request)
                return read(reply.content, reply.finish_reason)
            except (CallFailed, Unreadable) as error:
                failure = error.kind
                if isinstance(error, CallFailed) or failure == "filtered":
                    break
        caller.tally.failed += 1
        return failure


def _read_proposal(content: str | None, finish_reason: str | None) -> Kinds:
    entries = pick_fields(read_json(content, finish_reason)[1], ["kinds"]).get("kinds")
    kinds = {}
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case {"name": str(name), "description": str(description)} if plain_name(name) not in ("", OTHER_KIND):
                kinds.setdefault(" ".join(name.split()), description)
    if not kinds:
        raise Unreadable("unreadable", "The reply lists no kind.")
    return dict(list(kinds.items())[:_MOST_KINDS])
