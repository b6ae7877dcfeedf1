"""One row of a file as an item."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..errors import suggest
from ..parsing.answer_keys import read_references
from ..parsing.choices import Choices, read_choices
from ..parsing.criteria import read_criteria
from ..parsing.passages import read_passages
from ..parsing.reasoning import split_reasoning
from ..parsing.tool_calls import read_tool_context
from ..parsing.values import as_id, as_json, as_text, is_empty
from ..prompts.asking import generated_key, make_input
from ..prompts.nested_answers import without_goal
from ..prompts.question_parts import QUESTION_PARTS
from ..prompts.suite import prompt_fields, required_fields
from ..prompts.templates import opened_variables
from ..schemas.base import hash_text, to_json
from ..schemas.column_names import SYSTEM_PROMPTS, normalise_name, plain_name
from ..schemas.images import without_images
from ..schemas.messages import as_messages, stored_text
from ..schemas.records import Item
from ..schemas.suite import Suite, in_language
from .columns.question import (
    CONVERSATION_COLUMNS,
    GivenInput,
    Question,
    part_columns,
    read_given,
    read_input,
    whole_question,
    with_images,
)
from .columns.roles import ColumnRules, Roles
from .images import read_images
from .problems import BadRow
from .turns import with_turns_as_messages

_LANGUAGES = {
    **dict.fromkeys(("english", "英語", "英文"), "en"),
    **dict.fromkeys(("chinese", "中文"), "zh"),
    **dict.fromkeys(("japanese", "日本語"), "ja"),
}
_KANA = re.compile("[\u3041-\u30fa]+")
_HAN = re.compile("[\u4e00-\u9fff]+")


@dataclass(slots=True)
class ParsedItem:
    """An item, and how its row was read."""

    item: Item
    # The columns by what they became: the question, added to it, a field of the scenario's prompt, the answer key, a
    # conversation with a closing answer, passages, or withheld from systems.
    roles: dict[str, Collection[str]]
    choices: Choices | None
    doubtful_letters: Collection[str]  # columns such as a, b and c, which may or may not be options
    other_inputs: Collection[str | None] = ()  # how another file's row may give its question
    closing_text: str = ""  # of the assistant's turn that closes its conversation, if that is an answer key


class ItemParser:
    """Turns the rows of one source into items. Paths of images start at `base_dir`, or else beside the row's file."""

    def __init__(self, rules: ColumnRules, base_dir: Path) -> None:
        self._rules = rules
        self._suite = rules.suite
        self._image_folder = base_dir if rules.is_mapped("image") else None
        self._roles_of = lru_cache(maxsize=256)(rules.assign)
        self._checklists = {code: self._suite.checklists("judge", code) for code in self._suite.scenarios}
        self._runs_calls = any(check.type == "state" for check in self._suite.checks.values())
        self._compares_json = any(
            check.type == "equals" and check.value is None and not check.match for check in self._suite.checks.values()
        )

    def read(self, row: dict[str, Any], file: str, has_key: bool = False) -> ParsedItem:
        """The item has an empty id or split where the row gives none. Raises BadRow."""
        values = with_turns_as_messages(row)
        scenario = find_scenario(self._suite, values, has_key)
        spec = self._suite.scenarios[scenario]
        given = read_given(values)
        if given.answer and not given.question:
            raise BadRow(f'"{given.column}" holds only what the assistant says. Add the user\'s message before it.')
        words = given.question or self._text_of_fields(scenario, values) or as_text(values.get("goal")) or ""
        language = find_language(self._suite, values, words)
        needed = prompt_fields(spec, language)
        if given.column == "question" and "question" in needed:
            given = GivenInput()
        roles = self._roles_of(tuple(values), needed)
        parts, doubtful_letters = self._read_parts(values, roles, needed)
        choices = read_choices(parts) if parts else None

        context = self._read_context(values, roles, given.column)
        # A list that a CSV file holds as text is a list, as in any other format, unless the prompt just prints it.
        opened = opened_variables(in_language(spec.prompt, language)) if spec.prompt else ()
        for name in context.keys() & {*(parts.keys() - needed), *opened}:
            context[name] = as_json(context[name])

        own = given.question
        is_from_fields = not own and "input" not in needed
        if is_from_fields:
            _require(required_fields(spec, language), context, values)
            passages = {"contexts": as_json(values["contexts"])} if roles.passages[:1] == ["contexts"] else {}
            own = make_input(self._suite, scenario, language, context | passages)
            parts = {name: part for name, part in parts.items() if name not in needed}
        whole = whole_question(own, parts)
        if not whole.question and not is_empty(values.get("goal")):
            whole = whole_question(as_text(values["goal"]) or "", parts)
            whole.columns.append("goal")
        if "input" in needed:
            _require(required_fields(spec, language), context | {"input": whole.question}, values)
        images = read_images(values.get("image"), self._image_folder, file) if self._image_folder else []
        question = with_images(whole.question, images, is_first="turns" in context)
        if whole.question != own and "turns" not in context:
            alone = with_images(own, images, is_first=False) or (question if needed.isdisjoint(whole.columns) else "")
            context[QUESTION_PARTS] = {"input": stored_text(alone), "columns": whole.columns, "system": whole.system}

        is_json = self._compares_json and "turns" not in context
        references = read_references(values, roles.keys, bool(choices), is_json)
        item_id = as_id(values.get("item_id")) or ""
        item = Item(item_id, scenario, language, question, context, references, _read_split(values))
        item.withheld = roles.withheld
        used = {
            "question": [given.column],
            "added": whole.columns,
            "field": needed if is_from_fields or "input" in needed else (),
            "key": roles.keys,
            "turns": ["turns"] if item.n_turns else (),
            "passages": roles.passages,
            "withheld": roles.withheld,
        }
        parsed = ParsedItem(item, used, choices if choices and choices.options else None, doubtful_letters)
        self._take_closing_turn(given, values, parsed)
        if not item.reference and spec.generate:
            item.reference = generated_key(self._suite, item)
        if item.reference and not has_key and find_scenario(self._suite, values, has_key=True) != scenario:
            return self.read(row, file, has_key=True)
        if images or values is not row or part_columns(tuple(values)):
            parsed.other_inputs = (stored_text(given.question), read_input(row))
        return parsed

    def check_criteria(self, item: Item, values: dict[str, Any]) -> None:
        """Refuse an item that a checklist could not score."""
        for code, column in self._checklists[item.scenario].items():
            if column not in values:
                raise BadRow(
                    f'has no "{column}", the criteria of the rubric "{code}" (its columns: {", ".join(values)}). '
                    f"Add them, or map a column with `columns: {{{column}: YOUR_COLUMN}}`."
                )
            try:
                read_criteria(item.context.get(column))
            except ValueError as problem:
                raise BadRow(f'"{column}" {problem}.') from None

    def _read_context(self, values: dict[str, Any], roles: Roles, question_column: str) -> dict[str, Any]:
        context = {name: self._rules.without_answer(name, values[name]) for name in roles.context}
        context |= tool_context(values, self._runs_calls)
        if question_column in CONVERSATION_COLUMNS:
            context.pop(question_column, None)  # it may hold the answer
        for name in roles.passages:
            if not is_empty(values[name]):
                return context | {"contexts": read_passages(values[name])}
        return context

    def _read_parts(self, values: dict[str, Any], roles: Roles, needed: frozenset[str]) -> tuple[dict, list[str]]:
        """The parts of the question, and any columns named by one letter that may or may not be options.

        Small letters that the scenario's prompt names are its fields, as in {{ a }}x² + {{ b }}x + {{ c }}.
        """
        if not roles.parts:
            return {}, []
        parts = {name: values[name] for name in roles.parts}
        if values.get("goal") and self._rules.is_scored_by("goal"):  # an instruction that quotes it is the user's too
            kept = without_goal(parts, values["goal"])
            parts = {
                name: kept[name] for name in kept if kept[name] == parts[name] or plain_name(name) in SYSTEM_PROMPTS
            }
        choices = read_choices(parts) if parts else None
        if not choices or len(plain_name(choices.columns[0])) > 1 or self._rules.is_mapped(choices.columns[0]):
            return parts, []
        if choices.are_plainly_options(read_references(values, roles.keys, has_choices=True)):
            return parts, []
        letters = choices.columns
        others = {name: part for name, part in parts.items() if name not in letters}
        return others, letters if letters[0].isupper() or needed.isdisjoint(letters) else []

    def _take_closing_turn(self, given: GivenInput, values: dict[str, Any], parsed: ParsedItem) -> None:
        """The turn that closes a conversation is its reference, unless it is a recorded system's response."""
        rules = self._rules
        if not given.answer or rules.is_taken(given.column):
            return
        text = given.answer["content"]
        recorded = [cell for name, cell in values.items() if rules.own_name(name) in rules.shared.responses]
        said = [split_reasoning(cell)[0] or "" for cell in recorded if isinstance(cell, str)]
        is_another = any(words.strip() not in ("", text.strip()) for words in said)
        if rules.shared.responses and not is_another:
            return
        item = parsed.item
        parsed.roles["closing"] = [given.column]
        parsed.closing_text = text.strip()
        if text.strip() and text not in item.reference and not rules.has_mapped_key:
            item.reference.append(text)
        if given.answer["tool_calls"] and "expected_calls" not in item.context:
            item.context |= tool_context({"expected_calls": given.answer["tool_calls"]}, self._runs_calls)

    def _text_of_fields(self, scenario: str, values: dict[str, Any]) -> str:
        """The words of a question that is made of fields or parts. No other column has a say in its language."""
        spec = self._suite.scenarios[scenario]
        names = set(part_columns(tuple(values))).union(*(prompt_fields(spec, key) for key in spec.prompt or ()))
        return " ".join(text for name, text in values.items() if name in names and isinstance(text, str))


