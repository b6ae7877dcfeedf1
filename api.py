"""The Python interface. What only running needs is imported when it is used, so that reading results is quick."""

import datetime
import logging
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import pyarrow

from . import log
from .delivery.run_list import list_runs
from .errors import InputError, Interrupted, forget_warnings, suggest
from .limits import collecting_rarely
from .paths import is_url, resolve_location
from .readers.project import Project, locate_warehouse
from .schemas.check import CheckType
from .schemas.comparison import GateResult
from .schemas.nightly import read_date
from .schemas.project import Settings
from .warehouse import catalog
from .warehouse import run as stored
from .warehouse.store import Warehouse

Function = Callable[[dict[str, Any]], Any]
Section = Mapping[str, Any]  # as in the project file or the suite
Table = Any  # a path, a list of dicts, or a pandas, Polars or Arrow table
Stage = Literal["generate", "quality", "collect", "judge", "explain", "export"]


def evaluate(
    items: Table | Section,
    systems: Function | str | Mapping[str, Function | str | Section | Table] | Sequence[Function | str | Section] = (),
    *,
    rubrics: Mapping[str, CheckType | Function | Section] | None = None,
    judge: str | Function | Section | Sequence[str | Function | Section] | None = None,
    suite: str | PathLike[str] | Section | None = None,
    columns: Mapping[str, str] | None = None,
    name: str | None = None,
    tags: Mapping[str, str] | None = None,
    fresh: bool = False,
    until: Stage | None = None,
    kind: Literal["manual", "scheduled", "pr"] = "manual",
    date: datetime.date | str | None = None,
    **other_keys: Any,
) -> "Run":
    """Have each system answer each item, score the responses, and store the run where `saiten view` finds it.

    items: a path, a list of dicts, or a pandas, Polars or Arrow table. Each row has an `input`, and may have a
        `reference`. `columns` maps those names to yours, as in {"input": "question"}.
    systems: by name, a function of the item, a model's name, a table of responses or an entry of the project file.
        One function alone is called "app".
    rubrics: by name, a check such as "number", a function of the case, or a dict with a `description` for the `judge`.
        In place of them, `suite` is a built-in suite's name, a path or a dict.
    trials: how many times each system is asked each item. An item's score is the mean of its trials.
    environment: a class whose methods are an agent's tools, or an object that is copied for each episode.
    user: a model that plays the user, to reach each item's `goal`.
    Any other key of the project file is an argument too, such as `slices`, `models` or `budget_usd`.

    Raises InputError before anything is called or written, and RunStopped if the run ends early. After that, or an
    interrupt, the same call resumes it.
    """
    with _as_library():
        from .flows.arguments import read_arguments
        from .flows.pipeline import run_given

        for unknown in other_keys.keys() - Settings.model_fields.keys():
            known = sorted({*evaluate.__annotations__, *Settings.model_fields.keys()} - {"other_keys", "return"})
            raise InputError(f"{unknown}: there is no such argument. {suggest(unknown, known)}")
        options = _make_options(name, kind, until, fresh, tags, date)
        own = {"items": items, "systems": systems, "rubrics": rubrics, "judge": judge, "suite": suite}
        project, functions = read_arguments({**own, "columns": columns, **other_keys})
        try:
            return Run._of(run_given(project, functions, options), project)
        except Interrupted:
            raise KeyboardInterrupt from None  # which also ends pytest, or the caller's own loop


def run(
    path: str | Path = "saiten.yaml",
    *,
    name: str | None = None,
    kind: str = "manual",
    until: str | None = None,
    fresh: bool = False,
    tags: Mapping[str, str] | None = None,
    date: datetime.date | str | None = None,
) -> "Run":
    """Run a project, or resume its unfinished run, as `saiten run` does.

    Raises InputError before anything is called or written, and RunStopped if the run ends early.
    """
    with _as_library():
        from .flows.pipeline import run_project

        return Run._of(run_project(path, _make_options(name, kind, until, fresh, tags, date)))


def rejudge(run: str, path: str | Path = "saiten.yaml", *, name: str | None = None) -> "Run":
    """Score a stored run's responses under today's judging, in a new run, as `saiten rejudge` does.

    `run` is an id or a name. No system is asked. Raises as `saiten.run` does.
    """
    with _as_library():
        from .flows.rejudge import rejudge_run

        return Run._of(rejudge_run(path, run, name))


def open(path: str | Path = "saiten.yaml") -> "Results":
    """Open stored results to read them: a project file or its folder, a warehouse folder, or a bucket's URL.

    Nothing is written to the warehouse. Raises InputError if there is none at `path`.
    """
    return Results(path)


def _make_options(name: Any, kind: str, until: str | None, fresh: bool, tags: Any, date: Any) -> Any:
    from .tasks.run.lifecycle import Options

    if not isinstance(name, str | None):
        raise InputError(f"name: give a text, not {name!r}.")
    if not isinstance(tags, Mapping | None):
        raise InputError('tags: give a dict, such as {"branch": "main"}.')
    if not isinstance(fresh, bool):
        raise InputError(f"fresh: give True or False, not {fresh!r}.")
    try:
        day = read_date(date)
    except InputError as error:
        raise InputError(str(error).replace("--date", "date:", 1)) from None
    as_text = {str(key): str(value) for key, value in (tags or {}).items()}
    return Options(name, kind, until, fresh, as_text, date=day)


@contextmanager
def _as_library() -> Iterator[None]:
    """Show progress only in a notebook, and undo what importing Prefect does to the caller's logging."""
    root = logging.getLogger()
    handlers = list(root.handlers)
    level = root.level
    audience = log.audience
    if "ipykernel" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        from .delivery.notebook import Notebook

        log.audience = Notebook()
    else:
        log.audience = log.Audience()
    try:
        with collecting_rarely():
            yield
    finally:
        log.audience = audience
        root.handlers = handlers
        root.setLevel(level)


