"""The options of a multiple-choice question, and the option that its answer key means."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from string import ascii_uppercase
from typing import Any

from ...errors import InputError
from ...parsing.values import as_json, as_text, is_empty
from ..formats.headers import fold
from ..problems import Problems

_LIST_NAME = re.compile(r"(answer)?(choices|options)|選択肢|选项")
_ONE_NAME = re.compile(r"(choice|option|選択肢|选项)([a-z]|[0-9]{1,2})|([a-j])")
_LABEL = re.compile(r"\(?([A-Za-z]|[0-9]{1,2})[.):]?")
_LABELLED = re.compile(r"\s*\(?([A-Za-z]|[0-9]{1,2}) ?(?:[):]|\.(?![0-9a-z]))\s*(.+)", re.DOTALL)


@dataclass(slots=True)
class Choices:
    """One row's options by their labels, and the columns that they came from."""

    columns: list[str]
    options: dict[str, str]

    def line(self, label: str) -> str:
        return f"{label}. {self.options[label]}"

    def are_listed_in(self, text: str) -> bool:
        return all(
            option in text and re.search(rf"{re.escape(label)} ?[.):]\s*{re.escape(option)}", text)
            for label, option in self.options.items()
        )

    def readings(self, key: str) -> dict[str, str]:
        """The label of the option that a key names, for each way to read the key."""
        key, labels = key.strip(), list(self.options)
        same = [label for label in labels if self.options[label] == key]
        found = {"text": same[0]} if same else {}
        marked = _LABEL.fullmatch(unicodedata.normalize("NFKC", key))
        if not marked:
            return found
        if marked[1] in labels or (marked[1].upper() in labels and not found):
            return {"label": marked[1].upper()}
        if marked[1].isdigit():
            places = {"from 0": int(marked[1]), "from 1": int(marked[1]) - 1}
            found |= {reading: labels[place] for reading, place in places.items() if 0 <= place < len(labels)}
        return found


@lru_cache(maxsize=256)
def choice_columns(names: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The columns named like a list of options, and those of one option each, such as A to D, in order."""
    singles = {found[2] or found[3]: name for name in names if (found := _ONE_NAME.fullmatch(fold(name)))}
    runs = (ascii_uppercase.lower(), map(str, range(26)), map(str, range(1, 27)))
    run = max(([singles[mark] for mark in takewhile(singles.__contains__, marks)] for marks in runs), key=len)
    is_enough = len(run) >= (3 if run and len(fold(run[0])) == 1 else 2)  # a and b alone may be anything
    return [name for name in names if _LIST_NAME.fullmatch(fold(name))], run if is_enough else []


def read_choices(values: dict[str, Any]) -> Choices | None:
    """A row's options. They are empty where the column is a text that lists them in its own way."""
    lists, singles = choice_columns(tuple(values))
    for name in lists:
        parsed = as_json(values[name])
        if isinstance(parsed, str) and parsed.strip():
            return Choices([name], {})
        if options := _read_options(parsed):
            return Choices([name], options)
    options = {label: values[name] for label, name in zip(ascii_uppercase, singles, strict=False)}
    return Choices(singles, texts) if (texts := _as_texts(options)) else None


def _read_options(value: Any) -> dict[str, str]:
    if isinstance(value, list) and value and all(isinstance(one, dict) and "text" in one for one in value):
        value = {"text": [one["text"] for one in value], "label": [one.get("label") for one in value]}
    if isinstance(value, dict) and isinstance(value.get("text"), list):
        labels, value = value.get("label"), value["text"]
        if isinstance(labels, list) and len(labels) == len(value) and all(_LABEL.fullmatch(str(one)) for one in labels):
            value = dict(zip(map(str, labels), value, strict=True))
    if isinstance(value, dict):
        marks = [_LABEL.fullmatch(label) for label in value]
        labelled = {mark[1].upper(): text for mark, text in zip(marks, value.values(), strict=True) if mark}
        return _as_texts(labelled) if all(marks) else {}
    if not isinstance(value, list) or any(isinstance(one, dict) for one in value):
        return {}
    labels = ascii_uppercase if len(value) <= 26 else [str(number + 1) for number in range(len(value))]
    marks = [found for one in value if isinstance(one, str) and (found := _LABELLED.fullmatch(one))]
    own = [mark[1].upper() for mark in marks]
    if own in (list(labels[: len(value)]), [str(number + 1) for number in range(len(value))]):
        return _as_texts({label: mark[2] for label, mark in zip(own, marks, strict=True)})
    return _as_texts(dict(zip(labels, value, strict=False)))


def _as_texts(options: dict[str, Any]) -> dict[str, str]:
    return {label: (as_text(text) or "").strip() for label, text in options.items() if not is_empty(text)}


class NumberedKeys:
    """Works out from a whole file what its keys that are numbers mean: an option's place, from 0 or 1, or its text."""

    def __init__(self) -> None:
        self._possible = {"text", "from 0", "from 1"}
        self._n_keys, self._has_worded_key, self._is_typed_index = 0, False, True
        self._doubtful: str | None = None

    def add(self, key: str, readings: Collection[str], labels: Collection[str], where: str, is_typed: bool) -> None:
        """`labels` are those of the readings. `is_typed` says that the key is a number and the options are texts."""
        if not key.strip().isdigit():
            self._has_worded_key |= "text" in readings
        elif "label" not in readings and readings:
            self._possible &= set(readings)
            self._n_keys, self._is_typed_index = self._n_keys + 1, self._is_typed_index and is_typed
            if "text" in readings and len(set(labels)) > 1:
                self._doubtful = self._doubtful or where

    def settle(self, file: str, problems: Problems) -> list[str]:
        """The readings, best first. Raises InputError if the numbers may as well be places as texts."""
        possible = self._possible
        if self._is_typed_index and possible - {"text"}:
            possible = possible - {"text"}
        if self._doubtful and possible >= {"text", "from 0"} and not self._has_worded_key:
            raise InputError(
                f"{self._doubtful}: the answer key may be an option's text or its place counted from 0, and no row "
                "tells which. Give the option's letter, or map places to letters with `values: {answer: {0: A, 1: B}}`."
            )
        fix = "To say what they mean, map them to letters, as in `values: {answer: {1: A, 2: B}}`."
        if not possible:
            problems.note(file, f"the answer keys that are numbers do not all name an option in the same way. {fix}")
        elif self._n_keys and possible == {"from 0", "from 1"}:
            problems.note(file, f"the answer keys are read as counting from 0, though none is 0. {fix}")
        return sorted(["label", "text", "from 0", "from 1"], key=lambda one: one not in {"label", *possible})
