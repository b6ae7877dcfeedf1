"""What is read and checked before a stored run is judged again."""

from pathlib import Path

from ...errors import InputError
from ...readers.inputs import Inputs
from ...readers.project import Project, load_project
from ...readers.stored import StoredInputs
from ...scorers.python import hash_python_judges
from ...warehouse.manifest import Manifest
from ...warehouse.store import Warehouse
from .checks import validate_checks
from .images import check_judges_take_images
from .preparing import check_models
from .stops import as_stop


def prepare_rejudging(path: str | Path, name: str) -> tuple[Project, Inputs, Manifest]:
    """Today's project, cut down to its judging; the inputs; and the run that collected the responses."""
    project = load_project(path, asks_systems=False)
    judging = project.settings.judging
    if not project.suite.needing_judge:  # a judge that is never asked needs no key
        judging = judging.model_copy(update={"judges": []})
    project = project.with_settings(judging=judging, quality=None, export=None, publish=None, drift=None)
    check_models(project, (entry.model for entry in judging.judges if entry.model), str(path))
    with as_stop(project.warehouse):
        warehouse = Warehouse(project.warehouse)
        source = _find_source(warehouse, name)
        inputs = StoredInputs(project, warehouse, source)
    check_judges_take_images(project, inputs)
    validate_checks(project, inputs)
    hash_python_judges(project)  # so that one that cannot be imported stops the run before any call
    return project.without_texts(), inputs, source


def _find_source(warehouse: Warehouse, name: str) -> Manifest:
    """A rejudged run stands for its source, so a command that gives both one name can be repeated, and resumes."""
    run = warehouse.find_run(name)
    run = next((one for one in warehouse.runs() if one.run_id == run.rejudged_from), run)
    run.require_texts("rejudged")
    if run.is_sampled:
        raise InputError(f"Run {run.title} has only a sample of its items. Finish it without --gate, or name another.")
    if "collect" not in run.stages or "responses" not in run.parts:
        raise InputError(
            f"Run {run.title} has stored no responses to judge: it is {run.status}. Finish it, or name another."
        )
    return run
