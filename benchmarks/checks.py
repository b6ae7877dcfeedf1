"""Compare the CPU time of a run that scores responses with three checks, with that of one that reads recorded scores.

    python benchmarks/checks.py [--responses N]

Both runs are whole processes over the same items and responses, and store the same scores.
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

import orjson
from harness import measure_saiten, write_yaml

TARGET = 1.5
SYSTEMS = ("a", "b")
CHECKS = {
    "correct": "number",
    "cites": {"type": "regex", "pattern": r"\[\d+\]"},
    "polite": {"type": "contains", "value": "obviously", "negate": True},
}


def write_data(folder: Path, responses: int) -> None:
    """Worked sums of about 500 characters, with a key in GSM8K's form."""
    rng, files = random.Random(0), {"items": [], "responses": [], "scores": []}
    for number in range(responses // len(SYSTEMS)):
        terms = rng.choices(range(1000), k=8)
        question = f"Order {number} has boxes of {terms}. How many parts is that?"
        files["items"].append({"item_id": number, "input": question, "answer": f"Add them.\n#### {sum(terms)}"})
        for system in SYSTEMS:
            correct, cites, polite = (rng.random() < 0.8 for _ in CHECKS)
            steps = [f"The next box holds {term} parts, which we add to the running total." for term in terms]
            steps.append(f"{'[1] ' * cites}It is {'obviously ' * (not polite)}{sum(terms) + (not correct):,}.")
            about = {"item_id": number, "system": system}
            files["responses"].append(about | {"response": "\n".join(steps)})
            scores = dict(zip(CHECKS, map(int, (correct, cites, polite)), strict=True))
            files["scores"].append(about | {"judge": "recorded"} | scores)
    for name, rows in files.items():
        (folder / f"{name}.jsonl").write_bytes(b"\n".join(map(orjson.dumps, rows)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--responses", type=int, default=100_000)
    variants = {
        "recorded": (
            {code: {"description": code, "scale": "pass_fail"} for code in CHECKS},
            [{"file": "scores.jsonl"}],
        ),
        "checks": ({code: {"check": check} for code, check in CHECKS.items()}, []),
    }
    cpu_s = {}
    with tempfile.TemporaryDirectory() as name:
        write_data(folder := Path(name), parser.parse_args().responses)
        shared = {"suite": "suite.yaml", "items": "items.jsonl", "systems": [{"file": "responses.jsonl"}]}
        for variant, (rubrics, judges) in variants.items():
            write_yaml(folder / "suite.yaml", {"rubrics": rubrics})
            write_yaml(folder / "saiten.yaml", shared | {"warehouse": variant, "judging": {"judges": judges}})
            usage = measure_saiten(folder)
            cpu_s[variant] = usage.cpu_s
            print(f"{variant:<9} {usage}")
    ratio = cpu_s["checks"] / cpu_s["recorded"]
    print(f"Checks take {ratio:.2f} times the CPU of recorded scores, target {TARGET:g}.")
    if ratio > TARGET:
        sys.exit("Over the target.")


if __name__ == "__main__":
    main()
