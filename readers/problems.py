"""Collecting what is wrong with a file's rows, so that one attempt shows more than the first."""

from collections import defaultdict

from ..errors import InputError
from .rows import Row

_SHOWN = 10


class Problems:
    """Errors, which refuse the run, and notes, which go into its summary."""

    def __init__(self) -> None:
        self._errors: list[str] = []
        self._count = 0
        self._notes: dict[str, list[str]] = defaultdict(list)

    def refuse(self, row: Row, message: str) -> None:
        self._count += 1
        if len(self._errors) < _SHOWN:
            self._errors.append(f"{row.where}: {message}")

    def note(self, row: Row, message: str) -> None:
        if self._notes[message][-1:] != [row.where]:
            self._notes[message].append(row.where)

    def raise_errors(self) -> None:
        if self._errors:
            more = self._count - len(self._errors)
            raise InputError("\n".join(self._errors + ([f"... and {more:,} more."] if more else [])))

    def notes(self) -> list[str]:
        return [f"{_list(places)}: {message}" for message, places in self._notes.items()]


class BadRow(Exception):
    """What is wrong with the row that is being read, and the fix."""


class Unmatched(BadRow):
    """The row is about an item or a response that the project does not have."""


def _list(places: list[str]) -> str:
    more = f" and {len(places) - _SHOWN:,} more rows" if len(places) > _SHOWN else ""
    return ", ".join(places[:_SHOWN]) + more