def find_scenario(suite: Suite, values: dict[str, Any], has_key: bool = False) -> str:
    """The code of the scenario that a row names. A suite may instead choose by whether there is an answer key."""
    known = suite.scenarios
    name = as_id(values.get("scenario"))
    if name is None and len(known) == 1:
        return next(iter(known))
    if name is None:
        codes = [code for code, spec in known.items() if spec.has_answer_key is not None]
        if not codes:
            raise BadRow(f'has no "scenario". Add that column, with one of: {", ".join(known)}.')
        return min(codes, key=lambda code: known[code].has_answer_key != has_key)
    if name in known:
        return name
    for code, spec in known.items():
        if normalise_name(name) in map(normalise_name, [code, *(spec.name or {}).values()]):
            return code
    if list(known) == ["default"]:
        raise BadRow(
            'has a "scenario", but the suite has no scenarios. Add them to the suite, or keep this column '
            "as context with `columns: {topic: scenario}`."
        )
    raise BadRow(f'the suite has no scenario "{name}". {suggest(name, known)} `values` can map your names.')


def find_language(suite: Suite, values: dict[str, Any], question: Question) -> str:
    """The row's language, or else the suite's if it declares just one, or else the one that the script shows."""
    name = as_id(values.get("language"))
    if name:
        return _LANGUAGES.get(name.lower(), name.lower())
    text = stored_text(question)
    if text.isascii() or (len(suite.languages) == 1 and "languages" in suite.model_fields_set):
        return suite.languages[0]
    messages = as_messages(question)
    if ";base64," in text or any(message.images for message in messages):
        text = without_images(" ".join(message.text for message in messages))
    return language_of_script(text) or suite.languages[0]


