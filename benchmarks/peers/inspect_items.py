"""The work of saiten_items.py in Inspect AI: python inspect_items.py COUNT"""

import os
import sys
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import match
from inspect_ai.solver import Generate, Solver, TaskState, solver


@solver
def double() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.output = ModelOutput.from_content("double", str(2 * int(state.input_text)))
        return state

    return solve


os.environ["XDG_DATA_HOME"] = os.environ["XDG_CACHE_HOME"] = str(Path.cwd())  # it writes only here
samples = [Sample(str(number), target=str(2 * number)) for number in range(int(sys.argv[1]))]
task = inspect_ai.Task(samples, solver=double(), scorer=match("exact"))
(log,) = inspect_ai.eval(task, model="mockllm/model", display="none")
if log.status != "success" or log.results.scores[0].metrics["accuracy"].value != 1:
    sys.exit(f"Not every item passed: {log.error or log.results}")
