"""What a reader is told of a regression, and the links to it, in Chromium."""

import json
import math

import pytest
from aiohttp import web

from saiten.delivery.conversations import read_conversation
from saiten.schemas.records import Item, shown_response
from support.projects import Folder, prompt_of, served, verdict
from support.provider import Provider
from support.reports import go, listed, settled
from support.viewer import viewing

BOT = """
def answer(item):
    if {is_new} and item["item_id"] == "q0":
        raise KeyError("the index is gone")
    steps = [{{"role": "assistant", "tool_calls": [{{"name": "find", "arguments": {{"page": 2 if {is_new} else 1}}}}]}}]
    response = "1" if item["item_id"] != "q2" else "7" if {is_new} else "2"
    return {{"response": response, "contexts": ["Fresh." if {is_new} else "Stale."], "messages": steps}}
"""


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    """`bot` was wrong on q0, and now crashes on it. It was right on q2, and is now wrong."""
    folder = Folder(tmp_path_factory.mktemp("reading"))
    folder.write("items.jsonl", [{"item_id": f"q{n}", "input": f"Sum {n}?", "reference": str(n)} for n in range(3)])
    folder.write("suite.yaml", {"rubrics": {"right": {"check": "number"}}})
    folder.configure(systems=[{"name": name, "python": "bot:answer"} for name in ("bot", "twin")], max_failure_rate=1)
    for name in ("base", "new"):
        folder.write("bot.py", BOT.format(is_new=name == "new"))
        folder.run("--name", name, "--kind", "scheduled" if name == "new" else "manual")
    with viewing(folder) as running:
        yield running


@pytest.fixture
def page(viewer, browser):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.goto(viewer.url("/runs/new"))
        yield settled(page)


@pytest.mark.slow
def test_a_night_is_compared_and_its_new_failures_say_why(page):
    assert "night of" in page.inner_text("h1") and "the index is gone" in page.inner_text("#run")
    assert "Can the judge" not in page.inner_text("nav") and not page.locator("#weak").count()
    with page.expect_navigation():
        page.click("#changed button")
    worse = [row[1:] for row in listed(go(page, "responses?only=worse"))]
    assert worse == [(system, item) for item in ("q0", "q2") for system in ("bot", "twin")]
    page.click("#rows .row")
    assert "the index is gone" in page.inner_text(".own .error")
    page.click("#systems a >> text=twin")
    page.wait_for_selector(".own[data-system=twin]")
    assert page.inner_text("#place") == "1 of 4"
    assert "passages" in go(page, "response?item=q1&system=bot").inner_text(".own .from-base")
    go(page, "responses").fill("[name=min]", "50")
    page.wait_for_url("**min=0.5")
    assert len(listed(page)) == 2


@pytest.mark.slow
def test_a_copied_link_only_reads_and_the_owners_click_on_another_site_works(viewer, page, browser):
    go(page, "response?item=q1&system=bot").click("#copy-link")
    link = page.evaluate("navigator.clipboard.readText()")
    assert viewer.token not in link
    with browser.new_page() as colleague:
        for tab, address in ((colleague, link), (page, f"{viewer.origin}/runs/new#response?item=q1")):
            tab.goto(viewer.origin.replace("127.0.0.1", "localhost"))  # to a browser, another site
            tab.set_content(f'<a href="{address}">Look</a>')
            tab.click("a")
            assert "Sum 1?" in tab.inner_text("#response-body .asked")
        assert "only reads" in colleague.evaluate("fetch('/', {method: 'POST'}).then((reply) => reply.text())")


@pytest.mark.slow
def test_the_gates_example_has_the_changed_passages_and_calls(viewer, page):
    page.goto(viewer.url("/runs/new?base=base"))
    example = settled(page).locator(".example", has_text="Sum 2?").first
    passages = example.locator(".from-base", has_text="Passages, changed").text_content()
    assert "Stale" in passages and "Fresh" in passages
    steps = example.locator(".from-base", has_text="Conversation, changed").text_content()
    assert "calls find" in steps and "page: " in steps and "{" not in steps


@pytest.mark.slow
def test_the_failures_of_a_suite_of_checks_name_no_judge(page):
    assert "check or system" in page.text_content("#run") and "judge" not in " ".join(
        page.locator("#run :is(h3, th)").all_text_contents()
    )


