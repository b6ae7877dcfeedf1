"""The tables that say what a run did."""

# pyright: reportInvalidTypeForm=false

from ..base import KINDS, REJUDGE, STAGES
from .base import Date, TableSchema, Timestamp, number, optional, required, row_number, trial_number


class Runs(TableSchema, view="runs"):
    """One row per run."""

    name: str = optional("The name given with --name.")
    kind: str = required("manual, scheduled, pr, student or rejudge.", isin=[*KINDS, REJUDGE])
    suite: str = required("The suite's name.")
    status: str = required(
        "running, stopped (or killed), failed (too many failures), partial (--until or --gate) or complete.",
        isin=["running", "stopped", "failed", "partial", "complete"],
    )
    status_detail: str = optional("Why it stopped or failed.")
    started_at: Timestamp = required("When it first started.")
    finished_at: Timestamp = optional("When it last ended; null while it runs.")
    git_sha: str = optional("The commit of the project's repository; null outside one.")
    is_dirty: bool = optional("Whether tracked files had uncommitted changes.")
    judging_hash: str = optional("A hash of the rubrics, judges, labels and chosen judge. All scores compare if equal.")
    tags: str = required("The --tag values, as a JSON object.")
    scale_min: float = required("The lowest score of the suite's scale.")
    scale_max: float = required("The highest score of the suite's scale.")
    cost_usd: float = number("What the run spent, with its resumes, audits and `explain`; null if a price is unknown.")
    config: str = required("The project file's settings, as JSON.")
    prompt_hashes: str = required("A hash of the suite and of each prompt file, as a JSON object.")
    versions: str = required("The versions of Saiten, Python and the main libraries, as a JSON object.")
    scoring_hash: str = optional("A hash of the rubrics and chosen scorers. Raw scores compare if it is equal.")
    rejudged_from: str = optional("For `saiten rejudge`, the id of the run whose items and responses it has.")
    date: Date = required("The day that it stands for: --date, or the day it was due, or else the day it started.")
    pruned_at: Timestamp = optional("When `saiten prune` erased its texts; null if it is whole.")


class Rubrics(TableSchema, view="rubrics", key="stage rubric"):
    """One row per rubric of the suite. A run with no rows here has every rubric on the scale in `runs`."""

    stage: str = required("judge, which scores responses, or quality, which scores items.", isin=["judge", "quality"])
    rubric: str = required("The rubric's code.")
    kind: str = required("How it is scored: judged, checklist or check.", isin=["judged", "checklist", "check"])
    scale_min: float = required("The lowest score of the scale on which its scores are stored.")
    scale_max: float = required("The highest score of that scale.")
    is_pass_fail: bool = required("Whether 1 is a pass and 0 a fail, so that a mean is a pass rate.")
    weight: float = required("Its weight in the overall score.", ge=0)
    is_required: bool = required("Whether failing it puts the overall score at the bottom of the scale.")
    has_own_scale: bool = optional("Whether the rubric sets its scale. If so, `label_scale` does not apply to it.")


class Stages(TableSchema, view="stages", key="stage"):
    """One row per finished stage."""

    stage: str = required("generate, quality, collect, judge, explain or export.", isin=STAGES)
    duration_s: float = required("Wall time of the attempt that finished it.", ge=0)
    n_total: int = required("How many items, responses or scores (one per response and rubric) it tried to get.", ge=0)
    n_failed: int = required("How many of those it did not get.", ge=0)
    n_calls: int = required("The model calls that it made.", ge=0)
    n_cached: int = required("The cached replies that it reused.", ge=0)
    cost_usd: float = number("What its calls cost; null if any of them has no known price.")


class Notices(TableSchema, view="notices", key="message"):
    """One row per warning in the run's summary."""

    stage: str = required("The stage that it concerns.", isin=STAGES)
    kind: str = required("A short code to filter on, such as unvalidated.")
    message: str = required("What happened and what to do, in plain words.")


class Failures(TableSchema, view="failures", key="row_id"):
    """One row per failure, whether a system's own or someone else's."""

    stage: str = required("The stage in which it happened.", isin=STAGES)
    item_id: str = optional("The item; null where one could not be generated.")
    system: str = optional("The system that was asked, or whose response was being scored.")
    judge: str = optional("The judge that was asked.")
    rubric: str = optional("The rubric left unscored.")
    kind: str = required("What went wrong, such as unreadable, off_scale, truncated, missing or timeout.")
    detail: str = required("The cause, followed by the raw reply where there was one.")
    raw_reply: str = optional("The raw reply alone.")
    row_id: int = row_number()
    trial: int = trial_number()


class Calls(TableSchema, view="calls", key="row_id"):
    """One row per model reply that the run used or paid for, and per program's answer that reported a cost."""

    stage: str = required("The stage that made the call.", isin=STAGES)
    model: str = required("The model, as the project file names it. For a program, the system.")
    served_model: str = optional("The model that the provider says it served.")
    input_tokens: int = optional("The tokens sent, by the provider's count.", ge=0)
    output_tokens: int = optional("The tokens returned, by the provider's count.", ge=0)
    cost_usd: float = number("0 for a cached reply; null where the price is unknown.")
    latency_ms: float = number("How long the provider took when the call was first made.")
    is_cached: bool = required("Whether the reply came from the cache, at no cost.")
    row_id: int = row_number()
    system: str = optional("The system that was asked, or whose response was judged.")
    item_id: str = optional("The item that the call was about; null while items are generated.")
    cache_key: str = optional("For a cached reply, its key in the journal.")
    trial: int = trial_number()
