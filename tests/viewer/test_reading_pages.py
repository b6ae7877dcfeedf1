"""What a reader is told of a regression, and the links to it, in Chromium."""

import pytest

from support.projects import Folder
from support.reports import go, listed, settled
from support.viewer import viewing

BOT = """
def answer(item):
    if {is_new} and item["item_id"] == "q0":
        raise KeyError("the index is gone")
    return {{"response": "1", "contexts": ["Fresh." if {is_new} else "Stale."]}}
"""


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    """`bot` was wrong on q0, and now crashes on it."""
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
    assert [row[1:] for row in listed(go(page, "responses?only=worse"))] == [("bot", "q0"), ("twin", "q0")]
    page.click("#rows .row")
    assert "the index is gone" in page.inner_text(".own .error")
    page.click("#systems a >> text=twin")
    page.wait_for_selector(".own[data-system=twin]")
    assert page.inner_text("#place") == "1 of 2"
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
