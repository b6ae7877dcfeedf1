"""What a run is made from: its provenance, and the hashes that say what may be resumed, reused or compared."""

import platform
from importlib.metadata import version
from typing import Any

from ..llm.local import fingerprint
from ..prompts.suite import defaults
from ..readers.inputs import Inputs
from ..readers.project import Project
from ..schemas.base import hash_text, hash_value

_LIBRARIES = ("saiten", "prefect", "litellm", "duckdb", "pyarrow", "pandera", "numpy", "scipy", "scikit-learn")
# None of these changes a result, so a stopped run resumes when they do.
_LIMITS = {"warehouse", "publish", "budget_usd", "max_failure_rate", "drift", "executor", "schedule", "notify"}
_MODEL_LIMITS = {"rpm", "tpm", "max_concurrency", "timeout_s", "api_key_env", "price", "transport"}


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def prompt_hashes(project: Project) -> dict[str, str]:
    own = {path: hash_text(text) for path, text in project.prompts.items()}
    return {"suite": hash_value(project.suite.model_dump()), "defaults": hash_value(defaults().model_dump())} | own


def describe_model(project: Project, name: str) -> dict[str, Any]:
    """What decides a model's replies, wherever it is served."""
    model = project.settings.model(name)
    weights = fingerprint(model.model, project.base_dir) if model.is_local else None
    return {"model": model.model, "params": model.params, "weights": weights}


def resume_key(project: Project, inputs: Inputs, *run_options: Any) -> str:
    settings = project.settings
    plain = settings.model_dump(exclude={*_LIMITS, "models"}, exclude_defaults=True)
    for system in plain.get("systems", []):
        for limit in _MODEL_LIMITS:
            system.pop(limit, None)
        if code := project.code_hashes.get(system.get("name")):
            system["code"] = code
    models = {
        name: settings.model(name).model_dump(exclude=_MODEL_LIMITS) | describe_model(project, name)
        for _, name in settings.model_names()
    }
    entries = [entry for _, entries in settings.entry_lists() for entry in entries]
    files = [*settings.items.file, *(source for entry in entries for source in entry.file)]
    files += [*settings.scoring("quality").labels, *settings.judging.labels]
    return hash_value([plain, models, prompt_hashes(project), inputs.digest(files), run_options])


def selection_key(project: Project, inputs: Inputs, stage: str) -> str:
    """Names all that the choice of a judge depends on. While it stays the same, so does the choice."""
    suite, scoring, labels = project.suite, project.settings.scoring(stage), inputs.labels[stage]
    judged_by = {
        "scale": suite.scale.model_dump(),
        "overall": suite.overall,
        "prompt": suite.quality_prompt if stage == "quality" else suite.judge_prompt,
        "defaults": defaults().model_dump(exclude={"generation_format", "quality"}),
        "rubrics": {
            name: {code: rubric.model_dump() for code, rubric in suite.rubrics_for(stage, name).items()}
            for name in suite.scenarios
        },
    }
    candidates = [
        [one.name, one.entry.model and describe_model(project, one.entry.model), project.prompt_of(one.entry)]
        for one in inputs.candidates[stage]
    ]
    ratings = sorted(
        (labels.keys[one.subject], one.rater or "", one.rubric, one.score) for one in labels.random_ratings
    )
    options = scoring.model_dump(exclude={"judges", "labels", "min_score", "select"}, exclude_defaults=True)
    return hash_value([judged_by, candidates, ratings, options, scoring.select or suite.select])
