"""`max_failure_rate`, which holds for each system as well as for each stage."""

from typing import Any

from ...schemas.project import Settings

_COUNTED = {"collect": "responses", "judge": "scores"}


def find_failing_systems(state: dict[str, Any], settings: Settings) -> dict[str, str]:
    """The systems that are over the limit in a run's `state`, each with a sentence that says so."""
    failing, limit = {}, settings.max_failure_rate
    for stage, counted in _COUNTED.items():
        for system, (n_failed, n_total) in sorted(state.get(stage, {}).get("failures", {}).items()):
            if n_total and n_failed / n_total > limit:
                failing.setdefault(
                    system,
                    f"For {system}, {n_failed:,} of {n_total:,} {counted} failed in the {stage} stage, which is over "
                    f"max_failure_rate ({limit:g}).",
                )
    return failing
