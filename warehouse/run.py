"""A stored run, as Python code and the reports read it."""

from typing import TYPE_CHECKING, Any

from ..schemas.base import PASS_FAIL, SHARE, Scale
from ..schemas.check import CHECK_JUDGE
from ..schemas.state import Choice
from ..schemas.suite import OVERALL
from . import catalog
from .damage import DamagedFile
from .manifest import Manifest
from .newest import find_latest
from .sql import run_query
from .store import Warehouse

if TYPE_CHECKING:
    import pyarrow


class Run:
    """`saiten.Run`, in api.py, adds to it. Of this class, `run_id`, `status` and `sql` are public."""

    def __init__(self, warehouse: Warehouse, manifest: Manifest) -> None:
        self.warehouse = warehouse
        self.manifest = manifest
        self.publish_failure: str | None = None  # set only in the process that made the run
        self.report: str | None = None  # the report's path, also set only in that process

    def __repr__(self) -> str:
        return f"Run(run_id={self.run_id!r}, status={self.status!r})"

    @property
    def run_id(self) -> str:
        return self.manifest.run_id

    @property
    def status(self) -> str:
        return self.manifest.status

    @property
    def scale(self) -> Scale:
        return Scale(min=self.manifest.scale_min, max=self.manifest.scale_max)

    def scales(self, stage: str = "judge") -> dict[str, Scale]:
        """The scale of each of a stage's rubrics. One that is not listed is on the suite's scale."""
        return {
            row["rubric"]: Scale(min=row["scale_min"], max=row["scale_max"], is_pass_fail=row["is_pass_fail"])
            for row in self.manifest.rubrics
            if row["stage"] == stage
        }

    def scale_of(self, rubric: str = OVERALL, stage: str = "judge") -> Scale:
        """The scale of a rubric's scores. An overall score from 0 to 1 is a pass rate if every rubric is pass/fail."""
        scales = self.scales(stage)
        if rubric == OVERALL and self.scale == SHARE and set(scales.values()) == {PASS_FAIL}:
            return PASS_FAIL
        return scales.get(rubric, self.scale)

    def label_scale_of(self, rubric: str = OVERALL) -> Scale:
        """The scale of people's scores of responses. `label_scale` replaces the suite's, not a rubric's own."""
        given = self.manifest.config.get("judging", {}).get("label_scale")
        scale = self.scale_of(rubric)
        is_suites = rubric == OVERALL or scale.ends == self.scale.ends
        has_own = any(row.get("has_own_scale") for row in self.manifest.rubrics if row["rubric"] == rubric)
        return Scale.model_validate(given) if given is not None and is_suites and not has_own else scale

    @property
    def slices(self) -> list[str]:
        return self.manifest.config.get("slices", [])

    @property
    def is_latest(self) -> bool:
        """Whether the `latest.` views show it."""
        latest = find_latest(self.warehouse.runs())
        return latest is not None and latest.run_id == self.run_id

    @property
    def has_standings(self) -> bool:
        """Whether it has a leaderboard or metrics."""
        return bool(self.manifest.parts.keys() & {"leaderboard", "metrics"})

    @property
    def failed_check(self) -> str | None:
        """Why a run that finished still exits with 1."""
        if self.status == "failed":
            return self.manifest.status_detail
        return "\n".join(filter(None, [self.drift_alarm, self.publish_failure])) or None

    @property
    def drift_alarm(self) -> str | None:
        return self.manifest.state.drift.alarm

    @property
    def drift_warning(self) -> str | None:
        """That a change of judge or a damaged file left nothing to compare with, and what to do."""
        return self.manifest.state.drift.unwatched

    def require_drift_test(self) -> None:
        """Raise DamagedFile if a missing or damaged file kept the run from being tested for drift."""
        if self.manifest.state.drift.is_damaged:
            raise DamagedFile(self.drift_warning or "")

    def is_comparable_with(self, other: "Run") -> bool:
        return self.manifest.is_comparable_with(other.manifest)

    def find_changed_metrics(self, other: "Run") -> list[str]:
        """The metrics that the two runs have, and that were worked out by different rules."""
        ours, theirs = (run.manifest.state.judge.metric_versions for run in (self, other))
        changed = [name for name in ours | theirs if ours.get(name, 1) != theirs.get(name, 1)]
        for run in (self, other) if changed else ():
            measured = {row["metric"] for row in run.rows("metrics", ["metric"])}
            changed = [name for name in changed if name in measured]
        return changed

    def sql(self, query: str) -> "pyarrow.Table":
        """Query the whole warehouse, as `saiten sql` does. Here the `latest.` views show this run."""
        return catalog.query(self.warehouse, query, self.run_id)

    def query(self, name: str, /, **parameters: Any) -> list[dict[str, Any]]:
        """The rows of queries/`name`.sql, over views that hold this run alone."""
        with catalog.connect_to_runs(self.warehouse, [self.manifest]) as connection:
            return run_query(connection, name, **parameters)

    def rows(self, table: str, columns: list[str] | None = None, **wanted: list[Any]) -> list[dict[str, Any]]:
        """This run's rows of a small table. `wanted` is as in `Warehouse.rows`."""
        return list(self.warehouse.rows(self.manifest, table, columns, **wanted))

    def choice(self, stage: str) -> Choice | None:
        """The judge that a scoring stage chose, and why."""
        return self.manifest.state.scoring(stage).choice

    def chosen_judges(self, stage: str) -> list[str]:
        """The chosen judge, or the panel's judges. Empty where the stage chose none."""
        return self.manifest.state.scoring(stage).judges

    def calibration(self, stage: str = "judge") -> str | None:
        """The file that the final scores are calibrated on, if they are."""
        choice = self.choice(stage)
        return choice and choice.calibration

    @property
    def has_only_checks(self) -> bool:
        return {row["kind"] for row in self.manifest.rubrics if row["stage"] == "judge"} == {"check"}

    def final_scorers(self) -> list[str]:
        """Those whose `scores` of responses count: the chosen judges, and the checks."""
        has_checks = any(row["kind"] == "check" for row in self.manifest.rubrics)
        return list(dict.fromkeys([*self.chosen_judges("judge"), *([CHECK_JUDGE] if has_checks else [])]))
