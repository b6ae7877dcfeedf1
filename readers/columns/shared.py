"""What other entries read from a file that also holds items."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date

from ...parsing.passages import PASSAGE_COLUMNS
from ...prompts.templates import variables_of
from ...schemas.project import Settings
from ...schemas.source import FileSource
from ...schemas.suite import OVERALL
from ..formats.expressions import as_expression
from ..formats.headers import fold
from ..paths import expand
from ..project import Project

RESPONSE_PARTS = (
    *("response", "tool_calls", "reasoning", "finish_reason", "failure", "error"),
    *("metadata", "cost_usd", "latency_ms", *PASSAGE_COLUMNS),
)
SCORE_PARTS = ("score", "reason", "comment", "rater", "judge", "rubric", "repeat", "selection", "winner")
_ALIAS = re.compile(r"""(?:"([^"]+)"|(\w+))\s+as\s+"?(\w+)""", re.IGNORECASE)


@dataclass
class SharedColumns:
    """Names are folded, and are the file's own."""

    taken: set[str] = field(default_factory=set)  # hold a response, a label or a score
    responses: set[str] = field(default_factory=set)  # where recorded systems look for their responses
    has_passage_template: bool = False  # some template of the project names `contexts`
    names_systems: bool = False  # its `system` column says who answered


def columns_in(mapped: str) -> set[str]:
    """The columns, folded, that a value of `columns` reads: the one that it names, or where its paths start."""
    expression = as_expression(mapped)
    return {fold(mapped), *map(fold, expression.columns if expression else ())}


def find_shared(project: Project, items: FileSource, today: date) -> SharedColumns:
    shared, settings = SharedColumns(), project.settings
    paths = {path.resolve() for path in expand(items, project.base_dir, today)}

    def is_same_table(other: FileSource) -> bool:
        if other.lines or (items.sheet and other.sheet and items.sheet != other.sheet):
            return False
        return any(path.resolve() in paths for path in expand(other, project.base_dir, today))

    for entry in settings.systems:
        for source in filter(is_same_table, entry.file):
            shared.taken |= _read_as(source, RESPONSE_PARTS)
            shared.responses |= _read_as(source, ["response"]) or {"response"}
            shared.names_systems |= not entry.name and "system" not in map(fold, source.columns)
    # A live model may be given what the recorded system had to work with, if its prompt asks for that.
    asked_for = {name for entry in settings.systems for name in variables_of(project.prompt_of(entry) or "")}
    shared.taken -= {fold(name) for name in asked_for if fold(name) in map(fold, ("metadata", *PASSAGE_COLUMNS))}
    of_suite = [
        project.suite.judge_prompt,
        project.suite.quality_prompt,
        *(one.prompt for one in project.suite.scenarios.values()),
    ]
    templates = [*project.prompts.values(), *(text for prompt in of_suite for text in (prompt or {}).values())]
    shared.has_passage_template = any("contexts" in variables_of(text) for text in templates)
    for stage in ("quality", "judge"):
        scoring, rubrics = settings.scoring(stage), project.suite.all_rubrics(stage)
        names = [*rubrics, OVERALL, *(name for rubric in rubrics.values() for name in (rubric.name or {}).values())]
        for source in filter(
            is_same_table, [*scoring.labels, *(one for entry in scoring.judges for one in entry.file)]
        ):
            shared.taken |= _read_as(source, [*names, *SCORE_PARTS, "response", "tool_calls"])
    return shared


def find_recorded_columns(settings: Settings) -> set[str]:
    """The columns that recorded systems read from the items' own files, told from the settings alone."""
    paths = {path for source in settings.items.file for path in source.file}
    sources = (source for entry in settings.systems for source in entry.file if paths.intersection(source.file))
    return {name for source in sources for name in _read_as(source, RESPONSE_PARTS)}


def _read_as(source: FileSource, ours: Iterable[str]) -> set[str]:
    """The columns that a source reads under these names. Of a query, only plain `x as y` and bare names are traced."""
    query, names = source.sql or "*", [fold(name) for name in ours]
    mapped = {fold(name): {fold(quoted or bare)} for quoted, bare, name in _ALIAS.findall(query)}
    mapped |= {fold(name): columns_in(theirs) for name, theirs in source.columns.items()}
    elsewhere = {column for columns in mapped.values() for column in columns}
    selected = set(names) if "*" in query else set(map(fold, re.findall(r"\w+", query)))
    return {column for name in names for column in mapped.get(name, {name} & selected - elsewhere)}
