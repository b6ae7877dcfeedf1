"""A user's file, as the project file names it."""

from typing import Any

from pydantic import Field, field_validator, model_validator

from .base import Strict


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
