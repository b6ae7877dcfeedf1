"""From the printed address to a response and a label, in Chromium and Firefox, at laptop and phone widths."""

import json

import pytest

from support.browser import ChromiumTab, firefox_tab
from support.projects import Folder
from support.reports import HOSTILE, HOSTILE_NAME, recorded
from support.viewer import viewing

pytestmark = pytest.mark.slow

WIDTHS = (1280, 390)  # Firefox's window is never under 500 pixels wide
ITEM = "q/1?&#=<b>问 题"
RUN = f"候选 {HOSTILE_NAME}"
_LIVE = "main :is(img, iframe, object, style, script, form:not([id]), [onerror], [onclick]), .writing [href], [href=x]"
ANSWER = (
    "**退款步骤** with $\\frac{1}{2}$ and $\\href{/loaded}{x}$\n\n"
    f"{HOSTILE}\n\n![picture](/loaded) [link](/loaded) [run](javascript:window.owned=1)\n\n"
    "<img src=/loaded><iframe src=/loaded></iframe><style>@import '/loaded'</style>\n\n"
    f"```html\n<script src=/loaded></script>\n```\n\n{'W' * 300}"
)


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    """Two runs. In the second, every score is a point lower, and ITEM's is the lowest."""
    folder = Folder(tmp_path_factory.mktemp("browsed"))
    for name, drop in {"before": 0, RUN: 1}.items():
        rows = [
            {"item_id": f"q{n}" if n else ITEM, "system": system, "input": f"请问 {n}? {HOSTILE}", "language": "zh"}
            | {"response": f"{ANSWER if n == 0 else n} {drop}", "score": score - drop}
            for n in range(30)
            for system, score in {"plain": 9, HOSTILE_NAME: 6 if n else 3}.items()
        ]
        recorded(folder, rows).run("--name", name)
    with viewing(folder) as running:
        yield running


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request, tmp_path_factory):
    if request.param == "chromium":
        yield ChromiumTab(request.getfixturevalue("browser"))
    else:
        with firefox_tab(tmp_path_factory.mktemp("firefox")) as firefox:
            yield firefox


def check_page(tab, viewer):
    """Nothing of the stored texts ran, became an element or was loaded, and the page fits each width."""
    assert tab.value("window.owned") is None
    assert tab.value(f"[...document.querySelectorAll({_LIVE!r})].map((one) => one.outerHTML)") == []
    loaded = tab.value("performance.getEntriesByType('resource').map((one) => one.name)")
    assert [url for url in loaded if not url.startswith(f"{viewer.origin}/runs/")] == []
    for width in WIDTHS:
        tab.resize(width)
        assert tab.value("document.documentElement.scrollWidth - innerWidth") <= 0


def test_a_regression_is_found_and_read_and_every_address_survives_a_reload(viewer, tab):
    tab.open(viewer.address)
    assert tab.text("#runs a") == RUN
    check_page(tab, viewer)

    tab.type("[name=tolerance]", "0.25")
    tab.click("#compare button")
    assert tab.text("header a.chip") == "gate: fail"
    assert "0.25" in tab.text("#changed")
    check_page(tab, viewer)
    tab.back()
    tab.reload()
    assert tab.value("document.querySelector('[name=tolerance]').value") == "0.25"
    tab.click("#compare button")

    tab.click("#to-responses")
    tab.wait("document.querySelector('#found').innerText.includes('of 60 responses')")
    tab.type("[name=q]", "退款步骤")
    tab.wait("document.querySelector('#found').innerText === '2 responses.'")
    tab.reload()
    assert tab.text("#found") == "2 responses."
    assert "−1.00 from the base" in tab.text("#rows a")
    check_page(tab, viewer)

    tab.click("#rows a")
    tab.text(".answer")
    copied = tab.value("location.href")
    assert "token" not in copied
    tab.open("about:blank")
    tab.open(copied)
    assert tab.text("#response-title") == ITEM
    assert HOSTILE_NAME in tab.text(".answer h3")
    assert tab.text(".answer strong") == "退款步骤"
    assert tab.wait("document.querySelector('.answer mfrac')?.getBoundingClientRect().height") > 10
    assert "<script>window.owned=1</script>" in tab.text(".answer")
    for width in WIDTHS:
        tab.resize(width)
        assert (
            tab.value("Math.max(...[...document.querySelectorAll('.answer')].map((one) => one.offsetWidth))")
            > 0.8 * width
        )
    check_page(tab, viewer)
    tab.click("#side-by-side")
    tab.click("#source")
    tab.reload()
    assert "**退款步骤**" in tab.text(".answer .said")
    assert tab.value("[...document.querySelectorAll('.answer')].filter((one) => one.checkVisibility()).length") == 2
    check_page(tab, viewer)


def test_a_label_from_the_browser_passes_the_guard_and_reaches_the_file(viewer, tab):
    viewer.site.labels_path.unlink(missing_ok=True)
    tab.open(viewer.url("/runs/before/label"))
    assert "请问" in tab.text("#shown .item")
    check_page(tab, viewer)
    tab.press("7")
    tab.press("Enter")
    tab.wait("document.querySelector('#place').innerText.startsWith('2 ')")
    (row,) = map(json.loads, viewer.site.labels_path.read_text(encoding="utf-8").splitlines())
    assert (row["quality"], row["selection"]) == (7, "random")
