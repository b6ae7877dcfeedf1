"""The list of responses: its rows, its search, what a report keeps of it, and its addresses in Chromium."""

import random
import unicodedata
import zipfile
from urllib.parse import urlencode

import pytest

from saiten.delivery.report import page as report_page
from saiten.delivery.report.response_list import ONLY, SORTS, ResponseList
from saiten.errors import InputError
from saiten.tasks.run.finding import find_run
from support.data import ROOT
from support.projects import Folder
from support.reports import HOSTILE, HOSTILE_NAME, Report, go, listed, recorded, settled
from support.viewer import viewing

N_ITEMS, SYSTEMS = 40, ["a", "b & c", HOSTILE_NAME]
TEXTS = {3: "**ＧＰＴ－４** says ｶﾞｲﾄﾞ", 4: "请问如何申请退款？", 5: HOSTILE, 6: "ΟΔΟΣ Привет, gpt-4. 100%_"}
SUITE = {
    "scenarios": {"refund": {"name": "Money back"}, "advice": {}},
    "rubrics": {
        "tone": {"name": "Kind tone", "description": "Kind."},
        "facts": {"description": "True.", "scale": {"min": 1, "max": 5}},
    },
}


def write_shop(folder, is_new):
    """In the new run, a's response to q7 fell and b's to q8 rose, and q9 is another question with a lower score.

    a has its lowest score on q31, none on q23, and no response to q24. People and the judge `twin` agree with the judge
    `main`, except that people dislike a's response to q12, and `twin` b's to q13.
    """
    items, answers, scores, labels = [], [], [], []
    for n in range(N_ITEMS):
        asked = "Something else?" if is_new and n == 9 else f"Question {n}?"
        items.append(
            {
                "item_id": f"q{n}",
                "input": asked,
                "scenario": ["refund", "advice"][n % 2],
                "plan": HOSTILE if n < 4 else None,
            }
        )
        for system in SYSTEMS:
            key, mine = {"item_id": f"q{n}", "system": system}, (system[0], n)
            if mine == ("a", 24):
                answers.append(key | {"response": "", "failure": "timeout"})
                continue
            answers.append(key | {"response": f"{TEXTS.get(n, 'Fine.') if system == 'a' else 'Good.'} {mine}"})
            changes = {("a", 7): 7, ("b", 8): 10, ("a", 9): 6} if is_new else {}
            tone = ({("a", 31): 1, ("a", 23): 99, ("a", 7): 9, ("a", 15): 9} | changes).get(
                mine, 8 if n < 20 else 5 + n % 2
            )
            key |= {"input": asked}  # or the scores of q9 would stay with its first question
            for judge, own in {"main": tone, "twin": 1 if mine == ("b", 13) else tone}.items():
                scores.append(key | {"judge": judge, "rubric": "tone", "score": own, "reason": f"By{judge} {n}th."})
                scores.append(key | {"judge": judge, "rubric": "facts", "score": 5, "reason": "True."})
            if 10 <= n < 20:
                labels.append(key | {"tone": 2 if mine == ("a", 12) else tone, "facts": 5})
    judging = {"judges": [{"file": folder.write("scores.jsonl", scores)}], "labels": folder.write("l.jsonl", labels)}
    folder.write("items.jsonl", items)
    systems = [{"file": folder.write("answers.jsonl", answers)}]
    return folder.configure(suite=folder.write("suite.yaml", SUITE), systems=systems, judging=judging, slices=["plan"])


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("shop"))
    write_shop(folder, False).run("--name", "base")
    write_shop(folder, True).run("--name", "new")
    folder.report = Report.written(folder, "--base", "base")
    with viewing(folder) as folder.viewer:
        folder.get = lambda **query: folder.viewer.client.get("/runs/new/responses", params=query | {"base": "base"})
        yield folder


def keys(page):
    return [(row["system"][0], row["item_id"]) for row in page["rows"]]


@pytest.mark.parametrize(
    ("query", "total", "first"),
    [
        ({}, 120, [("a", "q24"), ("a", "q31")]),
        ({"sort": "-score"}, 120, [("b", "q8")]),
        ({"only": "failed"}, 2, [("a", "q24"), ("a", "q23")]),
        ({"only": "failed", "rubric": "facts"}, 1, [("a", "q24")]),
        ({"only": "worse"}, 1, [("a", "q7")]),  # q9 is no longer the same question
        ({"sort": "-change"}, 120, [("b", "q8")]),
        ({"sort": "people", "only": "labelled"}, 30, [("a", "q12"), ("<", "q10")]),
        ({"sort": "judges"}, 120, [("b", "q13")]),
        ({"rubric": "tone", "min": "7", "max": "7"}, 1, [("a", "q7")]),
        ({"system": "b & c", "scenario": "advice", "sort": "item"}, 20, [("b", "q1"), ("b", "q3")]),
        ({"slice": f"plan = {HOSTILE}", "sort": "item"}, 12, [("<", "q0")]),
        ({"q": "gpt-4", "sort": "item"}, 2, [("a", "q3"), ("a", "q6")]),
        ({"q": "ガイド　ＳＡＹＳ"}, 1, [("a", "q3")]),
        ({"q": "退款?"}, 1, [("a", "q4")]),
        ({"q": "οδος привет %_"}, 1, [("a", "q6")]),
        ({"q": "question fine BYMAIN 31th"}, 1, [("a", "q31")]),  # the input, the response and a reason
        ({"q": "bytwin"}, 0, []),
        ({"q": "' or .* --"}, 0, []),
    ],
)
def test_filters_sorts_and_searches(shop, query, total, first):
    page = shop.get(**query).json()
    assert (page["total"], keys(page)[: len(first)]) == (total, first)


