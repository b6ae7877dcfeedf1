"""Storing the items of a file."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..parsing.values import as_id, as_json, is_empty
from ..schemas.records import Item
from ..schemas.source import FileSource
from .columns.answer_key import REFERENCE
from .columns.checklists import check_criteria
from .columns.choices import Choices, NumberedKeys, read_choices
from .items import ItemParser, ParsedItem, item_id_of
from .problems import BadRow, Problems
from .rows import Row
from .scratch import Scratch


@dataclass
class ItemFile:
    """What was found in one source of items."""

    source: FileSource
    parser: ItemParser
    names: dict[str, None] = field(default_factory=dict)  # its columns, in order
    filled: set[str] = field(default_factory=set)  # those with a value in some row
    roles: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # as in ParsedItem
    changes: set[str] = field(default_factory=set)


class ItemLoader:
    """Stores items, and counts how many have each column of context."""

    def __init__(self, scratch: Scratch, problems: Problems) -> None:
        self._scratch, self._problems = scratch, problems
        self._repeats: Counter[str] = Counter()
        self.n_items = 0
        self.context_counts: Counter[str] = Counter()

    def load(self, file: ItemFile, rows: Iterable[Row]) -> None:
        numbered, with_choices, name = NumberedKeys(), [], ""
        for row in rows:
            try:
                parsed = file.parser.read(row.values)
                check_criteria(file.parser.suite, parsed.item, row.values)
            except BadRow as problem:
                self._problems.refuse(row, str(problem))
                continue
            _record_columns(file, row, parsed)
            if self._store(row, parsed) and parsed.choices and parsed.item.reference:
                self._weigh_keys(row, parsed, parsed.choices, numbered)
                name = row.file
                with_choices.append((parsed.item.item_id, parsed.choices.columns, _keeps_letters(parsed)))
        readings = numbered.settle(name, self._problems)
        for item_id, columns, keeps_letters in with_choices:
            item = self._scratch.item(item_id)
            if item and _name_options(item, columns, readings, keeps_letters):
                self._scratch.replace_item(item)
                file.changes.add("reference")

    def _store(self, row: Row, parsed: ParsedItem) -> bool:
        item, scratch, problems, repeats = parsed.item, self._scratch, self._problems, self._repeats
        if item.context.get("tools") and "expected_calls" in row.values.keys() - item.context.keys():
            problems.note(row, '"expected_calls" is empty, so the tool metrics skip it. Write [] to expect no call.')
        has_id = bool(item.item_id)
        item.item_id, item.position = item.item_id or item_id_of(item), self.n_items
        if place := scratch.place_of(item.item_id):
            if _is_another_systems_row(row, item, scratch.item(item.item_id), repeats):
                return False
            if has_id:
                problems.refuse(row, f'item_id "{item.item_id}" is also at {place}. Give each item its own.')
                return False
            problems.note(row, "repeats an earlier item. Both are kept, and count as one.")
            repeats[item.item_id] += 1
            item.item_id += f"-{repeats[item.item_id] + 1}"
        if system := as_id(row.values.get("system")):
            repeats[f"{item.item_id}\x1f{system}"] = 1
        scratch.add_item(item, row.where, parsed.other_inputs)
        self.n_items += 1
        self.context_counts.update(item.context.keys())
        return True

    def _weigh_keys(self, row: Row, parsed: ParsedItem, choices: Choices, numbered: NumberedKeys) -> None:
        cells = [row.values.get(name) for name in parsed.roles["key"]]
        is_typed = any(isinstance(cell, int | float) for cell in cells) and not _has_number(
            [as_json(row.values[name]) for name in choices.columns]
        )
        found = {key: choices.readings(key) for key in parsed.item.reference}
        for key, readings in found.items():
            numbered.add(key, readings, readings.values(), row.where, is_typed)
        if not any(found.values()) and all(len(key) <= 2 for key in found):
            self._problems.note(row, "the answer key names none of the options. Judges are shown it as it is.")


def _has_number(value: Any) -> bool:
    if isinstance(value, list | dict):
        return any(map(_has_number, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float)


def _keeps_letters(parsed: ParsedItem) -> bool:
    """Where the scenario's prompt lists the options, a `reference` is already in its terms."""
    is_listed = parsed.choices is not None and parsed.choices.columns[0] in parsed.roles["field"]
    return is_listed and all(map(REFERENCE.fullmatch, parsed.roles["key"]))


def _name_options(item: Item, columns: list[str], order: list[str], keeps_letters: bool) -> bool:
    """Turn each reference that names an option into its label and text, as in "B. Otter". Whether any changed."""
    choices, named = read_choices({name: item.context[name] for name in columns}), []
    for key in item.reference:
        readings = choices.readings(key) if choices else {}
        reading = next((one for one in order if one in readings), None)
        is_kept = reading is None or (keeps_letters and reading in ("label", "text"))
        named.append(key if is_kept or not choices else choices.line(readings[reading or ""]))
    if named == item.reference:
        return False
    item.reference = list(dict.fromkeys(named))
    return True


def _record_columns(file: ItemFile, row: Row, parsed: ParsedItem) -> None:
    if not file.filled.issuperset(row.values):
        file.names |= dict.fromkeys(row.values)
        file.filled.update(name for name, value in row.values.items() if not is_empty(value))
    for role, names in parsed.roles.items():
        if names:
            file.roles[role].update(names)
    file.changes.update(parsed.changes)


def _is_another_systems_row(row: Row, item: Item, first: Item | None, seen: Counter[str]) -> bool:
    """One file may serve as both items and responses, with a row for each system's answer."""
    key = f"{item.item_id}\x1f{as_id(row.values.get('system'))}"
    if is_empty(row.values.get("system")) or first is None or first.input != item.input or seen[key]:
        return False
    seen[key] = 1
    return True
