"""A suite: the rubrics, the scenarios and their prompts."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ..errors import suggest
from .base import KeyProblem, Scale, Select, Strict

ANY_LANGUAGE = "*"
DEFAULT_SCENARIO = "default"
OVERALL = "overall"
POOLED = "all"
METRIC_NAMES = (
    "tool_name_f1",
    "tool_arguments_match",
    "gleu",
    "errant_precision",
    "errant_recall",
    "errant_f05",
)  # tasks/judge/metrics.py computes each


def _for_any_language(value: Any) -> Any:
    return value if isinstance(value, dict) else {ANY_LANGUAGE: value}


def _by_id(values: Any) -> Any:
    """A list of axis values is keyed by each one's English text, or else its first."""
    if not isinstance(values, list):
        return values
    return {str(in_language(_for_any_language(value), "en")): value for value in values if value != {}}


Text = Annotated[dict[str, str], BeforeValidator(_for_any_language), Field(min_length=1)]
Axis = Annotated[dict[str, Text], BeforeValidator(_by_id), Field(min_length=1)]
Examples = Annotated[dict[str, list[dict[str, Any]]], BeforeValidator(_for_any_language)]


def in_language(by_language: dict[str, Any], language: str) -> Any:
    """The entry for a language, falling back from zh-CN to zh, then to English, then to the first."""
    for key in (language, language.replace("_", "-").split("-")[0].lower(), ANY_LANGUAGE, "en"):
        if key in by_language:
            return by_language[key]
    return next(iter(by_language.values()))


class Rubric(Strict):
    """One thing that is scored."""

    name: Text | None = None
    description: Text
    bands: dict[str, Text] = {}


class Generation(Strict):
    """How a scenario's items are written. Fields that its prompt does not use are the expected answer."""

    prompt: Text
    fields: list[str] = Field(min_length=1)
    axes: list[str] = []
    examples: Examples = {}


class Scenario(Strict):
    """One kind of request, with the rubrics that apply to it (by default all)."""

    name: Text | None = None
    description: Text | None = None
    rubrics: list[str] = []
    prompt: Text | None = None
    generate: Generation | None = None
    quality: dict[str, Rubric] = {}
    has_answer_key: bool | None = None  # if set, it takes the items that name no scenario and match this


class Suite(Strict):
    """A suite file. Only `rubrics` is required."""

    name: str = ""
    description: Text | None = None
    languages: list[str] = Field(["en"], min_length=1)
    scale: Scale = Scale()
    overall: Literal["mean", "min"] = "mean"
    select: Select = "mae"
    near_copy: Literal["similar", "exact"] = "similar"
    needs_passages: bool = False
    rubrics: dict[str, Rubric] = Field(min_length=1)
    metrics: list[str] = []
    quality: dict[str, Rubric] = {}
    axes: dict[str, Axis] = {}
    scenarios: dict[str, Scenario] = Field({DEFAULT_SCENARIO: Scenario()}, min_length=1)
    judge_prompt: Text | None = None
    quality_prompt: Text | None = None

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for code in (*self.rubrics, *self.quality):
            if code.casefold() in (OVERALL, POOLED):
                raise KeyProblem(("rubrics" if code in self.rubrics else "quality", code), "this name is reserved")
        for index, name in enumerate(self.metrics):
            if name not in METRIC_NAMES:
                raise KeyProblem(("metrics", index), f'there is no metric "{name}". {suggest(name, METRIC_NAMES)}')
        for code, scenario in self.scenarios.items():
            _check_listed(("scenarios", code, "rubrics"), scenario.rubrics, self.rubrics)
            if scenario.generate:
                _check_listed(("scenarios", code, "generate", "axes"), scenario.generate.axes, self.axes)
        return self

    def rubrics_for(self, stage: str, scenario: str) -> dict[str, Rubric]:
        """What the `quality` or the `judge` stage scores in a scenario."""
        if stage == "quality":
            return self.quality | self.scenarios[scenario].quality
        return {code: self.rubrics[code] for code in self.scenarios[scenario].rubrics or self.rubrics}

    def all_rubrics(self, stage: str) -> dict[str, Rubric]:
        """What a stage scores in any scenario, in the file's order."""
        if stage != "quality":
            return self.rubrics
        return {code: rubric for name in self.scenarios for code, rubric in self.rubrics_for(stage, name).items()}


def _check_listed(path: tuple[str, ...], listed: list[str], declared: dict[str, Any]) -> None:
    for index, name in enumerate(listed):
        if name not in declared:
            raise KeyProblem(
                (*path, index), f'"{name}" is not under the suite\'s {path[-1]}. {suggest(name, declared)}'
            )
        if name in listed[:index]:
            raise KeyProblem((*path, index), f'"{name}" is listed twice')
