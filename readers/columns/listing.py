"""Every column of every file, with where it goes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from ...prompts.asking import hidden_fields
from ...schemas.column_names import REFERENCE, is_answer_key_name, is_label_name, normalise_name
from ...schemas.source import FileSource
from ..expressions import as_expression
from ..item_files import ItemFile
from ..project import Project
from ..slices import list_columns
from .prompt_use import judge_prompt_variables, judge_variables, system_prompt_variables

_FIXED = {
    "item_id": "the item's id",
    "scenario": "the item's scenario",
    "language": "the item's language",
    "split": "the item's split",
    "tools": "the tools that systems are offered, and judges see",
    "expected_calls": "the tool metrics and the state check, never a system",
    "expected_state": "the state check, never a system",
}
# In a judge's prompt, these variables hide a column of the same name.
SHADOWED_NAMES = ("rubrics", "instructions", "scale", "axes")
_NEVER_SENT = ("response", "system", "tool_calls", "reasoning", "input", "messages")


@dataclass
class ListedColumn:
    """A column under the name that it has in its file."""

    name: str
    uses: dict[str, None] = field(default_factory=dict)
    is_of_items: bool = False
    may_go_unread: bool = False


class ColumnListing:
    """Filled in as the files are read."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._titles: dict[str, str] = {}  # entries that have the same query share its first place
        self._read_by: dict[tuple[str, str], str] = {}  # by file and column, an expression that uses it up
        self.files: dict[str, dict[str, ListedColumn]] = defaultdict(dict)  # the columns have normalised names
        self.programs = ", ".join(entry.title for entry in project.settings.systems if not (entry.model or entry.file))
        self.shown_to_judges = judge_variables(project, "judge")
        self.prompts = {f"the prompt of {title}": names for title, names in system_prompt_variables(project).items()}
        for stage in ("quality", "judge"):
            for title, names in judge_prompt_variables(project, stage).items():
                key = f"the prompt of the judge {title}"
                self.prompts[key] = names.union(self.prompts.get(key, ())).difference(SHADOWED_NAMES)

    def title_of(self, source: FileSource) -> str:
        if source.sql:
            return self._titles.setdefault(source.sql, source.name)
        title = ", ".join(pattern.removeprefix("./") for pattern in source.file)
        return f"{title} (sheet {source.sheet})" if source.sheet else title

    def column(self, source: FileSource, name: str) -> ListedColumn:
        """The column that a row of this source has under this name."""
        title = self.title_of(source)
        own = source.original_of(name)
        expression = as_expression(own)
        for operand in expression.columns if expression else ():
            self._read_by[title, normalise_name(operand)] = own
        return self.files[title].setdefault(normalise_name(own), ListedColumn(own))

    def add(self, source: FileSource, names: Iterable[str], uses: Mapping[str, str], *, is_quiet: bool) -> None:
        """A source of responses, labels or scores. With `is_quiet`, other columns are normal there."""
        for name in names:
            column = self.column(source, name)
            if name in uses:
                column.uses[uses[name]] = None
            column.may_go_unread |= is_quiet and not column.is_of_items

    def add_items(self, file: ItemFile) -> None:
        uses = self._find_item_uses(file)
        for name in file.names:
            column = self.column(file.rules.source, name)
            column.uses |= {use: None for use, names in uses.items() if name in names}
            column.is_of_items = True
            column.may_go_unread |= name not in file.filled or normalise_name(name) == "metadata"

    def finish(self) -> dict[str, dict[str, list[str]]]:
        """Where each column goes, by file. One that an expression uses up is listed if another entry meets it."""
        for (title, name), expression in self._read_by.items():
            if name in self.files[title]:
                self.files[title][name].uses[f"read by {expression}"] = None
        return {
            title: {column.name: list(column.uses) for column in columns.values()}
            for title, columns in self.files.items()
        }

    def shows_key(self, name: str) -> bool:
        """Whether a judge is shown this column of the answer key."""
        variables = ["reference"] if REFERENCE.fullmatch(name) else ["reference", "expected", "answer_key", name]
        return not self.shown_to_judges.isdisjoint(variables)

    def _find_item_uses(self, file: ItemFile) -> dict[str, Collection[str]]:
        """Each use, with the columns that have it."""
        suite = self._project.suite
        roles = file.roles
        names = set(file.names)
        withheld = roles["withheld"]
        uses: dict[str, Collection[str]] = {use: [name] for name, use in _FIXED.items()}
        for code, rubric in suite.rubrics.items():
            if rubric.checklist:
                uses[f"the criteria of {code}, for judges"] = [rubric.checklist]
        for code, check in suite.checks.items():
            expected = {name for name in names if normalise_name(name) == normalise_name(check.column or "")}
            uses[f"the expected value of the check {code}"] = expected
            uses[f"the function of the check {code}"] = names - withheld - expected if check.function else ()
            uses[f"the program of the check {code}"] = names.intersection(check.columns) if check.program else ()
        question = roles["question"] | ({"turns"} if "messages" in roles["question"] - names else set())
        images = {"image"} if file.rules.is_mapped("image") else set()
        system_prompts = {name for name in roles["added"] if normalise_name(name).startswith("system")}
        for_judges = ", for judges" if "contexts" in self.shown_to_judges else ""
        keys_shown = set(filter(self.shows_key, roles["key"]))
        spare = {name for name in withheld - images if not file.rules.is_taken(name)}
        other_keys = set(filter(is_answer_key_name, withheld)) if file.rules.has_mapped_key else set()
        uses |= {
            "systems, one turn at a time, and judges": roles["turns"],
            "the question, for systems and judges": question - roles["turns"],
            "its closing assistant turn is the answer key, never sent to a system": roles["closing"],
            "the question's images, for systems and judges": images,
            "the system prompt": system_prompts,
            "added to the question": roles["added"] - system_prompts,
            "the scenario's prompt": roles["field"] - {"input"},
            "the answer key, for judges and checks, never a system": keys_shown,
            "the answer key, for metrics and checks, never a system": roles["key"] - keys_shown,
            f"the item's passages{for_judges}": roles["passages"],
            "checks only, never a system or a built-in judge prompt": set(
                filter(is_label_name, names - roles["field"] - withheld)
            ),
            "an axis of the suite": suite.axes,
            "never a system. The answer key is the column that `columns` maps": other_keys,
            "never a system or a judge, since it gives the answer away": spare - other_keys,
        }
        for sliced in self._project.settings.slices:
            uses[f"the slice {sliced}"] = {name for name in names if normalise_name(name) in list_columns(sliced)}
        if self._project.has_episodes:
            uses["added to the question"] = roles["added"] - system_prompts - {"goal"}
            uses["the simulated user and judges, never a system"] = ["goal"]
            uses["the environment"] = names - withheld if self._project.settings.environment else ()
            withheld = {*withheld, "goal"}
        uses |= {title: variables.difference(_NEVER_SENT) for title, variables in self.prompts.items()}
        if any(source.sql for _, _, source in self._project.settings.sources()):  # a query is listed apart
            uses["read elsewhere in the project, as a response, a label or a score"] = withheld - spare - images
        if self.programs:
            hidden = set.intersection(*(hidden_fields(suite, code, "en", names) for code in suite.scenarios))
            hidden.update(withheld, question, _FIXED, _NEVER_SENT, ["turns"], filter(REFERENCE.fullmatch, names))
            uses[f"sent to {self.programs} as a field"] = names - hidden
        return uses


