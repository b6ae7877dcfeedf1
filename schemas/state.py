"""What a run keeps in its manifest for later stages and later runs, such as the judge that it chose."""

from dataclasses import dataclass, field

from pydantic import BaseModel


@dataclass(frozen=True)
class Choice:
    """The judge or panel whose scores are final."""

    key: str
    judges: list[str]
    reason: str
    is_panel: bool = False
    made_in: str | None = None  # the run
    calibration: str | None = None  # the file that it is fitted on
    calibration_refusal: str | None = None
    metric: str | None = None  # the figure that the candidates were ranked by
    live_evidence: list[str] = field(default_factory=list)  # the kinds that the labels took from live systems

    @property
    def name_and_kind(self) -> tuple[str, str]:
        return ("panel", "panel") if self.is_panel else (self.judges[0], "judge")


@dataclass
class TeacherChoice:
    """Who answers the train items. A contest is a scenario, or with best_per_rubric a rubric."""

    rule: str
    winners: dict[str, str] = field(default_factory=dict)  # by contest
    ties: dict[str, list[str]] = field(default_factory=dict)  # by contest: those that its winner does not beat
    teachers: dict[str, list[str]] = field(default_factory=dict)  # by scenario
    foils: dict[str, str] = field(default_factory=dict)  # by scenario: the weakest, for DPO's second answer
    unable: list[str] = field(default_factory=list)  # recorded systems that lack the train items of a scenario
    untested: list[str] = field(default_factory=list)  # contests whose winner stays, with no test score in this run

    def cautions(self) -> dict[str, str]:
        """Where a teacher may not be the best system: each notice's message, by its kind."""
        unable = ", ".join(self.unable)
        untested = ", ".join(f"{self.winners[name]} in {name}" for name in self.untested)
        messages = {
            "cannot_teach": unable
            and f"In some or all scenarios {unable} could not be a teacher, having no recorded answer to a train item.",
            "untested_teacher": untested
            and f"A teacher that an earlier run chose is kept, though it has no test score in this run: {untested}.",
        }
        return {kind: message for kind, message in messages.items() if message}

    def asked(self, scenario: str) -> list[str]:
        return [*self.teachers.get(scenario, []), *filter(None, [self.foils.get(scenario)])]


@dataclass(frozen=True)
class AveragingRule:
    """How a run's scores are averaged, and what makes two of its items repeats."""

    average: str = "scenarios"
    columns: list[str] = field(default_factory=list)  # those that a system is given
    fields: dict[str, list[str]] = field(default_factory=dict)  # for a scenario whose prompt makes the input from them


class ChosenExamples(BaseModel):
    """The labelled texts that one judge is shown."""

    mistakes: dict[str, int]
    digest: str


# Why a train item or an answer is left out of an export.
DROP_REASONS = {
    "exact_copy": "generated items that copied another",
    "near_copy": "generated items that nearly copied another",
    "unsupported": "generated items whose quotation is not in their passage",
    "mentions_passage": "generated items that speak of their passage",
    "wrong_language": "generated items in another language than their passage",
    "low_quality": "items under quality.min_score",
    "leaked": "items that copy a test item",
    "no_teacher": "items of a scenario with no teacher",
    "failed": "answers that the system failed to give",
    "cut_off": "answers that were cut off",
    "refused": "refusals",
    "empty": "empty answers",
    "broken_call": "answers whose tool call is not valid JSON",
    "failed_required": "answers that fail a required rubric",
    "failed_episode": "episodes that did not pass",
    "other_opening": "pairs of episodes that the user opened in different words",
    "unscored": "answers that the judge failed to score",
    "low_score": "answers under export.min_score",
    "no_pair": "items with fewer than two scored answers",
    "small_margin": "pairs closer than export.min_margin",
    "repeated": "repeats of an earlier row",
}


class ExportedFile(BaseModel):
    """One format of an export."""

    digest: str
    same_as: str | None  # the earlier run whose files have the same rows
    json_columns: list[str] = []
    n_rows: int
    counts: list[tuple[str, str, str, int]]  # rows by scenario, language and teacher
    dropped: dict[str, int]
    sizes: list[int | None]  # of the JSONL and the Parquet file


class StageState(BaseModel):
    """What every stage counts."""

    failures: dict[str, tuple[int, int]] = {}  # by system: how many failed, and of how many
    retries: dict[str, int] = {}  # by the system or the model that was asked


class GenerateState(StageState):
    key: str | None = None  # names all that generated items are made from
    count: int = 0


class ScoringState(StageState):
    choice: Choice | None = None
    examples: dict[str, ChosenExamples] = {}  # by a hash of the judge
    evidence: list[str] = []  # the kinds that the judge was shown
    scoring_key: str | None = None
    scoring_parts: dict[str, str] = {}  # a hash of each part of that key, to say which one differs
    averaging: AveragingRule = AveragingRule()
    check_types: dict[str, str] = {}  # by rubric
    metric_versions: dict[str, int] = {}  # by metric. One that is not listed has version 1

    @property
    def judges(self) -> list[str]:
        """The chosen judge, or the panel's judges. Empty where the stage chose none."""
        return self.choice.judges if self.choice else []

    @property
    def selection_key(self) -> str | None:
        return self.choice and self.choice.key


class ExplainState(StageState):
    rule: str | None = None  # which responses are low-scoring, in words. None if the run was not sorted
    key: str | None = None  # names the kinds and the model. None if no response needed them
    n_commands: int = 0  # how often `saiten explain` reached its end


class ExportState(StageState):
    folder: str = ""
    files: dict[str, ExportedFile] = {}  # by format
    dropped: dict[str, int] = {}  # by reason
    min_margin: float | None = None


class GateSample(BaseModel):
    """The part of its test items that `--gate` has given a run."""

    n_asked: int
    n_items: int
    n_looks: int
    max_failure_rate: float


class DriftState(BaseModel):
    dropped: list[str] = []  # the systems whose scores fell
    alarm: str | None = None
    unwatched: str | None = None  # why there was nothing to compare with, and what to do
    is_damaged: bool = False  # whether a missing or damaged file prevented the test


class ItemColumns(BaseModel):
    """What a run keeps about its item files, so that it can be rejudged without them."""

    withheld: list[str] = []


class RunState(BaseModel):
    generate: GenerateState = GenerateState()
    quality: ScoringState = ScoringState()
    collect: StageState = StageState()
    judge: ScoringState = ScoringState()
    explain: ExplainState = ExplainState()
    export: ExportState = ExportState()
    teachers: TeacherChoice | None = None
    sample: GateSample | None = None
    drift: DriftState = DriftState()
    n_audits: int = 0  # those that reached their end
    item_columns: ItemColumns = ItemColumns()
    episode_parts: dict[str, str] = {}  # a hash of each thing but the agent that its episodes were played with
    night_key: str = ""  # of a scheduled run: the resume key that it would have without a name
    original_kind: str | None = None  # of a rejudged run: the kind of the run that collected its responses
    failed_answers: list[tuple[str, str, str]] = []  # of a pruned run, from `find_failed_answers`

    def of(self, stage: str) -> StageState:
        return getattr(self, stage)

    def scoring(self, stage: str) -> ScoringState:
        return self.quality if stage == "quality" else self.judge

    def changed(self, **changes: object) -> "RunState":
        return self.model_copy(update=changes)
