"""`publish`."""

from pathlib import Path

from ..errors import InputError
from .app import DEFAULT_CONFIG, Config, RunName, app


@app.command
def publish(
    *, config: Config = DEFAULT_CONFIG, run: RunName = None, to: str | None = None, bigquery: str | None = None
) -> None:
    """Send a run to TSV files or BigQuery. With neither option, to the project's `publish`.

    Parameters
    ----------
    to
        A folder, or an s3:// or gs:// URL. The files go in a folder named for the run.
    bigquery
        PROJECT.DATASET. A run that is there already is not added again.
    """
    from pydantic import ValidationError

    from ..delivery.results import find_run
    from ..readers.project import load_project
    from ..schemas.project import Publish
    from ..tasks import publishing

    if to is None and bigquery is None:
        project = load_project(config)
        places, base_dir = project.settings.publish, project.base_dir
        if places is None:
            raise InputError(f"Give --to DIR_OR_URL or --bigquery PROJECT.DATASET, or set `publish` in {config}.")
    else:
        try:
            places, base_dir = Publish(to=to, bigquery=bigquery), Path.cwd()
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"--{problem['loc'][0]}: {problem['msg'].removeprefix('Value error, ')}.") from None
    for line in publishing.publish(find_run(config, run), places, base_dir):
        print(line)
