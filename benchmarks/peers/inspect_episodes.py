"""The episodes of benchmarks/episodes.py in Inspect AI. Run it with the Python of Inspect's environment.

python inspect_episodes.py URL ITEMS.jsonl
"""

import json
import os
import sys
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import TaskState, generate, use_tools
from inspect_ai.tool import Tool, tool
from inspect_ai.util import store


@tool
def restock() -> Tool:
    async def execute(product: str, count: int) -> str:
        """Add to the stock of a product.

        Args:
            product: The product's name.
            count: How many to add.
        """
        stock = store().get("stock", {})
        total = stock.get(product, 0) + count
        store().set("stock", stock | {product: total})
        return json.dumps({"product": product, "in_stock": total})

    return execute


@scorer(metrics=[accuracy()])
def final_state() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        return Score(value=int({"stock": state.store.get("stock")} == state.metadata["expected_state"]))

    return score


def main() -> None:
    url, items = sys.argv[1], Path(sys.argv[2]).resolve()
    os.environ["XDG_DATA_HOME"] = os.environ["XDG_CACHE_HOME"] = str(items.parent)  # it writes only beside the items
    rows = map(json.loads, items.read_text(encoding="utf-8").splitlines())
    samples = [Sample(row["input"], metadata={"expected_state": row["expected_state"]}) for row in rows]
    # The plainest loop that Inspect has, with its progress display off.
    task = inspect_ai.Task(samples, solver=[use_tools(restock()), generate()], scorer=final_state())
    (log,) = inspect_ai.eval(
        task, model="openai-api/mock/agent", model_base_url=url, model_args={"api_key": "dummy"}, display="none"
    )
    if log.status != "success" or log.results.scores[0].metrics["accuracy"].value != 1:
        sys.exit(f"Not every episode passed: {log.error or log.results}")


if __name__ == "__main__":
    main()
