"""GitHub's comments and Google's Batch API, on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "ghs_dummy0token0for0tests"
REPOSITORY = "acme/app"
BOT = "github-actions[bot]"


class JsonServer:
    """`answer(method, path, query, body, headers)` returns a status, the JSON, and perhaps headers."""

    def __enter__(self):
        outer, self.requests = self, []

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                url, raw = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
                query = {key: values[0] for key, values in parse_qs(url.query).items()}
                outer.requests.append((self.command, url.path))
                status, reply, *headers = outer.answer(
                    self.command, url.path, query, json.loads(raw or "{}"), self.headers
                )
                self.send_response(status)
                for name, value in (headers[0] if headers else {}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            do_GET = do_POST = do_PATCH = handle_any

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class GitHub(JsonServer):
    """The comments of pull request 7. `lost_replies` is how many writes take effect and still answer 502."""

    def __init__(self):
        self.comments, self.written = [], []
        self.login, self.is_read_only, self.lost_replies = BOT, False, 0

    def add(self, login, body):
        self.comments.append({"id": 1000 + len(self.comments), "user": login and {"login": login}, "body": body})
        return self.comments[-1]

    def environment(self, event_file, base="b" * 40, head="a" * 40):
        event_file.write_text(json.dumps({"pull_request": {"number": 7, "base": {"sha": base}, "head": {"sha": head}}}))
        return {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": REPOSITORY, "GITHUB_EVENT_PATH": str(event_file)}

    def answer(self, method, path, query, body, headers):
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": f"Bad credentials: {headers['Authorization']}"}
        if (path == "/user" and self.login == BOT) or (method != "GET" and self.is_read_only):
            return 403, {"message": "Resource not accessible by integration"}
        if len(body.get("body", "").encode("utf-16-le")) > 2 * 65536:
            return 422, {"message": "Body is too long (maximum is 65536 characters)"}
        match method, path.removeprefix(f"/repos/{REPOSITORY}/issues").split("/")[1:]:
            case "GET", ["user"]:
                return 200, {"login": self.login}
            case "GET", ["7", "comments"]:
                size, page = min(100, int(query.get("per_page", 30))), int(query.get("page", 1))
                link = {"Link": f'<{self.url}{path}?per_page={size}&page={page + 1}>; rel="next"'}
                return (
                    200,
                    self.comments[size * (page - 1) : size * page],
                    link if len(self.comments) > size * page else {},
                )
            case "POST", ["7", "comments"]:
                comment = self.add(self.login, body["body"])
            case "PATCH", ["comments", number]:
                comment = self.comments[int(number) - 1000]
                comment["body"] = body["body"]
            case _:
                return 404, {"message": "Not Found"}
        self.written.append(body["body"])
        self.lost_replies -= 1
        return (502, {}) if self.lost_replies >= 0 else (201 if method == "POST" else 200, comment)


class Batch(JsonServer):
    """`run(job)` gives a submitted job's exit code. Each poll takes the next of `polls`: a state, or an HTTP error."""

    def __init__(self, run=lambda job: 0):
        self.run, self.jobs, self.cancelled, self.polls = run, {}, [], ["QUEUED", 503, "RUNNING"]

    def answer(self, method, path, query, body, headers):
        name = path.removeprefix("/v1/")
        if name.endswith(":cancel"):
            self.cancelled.append(name.removesuffix(":cancel"))
            return 200, {"name": "operation"}
        if method == "POST":
            if not re.fullmatch(r"[a-z]([a-z0-9-]{0,61}[a-z0-9])?", query["jobId"]):
                return 400, {"error": {"message": "The job id is not valid."}}
            self.jobs[f"{name}/{query['jobId']}"] = self.run(body)
            return 200, body
        if self.polls:
            poll = self.polls.pop(0)
            return (
                (poll, {"error": {"message": "Try later."}})
                if isinstance(poll, int)
                else (200, {"status": {"state": poll}})
            )
        code = self.jobs[job := name.removesuffix("/taskGroups/group0/tasks")]
        state = "FAILED" if code else "SUCCEEDED"
        if job == name:
            return 200, {"status": {"state": state, "statusEvents": [{"description": f"The job is {state}."}]}}
        event = {"description": f"The task exited with {code}."} | (
            {"taskExecution": {"exitCode": code}} if code else {}
        )
        return 200, {"tasks": [{"status": {"state": state, "statusEvents": [event]}}]}
