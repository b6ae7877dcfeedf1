"""Which text a label or a recorded score is about."""

from collections.abc import Collection
from typing import Any

from ...errors import suggest
from ...parsing.values import as_id, is_empty
from ...schemas.records import Answer, Case, Item, input_id_of, response_id_of
from ..item_lookup import explain_unknown_id, find_item, lacks_item
from ..items import ItemParser, read_input, tool_context
from ..problems import BadRow, Unmatched
from ..responses import has_response, read_answer
from ..scratch import Scratch
from .review_key import ReviewKey, read_key, tag


def own_key(case: Case) -> str:
    """The key of a score that applies only to one item, or to one recorded system's response to it."""
    return f"{case.item.item_id}\x1f{case.system or ''}"


def text_key(case: Case) -> str:
    """The key of a score that applies wherever the same text occurs."""
    return case.response_id or input_id_of(case.item.input)


class TextFinder:
    """Finds the text that a row names, among the project's items and recorded responses or in the row itself."""

    def __init__(self, parser: ItemParser, scratch: Scratch, recorded: Collection[str], live: Collection[str]) -> None:
        self._parser, self._scratch, self._recorded, self._live = parser, scratch, recorded, live

    def find(self, stage: str, values: dict[str, Any]) -> tuple[Case, str]:
        """The case, and the key that the row's scores are matched by."""
        if key := read_key(values):
            case = self._case_of(key)
            return case, text_key(case)
        item, is_named = self._find_item(values)
        if stage == "quality":
            case = Case(item)
            return case, own_key(case) if is_named else text_key(case)
        system = as_id(values.get("system"))
        has_text = _gives_response(values, system)
        if system is None and not has_text and len(self._recorded) == 1 and not self._live:
            system = next(iter(self._recorded))
        recorded = self._scratch.answer(item.item_id, system) if system else None
        own = recorded and _case(item, system, recorded)
        if has_text:
            case = _case(item, system, read_answer(values))
            is_own = own and own.response_id == case.response_id
            return case, own_key(case) if is_own else text_key(case)
        if own:
            return own, own_key(own)
        raise self._explain(item, system)

    def writers_of(self, key: ReviewKey, text_id: str) -> list[str]:
        """The project's systems that had given this response when the review workbook was made."""
        return [name for name in (*self._recorded, *self._live) if tag(name, text_id) in key.systems]

    def _case_of(self, key: ReviewKey) -> Case:
        scenario = self._parser.scenario({"scenario": key.scenario})
        text_id = response_id_of(key.input, key.response, key.tool_calls) if key.stage == "judge" else None
        alike = [
            item
            for item in self._scratch.items_with_input(key.input)
            if item.scenario == scenario and item.context.get("tools") == key.context.get("tools")
        ]
        own = (item for item in alike if tag(item.item_id, text_id or input_id_of(key.input)) == key.item)
        outside = Item(input_id_of(key.input), scenario, key.language, key.input, key.context)
        item = next(own, alike[0] if alike else outside)
        if text_id is None:
            return Case(item)
        writers = self.writers_of(key, text_id)
        return Case(item, writers[0] if len(writers) == 1 else None, key.response, key.tool_calls, text_id)

    def _find_item(self, values: dict[str, Any]) -> tuple[Item, bool]:
        """The item, and whether the row named it by its id."""
        item_id, text = as_id(values.get("item_id")), read_input(values)
        item = find_item(item_id, self._scratch) if item_id else None
        if item and (text is None or input_id_of(text) == input_id_of(item.input)):
            return item, True
        if text is None:
            if item_id is None:
                raise lacks_item(values)
            fix = 'Correct it, or give the text in an "input" column.'
            raise Unmatched(explain_unknown_id(item_id, self._scratch, fix))
        scenario = self._parser.scenario(values) if as_id(values.get("scenario")) else None
        context = tool_context(values)
        for same in self._scratch.items_with_input(text):
            if scenario in (None, same.scenario) and all(same.context.get(key) == context[key] for key in context):
                return same, False
        outside_id = item_id if item_id and not item else input_id_of(text)
        return Item(
            outside_id, self._parser.scenario(values), self._parser.language(values, text), text, context
        ), False

    def _explain(self, item: Item, system: str | None) -> BadRow:
        if system is None:
            return BadRow('has neither "system" nor "response", so what it scores is unknown. Add one, or map it.')
        if system in self._live:
            return BadRow(
                f'"{system}" is a live system, whose answer can change, so this row cannot say which text was read. '
                'Add the text in a "response" column.'
            )
        if system in self._recorded:
            return Unmatched(
                f'"{system}" has no recorded response to item "{item.item_id}". Add it, or remove the row.'
            )
        return Unmatched(f'there is no recorded system "{system}". {suggest(system, self._recorded)}')


def _gives_response(values: dict[str, Any], system: str | None) -> bool:
    """In a table that mixes both ways of naming a text, a row with only ids has a blank `response` cell too."""
    is_blank = all(is_empty(values.get(name)) for name in ("input", "messages", "response", "tool_calls"))
    return has_response(values) and not (system and is_blank)


def _case(item: Item, system: str | None, answer: Answer) -> Case:
    return Case(
        item, system, answer.text, answer.tool_calls, response_id_of(item.input, answer.text, answer.tool_calls)
    )