def test_an_earlier_replys_calls_are_shown_as_calls():
    calls = json.dumps([{"name": "find", "arguments": {"page": 2}}])
    texts = [shown_response("Looking.", calls), shown_response(None, calls), "Tool calls: [none]", "Done."]
    messages = json.dumps([{"role": "assistant", "content": text} for text in texts])
    row = {"messages": messages, "response": "Done.", "ending": "user"} | dict.fromkeys(
        ("tool_calls", "failure", "state")
    )
    trace = read_conversation(row, Item("q0", "default", "en", "Hello."))["trace"]
    assert [(message.text, [call.name for call in message.tool_calls]) for message in trace] == [
        ("Looking.", ["find"]),
        ("", ["find"]),
        ("Tool calls: [none]", []),
        ("Done.", []),
    ]


@pytest.fixture(scope="module")
def judged_viewer(tmp_path_factory):
    """Two systems with long answers, alike in score and cost, fall on the second night. The judge fails on q0."""

    def judge(body):
        if "Question 0?" in prompt_of(body):
            return web.Response(status=400, text="The judge is on leave.")
        return verdict(body, 8 if "well" in prompt_of(body).split("Answered ")[1][:4] else 3, "A short reason.")

    folder = Folder(tmp_path_factory.mktemp("judged"))
    items = [{"item_id": f"q{n}", "input": f"Question {n}?", "language": ["en", "fr"][n % 2]} for n in range(12)]
    folder.configure(items={"file": folder.write("items.jsonl", items)}, slices=["language"])
    with Provider() as provider:
        provider.reply = judge
        folder.configure(models=served(provider, "judge"), judging={"judges": ["judge"]}, max_failure_rate=0.5)
        for name, how in (("before", "well"), ("after", "badly")):
            answer = {"response": f"Answered {how}." + "\n\nA step." * 200, "cost_usd": 0.01}
            rows = [answer | {"item_id": f"q{n}", "system": system} for n in range(12) for system in "ab"]
            drift = {"baseline": "before"} if name == "after" else None
            folder.configure(systems=[{"file": folder.write("answers.jsonl", rows)}], drift=drift)
            folder.run("--kind", "scheduled", "--name", name, code=int(name == "after"))
    with viewing(folder) as running:
        yield running


@pytest.fixture
def judged(judged_viewer, browser):
    with browser.new_page(viewport={"width": 1280, "height": 800}) as page:
        page.goto(judged_viewer.url("/runs/after"))
        yield settled(page)


@pytest.mark.slow
def test_a_judges_error_is_on_the_responses_page(judged):
    error = go(judged, "response?item=q0&system=a").inner_text(".own .error")
    assert "from judge" in error and "The judge is on leave." in error


@pytest.mark.slow
def test_a_slice_by_language_is_drawn_once(judged):
    assert judged.locator("h3", has_text="By language").count() == 1


@pytest.mark.slow
def test_a_drift_alarm_is_marked_on_the_chart_and_in_the_list_of_runs(judged):
    assert [night.locator("path").count() for night in judged.locator(".chart-night").all()] == [0, 1]
    assert judged.is_visible(".chart-night.drift path") and judged.inner_text(".chart-sign.drift") == "drift alarm"
    judged.click(".brand a")
    alarmed = judged.locator("tr", has_text="drift alarm")
    assert "after" in alarmed.inner_text()


@pytest.mark.slow
def test_a_long_responses_reasons_stay_in_view_and_come_first_on_a_phone(judged):
    reasons = go(judged, "response?item=q1&system=a").locator(".own .marks")
    response = judged.locator(".own .said")
    judged.evaluate("scrollTo({top: 2000, behavior: 'instant'})")
    assert response.bounding_box()["y"] < -1000 and 0 < reasons.bounding_box()["y"] < 200
    judged.set_viewport_size({"width": 390, "height": 800})
    assert "A short reason." in reasons.inner_text() and reasons.bounding_box()["y"] < response.bounding_box()["y"]


@pytest.mark.slow
def test_printing_opens_the_folded_parts_and_folds_them_again(judged):
    count_folded = "document.querySelectorAll('#summary-view details:not([open])').length"
    n_folded = judged.evaluate(count_folded)
    judged.evaluate(f"addEventListener('beforeprint', () => window.foldedOnPaper = {count_folded})")
    judged.pdf()
    assert judged.evaluate("window.foldedOnPaper") == 0 and judged.evaluate(count_folded) == n_folded > 0


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 390])
def test_the_cost_charts_equal_marks_move_apart(judged, width):
    judged.set_viewport_size({"width": width, "height": 800})
    first, second = (mark.bounding_box() for mark in judged.locator(".chart-costs circle[r='10']").all())
    assert math.dist((first["x"], first["y"]), (second["x"], second["y"])) >= 18
