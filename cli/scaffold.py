"""Writing a new project from cli/starters.

`app` holds the files of a plain `init`, `suites/NAME` those for `--suite NAME`, and `any_suite` those for a suite with
no folder there. Every command imports this module, so what is heavy is imported where it is used.
"""

import json
import math
import os
import shlex
from datetime import date
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError, suggest
from .app import DEFAULT_CONFIG

if TYPE_CHECKING:
    from ..schemas.suite import Suite

Files = dict[str, str]  # the text of each, by its path in the project

STARTERS = Path(__file__).with_name("starters")
CONFIG = DEFAULT_CONFIG.name
RESULTS = "results"
IGNORE_FILE = {".gitignore": f"{RESULTS}/\n"}  # not a template, since a wheel leaves hidden files out
DEMO_MARKER = ".saiten-demo"
_SAMPLE_ROWS = 1000


def project_files(suite: str | None, folder: Path, items: Path | None = None) -> Files:
    """What `init` writes into `folder`. `suite` is a name, or like `items` a path from the current folder."""
    from ..prompts.suite import built_in_suites, load_suite

    if not (suite or items):
        return _read_folder(STARTERS / "app") | IGNORE_FILE
    suite = suite or "custom"
    prepared = {path.name: path for path in sorted((STARTERS / "suites").iterdir()) if path.is_dir()}
    if suite in prepared and not items:
        return _read_folder(prepared[suite]) | IGNORE_FILE
    files: Files = {}
    path = built_in_suites().get(suite)
    if suite == "custom":
        suite = "suite.yaml"
        path = prepared["custom"] / suite
        files[suite] = path.read_text(encoding="utf-8")
    elif not path:
        if not os.path.isfile(suite):  # noqa: PTH113 (Path.is_file raises on a long name)
            hint = suggest(suite, [*built_in_suites(), *prepared])
            raise InputError(f'--suite: "{suite}" is neither a built-in suite nor a file. {hint}')
        path = Path(suite)
        suite = _path_from(folder, path)
    loaded = load_suite(path, suite)
    generates = not items and any(scenario.generate for scenario in loaded.scenarios.values())
    if not (items or generates):
        files["items.jsonl"] = _sample_items(loaded)
    own = items and {"path": _path_from(folder, items), **_look_at(items)}
    config = _fill("any_suite/saiten.yaml.j2", suite=suite, generates=generates, own=own)
    return {CONFIG: f"{config}\n"} | files | IGNORE_FILE


def _look_at(items: Path) -> dict[str, Any]:
    """The lines of `columns` that the first rows suggest, and whether they hold responses too."""
    from ..readers.columns.proposals import USUAL_COLUMNS, propose_columns
    from ..readers.rows import read_rows
    from ..schemas.source import FileSource

    source = FileSource.model_validate(str(items))
    rows = [row.values for row in islice(read_rows(source, Path.cwd(), date.today(), USUAL_COLUMNS), _SAMPLE_ROWS)]
    if not rows:
        raise InputError(f"{items}: holds no item. Add a row below the header.")
    names = {name for row in rows for name in row}
    return {"proposals": propose_columns(rows), "names": names}


def start_project(folder: Path, files: Files) -> list[str]:
    """Write those of the files that are not there, and return their names. A folder with a project is refused."""
    if os.path.lexists(folder / CONFIG):
        raise InputError(
            f"{folder / CONFIG} exists already, so nothing was written.\n"
            "Edit it, or name another folder: saiten init DIR"
        )
    return write_missing(folder, files)


def describe_files(folder: Path, files: Files, written: list[str]) -> str:
    kept = [f"Kept  {folder / name}, which was there already" for name in files if name not in written]
    return "\n".join([*(f"Wrote {folder / name}" for name in written), *kept])


def describe_start(folder: Path, files: Files, written: list[str], items: Path | None = None) -> str:
    return _fill(
        "init_ending.txt",
        files=describe_files(folder, files, written),
        kept_ignore_file=IGNORE_FILE.keys().isdisjoint(written),
        samples=[name for name in written if name != CONFIG and name not in IGNORE_FILE],
        items=items,
        has_app="app.py" in files,
        has_agent="agent.py" in files,
        generates=not items and files.keys() <= {CONFIG, *IGNORE_FILE},
        folder=None if folder.resolve() == Path.cwd() else shlex.quote(str(folder)),
    )


def start_demo(folder: Path) -> str:
    """Write the demo's project, or whatever is missing of it, and say which. What is there is left as it is."""
    marker = {DEMO_MARKER: "`saiten demo` wrote this project, and may run it again.\n"}
    files = marker | _read_folder(STARTERS / "demo") | IGNORE_FILE
    if os.path.lexists(folder / DEMO_MARKER):
        write_missing(folder, files)
        return f"Running the existing project in {folder}. Cached replies are reused."
    for name in (CONFIG, RESULTS, *files):
        if name not in IGNORE_FILE and os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} exists and is not the demo's, so nothing was written.\n"
                "Name another folder: saiten demo DIR"
            )
    _check_demo_can_run()
    write_missing(folder, files)
    return _fill("demo_opening.txt", folder=folder)


def describe_demo(folder: Path) -> str:
    """A warning about how little the demo's small models show. Empty if the user has replaced them."""
    if not _models_of(folder) <= _models_of(STARTERS / "demo"):
        return ""
    return _fill("demo_ending.txt", folder=shlex.quote(str(folder)))


def _check_demo_can_run() -> None:
    from ..llm.local.serving import check_available

    for model in sorted(_models_of(STARTERS / "demo")):
        check_available(model, STARTERS / "demo")


def _models_of(folder: Path) -> set[str]:
    from ..readers.project import read_settings

    return {model.model for model in read_settings(folder / CONFIG).called_models()}


def _sample_items(suite: "Suite") -> str:
    """A row for each scenario, with the fields that its prompt uses."""
    from ..prompts.suite import prompt_fields

    rows = []
    for code, scenario in suite.scenarios.items():
        fields = sorted(prompt_fields(scenario, suite.languages[0])) or ["input"]
        row = {name: f"Replace this with your own {name}." for name in fields}
        rows.append(row | {"scenario": code, "language": suite.languages[0]})
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _path_from(folder: Path, path: Path) -> str:
    """A path as the project file gives it. It always has a slash, so it is never taken for a built-in name."""
    if path.is_absolute():
        return path.as_posix()
    relative = Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    return relative if "/" in relative else f"./{relative}"


def _read_folder(template: Path) -> Files:
    paths = sorted(path for path in template.rglob("*") if path.is_file() and path.suffix != ".pyc")  # pip compiles
    return {path.relative_to(template).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def _fill(template: str, **values: Any) -> str:
    from jinja2 import StrictUndefined, Template

    source = (STARTERS / template).read_text(encoding="utf-8")
    return Template(source, trim_blocks=True, undefined=StrictUndefined).render(values, quoted=_quoted).rstrip()


def _quoted(text: str) -> str:
    """A user's text as one YAML value, whatever it holds."""
    import yaml

    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).strip()


def write_missing(folder: Path, files: Files) -> list[str]:
    missing = [name for name in files if not os.path.lexists(folder / name)]
    for name in sorted(missing, key=lambda name: name == CONFIG):  # last, so that a failed start can be repeated
        path = folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(files[name])
        except OSError as error:
            raise InputError(
                f"{path}: cannot be written ({error.strerror}). Name a folder that you can write to."
            ) from None
    return missing
