"""Listening on loopback, and running the app there."""

import errno
import logging
import secrets
import socket
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

import uvicorn

from ..errors import InputError
from .app import make_app
from .site import Site

_HOST = "127.0.0.1"
_USUAL_PORTS = range(7310, 7320)
_SLOW_AT_FIRST = ("responses?", "label/response?", "responses?q=saiten&", "label/agreement?")


class Viewer:
    """It listens from the moment that it is made, so its address can be opened before `serve` is called."""

    def __init__(self, site: Site, port: int | None = None, first_page: str = "") -> None:
        self._site = site
        self._labelling_site = site.with_nothing_open()
        self._socket = _listen(port)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
        origin = f"http://{_HOST}:{self._socket.getsockname()[1]}"
        self._token = token = secrets.token_urlsafe(24)
        opening_token = secrets.token_urlsafe(24)
        self.address = f"{origin}/{first_page}?token={token}"
        self.opening_address = f"{origin}/{first_page}?token={opening_token}"
        config = uvicorn.Config(
            make_app(site, self._labelling_site, token, opening_token),
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,  # it would hold the token
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)

    def serve(self) -> None:
        """Until `stop` or Ctrl-C, which is raised once the requests in hand are answered, or after a second."""
        # A request that is given up on the way out would be logged as a crash.
        logging.getLogger("uvicorn.error").filters = [lambda _: not self._server.should_exit]
        with self._socket, closing(self._site), closing(self._labelling_site):
            self._server.run([self._socket])

    def prepare(self, run: str | None) -> None:
        """Make the requests that are slow only the first time, for this run or the newest. Call it in a thread.

        They take their turns as a browser's do, and a problem is left for the browser's own request to explain.
        """
        with suppress(InputError, OSError, HTTPException):
            run_id = self._site.with_nothing_open().find_run(run).run_id
            for request in _SLOW_AT_FIRST:
                with closing(HTTPConnection(*self._socket.getsockname())) as connection:
                    connection.request("GET", f"/runs/{run_id}/{request}token={self._token}")
                    connection.getresponse().read()

    def stop(self) -> None:
        self._server.should_exit = True


def _listen(port: int | None) -> socket.socket:
    """With no port, the first free one of the usual ones, so that bookmarks keep working. Failing that, any."""
    for usual in _USUAL_PORTS if port is None else ():
        with suppress(OSError):
            return socket.create_server((_HOST, usual))
    try:
        return socket.create_server((_HOST, port or 0))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened ({error.strerror})"
        raise InputError(f"Port {port or 0} {cause}. Name another with --port, or give 0 for any free one.") from None
