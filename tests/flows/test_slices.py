"""Slices: their scores, and what the summary, the report, the gate and drift make of them."""

import json
from urllib.parse import quote

import pytest

import saiten
from saiten.delivery.report.response_list import ResponseList
from saiten.readers.slices import choose_groups, read_values
from saiten.schemas.project import Settings
from saiten.warehouse.run import Run
from saiten.warehouse.store import Warehouse

SUITE = {"rubrics": {"correct": {"check": "number"}}}


def write(folder, rows, systems=("bot",), file="items.jsonl", **settings):
    """Each system's column says whether it is right."""
    items = [
        {"item_id": f"q{n}", "input": f"Question {n}?", "reference": "1"}
        | row
        | {system: "1" if row[system] else "2" for system in systems}
        for n, row in enumerate(rows)
    ]
    entries = [{"name": system, "file": file, "columns": {"response": system}} for system in systems]
    folder.write("suite.yaml", SUITE)
    return folder.configure(items=folder.write(file, items), systems=entries, **settings)


def segment(name, n, **rates):
    return [{"segment": name} | {system: at < rate * n for system, rate in rates.items()} for at in range(n)]


def counts(folder, name):
    rows = folder.sql(f"select value, n_total from latest.leaderboard_by_slice where slice = '{name}'")
    return {row["value"]: row["n_total"] for row in rows}


def flat(result):
    return " ".join((result.out + result.err).split())


def test_a_slice_that_reverses_the_ranking_is_shown_everywhere(folder):
    rows = segment("enterprise", 100, top=0.41, last=0.79) + segment("free", 300, top=0.95, last=0.7)
    printed = flat(write(folder, rows, ["top", "last"], slices=["segment"]).run())
    assert "segment = enterprise: top scores 41.0% (31.9% to 50.8%) on 100 items, and 95.0% on the rest" in printed
    assert "last clearly leads it on the items that they share there, and scores 79.0%" in printed
    assert "nothing reads" not in printed
    (report,) = folder.results.glob("reports/*.html")
    assert f"system=top&amp;slice={quote('segment = enterprise')}" in report.read_text()
    warehouse = Warehouse(str(folder.results))
    with ResponseList(Run(warehouse, warehouse.find_run())) as responses:
        page = responses.page({"slice": "segment = enterprise", "system": "top", "max": "0"})
    assert page["total"] == 59
    assert page["choices"]["slice"] == ["segment = enterprise", "segment = free"]


def test_chance_differences_are_not_in_the_summary(folder):
    rows = segment("a", 30, bot=0.7) + segment("b", 30, bot=0.85) + segment("c", 2, bot=0.5)
    assert "stand out" not in flat(write(folder, rows, slices=["segment"]).run())


@pytest.mark.parametrize("file", ["items.jsonl", "items.csv"])
def test_lists_paths_numbers_and_missing_values(folder, file):
    cell = json.dumps if file.endswith("csv") else lambda value: value
    rows = [
        {"bot": True, "tags": cell(["a", "b", "a"][: n % 4]), "Age": n, "user": cell({"vip": n < 10 or None})}
        for n in range(40)
    ]
    write(folder, rows, file=file, slices=["tags", "age", "user.vip"]).run()
    assert counts(folder, "tags") == {"(none)": 10, "a": 30, "b": 20}
    assert counts(folder, "user.vip") == {"true": 10, "(none)": 30}
    assert counts(folder, "age") == dict.fromkeys(
        ["under 8", "8 to under 16", "16 to under 24", "24 to under 32", "32 or more"], 8
    )


@pytest.mark.parametrize("file", ["items.jsonl", "items.csv"])
def test_codes_keep_their_names(folder, file):
    rows = [{"bot": True, "postcode": 10500 + n % 25, "agent": f"{n % 25 * 7:03}"} for n in range(50)]
    write(folder, rows, file=file, slices=["postcode as text", "agent"]).run()
    assert counts(folder, "postcode as text") == {str(10500 + n): 2 for n in range(25)}
    assert counts(folder, "agent") == {f"{n * 7:03}": 2 for n in range(25)}


