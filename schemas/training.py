"""How a student is trained, what its folder records, and how it compares with its base."""

from dataclasses import dataclass, field

from pydantic import BaseModel, Field


class Recipe(BaseModel):
    """The flags of `saiten train` that change the weights."""

    lora: bool = False
    epochs: int | None = Field(None, gt=0)
    steps: int | None = Field(None, gt=0)
    learning_rate: float = Field(gt=0, lt=1)
    batch_size: int = Field(gt=0)
    max_length: int = Field(gt=0)


class Plan(BaseModel):
    """All that decides a student. A training resumes only under an equal plan."""

    base_weights: str
    data: str  # a hash of the rows and their items
    recipe: Recipe


class Student(BaseModel):
    """The record in a student's folder."""

    plan: Plan
    base: str  # a hub name or an absolute path
    run_id: str  # of the export
    teachers: list[str]
    n_train_rows: int
    n_held_out_rows: int
    n_left_out: dict[str, int]  # by reason
    longest_answer_tokens: int
    steps: int
    device: str
    loss_before: float
    loss_after: float
    versions: dict[str, str]
    weights: str = ""  # the fingerprint of the folder's model
    files: list[str] = []


@dataclass(frozen=True)
class Change:
    """The student less another system, on the items that both have a score for. None where there are too few."""

    other: float | None
    student: float | None
    change: float | None
    low: float | None
    high: float | None
    n_paired: int


@dataclass
class Evaluation:
    """`changes` are by system, then by rubric and `overall`. `metrics` are against the base."""

    student: str
    base: str
    changes: dict[str, dict[str, Change]]
    metrics: dict[str, Change]
    n_items: int
    notes: list[str] = field(default_factory=list)
