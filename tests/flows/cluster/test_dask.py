"""The tests with a cluster share one, and the last of them kills a worker."""

import asyncio
import shutil
import signal
import socket
import sys
import threading
from collections import Counter

import pytest

from saiten.flows.cluster.budget import WorkerBudget
from support.dask_cluster import Cluster
from support.episodes import set_up_till
from support.projects import Folder, served
from support.waiting import wait_for

PRICED = {"price": {"input": 0, "output": 1000}, "params": {"max_tokens": 10}}
A_CENT = {"content": "a", "usage": {"prompt_tokens": 10, "completion_tokens": 10}}


@pytest.fixture(scope="module")
def cluster(prefect_server, tmp_path_factory):
    pytest.importorskip("prefect_dask")
    with Cluster(tmp_path_factory.mktemp("dask")) as running:
        running.env = prefect_server.env
        running.add_workers(**{name: running.env | {"MODEL_KEY": f"key-of-{name}"} for name in ("one", "two")})
        yield running


def configure(folder, provider, count, declared=None, **settings):
    folder.write_items(count)
    return folder.configure(models=served(provider, "a", "judge", **declared or {}), systems=["a"], **settings)


def start(cluster, folder):
    folder.configure(executor={"dask": cluster.address})
    return folder.start("run", env=cluster.env | {"MODEL_KEY": "key-of-driver"})


def finish(process, code):
    out, err = process.communicate(timeout=120)
    assert (process.returncode, "Traceback" in err) == (code, False), out + err
    return err


def calls_by_key(provider):
    return Counter(headers["Authorization"].removeprefix("Bearer key-of-") for headers in list(provider.headers))


def test_a_copy_of_the_warehouse_resumes_from_its_segments_alone(folder, provider, tmp_path):
    provider.reply = lambda _: A_CENT
    configure(folder, provider, 20, PRICED, budget_usd=0.125).run(code=3)
    shutil.copytree(folder.path, tmp_path / "copy", ignore=shutil.ignore_patterns("journal.sqlite*"))
    copy = configure(Folder(tmp_path / "copy"), provider, 20, PRICED, budget_usd=1)
    assert len(provider.requests) == 12
    assert "Resuming" in copy.run().err
    assert len(provider.requests) == 20
    assert copy.sql("select status, round(cost_usd, 6) as usd from runs") == [{"status": "complete", "usd": 0.2}]


def test_without_a_prefect_server_nothing_is_written_and_check_still_works(folder, provider):
    configure(folder, provider, 2, executor={"dask": provider.url})
    assert folder.saiten("check").code == 0
    assert "PREFECT_API_URL" in folder.run(code=2).err
    assert not folder.results.exists()


