"""A rehearsal cannot choose by scores that are not cached, so it takes the most expensive judge or teacher."""

from dataclasses import replace

from ...llm.cost.prices import find_price
from ...readers.project import Project
from ...schemas.entries import Entry
from ...schemas.project import BEST_PER_RUBRIC, Export
from ...schemas.state import Choice, TeacherChoice
from ..export.teachers import find_able_systems, find_earlier_teacher_choice
from ..run.stage import ActiveRun, Stage
from ..validate.labelled import panel_members


def assume_judge(stage: Stage, choice: Choice) -> Choice:
    """The choice as it is, unless it has just been made on a labelled sample whose requests were not sent."""
    if stage.name not in stage.run.guessed_stages or choice.made_in != stage.run.manifest.run_id:
        return choice
    candidates = stage.run.inputs.judges[stage.name]
    names = panel_members(stage.run.judges(stage.name)) if choice.is_panel else candidates
    dearest = sorted(names, key=lambda name: -_price_of(stage.project, candidates[name]))
    choice = replace(choice, judges=dearest[: len(choice.judges)], calibration=None)
    stage.state.scoring(stage.name).choice = choice
    return choice


def assume_teachers(run: ActiveRun, settings: Export) -> TeacherChoice:
    """Those of an earlier run, or else the one that is named, or else the most expensive."""
    earlier = find_earlier_teacher_choice(run, settings)
    prices = {name: _price_of(run.project, entry) for name, entry in run.inputs.systems.items()}
    choice = TeacherChoice(settings.teacher)
    for scenario, able in find_able_systems(run).items():
        likely = sorted(able, key=lambda name: (name != settings.teacher, -prices[name]))
        teachers = [name for name in earlier.teachers.get(scenario, []) if name in able]
        teachers = teachers or (likely if settings.teacher == BEST_PER_RUBRIC else likely[:1])
        choice.teachers[scenario] = teachers
        foils = [name for name in (earlier.foils.get(scenario, ""), *likely) if name in able and name not in teachers]
        if "dpo" in settings.formats and foils:
            choice.foils[scenario] = foils[0]
    return choice


def _price_of(project: Project, entry: Entry) -> float:
    model = project.model_of(entry)
    if model is None:
        return -1
    price = find_price(model)
    return price.input + price.output if price else float("inf")
