"""The files that `init --ci` writes, from cli/starters/ci."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..errors import InputError
from ..paths import is_url
from ..prompts.suite import find_suite, load_suite
from ..readers.project import read_settings
from ..schemas.model import Model
from ..schemas.project import Settings
from ..tasks.run.repository import find_main_branch, find_root, find_source
from . import scaffold
from .scaffold import CONFIG, RESULTS, STARTERS, Files

LABEL = "run-eval"
_BATCH_FOLDER = "cloud-batch"
_BARE_NAMES = {"claude": "anthropic", "gpt": "openai"}
_KEYLESS = ("local", "hosted_vllm", "ollama", "ollama_chat", "bedrock", "vertex_ai")
_ONE_JUDGE = re.compile(r"(?m)^judging:\n(?:  #.*\n)*  judges: \[large\]\n(?:  select: .*\n)?")
_PANEL = """\
judging:
  # The gate uses the mean of these, since one judge can miss a real drop. A judge may favour its own model's answers.
  judges: [large, small]
  select: panel
"""
# Neither name can exist, so nothing is sent to someone else's bucket before the user edits them.
_PUBLISH = """
# Every complete run goes to Cloud Storage and BigQuery. Name your own bucket, and your own PROJECT.DATASET.
publish:
  to: gs://FIXME/published
  bigquery: fixme.saiten
"""


@dataclass(frozen=True)
class CiSetup:
    """The files, by their paths from `root`, and what the user has still to do."""

    root: Path
    files: Files
    advice: str


def start_with_ci(ci: str, suite: str | None, folder: Path) -> str:
    """Write the workflow's files, and the project too if there is none. Returns what to tell the user."""
    project = {} if os.path.lexists(folder / CONFIG) else _adapt_project(scaffold.project_files(suite, folder), ci)
    setup = plan_setup(ci, folder, project.get(CONFIG))
    started = project and scaffold.describe_start(folder, project, scaffold.start_project(folder, project))
    written = scaffold.describe_files(setup.root, setup.files, scaffold.write_missing(setup.root, setup.files))
    return f"{written}\n{started}\n\n{setup.advice}" if started else f"{written}\n\n{setup.advice}"


def _adapt_project(files: Files, ci: str) -> Files:
    """A new project's files, with a panel of judges for the gate and, for Cloud Batch, a place to publish to."""
    return files | {CONFIG: _ONE_JUDGE.sub(_PANEL, files[CONFIG]) + (_PUBLISH if ci == "cloud-batch" else "")}


def plan_setup(ci: str, folder: Path, new_config: str | None) -> CiSetup:
    """For the project in `folder`, or for the one that is about to be written there. Writes nothing."""
    settings = Settings.model_validate(yaml.safe_load(new_config)) if new_config else read_settings(folder / CONFIG)
    repository = find_root(folder)
    root = repository or folder.resolve()
    inside = folder.resolve().relative_to(root)
    bucket = settings.warehouse if is_url(settings.warehouse) else None
    extras = _list_extras(settings, folder)
    values = {
        "ci": ci,
        "label": LABEL,
        "title": f"Saiten ({inside.as_posix()})" if inside.parts else "Saiten",
        "slug": _slug_of(inside),
        "project_file": _as_argument(inside / CONFIG),
        "batch_folder": _as_argument(inside / _BATCH_FOLDER),
        "results": (inside / RESULTS).as_posix(),
        "branch": find_main_branch(root) if repository else "main",
        "source": find_source(root),
        "bucket": bucket,
        "needs_cloud": bool(bucket) or ci != "github",
        "keys": _list_keys(settings),
        "package": _package({"github": extras, "prefect": {"gcp", "s3"}, "cloud-batch": {"gcp"}}[ci]),
        "image_package": _package({"gcp", *extras}),
        "is_repository": bool(repository),
        "is_new": bool(new_config),
        "publishes": bool(settings.publish),
        "has_batch": any(model.batch for model in settings.called_models()),
        "needs_panel": bool(settings.judging.judges) and settings.judging.select != "panel",
    }
    files = {f".github/workflows/{values['slug']}.yml": _fill(f"{ci}.yml.j2", values)}
    if ci == "cloud-batch":
        for template in sorted((STARTERS / "ci" / ci).iterdir()):
            files[(inside / _BATCH_FOLDER / template.stem).as_posix()] = _fill(f"{ci}/{template.name}", values)
    return CiSetup(Path(os.path.relpath(root)), files, _fill("ending.txt.j2", values).rstrip())


def _slug_of(inside: Path) -> str:
    """Names a project's workflow, cache and image. No two folders share one."""
    if all(re.fullmatch("[a-z0-9]+", part) for part in inside.parts) and len(str(inside)) < 60:
        return "-".join(["saiten", *inside.parts])
    words = re.findall("[a-z0-9]+", inside.as_posix().lower()[:60])
    return "-".join(["saiten", *words, hashlib.sha256(os.fsencode(inside.as_posix())).hexdigest()[:6]])


def _as_argument(path: Path) -> str:
    text = path.as_posix()
    return f"./{text}" if text.startswith("-") else text


def _list_keys(settings: Settings) -> list[str]:
    """The variables from which the project reads its keys."""
    names = [*map(_key_of, settings.called_models()), *(system.api_key_env for system in settings.systems)]
    return sorted(set(filter(None, names)))


def _key_of(model: Model) -> str | None:
    if model.api_key_env:
        return model.api_key_env
    provider, has_provider, _ = model.model.partition("/")
    if not has_provider:
        provider = _BARE_NAMES.get(provider.partition("-")[0], "openai")
    if provider in _KEYLESS or (provider == "openai" and model.api_base):
        return None
    return re.sub(r"\W", "_", f"{provider.upper()}_API_KEY")


def _list_extras(settings: Settings, folder: Path) -> set[str]:
    publish = settings.publish
    schemes = {place.partition("://")[0] for place in (settings.warehouse, publish and publish.to) if place}
    needed = {
        "dask": settings.executor,
        "gcp": "gs" in schemes or (publish and publish.bigquery),
        "local": any(model.is_local for model in settings.called_models()),
        "math": _has_math_check(settings, folder),
        "mcp": settings.environment and settings.environment.mcp,
        "s3": "s3" in schemes,
    }
    return {extra for extra, is_needed in needed.items() if is_needed}


def _has_math_check(settings: Settings, folder: Path) -> bool:
    try:
        suite = load_suite(find_suite(settings.suite, folder), settings.suite)
    except LookupError:  # a new project's suite is not written yet
        return False
    return any(check.type == "math" for check in suite.checks.values())


def _package(extras: set[str]) -> str:
    return f"saiten[{','.join(sorted(extras))}]" if extras else "saiten"


def _check_safe(text: str) -> str:
    if "${{" in text or not text.isprintable():
        raise InputError(f"{text!r} cannot be written in a workflow, so nothing was written. Rename it.")
    return text


def _fill(template: str, values: dict[str, Any]) -> str:
    environment = Environment(
        *("[%", "%]", "[[", "]]", "[#", "#]"),
        loader=FileSystemLoader(STARTERS / "ci"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {
        "quoted": lambda text: json.dumps(_check_safe(text), ensure_ascii=False),
        "otherwise": lambda text: " || '{}'".format(_check_safe(text).replace("'", "''")) if text else "",
        "trim_end": str.rstrip,
    }
    return environment.get_template(template).render(values)
