"""Storing the items of a project's files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError
from ..parsing.choices import Choices, KeyReadings, read_choices
from ..parsing.values import as_id, is_empty
from ..prompts.asking import hidden_fields
from ..schemas.base import hash_text
from ..schemas.column_names import OPTION_KEYS, REFERENCE, is_label_name
from ..schemas.records import Item
from .columns.doubts import Doubts
from .columns.roles import ColumnRules
from .items import ItemParser, ParsedItem, item_id_of
from .problems import BadRow, Problems
from .project import Project
from .rows import Row
from .scratch import Scratch

_LABEL_OR_PLACE = re.compile(r"\s*([A-Za-z]|-?[0-9]{1,2})\s*")


@dataclass
class ItemFile:
    """What was found in one source of items."""

    rules: ColumnRules
    names: dict[str, None] = field(default_factory=dict)  # its columns, in order
    filled: set[str] = field(default_factory=set)  # those with a value in some row
    roles: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # as in ParsedItem
    image_hash: str = ""  # of the questions that have images, whose files may change while this one does not

    def add(self, row: Row, parsed: ParsedItem) -> None:
        if not self.filled.issuperset(row.values):
            self.names |= dict.fromkeys(row.values)
            self.filled.update(name for name, value in row.values.items() if not is_empty(value))
        for role, names in parsed.roles.items():
            if names:
                self.roles[role].update(names)
        if parsed.item.is_conversation and self.rules.is_mapped("image"):
            self.image_hash = hash_text(self.image_hash, parsed.item.input)

    @property
    def keys(self) -> list[str]:
        """The columns that hold an answer key in some row."""
        return sorted(self.roles["key"] & self.filled)


class ItemLoader:
    """Stores items, and counts how many have each column of context."""

    def __init__(self, project: Project, scratch: Scratch, problems: Problems) -> None:
        self._project = project
        self._scratch = scratch
        self._problems = problems
        self._repeats = Counter[str]()  # by a question's id, how many further items ask it
        self._n_rows = Counter[tuple[str, str]]()  # by a question's id and the system that the rows name
        self.n_items = 0
        self.context_counts = Counter[str]()

    def load(self, rules: ColumnRules, parser: ItemParser, rows: Iterable[Row]) -> ItemFile:
        file = ItemFile(rules)
        doubts = Doubts(self._project, rules)
        option_keys = _OptionKeys()
        for row in rows:
            try:
                parsed = parser.read(row.values, row.file)
                parser.check_criteria(parsed.item, row.values)
                doubts.check_row(row, parsed)
                file.add(row, parsed)
                if self._store(row, parsed, rules) and parsed.choices:
                    option_keys.add(row, parsed, parsed.choices)
            except BadRow as problem:
                self._problems.refuse(row, str(problem))
        doubts.finish(file.filled)
        doubt = option_keys.readings.find_doubt()
        if doubt:
            where, possible = doubt
            if possible:
                raise doubts.option_key(where, min(file.keys, default="reference"), possible)
            raise InputError(
                f"{where}: the answer keys that are numbers do not all name an option in the same way. Count from 0 in "
                "every row or from 1 in every row, or give each option's letter."
            )
        option_keys.name_options(self._scratch)
        return file

    def _store(self, row: Row, parsed: ParsedItem, rules: ColumnRules) -> bool:
        """Returns false for another system's or trial's row, in a file that holds both items and responses.

        Without an id or a trial, a system's second row with a question is about the second item that asks it.
        """
        item = parsed.item
        has_id = bool(item.item_id)
        question_id = item.item_id = item.item_id or item_id_of(item)
        item.position = self.n_items
        system = None if "system" in item.context else as_id(row.values.get("system"))
        if system:
            self._n_rows[question_id, system] += 1
        first = self._scratch.item(question_id)
        if first:
            trial = _name_trial(row, rules)
            unused = self._repeats[question_id] + 2
            number = min(self._n_rows[question_id, system], unused) if system else unused
            if rules.shared.responses and (has_id or trial):
                number = 1
            if has_id and (number > 1 or first.input != item.input):
                place = self._scratch.place_of(question_id)
                raise BadRow(f'item_id "{question_id}" is also at {place}. Give each item its own.')
            if number > 1:
                item.item_id += f"-{number}"
            if number < unused:
                stored = first if number == 1 else self._scratch.item(item.item_id)
                assert stored
                is_doubtful = number > 1 or bool(trial and not (has_id or trial.isdecimal()))
                self._require_same(item, stored, is_doubtful)
                return False
            self._repeats[question_id] += 1
        self._scratch.add_item(item, row.where, parsed.other_inputs)
        self.n_items += 1
        for name in item.context:
            self.context_counts[name] += 1
        return True

    def _require_same(self, item: Item, stored: Item, is_doubtful: bool) -> None:
        """Refuse a row that may not be about the stored item with its id.

        A doubtful one was matched only by its order, or by a `trial` that could as well be a clinical trial's name.
        """
        place = self._scratch.place_of(item.item_id)
        names = (stored.context.keys() | item.context.keys()).difference(stored.withheld, item.withheld)
        differing = sorted(name for name in names if stored.context.get(name) != item.context.get(name))
        is_copy = not differing and (stored.scenario, stored.language) == (item.scenario, item.language)
        if stored.reference != item.reference or (not is_copy and self._answer_of(stored) != self._answer_of(item)):
            raise BadRow(f"has the item of {place}, but another answer key. Give each its own item_id.")
        if differing and is_doubtful:
            raise BadRow(
                f'repeats a question, but with another "{differing[0]}", so it may or may not be the same item. '
                'Add an "item_id" column.'
            )

    def _answer_of(self, item: Item) -> dict[str, Any]:
        """What an item's responses are scored against, beside its references."""
        names = hidden_fields(self._project.suite, item.scenario, item.language, item.context) - set(item.withheld)
        cells = {name: item.context[name] for name in names if not is_label_name(name)}
        return {name: cell for name, cell in cells.items() if not is_empty(cell)}


