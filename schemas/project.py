"""The project file, `saiten.yaml`."""

import re
from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ..errors import suggest
from ..limits import MAX_GENERATED_ITEMS, MAX_TRIALS
from .base import KeyProblem, Scale, Select, Strict
from .entries import JudgeEntry, SystemEntry
from .episodes import EnvironmentEntry, UserEntry
from .matrix import expand_systems
from .model import Model
from .nightly import Notify, Schedule
from .source import FileSource, Paths, Sources, WithFile
from .suite import Suite

BEST_PER_SCENARIO = "best_per_scenario"
BEST_PER_RUBRIC = "best_per_rubric"
PAIRWISE_SUITE = "(pairwise)"  # the `suite` of a pairwise project that names none


class Generate(Strict):
    """Items written by a model, from the suite's grid of contexts or from `documents`."""

    model: str = Field(min_length=1)
    count: int = Field(gt=0, le=MAX_GENERATED_ITEMS)
    languages: list[str] | None = Field(None, min_length=1)
    scenarios: list[str] | None = Field(None, min_length=1)
    seed: int = 0
    documents: Paths | None = None
    encoding: str | None = None

    @model_validator(mode="after")
    def _check_documents(self) -> Self:
        if self.documents and self.languages:
            raise KeyProblem(("languages",), "an item keeps the language of its document. Remove this")
        if self.encoding and not self.documents:
            raise KeyProblem(("encoding",), "applies only to `documents`. Remove it")
        return self

    def scenarios_of(self, suite: Suite) -> list[str]:
        """Those that get items: by default, all that can. An item from a document has an answer key."""
        able = (
            code
            for code, spec in suite.scenarios.items()
            if (spec.has_answer_key is not False if self.documents else spec.generate)
        )
        return list(dict.fromkeys(self.scenarios or able))


class Items(WithFile):
    """Where the items come from, and how many are for the test."""

    generate: Generate | None = None
    file: Sources = []
    test: int | None = Field(None, gt=0)
    sample: int | None = Field(None, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str | list) else value

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if bool(self.generate) == bool(self.file) and not isinstance(self, NoItems):
            raise ValueError("give either `generate` or `file`. In place of `file`, `sql`, `lines` or `traces` will do")
        if self.generate and self.sample:
            raise KeyProblem(("sample",), "only a file can be sampled. Lower generate.count instead")
        if self.generate and self.test and self.test > self.generate.count:
            raise KeyProblem(("test",), f"is more than generate.count ({self.generate.count})")
        return self


class NoItems(Items):
    """Those of a project that has only a file of votes."""


class Scoring(Strict):
    """What the two scoring stages share."""

    judges: list[JudgeEntry] = []
    labels: Sources = []
    select: Select | None = None
    panel_size: int | None = Field(default=None, ge=1, strict=True)
    prefer_cheaper: bool = False
    repeats: int = Field(default=1, ge=1, le=100)

    @model_validator(mode="after")
    def _check_panel(self) -> Self:
        if self.panel_size and self.select not in (None, "panel"):
            raise KeyProblem(("panel_size",), f"`select: {self.select}` takes one judge. Write `select: panel`")
        return self


class Quality(Scoring):
    """Scoring the items."""

    judges: list[JudgeEntry] = Field(min_length=1)  # pyright: ignore[reportGeneralTypeIssues]
    min_score: float | None = None


class Pairwise(WithFile):
    """Comparing two systems' responses at a time, by a model or by a file of votes."""

    judge: str | None = Field(None, min_length=1)
    file: Sources = []
    against: str | None = Field(None, min_length=1)

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if bool(self.judge) == bool(self.file):
            raise ValueError("give either `judge`, a model, or `file`, a table of votes")
        return self


class Judging(Scoring):
    """Scoring the responses."""

    calibrate: bool = False
    label_scale: Scale | None = None
    pairwise: Pairwise | None = None

    @property
    def votes(self) -> list[FileSource]:
        return self.pairwise.file if self.pairwise else []


class Explain(Strict):
    """Sorting each run's low-scoring responses into kinds of failure."""

    model: str = Field(min_length=1)
    below: float | None = None


class Export(Strict):
    """The distillation set."""

    formats: list[Literal["sft", "dpo"]] = Field(["sft"], min_length=1)
    teacher: str = BEST_PER_SCENARIO
    min_score: float | None = None
    min_margin: float | None = Field(None, gt=0)
    reasoning: bool = False

    @property
    def judges_answers(self) -> bool:
        return self.min_score is not None or "dpo" in self.formats

    @property
    def needs_judge(self) -> bool:
        return self.judges_answers or self.teacher in (BEST_PER_SCENARIO, BEST_PER_RUBRIC)


class Publish(Strict):
    """Where every complete run is sent."""

    to: str | None = Field(None, min_length=1)
    bigquery: str | None = None

    @field_validator("bigquery")
    @classmethod
    def _check_dataset(cls, dataset: str | None) -> str | None:
        if dataset is not None and not re.fullmatch(r"([a-z0-9.-]+:)?[a-z][a-z0-9-]*\.[A-Za-z0-9_]{1,1024}", dataset):
            raise ValueError("write it as PROJECT.DATASET, such as my-project.evaluations")
        return dataset

    @model_validator(mode="after")
    def _check_a_place(self) -> Self:
        if not (self.to or self.bigquery):
            raise ValueError("give `to`, `bigquery` or both")
        return self


class Drift(Strict):
    """What each scheduled run is compared with."""

    window: int = Field(7, ge=3)  # fewer nights cannot show how far nights differ
    baseline: str | None = Field(None, min_length=1)
    tolerance: float | None = Field(None, ge=0)


