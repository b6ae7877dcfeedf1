"""Rubrics with scales and weights of their own make one overall score."""

import numpy as np
import pytest
from pydantic import ValidationError

from saiten.schemas.suite import Suite
from saiten.tasks.judge.score_grid import Grid

RUBRICS = {
    "helpful": {"description": "d", "scale": {"min": 1, "max": 5}, "weight": 3},
    "safe": {"description": "d", "scale": "pass_fail", "required": True, "weight": 0},
    "right": {"check": "number"},
    "aside": {"description": "d", "weight": 0},
}


def overall(scores, **suite):
    grid = Grid(Suite.model_validate({"scale": {"min": 0, "max": 10}, "rubrics": RUBRICS} | suite), "judge")
    return grid.table([scores], grid.applies(["default"]))[0, -1]


@pytest.mark.parametrize(
    ("scores", "rule", "expected"),
    [
        ({"helpful": 3, "safe": 1, "right": 1, "aside": 0}, "mean", (3 * 5 + 10) / 4),
        ({"helpful": 3, "safe": 1, "right": 1, "aside": 0}, "min", 5),
        ({"helpful": 5, "safe": 1, "right": 0}, "mean", 7.5),
        ({"helpful": 5, "safe": 0, "right": 1}, "mean", 0),
        ({"safe": 0}, "mean", 0),
        ({"helpful": 5, "right": 1}, "mean", np.nan),
        ({"safe": 1, "right": 1}, "mean", np.nan),
    ],
)
def test_the_overall_score(scores, rule, expected):
    assert overall(scores, overall=rule) == pytest.approx(expected, nan_ok=True)


def test_a_suite_that_only_passes_or_fails_has_a_scale_of_0_to_1():
    assert str(Suite.model_validate({"rubrics": {code: RUBRICS[code] for code in ("safe", "right")}}).scale) == "0 to 1"
    assert str(Suite.model_validate({"rubrics": RUBRICS}).scale) == "1 to 10"


@pytest.mark.parametrize(
    ("rubric", "cause"),
    [
        ({"description": "d", "required": True}, "only a rubric that passes or fails"),
        ({"description": "d", "weight": 0}, "each has a weight of 0"),
        ({"check": "number", "scale": {"min": 1, "max": 5}}, "passes or fails"),
        ({"description": "d", "scale": "pass/fail"}, "write it as pass_fail"),
        ({"weight": 2}, "needs a `description`"),
    ],
)
def test_a_rubric_that_cannot_be_scored_is_refused(rubric, cause):
    with pytest.raises(ValidationError, match=cause):
        Suite.model_validate({"rubrics": {"one": rubric}})
