"""Finding, loading and checking a suite."""

import os
from collections.abc import Collection
from pathlib import Path

from ..errors import suggest
from ..schemas.document import Document, KeyPath
from ..schemas.project import PAIRWISE_SUITE
from ..schemas.suite import Rubric, Scenario, Suite, in_language
from ..schemas.yaml_file import YamlFile
from .templates import find_problem, optional_variables, variables_of
from .texts import texts

_FOLDER = Path(__file__).parent


def built_in_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted((_FOLDER / "suites").glob("*.yaml"))}


def find_suite(name: str, base_dir: Path) -> Path:
    """The file of a built-in name or a path. Raises LookupError with the fix."""
    if name == PAIRWISE_SUITE:
        return Path(__file__).with_name("pairwise.yaml")
    path = built_in_suites().get(name, base_dir / name)
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a long name)
        raise LookupError(f'"{name}" is neither a built-in suite nor a file. {suggest(name, built_in_suites())}')
    return path


def load_suite(path: Path, shown: str) -> Suite:
    return read_suite(YamlFile(path, shown), path.stem)


def read_suite(file: Document, default_name: str) -> Suite:
    suite = file.validate(Suite)
    _check_judge_prompt(file, "judge_prompt", suite.judge_prompt, "response")
    _check_judge_prompt(file, "quality_prompt", suite.quality_prompt, "input")
    _refuse_checklists(file, ("quality",), suite.quality)
    for code, scenario in suite.scenarios.items():
        _check_scenario(file, code, scenario)
        _refuse_checklists(file, ("scenarios", code, "quality"), scenario.quality)
    quality = suite.quality
    if not (quality or all(scenario.quality for scenario in suite.scenarios.values())):
        quality = {code: Rubric(**rubric) for code, rubric in texts("defaults")["quality"].items()}
    return suite.model_copy(update={"name": suite.name or default_name, "quality": quality})


def prompt_fields(scenario: Scenario, language: str) -> frozenset[str]:
    """The fields that make a scenario's question."""
    return variables_of(in_language(scenario.prompt, language)) if scenario.prompt else frozenset({"input"})


def required_fields(scenario: Scenario, language: str) -> frozenset[str]:
    """Those that every item needs."""
    optional = optional_variables(in_language(scenario.prompt, language)) if scenario.prompt else frozenset()
    return prompt_fields(scenario, language) - (optional - {"input"})


def find_judge_prompt_problem(source: str, judged: str) -> str | None:
    """A judge's prompt is plain instructions, or a template that shows the judged text."""
    problem = find_problem(source)
    if problem:
        return problem
    if variables_of(source) and judged not in variables_of(source):
        return f"this template never shows the judge {{{{ {judged} }}}}. Add it, or use no variables at all"
    return None


def _check_judge_prompt(file: Document, key: str, prompt: dict[str, str] | None, judged: str) -> None:
    for language, source in (prompt or {}).items():
        problem = find_judge_prompt_problem(source, judged)
        if problem:
            raise file.error((key, language), problem)


def _refuse_checklists(file: Document, path: KeyPath, rubrics: dict[str, Rubric]) -> None:
    for code, rubric in rubrics.items():
        if rubric.checklist:
            raise file.error((*path, code, "checklist"), "a checklist scores responses. Move it under `rubrics`.")


def _check_scenario(file: Document, code: str, scenario: Scenario) -> None:
    path = ("scenarios", code)
    generate = scenario.generate
    allowed = [*generate.fields, *generate.axes] if generate else None
    _check_templates(file, (*path, "prompt"), scenario.prompt, allowed)
    if not generate:
        return
    _check_templates(file, (*path, "generate", "prompt"), generate.prompt, [*generate.axes, "language"])
    if not scenario.prompt and "input" not in generate.fields:
        raise file.error(path, 'needs a `prompt` that makes a question of its fields, or a field named "input".')
    for language, examples in generate.examples.items():
        for index, example in enumerate(examples):
            if set(example) != set(generate.fields):
                place = (*path, "generate", "examples", language, index)
                raise file.error(place, f"an example has exactly these keys: {', '.join(generate.fields)}.")


def _check_templates(
    file: Document, path: KeyPath, text: dict[str, str] | None, allowed: Collection[str] | None
) -> None:
    for language, source in (text or {}).items():
        problem = find_problem(source, allowed)
        if problem:
            raise file.error((*path, language), problem)
