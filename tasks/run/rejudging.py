"""Setting a stored run's items and responses beside today's judging, labels and recorded scores."""

from collections import Counter
from dataclasses import replace

from ...errors import InputError
from ...parsing.answer_keys import read_references
from ...prompts.asking import expected_fields, generated_key
from ...readers.columns.prompt_use import check_prompts
from ...readers.inputs import Inputs, read_inputs
from ...readers.project import Project
from ...readers.reading import Reading
from ...readers.scores.loading import read_scores
from ...readers.scratch import Scratch
from ...schemas.entries import SystemEntry
from ...schemas.records import Item
from ...schemas.suite import Suite
from ...warehouse.bindings import StoredBindings
from ...warehouse.cases import load_answers, load_items
from ...warehouse.manifest import Manifest
from ...warehouse.migrations import find_unread_keys
from ...warehouse.store import Warehouse
from ..evaluation import Evaluation
from ..explain.kinds import read_kinds
from ..pairwise.pairs import check_pairwise
from .images import check_judges_take_images
from .preparing import check_models, drop_idle_judges, validate_checks
from .stops import as_stop


def prepare_rejudging(project: Project, name: str) -> tuple[Evaluation, Manifest]:
    """The stored responses with today's judging, and the run that collected the responses."""
    project = drop_idle_judges(project).with_settings(quality=None, export=None, publish=None, drift=None)
    check_models(
        project, (model for place, model in project.settings.model_names() if place[0] in ("judging", "explain"))
    )
    if project.settings.explain:
        read_kinds(project)
    with as_stop(project.warehouse):
        warehouse = Warehouse(project.warehouse)
        source = _find_source(warehouse, name)
        evaluation = Evaluation.assemble(project, _read_inputs(project, warehouse, source))
    check_judges_take_images(evaluation)
    validate_checks(evaluation)
    check_pairwise(evaluation)
    evaluation.project = project.without_texts()
    return evaluation, source


def _find_source(warehouse: Warehouse, name: str) -> Manifest:
    """A rejudged run stands for its source, so a command that gives both one name can be repeated, and resumes."""
    named = warehouse.find_run(name)
    run = next((run for run in warehouse.runs() if run.run_id == named.rejudged_from), named)
    run.require_texts("rejudged")
    if run.is_sampled:
        raise InputError(f"Run {run.title} has only a sample of its items. Finish it without --gate, or name another.")
    if "collect" not in run.stages or "responses" not in run.parts:
        raise InputError(
            f"Run {run.title} has stored no responses to judge: it is {run.status}. Finish it, or name another."
        )
    return run


def _read_inputs(project: Project, warehouse: Warehouse, source: Manifest) -> Inputs:
    """A new label that names a text by its ids means the text in today's files, so those are read first.

    Only if they cannot be read does it mean the stored text.
    """
    generated = load_items(warehouse, source) if project.settings.items.generate else None
    reading = Reading(project.with_settings(systems=[]), source.date)
    withheld = set(source.state.item_columns.withheld)
    try:
        todays = read_inputs(project, source.date, generated, StoredBindings(warehouse))
    except InputError:
        todays = None
    else:
        withheld.update(todays.withheld)
        reading.scratch = todays.scratch
        reading.scratch.forget_texts()
    counts = Counter[str]()
    for item in load_items(warehouse, source, withheld):
        _add_item(project.suite, reading.scratch, source, item)
        counts.update(item.context.keys())
    if project.suite.needing_judge:
        check_prompts(reading.project, counts, reading.scratch.count_items())
    systems = _add_answers(reading.scratch, warehouse, source, list(todays.systems if todays else ()))
    if not todays:
        scores = read_scores(reading, systems, StoredBindings(warehouse))
        todays = Inputs(source.date, reading.scratch, systems, reading.problems.notes(), **vars(scores))
    return replace(todays, systems=systems, withheld=sorted(withheld), partly_asked=set(systems), is_stored=True)


def _add_item(suite: Suite, scratch: Scratch, source: Manifest, item: Item) -> None:
    is_judged = item.split == "test" and not item.dropped_reason
    refusal = f'Run {source.title} cannot be rejudged: item "{item.item_id}"'
    if item.scenario in suite.scenarios:
        missing = set(suite.checklists("judge", item.scenario).values()) - item.context.keys()
        if is_judged and missing:
            raise InputError(f'{refusal} was stored without "{min(missing)}", which a checklist reads. Run it again.')
        keys = find_unread_keys(source, item, expected_fields(suite, item))
        item.reference = read_references(keys, keys, has_choices=False) or item.reference or generated_key(suite, item)
    elif is_judged:
        raise InputError(f'{refusal} is of the scenario "{item.scenario}", which the suite lacks. Add it again.')
    scratch.add_item(item, f'run {source.title}, item "{item.item_id}"')
    if item.dropped_reason:
        scratch.set_aside([item.item_id])


def _add_answers(scratch: Scratch, warehouse: Warehouse, source: Manifest, order: list[str]) -> dict[str, SystemEntry]:
    """Add those to test items, since the rest were collected for an export. Returns their systems, in this order."""
    place = f"run {source.title}"
    names = set[str]()
    for item_id, system, answer in load_answers(warehouse, source):
        item = scratch.item(item_id)
        if item and item.split == "test":
            scratch.add_answer(item, system, answer, place)
            names.add(system)
    entries = [SystemEntry.model_construct(**entry) for entry in source.config.get("systems", [])]  # never asked
    live = {entry.title: entry for entry in entries if not entry.file}
    recorded = SystemEntry.model_validate({"file": place})
    return {name: live.get(name, recorded) for name in [*order, *live, *sorted(names)] if name in names}
