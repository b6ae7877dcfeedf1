"""What `saiten check` warns of in the models that a run would call."""

from datetime import date

from ...llm.advice import advise_on_model
from ...readers.inputs import Inputs
from ...readers.project import Project


def advise_on_models(project: Project, inputs: Inputs) -> list[str]:
    places = list(project.settings.model_names())
    judges = {name for place, name in places if "judges" in place}
    systems = {name for place, name in places if place[0] == "systems"}
    has_tools = bool(systems) and any(item.context.get("tools") for item in inputs.scratch.items())
    warnings = []
    for name in dict.fromkeys(name for _, name in places):
        model, gets_tools = project.settings.model(name), has_tools and name in systems
        warnings += advise_on_model(name, model, date.today(), is_judge=name in judges, gets_tools=gets_tools)
    return warnings
