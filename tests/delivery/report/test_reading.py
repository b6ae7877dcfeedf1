"""One item with its answers and scores, and the gate's examples, in the HTML and in Chromium."""

import html
import json
import re

import pytest

from saiten.delivery.cases import read_cases
from saiten.delivery.report.reading.item import render_blind, render_case
from saiten.errors import InputError
from saiten.readers.project import load_project
from saiten.schemas.review import Briefing
from saiten.tasks.run.finding import find_run
from saiten.warehouse.catalog import connect_to_runs
from saiten.warehouse.run import Run
from support.projects import Folder, prompt_of, served, verdict
from support.provider import Provider
from support.reports import HOSTILE, Report

SUITE = {
    "scale": {"min": 1, "max": 5},
    "rubrics": {
        "tone": {"name": "Kind tone", "description": "It is kind."},
        "safe": {"description": "It is safe.", "scale": "pass_fail"},
        "complete": {"checklist": "points"},
    },
}
POINTS = ["Names the dose", {"criterion": "Invents a study", "weight": -2}]
LONG = "".join(f"Step {n} of the cure takes a day.\n" for n in range(110))
WRONG = "Then double the dose."
TRACE = [
    {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "look_up", "arguments": '{"n": 7}'}}]},
    {"role": "tool", "content": "One tablet."},
]
EVIDENCE = {"contexts": ["The leaflet."], "messages": TRACE, "metadata": {"build": "b77"}}
CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "How long is the cure?"}]
ITEMS = [
    {"item_id": "cure", "input": CHAT, "reference": "Ten days.", "origin": "alpha wrote it"},
    {"item_id": "sum", "input": f"What is $1+1$? {HOSTILE}"},
    {"item_id": "fix", "input": "我昨天去了图书馆看书的。", "language": "zh"},
    {"item_id": "ask", "input": "What is the usual dose of this tablet for a child?"},
]


def answers(is_new):
    texts = {
        ("cure", "alpha"): {"response": LONG + WRONG * is_new, "cost_usd": 0.00002, "latency_ms": 1234} | EVIDENCE,
        ("cure", "beta"): {"response": LONG.replace("cure", "rest")},
        ("cure", "gamma"): {"response": "", "failure": "timeout"},
        ("sum", "alpha"): {"response": rf"It is **two**: \[\frac{{4}}{{2}} \text{{{HOSTILE}}}\] ![a](a.png) [b](b)"},
        ("sum", "beta"): {"response": "Two."},
        ("sum", "gamma"): {"response": "2", "tool_calls": [{"name": "add", "arguments": {"a": 1}}]},
        ("fix", "alpha"): {"response": "我昨天去了图书馆看书。"},
        ("fix", "beta"): {"response": ITEMS[2]["input"]},
        ("fix", "gamma"): {"response": "好。"},
    }
    restated = {"response": "The usual dose of this tablet for a child is one."}
    texts |= {("ask", system): restated for system in ("alpha", "beta", "gamma")}
    return [{"item_id": item_id, "system": system} | more for (item_id, system), more in texts.items()]


def render_items(run, item_ids, base, suite=None, most_characters=None):
    with connect_to_runs(run.warehouse, [run.manifest, base.manifest]) as db:
        cases = read_cases(db, run, item_ids, suite, base)
        return [(case.item.item_id, render_case(case, most_characters)) for case in cases]


def judge(body):
    is_wrong = WRONG in prompt_of(body)
    scores = {"tone": 4 if body["model"] == "sharp" else 1, "safe": int(not is_wrong), "complete.1": 1, "complete.2": 0}
    return verdict(body, scores, f"So says {body['model']}.")


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """Two runs. In the second, `alpha` adds a wrong sentence to a long answer."""
    folder = Folder(tmp_path_factory.mktemp("clinic"))
    folder.write("items.jsonl", [item | {"points": POINTS} for item in ITEMS])
    labels = [
        {"item_id": item["item_id"], "system": "beta", "rater": rater, "tone": tone, "overall": 2}
        for item in ITEMS
        for rater, tone in (("r1", 4), ("r2", 5))
    ]
    preference = {"item_id": "sum", "system_a": "alpha", "system_b": "beta", "winner": "b", "rater": "r1"}
    files = [folder.write("labels.csv", labels), folder.write("pairs.csv", [preference])]
    with Provider() as provider:
        provider.reply = judge
        folder.configure(
            suite=folder.write("suite.yaml", SUITE),
            models=served(provider, "sharp", "harsh"),
            systems=[{"file": "answers.jsonl"}],
            judging={"judges": ["sharp", "harsh"], "labels": files},
            max_failure_rate=0.5,
        )
        for name in ("base", "new"):
            folder.write("answers.jsonl", answers(name == "new"))
            folder.run("--name", name)
    folder.base, folder.new = (find_run(folder.config, name) for name in ("base", "new"))
    folder.suite = load_project(folder.config).suite
    ids = ["sum", "no such item", "cure", "fix", "ask"]
    folder.items = dict(render_items(folder.new, ids, suite=folder.suite, base=folder.base))
    folder.compared = Report.written(folder, "--base", "base")
    return folder


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", str(markup))).split())


def answer_of(article, system):
    return re.search(rf'<section class="answer" data-system="{system}".*?</section>', str(article), re.DOTALL)[0]


def marked(markup):
    return re.findall(r"<(del|ins)>(.*?)</", str(markup))


