"""Who may use the viewer. Other users of this machine can reach its port, and so can any page that a browser shows."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since an SSH tunnel may change it. A name that is someone else's could be pointed at this machine.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::([0-9]{1,5}))?", re.IGNORECASE)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # a page states the rest of its policy itself
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_LINK_HEADERS = ["cross-site", "document"]
_NO_TOKEN = (
    "This address lacks the viewer's token, which is new each time that it starts.\n"
    "Open the address that `saiten view` printed, and then this one again.\n"
)
# A browser keeps the cookie from a visit that another site began, but sends it with the one that this page begins.
# Only a person's click goes on by itself. A changed query makes it a new visit, and not a move within the page.
_FROM_A_LINK = """<!doctype html><title>Saiten</title><a>Open this in the viewer</a><script>
const address = new URL(location);
address.searchParams.append("via", "link");
document.querySelector("a").href = address;
if (%s) location.replace(address);
</script>"""


class Guard:
    """Passes on a request that names this machine and has the token, in its address or in the cookie that this sets.

    `opening_token` serves in an address once. It goes into the browser's arguments, which other users can read.
    A page's "Copy link" holds a token that reads and cannot label.
    """

    def __init__(self, app: ASGIApp, token: str, opening_token: str) -> None:
        self.app = app
        self._token = token
        self._opening_token: str | None = opening_token
        self._reading_token = secrets.token_urlsafe(24)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        headers = dict(_HEADERS)
        host = _OWN_HOST.fullmatch(request.headers.get("host", ""))
        cookie = f"saiten-{host[1] or 80}" if host else ""  # a browser shares cookies among a host's ports
        given = request.query_params.get("token", "")
        kept = request.cookies.get(cookie, "")
        is_owner = self._accept(given) or _is_equal(kept, self._token)
        is_reader = _is_equal(given, self._reading_token) or _is_equal(kept, self._reading_token)
        is_writing = scope["method"] not in ("GET", "HEAD")
        is_from_a_link = [request.headers.get(f"sec-fetch-{name}") for name in ("site", "dest")] == _LINK_HEADERS
        if not host:
            app = PlainTextResponse("The viewer answers only to 127.0.0.1 and localhost.\n", 403)
        elif is_from_a_link and not is_owner:  # even with a reader's token, which must not replace the owner's cookie
            app = HTMLResponse(_FROM_A_LINK % int("sec-fetch-user" in request.headers), 403)
        elif not (is_owner or is_reader):
            app = PlainTextResponse(_NO_TOKEN, 403)
        elif is_writing and not is_owner:
            app = PlainTextResponse("This link only reads. To label, open the address that `saiten view` printed.", 403)
        elif is_writing and _is_from_elsewhere(request):
            app = PlainTextResponse("The viewer takes labels only from its own pages.\n", 403)
        else:
            app = self.app
            headers["Saiten-Reading-Token"] = self._reading_token
            if given:
                token = self._token if is_owner else self._reading_token
                headers["Set-Cookie"] = f"{cookie}={token}; Path=/; HttpOnly; SameSite=Strict"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in headers.items():
                    MutableHeaders(scope=message).append(name, value)
            await send(message)

        await app(scope, receive, send_with_headers)

    def _accept(self, given: str) -> bool:
        if self._opening_token and _is_equal(given, self._opening_token):
            self._opening_token = None
            return True
        return _is_equal(given, self._token)


def _is_equal(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode())


def _is_from_elsewhere(request: HTTPConnection) -> bool:
    """A page on another port of this machine is sent the cookie too. Only a browser names an origin."""
    own = f"http://{request.headers['host']}"
    return request.headers.get("origin", own) != own
