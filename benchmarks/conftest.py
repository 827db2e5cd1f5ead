"""Collects what the checks measured, and prints it as one table at the end of `make bench`."""

import pytest

_FINDINGS = pytest.StashKey[list]()


@pytest.fixture
def finding(request):
    """Call with what was measured, its value, and what was expected."""
    rows = request.config.stash.setdefault(_FINDINGS, [])
    return lambda *cells: rows.append(cells)


def pytest_terminal_summary(terminalreporter, config):
    if rows := config.stash.get(_FINDINGS, []):
        terminalreporter.section("complexity")
        for cells in [("check", "measured", "expected"), ("---",) * 3, *rows]:
            terminalreporter.line(f"| {' | '.join(cells)} |")
