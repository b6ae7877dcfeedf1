"""Real browsers. Playwright drives Chromium. It cannot drive Debian's Firefox, so geckodriver does, by WebDriver."""

import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager

import httpx
import pytest

_WEBDRIVER_KEYS = {
    "Backspace": "\ue003",
    "Enter": "\ue006",
    "Escape": "\ue00c",
    "ArrowLeft": "\ue012",
    "ArrowRight": "\ue014",
}


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not on the PATH")


@pytest.fixture(scope="module")
def browser():
    """Playwright's Chromium."""
    from playwright.sync_api import sync_playwright

    program = _program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


class _Tab:
    """What a test can do in either browser. `value` takes a JavaScript expression, and the rest CSS selectors."""

    def wait(self, expression):
        deadline = time.monotonic() + 60
        while not (found := self.value(expression)):
            assert time.monotonic() < deadline, f"Never true: {expression}\n{self.value('document.body.innerText')}"
            time.sleep(0.03)
        return found

    def text(self, selector):
        """That of the first match which is shown, once there is one."""
        shown = f"[...document.querySelectorAll({selector!r})].find((one) => one.checkVisibility())"
        return self.wait(f"{shown}?.innerText")


class ChromiumTab(_Tab):
    def __init__(self, browser):
        self._page = browser.new_page()
        self.open, self.reload, self.back = self._page.goto, self._page.reload, self._page.go_back
        self.click, self.type = self._page.click, self._page.type
        self.press = self._page.keyboard.press

    def resize(self, width):
        self._page.set_viewport_size({"width": width, "height": 800})

    def value(self, expression):
        from playwright.sync_api import Error

        try:
            return self._page.evaluate(expression)
        except Error as error:
            if "context was destroyed" not in str(error):  # by a navigation, after which `wait` asks again
                raise


class FirefoxTab(_Tab):
    def __init__(self, client, session):
        self._client, self._session = client, session

    def _send(self, command, **body):
        reply = self._client.post(f"/session/{self._session}/{command}", json=body)
        assert reply.is_success, reply.text
        return reply.json()["value"]

    def _element(self, selector):
        self.wait(f"document.querySelector({selector!r})?.checkVisibility()")
        (reference,) = self._send("element", using="css selector", value=selector).values()
        return f"element/{reference}"

    def open(self, url):
        self._send("url", url=url)

    def reload(self):
        self._send("refresh")

    def back(self):
        self._send("back")

    def click(self, selector):
        self._send(f"{self._element(selector)}/click")

    def type(self, selector, text):
        self._send(f"{self._element(selector)}/value", text=text)

    def press(self, key):
        key = _WEBDRIVER_KEYS.get(key, key)
        actions = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        self._send("actions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def resize(self, width):
        self._send("window/rect", width=width, height=900)

    def value(self, expression):
        return self._send("execute/sync", script=f"return {expression}", args=[])


@contextmanager
def firefox_tab(home):
    options = {
        "binary": _program("firefox-esr", "firefox"),
        "args": ["-headless"],
        "prefs": {"network.dns.disabled": True, "network.proxy.type": 0},  # so that it cannot call its maker
    }
    command = [_program("geckodriver"), "--port", "0", "--websocket-port", "0", "--profile-root", home]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, env=os.environ | {"HOME": str(home)}, **pipes) as driver:
        try:
            place = re.search(r"Listening on (\S+)", driver.stdout.readline())[1]
            with httpx.Client(base_url=f"http://{place}", trust_env=False, timeout=120) as client:
                reply = client.post("/session", json={"capabilities": {"alwaysMatch": {"moz:firefoxOptions": options}}})
                assert reply.is_success, reply.text
                session = reply.json()["value"]["sessionId"]
                try:
                    yield FirefoxTab(client, session)
                finally:
                    client.delete(f"/session/{session}")
        finally:
            driver.terminate()
