"""The work of saiten_items.py in pydantic-evals: python pydantic_items.py COUNT"""

import sys

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected


async def double(text: str) -> str:
    """A plain function would be sent to a thread, which is slower."""
    return str(2 * int(text))


cases = [Case(inputs=str(number), expected_output=str(2 * number)) for number in range(int(sys.argv[1]))]
report = Dataset(name="doubling", cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(double, progress=False)
if report.averages().assertions != 1:
    sys.exit("Not every item passed.")
