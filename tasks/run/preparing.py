"""Everything that is read and checked before a run starts, so that bad input costs nothing."""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from ...errors import InputError
from ...llm.checks import check_model
from ...llm.cost.prices import find_price
from ...readers.inputs import Inputs
from ...readers.project import Project, load_project
from ...systems.child.code_files import check_programs
from ..export.teachers import check_teachers
from .publishing import check_publishing
from .stops import as_stop


def prepare(path: str | Path, adapt: Callable[[Project], Project] | None = None) -> tuple[Project, Inputs]:
    """Read and check all that a run needs, as `adapt` changes it. Calls nothing and writes nothing."""
    project = adapt(load_project(path)) if adapt else load_project(path)
    if os.environ.get("SAITEN_SKIP_PUBLISH"):
        project = project.with_settings(publish=None)
    for name in dict.fromkeys(name for _, name in project.settings.model_names()):
        model = project.settings.model(name)
        check_model(name, model, project.base_dir)
        if project.settings.budget_usd is not None and find_price(model) is None:
            raise InputError(
                f'{path}: budget_usd cannot be kept, because "{name}" has no known price.\n'
                "Under `models`, give it `price: {input: ..., output: ...}` in USD per million tokens (0 if it is "
                "free), or remove budget_usd."
            )
    check_publishing(project)
    with as_stop(project.warehouse):
        inputs = Inputs(project, project.day_of(datetime.now(UTC)))
    check_teachers(project, inputs)
    return check_programs(project, str(path)), inputs
