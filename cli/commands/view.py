"""`view`."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from ..app import DEFAULT_CONFIG, Config, app


@app.command
def view(
    warehouse: str | None = None,
    /,
    *,
    config: Config = DEFAULT_CONFIG,
    run: str | None = None,
    port: Annotated[int | None, Parameter(validator=validators.Number(gte=0, lte=65535))] = None,
    no_open: bool = False,
    labels: Path | None = None,
) -> None:
    """Read, compare and label the stored runs in a browser. The first line of output is the address.

    Parameters
    ----------
    warehouse
        A warehouse's folder or URL, or another project's folder. By default this project's warehouse.
    run
        The id or name of the run to open. By default the list of runs is opened.
    port
        The port on 127.0.0.1. By default the first free one from 7310. 0 picks any.
    no_open
        Do not open a browser.
    labels
        The file that labels are saved to. By default viewer-labels.jsonl, beside the project file.
    """
    import threading
    import webbrowser

    from ...api import Results
    from ...readers.project import VIEWER_LABELS, locate_warehouse
    from ...viewer.serving import Viewer
    from ...viewer.site import Site
    from ...wording import printable

    if warehouse and config == DEFAULT_CONFIG:  # a project that is named in its place brings its rubrics too
        config = next(filter(Path.is_file, [Path(warehouse), Path(warehouse) / config]), config)
    location = locate_warehouse(config) if warehouse is None else Results(warehouse).location
    if warehouse and config == DEFAULT_CONFIG and Path(warehouse, "results").is_dir():  # where `saiten.evaluate` ran
        config = Path(warehouse) / config
    site = Site(location, config, labels or config.with_name(VIEWER_LABELS))
    site.warehouse.names_in("manifests")  # a bucket that cannot be reached is reported here, not in the browser
    viewer = Viewer(site, port, f"runs/{site.warehouse.find_run(run).run_id}" if run else "")
    with suppress(KeyboardInterrupt):  # the way to end it, and so no failure
        print(viewer.address, flush=True)
        print(printable(f"Serving {location}. Labels go to {site.labels_path}. Ctrl-C stops it."), file=sys.stderr)
        if not no_open:  # in a thread, since a browser may not return until it is closed
            threading.Thread(target=webbrowser.open, args=[viewer.opening_address], daemon=True).start()
        if not site.warehouse.bucket:  # where it would download a run that nobody has asked for
            threading.Thread(target=viewer.prepare, args=[run], daemon=True).start()
        viewer.serve()
    # Python would wait for a thread that is still comparing two large runs. A label is whole at every moment.
    deadline = threading.Timer(2, os._exit, [0])
    deadline.daemon = True
    deadline.start()
