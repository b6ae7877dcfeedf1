"""A user's file, as the project file names it."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator, model_validator

from .base import FILE_OPTIONS, Strict


class FileSource(Strict):
    """One or more tables with the same meaning. A bare string or list is `file`."""

    file: list[str] = Field(min_length=1)
    columns: dict[str, str] = {}  # our name: the user's
    values: dict[str, dict[str, str]] = {}  # our column: {the user's value: ours}
    encoding: str | None = None
    sheet: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str | list) else value

    @field_validator("file", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value


def _as_sources(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Sources = Annotated[list[FileSource], BeforeValidator(_as_sources)]


def gather_file_keys(section: Any) -> Any:
    """Move `columns`, `values`, `encoding` and `sheet` from beside a section's `file` into it."""
    if not isinstance(section, dict) or "file" not in section:
        return section
    options = {key: section[key] for key in FILE_OPTIONS if key in section}
    if not options:
        return section
    files = [options | (one if isinstance(one, dict) else {"file": one}) for one in _as_sources(section["file"])]
    return {key: value for key, value in section.items() if key not in options} | {"file": files}
