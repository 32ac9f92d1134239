import os

import pytest

from tests.support.site import Site


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as made:
        yield made


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI every outside program and data set is there, so a skip means that something is broken."""
    report = yield
    if report.skipped and os.environ.get("PRIORWATCH_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, with PRIORWATCH_NO_SKIPS set: {report.longrepr}"
    return report
