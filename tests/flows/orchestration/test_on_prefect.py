import time

from support.projects import generating

STAGES = ["generate", "quality", "collect", "judge", "export"]


def run_on(server, folder, *arguments):
    process = folder.start("run", *arguments, env=server.env)
    out, err = process.communicate()
    return process.returncode, out, err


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
    under_chain = {"parent_flow_run_id": {"any_": [chain["id"]]}}
    stages = prefect_server.find("flow_runs", flow_runs=under_chain, sort="START_TIME_ASC")
    assert [names[run["flow_id"]] for run in stages] == STAGES
    assert {run["state_type"] for run in [chain, *stages]} == {"COMPLETED"}

    wanted, found = {run["id"] for run in stages}, set()
    for _ in range(120):  # task runs reach the server as events, a little later
        shards = [task for task in prefect_server.find("task_runs") if task["name"].startswith("shard")]
        if wanted <= (found := {task["flow_run_id"] for task in shards if task["state_type"] == "COMPLETED"}):
            break
        time.sleep(0.25)
    assert wanted <= found

    (artifact,) = prefect_server.find("artifacts", artifacts={"flow_run_id": {"any_": [chain["id"]]}})
    assert artifact["key"] == "leaderboard"
    for row in folder.sql("from leaderboard"):
        assert f"| {row['system']} | {row['score']:.2f}" in artifact["data"]


def test_a_failed_run_is_a_failed_flow_with_no_traceback_and_no_empty_leaderboard(prefect_server, folder, provider):
    provider.reply = lambda body: "No JSON."
    generating(folder, provider, 2)
    code, out, err = run_on(prefect_server, folder, "--name", "broken")
    assert (code, strange_lines(err)) == (1, []), out + err
    chain = find_chain(prefect_server, "broken")
    assert chain["state_type"] == "FAILED"
    assert "max_failure_rate" in chain["state"]["message"]
    artifacts = prefect_server.find("artifacts", artifacts={"flow_run_id": {"any_": [chain["id"]]}})
    assert "leaderboard" not in [artifact["key"] for artifact in artifacts]  # Prefect adds one of its own, with no key
