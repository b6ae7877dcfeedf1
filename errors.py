"""The two errors that a user is meant to see. Anything else is a bug in Saiten."""

import difflib
import importlib.util
import logging
import sys
from collections.abc import Iterable
from types import ModuleType

from .masking import mask

_warned: set[str] = set()


class _MaskedError(Exception):
    """Its message has no secret, wherever it is then printed, stored or sent."""

    def __init__(self, message: str = "") -> None:
        super().__init__(mask(message))


class InputError(_MaskedError):
    """Bad configuration or input. The message gives the place, the cause and the fix (exit code 2)."""


class MissingInput(InputError):
    """A file is missing or empty. The message quotes only its path, so an alert may give all of it."""


class EpisodeEnded(Exception):
    """A tool raises this to end its episode. `result` is the tool's result."""

    def __init__(self, result: object = "") -> None:
        super().__init__(result)
        self.result = result


class RunStopped(_MaskedError):
    """The run stopped early, and the same command resumes it (exit code 3)."""


class Interrupted(RunStopped):
    """Ctrl-C or SIGTERM stopped the run."""

    def __init__(self, message: str = "Interrupted.") -> None:
        super().__init__(message)


def warn_once(message: str) -> None:
    """Warn on stderr, unless that has been done since `forget_warnings`. One command reads the warehouse many times."""
    if message not in _warned:
        _warned.add(message)
        print(f"Warning: {mask(message)}", file=sys.stderr, flush=True)


def forget_warnings() -> None:
    _warned.clear()


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that suggests the closest valid name, or lists the valid names if none is close."""
    by_folded = {choice.casefold(): choice for choice in valid}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f'Did you mean "{by_folded[nearest[0]]}"?'
    choices = list(by_folded.values())
    if not choices:
        return "There are none to choose from."
    return f"Choose from: {', '.join(choices[:20])}{', ...' if len(choices) > 20 else ''}."


def quieten_prefect() -> None:
    """Stop Prefect from logging these errors as crashes. The command reports them, and the run's state holds them."""
    for logger in ("prefect.flow_runs", "prefect.task_runs"):
        logging.getLogger(logger).addFilter(_is_unreported)


def is_reported(kind: type) -> bool:
    """Whether an error of this kind is an outcome that the command explains, and so needs no traceback."""
    return kind.__module__.partition(".")[0] == "saiten" or kind.__name__ in ("FailedRun", "CancelledRun")


def _is_unreported(record: logging.LogRecord) -> bool:
    kind = type(record.exc_info[1] if record.exc_info else None)
    return not is_reported(kind) and not record.getMessage().startswith("Finished in state")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that an extra provides, or say how to install that extra."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'{purpose} needs the "{extra}" extra ({error.name} is not installed).\n'
            f"In a clone of Saiten, run: pip install '.[{extra}]'\n"
            f"Or from its git URL: pip install 'saiten[{extra}] @ git+URL'"
        ) from error


def require_extra(modules: Iterable[str], extra: str, purpose: str) -> None:
    """The same check without the import, for modules that load slowly or only in another process."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            import_extra(module, extra, purpose)
