"""Chromium, for the tests that open a report."""

import pytest


@pytest.fixture
def visit(browser):
    """Opens a report. The test fails if a page logs anything, or asks for anything but itself."""
    pages, complaints = [], []

    def visit(report, width=1280, **options):
        page, url = (
            browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options),
            report.path.as_uri(),
        )
        pages.append(page)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: request.url == url or complaints.append(request.url))
        page.goto(url)
        return page

    yield visit
    for page in pages:
        page.close()
    assert complaints == []