def test_a_missing_extra_scheduler_or_worker_is_bad_input(monkeypatch, tmp_path):
    pytest.importorskip("prefect_dask")
    from saiten.errors import InputError
    from saiten.flows.cluster import driver
    from saiten.flows.orchestration import engine
    from saiten.schemas.project import Settings

    with Cluster(tmp_path) as empty, pytest.raises(InputError, match="has no worker"):
        driver.check_cluster(empty.address)
    monkeypatch.setattr(driver, "_CONNECT_S", 0.2)
    with socket.socket() as deaf, pytest.raises(InputError, match="No Dask scheduler answers"):
        deaf.bind(("127.0.0.1", 0))
        driver.check_cluster(f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    monkeypatch.setattr(engine, "has_server", lambda: True)
    monkeypatch.setitem(sys.modules, "prefect_dask", None)
    with pytest.raises(InputError, match='needs the "dask" extra'):
        engine.check_cluster(Settings(suite="s", items="items.jsonl", executor={"dask": empty.address}))


def test_a_dead_workers_share_is_not_given_out_again():
    budget = WorkerBudget(budget_usd=8, spent_usd=6)
    assert budget.divide(["a", "b"], {}, has_run_out=False) == {"a": 1, "b": 1}
    assert budget.divide(["a", "new"], {"a": 0.5}, has_run_out=False) == {"a": 0.25, "new": 0.25}
    assert budget.divide(["a", "new"], {"a": 0.25, "new": 0.25}, has_run_out=True) == {"a": 0.5}
    assert budget.divide(["a", "new"], {"a": 0.1}, has_run_out=True) == {}


def test_each_worker_runs_a_function_of_the_project(cluster, folder):
    folder.write_items(6)
    folder.write("ours.py", "import os\ndef answer(item): return item['item_id'] + ' ' + os.environ['MODEL_KEY']")
    finish(start(cluster, folder.configure(systems=[{"name": "ours", "python": "ours:answer"}])), 0)
    assert folder.value("select count(*) from responses where starts_with(response, item_id)") == 6
    assert folder.column("select distinct response[4:] from responses order by 1") == ["key-of-one", "key-of-two"]


def test_the_workers_use_up_one_budget_with_their_own_keys_and_one_process_resumes(
    cluster, folder, provider, monkeypatch
):
    provider.reply = lambda _: A_CENT
    configure(folder, provider, 30, PRICED | {"api_key_env": "MODEL_KEY"}, budget_usd=0.215)
    assert "budget of $0.215: $0.2100 is spent" in finish(start(cluster, folder), 3)
    assert calls_by_key(provider).keys() == {"one", "two"}
    assert len(provider.requests) == 21
    assert folder.value("select cost_usd from runs") == pytest.approx(0.21)
    assert cluster.journals() == []

    monkeypatch.setenv("MODEL_KEY", "key-of-driver")
    assert "Resuming" in folder.configure(executor=None, budget_usd=1).run().err
    assert len(provider.requests) == 30


def test_ctrl_c_stops_the_workers_calls(cluster, folder, provider):
    provider.latency_s = 0.2
    process = start(cluster, configure(folder, provider, 400, PRICED | {"max_concurrency": 4}))
    wait_for(lambda: len(provider.requests) > 8 or process.poll() is not None)
    process.send_signal(signal.SIGINT)
    assert "Interrupted" in finish(process, 3)
    assert (cluster.journals(), provider.stats["in_flight"], provider.stats["peak_in_flight"]) == ([], 0, 4)
    paid = len(provider.requests)
    assert paid < 400
    provider.latency_s = 0
    folder.configure(executor=None).run()
    assert len(provider.requests) == 400


@pytest.mark.slow
def test_a_killed_worker_changes_nothing_in_the_result(cluster, folder, provider, tmp_path, monkeypatch):
    released = threading.Event()

    async def hold_its_later_verdicts(body):
        is_held = provider.headers[-1]["Authorization"].endswith("two") and calls_by_key(provider)["two"] > 75
        while is_held and not released.is_set():
            await asyncio.sleep(0.02)

    provider.reply = hold_its_later_verdicts
    project = (provider, 100, {"api_key_env": "MODEL_KEY", "max_concurrency": 8})
    process = start(cluster, configure(folder, *project, judging={"judges": ["judge"]}))
    wait_for(lambda: calls_by_key(provider)["two"] > 75 or process.poll() is not None)
    threading.Event().wait(3.5)  # the workers copy their journals every 3 s
    cluster.kill("two")
    released.set()
    assert "Continuing with 1" in finish(process, 0)
    assert 200 < len(provider.requests) <= 204  # only its calls in flight were paid for again

    monkeypatch.setenv("MODEL_KEY", "key-of-driver")
    alone = configure(Folder(tmp_path / "alone"), *project, judging={"judges": ["judge"]})
    alone.run()
    for view in ("responses", "scores", "final_scores", "leaderboard"):
        query = f"select columns(lambda c: c != 'run_id' and c not like 'latency%') from {view} order by all"
        assert folder.sql(query) == alone.sql(query) != []
    assert folder.value("select count(*) from calls where not is_cached") == 200


def test_episodes_are_played_and_checked_on_the_workers(cluster, folder, provider):
    finish(start(cluster, set_up_till(folder, provider, amounts=range(4))), 0)
    assert folder.value("select score from latest.leaderboard") == 1
