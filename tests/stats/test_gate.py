import numpy as np
import pytest

from saiten.stats.gate import corrected_level, decide

STRATA = np.arange(200) % 9


def judged(differences, n_systems=1):
    return decide(np.asarray(differences, float), STRATA[: len(differences)], 9, 0.18, corrected_level(n_systems))


def noise(rng, size=200):
    """Differences as real judges give them: mostly small, now and then huge. Their deviation is about 1.5."""
    return rng.normal(0, 1, size) + rng.choice([-5, 0, 5], size, p=[0.025, 0.95, 0.025])


@pytest.mark.parametrize("n_systems", [1, 5])
def test_false_alarms_are_rare_and_half_point_drops_are_caught(n_systems):
    rng = np.random.default_rng(n_systems)
    alarms = [any(judged(noise(rng), n_systems).verdict == "fail" for _ in range(n_systems)) for _ in range(400)]
    caught = [judged(noise(rng) - 0.5, n_systems).verdict == "fail" for _ in range(400)]
    assert np.mean(alarms) < 0.05
    assert np.mean(caught) > 0.9


def test_a_sure_drop_within_the_tolerance_passes():
    decision = judged(np.resize([-0.1, -0.09], 200))
    assert (decision.verdict, decision.high < 0) == ("pass", True)


@pytest.mark.parametrize("differences", [[], [-3], [0, 0, 0], [np.nan] * 5])
def test_next_to_no_evidence_is_inconclusive(differences):
    assert judged(differences).verdict == "inconclusive"


@pytest.mark.parametrize(("shift", "verdict"), [(0, "pass"), (-0.3, "fail")])
def test_the_items_that_it_asks_for_are_about_those_that_settle_it(shift, verdict):
    def with_items(n):
        return decide(np.resize([-1.5, 1.5], n // 2 * 2) + shift, np.zeros(n // 2 * 2), 9, 0.18, 0.95)

    needed = with_items(40).items_needed
    assert with_items(needed + 1).verdict == verdict
    assert with_items(int(needed * 0.8)).verdict == "inconclusive"
