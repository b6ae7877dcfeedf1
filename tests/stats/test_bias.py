import numpy as np
import pytest

from saiten.stats.bias import clustered_mean, pooled_deviation, slope_within


def coverage(draw, truth, trials=600):
    rng = np.random.default_rng(0)
    return np.mean([(figure := draw(rng)).low <= truth <= figure.high for _ in range(trials)])


def test_a_means_interval_covers_although_an_items_values_move_together():
    items = np.repeat(np.arange(30), 5)
    covered = coverage(lambda rng: clustered_mean(rng.normal(size=30)[items] + rng.normal(0, 0.3, 150), items, 1), 0)
    assert 0.93 <= covered <= 0.975


@pytest.mark.parametrize("is_binary", [True, False])
def test_a_slopes_interval_covers_although_items_differ_in_level_and_in_slope(is_binary):
    items = np.repeat(np.arange(40), 4)

    def draw(rng):
        level = rng.normal(size=40)[items]
        trait = np.tile([1.0, 0, 0, 0], 40) if is_binary else level + rng.normal(size=160)
        outcome = 3 * level + rng.normal(0.5, 0.5, 40)[items] * trait + rng.normal(size=160)
        return slope_within(outcome, trait, items, items, 1)

    assert 0.93 <= coverage(draw, 0.5) <= 0.975


def test_the_spread_of_two_repeats_is_not_underestimated():
    def draw(rng):
        return pooled_deviation(rng.normal(0, 0.7, (100, 2)).var(axis=1, ddof=1), np.arange(100), 1)

    assert 0.92 <= coverage(draw, 0.7) <= 0.975


def test_a_control_removes_what_a_narrow_use_of_the_scale_explains():
    rng, items, trait = np.random.default_rng(0), np.repeat(np.arange(50), 2), np.tile([1.0, 0], 50)
    human = 2 * trait + rng.normal(size=100)
    assert slope_within(human / 2 - human, trait, items, items, 1).side_of(0) == -1
    assert slope_within(human / 2, trait, items, items, 1, control=human).value == pytest.approx(0)


def test_equal_values_prove_no_certainty_and_few_items_give_no_figure():
    figure = clustered_mean(np.zeros(20), np.arange(20), 1)
    assert figure.low < 0 < figure.high
    assert clustered_mean(np.arange(40.0), np.arange(40) % 4, 1) is None
    assert clustered_mean(np.array([]), np.array([]), 1) is None
    assert slope_within(np.arange(20.0), np.ones(20), np.arange(20) // 2, np.arange(20) // 2, 1) is None
