"""Loading a project: its file, its suite and its prompts."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import Any, Self

from ..errors import InputError, suggest
from ..masking import note_project
from ..paths import is_url, resolve_location
from ..prompts.briefing import brief
from ..prompts.programs import program_columns
from ..prompts.suite import (
    find_judge_prompt_problem,
    find_suite,
    load_suite,
    prompt_fields,
    read_suite,
    required_fields,
)
from ..prompts.templates import find_problem
from ..schemas.base import Scale
from ..schemas.document import Arguments, Document
from ..schemas.entries import Entry
from ..schemas.episodes import UserEntry
from ..schemas.given import Given
from ..schemas.model import Model
from ..schemas.project import Generate, Settings
from ..schemas.records import DOCUMENT_COLUMNS, DOCUMENT_FIELDS, Case
from ..schemas.review import Briefing
from ..schemas.source import FileSource
from ..schemas.suite import Suite
from ..schemas.yaml_file import YamlFile, read_text
from .columns.function_reads import find_columns_read
from .paths import find_files

VIEWER_LABELS = "viewer-labels.jsonl"


@dataclass(frozen=True)
class Project:
    """All that a run reads, but for the tables. `path` is its project file, if it has one."""

    settings: Settings
    suite: Suite
    prompts: dict[str, str]  # the text of each prompt file, by the path that the project file gives
    warehouse: str
    base_dir: Path  # where relative paths start
    path: Path | None = None
    arguments: Arguments | None = None  # those of `saiten.evaluate`, where there is no project file
    suite_arguments: Arguments | None = None  # those that give the suite, where it has no file

    @property
    def title(self) -> str:
        """What messages call it."""
        return self.path.name if self.path else "saiten.evaluate"

    def with_settings(self, **changes: Any) -> Self:
        """A copy with these sections of the project file replaced. They are not validated again."""
        return replace(self, settings=self.settings.model_copy(update=changes))

    def without_texts(self) -> Self:
        """A copy that names no items and no systems."""
        return self.with_settings(
            systems=[], user=None, items=self.settings.items.model_copy(update={"file": [], "generate": None})
        )

    def model_of(self, entry: Entry) -> Model | None:
        return self.settings.model(entry.called_model) if entry.called_model else None

    def prompt_of(self, entry: Entry | UserEntry) -> str | None:
        return self.prompts[entry.prompt] if entry.prompt else None

    def brief(self, stage: str, case: Case) -> Briefing:
        """What its judges are shown of a case, for a person who labels it."""
        judges = self.settings.scoring(stage).judges
        return brief(self.suite, stage, case, [self.prompt_of(judge) for judge in judges if judge.model])

    @property
    def has_episodes(self) -> bool:
        """An agent with tools of its own needs no `environment`, so a `state` check is also a sign."""
        settings = self.settings
        checks_state = any(check.type == "state" for check in self.suite.checks.values())
        return bool(settings.environment or settings.user or checks_state)

    @property
    def templates(self) -> dict[str, str]:
        """`prompts`, without the system prompts, which are plain text."""
        plain = {entry.system_prompt for entry in self.settings.systems}
        return {path: text for path, text in self.prompts.items() if path not in plain}

    def error(self, key: tuple[str | int, ...], problem: str) -> InputError:
        """A complaint about a key of the project file, with its line or its argument."""
        return (self.arguments or YamlFile(self.path or Path(), self.title)).error(key, problem)

    def suite_error(self, key: tuple[str | int, ...], problem: str) -> InputError:
        """The same about a key of the suite."""
        name = self.settings.suite
        return (self.suite_arguments or YamlFile(find_suite(name, self.base_dir), name)).error(key, problem)

    @property
    def name(self) -> str:
        """The suite's and the project file's names, which are the same in every checkout, unlike the folder's."""
        stem = self.path.stem if self.path and self.path.stem != "saiten" else ""
        return "-".join(re.findall(r"\w+", f"{self.suite.name} {stem}")) or "project"

    @property
    def judges_train_answers(self) -> bool:
        """Whether the export asks the judge. Every exported answer must pass the required rubrics."""
        export = self.settings.export
        is_required = any(self.suite.rubrics[code].required for code in self.suite.needing_judge)
        return bool(export and (export.judges_answers or is_required))

    def day_of(self, moment: datetime) -> date:
        """In the schedule's time zone: at 02:00 in Tokyo, a machine on UTC is still in the day before."""
        schedule = self.settings.schedule
        return schedule.day_of(moment) if schedule else moment.astimezone().date()

    def label_scale(self, stage: str) -> Scale:
        """The scale that people used."""
        return (self.settings.judging.label_scale if stage == "judge" else None) or self.suite.scale

    def label_suite(self, stage: str) -> Suite:
        """The suite as people scored it. Its `scales` are the labels', and its rule makes their overall score."""
        return self.suite.model_copy(update={"scale": self.label_scale(stage)})


