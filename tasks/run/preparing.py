"""Everything that is read and checked before a run starts, so that bad input costs nothing."""

from collections.abc import Iterable
from datetime import UTC, date, datetime

from ...errors import InputError
from ...llm.batch.providers import find_provider
from ...llm.checks import check_model, check_price
from ...readers.inputs import read_inputs
from ...readers.project import Project
from ...schemas.check import CHECK_JUDGE
from ...schemas.nightly import refuse_future
from ...warehouse.bindings import StoredBindings
from ...warehouse.store import Warehouse
from ...wording import count, listed
from ..collect.episodes import check_episodes
from ..collect.passages import check_passages
from ..evaluation import Evaluation, locating
from ..explain.kinds import read_kinds
from ..export.teachers import check_teachers
from ..judge.slices import check_slices
from ..pairwise.pairs import check_pairwise
from .images import check_images
from .stops import as_stop

_MOST_SHOWN = 5


def prepare(project: Project, when: date | datetime | None = None) -> Evaluation:
    """Read and check all that a run needs. Calls nothing and writes nothing.

    `when` is the day that the run stands for, or a moment in it. By default it is now.
    """
    if project.settings.systems:
        project = drop_idle_judges(project)
    check_models(project, (name for _, name in project.settings.model_names()))
    if project.settings.explain:
        read_kinds(project)
    when = when or datetime.now(UTC)
    day = project.day_of(when) if isinstance(when, datetime) else refuse_future(when)  # Prefect's UI can give any date
    with as_stop(project.warehouse):
        inputs = read_inputs(project, day, earlier=StoredBindings(Warehouse(project.warehouse)))
        evaluation = Evaluation.assemble(project, inputs)
    check_images(evaluation)
    validate_checks(evaluation)
    check_slices(evaluation)
    check_pairwise(evaluation)
    check_teachers(evaluation)
    check_passages(evaluation)
    check_episodes(evaluation)
    for name, entry in evaluation.inputs.systems.items():
        with locating(project, "systems", project.settings.systems.index(entry)):
            code_hash = evaluation.systems[name].check()
            if code_hash:
                evaluation.code_hashes[name] = code_hash
    return evaluation


def drop_idle_judges(project: Project) -> Project:
    """A judge that is never asked needs no key."""
    if project.suite.needing_judge:
        return project
    return project.with_settings(judging=project.settings.judging.model_copy(update={"judges": []}))


def check_models(project: Project, names: Iterable[str]) -> None:
    for name in dict.fromkeys(names):
        model = project.settings.model(name)
        check_model(name, model, project.base_dir)
        if model.batch:
            find_provider(name, model)
        if model.batch and project.settings.executor:
            raise project.error(
                ("executor",),
                f'"{name}" has `batch: true`, which cannot be used with `executor`. Remove one of the two.',
            )
        if project.settings.budget_usd is not None:
            check_price(name, model, project.title)


def validate_checks(evaluation: Evaluation) -> None:
    """Refuse an item that the checks could not score. Generated items are tested as their responses are scored."""
    project = evaluation.project
    inputs = evaluation.inputs
    if not (evaluation.checks and evaluation.systems):
        return
    if CHECK_JUDGE in inputs.judges["judge"]:
        raise project.error(("judging", "judges"), f'checks are stored as "{CHECK_JUDGE}". Rename that judge.')
    judged = project.suite.needing_judge
    if judged and not inputs.judges["judge"]:
        raise project.error(
            ("suite",), f"no check scores {listed(judged)}. List a judge under judging.judges, or give each a `check`."
        )
    files = listed([source.name for source in project.settings.items.file])
    problems = [
        f'{files}, item "{item.item_id}": {problem}'
        for item in inputs.scratch.items(None if project.judges_train_answers else "test")
        if (problem := evaluation.checks.find_problem(item))
    ]
    if len(problems) > _MOST_SHOWN:
        problems[_MOST_SHOWN:] = [f"{count(len(problems), 'item')} in all."]
    if problems:
        raise InputError("\n".join(problems))
