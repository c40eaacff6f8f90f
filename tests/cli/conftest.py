"""Fixtures of the end-to-end tests, and the rule that under CI a skip fails."""

import os

import pytest

pytest.register_assert_rewrite("sampling", "support")

import support  # noqa: E402


@pytest.fixture
def work(tmp_path):
    """An empty folder in which to write cases and run the program."""
    return support.Workspace(tmp_path)


def fail_if_skipped(report):
    """CI installs all that the tests need but third-party data, so another skip hides a fault."""
    if not os.environ.get("CI") or not report.skipped or hasattr(report, "wasxfail"):
        return
    _, _, reason = report.longrepr
    if support.NO_THIRD_PARTY_DATA not in reason:
        report.outcome = "failed"
        report.longrepr = f"{reason}. Under CI, only missing third-party data may skip a test."


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())
