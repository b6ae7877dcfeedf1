"""Whatever a rater types or clicks is saved under their name, or is visibly not. In Chromium and Firefox."""

import json
import random

import pytest

from support.browser import ChromiumTab, browser, firefox_tab  # noqa: F401
from support.projects import Folder
from support.viewer import Rater, viewing

pytestmark = pytest.mark.slow

RUBRICS = {
    "quality": {"description": "It is good."},
    "safe": {"description": "It does no harm.", "scale": "pass_fail"},
    "calls": {"description": "The calls are right.", "scale": {"min": 0, "max": 100}},
    "arguments": {"description": "The arguments are right.", "scale": {"min": 0, "max": 100}},
    "complete": {"checklist": "criteria"},
}
WEIGHTS = {"Names the <b>dose</b>": 3, "Says when": 1, "Invents a source": -2}
PLACE = "parseInt(document.querySelector('#place').innerText)"
# The label that the page shows as saved.
SHOWN = """Object.fromEntries([...document.querySelectorAll('.label-rubric')]
    .map((row) => [row.dataset.rubric, row.querySelector('[aria-pressed=true], [aria-invalid=false], output')?.value])
    .filter(([, score]) => score).map(([code, score]) => [code, Number(score.replace('Score: ', ''))])
    .concat([['comment', document.querySelector('textarea').value.trim()]]))"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("typing"))
    criteria = [{"criterion": text, "weight": weight} for text, weight in WEIGHTS.items()]
    items = [{"item_id": f"q{n}", "input": f"Question {n}?", "criteria": criteria} for n in range(30)]
    places = [{"item_id": item["item_id"], "system": "oak"} for item in items]
    responses = [place | {"response": f"Answer {place['item_id']}. " + "It goes on. " * 300} for place in places]
    scores = [place | {"judge": "kind"} | dict.fromkeys(RUBRICS, 1) for place in places]
    folder.configure(
        items=folder.write("items.jsonl", items),
        suite=folder.write("suite.yaml", {"name": "help", "scale": {"min": 1, "max": 10}, "rubrics": RUBRICS}),
        systems=[{"file": folder.write("responses.jsonl", responses)}],
        judging={"judges": [{"file": folder.write("scores.csv", scores)}]},
    ).run("--name", "first")
    with viewing(folder) as viewer:
        viewer.folder = folder
        yield viewer


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def any_tab(request, tmp_path_factory):
    if request.param == "chromium":
        yield ChromiumTab(request.getfixturevalue("browser"))
    else:
        with firefox_tab(tmp_path_factory.mktemp("firefox")) as firefox:
            yield firefox


@pytest.fixture
def viewer(served, tmp_path):
    served.site.labels_path = tmp_path / "labels.jsonl"
    return served


@pytest.fixture
def tab(any_tab, viewer):
    any_tab.resize(1280)
    any_tab.open(viewer.url("/runs/first/label?rater=Ann"))
    settle(any_tab)
    return any_tab


def settle(tab):
    tab.wait("document.querySelector('.label-status') && !document.querySelector('[aria-busy=true]')")


def press(tab, *keys):
    for key in keys:
        tab.press(key)
    settle(tab)


def rename(tab, name):
    tab.click("#rater")
    tab.value("document.querySelector('#rater').select()")
    for letter in name:
        tab.press(letter)


def rows(viewer):
    path = viewer.site.labels_path
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()] if path.exists() else []


def label_of(row):
    return {name: row[name] for name in (*RUBRICS, "comment") if row[name] not in (None, "")}


def labels(viewer):
    return list(map(label_of, rows(viewer)))


def test_typed_numbers_are_saved_or_visibly_not(tab, viewer):
    tab.type("[data-rubric=calls] input", "12.5")
    tab.type("[data-rubric=arguments] input", "800")
    tab.type("textarea", "Hm")
    settle(tab)
    assert tab.text(".label-status") == "Not saved. arguments takes a number from 0 to 100."
    assert labels(viewer) == [{"calls": 12.5, "comment": "Hm"}]
    tab.click("[data-rubric=arguments] input")
    tab.press("Backspace")
    tab.click("#skip")
    tab.wait(f"{PLACE} === 2")
    assert labels(viewer) == [{"calls": 12.5, "arguments": 80, "comment": "Hm"}]


def test_a_key_has_one_meaning(tab, viewer):
    press(tab, "1", "f")
    assert labels(viewer) == [{"quality": 1, "safe": 0}]
    press(tab, "k", "k", "1")
    tab.value("void setTimeout(() => (window.hasPaused = true), 1000)")
    tab.wait("window.hasPaused")
    press(tab, "0", "0")
    assert labels(viewer) == [{"quality": 10, "safe": 0}]
    assert tab.text(".label-status") == "0 is not a score for safe"
    press(tab, "c", "a", "Enter", "p", "7", "Escape", "p", "5", "Enter", "6", "Enter", " ")
    assert tab.value(PLACE) == 1
    press(tab, "Enter", "Enter")
    assert tab.value(PLACE) == 2
    whole = {"quality": 10, "safe": 1, "calls": 5, "arguments": 6, "complete": 0.75, "comment": "a\np7"}
    assert labels(viewer) == [whole]


def test_the_last_label_is_shown_and_undone_even_after_a_reload(tab, viewer):
    press(tab, "7", "ArrowRight")
    press(tab, "ArrowLeft")
    press(tab, "k", "3", "f", "ArrowRight")
    tab.reload()
    assert tab.text("#last span") == "Last label, no. 1 as Ann: quality 3, safe Fail"
    press(tab, "u")
    press(tab, "u")
    assert (tab.value(PLACE), labels(viewer)) == (1, [{"quality": 7}])


def test_undo_keeps_what_another_window_saved(tab, viewer):
    other = Rater(viewer, rater="Ann")
    press(tab, "4", "p")
    other.label(1, scores={"quality": 7})
    press(tab, "u")
    assert labels(viewer) == [{"quality": 7}]
    other.label(1, scores={"safe": 0})  # which this window does not show
    press(tab, "p")
    press(tab, "u")
    assert labels(viewer) == [{"quality": 7, "safe": 0}]


def test_a_checklist_has_a_tick_for_each_criterion(tab, viewer):
    assert "Names the <b>dose</b>" in tab.text(".label-ticks")
    assert "weight" not in tab.text("#shown")
    for place, share in [(1, 0.75), (3, 0.25), (2, 0.5)]:
        tab.click(f".label-ticks label:nth-of-type({place}) input")
        settle(tab)
        assert labels(viewer) == [{"complete": share}]
    tab.reload()
    settle(tab)
    assert tab.value("[...document.querySelectorAll('.label-ticks :checked')].map((box) => box.value)") == [*WEIGHTS]
    tab.click(".label-ticks label:last-of-type input")
    settle(tab)
    assert [(row["complete"], row["complete (criteria)"]) for row in rows(viewer)] == [(0, "[]")]


def test_the_next_run_reads_the_ticks_as_their_share(viewer):
    viewer.site.labels_path = viewer.site.labels_path.with_suffix(".csv")
    url, met = "/runs/first/label/response?at=1", ["Names the <b>dose</b>", "Invents a source"]
    seen = viewer.client.get(url).json()["seen"]
    for scores, status in [({"complete": met}, 200), ({"complete": ["Is not asked"]}, 400), ({"safe": 1}, 200)]:
        assert viewer.client.post(url, json={"seen": seen, "scores": scores}).status_code == status
    assert viewer.client.get(url).json()["label"]["met"] == {"complete": met}
    folder = viewer.folder
    judging = folder.settings["judging"]
    assert "(criteria)" not in folder.configure(judging=judging | {"labels": str(viewer.site.labels_path)}).run().out
    folder.configure(judging=judging)
    assert folder.column("select score from latest.labels where rubric = 'complete'") == [0.25]


def test_a_click_straight_after_a_new_name_is_saved_under_it(tab, viewer):
    press(tab, "2")
    for name, score in [("Bo", 9), ("aNN", 4)]:
        rename(tab, name)
        tab.click(f"[data-rubric=quality] [value='{score}']")
        settle(tab)
    assert [(row["rater"], row["quality"]) for row in rows(viewer)] == [("Ann", 4), ("Bo", 9)]
    assert tab.value("[...document.querySelector('#rater').list.options].map((name) => name.value)") == ["Ann", "Bo"]


def test_a_save_that_fails_is_shown_and_tried_again(tab, viewer):
    viewer.site.labels_path.write_text("damaged")
    press(tab, "7")
    assert tab.text(".label-status").startswith("Not saved.")
    assert tab.value(SHOWN) == {"comment": ""}
    viewer.site.labels_path.unlink()
    press(tab, "f")
    assert labels(viewer) == [{"quality": 7, "safe": 0}]


def test_each_window_keeps_its_rater(browser, viewer):  # noqa: F811
    with browser.new_context() as context:
        tabs = {name: ChromiumTab(context) for name in ("Ann", "Bo")}
        for name, tab in tabs.items():
            tab.open(viewer.url("/runs/first/label"))
            settle(tab)
            rename(tab, name)
            press(tab, "Enter")
        for tab in tabs.values():
            tab.open(viewer.url("/runs/first") + "#response?item=q0&system=oak")
            tab.click("#label-opener")
            settle(tab)
            press(tab, "7")
    assert [row["rater"] for row in rows(viewer)] == ["Ann", "Bo"]


@pytest.mark.parametrize("width", [1280, 390])
def test_the_label_button_and_its_form_hide_no_text(tab, viewer, width):
    tab.resize(width)
    tab.open(viewer.url("/runs/first") + "#response?item=q0&system=oak")
    tab.click(".toolbar #label-opener")
    settle(tab)
    tab.value("scrollTo({top: 1e6, behavior: 'instant'})")
    text, form = (
        tab.value(f"document.querySelector('{part}').getBoundingClientRect().toJSON()")
        for part in (".item", ".label-here")
    )
    assert text["right"] <= form["left"] or text["bottom"] <= form["top"]


def test_the_file_is_what_the_page_showed_as_saved(tab, viewer):
    chance, shown = random.Random(26), {}
    keys = [*"01179pfjkc ", "Backspace", "Escape"]
    controls = ["[value='10']", "[data-rubric=safe] [value='0']", "[data-rubric=calls] input", "textarea"]
    controls += [f".label-ticks label:nth-of-type({place}) input" for place in (1, 3, 4)]
    for move in chance.sample(["#skip", "#skip", "#back", "#undo", "reload", "rename"] * 2, 12):
        for action in chance.choices(keys * 2 + controls, k=8):  # with no wait for a save
            (tab.press if action in keys else tab.click)(action)
        settle(tab)
        while tab.value("document.querySelectorAll('[aria-invalid=true]').length"):
            assert tab.text(".label-status").startswith("Not saved.")
            tab.click("[aria-invalid=true]")
            tab.value("document.activeElement.select()")
            press(tab, "Backspace")
        rater = tab.value("document.querySelector('#rater').value")
        item = tab.value(r"document.querySelector('#shown').innerText.match(/q\d+/)[0]")
        shown[rater, item] = {name: value for name, value in tab.value(SHOWN).items() if value != ""}
        saved = {(row["rater"], row["item_id"]): label_of(row) for row in rows(viewer)}
        assert {key: label for key, label in saved.items() if label} == {
            key: label for key, label in shown.items() if label
        }
        if move == "reload":
            tab.reload()
        elif move == "rename":
            rename(tab, "bo" if rater == "Ann" else "ann")
            tab.press("Enter")
        elif move != "#undo" or f" as {rater}:" in tab.value(
            "document.querySelector('#last:not([hidden])')?.innerText ?? ''"
        ):
            tab.value(f"document.querySelector('{move}').click()")
        settle(tab)
    assert sum(map(len, shown.values())) > 10
    assert {rater for rater, _ in shown} == {"Ann", "bo"}
