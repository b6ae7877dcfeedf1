import os
import subprocess
import sys

import pytest

from support.data import ROOT

TESTS = """
import pytest
from support.data import shared_data

@pytest.mark.skipif(True, reason="chromium is not on the PATH")
def test_program(): ...
def test_package(): pytest.importorskip("no_such_package")
def test_data(): shared_data("no-such-data")
@pytest.mark.skipif(True, reason="platform: reads /proc")
def test_platform(): ...
"""


@pytest.mark.parametrize(("is_set", "summary"), [("1", "1 failed, 2 skipped, 2 errors"), ("", "5 skipped")])
def test_in_ci_only_missing_data_and_the_platform_excuse_a_test(tmp_path, is_set, summary):
    (tmp_path / "test_some.py").write_text(TESTS)
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('no_such_package')")
    env = {"SAITEN_FAIL_ON_SKIP": is_set, "PYTHONPATH": str(ROOT / "tests"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "support.skips", "--continue-on-collection-errors"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | env | {"PYTEST_ADDOPTS": ""}, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1].startswith(summary), done.stdout
    assert done.returncode == bool(is_set)
