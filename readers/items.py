"""A file of items."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ..errors import suggest
from ..parsing.tool_calls import TOOL_COLUMNS, read_tool_context
from ..parsing.values import as_id, as_json, as_text, is_empty
from ..prompts.asking import make_input
from ..prompts.suite import prompt_fields
from ..schemas.base import hash_text, to_json
from ..schemas.records import Item, as_chat
from ..schemas.suite import Suite
from .formats.headers import fold
from .problems import BadRow, Problems
from .rows import Row
from .scratch import Scratch
from .turns import with_turns_as_messages

ITEM_COLUMNS = ("item_id", "input", "messages", "scenario", "language")
_NOT_CONTEXT = {*ITEM_COLUMNS, *TOOL_COLUMNS, "split", "response", "system", "tool_calls", "reasoning"}
_REFERENCE = re.compile(r"(?i)references?([\s_-]*\d+)?")
_LANGUAGES = {
    "english": "en",
    "chinese": "zh",
    "japanese": "ja",
    "英語": "en",
    "英文": "en",
    "中文": "zh",
    "日本語": "ja",
}
_KANA, _HAN = re.compile("[\u3041-\u30fa]"), re.compile("[\u4e00-\u9fff]")


class ItemParser:
    """Turns a row into an item. The row may come from an items file, or from a labels file that gives the text."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        named = {name: code for code, spec in suite.scenarios.items() for name in (spec.name or {}).values()}
        self._scenarios = {fold(name): code for name, code in (named | {c: c for c in suite.scenarios}).items()}
        fields = {
            name for spec in suite.scenarios.values() for key in spec.prompt or () for name in prompt_fields(spec, key)
        }
        generated = {name for spec in suite.scenarios.values() if spec.generate for name in spec.generate.fields}
        self.columns = [
            *ITEM_COLUMNS,
            "split",
            "reference",
            "turns",
            *TOOL_COLUMNS,
            *sorted(fields | generated),
            *suite.axes,
        ]

    def parse(self, values: dict[str, Any]) -> Item:
        """The item, with an empty id or split where the row gives none."""
        values = with_turns_as_messages(values)
        scenario, given = self.scenario(values), read_input(values)
        language = self.language(values, given or " ".join(v for v in values.values() if isinstance(v, str)))
        needed = prompt_fields(self._suite.scenarios[scenario], language)
        context = {
            name: value
            for name, value in values.items()
            if (name in needed and name != "input") or not (name in _NOT_CONTEXT or _REFERENCE.fullmatch(name))
        } | tool_context(values)
        if given is None or "input" in needed:
            fields = context | {"input": given}
            if missing := sorted(name for name in needed if is_empty(fields.get(name))):
                raise BadRow(_explain_missing(missing, values))
            given = make_input(self._suite, scenario, language, fields)
        item_id = as_id(values.get("item_id")) or ""
        return Item(item_id, scenario, language, given, context, _read_references(values), _read_split(values))

    def scenario(self, values: dict[str, Any]) -> str:
        name, known = as_id(values.get("scenario")), self._suite.scenarios
        if name is None and len(known) == 1:
            return next(iter(known))
        if name is None:
            raise BadRow(f'has no "scenario". Add that column, with one of: {", ".join(known)}.')
        if fold(name) not in self._scenarios:
            if list(known) == ["default"]:
                raise BadRow(
                    'has a "scenario", but the suite has no scenarios. Add them to the suite, or keep this column '
                    "as context with `columns: {topic: scenario}`."
                )
            raise BadRow(f'the suite has no scenario "{name}". {suggest(name, known)} `values` can map your names.')
        return self._scenarios[fold(name)]

    def language(self, values: dict[str, Any], text: str) -> str:
        """The row's language, or else the suite's if it declares just one, or else a guess from the script."""
        if name := as_id(values.get("language")):
            return _LANGUAGES.get(name.lower(), name.lower())
        languages = self._suite.languages
        if text.isascii() or (len(languages) == 1 and "languages" in self._suite.model_fields_set):
            return languages[0]
        kana, han = len(_KANA.findall(text)), len(_HAN.findall(text))
        if kana + han < 0.15 * len(text):
            return languages[0]
        return "ja" if kana else "zh"


def tool_context(values: dict[str, Any]) -> dict[str, Any]:
    try:
        return read_tool_context(values)
    except ValueError as error:
        raise BadRow(str(error)) from None


