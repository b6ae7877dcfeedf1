"""A rubric's `check`: a test of the response that needs no judge."""

from typing import Any, Literal

from pydantic import Field, model_validator

from .base import Strict

CHECK_JUDGE = "check"  # the judge under which checks' scores are stored


class Check(Strict):
    """A bare string is its `type`."""

    type: Literal["equals", "contains", "regex", "number", "choice", "json", "latency", "cost", "python"]
    value: Any = None
    column: str | None = None
    negate: bool = False
    exact: bool = False
    pattern: str | None = None
    tolerance: float | None = Field(None, ge=0)
    json_schema: Any = Field(None, alias="schema")
    max_ms: float | None = Field(None, gt=0)
    max_usd: float | None = Field(None, ge=0)
    function: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_type(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value
