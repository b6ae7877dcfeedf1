"""A project that watches logs, with a judge that gives each response the number that it holds."""

import re
import shutil
from datetime import date, timedelta

from support.projects import prompt_of, served, verdict

LOGS = "logs/{yesterday}/*.jsonl"


def log_name(name="a.jsonl"):
    return f"logs/{date.today() - timedelta(days=1)}/{name}"


def lines(count, level=8, tag="", **more):
    return [{"input": f"Question {tag}-{n}?", "response": f"worth {level + n % 3 - 1}", **more} for n in range(count)]


def judge_by_number(shift=0):
    def reply(body):
        found = re.search(r"worth (\d+)", prompt_of(body))
        return verdict(body, int(found[1]) + shift) if found else "Hard to say."

    return reply


def monitor(folder, provider, name="bot", **settings):
    provider.reply = judge_by_number()
    base = {
        "models": served(provider, "judge"),
        "items": {"file": LOGS, "sample": 30},
        "systems": [{"file": LOGS} | ({"name": name} if name else {})],
        "judging": {"judges": ["judge"]},
    }
    return folder.configure(**base | settings)


def with_labels(folder):
    labels = [{"item_id": n, "system": "bot", "overall": 7} | line for n, line in enumerate(lines(6, tag="labelled"))]
    return folder.configure(judging={"judges": ["judge"], "labels": folder.write("labels.csv", labels)})


def run_night(folder, rows, *arguments, code=0):
    """The summary, with its lines joined."""
    shutil.rmtree(folder.path / "logs", ignore_errors=True)
    folder.write(log_name(), rows)
    return " ".join(folder.run("--kind", "scheduled", *arguments, code=code).out.split())
