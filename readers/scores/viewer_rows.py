"""Which rows with a key are a project's labels. Projects in one folder share the viewer's file, and rubrics change."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from ...parsing.values import as_id, is_empty
from ...schemas.base import hash_value
from ...schemas.suite import OVERALL
from ...wording import listed
from ..problems import BadRow
from ..project import Project


def suite_cell(project: Project) -> str:
    """Names alone do not tell suites apart, so this adds the suite's file or, from Python, a hash of what it asks."""
    suite = project.suite
    if not project.suite_arguments:
        source = Path(project.settings.suite)
        if source.is_relative_to(project.base_dir):
            source = source.relative_to(project.base_dir)
        return suite.name if source.as_posix() == suite.name else f"{suite.name} ({source.as_posix()})"
    rated = {code: suite.rubrics[code] for code in suite.needing_judge or suite.rubrics}
    asked = {code: [rubric.description, rubric.bands, rubric.checklist] for code, rubric in rated.items()}
    return f"{suite.name} ({hash_value(asked)[:10]})"


def is_of_other_suite(project: Project, values: dict[str, Any], rated: Collection[str]) -> bool:
    """`rated` are the rubrics in the row's key. They decide for a suite from Python, if the row names no suite."""
    if as_id(values.get("suite")) not in (None, suite_cell(project)):
        return True
    return bool(project.suite_arguments and rated) and project.suite.rubrics.keys().isdisjoint(rated)


def cells_by_rubric(values: dict[str, Any]) -> dict[Any, Any]:
    """A row in long form, as if it had a column for its rubric."""
    return {as_id(values["rubric"]): values.get("score")} if "rubric" in values else values


def refuse_renamed(rubrics: Collection[str], values: dict[str, Any], rated: Collection[str]) -> None:
    """A rubric that was only removed takes its scores with it. If another has come, the scores may be of that one."""
    cells = cells_by_rubric(values)
    gone = [code for code in rated if code not in (*rubrics, OVERALL) and not is_empty(cells.get(code))]
    new = [f'"{code}"' for code in rubrics if code not in rated and is_empty(cells.get(code))]
    if gone and new:
        raise BadRow(
            f'scores the rubric "{gone[0]}", which the suite no longer has. It has gained {listed(new)}. '
            f'If "{gone[0]}" was renamed, rename it in this file too. If not, remove its scores from this file.'
        )
