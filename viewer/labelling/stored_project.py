"""The project of a run that has no project file, as far as labelling needs it."""

from pathlib import Path

from ...readers.project import Project, make_project
from ...schemas.document import Arguments
from ...schemas.project import NoItems
from ...warehouse.run import Run


def restore_project(run: Run, base_dir: Path) -> Project:
    """Its suite, its label scale and the judges that are models. What was passed as a function or a table is gone."""
    config = run.manifest.config
    judging = config.get("judging", {})
    kept = {key: judging[key] for key in ("label_scale", "repeats") if key in judging}
    models = [judge for judge in judging.get("judges", []) if judge.get("model")]
    judges = [{key: judge[key] for key in ("name", "model", "prompt") if key in judge} for judge in models]
    settings = {
        "suite": config["suite"],
        "items": NoItems(test=None, sample=None),
        "models": config.get("models", {}),
        "judging": kept | {"judges": judges},
    }
    suite = run.manifest.inline_suite
    return make_project(Arguments(settings, {}), base_dir, suite_document=Arguments(suite, {}) if suite else None)