def load_project(path: str | Path, *, asks_systems: bool = True) -> Project:
    """Unless `asks_systems`, a system's prompt file may be gone."""
    path = Path(path)
    return replace(make_project(_open(path), path.absolute().parent, asks_systems=asks_systems), path=path.absolute())


def make_project(
    file: Document, base_dir: Path, *, suite_document: Arguments | None = None, asks_systems: bool = True
) -> Project:
    settings = file.validate(Settings)
    note_project(settings.model_dump(mode="json", exclude_defaults=True), base_dir)
    try:
        if suite_document:
            suite = read_suite(suite_document, settings.suite)
        else:
            suite = load_suite(find_suite(settings.suite, base_dir), settings.suite)
    except LookupError as error:
        raise file.error(("suite",), str(error)) from None
    settings = _with_viewer_labels(settings, base_dir)
    _check_against_suite(file, settings, suite)
    for check in suite.checks.values():
        if check.function and not isinstance(check.function, Given):
            check.add_function_columns(find_columns_read(check.function, base_dir))
        if check.program:
            check.add_function_columns(program_columns(check.program))
    _place_sources(file, settings)
    if settings.publish and settings.publish.to:
        _place_of(file, ("publish", "to"), settings.publish.to, base_dir)
    if not asks_systems:
        systems = [_without_lost_prompts(entry, base_dir) for entry in settings.systems]
        user = settings.user and _without_lost_prompts(settings.user, base_dir)
        settings = settings.model_copy(update={"systems": systems, "user": user})
    prompts = _read_prompts(file, settings, base_dir)
    warehouse = _warehouse_of(file, settings, base_dir)
    arguments = file if isinstance(file, Arguments) else None
    return Project(settings, suite, prompts, warehouse, base_dir, None, arguments, suite_document)


def names_file(source: FileSource, path: Path, base_dir: Path) -> bool:
    """Whether one of its paths or globs gives this file, which need not exist yet."""
    found = []
    for pattern in [] if source.sql else source.file:
        found.append(base_dir / pattern)
        with suppress(InputError):
            found += find_files([pattern], base_dir, date.today())
    return path.resolve() in map(Path.resolve, found)


def takes_viewer_labels(settings: Settings) -> bool:
    """Only `labels: []` turns them down."""
    return bool(settings.judging.labels) or "labels" not in settings.judging.model_fields_set


def _with_viewer_labels(settings: Settings, base_dir: Path) -> Settings:
    path = base_dir / VIEWER_LABELS
    if not (takes_viewer_labels(settings) and path.is_file() and path.stat().st_size):
        return settings
    if any(names_file(source, path, base_dir) for _, _, source in settings.sources()):
        return settings
    labels = [*settings.judging.labels, FileSource(file=[VIEWER_LABELS], sql=None, lines=None)]
    return settings.model_copy(update={"judging": settings.judging.model_copy(update={"labels": labels})})


def read_settings(path: Path) -> Settings:
    """The project file alone, without the files that it names."""
    return YamlFile(path, str(path)).validate(Settings)