def _name_trial(row: Row, rules: ColumnRules) -> str | None:
    """From the column that the responses read as `trial`, whatever the items call it."""
    cells = (cell for name, cell in row.values.items() if rules.own_name(name) in rules.shared.trials)
    return next(filter(None, map(as_id, cells)), None) if rules.shared.trials else None


class _OptionKeys:
    """The answer keys that name an option. Which one they name is known only when the whole file has been read."""

    def __init__(self) -> None:
        self.readings = KeyReadings()
        # Each item's id, its columns of options, the reading that its key's name declares, and whether letters stay.
        self._waiting: list[tuple[str, list[str], str | None, bool]] = []

    def add(self, row: Row, parsed: ParsedItem, choices: Choices) -> None:
        declared = next((reading for reading, name in OPTION_KEYS.items() if name in parsed.roles["key"]), None)
        for key in parsed.item.reference:
            found = choices.readings(key)
            if found and not declared:
                self.readings.add(key, found, row.where)
            elif declared not in found and (declared or _LABEL_OR_PLACE.fullmatch(key)):
                raise BadRow(
                    f'the answer key "{key}" names none of the options. Correct it. If "{choices.columns[0]}" holds no '
                    "options, give it another name with `columns`."
                )
        # Where the scenario's prompt lists the options, a `reference` is already in its terms.
        keeps_letters = choices.columns[0] in parsed.roles["field"] and all(
            map(REFERENCE.fullmatch, parsed.roles["key"])
        )
        self._waiting.append((parsed.item.item_id, choices.columns, declared, keeps_letters))

    def name_options(self, scratch: Scratch) -> None:
        """Turn each reference that names an option into its label and text, as in "B. Otter"."""
        for item_id, columns, declared, keeps_letters in self._waiting:
            item = scratch.item(item_id)
            choices = item and read_choices({name: item.context[name] for name in columns})
            if not (item and choices):
                continue
            named = []
            for key in item.reference:
                found = choices.readings(key)
                label = found.get(declared) if declared else next(iter(self.readings.fitting(found).values()), None)
                is_in_prompts_terms = keeps_letters and label == found.get("label", found.get("text"))
                named.append(key if label is None or is_in_prompts_terms else choices.line(label))
            if named != item.reference:
                item.reference = list(dict.fromkeys(named))
                scratch.replace_item(item)
