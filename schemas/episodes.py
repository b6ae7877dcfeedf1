"""The project file's `environment` and `user`."""

from typing import Self

from pydantic import Field, model_validator

from .base import Strict
from .entries import Importable


class EnvironmentEntry(Strict):
    """A Python class, or the command of an MCP server. A bare string is a class. `timeout_s` is for one tool call."""

    bare_key = "python"

    python: Importable | None = None
    mcp: list[str] = []
    timeout_s: float = Field(60, gt=0)

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if bool(self.python) == bool(self.mcp):
            raise ValueError('give either "module:Class" or {mcp: [COMMAND, ...]}')
        return self


class UserEntry(Strict):
    """A model that plays the user. A bare string is the model."""

    bare_key = "model"

    model: str = Field(min_length=1)
    prompt: str | None = None
    last_word: bool = False