def test_a_value_is_scored_on_the_trials_that_have_it(folder):
    rows = [
        {"item_id": f"q{n}", "trial": trial, "response": str(trial), "metadata": {"route": route}}
        for n in range(30)
        for trial, route in enumerate(["good", "bad"], 1)
    ]
    write(folder, segment("a", 30, bot=1), slices=["metadata.route"])
    folder.configure(systems=[{"name": "bot", "file": folder.write("replies.jsonl", rows)}]).run()
    found = folder.sql("select value, score, rest_score, n_scored from leaderboard_by_slice order by value")
    assert [tuple(row.values()) for row in found] == [("bad", 0, 1, 30), ("good", 1, 0, 30)]
    joined = "from item_slices join response_scores using (item_id, system, trial)"
    assert folder.column(f"select avg(score) {joined} group by value order by value") == [0, 1]


def test_a_system_with_few_shared_items_is_not_named_as_the_leader(folder):
    write(folder, segment("hard", 60, bot=0.4) + segment("easy", 60, bot=1), slices=["segment"])
    few = folder.write("few.jsonl", [{"item_id": f"q{n}", "response": "1"} for n in (0, 1)])
    systems = [{"name": "bot", "file": "items.jsonl", "columns": {"response": "bot"}}, {"name": "few", "file": few}]
    printed = flat(folder.configure(systems=systems, max_failure_rate=1).run())
    assert "segment = hard: bot scores 40.0%" in printed
    assert folder.value("select count(leader) from leaderboard_by_slice") == 0


def test_every_key_of_the_project_file_is_an_argument(tmp_path):
    items = [{"input": "One?", "reference": "1", "seg": "a"}]
    given = {"rubrics": {"correct": "number"}, "warehouse": tmp_path, "slices": ["seg"]}
    arguments = dict.fromkeys(Settings.model_fields) | given | {"items": items, "systems": lambda item: "1"}
    assert [row["value"] for row in saiten.evaluate(**arguments).rows("leaderboard_by_slice")] == ["a"]


def test_a_value_is_the_same_typed_or_as_text():
    for cells in ([True, "TRUE", "True"], [3, 3.0, "3.0", " 3"]):
        assert len({read_values("x", {"x": cell}) for cell in cells}) == 1
    assert read_values("length(x)", {"x": None}) == set()


def test_values_that_could_not_be_refused_in_time_are_pooled():
    group_of = choose_groups("x", {(f"q{n}", "bot", 0): frozenset([f"v{min(n, 150)}"]) for n in range(160)})
    assert len({group_of(f"v{n}") for n in range(151)}) == 101
    assert (group_of("v150"), group_of("v99")) == ("v150", "(other)")


def test_each_row_of_a_shared_file_has_its_own_metadata(folder):
    rows = [
        {"input": "One?", "reference": "1", "system": system, "response": "1", "metadata": {"route": route}}
        for system, route in {"a": "fast", "b": "slow"}.items()
    ]
    write(folder, [], slices=["metadata.route"]).write("items.jsonl", rows)
    folder.configure(systems=[{"file": "items.jsonl"}]).run()
    assert folder.column("select system || value from item_slices order by all") == ["afast", "bslow"]


@pytest.mark.slow
def test_a_live_response_gives_its_metadata_and_a_rejudged_run_keeps_it(folder):
    folder.write("app.py", "def answer(item):\n    return {'response': '1', 'metadata': {'route': item['segment']}}")
    write(folder, segment("fast", 3, bot=1) + segment("slow", 2, bot=1))
    folder.configure(systems=[{"name": "app", "python": "app:answer"}], trials=2, slices=["metadata.route"])
    assert "a value in the slice" not in flat(folder.saiten("check"))
    folder.run("--name", "first")
    assert counts(folder, "metadata.route") == {"fast": 3, "slow": 2}
    result = folder.configure(slices=["metadata.route", "metadata.rout"]).saiten("rejudge", "first", "--name", "again")
    assert 'a value in the slice "metadata.rout"' in flat(result)
    assert folder.value("select count(*) from leaderboard_by_slice where value = 'fast'") == 2


@pytest.mark.parametrize(
    ("slices", "code", "message"),
    [
        (["segmnet"], 2, 'Did you mean "segment"?'),
        (["input"], 2, '"input" has 30 different values'),
        (None, 0, "add `slices: [segment]`"),
    ],
)
def test_check_refuses_a_bad_slice_and_offers_a_good_one(folder, slices, code, message):
    result = write(folder, segment("a", 30, bot=1), slices=slices).saiten("check")
    assert result.code == code
    assert message in flat(result)