class Run(stored.Run):
    """A stored run. It prints, and shows in a notebook, as its leaderboard."""

    _project: Project | None = None

    @classmethod
    def _of(cls, run: stored.Run, project: Project | None = None) -> Self:
        public = cls(run.warehouse, run.manifest)
        vars(public).update(vars(run), _project=project)
        return public

    def __str__(self) -> str:
        from .delivery.notebook import describe_run
        from .delivery.text import to_text

        return to_text(*describe_run(self).blocks)

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        from .delivery.notebook import render_run

        return render_run(self)

    @cached_property
    def leaderboard(self) -> pyarrow.Table:
        """One row per system, the best first, with the columns of the `leaderboard` view."""
        from .schemas.tables.base import arrow_schema
        from .schemas.tables.results import Leaderboard

        return pyarrow.Table.from_pylist(self.rows("leaderboard"), arrow_schema(Leaderboard))

    @cached_property
    def results(self) -> pyarrow.Table:
        """One row per item, system and trial: the input, the response, its scores, their reasons and any failure."""
        from .delivery.publish.flat_tables import read_results

        self.manifest.require_texts("read row by row")
        return read_results(self)

    def assert_score(self, at_least: float, *, system: str | None = None) -> None:
        """Raise AssertionError unless the run is complete, and `system` or else every system has this score.

        A pass rate runs from 0 to 1. A response that was left unscored counts as the lowest score.
        """
        __tracebackhide__ = True  # pytest then shows the caller's line
        from .delivery.assertions import explain_low_score

        problem = explain_low_score(self, at_least, system)
        if problem:
            raise AssertionError(problem)

    def assert_no_regression(
        self, base: "str | Run", *, tolerance: float | None = None, strict: bool = False, rejudge: bool = False
    ) -> GateResult:
        """The gate, against a run or its name or id. Raises AssertionError where `saiten gate` would exit with 1.

        An inconclusive result is a warning, unless `strict`. Runs that were judged differently raise InputError. With
        `rejudge`, the base's responses are then scored as this run's were, which may call the judge.
        """
        __tracebackhide__ = True
        from .delivery.assertions import explain_regression
        from .flows.rejudge import rejudge_stored
        from .tasks.compare.gate import JudgedDifferently, compare, needs_rejudging

        if self.status != "complete":
            raise AssertionError(explain_regression(self, None))
        earlier = stored.Run(self.warehouse, self.warehouse.find_run(base.run_id if isinstance(base, Run) else base))
        if rejudge and self._project and needs_rejudging(earlier, self):
            with _as_library():
                earlier = rejudge_stored(self._project, earlier.run_id, earlier.manifest.name)
        try:
            result = compare(earlier, self, tolerance)
        except JudgedDifferently as error:
            if self._project is None:
                raise
            cause = str(error).partition("\n")[0]
            raise InputError(f"{cause}\nTo score the base's responses as this run's were, add rejudge=True.") from None
        if result.exit_code(strict):
            raise AssertionError(explain_regression(self, result))
        if result.verdict != "pass":
            warnings.warn(explain_regression(self, result), stacklevel=2)
        return result


_RUNS = pyarrow.schema(
    {
        **dict.fromkeys(["run_id", "name", "kind", "status"], pyarrow.string()),
        "date": pyarrow.date32(),
        "started_at": pyarrow.timestamp("us", "UTC"),
        "scores": pyarrow.map_(pyarrow.string(), pyarrow.float64()),
        "is_pass_rate": pyarrow.bool_(),
        "cost_usd": pyarrow.float64(),
        "size_bytes": pyarrow.int64(),
        **dict.fromkeys(["status_detail", "drift_alarm"], pyarrow.string()),
    }
)


class Results:
    """A warehouse, opened for reading. Nothing needs closing, and each call sees the runs that exist by then."""

    def __init__(self, path: str | Path) -> None:
        self.location = _locate(str(path))
        if not self._open().names_in("manifests"):
            raise InputError(
                f"{self.location} holds no run. Give a project file, or the folder or URL that its `warehouse` names."
            )

    def __repr__(self) -> str:
        return f"Results({self.location!r})"

    def _open(self) -> Warehouse:
        forget_warnings()
        return Warehouse(self.location, is_read_only=True)

    def sql(self, query: str) -> pyarrow.Table:
        """Query every run, as `saiten sql` does."""
        return catalog.query(self._open(), query)

    def runs(self) -> pyarrow.Table:
        """The rows of `saiten runs`, the newest first."""
        return pyarrow.Table.from_pylist([row._asdict() for row in list_runs(self._open())], _RUNS)

    def run(self, name: str | None = None) -> Run:
        """A run by its id or name. With none, the one that `saiten report` would show."""
        warehouse = self._open()
        return Run(warehouse, warehouse.find_run(name, includes_unfinished=True))


def _locate(place: str) -> str:
    location = resolve_location(place, Path.cwd())
    if is_url(location) or Path(location, "manifests").is_dir():
        return location
    path = Path(place).expanduser()  # not resolved: a project's paths start from a link's own folder
    project = path / "saiten.yaml" if path.is_dir() else path
    if project.is_file() or (project.name == "saiten.yaml" and Path(project.parent, "results", "manifests").is_dir()):
        return locate_warehouse(project)
    if not path.exists():
        raise InputError(f"{place}: no such file or folder. Give a project file, a warehouse folder or a bucket's URL.")
    return location
