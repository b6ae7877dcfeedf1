"""One entry of the project file's `systems`, or of a list of `judges`."""

import shlex
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from .base import KeyProblem
from .given import MayBeGiven
from .model import KeyVariable, Url
from .source import Sources, WithFile

MOST_EXAMPLES = 32
_KINDS = ("model", "file", "command", "python", "url", "plugin")  # the keys that say what an entry is
_PROGRAMS = ("command", "python", "url")
_KINDS_BY_OPTION = {
    "prompt": ("model",),
    "system_prompt": ("model", *_PROGRAMS, "plugin"),
    "examples": ("model",),
    "overall_only": ("python", "plugin"),
    "options": ("plugin",),
    "asks": ("plugin",),
    "api_key_env": ("url",),
    "timeout_s": _PROGRAMS,
    "max_concurrency": _PROGRAMS,
}
_OPTIONS_OF_MODELS = ("api_key_env", "timeout_s", "max_concurrency")


def _check_importable(target: str) -> str:
    module, _, name = target.partition(":")
    if module.endswith(".py") or not all(map(str.isidentifier, f"{module}.{name}".split("."))):
        raise ValueError('write it as "module:function". For `correct` in app/main.py, that is "app.main:correct"')
    return target


Importable = Annotated[str, AfterValidator(_check_importable), MayBeGiven]


class Entry(WithFile):
    """A model, a file of what was recorded, a Python function or a plugin. A bare string is a model."""

    bare_key = "model"

    name: str | None = Field(None, min_length=1)
    model: str | None = None
    prompt: str | None = None
    file: Sources = []
    python: Importable | None = None
    plugin: str | None = None
    options: dict[str, Any] = {}  # the plugin's own
    asks: str | None = None  # the model that the plugin may ask
    timeout_s: float | None = Field(None, gt=0)
    max_concurrency: int | None = Field(None, gt=0, le=1024)

    @classmethod
    def kinds(cls) -> list[str]:
        return [kind for kind in _KINDS if kind in cls.model_fields]

    @property
    def kind(self) -> str:
        return next(kind for kind in self.kinds() if getattr(self, kind))

    @property
    def title(self) -> str:
        """The name that the results use. Empty for a file that names its own."""
        return self.name or self.model or ""

    @property
    def called_model(self) -> str | None:
        return self.model or self.asks

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in self.kinds()) != 1:
            raise ValueError(f"give exactly one of: {', '.join(self.kinds())}")
        if not (self.title or self.file):
            raise ValueError("give it a `name`, which the results will use")
        for key, kinds in _KINDS_BY_OPTION.items():
            if getattr(self, key, None) and self.kind not in kinds:
                takers = " or ".join(kind for kind in kinds if kind in self.kinds())
                fix = "A model's goes under `models`" if key in _OPTIONS_OF_MODELS else "Remove it"
                raise KeyProblem((key,), f"only a {takers} entry takes this here. {fix}")
        return self


class JudgeEntry(Entry):
    """A candidate judge."""

    examples: int = Field(0, ge=0, le=MOST_EXAMPLES, strict=True)
    overall_only: bool = False


class SystemEntry(Entry):
    """What is being evaluated. It may also be a command or a URL."""

    system_prompt: str | None = None  # a file, whose text is sent as it is
    command: list[str] = []
    url: Url | None = None
    api_key_env: KeyVariable | None = None

    @field_validator("command", mode="before")
    @classmethod
    def _split_words(cls, command: Any) -> Any:
        if isinstance(command, list):
            return [str(word).lower() if isinstance(word, bool) else word for word in command]
        if not isinstance(command, str):
            return command
        words = shlex.split(command)
        if {"|", "&&", "||", ";", "<", ">"} & set(words):
            raise ValueError('no shell reads a command. To use one, write [sh, -c, "..."]')
        return words
