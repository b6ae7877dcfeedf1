"""The metrics: figures that are worked out from a system's responses and what the items expect."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...schemas.records import Case, Item
from ...schemas.suite import Suite
from .classification import Classification
from .correction import ERRANT_NAMES, has_english_reference, has_reference, measure_errant, measure_gleu
from .tool_use import expects_calls, measure_arguments, measure_names

Measured = tuple[float, Sequence[float]]  # the value of the whole, and of each response in turn
Measure = Callable[[Sequence[Case]], Sequence[Measured]]


@dataclass(frozen=True)
class Metric:
    """One computation, which gives a figure for each of `names`.

    `measure` gets one system's responses to the items that it `applies` to: at least one, in the order of their ids.
    A case with a `failure` must count as wholly wrong. It raises InputError if something must be installed first.
    """

    names: tuple[str, ...]
    needs: str  # completes "no test item has ..."
    applies: Callable[[Item], bool]
    measure: Measure
    version: int = 1  # raise it when the same responses get other values, so that runs do not compare across that
    count_confusion: Callable[[Sequence[Case]], Counter[tuple[str, str]]] | None = None  # by expected and predicted


METRICS = (
    Metric(("tool_name_f1",), "`expected_calls`", expects_calls, measure_names, version=2),
    Metric(("tool_arguments_match",), "`expected_calls`", expects_calls, measure_arguments, version=2),
    Metric(("gleu",), "a `reference`", has_reference, measure_gleu),
    Metric(ERRANT_NAMES, "a `reference` in English", has_english_reference, measure_errant),
)


def list_metrics(suite: Suite) -> list[Metric]:
    """All that there are. A suite may name those that are also in METRIC_NAMES, in schemas/suite.py."""
    classes = Classification(suite)
    needs = "one class as its answer key or `label`"
    macro_f1 = Metric(("macro_f1",), needs, classes.has_class, classes.measure, count_confusion=classes.count_confusion)
    return [*METRICS, macro_f1]
