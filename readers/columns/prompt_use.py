"""The columns that a project's suite and prompts name."""

from collections.abc import Collection, Mapping

from ...errors import InputError
from ...parsing.tool_calls import TOOL_COLUMNS
from ...prompts.asking import checked_columns, hidden_fields, key_fields
from ...prompts.judging import JUDGE_VARIABLES
from ...prompts.question_parts import QUESTION_PARTS
from ...prompts.suite import built_in_suites, prompt_fields
from ...prompts.templates import find_problem, keys_of, variables_of
from ...prompts.texts import texts
from ...schemas.column_names import QUESTION_COLUMNS, plain_name
from ...schemas.suite import Suite
from ..project import Project
from .question import CONVERSATION_COLUMNS

ITEM_COLUMNS = ("item_id", "input", "messages", "scenario", "language")


def known_columns(suite: Suite) -> list[str]:
    """The names that the headers of a file of items are matched with."""
    fields = set[str]()
    for spec in suite.scenarios.values():
        fields.update(*map(variables_of, (spec.prompt or {}).values()), spec.generate.fields if spec.generate else ())
    own = ("split", "reference", "turns", "system", "response", "tool_calls", "reasoning")
    return [*ITEM_COLUMNS, *CONVERSATION_COLUMNS, *own, *TOOL_COLUMNS, *fields, *suite.axes]


def named_columns(project: Project) -> set[str]:
    """The plain names of the columns that any check or template names."""
    suite = project.suite
    prompts = [project.templates, suite.judge_prompt, suite.quality_prompt]
    prompts += [spec.prompt for spec in suite.scenarios.values()]
    templates = [text for prompt in prompts if prompt for text in prompt.values()]
    return checked_columns(suite) | {plain_name(name) for text in templates for name in variables_of(text)}


def system_prompt_variables(project: Project) -> dict[str, frozenset[str]]:
    """By the name of each model among the systems."""
    models = [entry for entry in project.settings.systems if entry.model]
    return {entry.title: variables_of(project.prompt_of(entry) or "") for entry in models}


def judge_prompt_variables(project: Project, stage: str) -> dict[str, frozenset[str]]:
    """By the name of each model that judges: those of its own prompt or else the suite's. Empty for the default."""
    of_suite = project.suite.quality_prompt if stage == "quality" else project.suite.judge_prompt
    inherited = frozenset[str]().union(*map(variables_of, (of_suite or {}).values()))
    models = [entry for entry in project.settings.scoring(stage).judges if entry.model]
    return {entry.title: variables_of(project.prompt_of(entry) or "") or inherited for entry in models}


def judge_variables(project: Project, stage: str) -> set[str]:
    """What any model is shown as a judge of a stage. A built-in template adds `contexts` and `answer_key` by itself."""
    default = variables_of(texts("defaults")[f"{stage}_prompt"]["en"])
    variables = judge_prompt_variables(project, stage)
    shown = set[str]()
    for entry in project.settings.scoring(stage).judges:
        if entry.model:
            own = variables[entry.title]
            shown |= own or default
            if not own or (
                project.settings.suite in built_in_suites() and not variables_of(project.prompt_of(entry) or "")
            ):
                shown |= {"contexts", "answer_key"}
    return shown


def check_prompts(project: Project, counts: Mapping[str, int], n_items: int, withheld: Collection[str] = ()) -> None:
    """A system's prompt may use what every item has but its answer. A judge's may use what any item has."""
    suite = project.suite
    generate = project.settings.items.generate
    if generate and not generate.documents:
        _check_generated_keys(project, generate.scenarios_of(suite))
    elif any(not entry.file for entry in project.settings.systems):
        _check_scenario_prompts(project)
    hidden = set(withheld).union(*(hidden_fields(suite, code, "en", counts) for code in suite.scenarios))
    if project.has_episodes:
        hidden.add("goal")
    user = project.settings.user
    if user and user.prompt:
        in_all = [name for name in counts if counts[name] == n_items]
        if problem := find_problem(project.prompts[user.prompt], ["goal", "language", *in_all], counts):
            raise InputError(f"{user.prompt}: {problem}")
    visible = [name for name in counts if name not in hidden and name != QUESTION_PARTS]
    common = ["item_id", "input", "scenario", "language", *(name for name in visible if counts[name] == n_items)]
    for section, entries in project.settings.entry_lists():
        for path in (entry.prompt for entry in entries if entry.prompt):
            text = project.prompts[path]
            if section != ("systems",):
                problem = find_problem(text, [*JUDGE_VARIABLES, *counts])
            elif secret := min(variables_of(text) & hidden, default=None):
                problem = (
                    f'a system is never given "{secret}", since it is an answer, a label, a recorded response or '
                    "what a check reads. If it is part of the question, give it a second name for this prompt with "
                    f"`columns: {{{secret}: {secret}, NEW_NAME: {secret}}}`."
                )
            else:
                problem = find_problem(text, common, visible)
            if problem:
                raise InputError(f"{path}: {problem}")
    for text in [*(suite.judge_prompt or {}).values(), *(suite.quality_prompt or {}).values()]:
        problem = find_problem(text, [*JUDGE_VARIABLES, *counts, *known_columns(suite)])
        if problem:
            raise InputError(f"{project.settings.suite}: in a judge's prompt, {problem}")


def _check_scenario_prompts(project: Project) -> None:
    """A system that repeated its question would pass a check whose expected value the question shows."""
    suite = project.suite
    for name, scenario in suite.scenarios.items():
        sources = (scenario.prompt or {}).values()
        shown = {plain_name(field) for source in sources for field in variables_of(source) | keys_of(source)}
        for code, rubric in suite.rubrics_for("judge", name).items():
            column = rubric.check.column if rubric.check and not rubric.check.negate else rubric.checklist
            if column and column != "input" and plain_name(column) in shown - QUESTION_COLUMNS:
                raise InputError(
                    f'{project.settings.suite}: the prompt of the scenario "{name}" shows systems "{column}", which '
                    f'"{code}" is scored by. Take it out of the prompt. If it is part of the question, give it a '
                    f"second name for the prompt with `columns: {{{column}: {column}, NEW_NAME: {column}}}`."
                )


def _check_generated_keys(project: Project, scenarios: list[str]) -> None:
    """A judge is shown several generated fields together, but a check compares with one."""
    suite = project.suite
    for name in scenarios:
        scenario = suite.scenarios[name]
        written = scenario.generate.fields if scenario.generate else []
        keys = key_fields([field for field in written if field not in prompt_fields(scenario, "en")])
        for code, rubric in suite.rubrics_for("judge", name).items():
            check = rubric.check
            if len(keys) > 1 and check and check.compares and check.value is None and not check.column:
                lines = " or ".join(f"`column: {key}`" for key in keys)
                raise InputError(
                    f'{project.settings.suite}: the scenario "{name}" generates {len(keys)} fields that may be what '
                    f'the check "{code}" expects. Give the check {lines}.'
                )
