"""`init` and `demo`."""

import sys
from pathlib import Path
from typing import Literal

from ...errors import InputError
from .. import scaffold
from ..app import DEFAULT_CONFIG, app


@app.command
def init(
    folder: Path = Path(),
    /,
    *,
    suite: str | None = None,
    from_: Path | None = None,
    ci: Literal["github", "prefect", "cloud-batch"] | None = None,
) -> None:
    """Write a new project. With no options it is a small one that runs with no key. No file is overwritten.

    Parameters
    ----------
    folder
        The folder to write it in, which is created if needed.
    suite
        A built-in suite, the path of a suite file, `agent` for an agent whose tools really run, or `custom` for an
        editable suite that compares two models with a judge. With --from, the default is `custom`.
    from_
        Your own file of items. Its columns are mapped to Saiten's in the project file, each with the reason.
    ci
        Also write a GitHub Actions workflow that evaluates labelled pull requests: on GitHub's runner, on a Prefect
        worker or on Google Cloud Batch. If the project is there already, only the workflow's files are written.
    """
    from ...wording import printable

    if ci and from_:
        raise InputError("--from cannot be combined with --ci. Run init with --from first, and then with --ci.")
    if ci:
        from ..ci_scaffold import start_with_ci

        print(printable(start_with_ci(ci, suite, folder)))
        return
    files = scaffold.project_files(suite, folder, from_)
    written = scaffold.start_project(folder, files)
    print(printable(scaffold.describe_start(folder, files, written, from_)))


@app.command
def demo(folder: Path = Path("saiten-demo"), /) -> int:
    """Write a small project and run all five stages on local models. It needs no key.

    Parameters
    ----------
    folder
        Where the project goes. If the demo is there already, it is run again with any edits you have made.
    """
    from ...delivery.terminal.summary import summarise
    from ...flows.pipeline import run_project
    from ...tasks.run.lifecycle import Options
    from ...wording import printable

    print(printable(scaffold.start_demo(folder)), file=sys.stderr)
    result = run_project(folder / DEFAULT_CONFIG, Options())
    print(summarise(result))
    ending = scaffold.describe_demo(folder)
    if ending:
        print(f"\n{printable(ending)}")
    return int(result.status == "failed")