def locate_warehouse(path: str | Path, *, must_exist: bool = True) -> str:
    """Where a project's results are. No project file is needed with SAITEN_WAREHOUSE, or after `saiten.evaluate`."""
    chosen = os.environ.get("SAITEN_WAREHOUSE")
    if chosen:
        return resolve_location(chosen, Path.cwd())
    usual = Path(path).parent / Settings.model_fields["warehouse"].default
    has_no_project = Path(path).name == "saiten.yaml" and not os.path.lexists(path)
    if has_no_project and ((usual / "manifests").is_dir() or not must_exist):
        return str(usual.resolve())
    file = _open(path)
    return _warehouse_of(file, file.validate(Settings), Path(path).absolute().parent)


def read_baseline(path: str | Path) -> str | None:
    """The run that `drift.baseline` names. The project's other files are not read."""
    drift = _open(path).validate(Settings).drift
    return drift.baseline if drift else None


def _open(path: str | Path) -> YamlFile:
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file. Write one with `saiten init`, or name another with -c FILE.")
    return YamlFile(Path(path), str(path))


def _warehouse_of(file: Document, settings: Settings, base_dir: Path) -> str:
    chosen = os.environ.get("SAITEN_WAREHOUSE")
    if chosen:
        location = resolve_location(chosen, Path.cwd())
    else:
        location = _place_of(file, ("warehouse",), settings.warehouse, base_dir)
    for place in () if is_url(location) else (Path(location), *Path(location).parents):
        if place.is_file():
            raise file.error(("warehouse",), f"{place} is a file. Name a folder.")
    return location


def _place_of(file: Document, key: tuple[str, ...], location: str, base_dir: Path) -> str:
    try:
        return resolve_location(location, base_dir)
    except InputError as error:
        raise file.error(key, str(error)) from None


def _place_sources(file: Document, settings: Settings) -> None:
    """Tell each source the lines of its keys. A query or an expression shows its faults only once it meets the data."""
    for path, index, source in settings.sources():
        for keys in [("sql",), ("lines",), *(("columns", column) for column in source.columns)]:
            paths = (*path, index, *keys), (*path[:-1], *keys)  # in `file`, or beside it
            places = list(map(file.locate_setting, paths))
            place = next((place for place in places if place.endswith((".".join(keys), f"{keys[-1]!r}]"))), places[0])
            if isinstance(file, YamlFile):
                place = Path(file.shown).name + place.removeprefix(file.shown)
            source.set_place(keys, place)


def _check_against_suite(file: Document, settings: Settings, suite: Suite) -> None:
    for path, index, source in settings.sources():
        if source.scales and path[0] in ("items", "systems"):
            raise file.error((*path, index, "scales"), "only labels and recorded scores have scales. Remove it.")
    for stage, section in (("quality", "quality"), ("judge", "judging")):
        for index, judge in enumerate(settings.scoring(stage).judges):
            if judge.examples and not settings.scoring(stage).labels:
                problem = "a judge's examples are taken from labels, and the project has none."
                raise file.error(
                    (section, "judges", index, "examples"), f"{problem} Name a file under `labels`, or remove this."
                )
    is_scored = settings.judging.judges or not suite.needing_judge
    if settings.drift and not (settings.systems and is_scored):
        raise file.error(("drift",), "needs `systems` and `judging.judges`, since it compares their scores.")
    if settings.export and not (settings.systems and (is_scored or not settings.export.needs_judge)):
        raise file.error(("export",), "needs `systems` and `judging.judges`, to find the best answers.")
    if settings.explain and not (settings.systems and is_scored and suite.rubrics):
        raise file.error(("explain",), "needs `systems` and `judging.judges`, since it sorts their low scores.")
    if settings.explain and settings.explain.below is not None and not suite.scale.holds(settings.explain.below):
        raise file.error(("explain", "below"), f"is off the suite's scale of {suite.overall_scale}.")
    generate = settings.items.generate
    if generate and generate.documents:
        _check_document_scenarios(file, generate, suite)
    elif generate:
        able = [code for code, scenario in suite.scenarios.items() if scenario.generate]
        if not able:
            raise file.error(
                ("items", "generate"), "no scenario of the suite has `generate`. Give `documents`, or use `file`."
            )
        for code in set(able).intersection(generate.scenarios or able):
            spec = suite.scenarios[code].generate
            for column in set(suite.checklists("judge", code).values()).difference(spec.fields if spec else ()):
                problem = f'items of "{code}" would have no criteria. Add "{column}" to its `generate.fields`.'
                raise file.error(("items", "generate"), problem)
        for index, code in enumerate(generate.scenarios or []):
            if code not in able:
                place = ("items", "generate", "scenarios", index)
                raise file.error(place, f'the suite cannot generate "{code}". {suggest(code, able)}')
    for key, section in (("quality", settings.quality), ("export", settings.export)):
        if section and section.min_score is not None and not suite.scale.holds(section.min_score):
            raise file.error((key, "min_score"), f"is off the suite's scale of {suite.overall_scale}.")
    if settings.export and (settings.export.min_margin or 0) > suite.scale.span:
        raise file.error(("export", "min_margin"), f"is more than the suite's scale of {suite.overall_scale} allows.")
    if settings.drift and suite.scale.ends == (0, 1) and (settings.drift.tolerance or 0) >= 1:
        raise file.error(("drift", "tolerance"), "these scores run from 0 to 1. For 2 percentage points, give 0.02.")


