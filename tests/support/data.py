"""Third-party test data, which lives beside the repository and is never copied into it."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def shared_data(name):
    """The path of a file or folder of that data. Skips the test where it is absent."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the third-party data set {name} is not beside this checkout")
    return path
