"""As much of BigQuery's REST API as a load needs, on loopback, and strict where its documentation is."""

import io
import json
import re
import threading

import pyarrow.parquet as pq
from werkzeug import Request, Response
from werkzeug.serving import make_server

DATASET, LOCATION = "my-project.evals", "asia-northeast1"
_TYPES = {
    "STRING": "string",
    "FLOAT": "double",
    "INTEGER": "int64",
    "BOOLEAN": "bool",
    "TIMESTAMP": "timestamp[us, tz=UTC]",
}


def _reply(body, status=200):
    return Response(json.dumps(body), status, content_type="application/json")


def _error(status, reason, message):
    return _reply({"error": {"code": status, "message": message, "errors": [{"reason": reason}]}}, status)


class FakeBigQuery:
    """`faults` maps a table to what happens to its next load: "fails", "unanswered", or "slow" and unanswered."""

    def __init__(self):
        self.tables, self.rows, self.jobs, self.faults, self._unfinished = {}, {}, {}, {}, {}
        self._server = make_server("127.0.0.1", 0, Request.application(self._answer))
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request):
        match request.method, request.path.partition("/projects/my-project/")[2].split("/"):
            case "GET", ["datasets", "evals"]:
                reference = {"projectId": "my-project", "datasetId": "evals"}
                return _reply({"datasetReference": reference, "location": LOCATION})
            case "POST", ["datasets", "evals", "tables"]:
                name = request.json["tableReference"]["tableId"]
                if name in self.tables:
                    return _error(409, "duplicate", "Already Exists")
                self.tables[name], self.rows[name] = request.json, []
                return _reply(request.json)
            case "GET", ["datasets", "evals", "tables", name]:
                return _reply(self.tables[name])
            case "POST", ["queries"]:
                return self._count(request.json)
            case "POST", ["jobs"]:
                self._upload = request.json
                return Response(headers={"Location": request.base_url})
            case "PUT", ["jobs"]:
                return self._start(self._upload, pq.read_table(io.BytesIO(request.get_data())))
            case "GET", ["jobs", job_id] if request.args.get("location") == LOCATION:
                self._unfinished.pop(job_id, lambda: None)()
                return _reply(self.jobs[job_id])
        return _error(404, "notFound", f"Not found: {request.path}")

    def _count(self, body):
        name = re.fullmatch(rf"select count\(\*\) from `{DATASET}\.(\w+)` where run_id = @run_id", body["query"])[1]
        run_id = body["queryParameters"][0]["parameterValue"]["value"]
        number = sum(row["run_id"] == run_id for row in self.rows[name])
        schema = {"fields": [{"name": "f0_", "type": "INTEGER"}]}
        return _reply({"jobComplete": True, "schema": schema, "totalRows": "1", "rows": [{"f": [{"v": str(number)}]}]})

    def _start(self, job, data):
        job_id, load = job["jobReference"]["jobId"], job["configuration"]["load"]
        if job_id in self.jobs:
            return _error(409, "duplicate", f"Already Exists: Job {job_id}")
        if not re.fullmatch(r"[\w-]{1,1024}", job_id, re.ASCII) or job["jobReference"].get("location") != LOCATION:
            return _error(400, "invalid", "Bad job reference")
        name = load["destinationTable"]["tableId"]
        fault = self.faults.pop(name, None)

        def finish():
            problem = "The load went wrong" if fault == "fails" else self._find_problem(load, data, self.tables[name])
            job["status"] = {"state": "DONE"}
            if problem:
                job["status"]["errorResult"] = {"reason": "invalid", "message": problem}
            else:
                self.tables[name]["schema"] = load["schema"]
                self.rows[name] += data.to_pylist()

        self.jobs[job_id], job["status"] = job, {"state": "RUNNING"}
        if fault == "unanswered":
            finish()
        else:
            self._unfinished[job_id] = finish
        return _error(400, "invalid", "The answer was lost") if fault in ("unanswered", "slow") else _reply(job)

    def _find_problem(self, load, data, table):
        old, new = ({one["name"]: one["type"] for one in each["schema"]["fields"]} for each in (table, load))
        if len({name.lower() for name in new}) < len(load["schema"]["fields"]):
            return "Duplicate column names"
        if not all(re.fullmatch(r"[A-Za-z_]\w{0,299}", name, re.ASCII) for name in new):
            return "Invalid field name"
        may_add = "ALLOW_FIELD_ADDITION" in load.get("schemaUpdateOptions", [])
        if old.items() - new.items() or (new != old and not may_add):
            return "Provided Schema does not match Table"
        if any(str(field.type) != _TYPES.get(new.get(field.name)) for field in data.schema):
            return "A Parquet column does not match the schema"
        return None
