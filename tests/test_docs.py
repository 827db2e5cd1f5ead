"""The manual's code runs, and its links lead somewhere."""

import re
import subprocess
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def code_in(page, language="python"):
    block = rf"^```{language}\n(.*?)^```"
    return re.findall(block, page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(code_in, PAGES)), ids=lambda page: page.name)
def test_the_code_runs(page, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(code_in(page)), page.name, "exec"), {"__name__": "__main__"})
    for source in code_in(page, "c"):  # it includes a header that the page's Python wrote
        Path("page.c").write_text(source)
        subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "-c", "page.c"], check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_in(target)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"({path})" not in readme] == []


def test_the_manual_shows_every_example():
    page = (ROOT / "docs" / "examples.md").read_text("utf-8")
    names = [path.name for path in (ROOT / "examples").glob("*.py")]
    assert [name for name in names if f"\n[{name}](../examples/{name})\n" not in page] == []
