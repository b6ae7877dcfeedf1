"""Run two tool-calling items, with a judge, against each provider whose key is set. This spends real money.

make smoke
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from saiten.cli.main import dispatch

BUDGET_USD = 0.05  # for each provider
MODELS = {
    "OPENAI_API_KEY": ("openai/gpt-6-luna", {"reasoning_effort": "none", "temperature": 0}),
    "ANTHROPIC_API_KEY": ("anthropic/claude-haiku-5-5", {}),
    "GEMINI_API_KEY": ("gemini/gemini-3.5-flash-lite", {}),
    "DEEPSEEK_API_KEY": ("deepseek/deepseek-flash", {"reasoning_effort": "none", "temperature": 0}),
    "DASHSCOPE_API_KEY": ("dashscope/qwen3.8-flash", {"temperature": 0, "extra_body": {"enable_thinking": False}}),
    "MISTRAL_API_KEY": ("mistral/mistral-small-latest", {"temperature": 0}),
}
NUMBERS = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}, "required": ["a", "b"]}
TOOL = {"type": "function", "function": {"name": "math.add", "description": "Add two numbers.", "parameters": NUMBERS}}


def write_project(folder: Path, model: str, params: dict) -> Path:
    items = [
        {
            "messages": [{"role": "user", "content": f"Use the tool to add {a} and {b}."}],
            "tools": [TOOL],
            "expected_calls": [{"name": "math.add", "arguments": {"a": a, "b": b}}],
        }
        for a, b in [(1204, 377), (58, 9161)]
    ]
    settings = {
        "suite": "tool-calling",
        "models": {"model": {"model": model, "params": params | {"max_tokens": 2048}, "timeout_s": 60}},
        "items": {"file": "items.jsonl"},
        "systems": ["model"],
        "judging": {"judges": ["model"]},
        "max_failure_rate": 0,
        "budget_usd": BUDGET_USD,
    }
    (folder / "items.jsonl").write_text("\n".join(map(json.dumps, items)), encoding="utf-8")
    (folder / "saiten.yaml").write_text(json.dumps(settings), encoding="utf-8")
    return folder / "saiten.yaml"


def main() -> int:
    """0 if every call and verdict succeeded, 1 if any failed, and 2 if no key is set."""
    chosen = [entry for variable, entry in MODELS.items() if os.environ.get(variable, "").strip()]
    if not chosen:
        print(f"Nothing was run, because no provider's key is set. Set one or more of {', '.join(MODELS)}.")
        return 2
    codes = {}
    for model, params in chosen:
        print(f"\n{model}, with a budget of ${BUDGET_USD}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            codes[model] = dispatch(["run", "--config", str(write_project(Path(folder), model, params))])
    print()
    for model, _ in MODELS.values():
        print(f"{model}: {'skipped, no key' if model not in codes else 'FAILED' if codes[model] else 'passed'}")
    return int(any(codes.values()))


if __name__ == "__main__":
    sys.exit(main())
