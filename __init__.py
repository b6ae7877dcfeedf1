"""Evaluate LLM systems with checks and LLM judges, and see how far the result can be trusted."""

from typing import TYPE_CHECKING

from .errors import EpisodeEnded, InputError, RunStopped
from .limits import collecting_rarely

if TYPE_CHECKING:
    from .api import Results, Run, evaluate, rejudge, run
    from .api import open as open

# `open` is left out, so that `from saiten import *` does not hide the built-in one.
__all__ = ["EpisodeEnded", "InputError", "Results", "Run", "RunStopped", "evaluate", "rejudge", "run"]


def __getattr__(name: str) -> object:
    """The interface is imported on first use, so that the command line starts quickly."""
    if name not in (*__all__, "open"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with collecting_rarely():
        from . import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return [*__all__, "open"]
