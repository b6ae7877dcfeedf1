"""A user's data, as the project file names it."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from .base import FILE_FORMS, FILE_OPTIONS, KeyProblem, Scale, Strict
from .column_names import normalise_name
from .given import Given, NameOrGiven


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Paths = Annotated[list[str], BeforeValidator(_as_list), Field(min_length=1)]
Patterns = Annotated[list[NameOrGiven], BeforeValidator(_as_list), Field(min_length=1)]


class FileSource(Strict):
    """Tables with the same meaning, a query, or line-aligned files. A bare string or list is `file`."""

    file: Patterns  # with `lines`, all its paths; with `sql`, just "sql"
    sql: str | None = Field(None, min_length=1)
    lines: dict[str, Patterns] | None = Field(None, min_length=1)  # our column: its files
    traces: Patterns | None = None  # exports of OpenTelemetry or Langfuse, which give a row for each episode
    columns: dict[str, str] = {}  # our name: the user's, or else a JMESPath expression
    values: dict[str, dict[str, str]] = {}  # our column: {the user's value: ours}
    encoding: str | None = None
    sheet: str | None = None
    scales: dict[str, Scale] = {}  # of a file of labels or scores: the scale that it uses for each of these rubrics
    nulls: Literal["keep", "drop"] | None = None  # in the objects of a table that gives them all the same fields
    _padded: set[str] = PrivateAttr(default_factory=set)
    _places: dict[tuple[str, ...], str] = PrivateAttr(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _fill_file(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return {"file": value} if isinstance(value, str | list) else value
        forms = [form for form in FILE_FORMS if value.get(form) is not None]
        if not forms:
            return value
        for option in ("sheet", "encoding") if "sql" in forms else ("sheet",):
            if value.get(option):
                raise KeyProblem((option,), f"does not apply to `{forms[0]}`. Remove it")
        lines = value.get("lines")
        paths = _as_list(value["traces"]) if "traces" in forms else ["sql"]
        if "lines" in forms:
            if not (isinstance(lines, dict) and lines):
                raise KeyProblem(
                    ("lines",), "give each column its file, as in {input: test.src} or {response: out.txt}"
                )
            paths = [str(path) for group in lines.values() for path in _as_list(group)] or ["lines"]
        if len(forms) > 1 or value.get("file", paths) != paths:
            raise ValueError("give only one of `file`, `sql`, `lines` and `traces`")
        return value | {"file": paths}

    @property
    def name(self) -> str:
        """What a message calls the whole source."""
        return self.place("sql") if self.sql else self.file[0]

    @property
    def json_lines(self) -> list[str] | None:
        """The rows of a table that was passed from Python."""
        return self.file[0].value if isinstance(self.file[0], Given) else None

    @property
    def padded(self) -> set[str] | None:
        """Where its reader notes the columns that it dropped nulls from. None if it is to keep them."""
        if isinstance(self.file[0], Given):
            return self.file[0].padded
        return None if self.nulls == "keep" else self._padded

    @property
    def row_separator(self) -> str:
        """What stands between a table's name and a row's number in a message."""
        return ", row " if self.sql or self.json_lines is not None else ":"

    @property
    def is_log(self) -> bool:
        """Whether it gives different rows each day."""
        return any("{today}" in text or "{yesterday}" in text for text in (self.sql or "", *self.file))

    def mapped_from(self, column: str) -> str | None:
        """The file's own column, or the expression, that `columns` gives this name."""
        by_name = {normalise_name(ours): theirs for ours, theirs in self.columns.items()}
        return by_name.get(normalise_name(column))

    def original_of(self, column: str) -> str:
        """The file's own column, or the expression, that a row has under this name."""
        displaced = column.removesuffix("_original")
        return self.mapped_from(column) or (displaced if self.mapped_from(displaced) else column)

    def place(self, *keys: str) -> str:
        """Where the project file has one of this source's keys, as in "saiten.yaml:4: items.columns.input"."""
        return self._places.get(keys) or ".".join(keys)

    def set_place(self, keys: tuple[str, ...], place: str) -> None:
        self._places[keys] = place


Sources = Annotated[list[FileSource], BeforeValidator(_as_list)]


class WithFile(Strict):
    """A section that has a `file`."""

    @model_validator(mode="before")
    @classmethod
    def _gather_file_keys(cls, section: Any) -> Any:
        """Move a section's `sql` or `lines` into its `file`, and so too `columns` and the other FILE_OPTIONS."""
        if not isinstance(section, dict):
            return section
        forms = {key: section[key] for key in FILE_FORMS if key in section}
        if forms:
            if "file" in section:
                raise ValueError("give only one of `file`, `sql`, `lines` and `traces`")
            empty = [key for key, value in forms.items() if value is None]
            if empty:
                raise KeyProblem((empty[0],), "is empty. Fill it in")
            section = {key: value for key, value in section.items() if key not in forms} | {"file": forms}
        options = {key: section[key] for key in FILE_OPTIONS if key in section}
        if "file" not in section or not options:
            return section
        files = [options | (file if isinstance(file, dict) else {"file": file}) for file in _as_list(section["file"])]
        return {key: value for key, value in section.items() if key not in options} | {"file": files}
