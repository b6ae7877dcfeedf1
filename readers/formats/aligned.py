"""Line-aligned text files: line N of each file belongs to record N."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...parsing.values import is_empty
from ...schemas.column_names import normalise_name
from ...wording import count
from .encoding import read_lines
from .headers import RawRow


class Length(NamedTuple):
    """How many records a file holds."""

    name: str
    total: int
    filled: int  # without the blank lines at its end
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.name} has {count(self.total, self.unit)}"


@dataclass(frozen=True)
class TextFile:
    """A file with one text on each line."""

    path: Path
    name: str
    encoding: str

    def texts(self) -> Iterator[str | None]:
        """Each line without its line ending, or None if it is empty."""
        return (line.removesuffix("\n") or None for line in read_lines(self.path, self.name, self.encoding))

    def length(self) -> Length:
        total = filled = 0
        for total, text in enumerate(self.texts(), 1):
            if not is_empty(text):
                filled = total
        return Length(self.name, total, filled)


def require_equal(lengths: Sequence[Length], place: str) -> None:
    """Refuse files of unequal length. Surplus blank lines at the end of a file move no other line, and are allowed."""
    if max(length.filled for length in lengths) > min(length.total for length in lengths):
        raise InputError(
            f"{place}: these files must have a line for each item, but {', '.join(map(str, dict.fromkeys(lengths)))}.\n"
            "Look for a text that was split over two lines, or left out. An empty text needs an empty line."
        )


def read_aligned(files: dict[str, list[TextFile]], place: str) -> Iterator[RawRow]:
    """The header, and a row for each line with its number as `item_id`. A column with several files holds a list."""
    require_equal([file.length() for group in files.values() for file in group], place)
    columns = []
    for column, group in files.items():
        if len(group) > 1 and normalise_name(column) in ("itemid", "input", "response"):
            raise InputError(
                f"{place}: {column} takes one file, but has {len(group)} ({', '.join(file.name for file in group)}). "
                "Name just one, and give each system an entry of its own."
            )
        texts = [file.texts() for file in group]
        columns.append(texts[0] if len(group) == 1 else map(_as_list, zip(*texts, strict=False)))
    yield 0, list(files) if "itemid" in map(normalise_name, files) else [*files, "item_id"]
    for line, cells in enumerate(zip(*columns, strict=False), 1):
        yield line, [*cells, str(line)]


def _as_list(texts: tuple[str | None, ...]) -> list[str] | None:
    return [text for text in texts if text and not text.isspace()] or None
