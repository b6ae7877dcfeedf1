"""Runs as processes that are killed, interrupted, doubled or short of disk."""

import asyncio
import resource
import signal
import subprocess
import sys
import threading

import pytest

from support.projects import generating, prompts_to, served
from support.provider import error_response

pytestmark = pytest.mark.slow

IN_FLIGHT = 4
COUNTED = ("items", "responses", "scores", "final_scores", "leaderboard", "export_rows", "calls")


def five_stages(folder, provider):
    generating(folder, provider, 24, test=12)
    models = {name: model | {"max_concurrency": IN_FLIGHT} for name, model in folder.settings["models"].items()}
    judging = {"judges": ["judge"]}
    return folder.configure(models=models, quality=judging, systems=["a"], judging=judging, export={"formats": ["sft"]})


def count_rows(folder):
    return {view: folder.column(f"select count(*) from {view} group by run_id") for view in COUNTED}


def test_after_kills_and_ctrl_c_the_same_command_finishes_the_same_run(folder, provider):
    five_stages(folder, provider).configure(warehouse="undisturbed").run()
    expected, n_calls = count_rows(folder), len(provider.requests)
    board = folder.sql("select * exclude (run_id, latency_p50_ms, latency_p95_ms) from leaderboard")
    folder.configure(warehouse=None)
    provider.requests.clear()
    provider.latency_s = 0.01
    # One stop in each of generate, quality, judge and export.
    stops = [(10, signal.SIGKILL), (40, signal.SIGINT), (72, signal.SIGKILL), (84, signal.SIGTERM)]
    for after, stop in stops:
        process, sent = folder.start("run"), threading.Event()

        def reply(body, after=after, stop=stop, process=process, sent=sent):
            if len(provider.requests) >= after and not sent.is_set():
                sent.set()
                process.send_signal(stop)

        provider.reply = reply
        _, err = process.communicate()
        assert (process.returncode, "Traceback" in err) == (-9 if stop == signal.SIGKILL else 3, False), err
    provider.reply = None
    folder.run()
    assert folder.column("select status from runs") == ["complete"]
    assert count_rows(folder) == expected
    assert folder.sql("select * exclude (run_id, latency_p50_ms, latency_p95_ms) from leaderboard") == board
    assert n_calls <= len(provider.requests) <= n_calls + 2 * IN_FLIGHT  # only the kills lose calls
    assert not list(folder.results.glob("parts/*/*.tmp"))


def test_a_fresh_run_that_is_interrupted_as_it_completes_is_not_paid_for_again(folder, provider, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt  # as SIGTERM does

    one_system(folder, provider)
    for step in (
        "warehouse.catalog.rebuild",
        "delivery.report.page.leave_report",
        "delivery.terminal.summary.summarise",
    ):
        with monkeypatch.context() as patch:
            patch.setattr(f"saiten.{step}", interrupt)
            folder.run("--fresh", code=3)
        assert len(provider.requests) == 6
    assert "Resuming" in folder.run("--fresh").err
    assert (folder.column("select status from runs"), len(provider.requests)) == (["complete"], 6)
    assert "Starting" in folder.run("--fresh").err


KILLED_IN = """
import os, signal, sys
from unittest.mock import patch
from saiten.cli.main import dispatch

with patch(sys.argv[1], lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)):
    dispatch(sys.argv[2:])
"""


def one_system(folder, provider):
    """A run makes six calls."""
    folder.write_items(3)
    return folder.configure(models=served(provider, "a", "judge"), systems=["a"], judging={"judges": ["judge"]})


@pytest.mark.parametrize(
    ("step", "flags"),
    [
        ("delivery.report.page.leave_report", []),
        ("delivery.notify.Notice.post", []),
        ("flows.gated.gate_text", ["--gate", "base"]),
    ],
)
def test_after_a_kill_between_the_last_stage_and_the_end_the_command_finishes_that_run(folder, provider, step, flags):
    one_system(folder, provider).run("--name", "base")
    command = ["--fresh", "--name", "new", *flags]
    killed = subprocess.run([sys.executable, "-c", KILLED_IN, f"saiten.{step}", "run", *command], cwd=folder.path)
    assert (killed.returncode, len(provider.requests)) == (-9, 9)
    assert "Resuming" in folder.run(*command).err
    assert len(provider.requests) == 9
    run_id = folder.value("select run_id from runs where name = 'new' and status = 'complete'")
    assert list(folder.results.glob(f"reports/{run_id}*"))
    assert "Starting" in folder.run(*command).err


def test_a_stop_while_the_base_is_rejudged_does_not_pay_for_the_fresh_run_again(folder, provider):
    provider.reply = lambda body: f"Answer {len(provider.requests)}" if body["model"] == "a" else None
    one_system(folder, provider).run("--name", "base")
    folder.write("suite.yaml", {"name": "support", "rubrics": {"accuracy": {"description": "It is true."}}})
    answer, command = provider.reply, ("--fresh", "--rejudge", "base")
    provider.reply = lambda body: error_response(401, "Bad key.") if len(provider.requests) > 12 else answer(body)
    folder.run(*command, code=3)
    provider.reply = answer
    folder.run(*command)
    assert len(prompts_to(provider, "a")) == 6
    assert folder.column("select status from runs") == ["complete"] * 3


def test_of_two_scheduled_runs_of_one_night_one_waits_and_a_later_one_runs_again(folder, provider):
    one_system(folder, provider)
    night, is_waiting = ("--kind", "scheduled", "--date", "2026-06-01"), threading.Event()

    async def reply(body):
        await asyncio.to_thread(is_waiting.wait, 60)

    provider.reply = reply
    first = folder.start("run", *night)
    assert any("Starting run" in line for line in first.stderr)
    second = folder.start("run", *night, "--name", "nightly")
    assert "Waiting for it" in second.stderr.readline()
    is_waiting.set()
    outputs = [process.communicate()[0] for process in (first, second)]
    assert (first.returncode, second.returncode, len(provider.requests)) == (0, 0, 6)
    run_id = folder.value("select run_id from runs")
    assert all(run_id in output for output in outputs)
    folder.run(*night)
    assert len(prompts_to(provider, "a")) == 6


def test_two_runs_at_once_both_land(folder, provider):
    five_stages(folder, provider)
    both_started = asyncio.Event()

    async def reply(body):
        if provider.stats["in_flight"] > IN_FLIGHT:
            both_started.set()
        await both_started.wait()

    provider.reply = reply
    processes = [folder.start("run") for _ in range(2)]
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    assert folder.column("select status from runs") == ["complete", "complete"]
    assert count_rows(folder)["responses"] == [24, 24]
    assert len(provider.requests) == len({repr(body) for body in provider.requests})


@pytest.mark.parametrize("most_bytes", [2_000, 150_000])
def test_a_full_disk_leaves_the_warehouse_as_it_was(folder, provider, most_bytes):
    five_stages(folder, provider).run()
    before = folder.sql("from latest.scores order by all")
    folder.configure(systems=["a", "b"])
    process = folder.start("run", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes,) * 2))
    _, err = process.communicate()
    assert (process.returncode, "Traceback" in err) == (3, False), err
    assert folder.sql("from latest.scores order by all") == before
    assert not list(folder.results.rglob("*.tmp"))
    folder.run()
    assert folder.column("select status from runs") == ["complete", "complete"]
