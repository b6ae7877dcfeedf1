"""A rubric's `check`: a test of the response that needs no judge."""

import re
from collections.abc import Collection
from typing import Any, Literal, Self, get_args

from pydantic import Field, PrivateAttr, model_validator

from ..errors import suggest
from .base import KeyProblem, Strict
from .given import NameOrGiven

CHECK_JUDGE = "check"  # the judge under which checks' scores are stored

CheckType = Literal[
    "equals", "contains", "regex", "number", "choice", "math", "json", "fields", "latency", "cost", "python", "code",
    "state",
]  # fmt: skip
_KEYS = {  # of each type, beside `type` and `negate`
    "equals": ("value", "column", "match", "exact"),
    "contains": ("value", "column", "match", "exact"),
    "regex": ("pattern",),
    "number": ("value", "column", "match", "tolerance"),
    "choice": ("value", "column", "match"),
    "math": ("value", "column", "match", "timeout_s"),
    "json": ("schema",),
    "fields": ("value", "column", "exact"),
    "latency": ("max_ms",),
    "cost": ("max_usd",),
    "python": ("function", "timeout_s"),
    "code": ("program", "run", "timeout_s", "memory_mb", "sandbox", "image"),
    "state": (),
}
_NEEDED = {"regex": "pattern", "latency": "max_ms", "cost": "max_usd", "python": "function", "code": "program"}


class Check(Strict):
    """A bare string is its `type`."""

    type: CheckType
    value: Any = None
    column: str | None = Field(None, min_length=1)
    match: Literal["any", "all"] | None = None
    negate: bool = False
    exact: bool = False
    pattern: str | None = Field(None, min_length=1)
    tolerance: float | None = Field(None, ge=0)
    json_schema: Any = Field(None, alias="schema")
    max_ms: float | None = Field(None, gt=0)
    max_usd: float | None = Field(None, ge=0)
    timeout_s: float | None = Field(None, gt=0)
    function: NameOrGiven | None = None
    program: str | None = Field(None, min_length=1)
    run: str | list[str] | None = None
    memory_mb: int | None = Field(None, gt=0)
    sandbox: Literal["bubblewrap", "docker", "none"] | None = None
    image: str | None = Field(None, pattern=r"^[^-\s]\S*$")
    _read_by_function: set[str] = PrivateAttr(default_factory=set)

    @model_validator(mode="before")
    @classmethod
    def _from_type(cls, value: Any) -> Any:
        given = {"type": value} if isinstance(value, str) else value
        if isinstance(given, dict) and isinstance(kind := given.get("type"), str):
            if kind not in _KEYS:
                raise KeyProblem(("type",), f'there is no check "{kind}". {suggest(kind, get_args(CheckType))}')
            own = ("type", "negate", *_KEYS[kind])
            stray = next((key for key in given if key not in own), None)
            if stray:
                raise KeyProblem((stray,), f"a {kind} check has no such key. {suggest(stray, own)}")
        return given

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        needed = _NEEDED.get(self.type)
        if needed and getattr(self, needed) is None:
            raise ValueError(f"a {self.type} check needs `{needed}`. Write it as {{type: {self.type}, {needed}: ...}}")
        if self.negate and self.type == "fields":
            raise KeyProblem(("negate",), "a fields check gives a share, which cannot be reversed. Remove this")
        if "value" in self.model_fields_set and self.value is None:
            raise KeyProblem(("value",), "is empty. Give the expected value, in quotes if it starts with #")
        return self

    @property
    def columns(self) -> Collection[str]:
        """The item's columns that it names, in `column`, its function's source or its program."""
        if self.function or self.program:
            return self._read_by_function
        return [self.column] if self.column else []

    def add_function_columns(self, names: Collection[str]) -> None:
        self._read_by_function.update(names)

    def add_built_columns(self, names: Collection[str]) -> None:
        """Add those that its function may build from a piece, as gold_en from "gold_" or gold2 from "gold"."""
        for name in names:
            marks = [mark.start() for mark in re.finditer(r"[_.-]", name)]
            pieces = {name[start : end + 1] for start in (0, *marks) for end in (*marks, len(name)) if start < end}
            if any(f"{piece}*" in self._read_by_function for piece in (*pieces, name.rstrip("0123456789"))):
                self._read_by_function.add(name)

    @property
    def compares(self) -> bool:
        """Whether it needs an expected value."""
        return "value" in _KEYS[self.type]
