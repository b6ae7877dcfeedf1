"""What the report and the terminal say of the lead, of cost and retries, and of nights that went wrong."""

import re
from collections import Counter
from types import SimpleNamespace

import pytest
from aiohttp import web

from saiten.delivery.report.page import render_page
from saiten.delivery.sections.leads import describe_human_lead
from saiten.schemas.base import Scale
from saiten.tasks.run.finding import find_run
from saiten.wording import dollars
from support.projects import prompt_of, served, verdict
from support.reports import Report, recorded

PRICE = {"input": 5, "output": 20}


def scored(score, systems="ab", count=24):
    return [
        {"item_id": f"q{n}", "system": system, "input": f"Question {n}?", "response": f"Answer {system}{n}."}
        | {"score": score(system, n)}
        for n in range(count)
        for system in systems
    ]


def test_labels_that_reverse_the_judges_order_head_the_report_and_the_summary(folder):
    labels = scored(lambda system, n: {"a": 3, "b": 8}[system] + n % 2)
    folder.write("labels.csv", [row | {"rubric": "quality"} for row in labels])
    recorded(folder, scored(lambda system, n: {"a": 8, "b": 6}[system] + n % 2))
    summary = folder.configure(judging=folder.settings["judging"] | {"labels": "labels.csv"}).run().out
    reversal = "People's scores reverse the lead: b is clearly ahead of a, 8.50 against 3.50."

    assert f"Who is best? The judge puts a first, with 8.50 (24 of 24 scored). {reversal}" in Report(folder).text
    assert f"ahead of the next by the judge's scores. {reversal}" in " ".join(summary.split())


@pytest.mark.parametrize(
    ("is_tied", "people", "words"),
    [
        (True, [9, 7, 5], "People's scores settle the lead: a is clearly ahead of b, 9.00 against 7.00."),
        (False, [9, 7, 5], "People's scores confirm the lead, with 9.00 against 7.00 for the next best."),
        (True, [9, 8.5], "People's scores do not settle it: the intervals of a and b overlap."),
        (False, [9, 7, 8.5], "nor reverse the lead: the intervals of a and c overlap. Against the judge's order, "),
        (False, [8, 8.5], "may reverse the lead: b is ahead of a, 8.50 against 8.00, but their intervals overlap."),
        (True, [7, 6.5, 9], "People's scores reverse the lead: c is clearly ahead of a, 9.00 against 7.00."),
        (True, [9, None, 5], "a is clearly ahead of c, 9.00 against 5.00, but there is no estimate for b."),
        (False, [None, 5, 9], "Against the judge's order, people put c clearly ahead of b."),
    ],
)
def test_what_people_make_of_the_lead(is_tied, people, words):
    rows = [
        {"system": system, "rank": rank, "is_tied_with_next": is_tied, "human_score": score}
        | {"human_low": score and score - 0.4, "human_high": score and score + 0.4}
        for rank, (system, score) in enumerate(zip("abc", people, strict=False), 1)
    ]
    assert words in describe_human_lead(
        SimpleNamespace(rows={"leaderboard": rows, "leads": []}.get, label_scale_of=lambda: Scale(min=1, max=10))
    )


@pytest.mark.slow
def test_a_lead_that_is_not_the_gap_is_explained_and_the_tolerance_is_the_gates(folder):
    def score(system, n):
        return 99 if (system, n) == ("a", 0) else 1 if n == 0 else 7 + (n + (system == "a")) % 2

    def worded(score):
        """A response changes with its score, or the gate would see a change of scoring."""
        return [row | {"response": f"{row['response']} Worth {row['score']}."} for row in scored(score)]

    explanation = "A lead counts only the items scored for both systems"
    assert explanation not in recorded(folder, worded(lambda system, n: 8 + n % 2)).run("--name", "base").out
    summary = recorded(folder, worded(score), max_failure_rate=0.1).run().out
    assert explanation in " ".join(summary.split()) and explanation in Report(folder).text

    assert "Gate: fail." in Report.written(folder, "--base", "base").text
    assert "Gate: pass." in Report.written(folder, "--base", "base", "--tolerance", "5").text
    for arguments, words in {("--base", "base", "--tolerance=-1"): "0 or more", ("--tolerance", "1"): "--base"}.items():
        refused = folder.saiten("report", "--out", folder.path / "no.html", *arguments)
        assert refused.code == 2 and words in refused.err


def asking(folder, provider, **price):
    folder.write_items(4)
    models = served(provider, "bot", "steady", "judge", max_concurrency=1, **price)
    return folder.configure(models=models, systems=["bot"], judging={"judges": ["judge"]})


def refusing_after(number):
    """A model whose key is revoked after some answers."""
    left = iter(range(number))
    return lambda body: "An answer." if next(left, None) is not None else web.Response(status=401, text="Bad key.")


