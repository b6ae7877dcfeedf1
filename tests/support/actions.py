"""Runs a job of a GitHub workflow: its `run` steps for real, and a stand-in for each action that it uses."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import yaml

from support.github import REPOSITORY, TOKEN
from support.repositories import git

# In place of uv, which would install for a minute: it notes what was asked for, and links the Saiten under test.
_UV = """#!/bin/sh
if [ "$1" = venv ]; then mkdir -p "$RUNNER_TEMP/venv/bin"; exit; fi
for requirement; do :; done
echo "uv installed $requirement"
ln -s "{saiten}" "$RUNNER_TEMP/venv/bin/saiten"
"""


class Actions:
    """A repository's runners. `cache` lasts from job to job, and `programs` are scripts to put on the PATH."""

    def __init__(self, repository, scratch, github):
        self.repository, self.scratch, self.github = repository, scratch, github
        self.variables, self.secrets, self.environment, self.cache = {"SAITEN_SOURCE": "./saiten.whl"}, {}, {}, {}
        self.programs = {"uv": _UV.format(saiten=Path(sys.executable).with_name("saiten"))}
        self.n_runs = 0

    def push(self, commit):
        return self._run("journal", commit, None, {"github.event_name": "push"})

    def pull_request(self, base, head, *, labels=("run-eval",), repository=REPOSITORY):
        pull = {"number": 7, "head.sha": head, "head.repo.full_name": repository, "labels.*.name": list(labels)}
        context = {f"github.event.pull_request.{name}": value for name, value in pull.items()}
        return self._run("evaluate", head, base, context | {"github.event_name": "pull_request"})

    def _run(self, name, head, base, context):
        (path,) = self.repository.glob(".github/workflows/saiten*.yml")
        workflow = yaml.safe_load(path.read_text(encoding="utf-8"))
        self.n_runs += 1
        home = Path(tempfile.mkdtemp(dir=self.scratch))
        for folder in ("bin", "temp", "work"):
            (home / folder).mkdir()
        for program, script in self.programs.items():
            (home / "bin" / program).write_text(script)
            (home / "bin" / program).chmod(0o755)
        context |= {"github.token": TOKEN, "github.repository": REPOSITORY, "runner.temp": str(home / "temp")}
        context |= {"github.run_id": self.n_runs, "github.run_attempt": 1}
        context |= {f"vars.{key}": value for key, value in self.variables.items()}
        context |= {f"secrets.{key}": value for key, value in self.secrets.items()}
        job = workflow["jobs"][name]
        if not _evaluate(job["if"], context):
            return None
        files = {f"GITHUB_{name}": home / name for name in ("ENV", "PATH", "STEP_SUMMARY")}
        for file in files.values():
            file.touch()
        env = os.environ | self.environment | self.github.environment(home / "event.json", base, head)
        env |= {"RUNNER_TEMP": home / "temp", "GITHUB_WORKSPACE": home / "work", "GITHUB_RUN_ID": str(self.n_runs)}
        env |= files | _fill(workflow["env"] | job.get("env", {}), context)
        result = SimpleNamespace(home=home, log="", failed=[], artifacts={}, summary=files["GITHUB_STEP_SUMMARY"])
        for step in job["steps"]:
            env |= dict(line.split("=", 1) for line in files["GITHUB_ENV"].read_text().splitlines())
            path = [*files["GITHUB_PATH"].read_text().splitlines(), str(home / "bin"), os.environ["PATH"]]
            context |= {f"env.{key}": value for key, value in env.items()}
            self._step(step, env | {"PATH": os.pathsep.join(path)}, context, head, result)
        return result

    def _step(self, step, env, context, head, result):
        condition, outcome = step.get("if", "'always'"), "skipped"
        is_due = _evaluate(condition, context) and ("cancelled()" in condition or not result.failed)
        if is_due:
            outcome = "success"
            if "uses" in step:
                action, options = step["uses"].partition("@")[0], _fill(step["with"], context)
                self._act(step.get("id"), action, options, context, head, result)
            else:
                done = subprocess.run(
                    ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                    cwd=result.home / "work",
                    env=env | _fill(step.get("env", {}), context),
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                )
                result.log += done.stdout
                if done.returncode:
                    outcome = "failure"
                    result.failed.append(step["name"])
        context[f"steps.{step.get('id')}.outcome"] = outcome

    def _act(self, step_id, action, options, context, head, result):
        match action:
            case "actions/checkout":
                work, depth = result.home / "work", [] if options.get("fetch-depth") == "0" else ["--depth=1"]
                git(work, "clone", "--quiet", "--no-single-branch", *depth, self.repository.as_uri(), ".")
                git(work, "checkout", "--quiet", "--detach", options.get("ref", head))
            case "actions/cache/save":
                self.cache[options["key"]] = shutil.copytree(options["path"], result.home / "saved")
            case "actions/cache/restore":
                if keys := [key for key in self.cache if key.startswith(options["restore-keys"])]:
                    shutil.copytree(self.cache[keys[-1]], options["path"])
            case "actions/upload-artifact":
                paths = [Path(line) for line in options["path"].splitlines()]
                root = os.path.commonpath(paths) if len(paths) > 1 else paths[0].parent
                files = [file for path in paths for file in [path, *path.rglob("[!.]*")] if file.is_file()]
                result.artifacts[options["name"]] = {str(file.relative_to(root)): file.read_bytes() for file in files}
                context[f"steps.{step_id}.outputs.artifact-id"] = "1" if files else ""
            case "google-github-actions/auth":
                context["steps.google.outputs.access_token"] = "dummy-access-token"
            case _:
                assert action == "astral-sh/setup-uv"


def _fill(values, context):
    return {
        key: re.sub(r"\$\{\{.*?\}\}", lambda found: str(_evaluate(found[0], context)), str(value))
        for key, value in values.items()
    }


def _evaluate(expression, context):
    """As much of GitHub's language as the workflows use."""
    words = {"&&": " and ", "||": " or ", "!": " not ", "contains": "contains", "startsWith": "starts"}
    words |= {"cancelled": "bool"}

    def translate(found):
        word = found[0]
        return word if word[0] == "'" else words.get(word) or repr(context.get(word, ""))

    source = re.sub(r"'[^']*'|&&|\|\||!(?!=)|[A-Za-z][\w.*-]*", translate, expression.strip("${} "))
    return eval(source.strip(), {"contains": list.__contains__, "starts": str.startswith})
