import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from saiten.stats.adjustment import adjust_out_of_fold, fit_slope


@pytest.mark.parametrize(("n_items", "n_rubrics", "sign"), [(30, 3, 1), (3, 1, 1), (8, 2, -1), (8, 2, 0)])
def test_each_item_is_predicted_by_least_squares_on_the_others(n_items, n_rubrics, sign):
    rng = np.random.default_rng(n_items)
    items, rubrics, _ = np.indices((n_items, n_rubrics, 2)).reshape(3, -1)
    human = rng.integers(1, 8, len(items)) + rubrics
    scores = 0.1 + sign * (human / 2 + rng.normal(0, 0.3, len(items))) - 2 * rubrics
    offsets, expected = np.eye(n_rubrics)[rubrics], np.empty(len(items))
    features = np.column_stack([offsets, scores]) if sign > 0 else offsets
    for unseen in np.eye(n_items, dtype=bool)[:, items]:
        expected[unseen] = LinearRegression().fit(features[~unseen], human[~unseen]).predict(features[unseen])
    assert adjust_out_of_fold(scores, human, rubrics, items) == pytest.approx(expected)
    assert (fit_slope(scores, human, rubrics, items) > 0) == (sign > 0)


def test_a_rubric_on_one_item_takes_the_common_offset_and_two_items_give_nothing():
    scores, rubrics, items = np.array([1.0, 2, 4, 7]), np.array([0, 0, 0, 1]), np.arange(4)
    assert adjust_out_of_fold(scores, scores + 2, rubrics, items) == pytest.approx(scores + 2)
    assert np.isnan(adjust_out_of_fold(scores, scores, rubrics, items % 2)).all()
    assert fit_slope(scores[:0], scores[:0], rubrics[:0], items[:0]) == 0