def read_input(values: dict[str, Any]) -> str | None:
    """A row's `input` or `messages`. A conversation becomes canonical JSON, so that its hash is stable."""
    name = "messages" if is_empty(values.get("input")) else "input"
    value = values.get(name)
    if is_empty(value):
        return None
    parsed = as_json(value)
    if isinstance(parsed, list) and as_chat(text := to_json(parsed)):
        return text
    if name == "messages":
        raise BadRow('"messages" must be a JSON list such as [{"role": "user", "content": "Hello"}].')
    return as_text(value)


def _explain_missing(missing: list[str], values: dict[str, Any]) -> str:
    name = missing[0]
    if name in values:
        return f'"{name}" is empty. Fill it in, or remove the row.'
    instead = "" if "input" in missing else ' Or give the whole question as "input".'
    return (
        f"has no {', '.join(map(to_json, missing))} (its columns: {', '.join(values)}). "
        f"Rename a column, or map it with `columns: {{{name}: YOUR_COLUMN}}`.{instead}"
    )


def _read_references(values: dict[str, Any]) -> list[str]:
    references = []
    for name, value in values.items():
        if _REFERENCE.fullmatch(name):
            parsed = as_json(value)
            is_list = isinstance(parsed, list) and (parsed is value or all(isinstance(one, str) for one in parsed))
            references += [as_text(one) for one in (parsed if is_list else [value]) if not is_empty(one)]
    return references


def _read_split(values: dict[str, Any]) -> str:
    split = (as_id(values.get("split")) or "").lower()
    if split not in ("", "test", "train"):
        raise BadRow(f'split is "{split}", not test or train. Map it with `values: {{split: {{{split}: test}}}}`.')
    return split


def item_id_of(item: Item) -> str:
    tools = to_json(item.context["tools"]) if item.context.get("tools") else ""
    return hash_text(item.scenario, item.language, item.input, tools)


def load_items(rows: Iterable[Row], parser: ItemParser, scratch: Scratch, problems: Problems) -> Counter[str]:
    """Store a file's items. Returns how many have each context column, with the total under the key ""."""
    columns: Counter[str] = Counter()
    repeats: Counter[str] = Counter()
    seen: set[str] = set()
    for row in rows:
        try:
            item = parser.parse(row.values)
        except BadRow as problem:
            problems.refuse(row, str(problem))
            continue
        if item.context.get("tools") and "expected_calls" in row.values.keys() - item.context.keys():
            problems.note(row, '"expected_calls" is empty, so the tool metrics skip it. Write [] to expect no call.')
        for name in row.values.keys() - seen:
            seen.add(name)
            if warning := _warn_about_column(name, row, parser):
                problems.note(row.file, warning)
        has_id = bool(item.item_id)
        item.item_id, item.position = item.item_id or item_id_of(item), columns[""]
        if place := scratch.place_of(item.item_id):
            first = scratch.item(item.item_id)
            if _is_another_systems_row(row, item, first, repeats):
                continue
            if has_id:
                problems.refuse(row, f'item_id "{item.item_id}" is also at {place}. Give each item its own.')
                continue
            problems.note(row, "repeats an earlier item. Both are kept, and so count twice.")
            repeats[item.item_id] += 1
            item.item_id += f"-{repeats[item.item_id] + 1}"
        if system := as_id(row.values.get("system")):
            repeats[f"{item.item_id}\x1f{system}"] = 1
        scratch.add_item(item, row.where)
        columns.update(["", *item.context])
    problems.raise_errors()
    return columns


def _warn_about_column(name: str, row: Row, parser: ItemParser) -> str | None:
    """A warning for a column that is probably misspelt, or that Saiten reads differently than the user expects."""
    if name == "system" and not {"response", "tool_calls"} & row.values.keys():
        return (
            'the column "system" is taken to name who answered, so rows that differ only in it are one item. '
            'If it holds a system prompt, give the conversation as "messages".'
        )
    if name in parser.columns or _REFERENCE.fullmatch(name):
        return None
    unused = [ours for ours in (*ITEM_COLUMNS, "reference") if ours not in row.values]
    if near := difflib.get_close_matches(name.casefold(), unused, n=1, cutoff=0.85):
        return f'the column "{name}" is only kept as context. Did you mean "{near[0]}"?'
    return None


def _is_another_systems_row(row: Row, item: Item, first: Item | None, seen: Counter[str]) -> bool:
    """One file may serve as both items and responses, with a row for each system's answer."""
    key = f"{item.item_id}\x1f{as_id(row.values.get('system'))}"
    if is_empty(row.values.get("system")) or first is None or first.input != item.input or seen[key]:
        return False
    seen[key] = 1
    return True
