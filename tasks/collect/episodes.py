"""What is checked before any episode begins."""

from ...errors import InputError
from ...parsing.values import is_empty
from ...prompts.question_parts import has_only_goal
from ...schemas.records import Item
from ..evaluation import Evaluation, locating


def check_episodes(evaluation: Evaluation) -> None:
    project = evaluation.project
    settings = project.settings
    if all(entry.file for entry in settings.systems):
        return
    scratch = evaluation.inputs.scratch
    for item in scratch.items(None if settings.export else "test"):
        if problem := _find_problem(item, has_user=bool(settings.user)):
            raise InputError(f"{scratch.place_of(item.item_id)}: {problem}")
    if not (evaluation.episodes and evaluation.episodes.environment):
        return
    for place, name in settings.model_names():
        if place[0] in ("systems", "user") and settings.model(name).batch:
            problem = f'"{name}" has `batch: true`, but an environment cannot wait a day for each step. Remove that.'
            raise project.error(place, problem)
    with locating(project, "environment"):
        evaluation.code_hashes["environment:"] = evaluation.episodes.environment.check()


def _find_problem(item: Item, has_user: bool) -> str | None:
    if not has_user:
        fix = 'Add `user: {model: NAME}` to play the user, or give the item an "input".'
        return f'has only a "goal", which no system is shown. {fix}' if has_only_goal(item) else None
    if is_empty(item.context.get("goal")):
        return 'has no "goal" for the simulated user. Add it, or map a column with `columns: {goal: YOUR_COLUMN}`.'
    return 'has "turns", but `user` plays the user. Remove one of the two.' if item.n_turns else None
