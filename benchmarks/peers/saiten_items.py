"""Items through a function and a check, by `saiten.evaluate`: python saiten_items.py COUNT"""

import sys

import saiten


def double(item: dict) -> str:
    return str(2 * int(item["input"]))


items = [{"input": str(number), "reference": str(2 * number)} for number in range(int(sys.argv[1]))]
run = saiten.evaluate(items, double, rubrics={"correct": "equals"})
if run.leaderboard["score"].to_pylist() != [1]:
    sys.exit("Not every item passed.")
