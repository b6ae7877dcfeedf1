"""Refusing, before any call, a project that would send images to a model that cannot take them."""

from collections.abc import Iterable, Iterator
from itertools import islice

from ...errors import InputError
from ...llm.checks import explain_no_images
from ...readers.inputs import Inputs
from ...schemas.records import Case, readable_input
from ..evaluation import Evaluation

_MOST_PLACES = 5


def check_images(evaluation: Evaluation) -> None:
    """An image that a live system returns is only known later. It fails that response's verdict, without a call."""
    scratch = evaluation.inputs.scratch
    for entry in evaluation.inputs.systems.values():
        items = (item for item in scratch.items() if readable_input(item.input) != item.input)
        _refuse(evaluation, entry.model, (scratch.place_of(item.item_id) or item.item_id for item in items))
    check_judges_take_images(evaluation)


def check_judges_take_images(evaluation: Evaluation) -> None:
    pairwise = evaluation.project.settings.judging.pairwise
    cases = _known_cases(evaluation.inputs, "judge")
    places = (place for case, place in cases if readable_input(case.item.input) != case.item.input)
    _refuse(evaluation, pairwise and pairwise.judge, places)
    for stage, judges in evaluation.judges.items():
        for judge in judges:
            cases = _known_cases(evaluation.inputs, stage)
            places = (place for case, place in cases if "images" in judge.evidence_shown(case))
            _refuse(evaluation, judge.model_name, places)


def _known_cases(inputs: Inputs, stage: str) -> Iterator[tuple[Case, str]]:
    """What the stage's judges will be shown, as far as the files tell, each with its place."""
    scratch = inputs.scratch
    for item in scratch.items("test" if stage == "judge" else None):
        yield Case(item), scratch.place_of(item.item_id) or item.item_id
        for system in inputs.systems if stage == "judge" else ():
            for answer in scratch.answers(item.item_id, system):
                if not answer.failure:
                    place = scratch.place_of_answer(item.item_id, system, answer.trial)
                    yield Case.of(item, system, answer), place or item.item_id
    for case in inputs.labels[stage].random_cases:
        yield case, f'the label of item "{case.item.item_id}"'


def _refuse(evaluation: Evaluation, model_name: str | None, places: Iterable[str]) -> None:
    """`places` are those of the images, and are looked for only if the model takes none."""
    problem = model_name and explain_no_images(model_name, evaluation.project.settings.model(model_name))
    found = list(dict.fromkeys(islice(places, 10 * _MOST_PLACES))) if problem else []
    if found:
        more = " and more" if len(found) > _MOST_PLACES else ""
        raise InputError(
            f"{', '.join(found[:_MOST_PLACES])}{more}: has an image. {problem}\n"
            "Or remove those rows, or describe their images in words."
        )
