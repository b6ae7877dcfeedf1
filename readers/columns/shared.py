"""What other entries read from a file that also holds items."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date

from ...parsing.episodes import EPISODE_COLUMNS
from ...parsing.passages import PASSAGE_COLUMNS
from ...schemas.column_names import QUESTION_COLUMNS, is_answer_key_name, normalise_name
from ...schemas.source import FileSource
from ...schemas.suite import OVERALL, Suite
from ..paths import expand
from ..project import Project
from ..trials import AS_LIST
from .origins import find_origins, query_aliases, query_names
from .prompt_use import named_columns, system_prompt_variables

_EVIDENCE = ("metadata", *PASSAGE_COLUMNS)
_RESPONSES = ("response", "responses", AS_LIST)
_RESPONSE_PARTS = (
    *(*_RESPONSES, "tool_calls", "reasoning", "finish_reason", "failure", "error", "cost_usd", "latency_ms"),
    *_EVIDENCE,
)
_SCORE_PARTS = ("score", "reason", "comment", "rater", "judge", "rubric", "repeat", "selection", "winner")
_OF_QUESTION = {"itemid", "input", "scenario", "language", "split", *QUESTION_COLUMNS}


@dataclass
class SharedColumns:
    """Names are normalised, and are the file's own."""

    recorded: set[str] = field(default_factory=set)  # hold a response or a recorded score
    labels: set[str] = field(default_factory=set)
    responses: set[str] = field(default_factory=set)  # where recorded systems look for their responses
    trials: set[str] = field(default_factory=set)  # where they look for the trial, unless a prompt or check reads it
    system_names: set[str | None] = field(default_factory=set)  # None stands for all that its `system` column names


def score_columns(suite: Suite, stage: str) -> list[str]:
    """The names under which a file of labels or recorded scores gives a score, or says something about one."""
    rubrics = suite.all_rubrics(stage)
    titles = [title for rubric in rubrics.values() for title in (rubric.name or {}).values()]
    return [*rubrics, *titles, OVERALL, *_SCORE_PARTS]


def find_shared(project: Project, items: FileSource, today: date) -> SharedColumns:
    def on_same_table(sources: Iterable[FileSource]) -> list[FileSource]:
        return [source for source in sources if _is_same_table(project, today, items, source)]

    shared = SharedColumns()
    question = _OF_QUESTION | find_origins(items, "input").columns
    for entry in project.settings.systems:
        for source in on_same_table(entry.file):
            shared.recorded |= _read_as(source, _RESPONSE_PARTS, question)
            if source.traces or source.mapped_from("ending") or items.mapped_from("goal") or project.settings.user:
                shared.recorded |= _read_as(source, ("messages", *EPISODE_COLUMNS), question)
            shared.trials |= _read_as(source, ["trial"], question) - named_columns(project)
            shared.responses |= _read_as(source, _RESPONSES, _OF_QUESTION) or {"response"}
            if entry.name or not source.mapped_from("system"):
                shared.system_names.add(entry.name)
    shared.recorded |= shared.trials
    # A live model may be given what the recorded system had to work with, if its prompt asks for that.
    asked_for = {normalise_name(name) for names in system_prompt_variables(project).values() for name in names}
    shared.recorded -= asked_for.intersection(map(normalise_name, _EVIDENCE))
    for stage in ("quality", "judge"):
        scoring = project.settings.scoring(stage)
        recorded_scores = [source for entry in scoring.judges for source in entry.file]
        labels = [*scoring.labels, *project.settings.judging.votes]
        for taken, sources in ((shared.labels, labels), (shared.recorded, recorded_scores)):
            for source in on_same_table(sources):
                taken.update(_read_as(source, ["response", "tool_calls"], question))
                taken.update(_read_as(source, score_columns(project.suite, stage), question, may_use_key=True))
    return shared


def with_system_prompt_column(project: Project, source: FileSource, today: date) -> FileSource:
    """A source of responses. Where the items read the same file's `system` as a prompt, it is no name here either."""
    for items in project.settings.items.file:
        moved = {ours: theirs for ours, theirs in items.columns.items() if normalise_name(theirs) == "system"}
        if moved and items.sql == source.sql and _is_same_table(project, today, items, source):
            return source.model_copy(update={"columns": moved | source.columns})
    return source


def _is_same_table(project: Project, today: date, items: FileSource, other: FileSource) -> bool:
    if other.lines or (items.sheet and other.sheet and items.sheet != other.sheet):
        return False
    if items.json_lines is not None:
        return items.json_lines == other.json_lines
    paths = {path.resolve() for path in expand(items, project.base_dir, today)}
    return any(path.resolve() in paths for path in expand(other, project.base_dir, today))


def _read_as(source: FileSource, ours: Iterable[str], question: Collection[str], may_use_key: bool = False) -> set[str]:
    """The columns that a source reads under these names.

    An expression of several columns leaves the question to the items, and with `may_use_key` the answer key too, as in
    `(output = answer)::int as score`.
    """
    query = query_names(source.sql) if source.sql else None
    given_names = set(map(normalise_name, [*source.columns.values(), *query_aliases(source)]))
    # A column that is read under another name is not also read under its own.
    moved = given_names.union(*(find_origins(source, name).columns for name in source.columns))
    moved.update(query.renamed if query else ())
    read = set[str]()
    for name in map(normalise_name, ours):
        columns = find_origins(source, name).columns
        if not columns and name not in moved and (not query or query.has_star or name in query.used):
            read.add(name)
        if len(columns - given_names) > 1:
            columns -= {*question, *filter(is_answer_key_name, columns if may_use_key else ())}
        read |= columns
    return read
