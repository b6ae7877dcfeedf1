"""What a run is made from: its provenance, and the hashes that say what may be resumed, reused or compared."""

import platform
from collections.abc import Collection
from functools import cache
from importlib.metadata import version
from typing import Any

from ...llm.checks import describe_model
from ...prompts.evidence import describe_evidence
from ...prompts.questions import uses_scale_texts
from ...prompts.texts import texts
from ...readers.rows import digest_sources
from ...schemas.base import hash_text, hash_value
from ...schemas.hashed import hashed
from ...schemas.labels import BALANCED, text_key
from ...schemas.suite import Suite
from ...scorers.checks.rules import VERSIONS
from ..evaluation import Evaluation
from ..validate.criteria import selected_by
from .changed_parts import CHECKS_CODE, CHECKS_VERSION

_LIBRARIES = ("saiten", "prefect", "litellm", "duckdb", "pyarrow", "pandera", "numpy", "scipy", "scikit-learn")


@cache
def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def _describe_texts(suite: Suite, stage: str) -> list[Any]:
    """Saiten's own words in the prompts of a stage's judges."""
    words = {key: text for key, text in texts("defaults").items() if key not in ("generation_format", "quality")}
    return [words, texts("scales") if uses_scale_texts(suite, stage) else None]


def prompt_hashes(evaluation: Evaluation) -> dict[str, str]:
    project = evaluation.project
    code = {name: value for name, value in evaluation.code_hashes.items() if name not in evaluation.systems}
    own = {path: hash_text(text) for path, text in project.prompts.items()}
    words = [texts("defaults"), texts("scales")]
    return {"suite": hash_value(hashed(project.suite)), "defaults": hash_value(words)} | own | code


def resume_key(evaluation: Evaluation, *run_options: Any) -> str:
    project = evaluation.project
    settings = project.settings
    called = {name: settings.model(name) for _, name in settings.model_names()}
    models = {name: hashed(model) | describe_model(model, project.base_dir) for name, model in called.items()}
    files = [source for *_, source in settings.sources()]
    digest = digest_sources(files, project.base_dir, evaluation.inputs.today)
    contents = [*evaluation.inputs.image_hashes, *evaluation.inputs.chunks]
    code = [evaluation.code_hashes, checks_key(evaluation)]
    return hash_value([hashed(settings), models, prompt_hashes(evaluation), code, digest, *contents, run_options])


def hash_questions(suite: Suite, stage: str) -> str:
    """Names what a stage's scorers are asked, and how their scores make the overall one."""
    rubrics = {name: suite.rubrics_for(stage, name) for name in suite.scenarios}
    prompt = suite.quality_prompt if stage == "quality" else suite.judge_prompt
    wording = [prompt, _describe_texts(suite, stage)] if stage == "quality" or suite.needing_judge else None
    return hash_value(hashed([suite.scale, suite.overall, rubrics, wording]))


def _describe_judging(evaluation: Evaluation, stage: str) -> list[Any]:
    """What decides a stage's scores, whichever judge gives them."""
    checks = [scorer.identity() for scorer in evaluation.checks_of(stage)]
    versions = _check_versions(evaluation.project.suite) if checks else []
    return [hash_questions(evaluation.project.suite, stage), *checks, *versions]


def _check_versions(suite: Suite) -> list[str]:
    return sorted({f"{check.type} {VERSIONS[check.type]}" for check in suite.checks.values() if check.type in VERSIONS})


def checks_key(evaluation: Evaluation) -> str:
    """Names all that decides the scores of a suite of checks alone."""
    return hash_value(_describe_judging(evaluation, "judge"))


def scoring_key(evaluation: Evaluation, chosen: Collection[str]) -> str:
    """Names all that decides the raw scores of responses, but for the kinds of evidence that they bring."""
    judges = {judge.name: judge.identity() for judge in evaluation.judges["judge"] if judge.name in chosen}
    if not judges:
        return checks_key(evaluation)
    return hash_value([*_describe_judging(evaluation, "judge"), judges, evaluation.project.settings.judging.repeats])


def scoring_parts(evaluation: Evaluation, chosen: Collection[str]) -> dict[str, str]:
    """A hash of each thing that `scoring_key` is made from, by what a message calls it."""
    suite = evaluation.project.suite
    parts = {
        "the suite's scenarios": {name: entry.rubrics for name, entry in suite.scenarios.items()},
        "the suite's `scale`": suite.scale,
        "the suite's `overall`": suite.overall,
        "the suite's `judge_prompt`": suite.judge_prompt,
        CHECKS_CODE: [code for check in evaluation.checks_of("judge") for code in check.identity()],
        "`judging.repeats`": evaluation.project.settings.judging.repeats,
        "Saiten's own judge prompt": [_describe_texts(suite, "judge")[0], texts("scales")],
    }
    if versions := _check_versions(suite):
        parts[CHECKS_VERSION] = versions
    for code, rubric in suite.rubrics.items():
        parts[f'the rubric "{code}"'] = rubric
    for judge in evaluation.judges["judge"]:
        if judge.name in chosen:
            parts[f'the model, prompt, examples or code of the judge "{judge.name}"'] = judge.identity()
    return {name: hash_value(hashed(part)) for name, part in parts.items()}


def episode_parts(evaluation: Evaluation) -> dict[str, str]:
    """A hash of each thing that decides how hard an episode is, by what a message calls it.

    The tools' code is left out: it ships with the agent, so the gate and drift must test a change to it.
    """
    rules = evaluation.episodes
    if not rules:
        return {}
    project = evaluation.project
    entry = project.settings.environment
    user = rules.user
    parts = {
        "`environment`": entry and [entry.python, entry.mcp[1:]],
        "`user`": user and [describe_model(user.model, project.base_dir), user.prompt, user.entry.last_word],
        "`max_steps`": rules.max_steps,
    }
    return {name: hash_value(part) for name, part in parts.items()}


def selection_key(evaluation: Evaluation, stage: str) -> str:
    """Names all that the choice of a judge depends on. While it stays the same, so does the choice."""
    scoring = evaluation.project.settings.scoring(stage)
    labels = evaluation.inputs.labels[stage].as_read
    judges = evaluation.judges[stage]
    keys = labels.keys
    shown = {kind for case in labels.random_cases for judge in judges for kind in judge.evidence_shown(case)}
    return hash_value(
        [
            _describe_judging(evaluation, stage),
            describe_evidence(shown),
            [[judge.name, judge.identity()] for judge in judges],
            sorted((keys[row.case], row.rater or "", row.rubric, row.score) for row in labels.random_ratings),
            sorted(
                (keys[row.a], keys[row.b], row.rater or "", row.rubric, row.winner) for row in labels.random_preferences
            ),
            sorted(keys[row.case] for row in labels.ratings if row.selection == BALANCED),
            scoring.model_dump(include={"prefer_cheaper", "repeats", "calibrate", "label_scale"}),
            sorted(map(text_key, labels.random_cases)),  # a label's key may hold only the item and the system
            selected_by(evaluation.project, evaluation.inputs, stage),
            *filter(None, [scoring.panel_size]),
        ]
    )