def response_uses(systems: str, columns: Collection[str]) -> dict[str, str]:
    """What each column of a file of recorded responses is for."""
    joins = dict.fromkeys(("item_id", "input"), "matches a response to its item")
    own = {
        "response": f"the response of {systems}, for judges",
        "tool_calls": f"the tool calls of {systems}, for judges",
        "messages": f"the conversation of {systems}",
        "system": "which system answered",
        "trial": "which of an item's trials it is",
        "responses": f"the responses of {systems}, one for each trial, for judges",
        "response_as_list": f"the response of {systems}, for judges",
        "custom_id": "matches a response to its item, if there is no item_id",
        **dict.fromkeys(("failure", "error"), "makes an empty response a failure"),
        **dict.fromkeys(("result", "response_original"), "read only if it is a provider's batch output"),
    }
    passages = {name: f"the passages of {systems}, for judges" for name in columns if "context" in name}
    return dict.fromkeys(columns, f"stored with the response of {systems}") | joins | own | passages


def score_uses(what: str, columns: Collection[str], rubrics: Collection[str]) -> dict[str, str]:
    """The same for a file of labels or recorded scores. `what` is "label" or "recorded score"."""
    joins = ("item_id", "input", "messages", "system", "trial", "response", "tool_calls", "tools")
    joins += ("scenario", "language")
    uses = dict.fromkeys(columns, f"describes a {what}") | dict.fromkeys(joins, f"says what a {what} is about")
    return uses | dict.fromkeys([*rubrics, "score"], f"a {what}")
