"""One entry of the project file's `systems`, or of a list of `judges`."""

import shlex
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from .base import KeyProblem, Strict
from .model import check_url, check_variable
from .source import Sources, gather_file_keys

KIND = "kind"  # marks a key that says what kind of system or judge an entry is
MOST_EXAMPLES = 32


def _check_function(target: str | None) -> str | None:
    module, _, name = (target or "").partition(":")
    if target and (module.endswith(".py") or not all(map(str.isidentifier, f"{module}.{name}".split(".")))):
        raise ValueError('write it as "module:function". For `correct` in app/main.py, that is "app.main:correct"')
    return target


class Entry(Strict):
    """A model, perhaps with a prompt of its own, or a file of what was recorded. A bare string is a model."""

    name: str | None = Field(None, min_length=1)
    model: Annotated[str | None, KIND] = None
    prompt: str | None = None
    file: Annotated[Sources, KIND] = []

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else gather_file_keys(value)

    @classmethod
    def kinds(cls) -> tuple[str, ...]:
        return tuple(name for name, field in cls.model_fields.items() if KIND in field.metadata)

    @property
    def kind(self) -> str:
        """The key by which the registry finds this entry's class."""
        return next(kind for kind in self.kinds() if getattr(self, kind))

    @model_validator(mode="after")
    def _check_one_kind(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in self.kinds()) != 1:
            raise ValueError(f"give exactly one of: {', '.join(self.kinds())}")
        if not (self.title or self.file):
            raise ValueError("give it a `name`, which the results will use")
        if self.prompt and not self.model:
            raise KeyProblem(("prompt",), "only a model takes a prompt")
        return self

    @property
    def title(self) -> str:
        """The name that the results use. Empty for a file that names its own."""
        return self.name or self.model or ""


class JudgeEntry(Entry):
    """A candidate judge."""

    python: Annotated[str | None, AfterValidator(_check_function), KIND] = None
    examples: int = Field(0, ge=0, le=MOST_EXAMPLES, strict=True)
    overall_only: bool = False
    timeout_s: float | None = Field(None, gt=0)
    max_concurrency: int | None = Field(None, gt=0, le=1024)

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.examples and not self.model:
            raise KeyProblem(("examples",), "only a model has a prompt to show examples in. Remove it from this judge")
        for key in ("overall_only", "timeout_s", "max_concurrency"):
            if getattr(self, key) and not self.python:
                hint = "" if key == "overall_only" else ". A model's goes under `models`"
                raise KeyProblem((key,), f"here it is only for a `python` judge{hint}")
        return self


class SystemEntry(Entry):
    """What is being evaluated. It may also be a command, a Python function or a URL."""

    command: Annotated[list[str], KIND] = []
    python: Annotated[str | None, AfterValidator(_check_function), KIND] = None
    url: Annotated[str | None, KIND] = None
    api_key_env: str | None = None
    timeout_s: float | None = Field(None, gt=0)
    max_concurrency: int | None = Field(None, gt=0, le=1024)

    @field_validator("command", mode="before")
    @classmethod
    def _split_words(cls, command: Any) -> Any:
        words = shlex.split(command) if isinstance(command, str) else command
        if isinstance(command, str) and {"|", "&&", "||", ";", "<", ">"} & set(words):
            raise ValueError('no shell reads a command. To use one, write [sh, -c, "..."]')
        is_list = isinstance(words, list)
        return [str(word).lower() if isinstance(word, bool) else word for word in words] if is_list else words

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
        if self.api_key_env and not self.url:
            raise KeyProblem(("api_key_env",), "here only a `url` takes a key. A model's goes under `models`")
        for key in ("timeout_s", "max_concurrency"):
            if getattr(self, key) and (self.model or self.file):
                raise KeyProblem((key,), "here it is for a `command`, `python` or `url`. A model's goes under `models`")
        return self
