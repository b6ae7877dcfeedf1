"""What the models of the project file and of the suite share."""

import hashlib
import json
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from ..errors import suggest

STAGES = ("generate", "quality", "collect", "judge", "explain", "export")
KINDS = ("manual", "scheduled", "pr", "student")
REJUDGE = "rejudge"  # the kind of run that only `saiten rejudge` makes
FILE_FORMS = ("sql", "lines", "traces")  # these may stand in place of any `file`
FILE_OPTIONS = ("columns", "values", "encoding", "sheet", "scales", "nulls")  # these may stand beside any `file`
_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)  # json.dumps would make one for each call

Select = Literal["mae", "adjusted_mae", "kappa", "pearson", "spearman", "order", "panel"]


class KeyProblem(ValueError):
    """A validator's complaint about one key below its own section, so that the error can give that key's line."""

    def __init__(self, path: tuple[str | int, ...], message: str) -> None:
        super().__init__(message)
        self.path = path


class Strict(BaseModel):
    """A section of a YAML file, in which an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )
    bare_key: ClassVar[str] = ""  # the key whose value may be written in place of the whole section

    @model_validator(mode="before")
    @classmethod
    def _read_keys(cls, value: Any) -> Any:
        if cls.bare_key and isinstance(value, str):
            return {cls.bare_key: value}
        for key in value if isinstance(value, dict) else ():
            if key not in cls.model_fields and all(key != field.alias for field in cls.model_fields.values()):
                beside_file = (*FILE_FORMS, *FILE_OPTIONS) if "file" in cls.model_fields else ()
                hint = suggest(str(key), [*cls.model_fields, *beside_file])
                if str(key).partition(":")[0] == "api_key":
                    hint = "Keys are never written down: put the name of its variable in api_key_env."
                raise KeyProblem((key,), f"unknown key. {hint}")
        return value


class Scale(Strict):
    """The lowest and the highest score. The word `pass_fail` is a scale with only 0, fail, and 1, pass."""

    min: float = 1
    max: float = 10
    is_pass_fail: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_word(cls, value: Any) -> Any:
        if value == "pass_fail" or (isinstance(value, dict) and value.get("is_pass_fail")):
            return {"min": 0, "max": 1, "is_pass_fail": True}
        if isinstance(value, str):
            raise ValueError("write it as pass_fail, or with its two ends, such as {min: 1, max: 5}")
        return value

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.min >= self.max:
            raise ValueError(f"min ({self.min:g}) must be less than max ({self.max:g})")
        return self

    def __hash__(self) -> int:  # pydantic gives a frozen model one, which a type checker does not see
        return hash((self.min, self.max, self.is_pass_fail))

    @property
    def ends(self) -> tuple[float, float]:
        return self.min, self.max

    @property
    def span(self) -> float:
        return self.max - self.min

    @property
    def is_whole(self) -> bool:
        """Whether a judge is asked for whole numbers. On a scale of 0 to 1 it is asked for fractions."""
        return float(self.min).is_integer() and float(self.max).is_integer() and self.span >= 2

    def holds(self, score: float) -> bool:
        return self.min <= score <= self.max

    def allows(self, score: float) -> bool:
        """Whether one verdict can be this. A mean of passes and fails may be anything that the scale `holds`."""
        return score in (0, 1) if self.is_pass_fail else self.holds(score)

    def as_yaml(self) -> str:
        return "pass_fail" if self.is_pass_fail else f"{{min: {self.min:g}, max: {self.max:g}}}"

    def __str__(self) -> str:
        return "pass or fail" if self.is_pass_fail else f"{self.min:g} to {self.max:g}"


PASS_FAIL = Scale(is_pass_fail=True)
SHARE = Scale(min=0, max=1)


def to_json(value: Any) -> str:
    """JSON with real characters, as every stored or shown value has them."""
    return _ENCODER.encode(value)


def text_or_json(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)


def as_list(value: Any) -> list[Any]:
    """Where a list is expected, a lone value stands for a list of it."""
    return value if isinstance(value, list) else [value]


def sql_literal(text: str) -> str:
    """For where DuckDB takes no parameter, as in a view, a column list or an ATTACH."""
    return "'" + text.replace("'", "''") + "'"


def hash_text(*texts: str) -> str:
    """Sixteen hex digits that name these texts. Stored ids are made of it, so it must never change."""
    return hashlib.sha256("\x1f".join(texts).encode("utf-8", "replace")).hexdigest()[:16]


def hash_value(value: Any) -> str:
    """The same for settings, whatever the order of their keys."""
    return hash_text(json.dumps(value, sort_keys=True, default=str))