@pytest.mark.slow
def test_nights_that_failed_or_stopped_are_counted_marked_and_costed(folder, provider):
    def answer(body, is_failing=False):
        if body["model"] == "judge":
            return verdict(body, 10 if is_failing else 6)
        if is_failing:
            return web.Response(status=400, text="No.") if "Question 0" in prompt_of(body) else "A fine answer."
        return "An answer."

    asking(folder, provider, price=PRICE)
    odd = {3: (lambda body: answer(body, is_failing=True), 1), 4: (refusing_after(2), 3)}
    for day in range(1, 7):
        provider.reply, code = odd.get(day, (answer, 0))
        folder.run("--kind", "scheduled", "--date", f"2026-03-0{day}", "--fresh", code=code)
        if day == 4:
            stopped = Report(folder)
            folder.write_items(5)  # or the next night would resume it
    report, runs = Report(folder), folder.sql("select run_id, cost_usd from runs order by started_at")
    costs = [run["cost_usd"] for run in runs]

    assert f"6 scheduled runs up to this one, which cost {dollars(sum(costs))}: 1 failed and 1 stopped." in report.text
    assert f"2026-03-04 stopped {dollars(costs[3])}" in report.text and costs[3] > 0
    assert f"2026-03-03 failed {dollars(costs[2])}" in report.text
    assert re.findall(r'class="chart-night (\w*)"', report.chart("nights")) == ["", "", "failed", "stopped", "", ""]
    assert report.line_lengths() == [2, 2] and "bot: 7.75" in report.hints("nights")[2]

    assert f"The run cost {dollars(costs[3])}, including calls outside its finished stages." in stopped.text
    assert f"the whole run - - - - {dollars(costs[3])}" in stopped.text and "made for" not in stopped.text

    page = render_page(find_run(folder.config, runs[-1]["run_id"]), None, None, is_served=True).decode()
    assert re.findall(r'href="/runs/([^"?]+)"><title>', page) == [run["run_id"] for run in runs[:-1]]
    assert "/runs/" not in report.chart("nights")


@pytest.mark.slow
def test_the_cost_of_the_nights_has_a_killed_run_that_was_replaced(folder, provider):
    night = "--kind", "scheduled", "--date", "2026-03-01"
    provider.reply = lambda body: "An answer." if body["model"] != "judge" else None
    asking(folder, provider, price=PRICE).run(*night)
    whole = folder.value("select cost_usd from runs")
    n_before = len(provider.requests)

    def kill_at_the_judge(body):
        if len(provider.requests) > n_before + n_answers:
            process.kill()
        return "A new one."

    n_answers = folder.value("select count(*) from responses")
    answered = folder.value("select cost_usd from stages where stage = 'collect'")
    provider.reply = kill_at_the_judge
    process = folder.start("run", *night)
    process.communicate()
    killed = folder.value("select cost_usd from runs where status = 'stopped'")
    assert killed == pytest.approx(answered) and dollars(killed) in folder.saiten("runs").out
    page = render_page(find_run(folder.config, None), None, None, is_served=True).decode()
    assert f"cost {dollars(whole + killed)} with the 1 run that they replaced" in page


def test_a_reply_without_usage_is_named_as_a_cause_of_an_unknown_cost(folder, provider):
    provider.reply = lambda body: {"content": "An answer.", "usage": None} if body["model"] == "bot" else None
    summary = " ".join(asking(folder, provider, price=PRICE).run().out.split())
    assert "an unknown cost" in summary and "a reply came without its token counts" in summary


def test_a_run_that_stops_without_a_price_does_not_claim_to_be_free(folder, provider):
    provider.reply = refusing_after(2)
    asking(folder, provider).run(code=3)
    assert folder.value("select cost_usd from runs") is None and "The run's cost is unknown" in Report(folder).text


def test_retries_and_failures_are_counted_against_whoever_was_asked(folder, provider):
    asked = Counter()

    def answer(body):
        model, question = body["model"], re.search(r"Question (\d)", prompt_of(body))[1]
        asked[model, question] += 1
        if asked[model, question] <= {("bot", "1"): 2, ("bot", "2"): 1, ("judge", "3"): 1}.get((model, question), 0):
            return web.Response(status=503, text="Busy.")
        if (model, question) == ("bot", "0"):
            return web.Response(status=400, text="No.")
        return verdict(body, 7) if model == "judge" else f"An answer of {model}."

    provider.reply = answer
    systems = [{"name": "ours", "model": "bot"}, "steady"]
    summary = asking(folder, provider).configure(systems=systems, max_failure_rate=0.5).run().out

    assert "Retries after an error: 3 for ours in collect and 1 for judge in judge." in summary
    assert "retries failures ours collect 3 1 judge judge 1 0 A retry" in Report(folder).text
