"""What the columns of a file of items are, as the table of exact names and the project file tell it."""

from typing import Any, NamedTuple

from ...parsing.passages import PASSAGE_COLUMNS
from ...parsing.tool_calls import TOOL_COLUMNS
from ...prompts.asking import checked_columns
from ...prompts.nested_answers import without_keys
from ...prompts.question_parts import QUESTION_PARTS
from ...schemas.column_names import (
    OPTION_KEYS,
    QUESTION_COLUMNS,
    REFERENCE,
    is_answer_key_name,
    is_answer_name,
    is_label_name,
    is_option_pointer_name,
    normalise_name,
    plain_name,
)
from ...schemas.source import FileSource
from ..project import Project
from .origins import find_origins, query_aliases
from .prompt_use import ITEM_COLUMNS, named_columns
from .question import part_columns
from .shared import SharedColumns

_NOT_CONTEXT = {*ITEM_COLUMNS, *TOOL_COLUMNS, "split", "response", "system", "tool_calls", "reasoning", QUESTION_PARTS}
_OF_QUESTION = {*QUESTION_COLUMNS, *map(plain_name, ("input", "question", *PASSAGE_COLUMNS))}


class Roles(NamedTuple):
    """The columns of a row by what they are for."""

    context: list[str]
    keys: list[str]
    withheld: tuple[str, ...]  # from systems and judges
    parts: list[str]
    passages: list[str]


class ColumnRules:
    """The rules for one source of items. `shared` is what other entries read from it."""

    def __init__(self, project: Project, source: FileSource, shared: SharedColumns) -> None:
        self.suite = project.suite
        self.source = source
        self.shared = shared
        self.named = named_columns(project)
        self.has_mapped_key = any(map(is_answer_key_name, source.columns))
        self._checked = checked_columns(self.suite)
        self._hides_goal = project.has_episodes
        computed = filter(self.is_scored_by, [*source.columns, *query_aliases(source)])
        self.answer_origins = {name: find_origins(source, name) for name in computed}
        # Whoever keeps a column that `columns` only renames under a second name means to send it.
        renamed = set(map(normalise_name, source.columns.values()))
        self._answer_ends = {end for origins in self.answer_origins.values() for end in origins.ends} - renamed

    def is_mapped(self, name: str) -> bool:
        return self.source.mapped_from(name) is not None

    def is_scored_by(self, name: str) -> bool:
        criteria = (rubric.checklist for rubric in self.suite.rubrics.values())
        if name == "goal" and self._hides_goal:
            return True
        return is_answer_name(name) or is_label_name(name) or plain_name(name) in self._checked or name in criteria

    def own_name(self, name: str) -> str:
        """A column's normalised name in the file."""
        return normalise_name(self.source.original_of(name))

    def is_taken(self, name: str) -> bool:
        """Whether another entry reads it as a response, a label or a score."""
        is_chosen_key = is_answer_key_name(name) and self.is_mapped(name)
        return self.own_name(name) in self.shared.recorded | self.shared.labels and not is_chosen_key

    def assign(self, names: tuple[str, ...], needed: frozenset[str]) -> Roles:
        """`needed` are the fields of the scenario's prompt, which are part of the question whatever their names."""
        for check in self.suite.checks.values():
            check.add_built_columns(names if check.function else ())
        withheld = [name for name in names if name not in needed and self.is_taken(name)]
        keys = self._choose_keys([name for name in names if name not in withheld], needed)
        others = [name for name in names if name not in (*withheld, *keys, *needed)]
        withheld += [name for name in others if self._gives_answer_away(name, names, bool(keys))]
        free = tuple(name for name in names if name not in withheld)
        passages = [name for column in PASSAGE_COLUMNS for name in free if plain_name(name) == plain_name(column)]
        passages.sort(key=lambda name: not self.is_mapped(name))
        context = [
            name
            for name in names
            if (name in needed and name != "input") or not (name in _NOT_CONTEXT or REFERENCE.fullmatch(name))
            if name != "contexts" or name in free
        ]
        parts = [name for name in part_columns(free) if not self._is_plain_letter(name)]
        # These metrics compare the response with the input, which must stay the learner's sentence.
        if any(name.startswith(("gleu", "errant")) for name in self.suite.metrics):
            parts = []
        return Roles(context, keys, tuple(withheld), parts, passages)

    def without_answer(self, column: str, value: Any) -> Any:
        """A cell without the keys that an answer is computed from. An option keeps its text and its label."""
        if not self._answer_ends:
            return value
        is_question = plain_name(column) in _OF_QUESTION
        in_list = self._answer_ends - {"text"} if is_question else self._answer_ends
        in_object = in_list - {"label"} if is_question else in_list
        return without_keys(
            value, lambda key: normalise_name(key) in in_object, lambda key: normalise_name(key) in in_list
        )

    def _choose_keys(self, names: list[str], needed: frozenset[str]) -> list[str]:
        """The columns named like an answer key. If `columns` maps any, only those, and other numbered references."""
        keys = [
            name for name in names if REFERENCE.fullmatch(name) or (is_answer_key_name(name) and name not in needed)
        ]
        declared = [name for name in keys if name in OPTION_KEYS.values()]
        if declared:
            return declared
        if not self.has_mapped_key:
            return keys
        has_numbered = any(map(_is_numbered_reference, self.source.columns))
        return [name for name in keys if self.is_mapped(name) or (has_numbered and _is_numbered_reference(name))]

    def _gives_answer_away(self, name: str, names: tuple[str, ...], has_key: bool) -> bool:
        """Whether it holds an answer that is not the key, and that no check asks for."""
        plain = plain_name(name)
        if plain in self._checked:
            return False
        is_question = plain in _OF_QUESTION or name in (*_NOT_CONTEXT, *self.suite.axes, *part_columns(names))
        if normalise_name(name) in self._answer_ends and not (is_question or self.is_scored_by(name)):
            return True
        if has_key and is_option_pointer_name(name) and plain not in self.named:
            return True
        if name == "image" and self.is_mapped(name):  # a path such as cats/1.png
            return True
        column, _, last_key = name.rpartition(".")  # as a CSV export flattens an object
        if column and plain_name(column) not in _OF_QUESTION and self.is_scored_by(last_key):
            return True
        return is_answer_key_name(name.removesuffix("_original"))

    def _is_plain_letter(self, name: str) -> bool:
        """`columns: {a: a}` says that the column is no option."""
        return len(plain_name(name)) == 1 and self.is_mapped(name) and self.own_name(name) == normalise_name(name)


def _is_numbered_reference(name: str) -> bool:
    return bool(REFERENCE.fullmatch(name)) and name[-1].isdigit()
