"""Settings as a user wrote them, with errors that say where a mistake is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..errors import InputError
from .base import KeyProblem
from .matrix import as_written

ModelT = TypeVar("ModelT", bound=BaseModel)
KeyPath = Sequence[str | int]


class Document(ABC):
    """A YAML file, or the arguments of a call."""

    data: Any
    mapping_form = "a dict"

    @abstractmethod
    def locate(self, path: KeyPath) -> str:
        """Where a key is, leaving out the steps that a short form does not write."""

    def locate_setting(self, path: KeyPath) -> str:
        """The same for a path in the validated settings, where a matrix has become several systems."""
        return self.locate(as_written(self.data, path))

    def error(self, path: KeyPath, message: str) -> InputError:
        return InputError(f"{self.locate_setting(path)}: {message}")

    def validate(self, model: type[ModelT]) -> ModelT:
        try:
            return model.model_validate(self.data)
        except ValidationError as invalid:
            raise InputError("\n".join(dict.fromkeys(map(self._describe, invalid.errors()[:10])))) from None

    def _describe(self, problem: Any) -> str:
        """Pydantic's own text is not used whole: it repeats the value, which may be a key."""
        path = problem["loc"]
        cause = problem.get("ctx", {}).get("error")
        if isinstance(cause, KeyProblem):
            path = (*path, *cause.path)
        if problem["type"] == "missing":
            return f'{self.locate_setting(path[:-1])}: "{path[-1]}" is required. Add it.'
        if problem["type"] in ("model_type", "dict_type"):
            cause = f"expected {self.mapping_form} here"
        message = str(cause or problem["msg"].replace("Input should", "should"))
        return f"{self.locate_setting(path)}: {message}{'' if message[-1] in '.?' else '.'}"


@dataclass
class Arguments(Document):
    """`names` says what the caller wrote for the keys that an argument of another name or shape stands for."""

    data: Any
    names: dict[tuple[str | int, ...], str]

    def locate(self, path: KeyPath) -> str:
        value = self.data
        written = self.names.get((), "")
        taken = ()
        for step in path:
            is_index = isinstance(value, list) and isinstance(step, int) and step < len(value)
            if is_index or (isinstance(value, dict) and step in value):
                value = value[step]  # pyright: ignore[reportArgumentType, reportCallIssue]
                taken += (step,)
                written = self.names.get(taken, f"{written}[{step!r}]" if written else str(step))
        return written or str(path[0] if path else "saiten.evaluate")
