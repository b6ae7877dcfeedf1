"""Keeping labels from the judges, where one file holds them beside the items or the responses."""

from dataclasses import replace

from ...errors import InputError
from ...parsing.values import as_json
from ...prompts.judging import JUDGE_VARIABLES
from ...prompts.nested_answers import without_keys
from ...schemas.column_names import normalise_name
from ...schemas.source import FileSource
from ..columns.origins import find_origins
from ..columns.prompt_use import judge_variables
from ..columns.shared import score_columns
from ..item_files import ItemFile
from ..project import Project
from ..rows import Row


def check_judge_prompts(project: Project, files: list[ItemFile]) -> None:
    """A judge that is shown the labels agrees with them perfectly."""
    named = (judge_variables(project, "quality") | judge_variables(project, "judge")) - set(JUDGE_VARIABLES)
    for file in files:
        for name in sorted(named & file.roles["withheld"]):
            if file.rules.own_name(name) not in file.rules.shared.recorded:
                raise InputError(
                    f'{file.rules.source.name}: a judge\'s prompt names "{name}", which the project reads as a label '
                    "or as a source of the answer key, and so keeps from judges. Take it out of the prompt. To show "
                    "the judge other texts with their labels, set `examples` on it."
                )


class NestedLabels:
    """The keys of a source's `metadata` that a label or a score is read from, as in `score: metadata.human`."""

    def __init__(self, project: Project, source: FileSource) -> None:
        judging = project.settings.judging
        self._column = normalise_name(source.original_of("metadata"))
        self._keys = set[str]()
        for scores in [*judging.labels, *judging.votes, *(scores for judge in judging.judges for scores in judge.file)]:
            for name in score_columns(project.suite, "judge"):
                origins = find_origins(scores, name)
                if self._column in origins.columns:
                    self._keys |= origins.ends

    def hide(self, row: Row) -> Row:
        """The row without them, since a judge may be given its metadata. If no key is named, all of that goes."""
        if not self._keys or "metadata" not in row.values:
            return row
        kept = without_keys(as_json(row.values["metadata"]), self._is_label, self._is_label)
        return replace(row, values=row.values | {"metadata": None if self._column in self._keys else kept})

    def _is_label(self, key: str) -> bool:
        return normalise_name(key) in self._keys