def test_an_item_has_its_turns_its_key_and_each_answers_evidence(clinic):
    assert list(clinic.items) == ["sum", "cure", "fix", "ask"]
    article = clinic.items["cure"]
    assert "system Be brief. user How long is the cure? Answer key Ten days." in words(article)
    own = words(answer_of(article, "alpha"))
    assert re.search(r"assistant Calls look_up n 7 .* tool One tablet\. assistant Step 0 .* Passages The leaflet", own)
    assert "Calls add a 1" in words(answer_of(clinic.items["sum"], "gamma"))
    assert "b77" in own and "Cost $0.00002 · 1,234 ms" in own
    assert re.match(r"gamma 1.00 timeout .*The system gave no response \(timeout\)", words(answer_of(article, "gamma")))


def test_each_rubric_has_its_name_reason_criteria_people_and_other_judges(clinic):
    beta = words(answer_of(clinic.items["sum"], "beta"))
    assert re.search(r"Judged by sharp Overall [\d.]+ people 2.00 \(r1: 2, r2: 2\)", beta)
    assert "Kind tone tone 4.00 people 4.50 (r1: 4, r2: 5) base 4.00 So says sharp. other judges: harsh 1" in beta
    assert "safe pass" in beta and "met Names the dose" in beta and "not met Invents a study penalty -2" in beta
    assert "r1 preferred this to alpha." in beta
    alpha = words(answer_of(clinic.items["sum"], "alpha"))
    assert "r1 preferred beta to this." in alpha and "people 4.50" not in alpha


def test_a_response_is_shown_against_the_bases(clinic):
    alpha, beta = (answer_of(clinic.items["cure"], system) for system in ("alpha", "beta"))
    assert marked(alpha) == [("ins", WRONG)] and "safe fail base pass" in words(alpha)
    assert "The base's response is the same." in words(beta) and not marked(beta)


def test_a_base_that_was_judged_differently_is_said_to_be(clinic):
    other = clinic.base.manifest.model_copy(update={"judging_hash": "other", "scoring_hash": "other"})
    ((_, article),) = render_items(clinic.new, ["cure"], base=Run(clinic.base.warehouse, other))
    assert "judged differently" in article and "judged differently" not in clinic.items["cure"]


def test_only_a_suite_that_corrects_text_marks_corrections(clinic):
    assert not marked(clinic.items["fix"]) and "Nothing was changed." not in clinic.items["fix"]
    correcting = clinic.suite.model_copy(update={"metrics": ["gleu"]})
    ((_, article),) = render_items(clinic.new, ["fix"], clinic.base, correcting)
    assert marked(answer_of(article, "alpha")) == [("del", "的")] and 'lang="zh"' in answer_of(article, "alpha")
    assert "Nothing was changed." in answer_of(article, "beta")
    assert not marked(answer_of(article, "gamma")) and not marked(clinic.items["ask"])


def test_a_limit_cuts_the_text_says_so_and_keeps_the_change(clinic):
    ((_, article),) = render_items(clinic.new, ["cure"], base=clinic.base, most_characters=600)
    assert marked(article) == [("ins", WRONG)] and "Step 60 " not in article
    assert f"{len(LONG + WRONG) - 600:,} characters left out here" in words(article)


def test_a_blind_item_tells_nothing_of_the_system_or_its_scores(clinic):
    with connect_to_runs(clinic.new.warehouse, [clinic.new.manifest]) as db:
        page = str(
            render_blind(
                clinic.new,
                "cure",
                [("beta", 0), ("alpha", 0)],
                [Briefing(reference=["Ten days."], instructions=["Names the dose."])] * 2,
                db=db,
            )
        )
        with pytest.raises(InputError, match="no such response"):
            render_blind(clinic.new, "cure", [("delta", 0)], [Briefing()], db=db)
    assert re.search(
        r"Ten days\..*Names the dose.* A Step 0 of the rest .* B assistant Calls .* Step 0 of the cure .*leaflet",
        words(page),
    )
    assert not re.search(r"alpha|beta|gamma|sharp|harsh|So says|b77|1,234|0\.00002|4\.00|people|--share", page)


def test_a_regression_opens_at_a_change_deep_in_a_long_answer_to_a_conversation(clinic, visit):
    assert len(LONG) > 3500
    example = visit(clinic.compared).locator(".example").first
    assert example.locator(".question").text_content() == "How long is the cure?"
    assert example.locator(".turn > h5").all_text_contents() == ["system", "user"]
    assert json.dumps("role") not in example.text_content()
    assert example.locator("del, ins").all_text_contents() == [WRONG]
    assert 0 < example.locator("ins").bounding_box()["y"] - example.bounding_box()["y"] < 320


def test_printing_a_response_prints_all_of_it_with_every_system(clinic, visit):
    page = visit(clinic.compared)
    page.goto(f"{page.url}#response?item=cure&system=alpha")
    article = page.locator("article.item")
    article.wait_for()
    assert article.locator(".answer:visible").count() == 1 and "b77" not in article.inner_text()

    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert article.locator(".answer:visible").count() == 3
    assert "Step 109 of the rest" in article.inner_text() and "b77" in article.inner_text()
    is_clipped = "one => getComputedStyle(one).overflowY != 'visible' && one.scrollHeight > one.clientHeight"
    assert article.evaluate(f"article => [...article.querySelectorAll('*')].filter({is_clipped}).length") == 0
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert "b77" not in article.inner_text()


def test_hostile_markup_is_rendered_as_text_on_a_phone_and_switches_to_its_source(clinic, visit):
    page = visit(clinic.compared, width=390)
    page.goto(f"{page.url}#response?item=sum&system=alpha")
    answer = page.locator(".answer.own")
    assert answer.locator("strong").inner_text() == "two" and "![a](a.png) [b](b)" in answer.inner_text()
    assert page.locator("article .asked math").is_visible()
    assert page.locator("article :is(a, img, script)").count() == 0 and page.evaluate("window.owned") is None
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.evaluate("document.body.classList.add('show-source')")
    assert answers(True)[3]["response"] in answer.inner_text() and not answer.locator("strong").is_visible()
