"""Pass/fail agreement, votes between pairs, and the corrected pass rate."""

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix, recall_score

from saiten.stats.agreement import Bootstrap
from saiten.stats.ppi import estimate_with_predictions, fit_rate
from saiten.stats.verdicts import Confusion
from saiten.stats.votes import Votes


def confusion_of(judged, human):
    return Confusion(np.array(judged, float), np.array(human, float), np.arange(len(human)), Bootstrap(len(human)))


@pytest.mark.parametrize("seed", range(12))
def test_kappa_the_recalls_and_the_matrix_equal_scikit_learns(seed):
    random = np.random.default_rng(seed)
    human = np.r_[True, False, random.random(random.integers(10, 80)) < random.uniform(0.1, 0.9)]
    judged = human ^ (random.random(len(human)) < random.random()) if seed else np.ones(len(human), bool)
    found = confusion_of(judged, human)
    assert found.kappa.value == pytest.approx(cohen_kappa_score(human, judged))
    for side in (True, False):
        assert found.recall(of_passes=side).value == pytest.approx(recall_score(human, judged, pos_label=side))
    counts = [found.true_fail, found.false_pass, found.false_fail, found.true_pass]
    assert counts == confusion_matrix(human, judged).ravel().tolist()


def test_the_majority_decides_and_a_split_of_the_raters_is_left_out():
    found = confusion_of([1, 1, 0.5, np.nan, 0], [2 / 3, 0.5, 1, 0, 1 / 3])
    assert (found.true_pass, found.false_fail, found.false_pass, found.true_fail) == (1, 1, 0, 1)


def test_a_judge_without_a_mistake_on_few_labels_is_not_shown_as_certainly_perfect():
    labels = [1] * 27 + [0] * 3
    found = confusion_of(labels, labels)
    assert found.kappa_interval()[0] < 0.8
    assert found.recall(of_passes=False).value == 1


def test_a_pair_is_decided_by_its_raters_whichever_side_was_shown_first():
    # Rater 0 votes three times for row 0. Raters 1 and 2 vote for row 1, and rater 3 ties.
    votes = Votes.of([*[(0, 1, 0, 1, 0)] * 3, (1, 0, 0, 1, 1), (0, 1, 0, -1, 2), (0, 1, 0, 0, 3), (1, 2, 0, 0, 0)])
    credits = votes.by_majority().credits(np.array([[3.0], [7.0], [9.0]]))
    np.testing.assert_array_equal(credits, [1, np.nan])


@pytest.mark.parametrize(
    ("rate", "caught", "kept", "n"), [(0.9, 0.6, 0.98, 30), (0.95, 0.9, 0.99, 50), (0.6, 0.9, 0.97, 50)]
)
def test_the_interval_of_a_corrected_pass_rate_covers_the_true_rate(rate, caught, kept, n):
    random, covered = np.random.default_rng(0), []
    for _ in range(500):
        human = random.random(500) < rate
        judged = np.where(human, random.random(500) < kept, random.random(500) > caught).astype(float)
        labels = np.where(np.arange(500) < n, human, np.nan)
        _, low, high = fit_rate(estimate_with_predictions(labels, judged, np.zeros(500)))
        covered.append(low <= rate <= high)
    assert np.mean(covered) >= 0.93
