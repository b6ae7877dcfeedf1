"""The entry point: errors become messages and exit codes. Commands import what they need, so help is quick."""

import gc
import os
import signal
import sys
import traceback

from cyclopts import CycloptsError

from .. import log
from ..delivery.terminal.progress import Stderr
from ..errors import InputError, RunStopped, forget_warnings
from ..limits import GC_THRESHOLD
from ..masking import mask
from .app import app
from .commands import (  # noqa: F401 (importing them registers them)
    audit,
    ci,
    erase,
    explain,
    gate,
    nightly,
    publish,
    query,
    report,
    review,
    run,
    runs,
    start,
    train,
    view,
)
from .streams import set_up_streams


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":
        # Under LC_ALL=C no file with a Japanese name could be opened, and UTF-8 mode can only be set at start-up.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    set_up_streams()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a stopped container ends a run as Ctrl-C does
    gc.set_threshold(GC_THRESHOLD)
    try:
        code = dispatch(sys.argv[1:])
    except Exception:  # Python would exit with 1, which CI reads as a regression
        code = _report(f"{traceback.format_exc()}Saiten crashed. This is a bug: report it with the lines above.", 4)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a finished run that exits as killed would be retried, and paid for
    gc.freeze()  # or Python searches every loaded module for garbage as it exits
    sys.exit(code)


def dispatch(arguments: list[str]) -> int:
    """Run a command line. Returns its exit code."""
    # Bytes that the locale cannot decode arrive as surrogates, which can be neither stored nor queried.
    arguments = [argument.encode("utf-8", "surrogateescape").decode("utf-8", "replace") for argument in arguments]
    forget_warnings()
    log.audience = Stderr()
    try:
        return app(arguments, exit_on_error=False) or 0
    except CycloptsError:
        return 2
    except InputError as error:
        return _report(str(error), 2)
    except RunStopped as error:
        from ..sharing import is_output_shared, shared_error

        cause = shared_error(error) if is_output_shared() else error
        return _report(f"Stopped early: {cause}\nEvery reply so far is kept. The same command resumes.", 3)
    except KeyboardInterrupt:
        return _report("Interrupted.", 3)


def _report(message: str, code: int) -> int:
    from ..wording import printable

    print(printable(mask(message)), file=sys.stderr)
    return code
