"""Third-party test data, which lives beside the repository and is never copied into it."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def shared_data(name):
    """The path of a file or folder of that data. Skips the test where it is absent."""
    path = Path(os.environ.get("SAITEN_TEST_DATA") or ROOT.parent / "shared" / "data").absolute() / name
    if not path.exists():
        pytest.skip(f"the third-party data set {name} is not under SAITEN_TEST_DATA")
    return path
