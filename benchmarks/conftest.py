"""Collects what the checks measured, and prints it as one table at the end of `make bench`."""

import pytest

from benchmarks.pages import markdown_table

_FINDINGS = pytest.StashKey[list]()


@pytest.fixture
def finding(request):
    """Call with what was measured, its value, and what was expected."""
    rows = request.config.stash.setdefault(_FINDINGS, [])
    return lambda *cells: rows.append(cells)


def pytest_terminal_summary(terminalreporter, config):
    if rows := config.stash.get(_FINDINGS, []):
        terminalreporter.section("complexity")
        terminalreporter.line(markdown_table(("check", "measured", "expected"), rows))
