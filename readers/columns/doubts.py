"""The columns of an items file that have two readings. Each is refused with the `columns` line for each reading."""

from collections.abc import Collection, Mapping
from string import ascii_lowercase

from ...errors import InputError
from ...parsing.answer_keys import read_references
from ...parsing.values import as_id, as_json, is_empty
from ...schemas.base import to_json
from ...schemas.column_names import (
    OPTION_KEYS,
    OPTION_LISTS,
    REFERENCE,
    SYSTEM_PROMPTS,
    is_answer_key_name,
    normalise_name,
    plain_name,
)
from ...wording import listed
from ..expressions import path_to
from ..items import ParsedItem
from ..problems import two_readings
from ..project import Project
from ..rows import Row
from .origins import find_origins
from .question import filled_columns
from .roles import ColumnRules

_MEANINGS = {
    "label": "If it is the option's own letter or number",
    "text": "If it is the option's text",
    "from 0": "If 0 is the first option",
    "from 1": "If 1 is the first option",
}


class Doubts:
    """Looks at each row of one source, and raises InputError. What it refuses does not depend on the rows' order."""

    def __init__(self, project: Project, rules: ColumnRules) -> None:
        self._rules = rules
        self._columns = rules.source.columns
        self._original_of = rules.source.original_of
        self._must_choose_key = not rules.has_mapped_key and _reads_key(project)
        self._has_tool_metric = any(name.startswith("tool_") for name in project.suite.metrics)
        self._keys: dict[str, dict[str, None]] = {}  # the columns of each answer key
        self._key_sets: set[frozenset[str]] = set()  # the keys that a row fills
        self._first_with_system = ""
        self._has_expected_calls = False
        self._first_without_calls = ""

    def check_row(self, row: Row, parsed: ParsedItem) -> None:
        if "system" in row.values:
            self._check_system(row, parsed)
        if parsed.doubtful_letters:
            raise self._letters(row, parsed.doubtful_letters)
        if parsed.roles["added"]:
            self._check_repeated(row, parsed, "the options", OPTION_LISTS)
            self._check_repeated(row, parsed, "the system prompt", SYSTEM_PROMPTS)
        self._check_input_object(row)
        if self._must_choose_key:
            self._check_keys(row, parsed)
        if self._has_tool_metric and parsed.item.context.get("tools"):
            self._check_expected_calls(row, parsed)

    def finish(self, filled: Collection[str]) -> None:
        """`filled` are the columns with a value in any row. Other rows' `system_prompt` must stay."""
        self._check_nulls(filled)
        if self._first_with_system:
            either = f"{path_to(self._original_of('system_prompt'))} || system"
            raise two_readings(
                self._first_with_system,
                'the column "system" may be a system prompt or the name of a system.',
                {
                    "If it is a system prompt": self._columns
                    | {"system_prompt": either if "system_prompt" in filled else "system"},
                    "If it names who answered": self._columns | {"system": "system"},
                },
            )

    def option_key(self, where: str, column: str, readings: Collection[str]) -> InputError:
        """The refusal of an answer key that names different options in each of these readings."""
        lines = {
            meaning: self._renamed({column: OPTION_KEYS[reading]}, keeps_named=True)
            for reading, meaning in _MEANINGS.items()
            if reading in readings
        }
        problem = (
            f'the answer key "{self._original_of(column)}" can be read as naming different options, and no row '
            f"shows which reading is right."
        )
        return two_readings(where, problem, lines)

    def _check_nulls(self, filled: Collection[str]) -> None:
        """A null in an expected object is a value to compare, and an absent field is none."""
        source = self._rules.source
        compared = []
        for check in self._rules.suite.checks.values():
            if check.type == "state":
                compared += ["expected_state", "expected_calls"]
            elif check.type in ("fields", "equals") and check.value is None:
                is_own = check.column and not REFERENCE.fullmatch(check.column)
                compared += [check.column] if is_own else filter(is_answer_key_name, filled)
        origins = {own for name in compared for own in (normalise_name(name), *find_origins(source, name).columns)}
        doubtful = sorted(title for title in source.padded or () if normalise_name(title) in origins)
        if doubtful and source.nulls != "drop":
            keep = "pass the rows as dicts" if source.json_lines else "set `nulls: keep` there"
            raise InputError(
                f"{source.name}: a null within {_quoted(doubtful)} may be expected, or stand for a field that only "
                f"other rows have. If such fields are absent, set `nulls: drop` in `items`. If each null is expected, "
                f"{keep}. If there are both, give the column as JSON text."
            )

    def _check_system(self, row: Row, parsed: ParsedItem) -> None:
        name = as_id(row.values["system"])
        is_settled = self._rules.is_mapped("system") or "system" in parsed.item.context
        is_known_name = not self._rules.shared.system_names.isdisjoint([None, name])
        if name and not (is_settled or is_known_name or filled_columns(row.values, SYSTEM_PROMPTS)):
            self._first_with_system = self._first_with_system or row.where

    def _letters(self, row: Row, letters: Collection[str]) -> InputError:
        as_options = {column: f"option_{letter}" for column, letter in zip(letters, ascii_lowercase, strict=False)}
        lines = {
            "If they are options": self._renamed(as_options, keeps_named=True),
            "If they are ordinary columns": self._renamed({column: column for column in letters}),
        }
        problem = f"the columns {_quoted(letters)} may or may not be the options of a multiple-choice question."
        return two_readings(row.where, problem, lines)

    def _check_repeated(self, row: Row, parsed: ParsedItem, what: str, names: Collection[str]) -> None:
        """The first of two lists of options, or of two system prompts, would win, and so the order of the columns."""
        filled = [name for name in filled_columns(row.values, names) if name not in parsed.item.withheld]
        if len(filled) > 1 and len({to_json(as_json(row.values[name])) for name in filled}) > 1:
            lines = {
                f'If it is "{chosen}"': self._renamed({name: f"other_{name}" for name in filled if name != chosen})
                for chosen in filled
            }
            raise two_readings(row.where, f"{_quoted(filled)} may each be {what}.", lines)

    def _check_input_object(self, row: Row) -> None:
        """In a log the input is what a user wrote, whatever it holds."""
        given = as_json(row.values.get("input"))
        if not isinstance(given, dict) or self._rules.source.is_log:
            return
        column = self._original_of("input")
        keys = list(filter(self._is_expected, given))
        if not keys or column.startswith("to_string("):
            return
        others = [path_to(column, key) for key in given if key not in keys]
        apart = {"input": others[0] if len(others) == 1 else f"[{', '.join(others)}]"}
        if is_answer_key_name(keys[0]):
            apart["reference"] = path_to(column, keys[0])
        elif plain_name(keys[0]) in self._rules.named - set(map(plain_name, row.values)):
            apart[keys[0]] = path_to(column, keys[0])
        lines = {
            "If it is the answer key": self._columns | apart,
            "If it is part of the question": self._columns | {"input": f"to_string({path_to(column)})"},
        }
        raise two_readings(row.where, f'the input is an object with "{keys[0]}", which systems would be sent.', lines)

    def _is_expected(self, key: str) -> bool:
        """Whether a key of the input is an answer, or what one is computed from."""
        rules = self._rules
        for origins in rules.answer_origins.values():
            if rules.own_name("input") in origins.columns and normalise_name(key) in origins.ends:
                return True
        checked = (check.column for check in rules.suite.checks.values() if check.column and not check.negate)
        return is_answer_key_name(key) or plain_name(key) in set(map(plain_name, checked)) - {"input"}

    def _check_keys(self, row: Row, parsed: ParsedItem) -> None:
        """Rows may each have their key in another column. Two columns that meet in a row must agree in every row."""
        values = row.values
        filled: dict[str, list[str]] = {}  # by key, its columns. `reference_1`, `reference_2` and so on are one key
        for name in parsed.roles["key"]:
            if not is_empty(values[name]):
                key = "reference" if REFERENCE.fullmatch(name) else name
                self._keys.setdefault(key, {})[name] = None
                filled.setdefault(key, []).append(name)
        if parsed.closing_text:
            path = self._closing_path(row, *parsed.roles["closing"])
            self._keys[path] = {path: None}
            filled[path] = [path]
            values = values | {path: parsed.closing_text}
        if filled:
            self._key_sets.add(frozenset(filled))
        texts = (frozenset(map(str.strip, read_references(values, names, False))) for names in filled.values())
        differ = len(filled) > 1 and len(set(texts)) > 1
        if differ or (len(self._key_sets) > 1 and max(map(len, self._key_sets)) > 1):
            groups = [list(columns) for columns in self._keys.values()]
            lines = {f'If it is "{columns[0]}"': self._as_references(columns) for columns in groups}
            lines["If each gives a right answer"] = self._as_references([name for names in groups for name in names])
            names = _quoted([columns[0] for columns in groups])
            raise two_readings(row.where, f"{names} differ, and each may be the answer key.", lines)

    def _closing_path(self, row: Row, column: str) -> str:
        """The expression for the text of the assistant's turn that closes a conversation."""
        turns = as_json(row.values.get(column) or row.values.get("turns"))
        is_sharegpt = isinstance(turns, list) and "value" in turns[-1]
        name = self._original_of(column if column in row.values else "turns")
        return f"{path_to(name)}[-1].{'value' if is_sharegpt else 'content'}"

    def _as_references(self, columns: list[str]) -> dict[str, str]:
        """A column that a check, a prompt or `values` names keeps its name. To map it at all makes it the key."""
        named = self._rules.named.union(map(plain_name, self._rules.source.values))
        names = {}
        for number, column in enumerate(columns, 1):
            names[column] = f"reference_{number}" if len(columns) > 1 else "reference"
            is_named = plain_name(column) in named or (len(columns) == 1 and REFERENCE.fullmatch(column))
            if is_named and is_answer_key_name(column):
                names[column] = column
        return self._renamed(names)

    def _check_expected_calls(self, row: Row, parsed: ParsedItem) -> None:
        if "expected_calls" in parsed.item.context:
            self._has_expected_calls |= "expected_calls" in row.values
        elif is_empty(parsed.item.context.get("expected_state")):
            self._first_without_calls = self._first_without_calls or row.where
        if self._has_expected_calls and self._first_without_calls and not self._rules.is_mapped("expected_calls"):
            lines = {
                "If no call is expected": self._columns | {"expected_calls": "expected_calls || `[]`"},
                "If the right calls are unknown": self._columns | {"expected_calls": "expected_calls"},
            }
            raise two_readings(self._first_without_calls, '"expected_calls" is empty, unlike in other rows.', lines)

    def _renamed(self, names: Mapping[str, str], keeps_named: bool = False) -> dict[str, str]:
        """`columns`, with new names for some. With `keeps_named`, one that a check or a prompt names has both."""
        moved = set(map(normalise_name, names))
        columns = {ours: theirs for ours, theirs in self._columns.items() if normalise_name(ours) not in moved}
        for column, new_name in names.items():
            columns[new_name] = self._original_of(column)
            if keeps_named and plain_name(column) in self._rules.named:
                columns[column] = self._original_of(column)
        return columns


def _reads_key(project: Project) -> bool:
    """Whether some judge, check or metric reads the answer key without naming a column."""
    judges = [*project.settings.scoring("quality").judges, *project.settings.judging.judges]
    if project.suite.metrics or any(not entry.file for entry in judges):
        return True
    return any(
        check.function or (check.compares and check.value is None and REFERENCE.fullmatch(check.column or "reference"))
        for check in project.suite.checks.values()
    )


def _quoted(names: Collection[str]) -> str:
    return listed([to_json(name) for name in names])
