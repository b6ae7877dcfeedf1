"""Whether a run has failed. `max_failure_rate` holds for each stage, and for each system in it."""

from ...warehouse.run import Run
from .causes import list_causes
from .stage import ActiveRun

_COUNTED = {"collect": "responses", "judge": "scores"}


def explain_failure(run: ActiveRun, only_stage: str | None = None) -> str | None:
    """The counts, and then a line for each cause, which may quote a user's text. None if the run has not failed."""
    limit = run.project.settings.max_failure_rate
    stored = Run(run.warehouse, run.manifest)
    # A sample's failures are for the gate to weigh, and a response that is unsorted still has its score.
    stages = [name for name in run.manifest.whole_stages if only_stage in (None, name) and name != "explain"]

    def describe(stage: str, n_failed: int, n_total: int, what: str = "") -> str:
        counts = f"{n_failed:,} of {n_total:,} {what}".strip()
        return f"{counts} failed in the {stage} stage, which is over max_failure_rate ({limit:g})."

    for row in run.warehouse.rows(run.manifest, "stages", stage=stages):
        stage = row["stage"]
        if row["n_failed"] > limit * row["n_total"]:
            return "\n".join([describe(stage, row["n_failed"], row["n_total"]), *list_causes(stored, {stage: None})])
        if stage == "collect" and not row["n_total"]:
            return "No test item was left to ask. The `items` view says why each was dropped."
    sentences = {}  # by system, about the first stage in which it is over the limit
    systems = {}
    for stage in filter(_COUNTED.__contains__, stages):
        for system, (n_failed, n_total) in sorted(run.manifest.state.of(stage).failures.items()):
            if n_total and n_failed / n_total > limit and system not in sentences:
                sentences[system] = f"For {system}, {describe(stage, n_failed, n_total, _COUNTED[stage])}"
                systems.setdefault(stage, []).append(system)
    return "\n".join([" ".join(sentences.values()), *list_causes(stored, systems)]) if sentences else None
