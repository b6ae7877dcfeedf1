"""What `saiten train` prints."""

from ...schemas.base import SHARE, Scale
from ...schemas.suite import OVERALL
from ...schemas.training import Student, StudentChange, StudentEvaluation
from ...wording import count, on_scale
from ..blocks import Section, Table
from ..text import to_text

_CHANGE_TITLES = ["change", "95% interval", "items", "verdict"]


def describe_student(student: Student, name: str) -> str:
    lines = [
        f"Student {name}: {student.base} after {count(student.steps, 'step')} on {count(student.n_train_rows, 'row')}",
        *(f"Left out {count(number, 'row')}: {reason}." for reason, number in student.n_left_out.items()),
        f"Held-out loss: {student.loss_before:.3f} before, {student.loss_after:.3f} after, "
        f"on {count(student.n_held_out_rows, 'row')}",
    ]
    if student.loss_after >= student.loss_before:
        lines.append("The loss did not fall. Try a lower --learning-rate, fewer --epochs or more train items.")
    return to_text(Section("", *lines))


def describe_evaluation(result: StudentEvaluation) -> str:
    teachers = dict(result.changes)
    with_base = teachers.pop(result.base)
    header = [result.base, result.student, *_CHANGE_TITLES]
    metrics = [[metric, *_cells(change, SHARE)] for metric, change in result.metrics.items()]
    rubrics = []
    for rubric, change in with_base.items():
        scale = result.scales[rubric]
        rubrics.append(
            [rubric, *_cells(change, scale), *(on_scale(scale, own[rubric].other) for own in teachers.values())]
        )
    others = [("its base", with_base), *teachers.items()]
    lines = [_conclude(name, changes[OVERALL], result.scales[OVERALL]) for name, changes in others]
    overall = with_base[OVERALL]
    if not _direction(overall) and any(map(_direction, with_base.values())):
        lines.append("Among several rubrics, one can look significant by chance. Go by the overall change.")
    if overall.n_paired < result.n_items:
        lines.append(
            f"Left out as unscored: {result.n_items - overall.n_paired:,} of {count(result.n_items, 'item')}. Failures "
            "tend to hide poor answers; the `failures` view says why."
        )
    return to_text(
        Section("Metrics as means over the items, paired", Table(["metric", *header], metrics)),
        Section("The student against its base, paired by item", Table(["rubric", *header, *teachers], rubrics)),
        Section("", *lines, *result.notes),
    )


def _cells(found: StudentChange, scale: Scale) -> list[str | int]:
    verdict = "too few items" if found.low is None else _direction(found) or "not significant"
    return [
        on_scale(scale, found.other),
        on_scale(scale, found.student),
        on_scale(scale, found.change, signed=True),
        on_scale(scale, found.low, found.high, signed=True),
        found.n_paired,
        verdict,
    ]


def _direction(found: StudentChange) -> str:
    """Empty unless the change is significant."""
    if (found.low or 0) > 0:
        return "better"
    return "worse" if (found.high or 0) < 0 else ""


def _conclude(other: str, found: StudentChange, scale: Scale) -> str:
    if found.low is None:
        return f"Too few items were scored to compare the student with {other}."
    change, interval = _cells(found, scale)[2:4]
    figures = f"{change} overall ({interval})"
    if _direction(found):
        return f"The student is significantly {_direction(found)} than {other}: {figures}."
    return f"The student's difference from {other} is not significant: {figures}. The judge cannot tell them apart."
