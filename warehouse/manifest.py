"""A manifest: the whole state of one run at one moment. Only a run's newest manifest is read."""

import datetime as dt
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from ..errors import InputError
from ..schemas.nightly import Schedule
from ..schemas.state import RunState

FORMAT_VERSION = 2
SAMPLED_STAGES = ("collect", "judge", "explain")


class Manifest(BaseModel):
    """The fields from `name` on are the run's row in the `runs` view."""

    format_version: int = FORMAT_VERSION
    release: str | None = None  # the earlier one that began the run, if any. It is for migrations.py alone
    run_id: str
    sequence: int = 0
    resume_key: str
    stages: list[str] = []  # the finished ones
    parts: dict[str, list[str]] = {}  # by table, relative to the warehouse
    part_checksums: dict[str, str] = {}  # by part
    serial: int | None = None  # its place in the order in which the warehouse's runs began, whatever the clock said
    state: RunState = RunState()
    rubrics: list[dict[str, Any]] = []  # its rows of the `rubrics` view
    inline_suite: dict[str, Any] | None = None  # the suite, if it was passed from Python and so is in no file
    due_at: datetime | None = None  # when a schedule was due to start it, if one did
    is_dated: bool = False  # whether a schedule or `--date` gave its date, and not the clock

    name: str | None = None
    kind: str
    suite: str
    status: str = "running"
    status_detail: str | None = None
    started_at: datetime
    finished_at: datetime | None = None
    git_sha: str | None = None
    is_dirty: bool | None = None
    judging_hash: str | None = None
    scoring_hash: str | None = None
    rejudged_from: str | None = None
    pruned_at: datetime | None = None
    tags: dict[str, str] = {}
    scale_min: float
    scale_max: float
    cost_usd: float | None = None
    config: dict[str, Any]
    prompt_hashes: dict[str, str]
    versions: dict[str, str]
    date: dt.date  # the day that it stands for

    @property
    def schedule(self) -> Schedule | None:
        """It was validated before it was stored."""
        return Schedule.model_construct(**self.config["schedule"]) if self.config.get("schedule") else None

    @property
    def path(self) -> str:
        return f"manifests/{self.run_id}.{self.sequence:06d}.json"

    @property
    def title(self) -> str:
        return f"{self.name} ({self.run_id})" if self.name else self.run_id

    @property
    def all_parts(self) -> list[str]:
        return [part for parts in self.parts.values() for part in parts]

    @property
    def original_kind(self) -> str:
        """The kind of the run that collected its responses."""
        return self.state.original_kind or self.kind

    @property
    def is_sampled(self) -> bool:
        return self.state.sample is not None

    @property
    def whole_stages(self) -> list[str]:
        """The finished stages that covered all their items."""
        return [stage for stage in self.stages if not (self.is_sampled and stage in SAMPLED_STAGES)]

    @property
    def is_resumable(self) -> bool:
        return self.status in ("running", "stopped", "partial")

    def is_comparable_with(self, other: "Manifest") -> bool:
        """Whether their raw scores are."""
        return self.scoring_hash == other.scoring_hash or self.judging_hash == other.judging_hash

    def require_texts(self, purpose: str) -> None:
        """Raise InputError if the run was pruned. `purpose` ends the sentence "It cannot be ..."."""
        if self.pruned_at:
            raise InputError(
                f"Run {self.title} was pruned on {self.pruned_at:%Y-%m-%d}, so its texts are gone and it cannot be "
                f"{purpose}. Name another run. Its scores are still in `saiten runs` and `saiten sql`."
            )

    @property
    def is_mainline(self) -> bool:
        return self.kind in ("manual", "scheduled")

    @property
    def has_finished(self) -> bool:
        """Whether it reached its end, failed or not."""
        return self.status in ("complete", "failed")
