"""With SAITEN_FAIL_ON_SKIP set, as under .ci/run, a test that is skipped fails.

Only two reasons are still allowed: one that names third-party data, and one that starts with "platform:".
"""

import os
import re

import pytest

_ALLOWED = re.compile(r"third-party data|^(Skipped: )?platform:")


def _fail_if_skipped(report):
    if os.environ.get("SAITEN_FAIL_ON_SKIP") and report.skipped and not hasattr(report, "wasxfail"):
        *_, reason = report.longrepr
        if not _ALLOWED.search(reason):
            report.outcome = "failed"
            report.longrepr = f"{reason}\nCI must run this test. Install what it needs in .ci/run or the Makefile."
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    """A module can skip all its tests while it is imported."""
    return _fail_if_skipped((yield))
