"""Ends pytest's output with "N passed, N failed", in which each test of a Check program counts."""

import pytest


def _tests_in(reports):
    return sum(dict(report.user_properties).get("checks", 1) for report in reports)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    reports = config.pluginmanager.get_plugin("terminalreporter").stats
    failed = len(reports.get("failed", []) + reports.get("error", []))
    print(f"{_tests_in(reports.get('passed', []))} passed, {failed} failed")