def test_a_row_has_its_figures_and_the_pages_hold_every_response_once(shop):
    assert shop.get(sort="people", rubric="tone").json()["rows"][0]["people"] == {
        "rubric": "tone",
        "judge": 8,
        "people": 2,
    }
    assert shop.get(only="worse").json()["rows"][0]["change"] == -1
    assert [row["failure"] for row in shop.get(only="failed").json()["rows"]] == ["timeout", "off_scale"]
    pages = [shop.get(page=number).json() for number in (1, 2, 99)]
    assert len({key for page in pages for key in keys(page)}) == 120 and keys(pages[2])[-1] == ("a", "q23")
    assert shop.get(find_item="q23", find_system="a").json() == pages[2]
    assert shop.get(find_item="q24", find_system="a").json() == pages[0]  # its failure has the lowest score


def test_the_report_and_the_viewer_give_the_same_lists_and_refusals(shop, visit):
    rng = random.Random(0)
    options = {
        "sort": [*SORTS],
        "only": [*ONLY],
        "rubric": ["tone", "facts"],
        "system": SYSTEMS,
        "scenario": ["refund"],
        "slice": ["plan = (none)", f"plan = {HOSTILE}"],
        "min": ["8"],
        "max": ["9.5"],
        "page": ["2", "9"],
        "find_item": ["q8"],
        "q": ["GPT-4", "ガイド", "退款", "οδος", "good 1th", "bytwin", "<script>", "q3", "timeout", "**"],
    }
    queries = [{name: value} for name, values in options.items() for value in values]
    queries += [{name: rng.choice(options[name]) for name in rng.sample([*options], 3)} for _ in range(20)]
    queries += [{"sort": "constructor"}, {"only": "1; drop"}, {"min": "nan"}, {"page": "0"}, {"split": "train"}]
    ask = "all => Promise.all(all.map(query => embeddedSource().page(query).catch(error => error.message)))"
    for query, from_file in zip(queries, visit(shop.report).evaluate(ask, queries), strict=True):
        reply = shop.get(**query)
        assert from_file == (reply.json() if reply.is_success else reply.text), query
    assert "at most 10 words" in shop.get(q=" ".join("abcdefghijk")).text


def test_a_word_is_found_in_any_case_and_width(folder):
    def fold(text):
        return unicodedata.normalize("NFKC", text).lower().replace("ς", "σ")

    rng = random.Random(1)
    letters = [*"aAａＡkK-－éÉрРσΣς退款。｡アｱガ😀\\.(（|｜", "ｶﾞ"]
    texts = ["x" + "".join(rng.choices(letters + ["x"] * 20, k=12)) for _ in range(60)]
    rows = [
        {"item_id": f"{n}", "system": "s", "input": f"{n}", "response": text, "score": 5}
        for n, text in enumerate(texts)
    ]
    recorded(folder, rows).run()
    with ResponseList(find_run(folder.config, None)) as responses:
        for word in [*letters, *("".join(rng.choices(letters, k=2)) for _ in range(10))]:
            found = {int(row["item_id"]) for row in responses.page({"q": word})["rows"]}
            assert found == {n for n, text in enumerate(texts) if fold(word) in fold(text)}, word


