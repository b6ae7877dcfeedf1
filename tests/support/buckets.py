"""Emulators of S3 and Cloud Storage on loopback, and the environment that keeps every cloud client on them."""

import logging
import os
import threading
import uuid
from functools import partial
from http.server import HTTPServer

# Read by some libraries at import, so tests/conftest.py sets them before any test module loads.
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true", "GCSFS_NO_TELEMETRY": "1"}


class Store:
    """One emulator. `refuses(method, path)` may be replaced: where it is true, the answer is 403."""

    def __init__(self, scheme):
        self.scheme, self.refuses = scheme, lambda method, path: False
        self._server = self._serve_s3() if scheme == "s3" else self._serve_gcs()
        self._server.socket.listen(128)
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        import fsspec

        fsspec.get_filesystem_class(self.scheme).clear_instance_cache()  # a cached client keeps this endpoint
        self._server.shutdown()
        self._server.server_close()

    def use(self, monkeypatch, tmp_path):
        """Point the clients of both clouds here, with dummy credentials and none of the developer's own."""
        for name in [name for name in os.environ if name.startswith(("AWS_", "GOOGLE_", "FSSPEC_"))]:
            monkeypatch.delenv(name)
        settings = NO_METADATA | {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": str(tmp_path / "none"),
            "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
            "BOTO_CONFIG": str(tmp_path / "none"),
            "STORAGE_EMULATOR_HOST": self.endpoint,
            "SAITEN_CACHE": str(tmp_path / "cache"),
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        self.refuses = lambda method, path: False

    def new_bucket(self):
        import requests

        name = f"bucket-{uuid.uuid4().hex[:8]}"
        if self.scheme == "s3":
            requests.put(f"{self.endpoint}/{name}").raise_for_status()
        else:
            requests.post(f"{self.endpoint}/storage/v1/b?project=p", json={"name": name}).raise_for_status()
        return f"{self.scheme}://{name}"

    def _serve_s3(self):
        from moto.server import create_backend_app
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        moto = create_backend_app("s3")

        def app(environ, respond):
            if not self.refuses(environ["REQUEST_METHOD"], environ["PATH_INFO"]):
                return moto(environ, respond)
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            respond("403 Forbidden", [("Content-Type", "application/xml")])
            return [b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"]

        return make_server("127.0.0.1", 0, app, threaded=True)

    def _serve_gcs(self):
        from gcp_storage_emulator.server import RequestHandler
        from gcp_storage_emulator.storage import Storage

        store = self

        class Handler(RequestHandler):
            def parse_request(self):
                if not super().parse_request():
                    return False
                if not store.refuses(self.command, self.path):
                    return True
                self.rfile.read(int(self.headers.get("Content-Length") or 0))
                self.send_response(403)
                self.end_headers()
                self.wfile.write(b'{"error": {"code": 403, "message": "Access denied."}}')
                return False

        server = HTTPServer(("127.0.0.1", 0), partial(Handler, Storage(use_memory_fs=True)))
        server.handle_error = lambda *_: None  # a killed client leaves half a request
        return server
