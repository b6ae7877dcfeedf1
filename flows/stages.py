"""The stages."""

from contextlib import closing

from ..tasks.collect.responses import (
    collect_test_responses,
    committed_failures,
    committed_responses,
    count_committed_responses,
)
from ..tasks.compare.early import Gate, drop_sample, is_settled, take_samples
from ..tasks.generate.items import generate_items, load_committed_items, store_file_items
from ..tasks.generate.quality import drop_low_items, score_items
from ..tasks.judge.averaging import record_averaging
from ..tasks.judge.leaderboard import write_leaderboards
from ..tasks.judge.metrics import write_metrics
from ..tasks.judge.responses import choose_checks, record_hashes, rehearse_scoring, score_responses
from ..tasks.judge.score_table import ScoreTable
from ..tasks.judge.slices import write_slices
from ..tasks.pairwise.ranking import rank_pairwise
from ..tasks.rehearsal.assuming import assume_judge, assume_teachers
from ..tasks.run.lifecycle import Options
from ..tasks.run.stage import ActiveRun
from ..tasks.validate.choosing import choose_judge
from ..tasks.validate.labelled import attach_live_evidence, write_labels
from ..warehouse.run import Run
from .orchestration.engine import stage_flow


@stage_flow("generate")
def generate(run: ActiveRun) -> None:
    """Write the items, or take them from the user's file."""
    with run.stage("generate") as stage:
        settings = run.project.settings.items.generate
        if settings:
            generate_items(stage, settings)
        else:
            store_file_items(stage)


@stage_flow("quality")
def quality(run: ActiveRun) -> None:
    """Score every item with the judge closest to the labels, and set the poor ones aside."""
    assert run.project.settings.quality
    with run.stage("quality") as stage:
        choice = assume_judge(stage, choose_judge(stage))
        means = score_items(stage, choice)
        drop_low_items(stage, means, run.project.settings.quality.min_score)


@stage_flow("collect")
def collect(run: ActiveRun) -> None:
    """Have every system answer every test item."""
    with run.stage("collect") as stage:
        collect_test_responses(stage)


@stage_flow("judge")
def judge(run: ActiveRun) -> None:
    """Score every response with the judge closest to the labels, rank the systems, and work out the metrics."""
    with run.stage("judge") as stage:
        attach_live_evidence(run.inputs, committed_responses(run))
        inputs = record_averaging(stage)
        if run.inputs.judges["judge"] or stage.suite.checks:
            choice = assume_judge(stage, choose_judge(stage)) if run.inputs.judges["judge"] else choose_checks(stage)
            responses = committed_responses(run)
            total = count_committed_responses(run)
            if run.is_rehearsal and run.project.settings.stages[-1] == "judge":  # no later stage reads the scores
                rehearse_scoring(stage, choice, responses, total)
                rank_pairwise(stage, inputs)
                return
            table = ScoreTable(stage, score_responses(stage, choice, responses, total, committed_failures(run)), inputs)
            write_leaderboards(stage, table)
            write_slices(stage, table)
            record_hashes(stage, choice, not table.has_text.all())
            failed = table.failed
        else:
            write_labels(stage)
            write_slices(stage, None)
            failed = ()
        rank_pairwise(stage, inputs)
        if not run.is_rehearsal:  # metrics make no call, and some take minutes
            write_metrics(stage, failed)


@stage_flow("explain")
def explain(run: ActiveRun) -> None:
    """Sort the low-scoring responses into kinds of failure."""
    from ..tasks.explain.sorting import sort_failures

    with run.stage("explain") as stage:
        stage.replaced.add("failure_kinds")
        stage.write("failure_kinds", sort_failures(stage))


@stage_flow("export")
def export(run: ActiveRun) -> None:
    """Have the best systems answer the train items, and write the good answers as a training set."""
    from ..delivery.data_card import write_data_card
    from ..tasks.export.answer_pool import AnswerPool
    from ..tasks.export.answers import ask_teachers, judge_answers
    from ..tasks.export.examples import Examples
    from ..tasks.export.files import write_export
    from ..tasks.export.teachers import choose_teachers

    settings = run.project.settings.export
    assert settings
    is_guessed = run.guessed_stages & {"collect", "judge"}
    teacher_choice = assume_teachers(run, settings) if is_guessed else choose_teachers(run, settings)
    with run.stage("export") as stage, closing(AnswerPool()) as pool:
        dropped = ask_teachers(stage, teacher_choice, pool)
        judge_answers(stage, pool)
        if run.is_rehearsal:
            return
        write_export(stage, settings, Examples(stage.suite, settings, teacher_choice, pool), dropped)
        write_data_card(Run(run.warehouse, run.manifest), settings, stage.state.export)


def settle_early(run: ActiveRun, gate: Gate) -> bool:
    """Collect and judge larger and larger samples of the test items. Returns whether one settled the gate."""
    with closing(take_samples(run, gate)) as samples:
        for _ in samples:
            collect(run)
            judge(run)
            if is_settled(run, gate):
                return True
    return False


_FLOWS = {
    "generate": generate,
    "quality": quality,
    "collect": collect,
    "judge": judge,
    "explain": explain,
    "export": export,
}


def run_stages(run: ActiveRun, options: Options, gate: Gate | None = None) -> None:
    """The stages that the run has left. With a gate, it ends as soon as a sample settles the verdict."""
    stages = options.list_stages(run.project.settings)
    for name in stages:
        if name == "collect":
            if gate and settle_early(run, gate):
                if "explain" in stages:
                    explain(run)
                return
            drop_sample(run)
        _FLOWS[name](run)
        load_committed_items(run)
