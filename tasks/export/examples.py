"""Which answers become training examples, and in what shape."""

import json
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter
from typing import Any, NamedTuple

from ...parsing.conversations import for_trainer
from ...parsing.episodes import split_opening
from ...prompts.asking import system_messages
from ...schemas.base import hash_text, to_json
from ...schemas.messages import Chat, Message, find_user_turns, from_chat
from ...schemas.project import Export
from ...schemas.records import Case, Item
from ...schemas.state import TeacherChoice
from ...schemas.suite import Suite
from .answer_pool import AnswerPool, Offer

_MARGIN_SHARE = 0.1  # of the scale's range
_ROUNDING = 1e-9
_ORIGIN_COLUMNS = (("teacher", "score"), ("rejected_system", "rejected_score"))


class Example(NamedTuple):
    """A line of an export, and its row in `export_rows`."""

    item: Item
    content: dict[str, Any]
    origin: dict[str, Any]


class Examples:
    """Each pass over a format gives the same examples in the same order."""

    def __init__(self, suite: Suite, settings: Export, teacher_choice: TeacherChoice, pool: AnswerPool) -> None:
        self._suite = suite
        self._settings = settings
        self._teachers = teacher_choice.teachers
        self._pool = pool
        self.min_margin = settings.min_margin or round(_MARGIN_SHARE * suite.scale.span, 12)
        self.dropped: dict[str, Counter[str]] = {}  # by format, once a pass has ended

    def of(self, form: str) -> Iterator[Example]:
        dropped = Counter[str]()
        seen = set[str]()
        for offers in self._pool.by_item():
            item = offers[0].case.item
            if form == "sft":
                candidates = [[offer] for offer in offers if offer.case.system in self._teachers[item.scenario]]
            else:
                candidates = [_pick_pair(offers)]
            for sides in candidates:
                reason = self._find_flaw(sides, form)
                if reason:
                    dropped[reason] += 1
                    continue
                content = self._content([offer.case for offer in sides])
                key = hash_text(to_json(content))
                if key in seen:
                    dropped["repeated"] += 1
                    continue
                seen.add(key)
                origin = {"item_id": item.item_id, "format": form}
                for offer, (system, score) in zip(sides, _ORIGIN_COLUMNS, strict=False):
                    origin |= {system: offer.case.system, score: offer.score}
                yield Example(item, content, origin | {"line": len(seen)})
        self.dropped[form] = dropped

    def _find_flaw(self, sides: list[Offer], form: str) -> str | None:
        """Why an answer, or a chosen and a rejected one, make no example."""
        if not sides:
            return "no_pair"
        best = sides[0]
        worst = sides[-1]
        least = self._settings.min_score
        if best.flaw:
            return best.flaw
        if best.case.ending and _split_episode(best.case)[0] != _split_episode(worst.case)[0]:
            return "other_opening"
        if best.score is None or worst.score is None:
            return None if least is None else "unscored"
        if least is not None and best.score < least - _ROUNDING:
            return "low_score"
        is_close = best.score - worst.score < self.min_margin - _ROUNDING
        return "small_margin" if form == "dpo" and (is_close or _says_the_same(best.case, worst.case)) else None

    def _content(self, cases: list[Case]) -> dict[str, Any]:
        """The prompt is the scenario's, without any of a teacher's own: it is what the student will be asked."""
        item = cases[0].item
        prompt = for_trainer(system_messages(self._suite, item))
        replies = [[self._turn(case)] for case in cases]
        if cases[0].ending:  # the conversation as the agent had it, which has its system prompt and not the goal
            prompt = _split_episode(cases[0])[0]
            replies = [_split_episode(case)[1] for case in cases]
        elif item.n_turns > 1:  # the prompt ends at the first turn, after which two systems' conversations differ
            later = from_chat(prompt[1 - item.n_turns :])
            del prompt[1 - item.n_turns :]
            for reply, case in zip(replies, cases, strict=True):
                reply[:0] = for_trainer(_earlier_replies(case, later))
        tools = {"tools": cases[0].offered_tools} if cases[0].offered_tools else {}
        if len(cases) == 1:
            return {"messages": prompt + replies[0]} | tools
        return {"prompt": prompt, "chosen": replies[0], "rejected": replies[1]} | tools

    def _turn(self, case: Case) -> Chat:
        trace = f"<think>\n{case.reasoning}\n</think>\n\n" if self._settings.reasoning and case.reasoning else ""
        calls = [{"type": "function", "function": call} for call in json.loads(case.tool_calls or "[]")]
        return {"role": "assistant", "content": trace + (case.text or "")} | ({"tool_calls": calls} if calls else {})


def _split_episode(case: Case) -> tuple[list[Chat], list[Chat]]:
    """Its opening, and the rest up to the agent's last turn, after which there is nothing to learn."""
    messages = case.messages or []
    end = max((number for number, message in enumerate(messages, 1) if message.role == "assistant"), default=0)
    start = len(split_opening(messages)[0])
    written = for_trainer(messages[:end])
    return written[:start], written[start:]


def _pick_pair(offers: list[Offer]) -> list[Offer]:
    """The best answer without a flaw and the worst of all, whoever wrote them. Nothing if under two are scored."""
    scored = sorted((offer for offer in offers if offer.score is not None), key=attrgetter("score"))
    sound = [offer for offer in scored if not offer.flaw] or scored
    return [sound[-1], scored[0]] if len(scored) > 1 else []


def _earlier_replies(case: Case, later_turns: list[Message]) -> list[Message]:
    """The conversation from the first reply to the last user turn, whose wording is the scenario's."""
    messages = case.messages or []
    turns = find_user_turns(messages)[-case.item.n_turns :]
    if len(turns) < case.item.n_turns:
        return later_turns
    worded = dict(zip(turns[1:], later_turns, strict=True))
    return [worded.get(at, messages[at]) for at in range(turns[0] + 1, turns[-1] + 1)]


def _says_the_same(case: Case, other: Case) -> bool:
    """Scores may differ for one text, by its passages too. A pair of it with itself teaches nothing."""
    if (case.ending or case.item.n_turns > 1) and case.messages != other.messages:
        return False
    return case.text == other.text and case.tool_calls == other.tool_calls
