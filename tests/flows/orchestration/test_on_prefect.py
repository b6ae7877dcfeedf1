import logging
import re
import time

from saiten.flows.orchestration import engine
from saiten.readers.project import load_project
from support.projects import Folder, generating

STAGES = ["generate", "quality", "collect", "judge", "export"]


def run_on(server, folder, *arguments):
    process = folder.start("run", *arguments, env=server.env)
    out, err = process.communicate()
    return process.returncode, out, re.sub(r".*Still processing items.*\n", "", err)  # Prefect's, on a busy machine


def strange_lines(err):
    return [line for line in err.splitlines() if line.split(" ")[0] not in ("Starting", *STAGES)]


def find_chain(server, name):
    (chain,) = server.find("flow_runs", flow_runs={"name": {"any_": [name]}})
    return chain


def test_the_server_shows_each_stage_its_shards_and_the_leaderboard(prefect_server, folder, provider):
    generating(folder, provider, 8, test=4)
    folder.configure(quality={"judges": ["judge"]}, systems=["a", "b"], judging={"judges": ["judge"]}, export={})
    code, out, err = run_on(prefect_server, folder, "--name", "whole")
    assert (code, strange_lines(err)) == (0, []), out + err

    chain = find_chain(prefect_server, "whole")
    names = {flow["id"]: flow["name"] for flow in prefect_server.find("flows")}
    stages = prefect_server.stages(chain)
    assert [names[run["flow_id"]] for run in stages] == STAGES
    assert {run["state_type"] for run in [chain, *stages]} == {"COMPLETED"}
    assert prefect_server.log_of(chain).splitlines() == err.splitlines()
    assert {line.split()[0] for line in prefect_server.log_of(stages[2]).splitlines()} == {"collect"}

    wanted, found = {run["id"] for run in stages}, set()
    for _ in range(120):  # task runs reach the server as events, a little later
        shards = [task for task in prefect_server.find("task_runs") if task["name"].startswith("shard")]
        if wanted <= (found := {task["flow_run_id"] for task in shards if task["state_type"] == "COMPLETED"}):
            break
        time.sleep(0.25)
    assert wanted <= found

    (artifact,) = prefect_server.find("artifacts", artifacts={"flow_run_id": {"any_": [chain["id"]]}})
    assert re.fullmatch("leaderboard-[a-z0-9-]+-[0-9a-f]{8}", artifact["key"])
    for row in folder.sql("from leaderboard"):
        assert f"| {row['system']} | {row['score']:.2f}" in artifact["data"]


def test_a_failed_run_is_a_failed_flow_with_no_traceback_and_no_empty_leaderboard(prefect_server, folder, provider):
    provider.reply = lambda body: "No JSON."
    generating(folder, provider, 2)
    code, out, err = run_on(prefect_server, folder, "--date", "2025-03-01")
    assert (code, strange_lines(err)) == (1, []), out + err
    chain = find_chain(prefect_server, f"{load_project(folder.config).name} 2025-03-01")
    assert chain["state_type"] == "FAILED"
    assert "max_failure_rate" in chain["state"]["message"]
    assert "max_failure_rate" in prefect_server.log_of(chain, logging.ERROR)
    assert prefect_server.stages(chain)[0]["state_type"] == "FAILED"
    artifacts = prefect_server.find("artifacts", artifacts={"flow_run_id": {"any_": [chain["id"]]}})
    assert not any(artifact["key"] for artifact in artifacts)  # Prefect adds one of its own, with no key


def test_two_projects_with_one_suite_have_their_own_artifact_keys(tmp_path, provider, monkeypatch):
    from saiten.flows.orchestration import on_prefect

    keys = []
    monkeypatch.setattr(engine, "has_server", lambda: True)
    monkeypatch.setattr(on_prefect, "publish_artifact", lambda key, markdown: keys.append(key))
    for name in ("one", "other", "one"):
        generating(folder := Folder(tmp_path / name), provider, 2)
        engine.publish_artifact(load_project(folder.config), "leaderboard", str)
    assert keys[0] == keys[2] != keys[1]


def test_deploying_again_keeps_what_an_operator_has_set(prefect_server, folder, provider):
    def deploy():
        process = folder.start("deploy", "--pool", "kept", "--deployment", "kept", env=prefect_server.env)
        _, err = process.communicate()
        assert process.returncode == 0, err
        named = {"name": {"any_": ["kept", "kept-commits"]}}
        return *prefect_server.find("deployments", deployments=named, sort="NAME_ASC"), err

    generating(folder, provider, 2)
    folder.configure(schedule="0 2 1 1 *")
    nightly, commits, _ = deploy()
    variables = {"env": {"TEAM": "evals"}, "command": "/gone/python -m prefect.engine"}
    changes = {"tags": ["prod"], "paused": True, "work_pool_name": "kept", "work_queue_name": "urgent"}
    changes["parameters"] = nightly["parameters"] | {"until": "judge"}
    prefect_server.post(f"deployments/{nightly['id']}", "PATCH", job_variables=variables, **changes)
    prefect_server.post(f"deployments/{nightly['id']}/schedules/{nightly['schedules'][0]['id']}", "PATCH", active=False)
    wrapped = {"command": "/usr/bin/nice /opt/python -m prefect.engine"}
    prefect_server.post(f"deployments/{commits['id']}", "PATCH", job_variables=wrapped)

    folder.configure(schedule="0 3 1 1 *")
    again, commits, err = deploy()
    assert {key: again[key] for key in changes} == changes
    assert again["job_variables"] == variables | nightly["job_variables"]
    assert [(one["schedule"]["cron"], one["active"]) for one in again["schedules"]] == [("0 3 1 1 *", False)]
    assert (commits["job_variables"], commits["paused"], '"kept" is paused' in err) == (wrapped, False, True)
