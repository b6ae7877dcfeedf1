"""`report`."""

from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from .app import DEFAULT_CONFIG, Config, RunName, app


@app.command
def report(
    *, config: Config = DEFAULT_CONFIG, out: Path = Path("report.html"), run: RunName = None, base: str | None = None
) -> None:
    """Write a run's report: one HTML file that works offline.

    Parameters
    ----------
    out
        The file to write.
    base
        The id or name of a run to compare with, as `gate` does.
    """
    from ..delivery.files import writing_output
    from ..delivery.progress import say
    from ..delivery.report.changes import N_EXAMPLES
    from ..delivery.report.page import write_report
    from ..delivery.results import find_run
    from ..delivery.text_table import printable
    from ..readers.project import load_project
    from ..tasks.gate import compare

    shown, gate, suite = find_run(config, run), None, None
    if base is not None:
        base_run = find_run(config, base)
        try:
            gate = compare(base_run, shown, n_examples=N_EXAMPLES)
        except InputError as error:
            gate = str(error)
            say(f"Not compared with the base. {gate}")
    with suppress(InputError):  # the suite only spells out the codes, and a stored run outlives its project's files
        suite = load_project(config).suite
    with writing_output(out) as draft:
        write_report(shown, draft, suite if suite and suite.name == shown.manifest.suite else None, gate)
    print(printable(f"Report of run {shown.manifest.title}: {out}"))
