"""What a process imports is most of what a small run or a quick command costs."""

import subprocess
import sys

import pytest

EVALUATE = """
import saiten
run = saiten.evaluate([{"input": "2 + 2", "reference": 4}], lambda item: "4", rubrics={"correct": "number"})
assert run.leaderboard["score"].to_pylist() == [1]
"""
FOR_MODELS = {"aiohttp", "litellm", "prefect", "sklearn"}
FOR_OTHER_WORK = {
    "chardet",
    "jsonschema",
    "markdown_it",
    "rich",
    "scipy.sparse",
    "scipy.special",
    "saiten.delivery.report",
}
FOR_ANY_RUN = {"duckdb", "numpy", "pandera", "pyarrow", "scipy"}


def run_python(code, folder):
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split())


@pytest.mark.slow
def test_a_run_of_a_function_and_a_check_loads_nothing_heavy_that_it_does_not_use(tmp_path):
    loaded = run_python(f"{EVALUATE}\nimport sys; print(*sys.modules)", tmp_path)
    assert "pandera" in loaded
    assert not loaded & (FOR_MODELS | FOR_OTHER_WORK)


@pytest.mark.slow
def test_reading_a_run_does_not_load_pandera(tmp_path):
    run_python(EVALUATE, tmp_path)
    loaded = run_python("import saiten, sys; saiten.open('results').run().results; print(*sys.modules)", tmp_path)
    assert "pyarrow" in loaded
    assert "pandera" not in loaded


@pytest.mark.slow
def test_commands_on_stored_runs_do_without_what_makes_a_run(tmp_path):
    code = "import sys, saiten.delivery.ci.github, saiten.tasks.compare.gate, saiten.tasks.erase.erasing"
    assert not run_python(f"{code}; print(*sys.modules)", tmp_path) & {"httpx", "saiten.tasks.run.stage"}


def test_the_command_line_starts_without_what_a_run_needs(tmp_path):
    loaded = run_python("import sys, saiten.cli.main; print(*sys.modules)", tmp_path)
    assert "cyclopts" in loaded
    assert not loaded & (FOR_MODELS | FOR_ANY_RUN)