@pytest.mark.parametrize("is_served", [False, True])
def test_every_view_has_an_address_that_survives_a_reload_and_back(shop, browser, is_served):
    with browser.new_page(viewport={"width": 390 if is_served else 1280, "height": 700}) as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(shop.viewer.url("/runs/new?base=base") if is_served else shop.report.path.as_uri())
        page.click("text=Where the judge and people disagree most")
        assert listed(page)[0] == ("9.00", "a", "refund · q12") and "people 2.00" in page.inner_text(".row")

        page.click("#clear")
        settled(page).select_option("[name=system]", "b & c")
        settled(page).select_option("[name=scenario]", label="advice")
        settled(page).type("[name=q]", "ＧＯＯＤ 13th\n")
        assert listed(page) == [("9.00", "b & c", "advice · q13")]
        page.reload()
        assert len(listed(page)) == 1 and page.input_value("[name=q]") == "ＧＯＯＤ 13th"
        page.go_back()
        assert len(listed(page)) == 20 and page.input_value("[name=q]") == ""

        go(page, "responses?sort=item").click(".row >> nth=49")
        settled(page).keyboard.type("jjkas")
        page.wait_for_selector("body.show-source")
        page.reload()
        assert settled(page).inner_text("#place") == "51 of 120" and page.locator(".answer:visible").count() == 3
        assert page.get_attribute(".answer.own", "data-system") == "b & c" and page.is_checked("#source")
        page.keyboard.press("Escape")
        page.wait_for_selector(".row:focus")
        assert page.url.endswith("#responses?sort=item&page=2") and "q16" in page.inner_text(".row:focus")

        page.click(".row >> nth=40")
        settled(page).go_back()
        assert settled(page).evaluate("scrollY") > 1000
        page.click("nav >> text=What changed?")
        assert 0 <= settled(page).locator("#changed").bounding_box()["y"] < 100

        go(page, f"response?{urlencode({'item': 'q5', 'system': 'a'})}")
        assert "</script><script>" in page.inner_text(".answer.own") and page.evaluate("window.owned") is None
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        for address in ("response?item=<i>", "response?item=q1&system=<i>", "responses?sort=<i>"):
            assert '"<i>"' in go(page, address).inner_text("[role=alert]:visible")
        assert errors == []


@pytest.mark.slow
def test_the_report_that_a_run_leaves_holds_fewer_responses_than_one_that_is_asked_for(folder):
    rows = [{"input": f"{n}?", "reference": "yes", "response": "no" if n == 205 else "yes"} for n in range(210)]
    suite = folder.write("suite.yaml", {"rubrics": {"right": {"check": "equals"}}})
    folder.configure(suite=suite, systems=[{"name": "a", "file": folder.write("items.jsonl", rows)}]).run()
    left = next(folder.results.glob("reports/*.html")).read_text()
    assert "200 of 210 test items, and leaves out 10." in left and "205?" in left


@pytest.mark.parametrize("limit", ["responses", "bytes"])
def test_a_report_that_cannot_hold_everything_keeps_what_is_most_worth_reading(shop, monkeypatch, limit):
    if limit == "responses":
        monkeypatch.setattr(report_page, "MOST_RESPONSES", 30)
    else:
        held = shop.report.source[shop.report.source.index('<script class="rows"') :].rpartition("</template>")[0]
        monkeypatch.setattr(report_page, "MOST_BYTES", len(shop.report.source.encode()) - len(held) * 2 // 3)
    path = shop.path / f"{limit}.html"
    assert shop.saiten("report", "--base", "base", "--out", path).code == 0
    report = Report(shop, path)
    items = {item_id for item_id, _ in report.held()}

    assert {"q31", "q23", "q24", "q7", "q8", "q12", "q13"} <= items and len(report.held()) == 3 * len(items) < 60
    assert path.stat().st_size <= report_page.MOST_BYTES
    assert f"{len(items)} of 40 test items, and leaves out {40 - len(items)}." in report.text
    assert len(shop.sql(report.query)) == 120


def test_checks_alone_a_run_that_was_not_judged_and_a_pruned_one(folder, visit):
    folder.write("items.jsonl", [{"item_id": f"q{n}", "input": f"{n} + 1?", "answer": str(n + 1)} for n in range(3)])
    answers = [{"item_id": f"q{n}", "system": "a", "response": "It is 2."} for n in range(3)]
    suite = folder.write("suite.yaml", {"rubrics": {"right": {"check": "number"}}})
    folder.configure(suite=suite, systems=[{"file": folder.write("answers.jsonl", answers)}])
    folder.run("--name", "checked")
    assert [score for score, *_ in listed(go(visit(Report(folder)), "responses"))] == ["fail", "fail", "pass"]

    folder.run("--name", "early", "--until", "collect")
    page = visit(Report(folder))
    assert listed(go(page, "responses")) == [("no score", "a", f"q{n}") for n in range(3)]
    assert listed(go(page, "responses?only=failed")) == []

    folder.run("--name", "last")
    assert folder.saiten("prune", "--keep", "1", "--yes").code == 0
    with ResponseList(find_run(folder.config, "checked")) as pruned:
        assert [row["score"] for row in pruned.page({})["rows"]] == [0, 0, 1]
        assert pruned.page({"q": "it"})["total"] == 0


def test_a_released_warehouse_is_listed_and_searched(folder):
    with zipfile.ZipFile(ROOT / "tests" / "data" / "format-1.zip") as archive:
        archive.extractall(folder.path)
    run = find_run(folder.config, "night")
    with ResponseList(run, find_run(folder.config, "first")) as responses:
        for split in responses.choices["split"]:
            stored = [row["score"] for row in run.rows("response_scores") if row["split"] == split]
            assert [row["score"] for row in responses.page({"split": split})["rows"]] == pytest.approx(sorted(stored))
        assert responses.page({"q": run.rows("responses")[0]["response"].upper()})["total"] > 0
        with pytest.raises(InputError, match="`sort` must be one of"):
            responses.page({"sort": "random"})
