"""The project file's `environment` and `user`."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from .base import Strict
from .entries import check_importable
from .given import MayBeGiven


class EnvironmentEntry(Strict):
    """A Python class, or the command of an MCP server. A bare string is a class. `timeout_s` is for one tool call."""

    python: Annotated[str, AfterValidator(check_importable), MayBeGiven] | None = None
    mcp: list[str] = []
    timeout_s: float = Field(60, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"python": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if bool(self.python) == bool(self.mcp):
            raise ValueError('give either "module:Class" or {mcp: [COMMAND, ...]}')
        return self


class UserEntry(Strict):
    """A model that plays the user. A bare string is the model."""

    model: str = Field(min_length=1)
    prompt: str | None = None
    last_word: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value