def _check_document_scenarios(file: Document, generate: Generate, suite: Suite) -> None:
    key = ("items", "generate", "scenarios")
    codes = generate.scenarios_of(suite)
    if not codes:
        raise file.error(key, "no scenario of the suite takes items with an answer key. Name one here.")
    for code in codes:
        if code not in suite.scenarios:
            raise file.error(key, f'the suite has no scenario "{code}". {suggest(code, suite.scenarios)}')
        spec = suite.scenarios[code]
        rubrics = suite.rubrics_for("judge", code).values()
        scored = {rubric.check.column if rubric.check else rubric.checklist for rubric in rubrics}
        missing = scored - {None, "input", "reference", *DOCUMENT_FIELDS, *DOCUMENT_COLUMNS}
        for language in spec.prompt or ():
            missing |= required_fields(spec, language) - {"input", "question", "contexts"}
            if prompt_fields(spec, language) & {"answer", "quotation", "source"}:
                raise file.error(key, f'the prompt of "{code}" may show only `input` and `contexts`. Remove the rest.')
        if missing:
            problem = f'"{code}" needs "{min(map(str, missing))}", which an item from a document lacks.'
            raise file.error(key, f"{problem} Change the suite, or name other scenarios here.")


def _list_prompts(entry: Entry | UserEntry | None) -> dict[str, str]:
    """The paths of an entry's prompt files, by their keys."""
    return {key: path for key in ("prompt", "system_prompt") if (path := getattr(entry, key, None))}


def _without_lost_prompts(entry: Entry | UserEntry, base_dir: Path) -> Entry | UserEntry:
    lost = [key for key, path in _list_prompts(entry).items() if not os.path.isfile(base_dir / path)]  # noqa: PTH113
    return entry.model_copy(update=dict.fromkeys(lost))


def _read_prompts(file: Document, settings: Settings, base_dir: Path) -> dict[str, str]:
    prompts = {}
    places = [((*path, index), entry) for path, listed in settings.entry_lists() for index, entry in enumerate(listed)]
    for place, entry in [*places, (("user",), settings.user)]:
        for key, path in _list_prompts(entry).items():
            if not os.path.isfile(base_dir / path):  # noqa: PTH113 (Path.is_file raises on a long name)
                raise file.error((*place, key), f"there is no file {path[:80]!r}. Give a path.")
            text = prompts[path] = read_text(base_dir / path, path)
            if key == "system_prompt":
                continue
            judged = {"quality": "input", "judging": "response"}.get(place[0])
            problem = find_judge_prompt_problem(text, judged) if judged else find_problem(text)
            if problem:
                raise InputError(f"{path}: {problem}")
    return prompts
