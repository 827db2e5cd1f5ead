"""Markdown tables, and their places in the docs."""

import contextlib
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import growelm

DOCS = Path(__file__).parents[1] / "docs"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def versions() -> str:
    with contextlib.redirect_stdout(io.StringIO()) as text:
        growelm.show_config()
    return f"```text\n{text.getvalue()}```"


def with_sections(page: str, sections: dict[str, object]) -> str:
    """The page, with each text between its `<!-- begin NAME -->` and `<!-- end NAME -->`."""
    for name, text in sections.items():
        begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
        before, _, rest = page.partition(begin)
        _, found, after = rest.partition(end)
        if not found:
            raise ValueError(f"The page has no {begin} followed by {end}.")
        page = f"{before}{begin}\n\n{text}\n\n{end}{after}"
    return page


def write_sections(page_name: str, sections: dict[str, object]) -> None:
    page = DOCS / page_name
    page.write_text(with_sections(page.read_text("utf-8"), sections), "utf-8")


def publish(page_name: str, sections: dict[str, object], *, write: bool) -> None:
    print(*sections.values(), sep="\n\n")
    if write:
        write_sections(page_name, sections)
