"""A viewer on loopback, in this process."""

import threading
from contextlib import contextmanager
from types import SimpleNamespace

import httpx

from saiten.readers.project import locate_warehouse
from saiten.viewer.serving import Viewer
from saiten.viewer.site import Site


class Rater:
    """Makes the labelling page's requests."""

    def __init__(self, viewer, **query):
        self.client, self.query = viewer.client, {"rater": "r1"} | query
        self.page = f"/runs/{viewer.site.warehouse.find_run().run_id}/label"

    def get(self, path="response", **where):
        reply = self.client.get(f"{self.page}/{path}", params=self.query | where)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def post(self, change, **where):
        seen = {"seen": change.get("seen") or self.get(**where)["seen"]}
        return self.client.post(f"{self.page}/response", params=self.query | where, json=seen | change)

    def label(self, at=None, **change):
        reply = self.post(change, **({"at": at} if at else {}))
        assert reply.status_code == 200, reply.text
        return reply.json()


class _MovableSite(Site):
    """Tests that share a server each set `labels_path`, which must reach the site that takes the labels too."""

    _twin = None

    def with_nothing_open(self):
        self._twin = super().with_nothing_open()
        return self._twin

    def __setattr__(self, name, value):
        super().__setattr__(name, value)
        if name == "labels_path" and self._twin:
            self._twin.labels_path = value


@contextmanager
def viewing(folder, labels=None):
    """Serve a Folder's warehouse.

    The result has `address` as it is printed, `origin`, `token`, `site`, `prepare`, `url(path)`, which adds the token
    to a path, and `client`, an httpx client that has the cookie.
    """
    site = _MovableSite(locate_warehouse(folder.config), folder.config, labels or folder.path / "viewer-labels.jsonl")
    viewer = Viewer(site, 0)
    origin, _, token = viewer.address.partition("/?token=")
    thread = threading.Thread(target=viewer.serve)
    thread.start()

    def url(path):
        return str(httpx.URL(origin + path).copy_add_param("token", token))

    cookies = {f"saiten-{httpx.URL(origin).port}": token}
    try:
        with httpx.Client(base_url=origin, cookies=cookies, trust_env=False, timeout=60) as client:
            yield SimpleNamespace(
                address=viewer.address,
                origin=origin,
                token=token,
                site=site,
                url=url,
                client=client,
                prepare=viewer.prepare,
            )
    finally:
        viewer.stop()
        thread.join()