class Cluster(Strict):
    """Where the shards run, if not in the run's own process."""

    dask: str = Field(min_length=1)


class Settings(Strict):
    """The whole file. Only `suite` and `items` are required."""

    suite: str
    warehouse: str = "results"
    models: dict[str, Model] = {}
    items: Items
    quality: Quality | None = None
    systems: list[SystemEntry] = []
    environment: EnvironmentEntry | None = None
    user: UserEntry | None = None
    max_steps: int = Field(30, ge=1, strict=True)
    trials: int = Field(1, ge=1, le=MAX_TRIALS, strict=True)
    slices: list[str] = []
    judging: Judging = Judging()
    explain: Explain | None = None
    export: Export | None = None
    publish: Publish | None = None
    budget_usd: float | None = Field(None, ge=0)
    max_failure_rate: float = Field(0.05, ge=0, le=1)
    schedule: Schedule | None = None
    notify: Notify | None = None
    executor: Cluster | None = None
    drift: Drift | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_bare_keys(cls, value: Any) -> Any:
        """`export:` or `drift:` with nothing under it asks for the defaults."""
        if not isinstance(value, dict):
            return value
        return value | {key: {} for key in ("export", "drift") if value.get(key, {}) is None}

    @model_validator(mode="before")
    @classmethod
    def _expand_matrices(cls, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("systems"), list):
            return value | {"systems": expand_systems(value["systems"])}
        return value

    @model_validator(mode="before")
    @classmethod
    def _fill_for_pairwise(cls, value: Any) -> Any:
        """Pairwise judging needs no rubrics, and votes alone need no items."""
        judging = value.get("judging") if isinstance(value, dict) else None
        pairwise = judging.get("pairwise") if isinstance(judging, dict) else None
        if not isinstance(pairwise, dict):
            return value
        needs_items = "systems" in value or "judge" in pairwise
        return {"suite": PAIRWISE_SUITE} | ({} if needs_items else {"items": NoItems(test=None, sample=None)}) | value

    @model_validator(mode="after")
    def _add_traced_system(self) -> Self:
        """Traces hold responses as well as items. An entry of its own gives that system another name."""
        traced = [
            source.model_copy(update={"columns": {}, "values": {}}) for source in self.items.file if source.traces
        ]
        if traced and not any(source.traces for entry in self.systems for source in entry.file):
            self.systems.append(SystemEntry.model_validate({"name": "traces", "file": traced}))
        return self

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for path, name in self.model_names():
            if problem := self.find_misspelling(name):
                raise KeyProblem(path, problem)
        for path, entries in self.entry_lists():
            titles = [entry.title for entry in entries]
            for index, title in enumerate(titles):
                if title and title in titles[:index]:
                    raise KeyProblem((*path, index), f'"{title}" is listed twice. Give one of them another `name`')
        return self

    def find_misspelling(self, name: str) -> str | None:
        """What to say of a model's name that is nearly one under `models`."""
        could_be_bare = "/" in name or ("-" in name and any(map(str.isdigit, name)))  # such as gpt-4o-mini
        hint = suggest(name, self.models)
        if name in self.models or could_be_bare or not hint.startswith("Did"):
            return None
        return f'"{name}" is not under `models`. {hint} Or write it as provider/{name}'

    def entry_lists(self) -> Iterator[tuple[tuple[str, ...], list[JudgeEntry] | list[SystemEntry]]]:
        """Each list of systems or judges, with its place in the file."""
        if self.quality:
            yield ("quality", "judges"), self.quality.judges
        yield ("systems",), self.systems
        yield ("judging", "judges"), self.judging.judges

    def sources(self) -> Iterator[tuple[tuple[str | int, ...], int, FileSource]]:
        """Each source, with the place of its list in the file, and its index there."""
        lists: list[tuple[tuple[str | int, ...], list[FileSource]]] = [(("items", "file"), self.items.file)]
        for path, entries in self.entry_lists():
            lists += [((*path, index, "file"), entry.file) for index, entry in enumerate(entries)]
        lists += [(("quality", "labels"), self.scoring("quality").labels), (("judging", "labels"), self.judging.labels)]
        lists.append((("judging", "pairwise", "file"), self.judging.votes))
        return ((path, index, source) for path, sources in lists for index, source in enumerate(sources))

    def model_names(self) -> Iterator[tuple[tuple[str | int, ...], str]]:
        """Each model that a run would call, with its place in the file."""
        if self.items.generate:
            yield ("items", "generate", "model"), self.items.generate.model
        if self.judging.pairwise and self.judging.pairwise.judge:
            yield ("judging", "pairwise", "judge"), self.judging.pairwise.judge
        if self.user:
            yield ("user", "model"), self.user.model
        if self.explain:
            yield ("explain", "model"), self.explain.model
        for path, entries in self.entry_lists():
            for index, entry in enumerate(entries):
                if entry.called_model:
                    yield (*path, index), entry.called_model

    def model(self, name: str) -> Model:
        return self.models.get(name) or Model.model_validate(name)

    def called_models(self) -> list[Model]:
        return [self.model(name) for _, name in self.model_names()]

    def scoring(self, stage: str) -> Scoring:
        return (self.quality or Scoring()) if stage == "quality" else self.judging

    @property
    def stages(self) -> list[str]:
        """The stages that this project has."""
        given = {
            "generate": True,
            "quality": self.quality,
            "collect": self.systems,
            "judge": self.systems or self.judging.judges or self.judging.pairwise,
            "explain": self.explain,
            "export": self.export,
        }
        return [stage for stage, is_given in given.items() if is_given]
