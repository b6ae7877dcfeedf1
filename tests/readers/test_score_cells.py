"""How a cell of labels or recorded scores is read on each kind of scale."""

import pytest

from saiten.readers.scores.score_cells import OffScale, read_score
from saiten.schemas.base import PASS_FAIL, SHARE, Scale

PASSES = [
    "pass",
    " PASS ",
    "Yes",
    "TRUE",
    True,
    1,
    1.0,
    "1",
    "1.0",
    "１",
    "ｐａｓｓ",
    "○",
    "〇",
    "◯",
    "⭕\ufe0f",
    "WAHR",
]
FAILS = ["fail", "Fail\u3000", "NO", "false", False, 0, "0", "0.0", "-0", "×", "✕", "❌", "FAUX"]


def test_each_way_to_write_a_pass_or_a_fail():
    assert [read_score(cell, PASS_FAIL) for cell in PASSES] == [1] * len(PASSES)
    assert [read_score(cell, PASS_FAIL) for cell in FAILS] == [0] * len(FAILS)


@pytest.mark.parametrize("cell", ["x", "✓", "△", "not pass", "pass/fail", "maybe", 0.5, 2, -1, [1]])
def test_a_doubtful_cell_is_neither(cell):
    with pytest.raises(ValueError, match="neither pass nor fail"):
        read_score(cell, PASS_FAIL)


@pytest.mark.parametrize("scale", [Scale(min=1, max=5), SHARE])
@pytest.mark.parametrize("cell", ["pass", True, "○"])
def test_a_pass_is_no_grade(cell, scale):
    with pytest.raises(ValueError) as caught:
        read_score(cell, scale)
    assert not isinstance(caught.value, OffScale)


def test_an_overall_pass_rate_takes_words_and_shares():
    assert [read_score(cell, SHARE, takes_words=True) for cell in ("pass", "0.5", "×")] == [1, 0.5, 0]
