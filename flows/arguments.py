"""From the arguments of `saiten.evaluate` to the project that a project file with the same keys would give."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..readers.columns.function_reads import find_columns_read_by
from ..readers.formats.memory import to_json_lines
from ..readers.project import Project, locate_warehouse, make_project
from ..schemas.document import Arguments
from ..schemas.given import Given
from ..schemas.source import FileSource
from ..schemas.suite import Suite
from ..wording import listed

_LONE_SYSTEM = "app"  # whatever the function is called, so that runs of two versions of it compare
_SUITE = "evaluation"


def read_arguments(arguments: dict[str, Any]) -> tuple[Project, list[Callable[..., Any]]]:
    """The project, and the functions that were passed. An argument that is None counts as not given."""
    settings = {name: value for name, value in arguments.items() if value is not None}
    names: dict[tuple[str | int, ...], str] = {}
    _expand_judge(settings, names)
    _expand_systems(settings, names)
    _expand_columns(settings, names)
    objects = _Objects()
    suite = _take_suite(settings, names, objects)
    if "warehouse" not in settings:
        settings["warehouse"] = locate_warehouse(Path("saiten.yaml"), must_exist=False)
    document = Arguments(settings, names)
    document.data = {name: objects.convert(value, (name,), document) for name, value in settings.items()}
    if objects.functions and "executor" in settings:
        raise InputError('executor: a function that is passed runs in this process. Name it as "module:function".')
    project = make_project(document, Path.cwd(), suite_document=suite)
    _require_something_to_score(project)
    for check in project.suite.checks.values():
        if isinstance(check.function, Given):
            check.add_function_columns(find_columns_read_by(check.function.value))
    return project, objects.functions


def _require_something_to_score(project: Project) -> None:
    """A project file may stop at collecting responses. Here that would be an empty leaderboard with no word of why."""
    settings = project.settings
    if settings.judging.pairwise:
        return
    if not (settings.systems or settings.judging.labels or settings.quality or settings.items.generate):
        raise InputError('systems: give a function, a model or a table of responses, as in systems={"mine": answer}.')
    judged = project.suite.needing_judge
    if settings.systems and judged and not (settings.judging.judges or project.suite.metrics):
        raise InputError(f"judge: no check scores {listed(judged)}, so name a model to judge that.")


def _expand_judge(settings: dict[str, Any], names: dict[Any, str]) -> None:
    if "judge" not in settings:
        return
    judge = settings.pop("judge")
    judging = settings.get("judging", {})
    if not isinstance(judging, Mapping) or "judges" in judging:
        raise InputError("judge: give the judges either here or in `judging`, which is a dict.")
    is_list = isinstance(judge, list | tuple)
    settings["judging"] = {**judging, "judges": judge if is_list else [judge]}
    names["judging", "judges"] = "judge"
    if not is_list:
        names["judging", "judges", 0] = "judge"


def _expand_systems(settings: dict[str, Any], names: dict[Any, str]) -> None:
    systems = settings.get("systems", [])
    if isinstance(systems, Mapping):
        settings["systems"] = [_as_entry(name, system) for name, system in systems.items()]
        names |= {("systems", index): f"systems[{name!r}]" for index, name in enumerate(systems)}
        for index, entry in enumerate(settings["systems"]):
            if not isinstance(systems[entry["name"]], Mapping):
                names |= {("systems", index, key): names["systems", index] for key in entry}
    elif not isinstance(systems, list | tuple):
        settings["systems"] = [systems if isinstance(systems, str) else _as_entry(_LONE_SYSTEM, systems)]
        names |= dict.fromkeys([("systems", 0), ("systems", 0, "python"), ("systems", 0, "file")], "systems")


def _as_entry(name: str, system: Any) -> dict[str, Any]:
    if isinstance(system, Mapping):
        return {**system, "name": name}
    kind = "model" if isinstance(system, str) else "python" if callable(system) else "file"
    return {"name": name, kind: system}


def _expand_columns(settings: dict[str, Any], names: dict[Any, str]) -> None:
    if "columns" in settings:
        items = settings.get("items")
        settings["items"] = {**(items if isinstance(items, Mapping) else {"file": items})}
        settings["items"]["columns"] = settings.pop("columns")
        names |= {("items", "columns"): "columns", ("items", "file"): "items"}
        if not isinstance(settings["items"]["columns"], Mapping):
            raise InputError('columns: give a dict, such as {"input": "question"}.')


def _take_suite(settings: dict[str, Any], names: dict[Any, str], objects: "_Objects") -> Arguments | None:
    """The suite, if it is given as a dict or by its rubrics, and not by its name or file."""
    judging = settings.get("judging")
    if isinstance(judging, Mapping) and judging.get("pairwise") and settings.keys().isdisjoint(("suite", "rubrics")):
        return None
    if ("suite" in settings) == ("rubrics" in settings):
        raise InputError('rubrics: give either these, as in rubrics={"correct": "equals"}, or a `suite`.')
    if "rubrics" in settings:
        suite = {"rubrics": settings.pop("rubrics")}
        names["suite",] = "rubrics"
    elif isinstance(settings["suite"], Mapping):
        suite = dict(settings["suite"])
    else:
        return None
    if isinstance(suite.get("rubrics"), Mapping):
        rubrics = suite["rubrics"].items()
        suite["rubrics"] = {
            code: rubric if isinstance(rubric, Mapping) else {"check": rubric} for code, rubric in rubrics
        }
    document = Arguments({"name": _SUITE} | suite, {} if "suite" not in settings else {(): "suite"})
    document.data = objects.convert(document.data, ("suite",), document)
    if "suite" not in settings:  # a graded function alone is not to be put on the judges' scale of 1 to 10
        scales = {rubric.own_scale for rubric in document.validate(Suite).rubrics.values()}
        ends = {scale and scale.ends for scale in scales}
        if len(ends) == 1 and None not in ends:
            document.data["scale"] = dict(zip(("min", "max"), ends.pop() or (), strict=True))
    settings["suite"] = document.data["name"]
    return document


class _Objects:
    """Gives each function and table among the arguments a name."""

    def __init__(self) -> None:
        self.functions: list[Callable[..., Any]] = []
        self._tables: dict[int, Given] = {}  # by id, since one table may be read as items and as responses

    def convert(self, value: Any, path: tuple[Any, ...], document: Arguments) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if _holds_table(path) and _is_table(value):
            if id(value) not in self._tables:
                name = document.locate(path)
                padded = set[str]()
                self._tables[id(value)] = Given.of(name, to_json_lines(value, name, padded), name)
                self._tables[id(value)].padded = padded
            return self._tables[id(value)]
        is_environment = path in (("environment",), ("environment", "python")) and not isinstance(value, str | Mapping)
        if callable(value) or is_environment:
            return self._convert_function(value, path)
        if isinstance(value, Mapping):
            return {key: self.convert(part, (*path, key), document) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [self.convert(part, (*path, index), document) for index, part in enumerate(value)]
        return value

    def _convert_function(self, function: Any, path: tuple[Any, ...]) -> Any:
        name = getattr(function, "__name__", type(function).__name__)
        given = Given.of(name, function, repr(path))
        self.functions.append(function)
        match path:
            case (*_, "check"):
                return {"type": "python", "function": given}
            case (*_, "systems" | "judges", int()):
                return {"name": name, "python": given}
            case (*_, "python" | "function") | ("environment",):
                return given
        return function  # which is then refused, by the key that it is under


def _holds_table(path: tuple[Any, ...]) -> bool:
    is_free_form = path[0] in ("suite", "models") or "options" in path or "columns" in path or "values" in path
    return path == ("items",) or (path[-1] in ("file", "labels") and not is_free_form)


def _is_table(value: Any) -> bool:
    """Not so a path, a section of the project file, or a list of either."""

    def names_source(part: Any) -> bool:
        is_section = isinstance(part, Mapping) and part.keys() <= FileSource.model_fields.keys()
        return is_section or isinstance(part, os.PathLike) or (isinstance(part, str) and bool(Path(part).suffix))

    if isinstance(value, list | tuple):
        return not (value and all(map(names_source, value)))
    return not isinstance(value, str | Mapping)
