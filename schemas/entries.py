"""One entry of the project file's `systems`, or of a list of `judges`."""

import shlex
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from .base import KeyProblem, Strict
from .model import check_url, check_variable
from .source import Sources, gather_file_keys


class JudgeEntry(Strict):
    """A model, perhaps with a prompt of its own, or a file of what was recorded. A bare string is a model."""

    name: str | None = Field(None, min_length=1)
    model: str | None = None
    prompt: str | None = None
    file: Sources = []

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else gather_file_keys(value)

    @classmethod
    def kinds(cls) -> tuple[str, ...]:
        return ("model", "file")

    @model_validator(mode="after")
    def _check_one_kind(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in self.kinds()) != 1:
            raise ValueError(f"give exactly one of: {', '.join(self.kinds())}")
        if self.prompt and not self.model:
            raise KeyProblem(("prompt",), "only a model takes a prompt")
        return self

    @property
    def title(self) -> str:
        """The name that the results use. Empty for a file that names its own."""
        return self.name or self.model or ""


class SystemEntry(JudgeEntry):
    """What is being evaluated. Beside what a judge can be, it may be a command, a Python function or a URL."""

    command: list[str] = []
    python: str | None = None
    url: str | None = None
    api_key_env: str | None = None
    timeout_s: float | None = Field(None, gt=0)
    max_concurrency: int | None = Field(None, gt=0, le=1024)

    @classmethod
    def kinds(cls) -> tuple[str, ...]:
        return ("model", "command", "python", "url", "file")

    @property
    def is_program(self) -> bool:
        return bool(self.command or self.python or self.url)

    @field_validator("command", mode="before")
    @classmethod
    def _split_words(cls, command: Any) -> Any:
        words = shlex.split(command) if isinstance(command, str) else command
        if isinstance(command, str) and {"|", "&&", "||", ";", "<", ">"} & set(words):
            raise ValueError('no shell reads a command. To use one, write [sh, -c, "..."]')
        is_list = isinstance(words, list)
        return [str(word).lower() if isinstance(word, bool) else word for word in words] if is_list else words

    @field_validator("python")
    @classmethod
    def _check_function(cls, target: str | None) -> str | None:
        module, _, name = (target or "").partition(":")
        if target and (module.endswith(".py") or not all(map(str.isidentifier, f"{module}.{name}".split(".")))):
            raise ValueError('write it as "module:function". For `correct` in app/main.py, that is "app.main:correct"')
        return target

    @field_validator("url")
    @classmethod
    def _check_address(cls, url: str | None) -> str | None:
        return url and check_url(url)

    @field_validator("api_key_env")
    @classmethod
    def _check_variable(cls, name: str | None) -> str | None:
        return None if name is None else check_variable(name)

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.is_program and not self.name:
            raise ValueError("give this system a `name`, which the results will use")
        if self.api_key_env and not self.url:
            raise KeyProblem(("api_key_env",), "here only a `url` takes a key. A model's goes under `models`")
        for key in ("timeout_s", "max_concurrency"):
            if getattr(self, key) and not self.is_program:
                raise KeyProblem((key,), "here it is for a `command`, `python` or `url`. A model's goes under `models`")
        return self
