"""The flow of `run --gate`: a run that stops once the verdict is settled, and that verdict."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from ..delivery.sections.gate import gate_text
from ..delivery.terminal.plan import describe_saving
from ..delivery.terminal.summary import summarise
from ..errors import InputError
from ..log import say
from ..schemas.comparison import GateResult
from ..tasks.compare.early import Gate, check_gate
from ..tasks.compare.gate import JudgedDifferently, compare
from ..tasks.run.finding import find_run
from ..tasks.run.lifecycle import Options
from ..warehouse.run import Run
from .loading import load_evaluation
from .pipeline import run_project
from .rehearsal import rehearse
from .rejudge import rejudge_run


@dataclass(frozen=True)
class GateOptions:
    """`--gate`, `--tolerance`, `--strict` and `--rejudge`."""

    base: str
    tolerance: float | None = None
    strict: bool = False
    rejudge: str | None = None


def run_gated(
    path: Path,
    options: Options,
    wanted: GateOptions,
    command: ExitStack,
    webhook_env: str | None = None,
    describe: Callable[[Run], str] = summarise,
) -> tuple[str, int]:
    """Returns what to print, and the gate's exit code. Close `command` once the verdict has been given."""
    if options.until not in (None, "judge", "explain"):
        raise InputError(f"--gate ends with the judge stage, so it cannot go with --until {options.until}.")
    if options.kind == "scheduled":
        raise InputError("--gate cannot go with --kind scheduled: drift is measured on all the items.")
    if wanted.rejudge not in (None, wanted.base):
        raise InputError(f"--rejudge {wanted.rejudge}: with --gate, it must name the gate's base, {wanted.base}.")
    base = find_run(path, wanted.base)
    options = replace(options, until=options.until or "explain", gate_base=base.run_id)
    if options.name and options.name == base.manifest.name:
        raise InputError(f"--name {options.name} is the base's name. Give this run another name.")
    if wanted.rejudge:  # before the run where that can be known, so that the webhook hears of no refusal
        try:
            check_gate(load_evaluation(path, when=options.when), Gate(base, wanted.tolerance))
        except JudgedDifferently:
            base = _rejudge(path, base)

    def run_against(base: Run) -> tuple[Run, GateResult]:
        with ExitStack() as attempt:  # an attempt that gives no verdict lets go of its run, for the next to resume
            run = run_project(path, options, webhook_env, gate=Gate(base, wanted.tolerance), command=attempt)
            result = compare(base, run, wanted.tolerance)
            command.enter_context(attempt.pop_all())
        return run, result

    try:
        run, result = run_against(base)
    except JudgedDifferently:  # new labels chose another judge, or equal responses got other scores
        if not wanted.rejudge:
            raise
        run, result = run_against(_rejudge(path, base))
    left = []
    if run.manifest.is_sampled:
        left, _ = rehearse(load_evaluation(path, when=options.when), options, run.manifest)
    sections = [describe(run), gate_text(result), describe_saving(run, left)]
    return "\n\n".join(sections), result.exit_code(wanted.strict)


def _rejudge(path: Path, base: Run) -> Run:
    say(f"Run {base.manifest.title} was judged differently, and is rejudged.")
    return rejudge_run(path, base.run_id, base.manifest.name)
