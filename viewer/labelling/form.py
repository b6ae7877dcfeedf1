"""What a rater is asked about a response, and checking what they answer."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from ...errors import InputError
from ...parsing.criteria import share_met
from ...readers.project import Project
from ...schemas.base import PASS_FAIL, Scale
from ...schemas.records import Criterion, Item
from ...schemas.suite import OVERALL, in_language
from ...scorers.checklist import criteria_of

Model = TypeVar("Model")


class LabelQuery(BaseModel):
    """The address of a response: a place in the queue or, where its scores are in sight, an item, system and trial."""

    mode: Literal["rubrics", "overall", "pairs"] = "rubrics"
    rater: Annotated[str, StringConstraints(strip_whitespace=True, max_length=80, pattern=r"^[^\p{Cc}]*$")] = ""
    at: int | None = Field(None, ge=1)  # from 1. Without it, the first that is unlabelled after `after`
    after: int = Field(0, ge=0)
    item: str | None = None
    system: str | None = None
    trial: int = Field(0, ge=0)


class LabelChange(BaseModel):
    """Only the fields that are given change, so that two tabs do not undo each other's work."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    seen: list[str]  # the ids of the texts that the page showed
    scores: dict[str, float | list[str] | None] = {}  # a list holds the criteria that are met
    winner: Literal["a", "b", "tie"] | None = None
    comment: str = Field("", max_length=10_000)

    def checked(self, scales: dict[str, Scale], checklists: dict[str, list[Criterion]]) -> dict[str, Any]:
        """The fields that were given, with the score that each checklist's ticks come to, and the ticks as `met`."""
        change = self.model_dump(exclude_unset=True) | {"met": {}}
        if scales and self.winner:
            raise InputError("Only a pair of responses has a winner.")
        for code, score in self.scores.items():
            scale = scales.get(code)
            criteria = checklists.get(code, [])
            if not scale or (isinstance(score, list) and not (criteria and set(score) <= {c.text for c in criteria})):
                raise InputError(f'"{code}" is not rated here. Reload the page, since the suite may have changed.')
            if isinstance(score, list):
                change["scores"][code] = share_met(criteria, [criterion.text in score for criterion in criteria])
                change["met"][code] = score
            elif score is not None and not scale.allows(score):
                raise InputError(f"{code}: {score:g} is off the scale of {scale}.")
        return change


def validate(parse: Callable[[Any], Model], given: Any) -> Model:
    try:
        return parse(given)
    except ValidationError as error:
        first = error.errors()[0]
        cause = "it must be one line of text" if first["type"] == "string_pattern_mismatch" else first["msg"]
        raise InputError(f"{'.'.join(map(str, first['loc'])) or 'The label'} is not valid: {cause}.") from None


def asked_scales(project: Project, scenario: str, mode: str) -> dict[str, Scale]:
    """As in a review workbook, people rate what a check decides only if there is nothing else."""
    suite = project.label_suite("judge")
    if mode == "rubrics":
        rubrics = suite.judged_rubrics("judge", scenario) or suite.rubrics_for("judge", scenario)
        return {code: suite.scale_of(rubric) for code, rubric in rubrics.items()}
    return {OVERALL: PASS_FAIL if suite.has_pass_rate() else suite.scale} if mode == "overall" else {}


def describe_rubrics(project: Project, item: Item, asked: dict[str, Scale]) -> list[dict[str, Any]]:
    """Those with a `scale` are asked. The others say what an overall score, or a preference, is about."""
    scales = {code: scale.model_dump() | {"is_whole": scale.is_whole} for code, scale in asked.items()}
    checklists = criteria_of(project.suite, "judge", item)
    described = []
    if OVERALL in asked:
        about = "One score for the whole response, by the rubrics below."
        described.append({"code": OVERALL, "name": "Overall", "description": about, "bands": []})
    for code in asked_scales(project, item.scenario, "rubrics"):
        rubric = project.suite.rubrics[code]
        bands = rubric.bands if asked.get(code) == project.suite.scale_of(rubric) else {}  # they are for that scale
        described.append(
            {
                "code": code,
                "name": in_language(rubric.name, item.language) if rubric.name else code,
                "description": in_language(rubric.description, item.language),
                "criteria": checklists.get(code),
                "bands": [(band, in_language(text, item.language)) for band, text in bands.items()],
            }
        )
    return [about | {"scale": scales.get(about["code"])} for about in described]
