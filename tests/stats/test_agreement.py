from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from saiten.stats.agreement import Bootstrap, Pairs
from saiten.stats.calibration import Calibration, Cells, out_of_fold


def scores_with_ties(seed, n=120):
    rng = np.random.default_rng(seed)
    human = rng.integers(1, 6, n).astype(float)
    return np.clip(human + rng.integers(-2, 3, n), 1, 5), human, rng.integers(30, size=n)


@pytest.mark.parametrize("seed", range(5))
def test_each_figure_matches_its_textbook_form(seed):
    judge, human, items = scores_with_ties(seed)
    bootstrap, pairs = Bootstrap(30), Pairs(items)
    assert bootstrap.correlation(judge, human, items).value == pytest.approx(stats.pearsonr(judge, human)[0])
    spearman = bootstrap.correlation(judge, human, items, of_ranks=True)
    assert spearman.value == pytest.approx(stats.spearmanr(judge, human)[0])
    credits = [
        0.5 if judge[a] == judge[b] else float((judge[a] > judge[b]) == (human[a] > human[b]))
        for a, b in combinations(range(len(items)), 2)
        if items[a] == items[b] and human[a] != human[b]
    ]
    assert np.nanmean(pairs.credits(judge, human)) == pytest.approx(np.mean(credits))
    each = []
    for sides in ([side[items == item] for side in (judge, human)] for item in np.unique(items)):
        if all(len(set(side)) > 1 for side in sides):
            n, sums = len(sides[0]), sum(map(stats.rankdata, sides))
            ties = sum((t**3 - t).sum() for side in sides for t in [np.unique(side, return_counts=True)[1]])
            each.append(12 * ((sums - sums.mean()) ** 2).sum() / (4 * (n**3 - n) - 2 * ties))
    assert pairs.kendall_w(judge, human) == pytest.approx(np.mean(each))


def test_equal_judges_are_seldom_told_apart_though_their_errors_cluster_by_item():
    rng, items, bootstrap = np.random.default_rng(0), np.repeat(np.arange(12), 10), Bootstrap(12)
    errors = rng.normal(size=(400, 2, 12))[:, :, items] + rng.normal(size=(400, 2, 120))
    alarms = [(bootstrap.mean(a, items) - bootstrap.mean(b, items)).is_clearly_positive for a, b in errors]
    assert 0.005 < np.mean(alarms) < 0.05


def test_no_item_is_predicted_from_its_own_labels():
    items = np.random.default_rng(0).integers(17, size=80)
    shared = out_of_fold(items, lambda known, unseen: np.isin(items[unseen], items[known]))
    assert not shared.any()


def cells_at(raw, scenario="a"):
    names = (np.full(len(raw), name) for name in (scenario, "rubric", "en"))
    return Cells(raw, raw, raw[:, None], *names)


@pytest.mark.parametrize("seed", range(3))
def test_a_calibration_never_reverses_an_order_and_follows_the_raw_score_beyond_its_labels(seed):
    rng = np.random.default_rng(seed)
    raw = rng.uniform(5, 7, 200)
    calibration = Calibration(cells_at(raw), np.clip(raw + rng.normal(0, 2, 200), 1, 10), 1, 10)
    everywhere = np.linspace(1, 10, 91)
    scores = calibration.predict(cells_at(everywhere))
    assert (np.diff(scores) > -1e-9).all()
    assert (scores[0], scores[-1]) == (1, 10)
    assert calibration.predict(cells_at(everywhere, "unlabelled")) == pytest.approx(everywhere)


def test_every_one_of_300_scenarios_is_calibrated():
    raw = np.tile([4.0, 6.0], 300)
    scenarios = np.repeat([f"s{number}" for number in range(300)], 2)
    cells = Cells(raw, raw, raw[:, None], scenarios, np.full(600, "accuracy"), np.full(600, "en"))
    assert Calibration(cells, raw + 2, 1, 10).predict(cells) == pytest.approx(raw + 2, abs=0.1)