@pytest.mark.slow
def test_the_gate_does_not_pass_a_collapsed_slice_even_early(folder):
    write(folder, segment("enterprise", 12, bot=1) + segment("free", 600, bot=0.6)).run("--name", "base")
    worse = segment("enterprise", 12, bot=0) + segment("free", 600, bot=0.95)
    assert "Gate: pass" in write(folder, worse).run("--gate", "base").out
    printed = flat(write(folder, worse, slices=["segment"]).run("--gate", "base", "--strict", "--name", "new", code=1))
    assert "more than the tolerance in the slice segment = enterprise" in printed
    result = json.loads(folder.saiten("gate", "base", "new", "--json").out)
    assert [(row["part"], row["change"]) for row in result["by_slice"]] == [
        ("segment = enterprise", -1),
        ("segment = free", pytest.approx(0.35)),
    ]


@pytest.mark.slow
def test_drift_sees_a_slice_fall_in_nights_that_did_not_name_it(folder):
    def run_night(day, rate, code=0, **settings):
        rows = segment("enterprise", 50, bot=rate) + segment("free", 250, bot=0.9)
        write(folder, rows, drift={}, **settings)
        return flat(folder.run("--kind", "scheduled", "--date", f"2026-01-0{day}", code=code))

    for day, rate in enumerate([0.9, 0.8, 0.7, 0.6], 1):
        run_night(day, rate)
    assert "bot (segment = enterprise) fell to 48.0%" in run_night(5, 0.48, code=1, slices=["segment"])
    assert folder.column("select part from drift_by_slice where verdict = 'drop'") == ["segment = enterprise"]
    assert "drop" not in folder.column("select verdict from drift")

    write(folder, segment("free", 20, bot=1), drift=None).run()
    assert folder.saiten("prune", "--keep", "1", "--yes").code == 0
    for view in ("drift_by_slice", "leaderboard_by_slice", "item_slices"):
        assert not folder.sql(f"from {view} where contains(to_json({view}), 'enterprise')")
    assert not any(b"enterprise" in path.read_bytes() for path in folder.results.glob("manifests/*"))


def write_routes(folder, replies, **settings):
    """Each of 40 items has a trial for each route, with that route's reply. An empty one loses its metadata."""
    rows = [
        {
            "item_id": f"q{n}",
            "trial": (n + at) % len(replies),
            "response": reply,
            "metadata": {"route": route} if reply else None,
        }
        for n in range(40)
        for at, (route, reply) in enumerate(replies.items())
    ]
    write(folder, segment("a", 40, bot=1), slices=["metadata.route"], max_failure_rate=1, **settings)
    return folder.configure(systems=[{"name": "bot", "file": folder.write("replies.jsonl", rows)}])


@pytest.mark.slow
def test_the_gate_compares_a_value_on_the_trials_that_have_it(folder):
    write_routes(folder, {"fast": "1", "slow": "2"}).run("--name", "base")

    def gate(name, replies):
        write_routes(folder, replies).run("--name", name)
        result = json.loads(folder.saiten("gate", "base", name, "--json").out)
        return [(row["base"], row["new"]) for row in result["by_slice"]], result["systems"][0]["doubts"]

    parts, (doubt,) = gate("swapped", {"fast": "2", "slow": "1"})
    assert parts == [(1, 0), (0, 1)]
    assert doubt.endswith("in the slice metadata.route = fast.")
    assert gate("failing", {"fast": "", "slow": "1"})[0] == [(1, 0), (0, 0.5)]


@pytest.mark.slow
def test_drift_blames_only_the_value_whose_trials_fell(folder):
    write_routes(folder, {"fast": "1", "slow": "1"}).run("--name", "base")
    write_routes(folder, {"fast": "2", "slow": "1"}, drift={"baseline": "base"}).run("--kind", "scheduled", code=1)
    rows = folder.sql("select value, verdict = 'drop' from drift_by_slice where reference = 'baseline' order by part")
    assert [tuple(row.values()) for row in rows] == [(0, True), (1, False)]
