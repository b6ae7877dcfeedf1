import json

import numpy as np
import pytest

from saiten.schemas.records import Item
from saiten.stats.drift import Night, compare_nights
from saiten.stats.intervals import estimate_mean
from saiten.stats.units import Units
from saiten.tasks.compare.judged_run import pool_scenarios
from saiten.tasks.judge.averaging import Averaging
from saiten.tasks.judge.human_estimate import _estimate_over_items


def run(folder, name, scores, question="Question {}?".format, scenario=lambda n: "big", code=0, **suite):
    """Recorded systems with recorded scores from 0 to 1. Where a score is None, the system crashed."""
    suite |= {"scale": {"min": 0, "max": 1}, "rubrics": {"right": {"description": "It is right."}}}
    folder.write("suite.yaml", suite | {"scenarios": {"big": {"rubrics": ["right"]}, "small": {"rubrics": ["right"]}}})
    numbers = range(len(next(iter(scores.values()))))
    folder.write("items.jsonl", [{"item_id": f"q{n}", "input": question(n), "scenario": scenario(n)} for n in numbers])
    cells = [({"system": one, "item_id": f"q{n}"}, each[n]) for one, each in scores.items() for n in numbers]
    responses = [
        at | ({"failure": "crash", "response": ""} if x is None else {"response": f"{at} {x}"}) for at, x in cells
    ]
    marks = folder.write("scores.jsonl", [at | {"right": x} for at, x in cells if x is not None])
    systems = [{"file": folder.write("responses.jsonl", responses)}]
    folder.configure(systems=systems, judging={"judges": [{"name": "judge", "file": marks}]})
    out = folder.run("--name", name, code=code).out
    rows = folder.sql(f"from leaderboard semi join (from runs where name = '{name}') using (run_id)")
    return " ".join(out.split()), {row["system"]: row for row in rows}


def gate(folder, base, new):
    return json.loads(folder.saiten("gate", base, new, "--json").out)


def test_average_items_decides_ranks_and_the_gate_and_its_absence_is_pointed_out(folder):
    def scenario(n):
        return "big" if n < 197 else "small"

    scores = {"good": [1] * 193 + [0] * 7, "poor": [0] * 98 + [1] * 102}
    out, rows = run(folder, "base", scores, scenario=scenario)
    assert rows["poor"]["rank"] == 1
    assert "poor 0.75 and 0.51; good 0.49 and 0.9" in out
    assert "`average: items`" in out

    out, rows = run(folder, "new", scores | {"poor": [0] * 128 + [1] * 72}, scenario=scenario, average="items")
    assert [rows["good"][key] for key in ("rank", "score", "lead")] == pytest.approx([1, 0.965, 0.605])
    assert "`average: items`" not in out
    found = gate(folder, "base", "new")
    assert [found["systems"][1][key] for key in ("base", "change")] == pytest.approx([0.51, -0.15])
    assert "both runs are averaged over items" in " ".join(found["notes"])


def test_one_system_that_crashes_on_the_hardest_items_has_no_rank_and_fails_the_run(folder):
    scores = {f"s{at}": [0.9 - at / 100] * 40 + [0.1] * 10 for at in range(5)} | {"crashy": [0.8] * 40 + [None] * 10}
    out, rows = run(folder, "one", scores, code=1)
    assert {name: row["rank"] for name, row in rows.items()} == {f"s{at}": at + 1 for at in range(5)} | {"crashy": None}
    assert rows["s4"]["lead"] is None
    assert "FAILED: For crashy, 10 of 50 responses failed in the collect stage" in out


def test_repeated_questions_count_once_and_other_questions_are_not_paired(folder):
    def five(n):
        return f"Question {n % 5}?"

    high, low = [1, 1, 1, 0, 1] * 40, [1, 0, 0, 1, 1] * 40
    out, rows = run(folder, "base", {"a": high, "b": low}, five)
    assert rows["a"]["is_tied_with_next"]
    assert (rows["a"]["n_scored"], rows["a"]["low"] < 0.5) == (200, True)
    assert "200 test items have only 5 distinct inputs" in out

    run(folder, "some", {"a": low, "b": low}, lambda n: five(n) if n >= 5 else "Another?")
    found = gate(folder, "base", "some")
    assert [found["systems"][0][key] for key in ("verdict", "n_paired", "n_inputs")] == ["inconclusive", 195, 5]
    assert "are not paired" in " ".join(found["notes"])

    run(folder, "all", {"a": high, "b": low}, "Another {}?".format)
    found = gate(folder, "base", "all")
    assert (found["verdict"], found["systems"][0]["n_paired"], found["by_rubric"]) == ("fail", 0, [])
    assert "200 of a's 200 items have the same item_id in both runs but a different input" in found["problems"][0]


def chat(*texts, role="user"):
    return json.dumps(
        [{"role": role, "content": text} for text in texts[:-1]] + [{"role": "user", "content": texts[-1]}]
    )


@pytest.mark.parametrize(
    ("text", "context", "is_repeat", "is_same_question"),
    [
        (" Why?\r\n", {"row": 7}, True, True),
        ("Why?", {"contexts": ["A passage."]}, False, True),
        ("Why?", {"tone": "curt"}, False, True),
        (chat("Be brief.", "Why?", role="system"), {}, False, True),
        (chat("An earlier turn.", "Why?"), {}, False, False),
        (
            chat([{"type": "text", "text": "Why?"}, {"type": "image_url", "image_url": {"url": "a.png"}}]),
            {},
            False,
            False,
        ),
    ],
)
def test_what_makes_the_same_input(text, context, is_repeat, is_same_question):
    averaging, items = Averaging(columns=["tone"]), (Item("a", "s", "en", "Why?"), Item("b", "s", "en", text, context))
    assert (len(set(map(averaging.input_key, items))) == 1) == is_repeat
    assert (len(set(map(averaging.question_key, items))) == 1) == is_same_question


def test_the_same_inputs_in_every_scenario_count_once():
    numbers = np.arange(200)
    values = np.where(numbers % 20 == 3, np.nan, numbers % 5 + numbers % 4)
    found = estimate_mean(*Units(numbers % 5, numbers % 4).sample(values))
    assert (found.n, found.value) == (5, pytest.approx(estimate_mean(values, numbers % 4).value))


def test_drift_over_items_ignores_a_change_of_mix_and_weighs_a_small_scenario_little():
    def night(n_easy, n_hard, hard=4.0):
        return Night(np.repeat([9.0, hard], [n_easy, n_hard]), np.repeat(["easy", "hard"], [n_easy, n_hard]))

    before = [night(97, 3)] * 3
    changes = [compare_nights(*pool_scenarios(one, before, before), 9) for one in (night(50, 50), night(97, 3, 1))]
    assert [one.difference.value for one in changes] == pytest.approx([0, -0.09])
    assert changes[0].value == pytest.approx(6.5)


def test_the_human_score_over_items_is_not_moved_by_labels_spread_evenly_over_unequal_scenarios():
    scenarios = np.repeat([0, 1], [180, 20])
    human = np.where((np.arange(200) < 15) | (np.arange(200) >= 185), 9.0 - 6 * scenarios, np.nan)
    assert _estimate_over_items(human, np.full(200, 5.0), scenarios).value == pytest.approx(8.4)
