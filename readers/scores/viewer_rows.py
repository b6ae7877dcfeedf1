"""Which rows with a key are a project's labels. Projects in one folder share the viewer's file, and rubrics change."""

from collections.abc import Collection
from typing import Any

from ...parsing.values import as_id, is_empty
from ...schemas.suite import OVERALL
from ...wording import listed
from ..problems import BadRow
from ..project import Project


def is_of_other_suite(project: Project, values: dict[str, Any], rated: Collection[str]) -> bool:
    """`rated` are the rubrics in the row's key. Suites passed from Python share a name, so their rubrics decide."""
    if as_id(values.get("suite")) not in (None, project.suite.name):
        return True
    return bool(project.suite_arguments and rated) and project.suite.rubrics.keys().isdisjoint(rated)


def refuse_renamed(rubrics: Collection[str], values: dict[str, Any], rated: Collection[str]) -> None:
    """A rubric that was only removed takes its scores with it. If another has come, the scores may be of that one."""
    cells = {as_id(values["rubric"]): values.get("score")} if "rubric" in values else values
    gone = [code for code in rated if code not in (*rubrics, OVERALL) and not is_empty(cells.get(code))]
    new = [f'"{code}"' for code in rubrics if code not in rated and is_empty(cells.get(code))]
    if gone and new:
        raise BadRow(
            f'scores the rubric "{gone[0]}", which the suite no longer has. It has gained {listed(new)}. '
            f'If "{gone[0]}" was renamed, rename it in this file too. If not, remove its scores from this file.'
        )
