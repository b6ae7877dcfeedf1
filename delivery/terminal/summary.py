"""What a run prints when it ends, and what `saiten judges` and `saiten audit` print of it."""

from collections import Counter

from ...sharing import is_output_shared, may_share_texts, shared_failure, shared_status_detail
from ...warehouse.catalog import FILE_NAME
from ...warehouse.run import Run
from ...wording import count, listed
from ..blocks import Block, Section, Sentence
from ..markdown import to_markdown
from ..sections.activity import describe_calls, describe_failures, describe_items, describe_retries, headline, notices
from ..sections.audits import audits
from ..sections.drift import drift
from ..sections.endings import endings
from ..sections.failure_kinds import count_kinds
from ..sections.judges import STAGE_SUBJECTS, StageJudges
from ..sections.leaderboard import leaderboard, metrics, standings
from ..sections.leads import describe_human_lead
from ..sections.slices import slices_that_stand_out
from ..sections.trials import reliability, trials
from ..sections.win_rates import describe_pairwise_judge, win_rates
from ..text import to_text


def summarise(run: Run) -> str:
    if is_output_shared():
        return summarise_for_sharing(run)
    return _summary(run, run.manifest.status_detail, Section("Warnings:", notices(run)), run.publish_failure)


def summarise_for_sharing(run: Run) -> str:
    """The summary without what may quote a user's text: the causes of failures, and the wording of warnings."""
    if may_share_texts():
        return summarise(run)
    kinds = Counter(row["kind"] for row in run.rows("notices"))
    counts = listed([f"{number} {kind}" for kind, number in kinds.items()])
    warnings = counts and f"Warnings: {counts}. The `notices` view has them."
    return _summary(run, shared_status_detail(run.manifest), warnings, shared_failure(run.publish_failure or ""))


def _summary(run: Run, status_detail: str | None, warnings: Block | str, publish_failure: str | None) -> str:
    choices = (StageJudges(run, stage).describe_choice() for stage in STAGE_SUBJECTS)
    return to_text(
        Section("", run.drift_alarm, headline(run, status_detail)),
        reliability(run),
        leaderboard(run),
        describe_human_lead(run),
        slices_that_stand_out(run),
        win_rates(run),
        *trials(run),
        endings(run),
        count_kinds(run),
        _drift(run),
        metrics(run),
        Section("", describe_items(run), *choices, describe_failures(run), describe_retries(run), describe_calls(run)),
        warnings,
        Sentence(_places(run), "verbatim"),
        Sentence(publish_failure or "", "verbatim"),
    )


def leaderboard_markdown(run: Run) -> str:
    return to_markdown(Section(f"Run {run.manifest.title}", *standings(run), notices(run)))


def describe_judges(run: Run) -> str:
    blocks = []
    for stage in STAGE_SUBJECTS:
        judges = StageJudges(run, stage)
        if judges.choice:
            blocks += [judges.describe_choice(), *judges.tables(), judges.cautions()]
    blocks += filter(None, [describe_pairwise_judge(run)])
    if not blocks:
        return to_text(f"Run {run.manifest.title} has judged nothing. Add `judging: {{judges: [...]}}`, and run again.")
    return to_text(f"Run {run.manifest.title}", *blocks)


def describe_audits(run: Run) -> str:
    return to_text(f"Audits of run {run.manifest.title}, on a scale of {run.scale}", *audits(run))


def _drift(run: Run) -> Section | str:
    if "drift" in run.manifest.config and run.manifest.kind != "scheduled":
        return "Drift is not checked: only scheduled runs are compared. To make one now, add --kind scheduled."
    warning, _, command = (run.drift_warning or "").rpartition("\n")
    return Section("", drift(run), warning, Sentence(command, "verbatim"))


def _places(run: Run) -> str:
    lines = [f"Results: {run.warehouse.location if run.warehouse.bucket else run.warehouse.url(FILE_NAME)}"]
    if run.report:
        lines.append(f"Report:  {run.report}")
    export = run.manifest.state.export
    if export.folder:
        files = [
            count(file.n_rows, f"{form.upper()} example") + (", unchanged" if file.same_as else "")
            for form, file in export.files.items()
        ]
        lines.append(f"Export:  {run.warehouse.url(export.folder)} ({'; '.join(files)})")
    views = ["failures"] if run.status == "failed" else ["leaderboard_by_scenario", "comparisons", "item_metrics"]
    view = next((name for name in views if name in run.manifest.parts), "items")
    source = f"latest.{view}" if run.is_latest else f"{view} where run_id = '{run.run_id}'"
    return "\n".join([*lines, f'Try:     saiten sql "from {source}"'])
