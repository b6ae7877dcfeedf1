"""What a rater is asked about a response, and checking what they answer."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from ...errors import InputError
from ...readers.project import Project
from ...schemas.base import Scale
from ...schemas.records import Item
from ...schemas.suite import OVERALL, Suite, in_language

MOST_COMMENT_CHARS = 10_000


class LabelQuery(BaseModel):
    """The address of a response: a place in the queue or, where its scores are in sight, an item and a system."""

    mode: Literal["rubrics", "overall", "pairs"] = "rubrics"
    rater: Annotated[str, StringConstraints(strip_whitespace=True, max_length=80, pattern=r"^[^\p{Cc}]*$")] = ""
    at: int | None = Field(None, ge=1)  # from 1. Without it, the first that is unlabelled after `after`
    after: int = Field(0, ge=0)
    item: str | None = None
    system: str | None = None


class LabelChange(BaseModel):
    """Only the fields that are given change, so that two tabs do not undo each other's work."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    seen: list[str]  # the ids of the texts that the page showed
    scores: dict[str, float | None] = {}
    winner: Literal["a", "b", "tie"] | None = None
    comment: str = Field("", max_length=MOST_COMMENT_CHARS)


def explain_invalid(error: ValidationError) -> InputError:
    first = error.errors()[0]
    cause = "it must be one line of text" if first["type"] == "string_pattern_mismatch" else first["msg"]
    return InputError(f"{'.'.join(map(str, first['loc'])) or 'The label'} is not valid: {cause}.")


def asked_scales(project: Project, scenario: str, mode: str) -> dict[str, Scale]:
    """As in a review workbook, people rate what a check decides only if there is nothing else."""
    suite = project.label_suite("judge")
    if scenario not in suite.scenarios:
        raise InputError(
            f'This run has the scenario "{scenario}", which the suite now lacks, so its rubrics are unknown. '
            "Run the project again, and label that run."
        )
    if mode == "rubrics":
        rubrics = suite.judged_rubrics("judge", scenario) or suite.rubrics_for("judge", scenario)
        return {code: suite.scale_of(rubric) for code, rubric in rubrics.items()}
    return {OVERALL: _overall_scale(suite)} if mode == "overall" else {}


def _overall_scale(suite: Suite) -> Scale:
    return Scale(is_pass_fail=True) if suite.has_pass_rate() else suite.scale


def describe_rubrics(project: Project, item: Item, mode: str) -> list[dict[str, Any]]:
    """Those with a `scale` are asked. The others say what an overall score, or a preference, is about."""
    asked, described = asked_scales(project, item.scenario, mode), []
    if OVERALL in asked:
        about = "One score for the whole response, by the rubrics below."
        described.append({"code": OVERALL, "name": "Overall", "description": about, "bands": []})
    for code in asked_scales(project, item.scenario, "rubrics"):
        rubric = project.suite.rubrics[code]
        # Bands describe the suite's scale.
        bands = rubric.bands if asked.get(code) == project.suite.scale_of(rubric) else {}
        share = "The weighted share of the item's criteria that the response meets." if rubric.checklist else ""
        described.append(
            {
                "code": code,
                "name": in_language(rubric.name, item.language) if rubric.name else code,
                "description": f"{in_language(rubric.description, item.language)} {share}".strip(),
                "bands": [(band, in_language(text, item.language)) for band, text in bands.items()],
            }
        )
    scales = {code: scale.model_dump() | {"is_whole": scale.is_whole} for code, scale in asked.items()}
    return [one | {"scale": scales.get(one["code"])} for one in described]


def check_change(change: LabelChange, scales: dict[str, Scale]) -> None:
    if scales and change.winner:
        raise InputError("Only a pair of responses has a winner.")
    for code, score in change.scores.items():
        if not (scale := scales.get(code)):
            raise InputError(f'"{code}" is not rated here. Reload the page, since the suite may have changed.')
        if score is not None and not (score in (0, 1) if scale.is_pass_fail else scale.holds(score)):
            raise InputError(f"{code}: {score:g} is off the scale of {scale}.")