def language_of_script(text: str) -> str | None:
    """Japanese, Chinese, or None for any other."""
    n_kana = len("".join(_KANA.findall(text)))
    if n_kana + len("".join(_HAN.findall(text))) < 0.15 * len(text):
        return None
    return "ja" if n_kana else "zh"


def tool_context(values: dict[str, Any], keeps_nulls: bool = False) -> dict[str, Any]:
    try:
        return read_tool_context(values, keeps_nulls)
    except ValueError as error:
        raise BadRow(str(error)) from None


def _require(needed: Collection[str], fields: dict[str, Any], values: dict[str, Any]) -> None:
    missing = sorted(name for name in needed if is_empty(fields.get(name)))
    if not missing:
        return
    name = missing[0]
    if name in values:
        optional = "" if name == "input" else f" If it is optional, put its use in {{% if {name} %}}."
        raise BadRow(f'"{name}" is empty. Fill it in, or remove the row.{optional}')
    instead = "`saiten init DIR --from FILE` proposes a mapping"
    if "input" not in missing:
        instead = 'Or give the whole question as "input"'
    raise BadRow(
        f"has no {', '.join(map(to_json, missing))} (its columns: {', '.join(values)}). "
        f"Rename a column, or map it with `columns: {{{name}: YOUR_COLUMN}}`. {instead}."
    )


def _read_split(values: dict[str, Any]) -> str:
    split = (as_id(values.get("split")) or "").lower()
    if split not in ("", "test", "train"):
        raise BadRow(f'split is "{split}", not test or train. Map it with `values: {{split: {{{split}: test}}}}`.')
    return split


def item_id_of(item: Item) -> str:
    tools = to_json(item.context["tools"]) if item.context.get("tools") else ""
    return hash_text(item.scenario, item.language, item.input, tools)
