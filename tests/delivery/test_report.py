"""What a report says for each kind of run, and how it behaves in Chromium."""

import json
import re
import shutil

import pytest

import saiten
from saiten.cli.main import dispatch
from saiten.wording import dollars
from support.data import ROOT
from support.projects import Folder, generating, served
from support.provider import Provider
from support.reports import (
    HOSTILE,
    HOSTILE_NAME,
    N_ITEMS,
    Report,
    go,
    listed,
    open_first,
    recorded,
    support_desk,
    write_answers,
)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A base, and then a run in which `good` lost three points, which was audited."""
    folder = Folder(tmp_path_factory.mktemp("desk"))
    with Provider() as provider:
        support_desk(folder, provider).run("--name", "base", "--kind", "scheduled")
        folder.base_report = Report(folder)
        write_answers(folder, drop=3)
        folder.summary = folder.run("--name", "new", "--kind", "scheduled").out
        folder.unaudited = Report(folder)
        folder.audit = folder.saiten("audit", "--count", "6").out
    folder.compared = Report.written(folder, "--base", "base")
    return folder


def lines_of(terminal):
    """The rows of a terminal's tables, spaced as a report's text is."""
    return [" ".join(line.split()) for line in terminal.splitlines() if re.search(r"\S  +[-+]?\d", line)]


def rows(count, systems=("a",), score=lambda n, system: 1 + n % 10, response="An answer.", **more):
    return [
        {"item_id": f"q{n}", "system": system, "input": f"Question {n}?", "response": f"{response} {system}{n}"}
        | {"score": score(n, system), **more}
        for n in range(count)
        for system in systems
    ]


def test_the_report_shows_the_figures_and_warnings_of_the_terminal(desk):
    gate = desk.saiten("gate", "base", "new").out
    for terminal in (desk.summary, desk.saiten("judges").out, desk.audit, gate):
        assert lines_of(terminal)
        assert [line for line in lines_of(terminal) if line not in desk.compared.text] == []
    notices = desk.column("select message from latest.notices")
    assert notices and all(" ".join(notice.split()) in desk.compared.text for notice in notices)
    assert "Gate: fail. good fell by 3.00" in desk.compared.text and "refund Money back" in desk.compared.text


def test_a_run_says_where_its_report_is_and_an_audit_refreshes_it(desk):
    assert f"Report:  {desk.unaudited.path}\n" in desk.summary and str(desk.unaudited.path) in desk.audit
    assert "have not been measured" in desk.unaudited.text
    assert "Audits of sharp (chosen)" in Report(desk, desk.unaudited.path).text


def test_the_pictures_hold_the_warehouses_figures(desk):
    judges = desk.sql("from latest.judge_agreement where rubric = 'all' and kind = 'judge'")
    (chosen,) = (row for row in judges if row["is_chosen"])
    found = (re.fullmatch(r"People (.*), judge (.*): (\d+) scores?", hint) for hint in desk.compared.hints("against"))
    points = [tuple(map(float, point.groups())) for point in found if point]

    assert sum(count for *_, count in points) == chosen["n"]
    assert sum(abs(human - judge) * n for human, judge, n in points) / chosen["n"] == pytest.approx(chosen["mae"])
    assert all(f"{row['mae']:.2f}, for {dollars(row['cost_usd'])}" in desk.compared.chart("cost") for row in judges)
    (people,) = desk.column("select judge from latest.judge_agreement where rubric = 'all' and kind = 'human'")
    own = [hint for hint in desk.compared.hints("agreement") if hint.startswith(people)]
    assert own == [f"{people}, against one rater: 0.50"]


def test_hostile_text_is_only_text_on_a_dark_phone(desk, visit):
    page = visit(desk.compared, width=375, color_scheme="dark")
    entry = open_first(page, "q=owned")

    assert entry.locator(".answer.own .source").all_text_contents()[1:] == [HOSTILE] * 4  # two judges, two rubrics
    assert page.locator("[data-chart=leaderboard] .chart-name").first.text_content() == HOSTILE_NAME
    assert page.evaluate("window.owned") is None and page.locator("a[href]:not([href^='#']), img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.locator(".chart").count() == 5
    assert page.locator(".example").first.locator("del, ins").count() == 2
    ground = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", ground))) < 50


def test_corrections_are_marked_in_english_chinese_and_japanese(folder, visit):
    cases = [
        ("en", "She go to school every day with her friends.", "She goes to school every day with her friends."),
        ("zh", "我昨天去了图书馆看书的。", "我昨天去了图书馆看书。"),
        ("ja", "私は毎日学校を行きます。", "私は毎日学校に行きます。"),
    ]
    table = [
        {"item_id": language, "language": language, "system": "a", "input": wrong, "response": right, "score": 5}
        for language, wrong, right in cases
    ]
    recorded(folder, [row | {"reference": row["response"]} for row in table])
    folder.write("suite.yaml", {"rubrics": {"quality": {"description": "Good."}}, "metrics": ["gleu"]})
    folder.run()
    page = visit(Report(folder))
    for language, changes in {"en": (["go"], ["goes"]), "zh": (["的"], []), "ja": (["を"], ["に"])}.items():
        entry = open_first(page, f"language={language}")
        assert tuple(entry.locator(tag).all_text_contents() for tag in ("del", "ins")) == changes
    page.check("#source")
    assert entry.locator(".said").inner_text() == cases[2][2]


def test_metrics_alone_rank_the_corrections_of_the_gec_example(folder, visit):
    shutil.copytree(
        ROOT / "examples" / "gec", folder.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("results")
    )
    suite = (ROOT / "prompts" / "suites" / "gec.yaml").read_text(encoding="utf-8")
    folder.write("suite.yaml", re.sub(r"metrics: .*", "metrics: [gleu]", suite))  # ERRANT takes seconds to load
    folder.config.write_text(folder.config.read_text().replace("suite: gec", "suite: suite.yaml"))
    summary = folder.run().out
    report = Report(folder)
    page = visit(report)

    assert "no leaderboard" in report.text and lines_of(summary)[0] in report.text
    assert listed(go(page, "responses"))[0][0] == f"{folder.value('select min(value) from item_metrics'):.4f}"
    assert page.locator("[name=rubric] option").first.text_content() == "gleu" and report.path.stat().st_size < 200_000


def test_chats_and_tool_calls_are_shown_as_such(folder, provider, visit):
    assert dispatch(["init", str(folder.path), "--suite", "tool-calling"]) == 0
    call = {"id": "c", "type": "function", "function": {"name": "find_order", "arguments": '{"order_id": "Z-9"}'}}
    provider.reply = lambda body: {"content": None, "tool_calls": [call]}
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Where is my parcel?"}]
    first = json.loads((folder.path / "items.jsonl").read_text(encoding="utf-8").splitlines()[0])
    folder.write(
        "items.jsonl", [{name: value for name, value in first.items() if name != "messages"} | {"input": chat}]
    )
    folder.configure(suite="tool-calling", models=served(provider, "a"), systems=["a"]).run()
    entry = open_first(page := visit(Report(folder)))

    assert page.text_content(".row-preview") == "Where is my parcel?"
    assert entry.locator(".turn > h5").all_text_contents() == ["system", "user"]
    assert re.search(r"Calls find_order.*Z-9", entry.locator(".answer").text_content(), re.DOTALL)


def test_thirty_systems_from_0_to_1_and_one_of_them_never_scored(folder, visit):
    table = rows(4, [f"s{n:02}" for n in range(30)], lambda n, system: 7 if system == "s00" else int(system[1:]) / 32)
    recorded(folder, table, {"min": 0, "max": 1}, max_failure_rate=0.01).run(code=1)
    report = Report(folder)
    page = visit(report)

    assert "FAILED: 4 of 120 failed" in report.text and "- s00 - - 0 of 4" in report.text
    assert page.locator("[data-chart=leaderboard] .chart-mark").count() == 29
    assert page.locator("[data-chart=leaderboard] .chart-name").last.text_content() == "s00 (no score)"
    assert (
        listed(go(page, "responses?system=s04"))[0][0] == f"{0.125:.2f}"
    )  # an exact half, which JavaScript would round the other way


@pytest.mark.parametrize(
    "judging", [{"label_scale": {"min": 0, "max": 100}, "select": "spearman"}, {"calibrate": True, "select": "panel"}]
)
def test_labels_on_another_scale_and_a_calibrated_panel(folder, provider, visit, judging):
    summary = support_desk(folder, provider, **judging).run().out
    report, is_calibrated = Report(folder), "calibrate" in judging
    visit(report)

    assert all(line in report.text for line in lines_of(summary))
    assert ("1 to 10, calibrated" in report.text) == is_calibrated == ("chart-guide" in report.chart("against"))
    assert ("MAE (lower" if is_calibrated else "Spearman (higher") in report.chart("agreement")


@pytest.mark.slow
def test_nights_that_differ_only_in_calibration_are_joined_in_raw_scores(folder):
    folder.write_items(60)
    rows = [{"item_id": f"q{n}", "system": "bot", "response": f"Answer {n}."} for n in range(60)]
    said, rated = (
        [row | dict.fromkeys(("accuracy", "clarity"), low + n % 5) for n, row in enumerate(rows)] for low in (6, 2)
    )
    judging = {"judges": [{"name": "kind", "file": folder.write("said.csv", said)}]}
    folder.configure(systems=[{"file": "said.csv"}], judging=judging).run("--kind", "scheduled")
    labels = folder.write("labels.csv", rated)
    folder.configure(judging=judging | {"labels": labels, "calibrate": True}).run("--kind", "scheduled")

    assert folder.column("select round(score) from history order by started_at") == [8, 4]
    report = Report.written(folder)
    assert report.line_lengths() == [2] and all("bot: 8.00, 60 of 60" in hint for hint in report.hints("nights"))


@pytest.mark.slow
def test_nights_that_were_judged_differently_are_never_joined_nor_compared(folder):
    recorded(folder, rows(6))
    for name in ("one", "two", "three"):
        if name == "three":
            folder.configure(judging={"judges": [{"file": "scores.jsonl", "name": "another"}]})
        folder.run("--kind", "scheduled", "--name", name)
    report = Report.written(folder, "--base", "one")

    assert report.line_lengths() == [2, 1]
    assert "the judging changed" in report.text
    assert "Not compared with the base" in report.text and "were judged differently" in report.text
    assert "Gate:" not in report.text and "No other system has a score" in report.text
    assert Report.written(folder, "--run", "one").line_lengths() == [1]


@pytest.mark.slow
def test_a_drift_alarm_heads_the_report(folder):
    for name, level in {"before": 8, "after": 3}.items():
        drift = {"drift": {"baseline": "before"}} if name == "after" else {}
        recorded(folder, rows(30, score=lambda n, system, level=level: level + n % 2), **drift)
        summary = folder.run("--kind", "scheduled", "--name", name, code=len(drift)).out
    text = Report(folder).text

    assert folder.saiten("runs").out.count("complete, drift alarm") == 1
    assert "complete drift" in text and "a fell to 3.50, from 8.50 in the baseline" in text
    assert all(line in text for line in lines_of(summary))


def test_a_partial_run_tells_of_its_items(folder, provider):
    generating(folder, provider, 6).configure(quality={"judges": ["judge"]}, systems=["a"]).run("--until", "quality")
    text = Report(folder).text
    mean, scored = folder.sql("select avg(score) as mean, count(score) as n from item_scores")[0].values()

    assert "is partial" in text and "6 items were asked for" in text and "This run has no responses." in text
    assert f"sound judge {mean:.2f} {scored} of {scored}" in text


def test_a_stopped_run_leaves_a_report_of_what_was_finished(folder, provider):
    stopped = support_desk(folder, provider).configure(budget_usd=0.000001).run(code=3)
    report = Report(folder)

    assert str(report.path) in stopped.err and "is stopped." in report.text and "budget" in report.text
    assert report.chart("leaderboard") is None and len(report.held()) == 3 * N_ITEMS


def test_a_report_that_cannot_be_written_costs_nothing_else(folder, capsys):
    recorded(folder, rows(3)).write("results/reports", "a file in the folder's place")
    run = saiten.run(folder.config)

    assert (run.status, run.report, run.failed_check) == ("complete", None, None)
    assert "The report could not be written" in capsys.readouterr().err
    (folder.path / "suite.yaml").unlink()
    assert "a scores 2.00 (3 of 3 scored)" in Report.written(folder).text
    assert "cannot be written" in folder.saiten("report", "--out", folder.path).err
    assert folder.saiten("report", "--out", folder.path / "no.html", "--base", "nothing").code == 2
    next(folder.results.glob("parts/*/*-responses-*")).write_text("damaged")
    assert "is damaged.\nRestore it" in folder.saiten("report", "--out", folder.path / "no.html").err
    assert not (folder.path / "no.html").exists()


def test_a_responses_evidence_is_shown_as_text(folder, provider, visit):
    attack = "</script><img src=x onerror=alert(1)>"
    steps = [{"role": "assistant", "content": "Looking."}, {"role": "tool", "content": attack + "x" * 9000}]
    reported = {"contexts": [attack], "messages": steps, "metadata": {"route": attack}, "cost_usd": 0.0125}
    folder.write("items.jsonl", [{"item_id": "q", "input": "Why?", "reference": "The key."}])
    systems = [{"name": "ours", "file": folder.write("out.jsonl", [{"item_id": "q", "response": "So."} | reported])}]
    folder.configure(models=served(provider, "judge"), systems=systems, judging={"judges": ["judge"]}).run()
    page = visit(Report(folder))
    entry = open_first(page)
    for part in (".passages", ".turn[data-role=other]", ".more:has-text('Metadata')"):
        assert attack in entry.locator(part).text_content()
    assert "Cost $0.0125" in entry.inner_text() and "The key." in entry.inner_text()
    assert entry.locator("img").count() == 0
